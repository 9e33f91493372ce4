// The GPUs' work over time, as steps of constant rate.

/** @import { Metric, Model, Range } from "./model.js" */
/** @import { Selection } from "./selection.js" */

/**
 * @typedef {object} Step
 * @property {number} from
 * @property {number} to
 * @property {number} all of the metric, in each millisecond; or its level
 * @property {number} kernels of that, what is lit and is no copy
 * @property {number} copies
 * @property {number} busy nanoseconds in each millisecond
 * @property {number} paused nanoseconds in each millisecond that went unrecorded
 * @property {boolean} isEstimated
 * @property {number} ceiling what the GPUs can be busy for, if it is estimated; otherwise infinite
 */

export const NS_PER_MS = 1e6;
const RATES = /** @type {const} */ (["all", "kernels", "copies", "busy", "paused"]);

/**
 * Buckets of different processes may lie within one another. Each is spread evenly over its time.
 * @param {Model} model
 * @param {Selection} selection its range plays no part, and what it sets aside is only not lit
 * @param {Metric} metric
 * @param {(sample: number) => boolean} isLit
 * @param {Range} shown
 * @returns {Step[]}
 */
export function activityOf(model, selection, metric, isLit, shown) {
  const sums = model.buckets.map(() => ({ all: 0, kernels: 0, copies: 0, busy: 0, paused: 0 }));
  const { rows, sample_leaf: leaves } = model.page;
  const isUsed = new Uint8Array(sums.length);
  for (let i = 0; i < model.count; i++) {
    if (!selection.inAnyPhase[model.samples.labels[i]]) continue;
    const sum = sums[model.samples.bucket[i]];
    isUsed[model.samples.bucket[i]] = 1;
    sum.all += metric.values[i];
    if (!selection.labelSets[model.samples.labels[i]] || !isLit(i)) continue;
    if (leaves[i] >= 0 && rows[leaves[i]].table === "copies") sum.copies += metric.values[i];
    else sum.kernels += metric.values[i];
  }
  for (const name of /** @type {const} */ (["busy", "paused"])) {
    const series = model.profile.series[name];
    series.value.forEach((ns, i) => {
      if (!selection.inAnyPhase[series.labels[i]]) return;
      isUsed[series.bucket[i]] = 1;
      sums[series.bucket[i]][name] += ns;
    });
  }

  // A wide bucket begins before the recording does, but its work does not.
  const spans = model.buckets.map((bucket) =>
    bucket && bucket.to > 0 && bucket.from < model.length
      ? { from: Math.max(bucket.from, 0), to: Math.min(bucket.to, model.length) }
      : null,
  );
  const edges = [...new Set(spans.flatMap((span) => (span ? [span.from, span.to] : [])))].sort(
    (a, b) => a - b,
  );
  const places = new Map(edges.map((edge, i) => [edge, i]));
  const steps = edges.slice(1).map((to, i) => ({
    from: edges[i],
    to,
    all: 0,
    kernels: 0,
    copies: 0,
    busy: 0,
    paused: 0,
    isEstimated: false,
    ceiling: Infinity,
  }));
  spans.forEach((span, bucket) => {
    if (!span) return;
    if (isUsed[bucket] && model.coverages[bucket] < 1)
      for (const step of steps.slice(places.get(span.from), places.get(span.to))) step.isEstimated = true;
    if (metric.isLevel) {
      for (const step of steps.slice(places.get(span.from)))
        for (const rate of /** @type {const} */ (["all", "kernels"])) step[rate] += sums[bucket][rate];
      return;
    }
    for (const step of steps.slice(places.get(span.from), places.get(span.to)))
      for (const rate of RATES) step[rate] += sums[bucket][rate] / (span.to - span.from);
  });
  const { busy } = model.profile.series;
  const lanes = new Set(
    busy.labels.filter((set) => selection.inAnyPhase[set]).map((set) => model.lanes[set]),
  );
  const ceiling = Math.max(lanes.size, 1) * NS_PER_MS;
  for (const step of steps)
    if (step.isEstimated) Object.assign(step, { ceiling, busy: Math.min(step.busy, ceiling) });
  return steps.filter((step) => step.to > shown.from && step.from < shown.to);
}
