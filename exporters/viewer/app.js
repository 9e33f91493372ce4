// Holds the state, keeps it in the URL, and has each part of the page show it.

import { Address } from "./address.js";
import { Controls } from "./controls.js";
import { showDetails } from "./details.js";
import { byId, fill } from "./dom.js";
import { showFindings } from "./findings.js";
import { Flame } from "./flame.js";
import { foldRuns } from "./folding.js";
import { showModel, showTotals } from "./header.js";
import { showMemory } from "./memory.js";
import { showNow } from "./now.js";
import { Palette } from "./palette.js";
import { Scene, shownTime } from "./scene.js";
import { initialState } from "./state.js";
import { showStatus } from "./status.js";
import { Straggler } from "./straggler.js";
import { Strip } from "./strip.js";
import { Tables } from "./table.js";

/** @import { Model, Range } from "./model.js" */
/** @import { Source } from "./source.js" */
/** @import { State } from "./state.js" */
/** @import { View } from "./view.js" */

/**
 * Changes the state. A slight change, such as a letter of the search, is no step in the browser's history.
 * @typedef {(changes: Partial<State>, isSlight?: boolean) => void} Change
 */

const LARGE = 10_000;

export class App {
  /**
   * @param {Source} source
   * @param {{model: Model, view: View}} data
   */
  constructor(source, data) {
    this.source = source;
    this.data = data;
    this.address = new Address(initialState(data.model.page, source.isLive), source.isLive, () => {
      const state = this.address.read(this.origin());
      this.enter({ ...state, theme: this.state.theme }); // it is no step to take back
    });
    this.state = this.address.read(this.origin());
    /** @type {Scene | null} */
    this.scene = null;
    /** @type {View | null} The view that the scene's was folded from. */
    this.wholeView = null;
    this.isLoading = false;
    this.mustLoadAgain = false;
    this.isPaused = false;
    this.darkness = matchMedia("(prefers-color-scheme: dark)");
    /** @type {Change} */
    this.change = (changes, isSlight = false) => {
      this.enter({ ...this.state, ...changes });
      this.address.write(this.state, this.origin(), isSlight ? "slight" : "step");
    };
    this.controls = new Controls(this.change, source.isLive);
    this.straggler = new Straggler(this.change);
    this.strip = new Strip(this.change, source.isLive);
    this.flame = new Flame(this.change);
    this.tables = new Tables(this.change);
    this.darkness.addEventListener("change", () => this.show());
    addEventListener("resize", () => this.show());
  }

  /** A live profile's start moves when an earlier process reports late, so its address has Unix times. */
  origin() {
    return this.source.isLive ? this.data.model.page.start_ms : 0;
  }

  /** @param {State} state */
  enter(state) {
    const last = this.state;
    this.state = state;
    const hasNewFocus =
      this.source.isLive && !this.isPaused && (state.range !== last.range || state.latest !== last.latest);
    this.show();
    if (state.frames !== last.frames || hasNewFocus) this.load();
  }

  /**
   * The time that a live source should give most detail of.
   * @returns {Range | null}
   */
  focus() {
    const { model } = this.data;
    const shown = shownTime(model, this.state);
    // The latest time goes on, and must stay within the focus until the next load.
    const range = shown.from
      ? { from: shown.from, to: shown.to + (shown.to - shown.from) / 2 }
      : this.state.range;
    return (
      range && { from: Math.max(range.from + model.page.start_ms, 0), to: range.to + model.page.start_ms }
    );
  }

  /** One request at a time. However many are wanted meanwhile, one more follows. */
  async load() {
    this.mustLoadAgain = true;
    if (this.isLoading) return;
    this.isLoading = true;
    document.body.classList.toggle("loading", this.state.frames !== this.data.view.name);
    let trouble = "";
    while (this.mustLoadAgain) {
      this.mustLoadAgain = false;
      trouble = await this.source.load(this.state.frames, this.focus()).then(
        (data) => this.take(data).then(() => ""),
        (error) => this.source.explain(error),
      );
    }
    this.isLoading = false;
    document.body.classList.remove("loading");
    fill(byId("trouble"), trouble).hidden = !trouble;
  }

  /** @param {{model: Model, view: View}} data */
  async take(data) {
    // A button that is made anew between the press and the release loses its click.
    while (this.scene && document.querySelector("button:active, tr:active"))
      await new Promise(requestAnimationFrame);
    const oldOrigin = this.origin();
    this.data = data;
    const { range } = this.state;
    const moved = oldOrigin - this.origin();
    if (range && moved)
      this.state = { ...this.state, range: { from: range.from + moved, to: range.to + moved } };
    if (this.scene?.model !== data.model || this.wholeView !== data.view) this.show();
  }

  isDark() {
    return this.state.theme === "dark" || (this.state.theme !== "light" && this.darkness.matches);
  }

  switchTheme() {
    this.enter({ ...this.state, theme: this.isDark() ? "light" : "dark" });
    this.address.write(this.state, this.origin(), "amend");
  }

  show() {
    const { model, view } = this.data;
    const { isLive } = this.source;
    const last = this.scene;
    const { unfolded, search } = this.state;
    const foldsAlike =
      last && this.wholeView === view && last.state.unfolded === unfolded && last.state.search === search;
    const scene = new Scene(model, foldsAlike ? last.view : foldRuns(view, this.state), this.state, last);
    this.wholeView = view;
    this.scene = scene;
    if (scene.state !== this.state) this.address.write(scene.state, this.origin(), "amend");
    this.state = scene.state;
    document.documentElement.dataset.theme = this.isDark() ? "dark" : "light";
    const palette = new Palette();
    if (last?.model !== model) {
      showModel(model, isLive);
      showNow(model.page.now);
      showFindings(model, this.change);
    }
    if (last?.totals !== scene.totals) showTotals(scene);
    if (last?.comparisons !== scene.comparisons) this.straggler.show(scene);
    const finish = () => {
      if (scene !== this.scene) return;
      if (model.count) {
        this.strip.show(scene, palette);
        showMemory(scene, palette);
        this.tables.show(scene);
        showDetails(scene, this.change);
      }
      document.body.setAttribute("aria-busy", "false");
    };
    if (model.count) {
      this.controls.show(scene);
      showStatus(scene, this.change, isLive);
      this.flame.show(scene, palette);
    }
    // A zoom in a large profile is painted first, and the strip and the tables follow.
    if (model.count < LARGE || last?.tree !== scene.tree || last.zoomed === scene.zoomed) return finish();
    document.body.setAttribute("aria-busy", "true");
    requestAnimationFrame(() => setTimeout(finish));
  }
}
