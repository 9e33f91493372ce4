// The server's front page: a row for each job. A click opens one, and two can be compared.

import { byId, fill, make, makeButton } from "./dom.js";
import { rest } from "./live.js";
import { makeState, STATES } from "./now.js";
import { fetchOk } from "./source.js";
import { compareLabels, countOf, countText, durationText } from "./words.js";

/** @import { Content } from "./dom.js" */

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string} command
 * @property {string | null} job its label
 * @property {string} state
 * @property {number} start_ms
 * @property {string[]} hosts
 * @property {number} heard_ago_ns
 * @property {number} gpus
 * @property {string | null} gpu_name
 * @property {boolean} is_analysed
 * @property {number} step_ns
 * @property {number} idle_ns
 * @property {number} wasted_ns
 * @property {{title: string, line: string, stake: string} | null} finding
 */

const JOBS_REFRESH_MS = 1000;
const MOST_JOBS = 500;

/** @param {number} ns */
function agoText(ns) {
  const [unit, name] =
    ns < 120e9
      ? [1e9, "s"]
      : ns < 7200e9
        ? [60e9, "min"]
        : ns < 172_800e9
          ? [3600e9, "h"]
          : [86_400e9, "days"];
  return ns < 3e9 ? "now" : `${Math.round(ns / unit)} ${name} ago`;
}

/** @param {Job} job */
function findingOf({ finding, is_analysed: isAnalysed }) {
  if (!finding) return [make("span", { class: "soft" }, isAnalysed ? "none" : "not analysed yet")];
  return [`${finding.title}: ${finding.stake}`, make("p", { class: "source" }, finding.line)];
}

/** @param {Job} job */
const briefCommand = (job) => job.command.replace(/(^| )[^ ]*\//g, "$1") || job.id;

const startFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "short", timeStyle: "short" });

/**
 * By `key`, the greatest comes first at a first click; but text is in its own order.
 * @type {{name: string, title?: string, key: (job: Job) => number | string, cell: (job: Job) => Content[]}[]}
 */
const JOB_COLUMNS = [
  {
    name: "Command",
    key: briefCommand,
    cell: (job) => [
      make(
        "a",
        {
          href: `?${new URLSearchParams({ job: job.id })}`,
          title: job.command,
          "data-key": `open-${job.id}`,
        },
        briefCommand(job),
      ),
      job.job !== null && make("span", { class: "soft" }, ` job ${job.job}`),
    ],
  },
  {
    name: "Hosts",
    key: (job) => job.hosts[0],
    cell: ({ hosts }) => [hosts[0], hosts.length > 1 && ` and ${countText(hosts.length - 1)} more`],
  },
  {
    name: "GPUs",
    key: (job) => job.gpus,
    cell: (job) => [
      countText(job.gpus),
      job.gpu_name !== null && ` × ${job.gpu_name.replace(/^NVIDIA /, "")}`,
    ],
  },
  { name: "State", key: (job) => -STATES.indexOf(job.state), cell: (job) => [makeState(job.state)] },
  { name: "Started", key: (job) => job.start_ms, cell: (job) => [startFormat.format(job.start_ms)] },
  { name: "Last contact", key: (job) => -job.heard_ago_ns, cell: (job) => [agoText(job.heard_ago_ns)] },
  {
    name: "A step",
    key: (job) => job.step_ns,
    cell: (job) => [job.step_ns > 0 && durationText(job.step_ns)],
  },
  {
    name: "Idle",
    title: "GPU time without work, added up over the job's GPUs",
    key: (job) => job.idle_ns,
    cell: (job) => [job.is_analysed && durationText(job.idle_ns)],
  },
  {
    name: "Wasted",
    title:
      "Idle GPU time, a hang, waits for a straggler, and what the findings about slow kernels have at stake",
    key: (job) => job.wasted_ns,
    cell: (job) => [job.is_analysed && durationText(job.wasted_ns)],
  },
  { name: "First finding", key: (job) => job.finding?.title ?? "~", cell: findingOf },
];

class JobList {
  constructor() {
    /** @type {Job[]} */
    this.jobs = [];
    /** @type {string[]} The ids to compare. */
    this.ticked = [];
    /** @type {typeof JOB_COLUMNS[0] | null} At first those that are stuck lead, and then the latest. */
    this.order = null;
    this.isReversed = false;
    byId("job-search").addEventListener("input", () => this.show());
  }

  sorted() {
    const text = byId("job-search", HTMLInputElement).value.toLowerCase();
    const key = this.order?.key ?? ((/** @type {Job} */ job) => Number(job.state === "stuck"));
    const found = this.jobs.filter((job) =>
      [job.command, job.job, job.state, ...job.hosts].join(" ").toLowerCase().includes(text),
    );
    return found.sort((a, b) => {
      const [first, second] = this.isReversed ? [key(b), key(a)] : [key(a), key(b)];
      return typeof first === "string" ? compareLabels(first, String(second)) : Number(second) - first;
    });
  }

  /** @param {typeof JOB_COLUMNS[0]} column */
  makeHeading(column) {
    const sort = () => {
      this.isReversed = this.order === column && !this.isReversed;
      this.order = column;
      this.show();
    };
    const heading = make(
      "th",
      { title: column.title ?? "" },
      makeButton({ "data-key": column.name }, sort, column.name),
    );
    if (this.order === column)
      heading.setAttribute("aria-sort", this.isReversed ? "ascending" : "descending");
    return heading;
  }

  /** @param {Job} job */
  makeRow(job) {
    const box = make("input", { type: "checkbox", "aria-label": "Compare", "data-key": `tick-${job.id}` });
    box.checked = this.ticked.includes(job.id);
    box.addEventListener("change", () => {
      this.ticked = box.checked
        ? [...this.ticked.slice(-1), job.id]
        : this.ticked.filter((id) => id !== job.id);
      this.show();
    });
    const row = make(
      "tr",
      {},
      make("td", {}, box),
      ...JOB_COLUMNS.map((column) => make("td", {}, ...column.cell(job))),
    );
    row.addEventListener("click", ({ target }) => {
      if (target instanceof Element && !target.closest("a, td:first-child")) row.querySelector("a")?.click();
    });
    return row;
  }

  showComparison() {
    const pair = this.jobs
      .filter((job) => this.ticked.includes(job.id))
      .sort((a, b) => a.start_ms - b.start_ms);
    fill(
      byId("job-comparison"),
      pair.length === 2
        ? make(
            "a",
            { href: `diff.html?${new URLSearchParams({ before: pair[0].id, after: pair[1].id })}` },
            "Compare the two",
          )
        : make("span", { class: "soft" }, "Tick two jobs to compare them."),
    );
  }

  show() {
    const jobs = this.sorted();
    const running = this.jobs.filter(({ state }) => state !== "ended" && state !== "silent").length;
    fill(byId("origin"), `${countOf(this.jobs.length, "job")}, ${countText(running)} running`);
    fill(byId("job-headings"), make("th", {}), ...JOB_COLUMNS.map((column) => this.makeHeading(column)));
    fill(byId("job-rows"), ...jobs.slice(0, MOST_JOBS).map((job) => this.makeRow(job)));
    fill(
      byId("more-jobs"),
      jobs.length > MOST_JOBS && `Search or sort to see the other ${countText(jobs.length - MOST_JOBS)}.`,
    );
    this.showComparison();
    byId("jobs").hidden = !this.jobs.length;
    byId("no-jobs").hidden = this.jobs.length > 0;
  }
}

export async function keepListingJobs() {
  const list = new JobList();
  document.body.classList.add("listing");
  document.documentElement.dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches
    ? "dark"
    : "light";
  fill(byId("push-address"), new URL(".", location.href).href.replace(/\/\/[^/]*@/, "//").replace(/\/$/, ""));
  for (;;) {
    const start = performance.now();
    let trouble = "";
    try {
      list.jobs = (await (await fetchOk("v1/jobs")).json()).jobs;
      // A row that is made anew loses a click that is under way, and a selection of its text.
      if (!document.querySelector("#jobs :active") && getSelection()?.isCollapsed !== false) list.show();
    } catch (error) {
      trouble = `The server does not answer (${error}). Trying again.`;
    }
    fill(byId("trouble"), trouble).hidden = !trouble;
    document.body.setAttribute("aria-busy", "false");
    await rest(Math.max(JOBS_REFRESH_MS, 10 * (performance.now() - start)));
    while (document.hidden) await rest(JOBS_REFRESH_MS);
  }
}
