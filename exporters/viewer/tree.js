// The flame graph's tree. A box is a run of stacks in one array, and its children are that run sorted by the
// next frame. They are made when first asked for, so the work follows what is seen, and not the profile's size.
// Each stack lies in at most one child, so children can never be wider than their parent.

import { compareLabels, keyOf } from "./words.js";

/** @import { Metric, Model } from "./model.js" */
/** @import { View } from "./view.js" */

/**
 * @typedef {object} Box
 * @property {Box | null} parent
 * @property {number} frame one of the view's, or after those a group; -1 for the root
 * @property {number} depth
 * @property {number} start its stacks' places in the tree's order
 * @property {number} end
 * @property {number} width
 * @property {number} before the metric; outside a diff, all of it
 * @property {number} after
 * @property {Box[] | null} children
 */

export class Tree {
  /**
   * @param {Model} model
   * @param {View} view
   * @param {Int32Array} samples
   * @param {Metric} metric
   * @param {{group: string, direction: string, widths: string}} shape
   */
  constructor(model, view, samples, metric, { group, direction, widths }) {
    this.model = model;
    this.view = view;
    this.samples = samples;
    this.groupKey = group;
    this.isBottomUp = direction === "bottom-up";
    const groupValues = model.labelSets.map((labels) => (group && labels.get(group)) || "");
    this.groups = [...new Set(groupValues)].sort(compareLabels);
    const groupNumbers = new Map(this.groups.map((value, i) => [value, i]));
    const groupOfSet = groupValues.map((value) => groupNumbers.get(value) ?? 0);

    // A stack here is one node of the view within one group.
    this.stackOfSample = new Int32Array(model.count).fill(-1);
    this.nodes = new Int32Array(samples.length);
    this.groupOfStack = new Int32Array(samples.length);
    this.values = [new Float64Array(samples.length), new Float64Array(samples.length)];
    /** @type {Map<number, number>} */
    const known = new Map();
    for (let i = 0; i < samples.length; i++) {
      const sample = samples[i];
      const set = model.samples.labels[sample];
      const key = view.sampleNodes[sample] * this.groups.length + groupOfSet[set];
      let stack = known.get(key);
      if (stack === undefined) {
        stack = known.size;
        known.set(key, stack);
        this.nodes[stack] = view.sampleNodes[sample];
        this.groupOfStack[stack] = groupOfSet[set];
      }
      this.stackOfSample[sample] = stack;
      this.values[model.sides[set]][stack] += metric.values[sample];
    }

    // A free is below zero only if its allocation went under [other].
    if (metric.isLevel) this.values = this.values.map((values) => values.map((value) => Math.max(value, 0)));
    const [before, after] = this.values;
    this.widths = model.isDiff && widths === "after" ? after : before;
    // So that what has gone and what is new both show.
    if (model.isDiff && widths !== "after" && widths !== "before")
      this.widths = before.map((value, i) => Math.max(value, after[i]));
    this.order = new Int32Array(known.size).map((_, i) => i);
    this.pathStarts = new Int32Array(known.size + 1);
    this.paths = this.writePaths();
    this.spare = new Int32Array(known.size);
    this.nextFrames = new Int32Array(known.size);
    this.tallies = new Int32Array(view.frames.name.length + this.groups.length + 1);
    this.weights = new Float64Array(this.tallies.length);
    this.root = this.makeBox(null, -1, 0, known.size);
  }

  /** Each stack's frames in the order in which they are drawn, one stack after another. */
  writePaths() {
    const { view, pathStarts, nodes, isBottomUp } = this;
    const lead = Number(this.groupKey !== "");
    for (let stack = 0; stack < this.order.length; stack++)
      pathStarts[stack + 1] = pathStarts[stack] + lead + view.depths[nodes[stack]];
    const paths = new Int32Array(pathStarts[this.order.length]);
    const step = isBottomUp ? 1 : -1;
    for (let stack = 0; stack < this.order.length; stack++) {
      if (lead) paths[pathStarts[stack]] = view.frames.name.length + this.groupOfStack[stack];
      let at = isBottomUp ? pathStarts[stack] + lead : pathStarts[stack + 1] - 1;
      for (let node = nodes[stack]; node; node = view.parents[node], at += step)
        paths[at] = view.nodeFrames[node];
    }
    return paths;
  }

  /**
   * @param {Box | null} parent
   * @param {number} frame
   * @param {number} start
   * @param {number} end
   * @returns {Box}
   */
  makeBox(parent, frame, start, end) {
    const { order, widths, values } = this;
    let width = 0;
    let before = 0;
    let after = 0;
    for (let i = start; i < end; i++) {
      width += widths[order[i]];
      before += values[0][order[i]];
      after += values[1][order[i]];
    }
    return {
      parent,
      frame,
      depth: parent ? parent.depth + 1 : 0,
      start,
      end,
      width,
      before,
      after,
      children: null,
    };
  }

  /**
   * Those that have a width, from left to right.
   * @param {Box} box
   */
  childrenOf(box) {
    box.children ??= this.split(box).filter((child) => child.width > 0);
    return box.children;
  }

  /** @param {Box} box */
  split(box) {
    const { order, paths, pathStarts, nextFrames, tallies, spare } = this;
    const none = tallies.length - 1; // the stack ends in the box itself
    /** @type {number[]} */
    const frames = [];
    for (let i = box.start; i < box.end; i++) {
      const at = pathStarts[order[i]] + box.depth;
      nextFrames[i] = at < pathStarts[order[i] + 1] ? paths[at] : none;
      if (tallies[nextFrames[i]]++ === 0) frames.push(nextFrames[i]);
    }
    if (frames.length === 1) {
      tallies[frames[0]] = 0;
      return frames[0] === none ? [] : [{ ...box, parent: box, frame: frames[0], depth: box.depth + 1 }];
    }
    this.sortFrames(frames, box);
    let start = box.start;
    for (const frame of frames) {
      start += tallies[frame];
      tallies[frame] = start - tallies[frame];
    }
    for (let i = box.start; i < box.end; i++) spare[tallies[nextFrames[i]]++] = order[i];
    for (let i = box.start; i < box.end; i++) order[i] = spare[i];
    const children = [];
    start = box.start;
    for (const frame of frames) {
      if (frame !== none) children.push(this.makeBox(box, frame, start, tallies[frame]));
      start = tallies[frame];
      tallies[frame] = 0;
    }
    return children;
  }

  /**
   * Top-down goes by name and line, which is much as the code reads. Bottom-up is a ranking, widest first.
   * @param {number[]} frames those that come next in the box's stacks
   * @param {Box} box
   */
  sortFrames(frames, box) {
    const { weights, nextFrames } = this;
    const { rank } = this.view.frames;
    if (this.isBottomUp)
      for (let i = box.start; i < box.end; i++) weights[nextFrames[i]] += this.widths[this.order[i]];
    frames.sort(
      (a, b) => weights[b] - weights[a] || (a < rank.length ? rank[a] : a) - (b < rank.length ? rank[b] : b),
    );
    for (const frame of frames) weights[frame] = 0;
  }

  /** @param {{frame: number}} box */
  nameOf({ frame }) {
    const { name } = this.view.frames;
    if (frame < name.length) return frame < 0 ? "all" : name[frame];
    const value = this.groups[frame - name.length];
    return `${value && `${this.groupKey}=`}${this.model.labelText(this.groupKey, value)}`;
  }

  /** @param {{frame: number}} box */
  colourOf = ({ frame }) => this.view.frames.colour[frame] ?? "marker";

  /** @param {{frame: number}} box */
  keyOf(box) {
    const colour = this.colourOf(box);
    const file = colour === "user" || colour === "library" ? this.view.frames.file[box.frame] : "";
    return keyOf(`${colour}\0${this.nameOf(box)}\0${file}`);
  }

  /**
   * What names the box in the URL, and in the next tree.
   * @param {Box} box
   */
  addressOf(box) {
    const keys = [];
    for (let at = box; at.parent; at = at.parent) keys.push(this.keyOf(at));
    return keys.reverse().join(".");
  }

  /**
   * The box at the address, or the nearest one above it that this tree has.
   * @param {string} address
   */
  find(address) {
    let box = this.root;
    for (const key of address ? address.split(".") : []) {
      const child = this.childrenOf(box).find((each) => this.keyOf(each) === key);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /**
   * @param {Box} box
   * @returns {Int32Array}
   */
  samplesOf(box) {
    if (!box.parent) return this.samples;
    const within = new Uint8Array(this.order.length);
    for (let i = box.start; i < box.end; i++) within[this.order[i]] = 1;
    const found = new Int32Array(this.samples.length);
    let count = 0;
    for (let i = 0; i < found.length; i++)
      if (within[this.stackOfSample[this.samples[i]]]) found[count++] = this.samples[i];
    return found.subarray(0, count);
  }

  /**
   * Whether any stack in that part of the order is among the nodes.
   * @param {number} start
   * @param {number} end
   * @param {Uint8Array} nodes
   */
  hasAny(start, end, nodes) {
    for (let i = start; i < end; i++) if (nodes[this.nodes[this.order[i]]]) return true;
    return false;
  }
}
