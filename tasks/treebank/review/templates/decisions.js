// Pure functions on decisions, which are held as the rows of a decisions file.
//
// A row gives the new annotation of one word or entity span, or rejects a suggestion. Rows that were made
// together, such as the two rows of a swap, form a unit: each row but the first has the first row's word id
// in `along_with`. A unit is always imported, replaced and removed as a whole.

const sentences = Object.values(data.trees);
const sentenceKey = row => JSON.stringify([row.file, row.sent_id, row.predicate ?? 0]);
const sentencesByKey = Map.groupBy(sentences, sentenceKey);
// The time at which this page's file was written. It orders two audits of the same annotation.
const PAGE_TIME = Date.parse(document.lastModified);

const isChange = row => row.decision !== "reject";
const unitOf = row => row.along_with ?? row.token_id;

// Returns whether the sentence still has the words and the annotation on which the row was decided.
function fitsSentence(row, sentence) {
  if (!(row.token_id >= 1 && row.token_id <= lastOf(row) && lastOf(row) <= sentence.forms.length))
    return false;
  const seen = auditedFields(sentence, row);
  const edges = [sentence.labels[row.token_id - 1], sentence.labels[lastOf(row)]];
  return (
    (!sentence.shares_id || row.line === seen.line) &&
    ["head", "label", "column"].every(name => row[name] === seen[name]) &&
    [seen.form, `'${seen.form}`, seen.form.trim()].includes(row.form) &&
    !(IS_ENTITY && edges.some(tag => tag?.startsWith("I-")))
  );
}

// The page holds only the sentences that have a candidate. Any other sentence that a row names gets a
// placeholder here, which is marked `isUnlisted`.
const placeholders = new Map();

function findSentence(row) {
  const sameId = sentencesByKey.get(sentenceKey(row)) ?? [];
  const found = sameId.find(sentence => fitsSentence(row, sentence));
  if (found || sameId.some(sentence => !sentence.shares_id)) return found;
  // A change to an unlisted sentence cannot be checked, so it holds only if the corpus's annotation is
  // unchanged.
  if (isChange(row) && row.arcs !== data.arcs) return undefined;
  if (!placeholders.has(sentenceKey(row)))
    placeholders.set(sentenceKey(row), { sent_id: row.sent_id, isUnlisted: true });
  return placeholders.get(sentenceKey(row));
}

// Caches a function of one object. The object must never be mutated.
function memoised(compute) {
  const results = new WeakMap();
  return key => (results.has(key) ? results : results.set(key, compute(key))).get(key);
}

// Returns the row's sentence, or undefined if the row does not fit the audited annotation.
const sentenceOf = memoised(findSentence);

// Returns whether the audited files already contain the row's change.
const isApplied = memoised(row => {
  const changed = { ...row, ...resultOf(row) };
  return (
    !sentenceOf(row) &&
    Boolean(sentencesByKey.get(sentenceKey(row))?.some(sentence => fitsSentence(changed, sentence)))
  );
});

// Returns the set of rows for which `passes` is false, together with the other rows of their units.
function failingUnits(rows, passes) {
  const units = Map.groupBy(rows, row => `${sentenceKey(row)} ${unitOf(row)} ${row.arcs}`).values();
  const failing = unit =>
    unit.some(row => row.along_with) && !unit.every(passes) ? unit : unit.filter(row => !passes(row));
  return new Set([...units].flatMap(failing));
}

const isSameSpan = (row, other) => row.token_id === other.token_id && lastOf(row) === lastOf(other);

// Returns whether two rows concern the same words. Line and annotation are compared too, because a
// placeholder can hold rows of several sentences with one id, or of several versions of one word.
function isSamePlace(row, other) {
  if (!isSameSpan(row, other)) return overlap(row, other);
  const isSameLine = !row.line || !other.line || row.line === other.line;
  return isSameLine && row.head === other.head && row.label === other.label;
}

// Returns whether two rows give the same words the same annotation.
function agree(row, other) {
  const [ours, theirs] = [resultOf(row), resultOf(other)];
  const isSameOutcome = ours.head === theirs.head && ours.label === theirs.label;
  return isSameSpan(row, other) && isSamePlace(row, other) && isSameOutcome;
}

const isAmong = (row, rows) => rows.some(other => agree(row, other));
const contradicts = (row, rows) => rows.some(other => isSamePlace(row, other) && !agree(row, other));

// Returns a new decision row for a span of the sentence, with any further fields in `more`.
function decisionRow(sentence, span, decision, more = {}) {
  const { pattern, score } = sentence.candidates.find(candidate => overlap(candidate, span)) ?? {};
  return {
    ...auditedFields(sentence, span),
    decision,
    ...more,
    pattern,
    score,
    arcs: data.arcs,
    page_time: PAGE_TIME,
  };
}

// Returns the rows without every unit that contains a row for which `isHit` is true.
function withoutUnits(rows, isHit) {
  const units = new Set(rows.filter(isHit).map(unitOf));
  return rows.filter(row => !units.has(unitOf(row)));
}

const asUnit = rows => rows.map((row, at) => ({ ...row, along_with: at ? rows[0].token_id : undefined }));

// Returns the row for an accepted suggestion's companion change (`also`), which moves a second word to keep
// the tree valid. Returns null if there is none, or if `rows` already changes that word, as `apply` does.
function companionRow(sentence, row, also, rows) {
  const [, id, head, label] = also?.match(/^(\d+):(\d+):(.+)$/) ?? [];
  const word = { token_id: Number(id) };
  if (row.decision !== "accept" || row.new_head !== undefined || !sentence.forms[id - 1]) return null;
  if (rows.some(other => isChange(other) && overlap(other, word))) return null;
  const more = { new_head: Number(head), new_label: label, along_with: row.token_id };
  return decisionRow(sentence, word, "edit", more);
}

// Returns a sentence's rows after a candidate is accepted or rejected.
function withVerdict(rows, candidate, decision) {
  const { suggested_head, suggested_label, also, sentence } = candidate;
  const more = decision === "accept" ? { suggested_head, suggested_label } : {};
  const verdict = decisionRow(sentence, candidate, decision, more);
  if (isAmong(verdict, rows)) return rows;
  const kept = withoutUnits(rows, row => overlap(row, candidate));
  const second = companionRow(sentence, verdict, also, kept);
  return second ? [...withoutUnits(kept, row => overlap(row, second)), verdict, second] : [...kept, verdict];
}

// Returns the rows that give a span this head and label. If the span already has them, returns rejections of
// the span's candidates.
function editRows(sentence, span, head, label) {
  const seen = auditedFields(sentence, span);
  if (head !== seen.head || label !== seen.label)
    return [decisionRow(sentence, span, "edit", { new_head: head, new_label: label })];
  const candidates = sentence.candidates.filter(candidate => overlap(candidate, span));
  return candidates.map(candidate => decisionRow(sentence, candidate, "reject"));
}

// Returns a sentence's rows after `edits`, each of which is { token_id, head, label }. The edits form one
// unit with the remaining rows of any unit that they partly replace.
function withEdits(sentence, rows, edits) {
  const isEdited = row => edits.some(word => overlap(row, word));
  const others = withoutUnits(rows, isEdited);
  const remains = rows.filter(row => !others.includes(row) && !isEdited(row));
  const added = edits.flatMap(word => editRows(sentence, word, word.head, word.label));
  return [...others, ...asUnit([...added, ...remains])];
}

// Returns a sentence's rows after it gets the entity `tags`, which differ from the current ones only around
// `span`. One new row covers every entity, candidate and earlier row that the span touches, so that no two
// rows overlap.
function withTags(sentence, rows, span, tags) {
  const entities = [sentence.labels, annotationAfter(sentence, rows).labels].flatMap(entitiesOf);
  const whole = widened(span, [...entities, ...sentence.candidates, ...rows]);
  const others = rows.filter(row => !overlap(row, whole));
  return [...others, ...editRows(sentence, whole, undefined, labelAt(tags, whole))];
}

// Returns the rows in `before` that no longer hold in `after`. An entity edit still holds while the words
// that it changed keep their tags, so that a candidate's entities can be edited one at a time.
function replacedRows(sentence, before, after) {
  const gone = before.filter(row => !isAmong(row, after));
  if (!IS_ENTITY) return gone;
  const [old, now] = [before, after].map(rows => annotationAfter(sentence, rows).labels);
  const isLost = id => old[id - 1] !== sentence.labels[id - 1] && old[id - 1] !== now[id - 1];
  return gone.filter(row => row.decision !== "edit" || range(row.token_id, lastOf(row)).some(isLost));
}
