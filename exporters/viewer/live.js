// Keeps a live page fresh.

import { byId, fill } from "./dom.js";

/** @import { App } from "./app.js" */

export const REFRESH_MS = 500;
const LONGEST_REST_MS = 60_000;
/** After a slow answer it rests this many times as long, so that one page never keeps the server busy. */
const REST_FACTOR = 10;

/** @param {number} ms */
export const rest = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {App} app */
export async function keepFresh(app) {
  const pause = byId("pause");
  pause.addEventListener("click", () => {
    app.isPaused = !app.isPaused;
    fill(pause, app.isPaused ? "Paused" : "Live").setAttribute("aria-pressed", String(app.isPaused));
  });
  byId("save", HTMLAnchorElement).search = location.search;
  byId("live").hidden = false;
  for (let took = 0; ; ) {
    await rest(Math.min(Math.max(REFRESH_MS, took * REST_FACTOR), LONGEST_REST_MS));
    const start = performance.now();
    // A refresh would undo a selection of text.
    if (!app.isPaused && !document.hidden && getSelection()?.isCollapsed !== false) await app.load();
    took = performance.now() - start;
  }
}
