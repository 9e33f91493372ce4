// Where the data comes from: the page itself, or the server that it came from. html.h has the protocol.

import { Model } from "./model.js";
import { View } from "./view.js";

/** @import { PageData, Range, ViewData } from "./model.js" */

/**
 * @typedef {object} Source
 * @property {boolean} isLive
 * @property {(error: Error) => string} explain a failure to load, once something shows
 * @property {(frames: string | null, focus: Range | null) => Promise<{model: Model, view: View}>} load
 *   `frames` is null for the page's own choice. `focus`, in Unix time, is where a live source gives most detail.
 */

export const FRAME_KINDS = ["default", "python", "native", "all", "modules"];
const PATIENCE_MS = 60_000;

/** @param {Element} block */
async function unpack(block) {
  const binary = atob(block.textContent ?? "");
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/**
 * @param {Element} pageBlock
 * @returns {Source}
 */
function packedSource(pageBlock) {
  const reading = unpack(pageBlock).then((/** @type {PageData} */ page) => new Model(page));
  /** @type {Map<Element | null, View>} */
  const views = new Map();
  return {
    isLive: false,
    explain: ({ message }) => `A part of this file cannot be read (${message}).`,
    async load(frames) {
      const model = await reading;
      const block =
        frames && FRAME_KINDS.includes(frames) ? document.getElementById(`packed-${frames}`) : null;
      const view =
        views.get(block) ?? new View(block ? /** @type {ViewData} */ (await unpack(block)) : model.page.view);
      views.set(block, view);
      return { model, view };
    },
  };
}

/** @param {Response} response */
async function causeOf(response) {
  const isText = response.headers.get("Content-Type")?.startsWith("text/plain");
  return isText ? (await response.text()).trim() : response.statusText;
}

/** @param {string} address */
export async function fetchOk(address) {
  const response = await fetch(address, { cache: "no-cache", signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(`${response.status} ${await causeOf(response)}`);
  return response;
}

/** @returns {Source} */
function liveSource() {
  /** @type {{tag: string | null, model: Model, view: View} | null} */
  let last = null;
  return {
    isLive: true,
    explain: ({ message }) => `The server does not answer (${message}). This is what it last sent.`,
    async load(frames, focus) {
      const query = new URLSearchParams({
        frames: frames && FRAME_KINDS.includes(frames) ? frames : FRAME_KINDS[0],
      });
      if (focus) for (const [end, ms] of Object.entries(focus)) query.set(end, ms.toFixed(0));
      if (location.search) query.set("within", location.search.slice(1));
      const response = await fetchOk(`data?${query}`);
      const tag = response.headers.get("ETag");
      if (last && tag && tag === last.tag) return last;
      const model = new Model(await response.json());
      last = { tag, model, view: new View(model.page.view) };
      return last;
    },
  };
}

export function openSource() {
  const block = document.getElementById("packed-page");
  return block ? packedSource(block) : liveSource();
}
