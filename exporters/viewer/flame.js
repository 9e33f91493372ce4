// The flame graph on the page: scrolling, the pointer and the keyboard.

import { byId, fill, freshContext, make } from "./dom.js";
import { foldKey } from "./folding.js";
import { layOut } from "./layout.js";
import { paintRow, ROW_HEIGHT } from "./paint.js";
import { rowKey } from "./rows.js";
import { describeBox, hideTooltip, showTooltip } from "./tooltip.js";
import { countOf } from "./words.js";

/** @import { Change } from "./app.js" */
/** @import { Tile } from "./layout.js" */
/** @import { Palette } from "./palette.js" */
/** @import { Scene } from "./scene.js" */
/** @import { Box } from "./tree.js" */

const FEWEST_ROWS = 6;

export class Flame {
  /** @param {Change} change */
  constructor(change) {
    this.change = change;
    this.frame = byId("flame");
    this.canvas = byId("flame-canvas", HTMLCanvasElement);
    /** @type {{scene: Scene, palette: Palette} | null} */
    this.shown = null;
    /** @type {Tile[][]} */
    this.rows = [];
    /** @type {Tile | null} Under the pointer, or where the keyboard is. */
    this.marked = null;
    /** @type {MouseEvent | null} */
    this.pointer = null;
    this.frame.addEventListener("scroll", () => {
      this.paint();
      this.followScroll();
    });
    addEventListener("scroll", () => this.followScroll());
    this.canvas.addEventListener("mousemove", (event) => this.point(event));
    this.canvas.addEventListener("mouseleave", () => this.leave());
    this.canvas.addEventListener("click", (event) => this.open(this.boxAt(event)));
    this.frame.addEventListener("keydown", (event) => this.press(event));
    this.frame.addEventListener("blur", () => this.leave());
  }

  /**
   * @param {Scene} scene
   * @param {Palette} palette
   */
  show(scene, palette) {
    const address = this.marked && this.shown?.scene.tree.addressOf(this.marked.box);
    const last = this.shown?.scene;
    this.shown = { scene, palette };
    // Its height follows neither zoom nor filters, or what lies below would jump at each click.
    const height =
      Math.max(1 + Number(scene.state.group !== "") + scene.view.maxDepth, FEWEST_ROWS) * ROW_HEIGHT;
    this.frame.style.height = `${height}px`;
    this.frame.style.overflowY = this.frame.clientHeight < height ? "scroll" : "";
    this.rows = scene.zoomed.width ? layOut(scene.tree, scene.zoomed, this.frame.clientWidth) : [];
    byId("flame-extent").style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.reveal(scene, last);
    this.paint();
    this.marked = null;
    if (this.pointer) this.point(this.pointer);
    else if (typeof address === "string" && scene.state !== last?.state)
      this.moveTo(scene.tree.find(address));
    else if (typeof address === "string") this.markBox(scene.tree.find(address));
    if (!this.marked) this.leave();
  }

  /**
   * Scrolls to a new zoom, or to a new search's first match, if that is out of sight.
   * @param {Scene} scene
   * @param {Scene | undefined} last
   */
  reveal({ state, view, zoomed, matches }, last) {
    const isNewShape = last?.state.direction !== state.direction || last.view.name !== view.name;
    /** @type {number[]} */
    let depths = [];
    if (isNewShape || last.state.zoom !== state.zoom) depths = [zoomed.depth];
    else if (matches && last.state.search !== state.search)
      depths = this.rows.flatMap((row, depth) =>
        row.some((tile) => matches.frames[tile.box.frame]) ? [depth] : [],
      );
    const { scrollTop, clientHeight } = this.frame;
    const isSeen = depths.some(
      (depth) => depth * ROW_HEIGHT >= scrollTop && (depth + 1) * ROW_HEIGHT <= scrollTop + clientHeight,
    );
    if (depths.length && (isNewShape || !isSeen)) this.frame.scrollTop = (depths[0] - 2) * ROW_HEIGHT;
  }

  /** Keeps the mark under the pointer, or else on its box. */
  followScroll() {
    if (this.pointer) this.point(this.pointer);
    else if (this.marked) this.markBox(this.marked.box);
  }

  paint() {
    if (!this.shown) return;
    const { clientWidth, clientHeight, scrollTop } = this.frame;
    const context = freshContext(this.canvas, clientWidth, clientHeight);
    const end = Math.min(this.rows.length, (scrollTop + clientHeight) / ROW_HEIGHT);
    for (let depth = Math.max(Math.floor(scrollTop / ROW_HEIGHT), 0); depth < end; depth++)
      paintRow(
        context,
        this.shown.scene,
        this.shown.palette,
        this.rows[depth],
        depth * ROW_HEIGHT - Math.round(scrollTop),
      );
  }

  /** @param {MouseEvent} event */
  tileAt(event) {
    const corner = this.canvas.getBoundingClientRect();
    const x = event.clientX - corner.left;
    const row = this.rows[Math.floor((event.clientY - corner.top + this.frame.scrollTop) / ROW_HEIGHT)];
    return row?.find((tile) => tile.x <= x && x < tile.x + tile.width) ?? null;
  }

  /**
   * Of a crowd, the one that would be there if they could be drawn.
   * @param {MouseEvent} event
   */
  boxAt(event) {
    const tile = this.tileAt(event);
    if (!tile?.crowd || !tile.box.parent || !this.shown) return tile?.box;
    const { tree, zoomed } = this.shown.scene;
    let left =
      ((event.clientX - this.canvas.getBoundingClientRect().left - tile.x) * zoomed.width) /
      this.frame.clientWidth;
    return tree.childrenOf(tile.box.parent).find((box) => {
      left -= box.start >= tile.box.start ? box.width : 0;
      return left < 0;
    });
  }

  /** @param {MouseEvent} event */
  point(event) {
    this.pointer = event;
    const tile = this.tileAt(event);
    this.mark(tile, tile?.crowd ? this.boxAt(event) : undefined, event.clientX, event.clientY);
    this.canvas.style.cursor = tile ? "pointer" : "";
  }

  leave() {
    this.pointer = null;
    this.mark(null, undefined, 0, 0);
  }

  /**
   * @param {Tile | null} tile
   * @param {Box | undefined} member of a crowd
   * @param {number} x where the tooltip goes
   * @param {number} y
   */
  mark(tile, member, x, y) {
    const isKnown = tile === this.marked && !member;
    const wasShown = !byId("flame-mark").hidden;
    this.marked = tile;
    byId("flame-mark").hidden = !tile;
    if (!tile || !this.shown) {
      if (wasShown) hideTooltip();
      return;
    }
    Object.assign(byId("flame-mark").style, {
      left: `${Math.round(tile.x)}px`,
      top: `${tile.box.depth * ROW_HEIGHT}px`,
      width: `${Math.max(Math.round(tile.width) - 1, 1)}px`,
      height: `${ROW_HEIGHT - 1}px`,
    });
    const crowd =
      tile.crowd > 1 &&
      make("div", { class: "place" }, `One of ${countOf(tile.crowd, "narrow box", "narrow boxes")} here`);
    showTooltip(isKnown ? null : [...describeBox(this.shown.scene, member ?? tile.box), crowd], x, y);
  }

  /**
   * Zooms, or unfolds. An operation at the end of its stack has nothing to zoom into, so it shows all that launch it instead.
   * @param {Box | undefined} box
   */
  open(box) {
    if (!box || !this.shown) return;
    const { tree, model, view, state, picked } = this.shown.scene;
    if (view.isFolded(box.frame)) {
      this.change({ unfolded: [state.unfolded, foldKey(view, box.frame)].filter(Boolean).join(".") });
      return;
    }
    const isOperation =
      !model.isFolded && !tree.isBottomUp && ["kernel", "copy"].includes(tree.colourOf(box));
    const leaf = isOperation ? model.page.sample_leaf[tree.samplesOf(box)[0]] : -1;
    if (leaf < 0 || leaf === picked) this.change({ zoom: tree.addressOf(box) });
    else this.change({ pick: rowKey(model.page.rows[leaf]), table: model.page.rows[leaf].table });
  }

  /** Takes the keyboard, at the zoomed box or else on the first row in sight. */
  enter() {
    this.frame.focus();
    const depth = Math.max(Math.ceil(this.frame.scrollTop / ROW_HEIGHT), this.shown?.scene.zoomed.depth ?? 0);
    const [widest] = [...(this.rows[depth] ?? [])].sort((a, b) => b.box.width - a.box.width);
    if (widest) this.moveTo(widest.box);
  }

  /**
   * Marks the box, or the nearest above it that is drawn.
   * @param {Box} wanted
   */
  markBox(wanted) {
    let tile = null;
    for (let box = /** @type {Box | null} */ (wanted); box && !tile; box = box.parent)
      tile = this.rows[box.depth]?.find((each) => each.box === box);
    if (!tile) return;
    const corner = this.frame.getBoundingClientRect();
    const y = corner.top + (tile.box.depth + 0.5) * ROW_HEIGHT - this.frame.scrollTop;
    this.mark(tile, undefined, corner.left + tile.x, y);
    if (y < Math.max(corner.top, 0) || y > corner.bottom) hideTooltip();
  }

  /**
   * Puts the keyboard on the box.
   * @param {Box} box
   */
  moveTo(box) {
    const top = box.depth * ROW_HEIGHT;
    this.frame.scrollTop = Math.min(
      top,
      Math.max(this.frame.scrollTop, top + ROW_HEIGHT - this.frame.clientHeight),
    );
    this.pointer = null;
    this.markBox(box);
    fill(byId("spoken"), byId("tooltip").innerText.replaceAll("\n", ", "));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (!this.shown || event.ctrlKey || event.metaKey || event.altKey) return;
    const { zoomed } = this.shown.scene;
    const box = this.marked?.box ?? zoomed;
    const row = this.rows[box.depth] ?? [];
    const place = row.findIndex((tile) => tile.box === box);
    const children = (this.rows[box.depth + 1] ?? []).filter((tile) => tile.box.parent === box);
    /** @type {Record<string, Box | null | undefined>} */
    const targets = {
      ArrowUp: box.parent,
      ArrowDown: children.sort((a, b) => b.box.width - a.box.width)[0]?.box,
      ArrowLeft: row[place - 1]?.box,
      ArrowRight: row[place + 1]?.box,
    };
    if (event.key in targets) this.moveTo(targets[event.key] ?? box);
    else if (event.key === "Enter" || event.key === " ") this.open(box);
    else if (event.key !== "Backspace") return;
    else if (zoomed.parent) this.change({ zoom: this.shown.scene.tree.addressOf(zoomed.parent) });
    event.preventDefault();
  }
}
