// Compares ranks or workers, as stackmerge/analysis/ranks/ranks.c, rank_weights.c and comparison.c do. Whose doing a sample's time
// is, is for stackmerge/analysis/attribution/time_use.c to say.

import { coverageOfSelection } from "./coverage.js";
import { entryOf, USE } from "./model.js";
import { select } from "./selection.js";
import { compareByTask, countRuns, sumOf } from "./task_rates.js";
import { compareLabels } from "./words.js";

/** @import { Model, Range } from "./model.js" */
/** @import { Excess } from "./task_rates.js" */

/**
 * Its times are its sums, divided by its weight.
 * @typedef {object} Rank
 * @property {string} name
 * @property {number} weight
 * @property {number[]} ns by use
 * @property {Map<number, number>} cells by row and use, and not divided
 * @property {number} own
 * @property {number} median of the others' own time; by task, their time for its tasks
 * @property {Excess} [excess] only by task, and not divided
 * @property {boolean} straggles
 */

/**
 * One process on one GPU.
 * @typedef {{rank: string, process: string, hasRank: boolean, work: number, samples: number[]}} Lane
 */

/** @typedef {{row: number, use: number, ns: number, median: number}} RankLine */

/**
 * @typedef {object} Comparison
 * @property {string} key
 * @property {string} [job]
 * @property {string} run
 * @property {Rank[]} ranks the most own time first
 * @property {number} tooBrief
 * @property {boolean} isEstimate
 * @property {boolean} countsIdle
 * @property {boolean} byTask
 * @property {number} stragglers
 * @property {RankLine[]} lines where the first differs, if it straggles
 */

const USES = Object.keys(USE).length;
const RANK_KEYS = ["rank", "worker", "host"];
const RANK_RULES = { stray: 0.01, nearly: 0.03, tooBrief: 0.1 };
const LEAST_EXCESS = { exact: 0.1, estimated: 0.2, line: 0.01, ns: 1e7, doubtNs: 2.5e8 };

/** @param {Rank} rank */
export const waitingOf = ({ ns }) => ns[USE.queued] + ns[USE.collective];
/** @param {Rank} rank */
export const activeOf = (rank) => rank.ns[USE.work] + rank.ns[USE.idle] + waitingOf(rank);
/** @param {Rank} rank */
const excessShare = (rank) => (rank.own > rank.median ? (rank.own - rank.median) / activeOf(rank) : 0);

/** @param {number[]} values */
function medianOf(values) {
  const sorted = Float64Array.from(values).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * Each job's lanes, by the name of their rank.
 * @param {Model} model
 * @param {Int32Array} samples
 * @param {string} key
 */
function lanesByJob(model, samples, key) {
  /** @type {Map<number, Map<string, Map<string, Lane>>>} */
  const jobs = new Map();
  /** @type {Lane[]} */
  const bySet = new Array(model.labelSets.length);
  for (const sample of samples) {
    const use = model.page.sample_use[sample];
    const set = model.samples.labels[sample];
    const labels = model.labelSets[set];
    if (use === USE.none || (!bySet[set] && !labels.has(key))) continue;
    if (!bySet[set]) {
      const [rank, process, gpu] = [key, "process", "gpu"].map((name) => labels.get(name) ?? "");
      const lanes = entryOf(
        entryOf(jobs, model.page.sample_attempt[sample] ?? 0, new Map()),
        rank,
        new Map(),
      );
      bySet[set] = entryOf(lanes, `${process}\0${gpu}`, {
        rank,
        process,
        hasRank: false,
        work: 0,
        samples: [],
      });
      bySet[set].hasRank ||= labels.has("rank");
    }
    bySet[set].samples.push(sample);
    if (use === USE.work) bySet[set].work += model.ns[sample];
  }
  return jobs;
}

/**
 * For each stay: how much of the job it was there for.
 * @param {Model} model
 * @param {Range[]} stays
 * @param {Float64Array} ownByBucket
 */
function presenceOf(model, stays, ownByBucket) {
  const all = stays.reduce((a, b) => ({ from: Math.min(a.from, b.from), to: Math.max(a.to, b.to) }));
  const sums = stays.map(() => 0);
  let whole = 0;
  model.buckets.forEach((bucket, id) => {
    if (!bucket || !(ownByBucket[id] > 0)) return;
    /** @param {Range} stay */
    const overlap = ({ from, to }) => Math.max(Math.min(to, bucket.to) - Math.max(from, bucket.from), 0);
    const recorded = stays.reduce((sum, stay) => sum + overlap(stay), 0);
    if (recorded <= 0) return;
    for (let i = 0; i < stays.length; i++) sums[i] += (overlap(stays[i]) * ownByBucket[id]) / recorded;
    whole += (overlap(all) * ownByBucket[id]) / recorded;
  });
  return sums.map((sum) => (whole > 0 ? sum / whole : 1));
}

/**
 * @param {Model} model
 * @param {Lane[]} lanes one rank's
 * @param {boolean} isPool
 * @param {boolean} hasCollectives
 * @returns {Range[]}
 */
function staysOf(model, lanes, isPool, hasCollectives) {
  const processes = lanes.map(({ process }) => model.processes.get(process));
  const latestStart = processes.reduce((most, each) => Math.max(most, each?.start_ns ?? most), -Infinity);
  const wasRestarted = processes.some((process) => process && process.end_ns <= latestStart);
  return processes.map((process) => {
    const isDone = !isPool && process?.complete && process.end_ns > latestStart;
    if (!process || (isDone && !hasCollectives && !wasRestarted)) return { from: -Infinity, to: Infinity };
    return {
      from: process.start_ns / 1e6 + model.shift,
      to: isDone ? Infinity : process.end_ns / 1e6 + model.shift,
    };
  });
}

/**
 * @param {Model} model
 * @param {Lane[]} lanes one rank's
 * @param {Float64Array} ownByBucket is added to
 * @returns {Rank}
 */
function sumLanes({ page, ns: times, samples }, lanes, ownByBucket) {
  const ns = new Array(USES).fill(0);
  const cells = new Map();
  for (const lane of lanes) {
    for (const sample of lane.samples) {
      const use = page.sample_use[sample];
      const own = times[sample] - page.sample_mpi[sample];
      ns[use] += own;
      ns[USE.collective] += page.sample_mpi[sample];
      if (use !== USE.work && use !== USE.idle) continue;
      ownByBucket[samples.bucket[sample]] += own;
      const cell = page.sample_line[sample] * USES + use;
      cells.set(cell, (cells.get(cell) ?? 0) + own);
    }
  }
  return { name: lanes[0].rank, weight: 0, ns, cells, own: 0, median: 0, straggles: false };
}

/**
 * The ranks that were recorded for long enough.
 * @param {Model} model
 * @param {Lane[][]} lanesByRank
 * @param {boolean} isPool
 * @param {Map<string, number>} runs
 */
function weighRanks(model, lanesByRank, isPool, runs) {
  const ownByBucket = new Float64Array(model.buckets.length);
  const ranks = lanesByRank.map((lanes) => sumLanes(model, lanes, ownByBucket));
  const hasCollectives = ranks.some(({ ns }) => ns[USE.collective] > 0);
  const stays = lanesByRank.flatMap((lanes) => staysOf(model, lanes, isPool, hasCollectives));
  const endNs = lanesByRank
    .flat()
    .reduce(
      (most, { process }) => Math.max(most, model.processes.get(process)?.end_ns ?? Infinity),
      -Infinity,
    );
  for (const stay of stays) stay.to = Math.min(stay.to, endNs / 1e6 + model.shift);
  const presence = presenceOf(model, stays, ownByBucket);
  const excesses = isPool && !hasCollectives ? compareByTask(model, lanesByRank, runs) : null;
  let at = 0;
  for (const [i, rank] of ranks.entries()) {
    rank.excess = excesses?.[i];
    for (const end = at + lanesByRank[i].length; at < end; at++) rank.weight += presence[at];
    const whole = Math.round(rank.weight);
    if (Math.abs(rank.weight - whole) < RANK_RULES.nearly * whole) rank.weight = whole;
    rank.ns = rank.ns.map((ns) => ns / rank.weight);
  }
  const least = RANK_RULES.tooBrief * medianOf(ranks.map(({ weight }) => weight));
  return { ranks: ranks.filter(({ weight }) => weight > least), hasCollectives, byTask: excesses !== null };
}

/**
 * @param {Comparison} comparison
 * @param {boolean} countsIdle
 */
function findStragglers(comparison, countsIdle) {
  const { ranks, isEstimate, byTask } = comparison;
  /** @param {Rank} rank */
  const excessOf = ({ excess, weight }) => sumOf([...(excess?.lines.values() ?? [])]) / weight;
  for (const rank of ranks) rank.own = rank.ns[USE.work] + (countsIdle ? rank.ns[USE.idle] : 0);
  ranks.sort(
    (a, b) =>
      Math.round(excessOf(b)) - Math.round(excessOf(a)) || b.own - a.own || compareLabels(a.name, b.name),
  );
  Object.assign(comparison, { countsIdle, stragglers: 0 });
  const addedNs = ranks.reduce(
    (most, { own, weight }) => Math.max(most, own * (1 - weight / Math.ceil(weight))),
    0,
  );
  const leastNs = Math.max(LEAST_EXCESS.ns, byTask ? 0 : Math.min(addedNs, LEAST_EXCESS.doubtNs));
  const [upper, lower] = [(ranks.length - 2) >> 1, (ranks.length - 1) >> 1];
  for (const [i, rank] of ranks.entries()) {
    rank.median = byTask
      ? rank.own - excessOf(rank)
      : (ranks[upper + Number(upper >= i)].own + ranks[lower + Number(lower >= i)].own) / 2;
    rank.straggles =
      comparison.stragglers === i &&
      rank.own - rank.median >= Math.max(leastNs, (rank.excess?.doubt ?? 0) / rank.weight) &&
      excessShare(rank) >= (isEstimate ? LEAST_EXCESS.estimated : LEAST_EXCESS.exact);
    comparison.stragglers += Number(rank.straggles);
  }
}

/**
 * @param {Comparison} comparison
 * @returns {RankLine[]}
 */
function differingLines({ ranks, countsIdle }) {
  const cells = new Set();
  for (const rank of ranks) for (const cell of rank.cells.keys()) cells.add(cell);
  return [...cells]
    .filter((cell) => countsIdle || cell % USES === USE.work)
    .map((cell) => {
      const [ns, ...others] = ranks.map((rank) => (rank.cells.get(cell) ?? 0) / rank.weight);
      const [row, { excess, weight }] = [Math.floor(cell / USES), ranks[0]];
      const median = excess ? ns - (ns && (excess.lines.get(row) ?? 0)) / weight : medianOf(others);
      return { row, use: cell % USES, ns, median };
    })
    .filter(({ ns, median }) => Math.abs(ns - median) >= LEAST_EXCESS.line * activeOf(ranks[0]))
    .sort((a, b) => b.ns - b.median - (a.ns - a.median));
}

/**
 * @param {Model} model
 * @param {Map<string, Map<string, Lane>>} members
 * @param {{key: string, job?: string, run: string, isEstimate: boolean}} about
 * @param {Map<string, number>} runs
 * @returns {Comparison[]} one, or none without two ranks
 */
function compareJob(model, members, about, runs) {
  const lanesByRank = [...members.values()].map((byPlace) => {
    const lanes = [...byPlace.values()];
    const mostWork = lanes.reduce((most, { work }) => Math.max(most, work), 0);
    return lanes.filter(({ work }) => work >= RANK_RULES.stray * mostWork);
  });
  const isPool = about.key === "worker" || !lanesByRank.flat().some(({ hasRank }) => hasRank);
  const { ranks, hasCollectives, byTask } = weighRanks(model, lanesByRank, isPool, runs);
  if (ranks.length < 2) return [];
  /** @type {Comparison} */
  const comparison = {
    ...about,
    ranks,
    tooBrief: members.size - ranks.length,
    countsIdle: false,
    byTask,
    stragglers: 0,
    lines: [],
  };
  findStragglers(comparison, hasCollectives);
  if (!hasCollectives && !comparison.stragglers && !isPool) findStragglers(comparison, true);
  if (comparison.stragglers) comparison.lines = differingLines(comparison);
  return [comparison];
}

/**
 * One for each job, the most uneven first. A filter on the label that is compared by does not apply, so that a look
 * at one rank keeps the others beside it.
 * @param {Model} model
 * @param {[string, string][]} labels
 * @param {Range | null} range
 * @param {string} wantedKey
 * @returns {Comparison[]}
 */
export function compareRanks(model, labels, range, wantedKey) {
  const keys = new Set([wantedKey, ...RANK_KEYS.slice(0, -1)].filter((key) => RANK_KEYS.includes(key)));
  for (const key of model.page.sample_use.length ? keys : []) {
    const selection = select(
      model,
      labels.filter(([other]) => other !== key),
      range,
    );
    const jobs = lanesByJob(model, selection.samples, key);
    const isEstimate = coverageOfSelection(model, selection) < 1;
    const runs = countRuns(model, selection.samples, key);
    const found = [...jobs].flatMap(([attempt, members]) =>
      compareJob(model, members, { key, ...model.page.attempts[attempt], isEstimate }, runs),
    );
    if (found.length)
      return found.sort(
        (a, b) =>
          Math.sign(b.stragglers) - Math.sign(a.stragglers) ||
          excessShare(b.ranks[0]) - excessShare(a.ranks[0]) ||
          compareLabels(a.job ?? "", b.job ?? "") ||
          compareLabels(a.run, b.run),
      );
  }
  return [];
}
