// Starts the viewer, and keeps a live one fresh.

import { App } from "./app.js";
import { byId, fill } from "./dom.js";
import { pressAnywhere } from "./keys.js";
import { openSource } from "./source.js";

const REFRESH_MS = 2000;
/** After a slow answer it rests this many times as long, so that one page never keeps the server busy. */
const REST_FACTOR = 10;

/** @param {number} ms */
const rest = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {App} app */
async function keepFresh(app) {
  const pause = byId("pause");
  let isPaused = false;
  pause.addEventListener("click", () => {
    isPaused = !isPaused;
    fill(pause, isPaused ? "Paused" : "Live").setAttribute("aria-pressed", String(isPaused));
  });
  byId("live").hidden = false;
  for (let took = 0; ; ) {
    await rest(Math.min(Math.max(REFRESH_MS, took * REST_FACTOR), 30 * REFRESH_MS));
    const start = performance.now();
    if (!isPaused && !document.hidden) await app.load();
    took = performance.now() - start;
  }
}

async function start() {
  const source = openSource();
  for (;;) {
    try {
      const app = new App(source, await source.load(null, null));
      await app.load();
      return app;
    } catch (error) {
      const advice = source.isLive
        ? "Trying again."
        : "The file may be cut short, or the browser from before 2023.";
      fill(byId("trouble"), `The profile cannot be read (${error}). ${advice}`).hidden = false;
      document.body.setAttribute("aria-busy", "false");
      if (!source.isLive) throw error;
      await rest(REFRESH_MS);
    }
  }
}

const viewer = await start();
addEventListener("keydown", (event) => pressAnywhere(viewer, event));
byId("theme").addEventListener("click", () => viewer.switchTheme());
byId("show-help").addEventListener("click", () => byId("help", HTMLDialogElement).showModal());
byId("close-help").addEventListener("click", () => byId("help", HTMLDialogElement).close());
if (viewer.source.isLive) await keepFresh(viewer);
