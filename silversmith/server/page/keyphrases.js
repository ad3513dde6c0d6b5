// The Keyphrases tab, which lists a text's keyphrases and highlights them in the text.

import { counted, element, highlighted } from "./elements.js";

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
      [element("article", { className: "text" }, marked), element("p", { className: "chips" }, names)],
    ];
  },
};
