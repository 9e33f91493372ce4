// The stacks as one kind of frames shows them, and searching them.

/** @import { ViewData } from "./model.js" */

export class View {
  /**
   * @param {ViewData} data
   * @param {number} firstFolded the frames from this one on stand for runs of library frames
   */
  constructor(data, firstFolded = data.frames.name.length) {
    this.firstFolded = firstFolded;
    this.name = data.name;
    this.frames = data.frames;
    this.sampleNodes = data.sample_node;
    this.nodeFrames = data.node_frame;
    const count = data.node_frame.length;
    this.parents = new Int32Array(count);
    this.depths = new Int32Array(count);
    this.maxDepth = 0;
    for (let node = 1; node < count; node++) {
      this.parents[node] = node - data.node_parent_distance[node];
      this.depths[node] = this.depths[this.parents[node]] + 1;
      this.maxDepth = Math.max(this.maxDepth, this.depths[node]);
    }
  }

  /** @param {number} frame */
  isFolded(frame) {
    return frame >= this.firstFolded && frame < this.frames.name.length;
  }

  /**
   * As in stackmerge/view/pattern.c, the text is found as it stands or as a regular expression, in any letter case.
   * One that begins with "[" is only text.
   * @param {string} text
   * @returns {Matches}
   */
  search(text) {
    const plain = text.toLowerCase();
    const expression = expressionOf(text);
    const frames = Uint8Array.from(this.frames.name, (name) =>
      Number(name.toLowerCase().includes(plain) || expression?.test(name) === true),
    );
    const nodes = new Uint8Array(this.parents.length);
    for (let node = 1; node < nodes.length; node++)
      nodes[node] = nodes[this.parents[node]] | frames[this.nodeFrames[node]];
    return { frames, nodes };
  }

  /**
   * A test of whether a node's stack begins with these frames, or ends with them in reverse.
   * @param {Int32Array} frames
   * @param {boolean} fromTheEnd
   * @returns {(node: number) => boolean}
   */
  nodesWith(frames, fromTheEnd) {
    const { parents, depths, nodeFrames } = this;
    if (fromTheEnd || !frames.length) {
      return (leaf) => {
        let met = 0;
        for (
          let node = leaf;
          node && met < frames.length && nodeFrames[node] === frames[met];
          node = parents[node]
        )
          met++;
        return met === frames.length;
      };
    }
    const agrees = new Uint8Array(parents.length);
    agrees[0] = 1;
    for (let node = 1; node < agrees.length; node++)
      if (
        agrees[parents[node]] &&
        (depths[node] > frames.length || nodeFrames[node] === frames[depths[node] - 1])
      )
        agrees[node] = 1;
    return (node) => agrees[node] === 1 && depths[node] >= frames.length;
  }
}

/** @typedef {{frames: Uint8Array, nodes: Uint8Array}} Matches A node matches if any frame of its stack does. */

/** @param {string} text */
function expressionOf(text) {
  try {
    return text.startsWith("[") ? null : new RegExp(text, "i");
  } catch {
    return null;
  }
}
