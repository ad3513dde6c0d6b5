// The reviewer's decisions. The browser's storage keeps them as the rows of a decisions file.

const STORE = `silversmith-review-${data.treebank}`;
const sentences = Object.values(data.trees);
const nameOf = row => JSON.stringify([row.file, row.sent_id, row.predicate ?? 0]);
const byName = Map.groupBy(sentences, nameOf);
const steps = { undo: [], redo: [] };
// Rows about sentences that this page does not have.
let elsewhere = [];

function isAbout(row, sentence) {
  if (!(row.token_id >= 1 && row.token_id <= lastOf(row) && lastOf(row) <= sentence.forms.length))
    return false;
  const seen = about(sentence, row);
  const sameLine = !sentence.shares_id || row.line === seen.line;
  return (
    sameLine &&
    ["head", "label", "column"].every(name => row[name] === seen[name]) &&
    [seen.form, `'${seen.form}`].includes(row.form)
  );
}

const sentenceOf = row => byName.get(nameOf(row))?.find(sentence => isAbout(row, sentence));
const decisionOf = candidate => candidate.sentence.rows.find(row => overlap(row, candidate));

function withStorage(use) {
  try {
    use();
  } catch {
    tell(
      "This browser cannot store the decisions, so they will not survive a reload. Export them before you leave.",
      true,
    );
  }
}

// A sentence has its `rows`, and `theirs` while an imported file's rows for it conflict with them.
function loadDecisions() {
  const stored = {};
  withStorage(() => {
    for (const key of [STORE, `${STORE}-conflicts`])
      stored[key] = Map.groupBy(JSON.parse(localStorage.getItem(key) ?? "[]"), sentenceOf);
  });
  elsewhere = stored[STORE]?.get(undefined) ?? [];
  for (const sentence of sentences) {
    const [rows, theirs] = [STORE, `${STORE}-conflicts`].map(key => stored[key]?.get(sentence) ?? []);
    // The tree may have changed since, so that they no longer fit it.
    Object.assign(
      sentence,
      rows.length && treeFault(sentence, rows) ? { rows: [], theirs: rows } : { rows, theirs },
    );
  }
}

// Gives each [sentence, its new state] that state, and returns what takes them back.
function put({ states, others = elsewhere }) {
  const before = {
    states: states.map(([sentence]) => [sentence, { rows: sentence.rows, theirs: sentence.theirs }]),
    others: elsewhere,
  };
  for (const [sentence, state] of states) Object.assign(sentence, state);
  elsewhere = others;
  withStorage(() => {
    localStorage.setItem(
      STORE,
      JSON.stringify([...elsewhere, ...sentences.flatMap(sentence => sentence.rows)]),
    );
    localStorage.setItem(
      `${STORE}-conflicts`,
      JSON.stringify(sentences.flatMap(sentence => sentence.theirs)),
    );
  });
  return before;
}

function record(what, candidate, change) {
  steps.undo.push({ what, candidate, change: put(change) });
  steps.redo = [];
}

// `from` is undo or redo. Gives the step, if there is one.
function retrace(from) {
  const step = steps[from].pop();
  if (step) steps[from === "undo" ? "redo" : "undo"].push({ ...step, change: put(step.change) });
  return step;
}

function decisionRow(sentence, span, decision, more = {}) {
  const { pattern, score } = sentence.candidates.find(candidate => overlap(candidate, span)) ?? {};
  return { ...about(sentence, span), decision, ...more, pattern, score, arcs: data.arcs };
}

// Without the decisions on a span, and the changes that came along with them.
const without = (rows, span) => rows.filter(row => !overlap(row, span) && row.along_with !== span.token_id);

// Some suggestions move a second word, so that the sentence stays a tree. Its own change outranks that.
function withRow(sentence, rows, { also, ...row }) {
  const changed = [...without(rows, row), row];
  const isAsSuggested = row.decision === "accept" && row.new_head === undefined;
  const parts = also?.match(/^(\d+):(\d+):(.+)$/);
  if (!isAsSuggested || !parts) return changed;
  const [, id, head, label] = parts;
  const second = { token_id: Number(id) };
  const hasOwnChange = changed.some(other => overlap(other, second) && other.decision !== "reject");
  if (!sentence.forms[id - 1] || hasOwnChange) return changed;
  const more = { new_head: Number(head), new_label: label, along_with: row.token_id };
  return [...without(changed, second), decisionRow(sentence, second, "edit", more)];
}

function withVerdict(rows, candidate, decision) {
  const { suggested_head, suggested_label, also, sentence } = candidate;
  const more = decision === "accept" ? { suggested_head, suggested_label, also } : {};
  return withRow(sentence, rows, decisionRow(sentence, candidate, decision, more));
}

const placeOf = row => `${nameOf(row)} ${row.column ?? "tree"} ${row.token_id} ${row.line}`;

// Earlier rejections are carried on. A change that was made to another state of the files is left out.
function exportedRows() {
  const carried = elsewhere.filter(row => row.decision === "reject" || row.arcs === data.arcs);
  const own = sentences.flatMap(sentence => sentence.rows).sort((a, b) => (b.score ?? 0) - (a.score ?? 0));
  const rows = [...data.rejections, ...carried, ...own];
  return [...new Map(rows.map(row => [placeOf(row), row])).values()].map(row => ({
    ...row,
    format_version: data.format_version,
  }));
}

function exportDecisions() {
  const lines = exportedRows().map(row => JSON.stringify(row) + "\n");
  const href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
  Object.assign(document.createElement("a"), { href, download: "decisions.jsonl" }).click();
  const open = sentences.filter(sentence => sentence.theirs.length).length;
  tell(
    `Exported ${counted(lines.length, "decision")}.${open ? ` In ${counted(open, "open conflict")}, yours were written.` : ""}`,
  );
}
