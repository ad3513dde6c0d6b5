// Compute a sentence's annotation after some decisions, and check it by the same rules as `apply`.
//
// A span is { token_id, last_token_id }, with word ids that count from 1. Candidates and decision rows are
// spans too. The entity functions mirror models/treebank/formats/tag_schemes.py.

const data = JSON.parse(document.getElementById("data").textContent);
const [IS_TREE, IS_ENTITY] = [data.column === "tree", data.column === "ner"];
const LABEL = new RegExp(`^(?:${data.label_pattern})$`, "u");
const TAG = /^(?:O|[BIESLU]-\S+)$/;

const lastOf = row => row.last_token_id ?? row.token_id;
const overlap = (span, other) => span.token_id <= lastOf(other) && other.token_id <= lastOf(span);
const spanOf = (...ids) => ({ token_id: Math.min(...ids), last_token_id: Math.max(...ids) });
const range = (first, last) => Array.from({ length: last - first + 1 }, (_, at) => first + at);

// Returns the shortest span that contains `span` and cuts through none of the `others`.
function widened(span, others) {
  const touched = [span, ...others.filter(other => overlap(other, span))];
  const wider = spanOf(...touched.map(part => part.token_id), ...touched.map(lastOf));
  return lastOf(wider) - wider.token_id > lastOf(span) - span.token_id ? widened(wider, others) : wider;
}

// Returns the entities in a list of tags, as spans with a `type`.
function entitiesOf(tags) {
  const entities = [];
  tags.forEach((tag, at) => {
    const [open, type] = [/^[BI]/.test(tags[at - 1] ?? "") && entities.at(-1), tag.slice(2)];
    if (open && /^[IEL]/.test(tag) && open.type === type) open.last_token_id = at + 1;
    else if (tag !== "O") entities.push({ token_id: at + 1, last_token_id: at + 1, type });
  });
  return entities;
}

// Returns the BIO tags of a sentence of `length` words that has these entities.
function tagsOf(entities, length) {
  const tags = new Array(length).fill("O");
  for (const { token_id, last_token_id, type } of entities) {
    tags.fill(`I-${type}`, token_id, last_token_id)[token_id - 1] = `B-${type}`;
  }
  return tags;
}

// Returns a span's tags as one label: the type of one whole entity, O for no entity, or else all the tags.
function spanLabel(tags) {
  const [first] = entitiesOf(tags);
  if (!first) return "O";
  const isWhole = first.token_id === 1 && first.last_token_id === tags.length;
  return isWhole && !TAG.test(first.type) ? first.type : tags.join(" ");
}

// Converts a label from `spanLabel` back to BIO tags. Returns null if it does not fit `length` words.
function spanTags(label, length) {
  const parts = label.split(" ");
  if (label === "O") return tagsOf([], length);
  if (parts.length === 1 && !TAG.test(label))
    return tagsOf([{ token_id: 1, last_token_id: length, type: label }], length);
  return parts.length === length && parts.every(part => TAG.test(part))
    ? tagsOf(entitiesOf(parts), length)
    : null;
}

// Returns the label of a word, or of a span of entity tags.
function labelAt(labels, span) {
  return IS_ENTITY ? spanLabel(labels.slice(span.token_id - 1, lastOf(span))) : labels[span.token_id - 1];
}

// Returns the fields of a decision row that identify the span and record its audited annotation.
function auditedFields(sentence, span) {
  const at = span.token_id - 1;
  return {
    file: sentence.file,
    sent_id: sentence.sent_id,
    token_id: span.token_id,
    line: sentence.lines[at],
    form: sentence.forms.slice(at, lastOf(span)).join(" "),
    label: labelAt(sentence.labels, span),
    ...(IS_TREE ? { head: sentence.heads[at] } : { column: data.column }),
    ...(IS_ENTITY && { last_token_id: lastOf(span) }),
    ...(sentence.predicate && { predicate: sentence.predicate }),
  };
}

// Returns the head and label that a decision row gives its word. A typed value overrides the suggestion.
function resultOf(row) {
  if (row.decision === "reject") return { head: row.head, label: row.label };
  const suggested = row.decision === "accept" ? row : {};
  return {
    head: row.new_head ?? suggested.suggested_head ?? row.head,
    label: row.new_label ?? suggested.suggested_label ?? row.label,
  };
}

// Returns the sentence's heads and labels after the decision rows, as `apply` would write them.
function annotationAfter(sentence, rows) {
  const [heads, labels] = [[...sentence.heads], [...sentence.labels]];
  for (const row of rows) {
    const [{ head, label }, at, length] = [resultOf(row), row.token_id - 1, lastOf(row) - row.token_id + 1];
    if (IS_TREE) heads[at] = head;
    labels.splice(at, length, ...(IS_ENTITY ? spanTags(label, length) : [label]));
  }
  return { heads, labels };
}

// Returns why `label` is not valid for the span, or null if it is valid.
function labelFault(label, span) {
  if (!LABEL.test(label) || /[\p{C}\p{Zl}\p{Zp}]/u.test(label)) return `“${label}” cannot be a label`;
  const length = lastOf(span) - span.token_id + 1;
  return IS_ENTITY && !spanTags(label, length) ? `“${label}” is neither a type nor ${length} tags` : null;
}

// Returns the label, or an entity type within the label, if the audited files never use it.
function unknownLabel(label, span) {
  const used = IS_ENTITY
    ? entitiesOf(spanTags(label, lastOf(span) - span.token_id + 1)).map(entity => entity.type)
    : [label];
  return used.find(name => !data.labels.includes(name));
}

// Returns why the decision rows would leave an invalid tree, or null. It mirrors `tree_violation` in
// changes.py.
function treeFault(sentence, rows) {
  if (!IS_TREE || sentence.isUnlisted) return null;
  const { heads, labels } = annotationAfter(sentence, rows);
  const beyond = heads.findIndex(head => !(head >= 0 && head <= heads.length));
  if (beyond >= 0)
    return `word ${beyond + 1} has the head ${heads[beyond]}, but the sentence has ${heads.length} words`;
  for (const word of range(1, heads.length)) {
    const path = new Set();
    for (let at = word; at; at = heads[at - 1]) {
      if (path.has(at))
        return `the heads form a cycle: ${[...[...path].slice([...path].indexOf(at)), at].join(" → ")}`;
      path.add(at);
    }
    if (path.size > data.max_depth) return `word ${word} would lie over ${data.max_depth} levels deep`;
  }
  const roots = list => list.filter(head => head === 0).length;
  if (roots(heads) > roots(sentence.heads)) return `the sentence would have ${roots(heads)} roots`;
  const isRoot = label => label.toLowerCase() === "root";
  if (!sentence.heads.some((head, at) => head === 0 && isRoot(sentence.labels[at]))) return null;
  const odd = rows.find(
    ({ decision, token_id }) =>
      decision !== "reject" && (heads[token_id - 1] === 0) !== isRoot(labels[token_id - 1]),
  );
  return odd
    ? `word ${odd.token_id} would have the head ${heads[odd.token_id - 1]} and the label ${labels[odd.token_id - 1]}`
    : null;
}
