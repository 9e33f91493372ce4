// The strip of GPU activity over time, on which a range is chosen.

import { activityOf, NS_PER_MS } from "./activity.js";
import { coverageBySide, coverageOfSelection, markEstimate } from "./coverage.js";
import { byId, fill, freshContext, make } from "./dom.js";
import { SUBJECT } from "./model.js";
import { samplesFor, select, widenRange } from "./selection.js";
import { hideTooltip, makeFacts, makeNotices, showTooltip } from "./tooltip.js";
import { elapsedText, shareText, valueText } from "./words.js";

/** @import { Step } from "./activity.js" */
/** @import { Change } from "./app.js" */
/** @import { Model, Range } from "./model.js" */
/** @import { Palette } from "./palette.js" */
/** @import { Scene } from "./scene.js" */

const BARS_HEIGHT = 52;
const AXIS_HEIGHT = 18;
const TICK_SPACING = 90;
const TICK_SECONDS = [
  0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400,
];
const FINEST_MS = 250;
const HATCH_SPACING = 7;
const SHORTEST_DRAG = 4;
const PAUSE_HEIGHT = 4;

/**
 * A live page is read against the clock, and a saved one against its own start.
 * @param {Model} model
 * @param {boolean} isLive
 * @param {number} ms
 */
function timeText(model, isLive, ms) {
  const within = Math.min(Math.max(ms, 0), model.length);
  return isLive ? new Date(model.page.start_ms + within).toLocaleTimeString("en-GB") : elapsedText(within);
}

/**
 * @param {Model} model
 * @param {boolean} isLive
 * @param {Range} range
 */
export const rangeText = (model, isLive, { from, to }) =>
  `${timeText(model, isLive, from)} – ${timeText(model, isLive, to)}`;

export class Strip {
  /**
   * @param {Change} change
   * @param {boolean} isLive
   */
  constructor(change, isLive) {
    this.change = change;
    this.isLive = isLive;
    this.element = byId("strip");
    /** @type {Scene | null} */
    this.scene = null;
    /** @type {Step[]} */
    this.steps = [];
    /** @type {{x: number, ms: number} | null} Where a drag began. */
    this.anchor = null;
    this.element.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.anchor = { x: event.clientX, ms: this.timeAt(event) };
      this.element.setPointerCapture(event.pointerId);
    });
    this.element.addEventListener("pointermove", (event) => this.point(event));
    this.element.addEventListener("pointerup", (event) => this.release(event));
    this.element.addEventListener("pointercancel", () => {
      this.anchor = null;
      this.showRange(this.chosenRange());
    });
    this.element.addEventListener("pointerleave", hideTooltip);
    this.element.addEventListener("keydown", (event) => this.press(event));
  }

  /**
   * @param {Scene} scene
   * @param {Palette} palette
   */
  show(scene, palette) {
    this.scene = scene;
    const { model, metric } = scene;
    const hasTime = model.buckets.some(Boolean) && model.count > 0;
    byId("activity").hidden = !hasTime;
    if (!hasTime) return;
    this.steps = activityOf(model, scene.selection, metric, scene.makeLitTest(), scene.shown);
    const context = freshContext(
      byId("strip-canvas", HTMLCanvasElement),
      this.element.clientWidth,
      BARS_HEIGHT + AXIS_HEIGHT,
    );
    const isTime = metric.name === "gpu-time";
    const [mostWork, mostBusy] = [
      this.steps.reduce(
        (most, step) => Math.max(most, isTime ? Math.min(step.all, step.ceiling) : step.all),
        0,
      ),
      this.steps.reduce((most, step) => Math.max(most, step.busy), 0),
    ];
    // An operation counts where it starts, so one long kernel would dwarf all else. Busy time has its true length.
    const top = isTime && mostBusy ? Math.min(Math.max(mostWork, mostBusy), 2 * mostBusy) : mostWork;
    const colours = [
      "strip-busy",
      "strip-rest",
      "kind-copy",
      ["kind-kernel", "kind-call", "kind-idle"][metric.subject],
    ].map(palette.get);
    for (const step of this.steps) {
      const left = Math.round(this.xOf(step.from));
      const width = Math.max(Math.round(this.xOf(step.to)) - left, 1);
      [isTime ? step.busy : 0, step.all, step.kernels + step.copies, step.kernels].forEach((rate, layer) => {
        const height = rate && Math.max(Math.min(rate / top, 1) * (BARS_HEIGHT - 2), 1);
        context.fillStyle = colours[layer];
        context.fillRect(left, BARS_HEIGHT - height, width > 4 ? width - 1 : width, height);
      });
    }
    const estimated = this.steps.filter((step) => step.isEstimated);
    if (estimated.length) this.paintHatching(context, estimated, palette);
    const paused = this.steps.filter((step) => step.paused);
    this.paintPauses(context, paused, palette);
    this.paintAxis(context, scene, palette);
    const peak = isTime
      ? `${((100 * top) / NS_PER_MS).toFixed(top < NS_PER_MS / 10 ? 1 : 0)}% of one GPU`
      : metric.isLevel
        ? valueText(metric.unit, top)
        : `${valueText(metric.unit, top * 1000)} a second`;
    fill(byId("strip-title"), `${metric.subject ? metric.title : "GPU activity"}. Drag to choose a time.`);
    fill(
      byId("strip-scale"),
      estimated.length > 0 && "Hatched time is estimated. ",
      paused.length > 0 && "Barred time was not all recorded. ",
      top > 0 && `The top is ${peak}.`,
    );
    if (!this.anchor) this.showRange(this.chosenRange());
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Step[]} steps
   * @param {Palette} palette
   */
  paintHatching(context, steps, palette) {
    context.save();
    context.beginPath();
    for (const step of steps) {
      const left = Math.round(this.xOf(step.from));
      context.rect(left, 0, Math.max(Math.round(this.xOf(step.to)) - left, 1), BARS_HEIGHT);
    }
    context.clip();
    context.beginPath();
    for (let x = -BARS_HEIGHT; x < this.element.clientWidth; x += HATCH_SPACING) {
      context.moveTo(x, BARS_HEIGHT);
      context.lineTo(x + BARS_HEIGHT, 0);
    }
    context.strokeStyle = palette.get("accent");
    context.globalAlpha = 0.45;
    context.stroke();
    context.restore();
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Step[]} steps
   * @param {Palette} palette
   */
  paintPauses(context, steps, palette) {
    context.save();
    context.fillStyle = palette.get("soft-ink");
    for (const step of steps) {
      const left = Math.round(this.xOf(step.from));
      const width = Math.max(Math.round(this.xOf(step.to)) - left, 1);
      context.globalAlpha = 1;
      context.fillRect(left, 0, width, PAUSE_HEIGHT);
      context.globalAlpha = 0.15 * Math.min(step.paused / NS_PER_MS, 1);
      context.fillRect(left, 0, width, BARS_HEIGHT);
    }
    context.restore();
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Scene} scene
   * @param {Palette} palette
   */
  paintAxis(context, { model, shown }, palette) {
    const width = this.element.clientWidth;
    const wanted = ((shown.to - shown.from) * TICK_SPACING) / Math.max(width, 1) / 1000;
    const seconds =
      TICK_SECONDS.find((each) => each >= Math.max(wanted, Number(this.isLive))) ??
      Math.ceil(wanted / 86400) * 86400;
    const spacing = seconds * 1000;
    const offset = this.isLive ? model.page.start_ms % spacing : 0;
    context.fillStyle = palette.get("line");
    context.fillRect(0, BARS_HEIGHT, width, 1);
    context.fillStyle = palette.get("soft-ink");
    for (
      let ms = Math.ceil((shown.from + offset) / spacing) * spacing - offset;
      ms <= shown.to;
      ms += spacing
    ) {
      const x = Math.round(this.xOf(ms));
      const text = timeText(model, this.isLive, ms);
      context.fillRect(x, BARS_HEIGHT, 1, 5);
      if (x + 4 + context.measureText(text).width < width)
        context.fillText(text, x + 4, BARS_HEIGHT + AXIS_HEIGHT / 2 + 2);
    }
  }

  chosenRange() {
    return this.scene?.state.range ? this.scene.selection.range : null;
  }

  /** @param {number} ms */
  xOf(ms) {
    const { from, to } = this.scene?.shown ?? { from: 0, to: 1 };
    return Math.min(Math.max((ms - from) / (to - from), 0), 1) * this.element.clientWidth;
  }

  /** @param {PointerEvent} event */
  timeAt(event) {
    const { from, to } = this.scene?.shown ?? { from: 0, to: 1 };
    const share = (event.clientX - this.element.getBoundingClientRect().left) / this.element.clientWidth;
    return from + Math.min(Math.max(share, 0), 1) * (to - from);
  }

  /**
   * The narrowest range around two times that the history can tell apart.
   * @param {number} a
   * @param {number} b
   */
  snap(a, b) {
    const from = Math.floor(Math.min(a, b) / FINEST_MS) * FINEST_MS;
    const to = Math.max(Math.ceil(Math.max(a, b) / FINEST_MS) * FINEST_MS, from + FINEST_MS);
    return this.scene ? widenRange(this.scene.model, { from, to }) : { from, to };
  }

  /** @param {Range | null} range */
  showRange(range) {
    const element = byId("strip-range");
    element.hidden = !range;
    if (!range) return;
    Object.assign(element.style, {
      left: `${this.xOf(range.from)}px`,
      width: `${this.xOf(range.to) - this.xOf(range.from)}px`,
    });
  }

  /** @param {PointerEvent} event */
  point(event) {
    if (!this.scene) return;
    const { model, metric, state } = this.scene;
    const ms = this.timeAt(event);
    const range = this.snap(this.anchor?.ms ?? ms, ms);
    if (this.anchor && Math.abs(event.clientX - this.anchor.x) >= SHORTEST_DRAG) this.showRange(range);
    const steps = this.steps.filter((step) => step.from < range.to && step.to > range.from);
    /** @param {"all" | "busy" | "paused"} rate */
    const sum = (rate) => steps.reduce((total, step) => total + step[rate] * (step.to - step.from), 0);
    const length = Math.min(range.to, model.length) - Math.max(range.from, 0);
    const part = steps.some((step) => step.isEstimated) && select(model, state.labels, range);
    const coverage = part ? coverageOfSelection(model, part) : 1;
    const [ofMetric] =
      part && metric.subject === SUBJECT.call
        ? coverageBySide(model, samplesFor(model, part, metric))
        : [coverage];
    const facts = makeFacts([
      [
        metric.title,
        markEstimate(
          valueText(metric.unit, metric.isLevel ? (steps.at(-1)?.all ?? 0) : sum("all")),
          ofMetric,
        ),
      ],
      this.steps.some((step) => step.busy) && [
        "Busy",
        markEstimate(`${shareText(sum("busy"), length * NS_PER_MS)} of one GPU`, coverage),
      ],
      sum("paused") > 0 && ["Not recorded", valueText("ns", sum("paused"))],
    ]);
    showTooltip(
      [
        make("div", { class: "name" }, rangeText(model, this.isLive, range)),
        facts,
        ...makeNotices(model, [coverage]),
      ],
      event.clientX,
      event.clientY,
    );
  }

  /** @param {PointerEvent} event */
  release(event) {
    const { anchor } = this;
    this.anchor = null;
    if (!anchor) return;
    const isDrag = Math.abs(event.clientX - anchor.x) >= SHORTEST_DRAG;
    this.change({ range: isDrag || !this.chosenRange() ? this.snap(anchor.ms, this.timeAt(event)) : null });
  }

  /**
   * The arrows move the range by a bucket, and with Shift only its end.
   * @param {KeyboardEvent} event
   */
  press(event) {
    const direction = Number(event.key === "ArrowRight") - Number(event.key === "ArrowLeft");
    if (!direction || event.altKey || !this.scene || !this.steps.length) return;
    event.preventDefault();
    const range = this.chosenRange();
    const { shown } = this.scene;
    /** @param {number} edge */
    const next = (edge) => this.snap(edge + direction, edge + direction)[direction > 0 ? "to" : "from"];
    const first = (this.steps.find((step) => step.all) ?? this.steps[0]).from;
    const moved = range
      ? { from: event.shiftKey ? range.from : next(range.from), to: next(range.to) }
      : this.snap(first, first);
    if (moved.from < moved.to && moved.to > shown.from && moved.from < shown.to)
      this.change({ range: moved }, true);
  }
}
