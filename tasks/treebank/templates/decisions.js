// The reviewer's decisions, kept in the browser's storage as rows of a decisions file.

const data = JSON.parse(document.getElementById("data").textContent);
const STORE = `silversmith-review-${data.treebank}`;
const KNOWN_BY = ["file", "sent_id", "token_id", "line", "form", "head", "label"];
const keyOf = row => JSON.stringify(KNOWN_BY.map(name => row[name]));
const undoSteps = [];
let decisions = new Map();

function warn(message) {
  Object.assign(document.getElementById("warning"), { textContent: message, hidden: !message });
}

function withStorage(use) {
  try {
    use();
  } catch {
    warn("This browser cannot store the decisions, so they will not survive a reload. Export them before you leave.");
  }
}

function loadDecisions() {
  withStorage(() => {
    decisions = new Map(JSON.parse(localStorage.getItem(STORE) ?? "[]").map(row => [keyOf(row), row]));
  });
}

// Sets each [key, row], where no row means undecided. Gives the step that takes it back.
function record(entries) {
  const before = entries.map(([key]) => [key, decisions.get(key)]);
  for (const [key, row] of entries) row ? decisions.set(key, row) : decisions.delete(key);
  withStorage(() => localStorage.setItem(STORE, JSON.stringify([...decisions.values()])));
  return before;
}

function decisionRow(candidate, decision, more = {}) {
  const names = decision === "accept" ? [...KNOWN_BY, "suggested_head", "suggested_label"] : KNOWN_BY;
  return { ...Object.fromEntries(names.map(name => [name, candidate[name]])), decision, arcs: data.arcs, ...more };
}

// Why a sentence's heads would be no tree with these rows as well as those decided already.
function treeFault(candidate, pending) {
  const heads = [...data.trees[candidate.tree].heads];
  for (const other of candidate.neighbours) {
    const row = pending.get(other.key) ?? decisions.get(other.key);
    heads[other.token_id - 1] = row?.new_head ?? row?.suggested_head ?? other.head;
  }
  const roots = list => list.filter(head => head === 0).length;
  if (roots(heads) > roots(data.trees[candidate.tree].heads)) return "give the sentence another root";
  let word = candidate.token_id;
  for (let steps = 0; word && steps <= heads.length; steps++) word = heads[word - 1];
  return word ? "make a cycle" : null;
}

// Earlier rejections are carried on. A change that was made to other trees than these is left out.
function exportedRows() {
  const current = new Set(data.candidates.map(candidate => candidate.key));
  const rows = new Map(data.rejections.map(row => [keyOf(row), row]));
  for (const [key, row] of decisions) {
    if (current.has(key) || row.decision === "reject" || row.arcs === data.arcs) rows.set(key, row);
  }
  return [...rows.values()].map(row => ({ format_version: data.format_version, ...row }));
}

function exportDecisions() {
  const lines = exportedRows().map(row => JSON.stringify(row) + "\n");
  const href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
  Object.assign(document.createElement("a"), { href, download: "decisions.jsonl" }).click();
}
