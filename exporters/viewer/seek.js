// Finding boxes that may lie anywhere in a tree.

/** @import { Box, Tree } from "./tree.js" */
/** @import { Matches } from "./view.js" */

/** Beside a match, one that is this many times narrower is not worth a look. */
const SLIGHTEST = 1000;

/**
 * The outermost boxes that match, widest first.
 * @param {Tree} tree
 * @param {Matches} matches
 */
export function matchingBoxes(tree, matches) {
  /** @type {Box[]} */
  const found = [];
  let widest = 0;
  for (const waiting = [tree.root]; waiting.length; ) {
    const box = /** @type {Box} */ (waiting.pop());
    if (box.width * SLIGHTEST < widest || !tree.hasAny(box.start, box.end, matches.nodes)) continue;
    if (matches.frames[box.frame]) {
      found.push(box);
      widest = Math.max(widest, box.width);
    } else {
      for (const child of [...tree.childrenOf(box)].sort((a, b) => a.width - b.width)) waiting.push(child);
    }
  }
  return found.sort((a, b) => b.width - a.width);
}

/**
 * The box that best stands for an address from a tree of other frames: on the widest stack that has, in order, those of
 * the address's frames that this tree has at all.
 * @param {Tree} tree
 * @param {string} address
 */
export function counterpartOf(tree, address) {
  const { paths, pathStarts, widths } = tree;
  const frames = new Map(
    Array.from({ length: tree.tallies.length - 1 }, (_, frame) => [tree.keyOf({ frame }), frame]),
  );
  const wanted = address.split(".").flatMap((key) => frames.get(key) ?? []);
  let best = { start: 0, end: 0, width: 0 };
  for (let stack = 0; stack < tree.order.length; stack++) {
    if (widths[stack] <= best.width) continue;
    let end = pathStarts[stack];
    let met = 0;
    while (met < wanted.length && end < pathStarts[stack + 1]) met += Number(paths[end++] === wanted[met]);
    if (met === wanted.length) best = { start: pathStarts[stack], end, width: widths[stack] };
  }
  let box = tree.root;
  for (const frame of paths.subarray(best.start, best.end))
    box = tree.childrenOf(box).find((child) => child.frame === frame) ?? box;
  return box;
}
