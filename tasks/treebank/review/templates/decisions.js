// Decisions, as the rows of a decisions file. Nothing here changes the page's state.
//
// A row gives the new annotation of one word, or of one span of entities, or rejects a suggestion.
// Rows that were made together, such as the two of a swap, are a unit: all but one name that one's word in
// `along_with`. A unit is imported, replaced and taken back whole.

const sentences = Object.values(data.trees);
const nameOf = row => JSON.stringify([row.file, row.sent_id, row.predicate ?? 0]);
const byName = Map.groupBy(sentences, nameOf);
// When this page's file was written. It tells a later audit from an earlier one of the same annotation.
const PAGE_TIME = Date.parse(document.lastModified);

const isChange = row => row.decision !== "reject";
const unitOf = row => row.along_with ?? row.token_id;

// Whether the sentence has the words and the annotation that the row was decided on.
function isAbout(row, sentence) {
  if (!(row.token_id >= 1 && row.token_id <= lastOf(row) && lastOf(row) <= sentence.forms.length))
    return false;
  const seen = about(sentence, row);
  const edges = [sentence.labels[row.token_id - 1], sentence.labels[lastOf(row)]];
  return (
    (!sentence.shares_id || row.line === seen.line) &&
    ["head", "label", "column"].every(name => row[name] === seen[name]) &&
    [seen.form, `'${seen.form}`, seen.form.trim()].includes(row.form) &&
    !(IS_ENTITY && edges.some(tag => tag?.startsWith("I-")))
  );
}

// The page has only the sentences with a candidate. Each other one that a row names gets a stand-in.
const standIns = new Map();

function findSentence(row) {
  const namesakes = byName.get(nameOf(row)) ?? [];
  const found = namesakes.find(sentence => isAbout(row, sentence));
  if (found || namesakes.some(sentence => !sentence.shares_id)) return found;
  // A change that cannot be checked here holds only for the annotation that it was made on.
  if (isChange(row) && row.arcs !== data.arcs) return undefined;
  if (!standIns.has(nameOf(row))) standIns.set(nameOf(row), { sent_id: row.sent_id, isUnlisted: true });
  return standIns.get(nameOf(row));
}

// For a function of one object that is never changed in place.
function memoised(compute) {
  const results = new WeakMap();
  return key => (results.has(key) ? results : results.set(key, compute(key))).get(key);
}

// The row's sentence, or undefined if the row does not fit the audited annotation.
const sentenceOf = memoised(findSentence);

// Whether the audited annotation already has the row's change.
const isApplied = memoised(row => {
  const changed = { ...row, ...outcome(row) };
  return !sentenceOf(row) && Boolean(byName.get(nameOf(row))?.some(sentence => isAbout(changed, sentence)));
});

// The rows that fail a test, and the rest of their units.
function failingUnits(rows, passes) {
  const units = Map.groupBy(rows, row => `${nameOf(row)} ${unitOf(row)} ${row.arcs}`).values();
  const failing = unit =>
    unit.some(row => row.along_with) && !unit.every(passes) ? unit : unit.filter(row => !passes(row));
  return new Set([...units].flatMap(failing));
}

const isSameSpan = (row, other) => row.token_id === other.token_id && lastOf(row) === lastOf(other);

// A stand-in may have rows about several sentences of one id, or about several states of one word.
function isSamePlace(row, other) {
  if (!isSameSpan(row, other)) return overlap(row, other);
  const isSameLine = !row.line || !other.line || row.line === other.line;
  return isSameLine && row.head === other.head && row.label === other.label;
}

function agree(row, other) {
  const [ours, theirs] = [outcome(row), outcome(other)];
  const isSameOutcome = ours.head === theirs.head && ours.label === theirs.label;
  return isSameSpan(row, other) && isSamePlace(row, other) && isSameOutcome;
}

const isAmong = (row, rows) => rows.some(other => agree(row, other));
const contradicts = (row, rows) => rows.some(other => isSamePlace(row, other) && !agree(row, other));

function decisionRow(sentence, span, decision, more = {}) {
  const { pattern, score } = sentence.candidates.find(candidate => overlap(candidate, span)) ?? {};
  return {
    ...about(sentence, span),
    decision,
    ...more,
    pattern,
    score,
    arcs: data.arcs,
    page_time: PAGE_TIME,
  };
}

// The rows, less the units that have a row for which `isHit` holds.
function withoutUnits(rows, isHit) {
  const units = new Set(rows.filter(isHit).map(unitOf));
  return rows.filter(row => !units.has(unitOf(row)));
}

const asUnit = rows => rows.map((row, at) => ({ ...row, along_with: at ? rows[0].token_id : undefined }));

// Some suggestions move a second word, so that the sentence stays a tree. Gives that word's row, if any.
// As in `apply`, a change that the second word has among `rows` outranks it.
function secondChange(sentence, row, also, rows) {
  const [, id, head, label] = also?.match(/^(\d+):(\d+):(.+)$/) ?? [];
  const word = { token_id: Number(id) };
  if (row.decision !== "accept" || row.new_head !== undefined || !sentence.forms[id - 1]) return null;
  if (rows.some(other => isChange(other) && overlap(other, word))) return null;
  const more = { new_head: Number(head), new_label: label, along_with: row.token_id };
  return decisionRow(sentence, word, "edit", more);
}

// A sentence's rows once a candidate is accepted or rejected.
function withVerdict(rows, candidate, decision) {
  const { suggested_head, suggested_label, also, sentence } = candidate;
  const more = decision === "accept" ? { suggested_head, suggested_label } : {};
  const verdict = decisionRow(sentence, candidate, decision, more);
  if (isAmong(verdict, rows)) return rows;
  const kept = withoutUnits(rows, row => overlap(row, candidate));
  const second = secondChange(sentence, verdict, also, kept);
  return second ? [...withoutUnits(kept, row => overlap(row, second)), verdict, second] : [...kept, verdict];
}

// The rows that give a span this annotation. If it has that already, its candidates are rejected.
function editRows(sentence, span, head, label) {
  const seen = about(sentence, span);
  if (head !== seen.head || label !== seen.label)
    return [decisionRow(sentence, span, "edit", { new_head: head, new_label: label })];
  const candidates = sentence.candidates.filter(candidate => overlap(candidate, span));
  return candidates.map(candidate => decisionRow(sentence, candidate, "reject"));
}

// A sentence's rows once some words have each a new { token_id, head, label }. These edits are one unit with
// what remains of the units that they cut into.
function withEdits(sentence, rows, edits) {
  const isEdited = row => edits.some(word => overlap(row, word));
  const others = withoutUnits(rows, isEdited);
  const remains = rows.filter(row => !others.includes(row) && !isEdited(row));
  const added = edits.flatMap(word => editRows(sentence, word, word.head, word.label));
  return [...others, ...asUnit([...added, ...remains])];
}

// A sentence's rows once it has these entity tags, which differ from the present ones only around `span`.
// One row covers every entity, candidate and earlier row that the span touches, so that no two rows overlap.
function withTags(sentence, rows, span, tags) {
  const entities = [sentence.labels, written(sentence, rows).labels].flatMap(entitiesOf);
  const whole = widened(span, [...entities, ...sentence.candidates, ...rows]);
  const others = rows.filter(row => !overlap(row, whole));
  return [...others, ...editRows(sentence, whole, undefined, labelAt(tags, whole))];
}

// Those of a sentence's rows `before` that no longer hold `after`. An edit of entities holds for as long as
// the words that it changed keep their tags, so a candidate's entities can be edited one by one.
function replacedRows(sentence, before, after) {
  const gone = before.filter(row => !isAmong(row, after));
  if (!IS_ENTITY) return gone;
  const [old, now] = [before, after].map(rows => written(sentence, rows).labels);
  const isLost = id => old[id - 1] !== sentence.labels[id - 1] && old[id - 1] !== now[id - 1];
  return gone.filter(row => row.decision !== "edit" || range(row.token_id, lastOf(row)).some(isLost));
}
