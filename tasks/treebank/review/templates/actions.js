// What the reviewer can do to the review. Each action is one step of undo, and says what it has replaced.

const VERDICTS = { accept: "acceptance", reject: "rejection" };

const rowsInView = () => review.draft?.rows ?? rowsOf(shown[current].sentence);
const listed = rows => rows.map(row => `“${isolated(row.form)}” (${describe(row)})`).join(" and ");

// Saves the rows of the sentence in view, or holds them as a draft if they leave no tree. Says which it did.
function saveSentence(what, rows, { note = "", verb = "Replaced", fields = {} }) {
  const candidate = shown[current];
  const [saved, fault] = [rowsOf(candidate.sentence), treeFault(candidate.sentence, rows)];
  if (fault) {
    commit(what, candidate, { ...fields, draft: { candidate, rows } });
    tell(`Not saved: ${fault}. Change another word to finish, or press Esc.`, true);
    return false;
  }
  // The edits that mend a draft give a tree only together.
  const [kept, added] = [rows.filter(row => saved.includes(row)), rows.filter(row => !saved.includes(row))];
  const result = review.draft ? [...kept, ...asUnit(added)] : rows;
  commit(what, candidate, {
    ...fields,
    rows: rowsWith(new Map([[candidate.sentence, result]])),
    draft: null,
  });
  const replaced = replacedRows(candidate.sentence, saved, result);
  tell(replaced.length ? `${verb} your decision on ${listed(replaced)}. To have it back, press z.` : note);
  return true;
}

// Gives the sentence in view these rows. The reviewer is asked first if that would replace a saved row
// other than those for which `isMeant` holds. `andThen` draws the page once the rows are saved.
function propose(what, rows, { isMeant = () => false, andThen = redraw, ...options } = {}) {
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
  tell("The unfinished edit was dropped. To have it back, press z.");
}

const unlessDrafting = action => () =>
  review.draft ? tell("Finish the edit first, or press Esc.", true) : action();

// An action that draws the editor anew loses what was typed or stretched in it, so the reviewer is asked first.
const mindingEditor = action => () => {
  if (!hasUnsavedEdit()) return action();
  const words = quoted(shown[current].sentence, selected);
  ask(`That would replace your unsaved edit of ${words}.`, action, "Kept the edit, which is not saved yet.");
};

// One verdict on a candidate is meant to replace the other, since nothing that was typed is lost.
function settle(decision) {
  const candidate = shown[current];
  const rows = withVerdict(rowsInView(), candidate, decision);
  if (rows === rowsOf(candidate.sentence)) return goTo(current + 1);
  const verdicts = Object.keys(VERDICTS).flatMap(verdict => withVerdict([], candidate, verdict));
  propose(`the ${VERDICTS[decision]} of ${quoted(candidate.sentence, candidate)}`, rows, {
    isMeant: row => isAmong(row, verdicts),
    andThen: () => select(current + 1),
  });
}

// Settles the undecided of a pattern, except those that would replace a decision or leave no tree.
function settlePattern(decision) {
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
  tell(`Saved ${what}.${faults.length ? skipped : ""}`, faults.length);
  const next = shown.findIndex((other, at) => at >= current && !decisionOf(other));
  select(next < 0 ? current : next);
}

// Takes back the selected word's decision, or else the candidate's, with the rest of its unit.
function undecide() {
  const [candidate, rows] = [shown[current], rowsInView()];
  const decided = [selected, candidate].map(span => rows.find(row => overlap(row, span))).find(Boolean);
  if (!decided) return tell("Nothing is decided here.");
  if (EARLIER_REJECTIONS.has(decided)) return tell("This rejection came with the audit's --decisions.");
  const what = `the clearing of ${quoted(candidate.sentence, decided)}`;
  propose(
    what,
    withoutUnits(rows, row => row === decided),
    { isMeant: () => true, verb: "Took back" },
  );
}

function travel(direction) {
  const step = retrace(direction);
  if (!step) return tell(`There is nothing to ${direction}.`);
  const place = review.draft?.candidate ?? step.candidate;
  if (place && !shown.includes(place)) showOnly("", place);
  select(shown.indexOf(place));
  tell(`${direction === "undo" ? "Undid" : "Redid"} ${step.what}.`);
}

// Moves on to the next conflict, or back to the whole list after the last.
function afterConflict() {
  if ($("state").value !== "conflicts") return select(current);
  if (sentences.some(sentence => conflictsOf(sentence).length)) applyFilters();
  else showOnly("", shown[current]);
}

const conflictsWithout = settled => review.conflicts.filter(conflict => !settled.includes(conflict));

function keepYours(conflicts) {
  commit("the choice of your decisions", shown[current], { conflicts: conflictsWithout(conflicts) });
  tell(`Kept yours in ${counted(conflicts.length, "conflict")}. To have theirs back, press z.`);
  afterConflict();
}

// If theirs leave no tree, they become a draft, which the reviewer can mend.
function takeConflict(conflict) {
  const sentence = sentenceOfConflict(conflict);
  if (sentence.isUnlisted) return takeConflicts([conflict]);
  propose("the choice of their decisions", takeTheirs(sentence, rowsOf(sentence), conflict.rows), {
    isMeant: () => true,
    fields: { conflicts: conflictsWithout([conflict]) },
    andThen: afterConflict,
  });
}

// Takes theirs wherever that leaves a tree. Of several conflicts in one sentence, only the first is taken.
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
  tell(`Took theirs in ${counted(taken.length, "conflict")}. To have yours back, press z.`);
  afterConflict();
}

function forgetSetAside() {
  const count = setAsideRows(review).length;
  commit("the forgetting of earlier decisions", shown[current], { setAside: [], conflicts: openConflicts() });
  tell(`Forgot ${counted(count, "earlier decision")}, applied ones included. To have them back, press z.`);
  redraw();
}

function adoptOtherAudits() {
  const rows = adoptable.splice(0).map(asMadeHere);
  const { warnings } = importRows("another audit", rows);
  report([`Imported ${counted(rows.length, "decision")}.`, ...warnings], warnings.length);
}
