// The list of candidates, the one in view, and the keys. Only the rows in sight are in the page.

const ROW_HEIGHT = 28;
const MARKS = { accept: "✓", reject: "✗", edit: "✎" };
const $ = id => document.getElementById(id);
const decisionOf = candidate => decisions.get(candidate.key);
let shown = [];
let current = 0;

function element(name, className, ...children) {
  const node = Object.assign(document.createElement(name), { className });
  node.append(...children);
  return node;
}

function headName(candidate, head) {
  return head ? `“${data.trees[candidate.tree].forms[head - 1]}”` : "the root";
}

function change(candidate) {
  if (candidate.kind === "label") return `${candidate.label} → ${candidate.suggested_label}`;
  return `head ${headName(candidate, candidate.head)} → ${headName(candidate, candidate.suggested_head)}`;
}

function phrase(forms, word, head) {
  return forms.flatMap((form, at) => [at === word ? element("mark", "evidence", form) : at === head ? element("u", "", form) : form, " "]);
}

function applyFilters() {
  const [kind, label, state, was] = [$("kind").value, $("label").value, $("state").value, shown[current]];
  shown = data.candidates.filter(candidate =>
    (!kind || candidate.kind === kind) &&
    (!label || candidate.label === label) &&
    (!state || (state === "flagged" ? candidate.flagged : Boolean(decisionOf(candidate)) === (state === "decided"))));
  if ($("grouped").checked) shown = [...Map.groupBy(shown, candidate => candidate.pattern).values()].flat();
  $("rows").style.height = `${shown.length * ROW_HEIGHT}px`;
  select(shown.indexOf(was));
}

function drawList() {
  const first = Math.floor($("list").scrollTop / ROW_HEIGHT);
  const inSight = shown.slice(first, first + Math.ceil($("list").clientHeight / ROW_HEIGHT) + 1);
  $("rows").replaceChildren(...inSight.map((candidate, offset) => {
    const [at, decision] = [first + offset, decisionOf(candidate)?.decision];
    const cells = [MARKS[decision] ?? "", candidate.score.toFixed(2), candidate.form, change(candidate)];
    const row = element("div", "row", ...cells.map(cell => element("span", "", cell)));
    row.classList.toggle("decided", Boolean(decision));
    row.classList.toggle("first", $("grouped").checked && at > 0 && shown[at - 1].pattern !== candidate.pattern);
    row.style.top = `${at * ROW_HEIGHT}px`;
    return Object.assign(row, { role: "option", ariaSelected: String(at === current), onclick: () => select(at) });
  }));
}

function drawDetail(candidate) {
  const [tree, row] = [data.trees[candidate.tree], decisionOf(candidate)];
  const relabelled = candidate.kind === "head" && candidate.label !== candidate.suggested_label;
  $("proposal").textContent = `“${candidate.form}”: ${change(candidate)}${relabelled ? `, and ${candidate.label} → ${candidate.suggested_label}` : ""}`;
  $("place").textContent = [
    `${current + 1} of ${shown.length}`, `${candidate.file}, line ${candidate.line}`, `sentence ${candidate.sent_id}`,
    `score ${candidate.score.toFixed(3)}`, candidate.flagged ? `flagged: ${candidate.rule.replace("_", " ")}` : "not flagged",
  ].join(" · ");
  $("sentence").replaceChildren(...phrase(tree.forms, candidate.token_id - 1, candidate.head - 1));
  const proposals = [[candidate.suggested_head, candidate.suggested_label, "suggested"]];
  if (row?.decision === "edit") proposals.push([row.new_head, row.new_label, "edited"]);
  const [drawing, x] = drawTree(tree, candidate.token_id - 1, proposals);
  $("tree").replaceChildren(drawing);
  $("tree").scrollLeft = x - $("tree").clientWidth / 2;
  $("verdict").textContent = { accept: "✓ accepted", reject: "✗ rejected", edit: "✎ edited" }[row?.decision] ?? "";
  const alike = shown.filter(other => other.pattern === candidate.pattern);
  $("pattern").textContent = `${candidate.pattern} · ${alike.length} in the list, ${alike.filter(other => !decisionOf(other)).length} undecided`;
  const similar = candidate.similar.map(at => data.snippets[at]).map(({ forms, word, head, sent_id }) =>
    element("li", "", ...phrase(forms, word, head), element("span", "note", `${candidate.suggested_label} · ${sent_id}`)));
  $("similar").replaceChildren(...(similar.length ? similar : [element("li", "note", "The treebank has none.")]));
}

function select(at) {
  current = Math.max(0, Math.min(at, shown.length - 1));
  const [list, top] = [$("list"), current * ROW_HEIGHT];
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
  [$("editor").hidden, $("detail").hidden, $("nothing").hidden] = [true, !shown.length, shown.length > 0];
  $("tally").textContent = `${data.candidates.filter(decisionOf).length} of ${data.candidates.length} decided`;
  drawList();
  if (shown.length) drawDetail(shown[current]);
}

// Settles some candidates, except any whose sentence would then be no tree, and moves on.
function settle(candidates, decision, more) {
  const pending = new Map();
  let [refused, fault] = [0, null];
  for (const candidate of candidates) {
    pending.set(candidate.key, decisionRow(candidate, decision, more));
    const found = decision !== "reject" && treeFault(candidate, pending);
    if (found) {
      [refused, fault] = [refused + 1, found];
      pending.delete(candidate.key);
    }
  }
  warn(refused ? `${refused} not saved: with the sentence's other decisions, that would ${fault}.` : "");
  if (!pending.size) return;
  undoSteps.push([shown[current], record([...pending])]);
  const next = candidates.length > 1 ? shown.findIndex((other, at) => at >= current && !decisionOf(other)) : current + 1;
  select(next < 0 ? current : next);
}

function openEditor() {
  const [candidate, row] = [shown[current], decisionOf(shown[current])];
  $("editor").hidden = false;
  Object.assign($("new-head"), { value: row?.new_head ?? candidate.suggested_head, max: data.trees[candidate.tree].forms.length });
  $("new-label").value = row?.new_label ?? candidate.suggested_label;
  $(candidate.kind === "head" ? "new-head" : "new-label").select();
}

function undo() {
  if (!undoSteps.length) return;
  const [candidate, step] = undoSteps.pop();
  record(step);
  select(shown.includes(candidate) ? shown.indexOf(candidate) : current);
}

const undecidedAlike = () => shown.filter(other => other.pattern === shown[current].pattern && !decisionOf(other));
const ACTIONS = {
  "accept": () => settle([shown[current]], "accept"),
  "reject": () => settle([shown[current]], "reject"),
  "accept-all": () => settle(undecidedAlike(), "accept"),
  "reject-all": () => settle(undecidedAlike(), "reject"),
  "edit": openEditor,
  "clear": () => {
    undoSteps.push([shown[current], record([[shown[current].key]])]);
    select(current);
  },
  "export": exportDecisions,
};
const BUTTON_KEYS = { a: "accept", r: "reject", A: "accept-all", R: "reject-all", e: "edit", u: "clear", x: "export", g: "grouped" };
const MOVES = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20 };

function onKey(event) {
  if (event.key === "Escape") return select(current);
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("#editor:not([hidden]), select")) return;
  // Korean and other layouts give their own letters, and Caps Lock must not settle a whole pattern.
  const letter = /^[a-z]$/i.test(event.key) ? event.key : event.code.match(/^Key(.)$/)?.[1];
  const key = letter ? (event.shiftKey ? letter.toUpperCase() : letter.toLowerCase()) : event.key;
  if (key in MOVES) select(current + MOVES[key]);
  else if (key === "z") undo();
  else if (key in BUTTON_KEYS) $(BUTTON_KEYS[key]).click();
  else return;
  event.preventDefault();
}

for (const neighbours of Map.groupBy(data.candidates, candidate => candidate.tree).values()) {
  for (const candidate of neighbours) Object.assign(candidate, { neighbours, key: keyOf(candidate) });
}
for (const label of [...data.labels].sort()) {
  $("label").append(new Option(label));
  $("labels").append(new Option(label));
}
for (const [id, action] of Object.entries(ACTIONS)) $(id).onclick = () => (shown.length || id === "export") && action();
for (const id of ["kind", "label", "state", "grouped"]) $(id).onchange = applyFilters;
// After a pick with the mouse, the letter keys go back to the review.
for (const id of ["kind", "label", "state"]) {
  $(id).onpointerdown = () => $(id).addEventListener("change", () => $(id).blur(), { once: true });
}
$("editor").onsubmit = event => {
  event.preventDefault();
  settle([shown[current]], "edit", { new_head: $("new-head").valueAsNumber, new_label: $("new-label").value });
};
$("list").onscroll = window.onresize = drawList;
document.onkeydown = onKey;
// Another tab may be reviewing the same treebank.
window.onstorage = () => {
  loadDecisions();
  select(current);
};
loadDecisions();
applyFilters();
select(shown.findIndex(candidate => !decisionOf(candidate)));
