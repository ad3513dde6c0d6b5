// The Search tab. A filter or a concept applies from the first search that accepts it until the user removes it.

import { chip, counted, element, entry, highlighted } from "./elements.js";
import { addressOf, flattened, linked, wholeRecord } from "./record.js";

const MOST_CHIPS = 8, MOST_LINKS = 3, LONGEST_FILTER = 60, PAGE = 10, MOST_HITS = 1000;

const panel = document.getElementById("index"), form = panel.querySelector("form");
// The last search, whose filters are in force, and the cards of its hits.
let applied = { where: [], concepts: [] }, cards = [];
// The titles of the documents that the user has asked for more like.
const titles = new Map();
// The last request for more hits, and the version of the index whose hits were shown then.
let askedForMore = null;

function searchFor({ index, text, like, where, concepts, top_k = PAGE }) {
  return { index, ...(like ? { like } : { text }), where: [...new Set(where)], concepts: [...new Set(concepts)], top_k, count: true };
}

// Search again with some changes. The clicked button is about to be removed, so the focus moves to the results.
function refine(send, changes) {
  panel.querySelector("[role=status]").focus();
  const text = form.elements.text.value.trim() || applied.text || "";
  const request = searchFor({ ...applied, index: form.elements.served.value, text, top_k: PAGE, ...changes });
  send(request.text || request.like ? request : null);
}

function drawFilters(send) {
  // The filter is dropped at once, since the search without it may fail for another reason.
  const remover = (caption, changes) => chip(`${caption} ×`, "Remove this filter", () => {
    applied = { ...applied, ...changes };
    drawFilters(send);
    refine(send, {});
  });
  const chips = ["where", "concepts"].flatMap((kind) =>
    applied[kind].map((value) => remover(value, { [kind]: applied[kind].filter((other) => other !== value) })));
  if (applied.like) chips.push(remover(`like ${titles.get(applied.like) ?? applied.like}`, { like: null }));
  form.querySelector(".chips").replaceChildren(...chips);
}

function fieldChip(name, value, send) {
  // Two `=` conditions on one field are alternatives, so the new condition replaces the field's earlier one.
  const others = () => applied.where.filter((condition) => !(condition.startsWith(name) && /^\s*[=:]/.test(condition.slice(name.length))));
  return chip(`${name}: ${value}`, "Keep only the documents with this", () => refine(send, { where: [...others(), `${name}=${value}`] }));
}

function hitCard(hit, rank, send) {
  const concepts = Object.keys(hit.concepts).slice(0, MOST_CHIPS).map((concept) =>
    chip(concept, "Keep only the documents with this concept", () => refine(send, { concepts: [...applied.concepts, concept] })));
  const values = flattened(hit.fields);
  const links = new Map([["id", hit.id], ...values].map((pair) => [addressOf(...pair), pair]).filter(([address]) => address));
  const short = values.filter((pair) => !addressOf(...pair) && pair[1].length <= LONGEST_FILTER);
  const fields = [...Map.groupBy(short, ([name]) => name).values()].flatMap((pairs) => pairs.slice(0, MOST_CHIPS));
  const details = [`score ${hit.score.toFixed(3)}`, `id ${hit.id}`, hit.page && `page ${hit.page}`, hit.cited_by && `cited by ${hit.cited_by}`, hit.is_weak && "a weak match"];
  const citedAs = hit.cited_as ? [`“${hit.cited_as.text}” — ${hit.cited_as.title || hit.cited_as.id}`] : [];
  return element("article", { tabIndex: -1 },
    element("h2", {}, `${rank + 1}. ${hit.title}`),
    element("span", { className: "detail" }, details.filter(Boolean).join(" · ")),
    element("p", {}, highlighted(hit.snippet, hit.matches, "evidence")),
    element("dl", {},
      [...links.values()].slice(0, MOST_LINKS).flatMap(([name, value]) => entry(name, [linked(name, value)])),
      entry("cited as", citedAs), entry("concepts", concepts, "chips"),
      entry("fields", fields.slice(0, 2 * MOST_CHIPS).map((pair) => fieldChip(...pair, send)), "chips")),
    wholeRecord(hit),
    element("p", { className: "chips" }, chip("More like this", `More like ${hit.title}`, () => {
      titles.set(hit.id, hit.title);
      refine(send, { like: hit.id });
    })));
}

function summary({ hits, total }, { text, like }) {
  const query = like ? `documents like ${titles.get(like) ?? like}` : `“${text}”`;
  if (!hits.length) return `No document matches ${query}`;
  const count = hits.length < total ? `The best ${hits.length} of ${total.toLocaleString("en")} hits` : counted(total, "hit");
  const caution = hits.every((hit) => hit.is_weak) ? "Nothing matches well. These are only the nearest documents. " : "";
  return `${caution}${count} for ${query}`;
}

form.elements.text.addEventListener("input", () => {
  if (!applied.like) return;
  applied = { ...applied, like: null };
  form.querySelector(".chips").lastChild.remove();
});

export const index = {
  route: "search",
  request: ({ served, text, where }) =>
    searchFor({ ...applied, index: served, text, where: [...applied.where, where.trim()].filter(Boolean), top_k: PAGE }),
  fill(request, send) {
    applied = { text: applied.text, ...request };
    if (request.where.includes(form.elements.where.value.trim())) form.elements.where.value = "";
    if (!form.elements.text.value.trim()) form.elements.text.value = request.text ?? "";
    drawFilters(send);
  },
  reset() {
    applied = { where: [], concepts: [] };
    form.querySelector(".chips").replaceChildren();
  },
  toAddress: ({ index, text, like, where, concepts, top_k }) => [
    ["index", index], like ? ["like", like] : ["text", text], ...(top_k === PAGE ? [] : [["hits", top_k]]),
    ...where.map((value) => ["where", value]), ...concepts.map((value) => ["concept", value]),
  ],
  fromAddress(address) {
    const [index, text, like] = ["index", "text", "like"].map((name) => address.get(name));
    const top_k = Number(address.get("hits")) || PAGE;
    return text || like ? searchFor({ index, text, like, where: address.getAll("where"), concepts: address.getAll("concept"), top_k }) : null;
  },
  show(reply, request, send) {
    // More hits of the same search keep the earlier cards, with any record that is open.
    const kept = askedForMore?.request === request && askedForMore.version === reply.version ? cards : [];
    cards = reply.hits.map((hit, rank) => kept[rank] ?? hitCard(hit, rank, send));
    const more = chip("More hits", "", () => {
      askedForMore = { request: { ...request, top_k: Math.min(request.top_k + PAGE, MOST_HITS) }, version: reply.version };
      send(askedForMore.request);
    });
    const hasMore = cards.length < Math.min(reply.total, MOST_HITS);
    return [summary(reply, request), [...cards, ...(hasMore ? [element("p", { className: "actions" }, more)] : [])], kept.length && cards[kept.length]];
  },
};
