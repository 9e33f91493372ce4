// The colours of what is drawn on a canvas. style.css has them, for each theme.

/** @type {Record<string, string>} */
export const KIND_TITLES = {
  user: "your code",
  library: "library code",
  module: "module",
  native: "native",
  call: "API call",
  kernel: "kernel",
  copy: "copy",
  range: "range",
  idle: "idle",
};

const SHADES = 3;
const CHANGE_STEPS = 12;
/** A smaller change, as a share, is noise. */
const NO_CHANGE = 0.01;
/** Of the roofline. Good kernels reach twice this. */
const HALFWAY = 0.35;

/**
 * @param {string} from as #rrggbb
 * @param {string} to
 * @param {number} share
 */
function blend(from, to, share) {
  const channels = [1, 3, 5].map((at) => {
    const [a, b] = [from, to].map((colour) => Number.parseInt(colour.slice(at, at + 2), 16));
    return Math.round(a + (b - a) * share);
  });
  return `rgb(${channels.join(" ")})`;
}

export class Palette {
  constructor() {
    const style = getComputedStyle(document.documentElement);
    /** @param {string} name */
    this.get = (name) => style.getPropertyValue(`--${name}`).trim();
    /** @type {Record<string, string[]>} */
    this.shades = {};
    for (const kind of [...Object.keys(KIND_TITLES), "marker", "text"])
      this.shades[kind] = Array.from({ length: SHADES }, (_, i) =>
        blend(this.get(`kind-${kind}`), this.get("page"), i * 0.09),
      );
    this.changes = Array.from({ length: 2 * CHANGE_STEPS + 1 }, (_, i) =>
      blend(this.get("same"), this.get(i < CHANGE_STEPS ? "shrank" : "grew"), Math.abs(i / CHANGE_STEPS - 1)),
    );
  }

  /**
   * Neighbours of one kind differ a little, and a name keeps its shade.
   * @param {string} kind
   * @param {string} name
   */
  ofKind(kind, name) {
    return this.shades[kind][(name.length + (name.charCodeAt(name.length - 1) || 0)) % SHADES];
  }

  /** @param {number} efficiency from 0 to 1, or NaN */
  ofEfficiency(efficiency) {
    if (Number.isNaN(efficiency)) return this.get("same");
    const [low, high] = efficiency < HALFWAY ? ["wasteful", "middling"] : ["middling", "efficient"];
    return blend(
      this.get(low),
      this.get(high),
      Math.min(efficiency / HALFWAY - Number(efficiency >= HALFWAY), 1),
    );
  }

  /**
   * @param {number} before
   * @param {number} after
   */
  ofChange(before, after) {
    const change = Math.abs(after - before) / Math.max(before, after);
    const steps = change >= NO_CHANGE ? Math.round(Math.sqrt(change) * CHANGE_STEPS) : 0;
    return this.changes[CHANGE_STEPS + Math.sign(after - before) * steps];
  }
}
