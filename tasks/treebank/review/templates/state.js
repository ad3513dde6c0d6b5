// The state of the review. It is one value, which is replaced and never changed in place:
//
//   rows       The decisions in force. No two overlap, and each sentence's leave it a tree.
//              They are what the page draws, stores and exports.
//   conflicts  Rows from elsewhere that could not be merged with those, and wait for the reviewer's choice.
//   setAside   Stored rows that do not fit the audited annotation, kept for the page that they were made on.
//   draft      Null, or the { candidate, rows } of an edit that leaves no tree yet.
//
// Every action goes through `commit`, and undo and redo go back to an earlier value.

const MOST_STEPS = 1000;
let review = { rows: [], conflicts: [], setAside: [], draft: null };
let steps = { undo: [], redo: [] };

// The rejections that the audit was given with --decisions. Each is in force until its word is decided anew.
const EARLIER_REJECTIONS = new Set(data.rejections.filter(sentenceOf));

// Look-up tables of `review`, by sentence.
let [rowsBySentence, conflictsBySentence] = [new Map(), new Map()];
const rowsOf = sentence => rowsBySentence.get(sentence) ?? [];
const conflictsOf = sentence => conflictsBySentence.get(sentence) ?? [];
const decisionOf = candidate => rowsOf(candidate.sentence).find(row => overlap(row, candidate));
const openConflicts = () => review.conflicts.filter(sentenceOfConflict);

// A conflict whose rows are all in force is settled, and is left out.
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

// The review's rows, with those of some sentences replaced. `changed` maps each to its new rows.
function rowsWith(changed) {
  const added = [...changed.values()].flat().filter(row => !EARLIER_REJECTIONS.has(row));
  return [...review.rows.filter(row => !changed.has(sentenceOf(row))), ...added];
}

// Replaces some fields of the review, as a step that can be undone. `candidate` is where undo leads.
function commit(what, candidate, fields) {
  steps = { undo: [...steps.undo.slice(1 - MOST_STEPS), { what, candidate, review }], redo: [] };
  setReview({ ...review, ...fields });
  store(review);
}

// `direction` is undo or redo. Gives the step, if there is one.
function retrace(direction) {
  const step = steps[direction].pop();
  if (!step) return null;
  steps[direction === "undo" ? "redo" : "undo"].push({ ...step, review });
  setReview(step.review);
  store(review);
  return step;
}

// Takes what another tab has stored. Whatever this tab could not store is kept too.
function followStorage() {
  const stored = storedReview();
  setReview(isStored ? stored : { ...review, ...merged(review, stored.rows, "another tab"), draft: null });
  steps = { undo: [], redo: [] };
}
