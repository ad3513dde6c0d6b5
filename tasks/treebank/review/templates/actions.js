// The reviewer's actions. Each action is one undo step, and reports any decision that it replaced.

const VERDICTS = { accept: "acceptance", reject: "rejection" };

const rowsInView = () => review.draft?.rows ?? rowsOf(shown[current].sentence);
const listed = rows => rows.map(row => `“${isolated(row.form)}” (${describe(row)})`).join(" and ");

// Saves the current sentence's rows, or keeps them as a draft if they form no valid tree. Returns true if the
// rows were saved.
function saveSentence(what, rows, { note = "", verb = "Replaced", fields = {} }) {
  const candidate = shown[current];
  const [saved, fault] = [rowsOf(candidate.sentence), treeFault(candidate.sentence, rows)];
  if (fault) {
    commit(what, candidate, { ...fields, draft: { candidate, rows } });
    showMessage(`Not saved: ${fault}. Change another word to finish, or press Esc.`, true);
    return false;
  }
  // The edits that complete a draft form a tree only together, so they become one unit.
  const [kept, added] = [rows.filter(row => saved.includes(row)), rows.filter(row => !saved.includes(row))];
  const result = review.draft ? [...kept, ...asUnit(added)] : rows;
  commit(what, candidate, {
    ...fields,
    rows: rowsWith(new Map([[candidate.sentence, result]])),
    draft: null,
  });
  const replaced = replacedRows(candidate.sentence, saved, result);
  showMessage(
    replaced.length ? `${verb} your decision on ${listed(replaced)}. To have it back, press z.` : note,
  );
  return true;
}

// Replaces the current sentence's rows. Asks the reviewer first if that would replace a saved row, unless
// `isMeant(row)` says that the action is meant to replace it. `andThen` redraws the page after saving.
function saveOrAsk(what, rows, { isMeant = () => false, andThen = redraw, ...options } = {}) {
  const { sentence } = shown[current];
  const atRisk = replacedRows(sentence, rowsInView(), rows).filter(row => isAmong(row, rowsOf(sentence)));
  const carryOut = () => {
    const isSaved = saveSentence(what, rows, options);
    isReshaped = false;
    if (isSaved) andThen();
    else redraw();
  };
  if (atRisk.every(isMeant)) carryOut();
  else ask(`That would replace your decision on ${listed(atRisk)}.`, carryOut);
}

function dropDraft() {
  commit("the dropping of the unfinished edit", review.draft.candidate, { draft: null });
  showMessage("The unfinished edit was dropped. To have it back, press z.");
}

// Wraps an action so that it is refused while an edit is unfinished.
const unlessDrafting = action => () =>
  review.draft ? showMessage("Finish the edit first, or press Esc.", true) : action();

// Wraps an action that redraws the editor, so that it asks before discarding an unsaved label, head or span.
const confirmingUnsavedEdit = action => () => {
  if (!hasUnsavedEdit()) return action();
  const words = quoted(shown[current].sentence, selected);
  ask(`That would replace your unsaved edit of ${words}.`, action, "Kept the edit, which is not saved yet.");
};

// Accepts or rejects the current candidate, and moves on. The opposite verdict is replaced without asking,
// because nothing that the reviewer typed is lost.
function decide(decision) {
  const candidate = shown[current];
  const rows = withVerdict(rowsInView(), candidate, decision);
  if (rows === rowsOf(candidate.sentence)) return goTo(current + 1);
  const verdicts = Object.keys(VERDICTS).flatMap(verdict => withVerdict([], candidate, verdict));
  saveOrAsk(`the ${VERDICTS[decision]} of ${quoted(candidate.sentence, candidate)}`, rows, {
    isMeant: row => isAmong(row, verdicts),
    andThen: () => select(current + 1),
  });
}

// Accepts or rejects all undecided candidates of the current pattern, except those that would replace another
// decision or break a tree.
function decidePattern(decision) {
  const alike = shown.filter(other => other.pattern === shown[current].pattern && !decisionOf(other));
  const [changed, faults] = [new Map(), []];
  for (const candidate of alike) {
    const { sentence } = candidate;
    const before = changed.get(sentence) ?? rowsOf(sentence);
    const rows = withVerdict(before, candidate, decision);
    const replaced = replacedRows(sentence, before, rows);
    const fault = replaced.length ? `it would replace ${listed(replaced)}` : treeFault(sentence, rows);
    if (fault) faults.push(fault);
    else changed.set(sentence, rows);
  }
  const what = `the ${VERDICTS[decision]} of ${counted(alike.length - faults.length, "candidate")}`;
  if (changed.size) commit(what, shown[current], { rows: rowsWith(changed) });
  const skipped = ` ${faults.length} not saved, because of their sentences' other decisions: ${faults[0]}.`;
  showMessage(`Saved ${what}.${faults.length ? skipped : ""}`, faults.length);
  const next = shown.findIndex((other, at) => at >= current && !decisionOf(other));
  select(next < 0 ? current : next);
}

// Removes the decision on the selected word, or else on the candidate, together with the rest of its unit.
function undecide() {
  const [candidate, rows] = [shown[current], rowsInView()];
  const decided = [selected, candidate].map(span => rows.find(row => overlap(row, span))).find(Boolean);
  if (!decided) return showMessage("Nothing is decided here.");
  if (EARLIER_REJECTIONS.has(decided))
    return showMessage("This rejection came with the audit's --decisions.");
  const what = `the clearing of ${quoted(candidate.sentence, decided)}`;
  saveOrAsk(
    what,
    withoutUnits(rows, row => row === decided),
    { isMeant: () => true, verb: "Took back" },
  );
}

// Removes the acceptances and rejections of the current pattern's candidates in the list. The reviewer's own
// edits stay, and so does a decision that a sentence's other decisions need to form a tree.
function undecidePattern() {
  const alike = shown.filter(other => other.pattern === shown[current].pattern && decisionOf(other));
  const changed = new Map();
  let cleared = 0;
  for (const candidate of alike) {
    const [{ sentence }, decided] = [candidate, decisionOf(candidate)];
    const before = changed.get(sentence) ?? rowsOf(sentence);
    const rows = withoutUnits(before, row => row === decided);
    const isVerdict = row => Object.keys(VERDICTS).some(name => isAmong(row, withVerdict([], candidate, name)));
    const isKept = EARLIER_REJECTIONS.has(decided) || !before.every(row => rows.includes(row) || isVerdict(row));
    if (isKept || treeFault(sentence, rows)) continue;
    changed.set(sentence, rows);
    cleared++;
  }
  const candidates = counted(cleared, "candidate");
  if (cleared) commit(`the clearing of ${candidates}`, shown[current], { rows: rowsWith(changed) });
  const kept = alike.length - cleared;
  const reason = "which you edited, or which other decisions need, or which came with --decisions";
  const parts = [
    `Took back the decisions on ${candidates}.`,
    kept && `Kept ${kept}, ${reason}.`,
    cleared && "To have them back, press z.",
  ];
  showMessage(parts.filter(Boolean).join(" "), kept);
  select(current);
}

// Undoes or redoes one step, and shows the candidate that the step concerned.
function undoOrRedo(direction) {
  const step = stepHistory(direction);
  if (!step) return showMessage(`There is nothing to ${direction}.`);
  const place = review.draft?.candidate ?? step.candidate;
  if (place && !shown.includes(place)) showOnly("", place);
  select(shown.indexOf(place));
  showMessage(`${direction === "undo" ? "Undid" : "Redid"} ${step.what}.`);
}

// Moves on to the next conflict, or back to the whole list after the last.
function afterConflict() {
  if ($("state").value !== "conflicts") return select(current);
  if (sentences.some(sentence => conflictsOf(sentence).length)) applyFilters();
  else showOnly("", shown[current]);
}

const conflictsWithout = settled => review.conflicts.filter(conflict => !settled.includes(conflict));

// Resolves conflicts in favour of the reviewer's own decisions.
function keepYours(conflicts) {
  commit("the choice of your decisions", shown[current], { conflicts: conflictsWithout(conflicts) });
  showMessage(`Kept yours in ${counted(conflicts.length, "conflict")}. To have theirs back, press z.`);
  afterConflict();
}

// Resolves a conflict in favour of the imported rows. If those break the tree, they become a draft to finish.
function takeConflict(conflict) {
  const sentence = sentenceOfConflict(conflict);
  if (sentence.isUnlisted) return takeConflicts([conflict]);
  saveOrAsk("the choice of their decisions", takeTheirs(sentence, rowsOf(sentence), conflict.rows), {
    isMeant: () => true,
    fields: { conflicts: conflictsWithout([conflict]) },
    andThen: afterConflict,
  });
}

// Resolves conflicts in favour of the imported rows, wherever those leave a valid tree. Of several conflicts
// in one sentence, only the first is resolved.
function takeConflicts(conflicts) {
  const [changed, taken] = [new Map(), []];
  for (const conflict of conflicts) {
    const sentence = sentenceOfConflict(conflict);
    const rows = takeTheirs(sentence, rowsOf(sentence), conflict.rows);
    if (changed.has(sentence) || treeFault(sentence, rows)) continue;
    changed.set(sentence, rows);
    taken.push(conflict);
  }
  const fields = { rows: rowsWith(changed), conflicts: conflictsWithout(taken) };
  commit("the choice of their decisions", shown[current], fields);
  showMessage(`Took theirs in ${counted(taken.length, "conflict")}. To have yours back, press z.`);
  afterConflict();
}

// Deletes the stored decisions that do not fit the audited files.
function forgetSetAside() {
  const count = setAsideRows(review).length;
  commit("the forgetting of earlier decisions", shown[current], { setAside: [], conflicts: openConflicts() });
  showMessage(
    `Forgot ${counted(count, "earlier decision")}, applied ones included. To have them back, press z.`,
  );
  redraw();
}

// Imports the decisions that audits of other sets of sentences left in this browser, and that fit this page.
function adoptOtherAudits() {
  const rows = adoptable.splice(0).map(asMadeHere);
  const { warnings } = importRows("another audit", rows);
  showReport([`Imported ${counted(rows.length, "decision")}.`, ...warnings], warnings.length);
}
