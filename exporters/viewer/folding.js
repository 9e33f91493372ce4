// Runs of library frames fold into one box, named by the last of them, so that the user's code and the kernels
// are in sight together.

import { View } from "./view.js";
import { keyOf } from "./words.js";

/** @import { ViewData } from "./model.js" */

export const FOLD_MARK = "⋯ ";
const SHORTEST_RUN = 3;

/**
 * What a folded box is called in the state, by its own frame or by the last of its run.
 * @param {View} view
 * @param {number} frame
 */
export const foldKey = ({ frames }, frame) =>
  keyOf(`${frames.name[frame].replace(FOLD_MARK, "")}\0${frames.file[frame]}`);

/**
 * By node: the node above the run of library frames that ends there, if that run is to be folded; or -1.
 * @param {View} view
 * @param {string} unfolded
 * @param {string} search
 */
function findFolds(view, unfolded, search) {
  const { parents, depths, nodeFrames, frames } = view;
  const keys = new Set(unfolded.split("."));
  const isUnfolded = frames.name.map((_, frame) => unfolded !== "" && keys.has(foldKey(view, frame)));
  const matches = search ? view.search(search).frames : null;
  const above = Int32Array.from(parents.keys());
  const hasMatch = new Uint8Array(parents.length);
  for (let node = 1; node < parents.length; node++) {
    if (frames.colour[nodeFrames[node]] !== "library") continue;
    above[node] = above[parents[node]];
    hasMatch[node] = hasMatch[parents[node]] | (matches?.[nodeFrames[node]] ?? 0);
  }
  return above.map((start, node) =>
    depths[node] - depths[start] >= SHORTEST_RUN && !hasMatch[node] && !isUnfolded[nodeFrames[node]]
      ? start
      : -1,
  );
}

/**
 * The view with its runs folded, but for those that the user has opened and those that the search finds.
 * @param {View} view
 * @param {{unfolded: string, search: string}} state
 */
export function foldRuns(view, { unfolded, search }) {
  const { parents, nodeFrames } = view;
  if (view.name !== "default" || !view.frames.colour.includes("library")) return view;
  const folds = findFolds(view, unfolded, search);
  if (folds.every((start) => start < 0)) return view;
  const frames = structuredClone(view.frames);
  /** @type {ViewData} */
  const data = { name: view.name, frames, node_parent_distance: [0], node_frame: [0], sample_node: [] };
  /** @type {Map<number, number>[]} */
  const [boxFrames, known] = [new Map(), new Map()];
  /** @param {number} last */
  const boxFrame = (last) => {
    if (!boxFrames.has(last)) {
      boxFrames.set(last, frames.name.length);
      for (const column of /** @type {unknown[][]} */ (Object.values(frames))) column.push(column[last]);
      frames.name[frames.name.length - 1] = FOLD_MARK + frames.name[last];
    }
    return boxFrames.get(last) ?? last;
  };
  /** @type {(parent: number, frame: number) => number} */
  const descend = (parent, frame) => {
    const key = parent * 2 * view.frames.name.length + frame;
    if (!known.has(key)) {
      known.set(key, data.node_frame.length);
      data.node_parent_distance.push(data.node_frame.length - parent);
      data.node_frame.push(frame);
    }
    return known.get(key) ?? 0;
  };
  // A node is needed as the end of its run, or as a frame within a run that is not folded.
  const [asEnd, asFrame] = [new Uint8Array(parents.length), new Uint8Array(parents.length)];
  /** @param {number} node */
  const goesOn = (node) =>
    [node, parents[node]].every((each) => each > 0 && frames.colour[nodeFrames[each]] === "library");
  for (const node of view.sampleNodes) asEnd[node] = 1;
  for (let node = parents.length - 1; node > 0; node--) {
    if (asEnd[node] && folds[node] >= 0) asEnd[folds[node]] = 1;
    else asFrame[node] |= asEnd[node];
    if (asFrame[node]) (goesOn(node) ? asFrame : asEnd)[parents[node]] = 1;
  }
  const [ends, within] = [new Int32Array(parents.length), new Int32Array(parents.length)];
  for (let node = 1; node < parents.length; node++) {
    if (asFrame[node])
      within[node] = descend((goesOn(node) ? within : ends)[parents[node]], nodeFrames[node]);
    ends[node] =
      asEnd[node] && folds[node] >= 0 ? descend(ends[folds[node]], boxFrame(nodeFrames[node])) : within[node];
  }
  data.sample_node = view.sampleNodes.map((node) => ends[node]);
  return new View(data, view.frames.name.length);
}
