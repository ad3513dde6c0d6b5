// The buttons and the keys, and the start.

const ON_CANDIDATE = {
  accept: () => settle("accept"),
  reject: () => settle("reject"),
  "accept-all": () => settlePattern("accept"),
  "reject-all": () => settlePattern("reject"),
  edit: () => $(IS_TREE && shown[current].kind === "head" ? "new-head" : "new-label").select(),
  clear: undecide,
  swap: swap,
  mine: () => resolveConflict("the choice of your decisions", shown[current].sentence.rows),
  theirs: () => resolveConflict("the choice of their decisions", takeTheirs(shown[current].sentence)),
};
const ON_PAGE = {
  export: exportDecisions,
  import: () => $("file").click(),
  undo: () => travel("undo"),
  redo: () => travel("redo"),
};
const BUTTON_KEYS = {
  a: "accept",
  r: "reject",
  A: "accept-all",
  R: "reject-all",
  e: "edit",
  u: "clear",
  s: "swap",
  x: "export",
  i: "import",
  z: "undo",
  Z: "redo",
  y: "redo",
  g: "grouped",
  w: "whole",
};
const MOVES = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20 };
const SIDES = { h: -1, l: 1, ArrowLeft: -1, ArrowRight: 1 };

function stepAside(side, withShift) {
  const step = data.right_to_left ? -side : side;
  if (shown.length) pick((step > 0 ? lastOf(selected) : selected.token_id) + step, withShift && IS_ENTITY);
}

function onKey(event) {
  const isTyping = event.target.matches("input:not([type=checkbox])");
  if (event.key === "Escape" || (event.key === "Enter" && event.target.id === "search")) {
    event.target.blur();
    return goTo(current);
  }
  // Korean and other layouts give their own letters, and Caps Lock must not settle a whole pattern.
  const letter = /^[a-z]$/i.test(event.key) ? event.key : event.code.match(/^Key(.)$/)?.[1];
  const key = letter ? (event.shiftKey ? letter.toUpperCase() : letter.toLowerCase()) : event.key;
  const isShortcut = (event.ctrlKey || event.metaKey) && !/^[zZy]$/.test(key);
  // A filter keeps its arrow keys, and no others.
  if (isTyping || isShortcut || event.altKey || (event.target.matches("select") && key.length > 1)) return;
  if (key in MOVES) goTo(current + MOVES[key]);
  else if (key in SIDES) stepAside(SIDES[key], event.shiftKey);
  else if (key === "/") $("search").select();
  else if (!(key in BUTTON_KEYS)) return;
  else if (!event.repeat) $(BUTTON_KEYS[key]).click();
  event.preventDefault();
}

function onWord(event) {
  const word = event.target.closest("[data-id]");
  if (word) pick(Number(word.dataset.id), event.shiftKey);
  else if (event.target.closest(".gap")) $("whole").click();
}

async function onFile() {
  const [file] = $("file").files;
  try {
    importDecisions(file.name, await file.text());
  } catch (error) {
    tell(`Nothing was imported from ${file.name}: ${error.message}.`, true);
  }
  $("file").value = "";
}

for (const [tree, candidates] of Map.groupBy(data.candidates, candidate => candidate.tree)) {
  const sentence = data.trees[tree];
  Object.assign(sentence, {
    candidates,
    text: searchable(`${sentence.sent_id}\n${sentence.forms.join(" ")}`),
  });
  for (const candidate of candidates) candidate.sentence = sentence;
}
for (const label of [...new Set(data.candidates.map(candidate => candidate.label))].sort())
  $("label").append(new Option(label, label));
for (const label of [...data.labels, ...(IS_ENTITY ? ["O"] : [])].sort())
  $("labels").append(new Option(label));
for (const [id, action] of Object.entries({ ...ON_CANDIDATE, ...ON_PAGE })) {
  // The second half of a double click would decide a candidate that nobody has seen.
  $(id).onclick = event => (id in ON_PAGE || (shown.length && event.detail < 2)) && action();
}
for (const id of ["kind", "label", "state", "grouped"]) $(id).onchange = () => applyFilters();
$("search").oninput = () => applyFilters(null);
$("whole").onchange = window.onresize = redraw;
$("file").onchange = onFile;
$("tree").onclick = $("sentence").onclick = onWord;
$("editor").onsubmit = event => {
  event.preventDefault();
  edit(IS_TREE ? $("new-head").valueAsNumber : undefined, $("new-label").value.trim());
};
$("list").onscroll = drawList;
document.onkeydown = onKey;
// Another tab may be reviewing the same treebank.
window.onstorage = () => {
  loadDecisions();
  select(current);
};
loadDecisions();
applyFilters(data.candidates.find(candidate => !decisionOf(candidate)));
