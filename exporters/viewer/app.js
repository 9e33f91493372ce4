// Holds the state, keeps it in the URL, and has each part of the page show it.

import { Controls } from "./controls.js";
import { showDetails } from "./details.js";
import { byId, fill } from "./dom.js";
import { Flame } from "./flame.js";
import { showModel, showTotals } from "./header.js";
import { Palette } from "./palette.js";
import { Scene, shownTime } from "./scene.js";
import { initialState, stateFromHash, stateToHash } from "./state.js";
import { showStatus } from "./status.js";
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
    /** The window whose URL the user sees. A dashboard shows the live page in a frame. */
    this.home = source.isLive && frameElement ? parent : window;
    this.initial = initialState(data.model.page);
    this.state = stateFromHash(this.home.location.hash, this.initial);
    /** @type {Scene | null} */
    this.scene = null;
    this.loads = 0;
    this.wasSlight = false;
    this.darkness = matchMedia("(prefers-color-scheme: dark)");
    /** @type {Change} */
    this.change = (changes, isSlight = false) => {
      this.enter({ ...this.state, ...changes });
      this.remember(isSlight && this.wasSlight);
      this.wasSlight = isSlight;
    };
    this.controls = new Controls(this.change, source.isLive);
    this.strip = new Strip(this.change, source.isLive);
    this.flame = new Flame(this.change);
    this.tables = new Tables(this.change);
    this.home.addEventListener("hashchange", () =>
      this.enter(stateFromHash(this.home.location.hash, this.initial)),
    );
    this.darkness.addEventListener("change", () => this.show());
    addEventListener("resize", () => this.show());
  }

  /** @param {boolean} inPlace */
  remember(inPlace) {
    const hash = stateToHash(this.state, this.initial);
    if (hash === (this.home.location.hash || "#")) return;
    try {
      this.home.history[inPlace ? "replaceState" : "pushState"](null, "", hash);
    } catch {
      // A notebook's frame has no URL of its own.
    }
  }

  /** @param {State} state */
  enter(state) {
    const last = this.state;
    this.state = state;
    const hasNewFocus = this.source.isLive && (state.range !== last.range || state.latest !== last.latest);
    if (state.frames === last.frames) this.show();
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

  async load() {
    const number = ++this.loads;
    let trouble = "";
    try {
      const data = await this.source.load(this.state.frames, this.focus());
      if (number !== this.loads) return;
      this.data = data;
    } catch (error) {
      if (number !== this.loads) return;
      const cause = error instanceof Error ? error.message : String(error);
      trouble = this.source.isLive
        ? `The server does not answer (${cause}). This is what it last sent.`
        : `A part of this file cannot be read (${cause}).`;
    }
    fill(byId("trouble"), trouble).hidden = !trouble;
    const { scene } = this;
    if (scene?.model !== this.data.model || scene.view !== this.data.view || scene.state !== this.state)
      this.show();
  }

  isDark() {
    return this.state.theme === "dark" || (this.state.theme !== "light" && this.darkness.matches);
  }

  switchTheme() {
    this.change({ theme: this.isDark() ? "light" : "dark" });
  }

  show() {
    const { model, view } = this.data;
    const { isLive } = this.source;
    const last = this.scene;
    const scene = new Scene(model, view, this.state, last);
    this.scene = scene;
    document.documentElement.dataset.theme = this.isDark() ? "dark" : "light";
    const palette = new Palette();
    if (last?.model !== model) showModel(model, isLive);
    if (last?.totals !== scene.totals) showTotals(scene);
    const finish = () => {
      if (scene !== this.scene) return;
      if (model.count) {
        this.strip.show(scene, palette);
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
