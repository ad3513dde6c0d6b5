// The Audit tab, which lists the words whose annotation is most likely wrong.

import { counted, element } from "./elements.js";

const AUDIT_ROWS = 50;

export const treebank = {
  route: "audit",
  request: ({ served, text }) => ({ model: served, text }),
  show({ findings }) {
    const row = (cell, values) => element("tr", {}, values.map((value) => element(cell, { className: "words" }, String(value))));
    const rows = findings.slice(0, AUDIT_ROWS).map((finding) =>
      row("td", [finding.line, finding.form, finding.kind, finding.annotated, finding.suggested, finding.score.toFixed(3)]));
    const table = element("table", {}, row("th", ["Line", "Word", "Kind", "Annotated", "Suggested", "Score"]), rows);
    return [
      `The ${counted(rows.length, "most suspect word")} of ${findings.length}`,
      [element("div", { className: "scroll", tabIndex: 0 }, table)],
    ];
  },
};
