// The ranks side by side: a verdict, a bar for each, and the lines at which the straggler differs.

import { byId, fill, make, makeButton } from "./dom.js";
import { USE } from "./model.js";
import { activeOf, waitingOf } from "./ranks.js";
import { rowKey } from "./rows.js";
import { capitalised, changeText, countOf, countText, durationText, printable, shareText } from "./words.js";

/** @import { Change } from "./app.js" */
/** @import { Model } from "./model.js" */
/** @import { Comparison, Rank, RankLine } from "./ranks.js" */
/** @import { Scene } from "./scene.js" */

/** Of more than MOST_BARS ranks these show: the slowest, the middle one and the fastest. */
const MOST_BARS = 8;
const MOST_DIFFERENCES = 5;
/** @type {[string, string, (rank: Rank) => number][]} */
const BAR_PARTS = [
  ["kernel", "GPU work", ({ ns }) => ns[USE.work]],
  ["idle", "idle", ({ ns }) => ns[USE.idle]],
  ["waiting", "waiting for others", waitingOf],
];

/** @param {RankLine} line */
const placeWords = ({ use }) => (use === USE.work ? "GPU work at" : "idle time at");

/**
 * As exporters/report/report_ranks.c words it.
 * @param {Model} model
 * @param {Comparison[]} comparisons the first is meant
 */
export function verdictOf({ page }, comparisons) {
  const [{ key, job, run, ranks, stragglers, lines, countsIdle, byTask, isEstimate }, ...rest] = comparisons;
  const [first] = ranks;
  const where =
    (job !== undefined && rest.length ? ` in job ${job}` : "") +
    (rest.some((other) => other.job === job) ? ` in run ${run}` : "");
  const culprit = lines[0]?.ns > lines[0]?.median ? lines[0] : null;
  const cause = culprit ? `, by its ${placeWords(culprit)} ${page.rows[culprit.row].name}` : "";
  const others =
    ranks.length === 2
      ? `${key} ${ranks[1].name}`
      : `the ${byTask ? "" : "median of the "}other ${countText(ranks.length - 1)}`;
  const excess = first.own - first.median;
  const measure = byTask ? " at the same tasks" : countsIdle ? "" : " in GPU work";
  const more =
    stragglers > 1 ? ` ${countText(stragglers - 1)} more ${stragglers === 2 ? "is" : "are"} behind too.` : "";
  return [
    stragglers
      ? `Straggler${where}: ${key} ${first.name}${cause}`
      : `No straggler${where}: the ${countOf(ranks.length, key)} are even.`,
    `${stragglers ? "It" : "The slowest"} is slower than ${others} by ${isEstimate ? "an estimated " : ""}` +
      `${durationText(excess)}${measure} (${shareText(excess, activeOf(first))} of its ` +
      `active time).${more}`,
  ];
}

/**
 * @param {Rank} rank
 * @param {number} longest
 * @param {number} median
 */
function makeRankBar(rank, longest, median) {
  /** @type {(name: string, ns: number) => HTMLElement} */
  const makePart = (name, ns) => {
    const part = make("i", { class: name });
    part.style.width = `${(100 * ns) / longest || 0}%`;
    return part;
  };
  const facts = BAR_PARTS.map(([, title, of]) => `${title}: ${durationText(of(rank))}`);
  facts.push(`one-off stalls, left out: ${durationText(rank.ns[USE.oneOff])}`);
  if (rank.weight !== 1) facts.push(`all divided by its weight, ${rank.weight.toFixed(2)}`);
  return make(
    "div",
    { class: "rank-bar", role: "img", title: facts.join("\n") },
    ...BAR_PARTS.map(([name, , of]) => makePart(name, of(rank))),
    makePart("median", median),
  );
}

export class Straggler {
  /** @param {Change} change */
  constructor(change) {
    this.change = change;
    this.showsAll = false;
    /** @type {boolean | null} What the user chose. Until then it is open if there is a straggler. */
    this.isOpen = null;
    const panel = byId("ranks", HTMLDetailsElement);
    byId("verdict").addEventListener("click", () => {
      this.isOpen = !panel.open;
    });
  }

  /** @param {Scene} scene */
  show(scene) {
    const { model, comparisons } = scene;
    const panel = byId("ranks", HTMLDetailsElement);
    panel.hidden = !comparisons.length;
    if (panel.hidden) return;
    const [comparison] = comparisons;
    const { key, ranks, stragglers, tooBrief, byTask } = comparison;
    const [title, evidence] = verdictOf(model, comparisons);
    panel.classList.toggle("uneven", stragglers > 0);
    panel.open = this.isOpen ?? stragglers > 0;
    fill(byId("verdict"), make("b", {}, title), " ", make("span", { class: "soft" }, evidence));
    const mark = byTask ? "the others' time for its tasks" : "median of the others";
    const legend = [...BAR_PARTS, ["median", mark]].map(([name, text]) =>
      make("span", {}, make("i", { class: `swatch ${name}` }), text),
    );
    const notes = [
      ranks.some(({ weight }) => weight !== 1) && "Times are for one GPU that was recorded all along.",
      tooBrief > 0 && `Left out: ${countOf(tooBrief, key)}, recorded too briefly.`,
      comparisons.length > 1 &&
        `This is the most uneven of ${comparisons.length} jobs. The Job filter chooses another.`,
    ];
    const bars = this.makeBars(scene, comparison);
    const scrolled = byId("rank-bars").firstElementChild?.scrollTop ?? 0;
    fill(
      byId("rank-bars"),
      bars,
      make("div", { class: "key" }, ...legend),
      make("p", { class: "soft" }, notes.filter(Boolean).join(" ")),
    );
    bars.scrollTop = scrolled; // a live page refreshes meanwhile
    fill(byId("rank-lines"), this.makeLines(scene, comparison)).hidden = !comparison.lines.length;
  }

  /**
   * The filters, with this value or none for the key.
   * @param {Scene} scene
   * @param {Comparison} comparison
   * @param {string | null} name
   */
  labelsFor({ state, comparisons }, { key, job }, name) {
    const labels = state.labels.filter(([other]) => other !== key);
    if (name === null) return labels;
    labels.push([key, name]);
    if (job === undefined || comparisons.length === 1) return labels;
    return labels.filter(([other]) => other !== "job").concat([["job", job]]);
  }

  /**
   * @param {Scene} scene
   * @param {Comparison} comparison
   */
  makeBars(scene, comparison) {
    const { key, ranks, countsIdle, byTask } = comparison;
    const longest = ranks.reduce((most, rank) => Math.max(most, activeOf(rank)), 0);
    const isCut = ranks.length > MOST_BARS && !this.showsAll;
    const middle = Math.max(ranks.length >> 1, MOST_BARS - 3);
    const shown = isCut ? [...ranks.slice(0, MOST_BARS - 3), ranks[middle], ranks[ranks.length - 1]] : ranks;
    const rows = shown.map((rank, i) => {
      const isChosen = scene.state.labels.some(([other, value]) => other === key && value === rank.name);
      const choose = () =>
        this.change({ labels: this.labelsFor(scene, comparison, isChosen ? null : rank.name) });
      const attributes = {
        title: printable(rank.name),
        "data-key": `rank-${rank.name}`,
        "aria-pressed": String(isChosen),
      };
      const place = isCut && i >= MOST_BARS - 3 && (i === MOST_BARS - 3 ? " (middle)" : " (fastest)");
      return make(
        "tr",
        { class: `${isChosen ? "picked" : ""} ${rank.straggles ? "straggles" : ""}` },
        make(
          "td",
          {},
          makeButton(attributes, choose, rank.name, place && make("span", { class: "soft" }, place)),
        ),
        make("td", {}, makeRankBar(rank, longest, (byTask ? rank : ranks[0]).median)),
        make("td", {}, durationText(rank.own)),
        make("td", {}, changeText("ns", rank.own - rank.median)),
      );
    });
    const toggle = () => {
      this.showsAll = isCut;
      this.show(scene);
    };
    const all =
      ranks.length > MOST_BARS &&
      makeButton(
        { "data-key": "all-ranks" },
        toggle,
        isCut ? `Show all ${countText(ranks.length)}` : "Show fewer",
      );
    const titles = [countsIdle ? "Own time" : "GPU work", byTask ? "To others" : "To median"];
    return makeRankTable([capitalised(key), all, ...titles], rows);
  }

  /**
   * @param {Scene} scene
   * @param {Comparison} comparison
   */
  makeLines(scene, comparison) {
    const { key, ranks, lines, byTask } = comparison;
    const rows = lines.slice(0, MOST_DIFFERENCES).map((line) => {
      const row = scene.model.page.rows[line.row];
      const open = () =>
        this.change({
          // Where the straggler has nothing, the others are what there is to see.
          labels: this.labelsFor(scene, comparison, line.ns ? ranks[0].name : null),
          metric: line.use === USE.work ? "gpu-time" : "idle",
          pick: rowKey(row),
          table: "",
          sort: "",
          zoom: "",
          search: "",
        });
      const attributes = { title: printable(row.name), "data-key": `${line.use}-${rowKey(row)}` };
      const figures = [
        changeText("ns", line.ns - line.median),
        durationText(line.ns),
        durationText(line.median),
      ];
      return make(
        "tr",
        {},
        make(
          "td",
          {},
          makeButton(attributes, open, make("span", { class: "soft" }, `${placeWords(line)} `), row.name),
        ),
        ...figures.map((figure) => make("td", {}, figure)),
      );
    });
    const titles = byTask ? ["To others", "Own time", "Others"] : ["To median", "Own time", "Median"];
    return makeRankTable([`Where ${key} ${ranks[0].name} differs`, ...titles], rows);
  }
}

/**
 * @param {(Node | string | false)[]} titles
 * @param {HTMLElement[]} rows
 */
function makeRankTable(titles, rows) {
  const head = make("tr", {}, ...titles.map((title) => make("th", {}, title)));
  return make(
    "div",
    { class: "scrolls" },
    make("table", {}, make("thead", {}, head), make("tbody", {}, ...rows)),
  );
}
