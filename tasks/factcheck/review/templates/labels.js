// The labels that the reviewer gives, each of which is { label, spans }, and their export.
//
// Each label has a key of its own in the browser's storage. Tabs therefore cannot overwrite each other's
// work, and a later page that has the same answer and source shows its label too.

const data = JSON.parse($("data").textContent);
const STORE = "silversmith-label-";
const labels = new Map();
const undoSteps = [];
// The keys of the labels that the browser would not store, and that have not been exported since.
const unsaved = new Set();

const labelOf = verdict => labels.get(verdict.key);
const isOverruled = verdict => Boolean(labelOf(verdict)) && labelOf(verdict).label !== verdict.label;
const distinctVerdicts = [...new Map(data.verdicts.map(verdict => [verdict.key, verdict])).values()];

// Takes over a label that the storage holds, or that another tab has changed.
function adoptLabel(storageKey, json) {
  if (storageKey?.startsWith(STORE)) labels.set(storageKey.slice(STORE.length), JSON.parse(json));
}

function loadLabels() {
  try {
    for (const [key, json] of Object.entries(localStorage)) adoptLabel(key, json);
  } catch {
    $("unstored").hidden = false;
  }
}

function storeLabel({ key }, label) {
  labels.set(key, label);
  try {
    if (label) localStorage.setItem(STORE + key, JSON.stringify(label));
    else localStorage.removeItem(STORE + key);
    unsaved.delete(key);
  } catch {
    unsaved.add(key);
    $("unstored").hidden = false;
  }
}

// Gives a verdict a label, or with null removes it, as one step that can be undone.
function setLabel(verdict, label) {
  undoSteps.push([verdict, labelOf(verdict)]);
  storeLabel(verdict, label);
}

// Takes back the last step, and returns the verdict that it concerned, if there was one.
function undoLabel() {
  const step = undoSteps.pop();
  if (step) storeLabel(...step);
  return step?.[0];
}

function exportedRow(verdict) {
  const { label, spans } = labelOf(verdict);
  const row = {
    id: verdict.id,
    text: data.sources[verdict.source],
    claim: verdict.claim,
    question: verdict.question,
    label,
    // Agreeing with a verdict does not vouch for the checker's spans.
    error_spans: spans.length ? spans : null,
    labelled_by: "person",
    checker: data.checker,
    checker_label: verdict.label,
    checker_score: verdict.score,
    score_quantiles: data.score_quantiles,
  };
  // Readers ignore case and punctuation in a column's name.
  const plain = name => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const taken = new Set([...Object.keys(row), "sentences"].map(plain));
  const kept = Object.entries(verdict.columns).map(([name, value]) => [
    taken.has(plain(name)) ? `input_${name}` : name,
    value,
  ]);
  return { ...row, ...Object.fromEntries(kept) };
}

// Downloads the answers that a person has labelled, and no others. Returns their rows.
function exportLabels() {
  const rows = distinctVerdicts.filter(labelOf).map(exportedRow);
  if (rows.length) downloadRows("labels.jsonl", rows);
  unsaved.clear();
  return rows;
}
