// Runs the viewer's own modules on a report, without a browser, and prints what they would show.
// usage: node ask.mjs REPORT < a JSON list of URL fragments
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { noticesOf } from "../../exporters/viewer/coverage.js";
import { layOut } from "../../exporters/viewer/layout.js";
import { Model } from "../../exporters/viewer/model.js";
import { histogramsOf, tally, tallyRanges } from "../../exporters/viewer/rows.js";
import { Scene } from "../../exporters/viewer/scene.js";
import { busyOf, exposureOf, sumBySide } from "../../exporters/viewer/selection.js";
import { initialState, stateFromHash, stateToHash } from "../../exporters/viewer/state.js";
import { verdictOf } from "../../exporters/viewer/straggler.js";
import { View } from "../../exporters/viewer/view.js";

const blocks = readFileSync(process.argv[2], "utf8").matchAll(/id="packed-(\w+)">([^<]*)</g);
const data = Object.fromEntries(
  [...blocks].map(([, name, text]) => [name, JSON.parse(gunzipSync(Buffer.from(text, "base64")))]),
);
const model = new Model(data.page);
const initial = initialState(data.page);

function nest(tree, box) {
  const { width, before, after } = box;
  const children = tree.childrenOf(box).map((child) => nest(tree, child));
  return { name: tree.nameOf(box), address: tree.addressOf(box), width, before, after, children };
}

function answer(hash) {
  const state = stateFromHash(hash, initial);
  const scene = new Scene(model, new View(data[state.frames] ?? data.page.view), state, null);
  const { tree, zoomed, listed, metric, selection } = scene;
  const tables = ["lines", "kernels", "copies", "call_sites", "calls", "gaps"].map((table) => {
    const rows = tally(model, listed, metric, [table]);
    const histograms = histogramsOf(model, listed, rows);
    return [table, rows.map((row, i) => ({ ...row, bins: [...histograms[i][0]] }))];
  });
  const tiles = (zoomed.width ? layOut(tree, zoomed, 1000) : []).flat();
  return {
    hash: stateToHash(state, initial),
    tiles: tiles.map(({ box, x, width }) => ({ address: tree.addressOf(box), x, width })),
    tree: nest(tree, tree.root),
    lit: sumBySide(model, scene.lit, metric.values),
    litOnStrip: sumBySide(model, scene.samples.filter(scene.makeLitTest()), metric.values),
    coverage: scene.coverage,
    notices: noticesOf(model, [scene.coverage]),
    busy: busyOf(model, selection),
    exposure: exposureOf(model, selection),
    ranges: tallyRanges(model, selection.samples, listed, metric),
    comparisons: scene.comparisons.map((each) => ({
      ...each,
      lines: each.lines.map((line) => ({ ...line, name: data.page.rows[line.row].name })),
    })),
    verdict: scene.comparisons.length ? verdictOf(model, scene.comparisons) : [],
    tables: Object.fromEntries(tables),
  };
}

console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map(answer)));
