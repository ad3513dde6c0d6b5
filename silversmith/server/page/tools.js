// Each tool makes a request of its form, and shows the reply as a headline and some elements.

import { counted, element, entry, highlighted } from "./elements.js";

const AUDIT_ROWS = 50;

function sentenceCard(claim, sentence) {
  const isWrong = sentence.label === "INCORRECT";
  const heading = sentence.skipped ? "claims nothing" : isWrong ? sentence.error_type ?? "wrong" : "supported";
  const evidence = sentence.evidence && [element("mark", { className: "evidence" }, sentence.evidence)];
  return element("article", {},
    element("strong", { className: sentence.skipped ? "" : isWrong ? "bad" : "good" }, heading), " ",
    sentence.skipped ? null : element("span", { className: "detail" }, `score ${sentence.score.toFixed(2)}`),
    element("dl", {},
      entry("sentence", highlighted(claim, [sentence.error_span], "bad", sentence.span)),
      entry("evidence", evidence)));
}

export const factcheck = {
  route: "check",
  request: ({ served, text, claim, question }) => ({ model: served, text, claim, question: question || null }),
  show: (reply, { claim }) => [
    `${reply.label}, with a score of ${reply.score.toFixed(2)}`,
    reply.sentences.map((sentence) => sentenceCard(claim, sentence)),
  ],
};

export const keyphrases = {
  route: "extract",
  request: ({ served, text }) => ({ model: served, text }),
  show({ keyphrases: phrases, not_english: notEnglish }, { text }) {
    if (notEnglish) return ["No keyphrases, because the text is not English", []];
    const names = phrases.map((phrase) =>
      element("span", {}, `${phrase.text} `, element("span", { className: "detail" }, phrase.score.toFixed(2))));
    const marked = highlighted(text, phrases.flatMap((phrase) => phrase.spans), "evidence");
    return [
      counted(phrases.length, "keyphrase"),
      [element("p", { className: "chips" }, names), element("article", { className: "text" }, marked)],
    ];
  },
};

export const treebank = {
  route: "audit",
  request: ({ served, text }) => ({ model: served, text }),
  show({ findings }) {
    const row = (cell, values) => element("tr", {}, values.map((one) => element(cell, { className: "words" }, String(one))));
    const rows = findings.slice(0, AUDIT_ROWS).map((one) =>
      row("td", [one.line, one.form, one.kind, one.annotated, one.suggested, one.score.toFixed(3)]));
    const table = element("table", {}, row("th", ["Line", "Word", "Kind", "Annotated", "Suggested", "Score"]), rows);
    return [
      `The ${counted(rows.length, "most suspect word")} of ${findings.length}`,
      [element("div", { className: "scroll", tabIndex: 0 }, table)],
    ];
  },
};
