// Whether figures are estimates, as stackmerge/model/coverage.c has it, and the notice of exporters/report/estimate.c.

/** @import { Model } from "./model.js" */
/** @import { Selection } from "./selection.js" */

const COVERAGE_DECIMALS = 6;
const COVERAGE_SLACK = 1 + 1e-9;

/**
 * @param {Model} model
 * @param {Int32Array} samples
 * @param {number} lowestElsewhere that of buckets which count too, without adding operations
 */
function coverageOf(model, samples, lowestElsewhere = 1) {
  const counts = model.profile.metrics.count?.value ?? model.zeros;
  let [operations, recorded, lowest] = [0, 0, lowestElsewhere];
  for (const sample of samples) {
    const coverage = model.coverages[model.samples.bucket[sample]];
    operations += counts[sample];
    recorded += counts[sample] * coverage;
    lowest = Math.min(lowest, coverage);
  }
  return lowest === 1 ? 1 : Math.min(operations > 0 ? recorded / operations : lowest, 1 - Number.EPSILON);
}

/**
 * Of all its samples and series.
 * @param {Model} model
 * @param {Selection} selection
 */
export function coverageOfSelection(model, { samples, buckets, labelSets }) {
  if (!model.hasEstimates) return 1;
  let lowest = 1;
  for (const series of Object.values(model.profile.series))
    series.bucket.forEach((bucket, i) => {
      if (buckets[bucket] && labelSets[series.labels[i]]) lowest = Math.min(lowest, model.coverages[bucket]);
    });
  return coverageOf(model, samples, lowest);
}

/**
 * Of the sum of these samples, for each side. Some, such as allocations, are exact in any bucket.
 * @param {Model} model
 * @param {Int32Array} samples
 */
export function coverageBySide(model, samples) {
  if (!model.hasEstimates) return [1, 1];
  const scaled = samples.filter((sample) => model.page.sample_scales[sample]);
  if (!model.isDiff) return [coverageOf(model, scaled), 1];
  // A side without samples is an estimate too: its launches may have gone unrecorded.
  return model.page.sides.map(({ coverage }) => (scaled.length ? coverage : 1));
}

/**
 * Rounded down, since it is a lower bound, and so never to 100%. A tiny one keeps its first digit.
 * @param {number} coverage
 */
function coverageText(coverage) {
  let [decimals, steps] = [1, 1000];
  for (; coverage > 0 && coverage * steps * COVERAGE_SLACK < 1 && decimals < COVERAGE_DECIMALS; decimals++)
    steps *= 10;
  const taken = Math.min(Math.floor(coverage * steps * COVERAGE_SLACK), steps - 1);
  return `${((100 * taken) / steps).toFixed(decimals)}%`;
}

/**
 * One for each side that is estimated.
 * @param {Model} model
 * @param {number[]} coverages by side
 */
export function noticesOf({ page, isDiff }, coverages) {
  return coverages.flatMap((coverage, side) =>
    coverage < 1 ? [(isDiff ? page.sides[side] : page).estimate.replace("{}", coverageText(coverage))] : [],
  );
}

/**
 * @param {string} figure
 * @param {number[]} coverages of all that it is made from
 */
export const markEstimate = (figure, ...coverages) => (Math.min(...coverages) < 1 ? `≈ ${figure}` : figure);
