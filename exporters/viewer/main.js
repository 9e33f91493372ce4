// Starts the viewer.

import { App } from "./app.js";
import { byId, fill } from "./dom.js";
import { keepListingJobs } from "./jobs.js";
import { pressAnywhere } from "./keys.js";
import { keepFresh, REFRESH_MS, rest } from "./live.js";
import { openSource } from "./source.js";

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

if (document.getElementById("has-jobs")) {
  if (!location.search && !location.hash) await keepListingJobs();
  byId("all-jobs").hidden = false;
}
const viewer = await start();
addEventListener("keydown", (event) => pressAnywhere(viewer, event));
byId("theme").addEventListener("click", () => viewer.switchTheme());
byId("show-help").addEventListener("click", () => byId("help", HTMLDialogElement).showModal());
byId("close-help").addEventListener("click", () => byId("help", HTMLDialogElement).close());
if (viewer.source.isLive) await keepFresh(viewer);
