// A hit's whole record, and the links that lead from it to its paper.

import { element, entry, highlighted } from "./elements.js";

const DOI = /^(?:doi:\s*)?(10\.\d{4,9}\/\S+)$/i;
// Catalogues whose ids are known by the name of their field.
const CATALOGUES = [
  [/(?:^|\.)(?:pmid|pubmed.?(?:id)?)$/i, /^(\d+)$/, "https://pubmed.ncbi.nlm.nih.gov/"],
  [/(?:^|\.)(?:pmc.?(?:id)?|pubmedcentral)$/i, /^(?:PMC)?(\d+)$/i, "https://pmc.ncbi.nlm.nih.gov/articles/PMC"],
  [/(?:^|\.)arxiv.?(?:id)?$/i, /^(?:arxiv:)?(\d{4}\.\d{4,5}(?:v\d+)?|[a-z.-]+\/\d{7})$/i, "https://arxiv.org/abs/"],
];

// Return a record's values as [name, text] pairs. A list gives a pair for each item, and nested names have dots.
export function flattened(value, name = "") {
  if (Array.isArray(value)) return value.flatMap((item) => flattened(item, name));
  if (value === null || !String(value).trim()) return [];
  if (typeof value !== "object") return [[name, String(value)]];
  return Object.entries(value).flatMap(([key, inner]) => flattened(inner, name ? `${name}.${key}` : key));
}

// Return the web address that a value stands for, if any. No other scheme is ever linked to.
export function addressOf(name, value) {
  const text = value.trim(), doi = text.match(DOI)?.[1];
  if (/^https?:\/\/\S+$/i.test(text)) return text;
  if (doi) return `https://doi.org/${doi.split("/").map(encodeURIComponent).join("/")}`;
  const [, form, start] = CATALOGUES.find(([field]) => field.test(name)) ?? [];
  return form?.test(text) ? start + text.match(form)[1] : null;
}

export function linked(name, value) {
  const href = addressOf(name, value);
  return href ? element("a", { href, target: "_blank", rel: "noopener noreferrer" }, value) : value;
}

// Return a disclosure with the document's text and all its fields. A text can be a book, so it is drawn when opened.
export function wholeRecord(hit) {
  const record = element("details", {}, element("summary", {}, "The whole record"));
  record.addEventListener("toggle", () => {
    const fields = [...Map.groupBy([["id", hit.id], ...flattened(hit.fields)], ([name]) => name)].flatMap(([name, pairs]) =>
      entry(name, pairs.flatMap((pair, at) => [at ? "; " : null, linked(...pair)])));
    const isPart = hit.passage[1] - hit.passage[0] < Array.from(hit.text.trim()).length;
    record.append(element("dl", {}, fields), element("p", { className: "text" }, highlighted(hit.text, [isPart && hit.passage], "evidence")));
  }, { once: true });
  return record;
}
