// The answer above the graph: the steps, what was set aside, and the findings. Each finding leads to its line, in
// the metric that shows the fault.

import { byId, fill, make, makeButton } from "./dom.js";
import { rowKey } from "./rows.js";

/** @import { Change } from "./app.js" */
/** @import { Model } from "./model.js" */

/** The rest have their evidence and advice in a tooltip, so that the graph stays in sight. */
const MOST_EXPLAINED = 3;

/**
 * @param {Model} model
 * @param {Change} change
 */
export function showFindings({ page }, change) {
  const items = page.findings.map((finding, i) => {
    const pick = finding.row < 0 ? "" : rowKey(page.rows[finding.row]);
    const phase = finding.is_set_aside ? "all" : "steady";
    const open = () =>
      change({ metric: finding.metric, phase, pick, table: "lines", sort: "", zoom: "", search: "" });
    const words = `${finding.evidence} ${finding.advice}`;
    return make(
      "li",
      i < MOST_EXPLAINED ? {} : { title: words },
      make("b", {}, `${finding.title}: ${finding.stake} (${finding.share})`),
      makeButton({ "data-key": `finding-${i}`, title: "Show this line" }, open, finding.line),
      finding.source !== "" && make("code", {}, finding.source),
      i < MOST_EXPLAINED &&
        make("p", {}, make("span", { class: "soft" }, finding.evidence), " ", finding.advice),
    );
  });
  fill(byId("findings"), ...items).hidden = !items.length;
  fill(byId("steps"), page.steps_text).hidden = !page.steps_text;
  fill(byId("products"), page.products_text).hidden = !page.products_text;
  fill(byId("running"), page.running_text).hidden = !page.running_text;
  fill(byId("set-aside"), page.set_aside).hidden = !page.set_aside;
  const showPeak = () => change({ metric: "peak", table: "lines", sort: "", pick: "", zoom: "" });
  fill(
    byId("memory-text"),
    page.memory_text,
    " ",
    "peak" in page.profile.metrics && makeButton({ "data-key": "peak" }, showPeak, "Who held it"),
  ).hidden = !page.memory_text;
  fill(byId("no-findings"), page.no_findings).hidden = !page.no_findings;
  byId("answer").hidden = !(
    items.length ||
    page.steps_text ||
    page.products_text ||
    page.running_text ||
    page.set_aside ||
    page.memory_text
  );
}
