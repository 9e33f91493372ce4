// Histograms of durations, on a scale on which each bin is twice as long as the last.

import { make } from "./dom.js";
import { DURATION_BINS } from "./rows.js";
import { countOf, durationText } from "./words.js";

const FEWEST_BINS = 6;

/** @param {number} bin */
export const binStart = (bin) => (bin ? 2 ** (bin - 1) : 0);

/**
 * The bins that any of them uses, so that they can be compared.
 * @param {Float64Array[][]} histograms
 */
export function binsInUse(histograms) {
  const used = Array.from({ length: DURATION_BINS }, (_, bin) => bin).filter((bin) =>
    histograms.some((sides) => sides.some((counts) => counts[bin])),
  );
  const span = used.length ? used[used.length - 1] + 1 - used[0] : 0;
  const first = Math.max((used[0] ?? 0) - Math.max((FEWEST_BINS - span) >> 1, 0), 0);
  return { first, end: Math.min(first + Math.max(span, FEWEST_BINS), DURATION_BINS) };
}

/**
 * @param {Float64Array[]} sides one, or in a diff two
 * @param {{first: number, end: number}} bins
 */
export function makeHistogram(sides, { first, end }) {
  const most = Math.max(...sides.map((counts) => Math.max(...counts)));
  const element = make("div", { class: "histogram", role: "img" });
  const described = [];
  for (let bin = first; bin < end; bin++) {
    if (!sides.some((counts) => counts[bin])) continue;
    const counts = sides.map((each) => countOf(each[bin], "call")).join(" → ");
    const title = `${durationText(binStart(bin))} to ${durationText(binStart(bin + 1))}: ${counts}`;
    described.push(title);
    sides.forEach((each, side) => {
      const bar = make("i", { title, class: sides.length > 1 ? ["before", "after"][side] : "" });
      const width = 100 / (end - first) / sides.length;
      bar.style.cssText = `left:${((bin - first) * sides.length + side) * width}%;width:${width}%;height:${(100 * each[bin]) / most}%`;
      if (each[bin]) element.append(bar);
    });
  }
  element.setAttribute("aria-label", described.join("; "));
  return element;
}
