// Where the flame graph's boxes go.

/** @import { Box, Tree } from "./tree.js" */

/**
 * @typedef {object} Tile
 * @property {Box} box the first, if it stands for several
 * @property {number} x
 * @property {number} width
 * @property {number} crowd 0, or how many neighbours it stands for, each too narrow to draw
 * @property {number} end where the last one's stacks end in the tree's order
 */

const NARROWEST = 2;

/**
 * The tiles of each row, from left to right. The zoomed box and those above it fill the width.
 * @param {Tree} tree
 * @param {Box} zoomed
 * @param {number} fullWidth
 * @returns {Tile[][]}
 */
export function layOut(tree, zoomed, fullWidth) {
  /** @type {Tile[][]} */
  const rows = [];
  for (let box = /** @type {Box | null} */ (zoomed); box; box = box.parent)
    rows.push([{ box, x: 0, width: fullWidth, crowd: 0, end: box.end }]);
  rows.reverse();
  const scale = fullWidth / zoomed.width;
  for (let above = rows[zoomed.depth]; ; above = rows[rows.length - 1]) {
    /** @type {Tile[]} */
    const row = [];
    for (const parent of above) {
      if (parent.crowd) continue;
      let x = parent.x;
      /** @type {Tile | null} */
      let crowd = null;
      for (const box of tree.childrenOf(parent.box)) {
        const width = box.width * scale;
        if (crowd && width < NARROWEST) {
          crowd.width += width;
          crowd.crowd++;
          crowd.end = box.end;
        } else {
          row.push({ box, x, width, crowd: Number(width < NARROWEST), end: box.end });
          crowd = width < NARROWEST ? row[row.length - 1] : null;
        }
        x += width;
      }
    }
    if (!row.length) return rows;
    rows.push(row);
  }
}
