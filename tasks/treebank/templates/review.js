// The list of candidates, its filters, and the verdicts. Only the rows in sight are in the page.

const ROW_HEIGHT = 28;
const MARKS = { accept: "✓", reject: "✗", edit: "✎" };
const $ = id => document.getElementById(id);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
// A word that runs right to left must not reorder the arrows and labels around it.
const isolated = text => (data.right_to_left ? `\u2068${text}\u2069` : text);
const searchable = text => text.normalize("NFC").toLowerCase();
const STATES = {
  undecided: candidate => !decisionOf(candidate),
  decided: candidate =>
    decisionOf(candidate) ||
    (otherEdits(candidate.sentence).length && candidate === candidate.sentence.candidates[0]),
  flagged: candidate => candidate.flagged,
  conflicts: candidate => candidate.sentence.theirs.length && candidate === conflictPlace(candidate.sentence),
};
let shown = [];
let current = 0;

function element(name, className, ...children) {
  const node = Object.assign(document.createElement(name), { className });
  node.append(...children);
  return node;
}

function tell(message, isWarning = false) {
  Object.assign($("warning"), {
    textContent: message,
    title: message,
    className: message && isWarning ? "bad" : "",
  });
}

// The changes to words that are no candidates.
const otherEdits = ({ rows, candidates }) => rows.filter(row => !candidates.some(one => overlap(one, row)));
const conflictPlace = ({ candidates, theirs }) =>
  candidates.find(one => theirs.some(row => overlap(row, one))) ?? candidates[0];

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
  // The very id or word comes before the sentences that only have it somewhere.
  const isExact = ({ sent_id, form }) => [sent_id, form].map(searchable).includes(query);
  if (query) shown.sort((a, b) => isExact(b) - isExact(a));
  if ($("grouped").checked) shown = [...Map.groupBy(shown, candidate => candidate.pattern).values()].flat();
  $("rows").style.height = `${shown.length * ROW_HEIGHT}px`;
  select(shown.indexOf(wanted));
}

function showOnly(state, wanted = null) {
  [$("kind").value, $("label").value, $("search").value, $("state").value] = ["", "", "", state];
  applyFilters(wanted);
}

function drawList() {
  const first = Math.floor($("list").scrollTop / ROW_HEIGHT);
  const inSight = shown.slice(first, first + Math.ceil($("list").clientHeight / ROW_HEIGHT) + 1);
  $("rows").replaceChildren(
    ...inSight.map((candidate, offset) => {
      const [at, decision] = [first + offset, decisionOf(candidate)?.decision];
      const cells = [
        STATES.conflicts(candidate) ? "⚠" : (MARKS[decision] ?? ""),
        candidate.score.toFixed(2),
        candidate.form,
        change(candidate),
      ];
      const row = element("div", "row", ...cells.map(cell => element("span", "", cell)));
      row.classList.toggle("decided", Boolean(decision));
      row.classList.toggle(
        "first",
        $("grouped").checked && at > 0 && shown[at - 1].pattern !== candidate.pattern,
      );
      row.style.top = `${at * ROW_HEIGHT}px`;
      return Object.assign(row, {
        role: "option",
        ariaSelected: String(at === current),
        onclick: () => goTo(at),
      });
    }),
  );
}

function redraw() {
  [$("detail").hidden, $("nothing").hidden] = [!shown.length, shown.length > 0];
  const conflicts = sentences.filter(sentence => sentence.theirs.length).length;
  const others = sentences.flatMap(otherEdits).length;
  $("tally").textContent = [
    `${data.candidates.filter(decisionOf).length} of ${data.candidates.length} decided`,
    others && counted(others, "other edit"),
    conflicts && counted(conflicts, "conflict"),
  ]
    .filter(Boolean)
    .join(", ");
  drawList();
  if (shown.length) drawDetail(shown[current]);
}

function select(at) {
  if (draft) tell("The unfinished edit was dropped.");
  current = Math.max(0, Math.min(at, shown.length - 1));
  const [list, top, { token_id, last_token_id } = {}] = [$("list"), current * ROW_HEIGHT, shown[current]];
  [draft, selected, anchor] = [null, { token_id, last_token_id }, token_id];
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
  redraw();
}

function goTo(at) {
  tell("");
  select(at);
}

const VERDICTS = { accept: "acceptance", reject: "rejection" };

function settle(decision) {
  const candidate = shown[current];
  const what = `the ${VERDICTS[decision]} of ${quoted(candidate.sentence, candidate)}`;
  if (propose(what, withVerdict(rowsInView(), candidate, decision))) select(current + 1);
}

// Settles the undecided of a pattern, except any whose sentence would then be no tree.
function settlePattern(decision) {
  const alike = shown.filter(other => other.pattern === shown[current].pattern && !decisionOf(other));
  const [states, faults] = [new Map(), []];
  for (const candidate of alike) {
    const { sentence } = candidate;
    const rows = withVerdict(states.get(sentence)?.rows ?? sentence.rows, candidate, decision);
    const fault = treeFault(sentence, rows);
    fault ? faults.push(fault) : states.set(sentence, { rows });
  }
  const what = `the ${VERDICTS[decision]} of ${counted(alike.length - faults.length, "candidate")}`;
  tell(
    faults.length
      ? `${faults.length} not saved, because of their sentences' other decisions: ${faults[0]}.`
      : `Saved ${what}.`,
    faults.length,
  );
  if (states.size) record(what, shown[current], { states: [...states] });
  const next = shown.findIndex((other, at) => at >= current && !decisionOf(other));
  select(next < 0 ? current : next);
}

function travel(direction) {
  const step = !draft && retrace(direction);
  if (!step) return draft ? select(current) : tell(`There is nothing to ${direction}.`);
  if (step.candidate && !shown.includes(step.candidate)) showOnly("", step.candidate);
  select(shown.indexOf(step.candidate));
  tell(`${direction === "undo" ? "Undid" : "Redid"} ${step.what}.`);
}

function resolveConflict(what, rows) {
  if (propose(what, rows, { theirs: [] }) && $("state").value === "conflicts") {
    sentences.some(sentence => sentence.theirs.length) ? applyFilters() : showOnly("", shown[current]);
  }
}
