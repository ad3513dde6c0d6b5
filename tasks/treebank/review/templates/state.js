// The state of the review. It is one immutable value, with these fields:
//
//   rows       The decisions in force, which the page draws, stores and exports. No two rows overlap,
//              and the rows of each sentence leave a valid tree.
//   conflicts  Imported rows that could not be merged with `rows`, and that wait for the reviewer's choice.
//   setAside   Stored rows that do not fit the audited annotation, kept for the page that they were made on.
//   draft      The { candidate, rows } of an edit that does not form a valid tree yet, or null.
//
// Every action goes through `commit`. Undo and redo restore an earlier value.

const MAX_UNDO_STEPS = 1000;
let review = { rows: [], conflicts: [], setAside: [], draft: null };
let steps = { undo: [], redo: [] };

// The rejections that came with the audit's --decisions. Each holds until its word gets a new decision.
const EARLIER_REJECTIONS = new Set(data.rejections.filter(sentenceOf));

// Indexes of `review` by sentence, which `setReview` rebuilds.
let [rowsBySentence, conflictsBySentence] = [new Map(), new Map()];
const rowsOf = sentence => rowsBySentence.get(sentence) ?? [];
const conflictsOf = sentence => conflictsBySentence.get(sentence) ?? [];
const decisionOf = candidate => rowsOf(candidate.sentence).find(row => overlap(row, candidate));
const openConflicts = () => review.conflicts.filter(sentenceOfConflict);

// Makes `next` the current review. A conflict whose rows are all in force is resolved, and is dropped.
function setReview(next) {
  rowsBySentence = Map.groupBy(next.rows, sentenceOf);
  for (const rejection of EARLIER_REJECTIONS) {
    const own = rowsOf(sentenceOf(rejection));
    if (!own.some(row => isSamePlace(row, rejection)))
      rowsBySentence.set(sentenceOf(rejection), [...own, rejection]);
  }
  const isSettled = ({ rows }) => rows.every(row => isAmong(row, rowsOf(sentenceOf(row))));
  review = { ...next, conflicts: next.conflicts.filter(conflict => !isSettled(conflict)) };
  conflictsBySentence = Map.groupBy(openConflicts(), sentenceOfConflict);
}

// Returns the review's rows with some sentences' rows replaced. `changed` maps each sentence to its new rows.
function rowsWith(changed) {
  const added = [...changed.values()].flat().filter(row => !EARLIER_REJECTIONS.has(row));
  return [...review.rows.filter(row => !changed.has(sentenceOf(row))), ...added];
}

// Replaces some fields of the review as one undoable step. `what` describes the step in messages, and
// `candidate` is the candidate to show when the step is undone.
function commit(what, candidate, fields) {
  steps = { undo: [...steps.undo.slice(1 - MAX_UNDO_STEPS), { what, candidate, review }], redo: [] };
  setReview({ ...review, ...fields });
  store(review);
}

// Moves one step through the history, in the `direction` "undo" or "redo". Returns that step, or null.
function stepHistory(direction) {
  const step = steps[direction].pop();
  if (!step) return null;
  steps[direction === "undo" ? "redo" : "undo"].push({ ...step, review });
  setReview(step.review);
  store(review);
  return step;
}

// Loads the review that another tab has stored, keeping any decisions that this tab failed to store.
function followStorage() {
  const stored = storedReview();
  setReview(isStored ? stored : { ...review, ...merged(review, stored.rows, "another tab"), draft: null });
  steps = { undo: [], redo: [] };
}
