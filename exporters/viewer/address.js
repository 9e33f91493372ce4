// The page's address, and the browser's history of it.

import { stateFromHash, stateToHash } from "./state.js";

/** @import { State } from "./state.js" */

export class Address {
  /**
   * @param {State} initial
   * @param {boolean} isLive
   * @param {() => void} onChange by the user, as with Back
   */
  constructor(initial, isLive, onChange) {
    this.initial = initial;
    /** The window whose address the user sees. A dashboard shows the live page in a frame. */
    this.home = isLive && frameElement ? parent : window;
    this.wasSlight = false;
    this.home.addEventListener("hashchange", () => {
      this.wasSlight = false;
      onChange();
    });
  }

  /** @param {number} originMs what the address adds to the state's times */
  read(originMs) {
    return stateFromHash(this.home.location.hash, this.initial, originMs);
  }

  /**
   * @param {State} state
   * @param {number} originMs
   * @param {"step" | "slight" | "amend"} kind Slight changes in a row are one step, and an amendment is none.
   */
  write(state, originMs, kind) {
    const hash = stateToHash(state, this.initial, originMs);
    if (hash === (this.home.location.hash || "#")) return;
    const inPlace = kind === "amend" || (kind === "slight" && this.wasSlight);
    if (kind !== "amend") this.wasSlight = kind === "slight";
    try {
      this.home.history[inPlace ? "replaceState" : "pushState"](null, "", hash);
    } catch {
      // A notebook's frame has no address of its own.
    }
  }
}
