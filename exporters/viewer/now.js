// What a live page's processes are doing at this moment, and the stacks of those that are stuck.

import { byId, fill, make } from "./dom.js";
import { bytesText, countText, durationText } from "./words.js";

/**
 * As in `cuflame status --json`, but only the first process with each stack of a hang has its threads.
 * @typedef {object} ProcessNow
 * @property {string} id
 * @property {string} name
 * @property {string} host
 * @property {string} state
 * @property {string} text
 * @property {string | null} line
 * @property {number | null} no_progress_ns
 * @property {number | null} step_ns
 * @property {number | null} busy_percent
 * @property {number | null} used_bytes
 * @property {{line: string | null, stack: string[]}[]} [threads]
 * @property {{stack: string[]} | null} [launch]
 */

/**
 * @typedef {object} NowData
 * @property {ProcessNow[]} processes
 * @property {{groups: {name: string, differs: boolean, processes: string[]}[]}[]} stuck
 */

/** The gravest first. */
export const STATES = ["stuck", "silent", "waiting", "working", "idle", "dormant", "ended"];
const MOST_PROCESSES = 256;
const MOST_GROUPS = 6;

/** @param {string} state */
export const makeState = (state) => make("span", { class: `state ${state}` }, state);

/** @param {ProcessNow} process */
function makeProcessRow(process) {
  const isThere = process.state !== "silent" && process.state !== "ended";
  const quietNs = process.no_progress_ns ?? 0;
  const cells = [
    process.name,
    process.host,
    makeState(process.state),
    isThere && quietNs >= 2e9 && durationText(quietNs),
    process.step_ns !== null && durationText(process.step_ns),
    isThere && process.busy_percent !== null && `${process.busy_percent}%`,
    isThere && process.used_bytes !== null && bytesText(process.used_bytes),
    process.text,
  ];
  return make("tr", {}, ...cells.map((cell) => make("td", {}, cell)));
}

/**
 * @param {string} title
 * @param {string[]} stack
 */
const makeStack = (title, stack) =>
  make("figure", {}, make("b", {}, title), ...stack.map((frame) => make("p", { class: "source" }, frame)));

/** @param {NowData} now */
function makeStacks({ processes, stuck }) {
  const groups = stuck.flatMap((hang) => hang.groups).sort((a, b) => Number(b.differs) - Number(a.differs));
  return groups.slice(0, MOST_GROUPS).flatMap((group) => {
    const process = processes.find(({ id }) => id === group.processes[0]);
    const thread = process?.threads?.find(({ line }) => line === process.line);
    return [
      !!process?.launch && makeStack(`${group.name}, on the GPU`, process.launch.stack),
      !!thread && makeStack(group.differs ? `${group.name}, which differs` : group.name, thread.stack),
    ];
  });
}

/** @param {NowData} now */
export function showNow(now) {
  const panel = byId("now", HTMLDetailsElement);
  const byState = STATES.map((state) => now.processes.filter((process) => process.state === state));
  const counts = byState.flatMap((some) =>
    some.length ? [`${countText(some.length)} `, makeState(some[0].state), " "] : [],
  );
  fill(byId("now-counts"), "Now: ", ...counts);
  const shown =
    now.processes.length > MOST_PROCESSES ? byState.flat().slice(0, MOST_PROCESSES) : now.processes;
  fill(byId("now-rows"), ...shown.map(makeProcessRow));
  fill(byId("now-stacks"), ...makeStacks(now));
  // It opens once for each hang, and may then be closed.
  if (now.stuck.length && !panel.classList.contains("alarming")) panel.open = true;
  panel.classList.toggle("alarming", now.stuck.length > 0);
  panel.hidden = !now.processes.length;
}
