// The keys that work anywhere on the page. body.html lists them for the user.

import { switchesOf, switchTo } from "./controls.js";
import { byId } from "./dom.js";
import { limitsOf } from "./status.js";

/** @import { App } from "./app.js" */
/** @import { SwitchName } from "./controls.js" */

/** @type {Record<string, SwitchName>} */
const SWITCH_KEYS = { m: "metric", f: "frames", b: "direction", w: "widths" };

/**
 * @param {App} app
 * @param {KeyboardEvent} event
 */
export function pressAnywhere(app, event) {
  const { scene } = app;
  const help = byId("help", HTMLDialogElement);
  if (!scene || help.open || event.ctrlKey || event.metaKey || event.altKey) return;
  const isSearching = event.target === byId("search");
  if (event.key === "Escape") {
    const lifted = limitsOf(scene, app.source.isLive).pop()?.[2];
    if (scene.state.search) app.change({ search: "" });
    else if (lifted && !isSearching) app.change(lifted);
    if (isSearching) byId("flame").focus();
  } else if (isSearching && event.key === "Enter") {
    byId("flame").focus();
  } else if (isSearching || event.target instanceof HTMLSelectElement) {
    return;
  } else if (event.key in SWITCH_KEYS) {
    const { choices, chosen } = switchesOf(scene)[SWITCH_KEYS[event.key]];
    const next = choices[(choices.findIndex(([value]) => value === chosen) + 1) % choices.length];
    if (next) app.change(switchTo(SWITCH_KEYS[event.key], next[0]));
  } else if (event.key === "/") {
    byId("search", HTMLInputElement).focus();
    byId("search", HTMLInputElement).select();
  } else if (event.key === "g") {
    byId("flame").focus();
  } else if (event.key === "t") {
    app.switchTheme();
  } else if (event.key === "?") {
    help.showModal();
  } else {
    return;
  }
  event.preventDefault();
}
