// Sets each worker's work against what the others take for as many runs of the same tasks, as
// stackmerge/analysis/ranks/task_rates.c does.

import { entryOf, PART, TASK_KEY, USE } from "./model.js";

/** @import { Model } from "./model.js" */
/** @import { Lane } from "./ranks.js" */

/**
 * Its figures are by rank, and `lines` is by row.
 * @typedef {{runs: number[], ns: number[], lines: Map<number, number[]>}} TaskSums
 */

/**
 * Beyond the others' time: a rank's own at each row, and the longest run that may be missing from its count.
 * @typedef {{lines: Map<number, number>, doubt: number}} Excess
 */

/** @param {number[]} values */
export const sumOf = (values) => values.reduce((sum, value) => sum + value, 0);

/**
 * How often each process ran each task.
 * @param {Model} model
 * @param {Int32Array} samples
 * @param {string} key the label of a rank
 */
export function countRuns(model, samples, key) {
  /** @type {Map<string, number>} */
  const runs = new Map();
  for (const sample of samples) {
    if (model.page.sample_part[sample] !== PART.run) continue;
    const labels = model.labelSets[model.samples.labels[sample]];
    const id = ["process", key, TASK_KEY].map((name) => labels.get(name) ?? "").join("\0");
    runs.set(id, (runs.get(id) ?? 0) + model.calls[sample]);
  }
  return runs;
}

/**
 * @param {Model} model
 * @param {Lane[][]} lanesByRank
 * @param {Map<string, number>} uncounted from countRuns; it loses the runs that are counted here
 */
function sumTasks({ page, labelSets, samples, ns }, lanesByRank, uncounted) {
  /** @type {Map<string, TaskSums>} */
  const tasks = new Map();
  const zeros = () => lanesByRank.map(() => 0);
  for (const [rank, lanes] of lanesByRank.entries()) {
    for (const lane of lanes) {
      for (const sample of lane.samples) {
        const task = labelSets[samples.labels[sample]].get(TASK_KEY);
        if (task === undefined || page.sample_use[sample] !== USE.work) continue;
        if (page.sample_part[sample] !== PART.own) continue;
        const sums =
          tasks.get(task) ?? entryOf(tasks, task, { runs: zeros(), ns: zeros(), lines: new Map() });
        const [id, row] = [`${lane.process}\0${lane.rank}\0${task}`, page.sample_line[sample]];
        sums.runs[rank] += uncounted.get(id) ?? 0;
        uncounted.delete(id);
        sums.ns[rank] += ns[sample];
        (sums.lines.get(row) ?? entryOf(sums.lines, row, zeros()))[rank] += ns[sample];
      }
    }
  }
  return [...tasks.values()];
}

/**
 * @param {Model} model
 * @param {Lane[][]} lanesByRank
 * @param {Map<string, number>} uncounted
 * @returns {Excess[] | null} by rank; null if none of their tasks has ended
 */
export function compareByTask(model, lanesByRank, uncounted) {
  const tasks = uncounted.size ? sumTasks(model, lanesByRank, uncounted) : [];
  if (!tasks.some(({ runs }) => runs.some(Boolean))) return null;
  /** @type {Excess[]} */
  const excesses = lanesByRank.map(() => ({ lines: new Map(), doubt: 0 }));
  for (const task of tasks) {
    const runs = task.runs.map((count, rank) => (task.ns[rank] > 0 ? Math.max(count, 1) : 0));
    const [allRuns, allNs] = [sumOf(runs), sumOf(task.ns)];
    for (const [row, ns] of task.lines) {
      const lineNs = sumOf(ns);
      for (const [rank, excess] of excesses.entries()) {
        const others = allRuns - runs[rank];
        if (!runs[rank] || !others) continue;
        const more = ns[rank] - (runs[rank] * (lineNs - ns[rank])) / others;
        excess.lines.set(row, (excess.lines.get(row) ?? 0) + more);
        excess.doubt = Math.max(excess.doubt, (allNs - task.ns[rank]) / others);
      }
    }
  }
  return excesses;
}
