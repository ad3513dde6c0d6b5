// The list of candidates and its filters.

const MARKS = { accept: "✓", reject: "✗", edit: "✎" };
// Wraps right-to-left text in Unicode isolates, so that it does not reorder the arrows and labels around it.
const isolated = text => (data.right_to_left ? `\u2068${text}\u2069` : text);
const STATES = {
  undecided: candidate => !decisionOf(candidate),
  decided: candidate =>
    decisionOf(candidate) ||
    (otherEdits(candidate.sentence).length && candidate === candidate.sentence.candidates[0]),
  flagged: candidate => candidate.flagged,
  conflicts: candidate =>
    conflictsOf(candidate.sentence).length && candidate === conflictPlace(candidate.sentence),
};

// Returns a sentence's changes to words that are not candidates.
const otherEdits = sentence =>
  rowsOf(sentence).filter(
    row => isChange(row) && !sentence.candidates.some(candidate => overlap(candidate, row)),
  );

// Returns the candidate under which a sentence's conflicts are listed.
function conflictPlace(sentence) {
  const disputed = conflictsOf(sentence)
    .flatMap(conflict => conflict.rows)
    .filter(row => !isAmong(row, rowsOf(sentence)));
  const isDisputed = candidate => disputed.some(row => overlap(row, candidate));
  return sentence.candidates.find(isDisputed) ?? sentence.candidates[0];
}

function applyFilters(wanted = shown[current]) {
  const [kind, label, state, query] = [
    $("kind").value,
    $("label").value,
    STATES[$("state").value],
    searchable($("search").value.trim()),
  ];
  shown = data.candidates.filter(
    candidate =>
      (!kind || candidate.kind === kind) &&
      (!label || candidate.label === label) &&
      (!state || state(candidate)) &&
      candidate.sentence.text.includes(query),
  );
  // Exact matches of the sentence id or the word come before sentences that merely contain the query.
  const isExact = ({ sent_id, form }) => [sent_id, form].map(searchable).includes(query);
  if (query) shown.sort((a, b) => isExact(b) - isExact(a));
  if ($("grouped").checked) shown = [...Map.groupBy(shown, candidate => candidate.pattern).values()].flat();
  saveFilters();
  select(shown.indexOf(wanted));
}

function showOnly(state, wanted = null) {
  [$("kind").value, $("label").value, $("search").value, $("state").value] = ["", "", "", state];
  applyFilters(wanted);
}

function candidateRow(candidate, at) {
  const decision = decisionOf(candidate)?.decision;
  const row = rowOfCells([
    STATES.conflicts(candidate) ? "⚠" : (MARKS[decision] ?? ""),
    candidate.score.toFixed(2),
    candidate.form,
    describeSuggestion(candidate),
  ]);
  row.classList.toggle("decided", Boolean(decision));
  row.classList.toggle("first", $("grouped").checked && at > 0 && shown[at - 1].pattern !== candidate.pattern);
  return row;
}

const drawList = () => drawRows(candidateRow, goTo);

function redraw() {
  [$("detail").hidden, $("nothing").hidden] = [!shown.length, shown.length > 0];
  const conflicts = openConflicts().length;
  const others = sentences.flatMap(otherEdits).length;
  $("tally").textContent = [
    `${data.candidates.filter(decisionOf).length} of ${data.candidates.length} decided`,
    others && counted(others, "other edit"),
    conflicts && counted(conflicts, "conflict"),
  ]
    .filter(Boolean)
    .join(", ");
  drawNotices();
  drawList();
  if (shown.length) drawDetail(shown[current]);
}

// Makes the candidate at an index the current one. Leaving a candidate drops its unfinished edit.
function select(at) {
  withdrawQuestion();
  setCurrent(at);
  if (review.draft && review.draft.candidate !== shown[current]) dropDraft();
  const { token_id, last_token_id } = shown[current] ?? {};
  [selected, anchor, isReshaped] = [{ token_id, last_token_id }, token_id, false];
  redraw();
}

// Moves to a candidate at the reviewer's request, with a warning if that drops an unsaved edit.
function goTo(at) {
  showMessage(hasUnsavedEdit() ? "The unsaved edit was dropped." : "", true);
  select(at);
}
