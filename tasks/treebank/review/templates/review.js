// The page's entry point: connects the buttons and keys to their actions, and loads the stored review.

// Actions by button id. Those in ON_CANDIDATE need a current candidate, and those in ON_PAGE do not.
const ON_CANDIDATE = {
  accept: confirmingUnsavedEdit(() => decide("accept")),
  reject: confirmingUnsavedEdit(() => decide("reject")),
  "accept-all": unlessDrafting(confirmingUnsavedEdit(() => decidePattern("accept"))),
  "reject-all": unlessDrafting(confirmingUnsavedEdit(() => decidePattern("reject"))),
  "clear-all": unlessDrafting(confirmingUnsavedEdit(undecidePattern)),
  edit: () => $(IS_TREE && shown[current].kind === "head" ? "new-head" : "new-label").select(),
  clear: confirmingUnsavedEdit(undecide),
  swap: confirmingUnsavedEdit(swap),
  mine: unlessDrafting(confirmingUnsavedEdit(() => keepYours([conflictInView()]))),
  theirs: unlessDrafting(confirmingUnsavedEdit(() => takeConflict(conflictInView()))),
};
const ON_PAGE = {
  export: exportDecisions,
  import: () => $("file").click(),
  undo: () => undoOrRedo("undo"),
  redo: () => undoOrRedo("redo"),
  replace: () => question?.(),
  keep: () => showMessage(messageIfNo),
  "export-unstored": exportDecisions,
  "show-conflicts": () =>
    showOnly(sentences.some(sentence => conflictsOf(sentence).length) ? "conflicts" : ""),
  "all-mine": unlessDrafting(() => keepYours(openConflicts())),
  "all-theirs": unlessDrafting(() => takeConflicts(openConflicts())),
  "download-aside": () => download("set-aside.jsonl", setAsideInView()),
  "forget-aside": forgetSetAside,
  adopt: unlessDrafting(adoptOtherAudits),
};
const BUTTON_KEYS = {
  a: "accept",
  r: "reject",
  A: "accept-all",
  R: "reject-all",
  e: "edit",
  u: "clear",
  U: "clear-all",
  s: "swap",
  x: "export",
  i: "import",
  z: "undo",
  Z: "redo",
  y: "redo",
  g: "grouped",
  w: "whole",
};

// Selects the word to the left (side -1) or right (side 1). With Shift, extends an entity's span to that
// word.
function selectNeighbour(side, withShift) {
  const step = data.right_to_left ? -side : side;
  if (shown.length) pick((step > 0 ? lastOf(selected) : selected.token_id) + step, withShift && IS_ENTITY);
}

// Escape answers an open question with no, or else leaves the focused field, or else drops an unfinished
// edit.
function onEscape(isInField) {
  document.activeElement.blur();
  if (question) return $("keep").click();
  showMessage("");
  if (review.draft && !isInField) dropDraft();
  select(current);
}

// Handles a key press. A focused field or filter gets every key except Enter and Escape, which leave it.
function onKey(event) {
  const isInField = event.target.matches("select, #search, #editor input");
  if (event.key === "Escape") return onEscape(isInField);
  if (event.key === "Enter" && event.target.matches("select, #search")) {
    event.preventDefault();
    return event.target.blur();
  }
  if (event.key === "Enter" && question && !isInField && !event.target.matches("#keep")) {
    event.preventDefault();
    return event.repeat ? undefined : question();
  }
  if (!isInField) onShortcut(event, BUTTON_KEYS, goTo, selectNeighbour);
}

function onWord(event) {
  const word = event.target.closest("[data-id]");
  if (word) pick(Number(word.dataset.id), event.shiftKey);
  else if (event.target.closest(".gap")) $("whole").click();
}

async function onFile() {
  const [file] = $("file").files;
  try {
    const text = utf8(await file.arrayBuffer());
    if (review.draft) throw new Error("finish the edit first, or press Esc");
    importFile(file.name, text);
  } catch (error) {
    showMessage(`Nothing was imported from ${file.name}: ${error.message}.`, true);
  }
  $("file").value = "";
}

for (const [tree, candidates] of Map.groupBy(data.candidates, candidate => candidate.tree)) {
  const sentence = data.trees[tree];
  Object.assign(sentence, {
    candidates,
    text: [sentence.sent_id, sentence.forms.join(" "), sentence.written ?? ""].map(searchable).join("\n"),
  });
  for (const candidate of candidates) candidate.sentence = sentence;
}
for (const label of [...new Set(data.candidates.map(candidate => candidate.label))].sort())
  $("label").append(new Option(label, label));
for (const label of [...data.labels, ...(IS_ENTITY ? ["O"] : [])].sort())
  $("labels").append(new Option(label));
for (const [id, action] of Object.entries({ ...ON_CANDIDATE, ...ON_PAGE })) {
  // Ignore the second click of a double click, which would decide the next candidate unseen.
  $(id).onclick = event => {
    if (id in ON_PAGE || (shown.length && event.detail < 2)) action();
  };
}
connectFilters(filter => {
  if (filter.id === "search") applyFilters(null);
  else if (filter.id !== "whole") applyFilters();
  else {
    saveFilters();
    redraw();
  }
});
window.onresize = redraw;
$("file").onchange = onFile;
$("tree").onclick = $("sentence").onclick = onWord;
$("editor").onsubmit = event => {
  event.preventDefault();
  edit(IS_TREE ? $("new-head").valueAsNumber : undefined, $("new-label").value.trim());
};
$("list").onscroll = drawList;
document.onkeydown = onKey;
window.onstorage = ({ key, newValue }) => {
  if (!key?.startsWith(STORE) || newValue === null) return;
  const dropped = review.draft ? " The unfinished edit was dropped." : "";
  followStorage();
  select(current);
  showMessage(`Another tab has changed the decisions.${dropped}`, dropped);
};
window.onbeforeunload = event => {
  if (!isStored && review.rows.length + review.conflicts.length && review !== exportedReview)
    event.preventDefault();
};
setReview(storedReview());
// Store the `set_aside_time` of the rows that this page set aside, which later audits' pages rely on.
if (review.setAside.length) store(review);
findOtherAudits();
applyFilters(data.candidates.find(candidate => !decisionOf(candidate)));
