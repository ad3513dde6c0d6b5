// The page's entry point: the list and its filters, the reviewer's actions, and their buttons and keys.

const STATES = { unlabelled: verdict => !labelOf(verdict), labelled: labelOf, overruled: isOverruled };
const OPPOSITE = { CORRECT: "INCORRECT", INCORRECT: "CORRECT" };

function showMessage(message, isWarning = false) {
  $("warning").textContent = message;
  $("warning").classList.toggle("bad", isWarning);
}

const shownColumns = ({ columns }) =>
  Object.entries(columns)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]);

function searchedText(verdict) {
  const texts = [verdict.id, verdict.claim, verdict.question ?? "", ...shownColumns(verdict).map(([, text]) => text)];
  return (verdict.searched ??= texts.map(searchable).join("\n"));
}

// Lists the verdicts that pass the filters, and goes to `wanted`, or else to the first that has no label.
function applyFilters(wanted = null) {
  const [kind, state, query] = [$("verdict").value, STATES[$("state").value], searchable($("search").value.trim())];
  const error = $("error").value;
  const groups = FILTERS.filter(filter => filter.id.startsWith("by")).map(filter => filter.value);
  const ordered = data.orders[$("order").value || "even"]?.map(at => data.verdicts[at]) ?? data.verdicts;
  shown = ordered.filter(
    verdict =>
      (!kind || [verdict.label, verdict.error_type].includes(kind)) &&
      (!state || state(verdict)) &&
      (!error || verdict.wrong_words.includes(error)) &&
      groups.every((group, at) => !group || verdict.groups[at] === group) &&
      (!query || searchedText(verdict).includes(query)),
  );
  if (query) shown.sort((a, b) => (searchable(b.id) === query) - (searchable(a.id) === query));
  saveFilters();
  goTo(wanted ? shown.indexOf(wanted) : query ? 0 : shown.findIndex(STATES.unlabelled));
}

function verdictRow(verdict) {
  const mark = labelOf(verdict) ? (isOverruled(verdict) ? "✗" : "✓") : "";
  const row = rowOfCells([mark, verdict.score.toFixed(2), verdict.claim.slice(0, 120)]);
  row.classList.toggle("decided", Boolean(mark));
  row.classList.toggle("fails", verdict.label === "INCORRECT");
  return row;
}

const drawList = () => drawRows(verdictRow, goTo);

function drawDetail(verdict) {
  const label = labelOf(verdict)?.label;
  const draw = (id, name, text) =>
    Object.assign($(id), { textContent: text, className: name === "CORRECT" ? "good" : "bad" });
  const type = verdict.error_type ? `, ${verdict.error_type}` : "";
  draw("checked", verdict.label, `Checker: ${verdict.label} ${verdict.score.toFixed(2)}${type}`);
  draw("labelled", label, label ? `You: ${label}` : "");
  const columns = shownColumns(verdict).map(([name, text]) => `${name}: ${text}`);
  const place = [`${current + 1} of ${shown.length}`, `id ${verdict.id}`, ...columns];
  $("place").textContent = $("place").title = place.join(" · ");
  drawTexts(verdict);
}

function redraw() {
  [$("detail").hidden, $("nothing").hidden] = [!shown.length, shown.length > 0];
  const labelled = distinctVerdicts.filter(labelOf);
  const wrong = labelled.filter(verdict => labelOf(verdict).label === "INCORRECT").length;
  const kinds = `${labelled.length - wrong} CORRECT, ${wrong} INCORRECT`;
  $("tally").textContent = `${labelled.length} labelled: ${kinds}; ${labelled.filter(isOverruled).length} overruled`;
  drawList();
  if (shown.length) drawDetail(shown[current]);
}

function goTo(at) {
  setCurrent(at);
  [words, selection] = [shown.length ? wordsOf(shown[current].claim) : [], null];
  $("answer-pane").scrollTop = $("source").scrollTop = 0;
  showMessage("");
  redraw();
}

// Labels the current answer, and moves on. Its marked spans stay while it is INCORRECT.
function decide(label) {
  const verdict = shown[current];
  const spans = labelOf(verdict)?.spans ?? [];
  const isLast = current === shown.length - 1;
  setLabel(verdict, { label, spans: label === "INCORRECT" ? spans : [] });
  goTo(current + 1);
  if (label === "CORRECT" && spans.length) showMessage("Your marks were removed. To have them back, press z.");
  else if (isLast) showMessage("That was the last answer in the list.");
}

// Marks the selected words as wrong, which labels the answer INCORRECT. On words that are marked already,
// removes the mark.
function markSelection() {
  selectDraggedWords();
  const [verdict, span] = [shown[current], selectedSpan()];
  if (!span) return showMessage("Select the wrong words first, with the mouse or with h, l and Shift.", true);
  const marked = labelOf(verdict)?.spans ?? [];
  const touched = marked.filter(other => spansOverlap(other, span));
  const isMarked = touched.some(other => other[0] <= span[0] && span[1] <= other[1]);
  const edges = [span, ...touched].flat();
  const added = isMarked ? [] : [[Math.min(...edges), Math.max(...edges)]];
  const spans = [...marked.filter(other => !touched.includes(other)), ...added].sort((a, b) => a[0] - b[0]);
  setLabel(verdict, { label: "INCORRECT", spans });
  selection = null;
  showMessage(isMarked ? "Removed the mark." : "Marked, and labelled INCORRECT. Mark more words, or press j.");
  redraw();
}

function unlabel() {
  if (!labelOf(shown[current])) return showMessage("This answer has no label.");
  setLabel(shown[current], null);
  showMessage("Removed your label. To have it back, press z.");
  redraw();
}

function undo() {
  const verdict = undoLabel();
  if (!verdict) return showMessage("There is nothing to undo.");
  if (!shown.includes(verdict)) for (const filter of FILTERS.slice(1)) filter.value = "";
  if (shown.includes(verdict)) goTo(shown.indexOf(verdict));
  else applyFilters(verdict);
  showMessage("Undid the last change to this answer.");
}

function exportAndReport() {
  const rows = exportLabels();
  if (!rows.length) return showMessage("There is nothing to export until you label an answer.", true);
  const hasBoth = new Set(rows.map(row => row.label)).size > 1;
  const next = hasBoth
    ? "Next: silversmith factcheck calibrate labels.jsonl"
    : `All are ${rows[0].label}, and calibrating needs both labels.`;
  showMessage(`Exported ${counted(rows.length, "label")}. ${next}`, !hasBoth);
}

const ON_ANSWER = {
  agree: () => decide(shown[current].label),
  overrule: () => decide(OPPOSITE[shown[current].label]),
  mark: markSelection,
  clear: unlabel,
};
const BUTTON_KEYS = { a: "agree", r: "overrule", m: "mark", u: "clear", z: "undo", x: "export", o: "toggle-overview" };

function onKey(event) {
  const isInField = event.target.matches("select, #search");
  if (event.key === "Escape" || (event.key === "Enter" && isInField)) {
    event.preventDefault();
    event.target.blur();
    if (!isInField) goTo(current);
  } else if (event.target.matches(".pane") && /^(Arrow(Up|Down)|Page)/.test(event.key)) {
    // These keys scroll a text that has the focus.
  } else if (!isInField) {
    onShortcut(event, BUTTON_KEYS, goTo, (side, withShift) => {
      if (shown.length) moveSelection(shown[current], side, withShift);
      redraw();
    });
  }
}

for (const [id, action] of Object.entries(ON_ANSWER)) {
  // Ignore the second click of a double click, which would label the next answer unseen.
  $(id).onclick = event => void (shown.length && event.detail < 2 && action());
}
$("undo").onclick = undo;
$("export").onclick = exportAndReport;
$("answer").onclick = ({ target, shiftKey }) => {
  // Dragged words are left to the browser's own selection until they are marked, so that they can be copied.
  if (!target.piece || (!shiftKey && !getSelection().isCollapsed)) return;
  getSelection().removeAllRanges();
  selectClickedWord(shown[current], target, shiftKey);
  redraw();
};
$("overview").onclick = ({ target }) => {
  const { filter, value } = target.closest("[data-filter]")?.dataset ?? {};
  if (!filter) return;
  for (const other of FILTERS.slice(1)) other.value = "";
  $(filter).value = value;
  applyFilters();
};
$("list").onscroll = $("overview").ontoggle = window.onresize = drawList;
document.onkeydown = onKey;
window.onstorage = ({ key, newValue }) => {
  adoptLabel(key, newValue);
  redraw();
};
window.onbeforeunload = event => void (unsaved.size && event.preventDefault());
loadLabels();
connectFilters(() => applyFilters());
applyFilters();
