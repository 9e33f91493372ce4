// The table of what ran alone and what together. What a state is called is for stackmerge/timeline/exposure.c to say.

import { make } from "./dom.js";
import { busyOf, exposureOf } from "./selection.js";
import { durationText, shareText } from "./words.js";

/** @import { Scene } from "./scene.js" */

export const EXPOSURE_RULE = "The last column counts a call that is blocked on the GPU as a host call too.";

/** @param {Scene} scene */
export function makeExposure({ model, selection, coverage }) {
  const rows = exposureOf(model, selection);
  if (!rows.length)
    return make("p", { class: "soft" }, "This is of whole GPUs, so not of a task or a thread.");
  // Estimates can add up to more than the recorded time.
  const estimatedNs = coverage < 1 ? rows.reduce((sum, { ns }) => sum + ns[0], 0) : 0;
  const wholeNs = Math.max(busyOf(model, selection).recordedNs, estimatedNs);
  const body = rows.map(({ name, ns: [alone, withWaits] }) => {
    const share = make("td", { class: "bar kernels" }, shareText(alone, wholeNs));
    share.style.setProperty("--share", `${(100 * alone) / wholeNs}%`);
    const times = [alone, withWaits].map((ns) => make("td", {}, durationText(ns)));
    return make("tr", {}, make("td", {}, name), share, ...times);
  });
  const head = ["What ran", "Share", "Time", "Including blocked calls"].map((title) => make("th", {}, title));
  return make(
    "table",
    { class: "plain" },
    make("thead", {}, make("tr", {}, ...head)),
    make("tbody", {}, ...body),
  );
}
