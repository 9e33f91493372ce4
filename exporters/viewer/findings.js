// The findings above the graph. Each leads to its line, in the metric that shows the fault.

import { byId, fill, make, makeButton } from "./dom.js";
import { rowKey } from "./rows.js";

/** @import { Change } from "./app.js" */
/** @import { Model } from "./model.js" */

/**
 * @param {Model} model
 * @param {Change} change
 */
export function showFindings({ page }, change) {
  const items = page.findings.map((finding, i) => {
    const pick = finding.row < 0 ? "" : rowKey(page.rows[finding.row]);
    const open = () => change({ metric: finding.metric, pick, table: "", sort: "", zoom: "", search: "" });
    return make(
      "li",
      {},
      makeButton(
        { "data-key": `finding-${i}`, title: "Show this line" },
        open,
        finding.title,
        " at ",
        make("code", {}, finding.line),
      ),
      make("b", {}, finding.stake),
      make("span", { class: "soft" }, `${finding.evidence} ${finding.advice}`),
    );
  });
  fill(byId("findings"), ...items).hidden = !items.length;
}
