// Change any word of the sentence in view. Changes that leave it no tree are held until further ones mend it.

let selected = { token_id: 1 };
// The word that was last clicked.
let anchor = 1;
let draft = null;
const rowsInView = () => draft ?? shown[current].sentence.rows;
const quoted = (sentence, span) => `“${isolated(about(sentence, span).form)}”`;

// Saves the rows of the sentence in view if `apply` would take them, and says whether it did.
function propose(what, rows, more = {}) {
  const candidate = shown[current];
  const fault = treeFault(candidate.sentence, rows);
  draft = fault ? rows : null;
  tell(fault ? `Not saved: ${fault}. Change another word to finish, or press Esc.` : "", true);
  if (!fault) record(what, candidate, { states: [[candidate.sentence, { rows, ...more }]] });
  redraw();
  return !fault;
}

// A word that is put back as it was is a rejection if it was a candidate, and else no decision.
function withEdit(sentence, rows, span, head, label) {
  const [seen, others] = [about(sentence, span), rows.filter(row => !overlap(row, span))];
  if (head !== seen.head || label !== seen.label)
    return [...others, decisionRow(sentence, span, "edit", { new_head: head, new_label: label })];
  return [
    ...others,
    ...sentence.candidates.filter(one => overlap(one, span)).map(one => decisionRow(sentence, one, "reject")),
  ];
}

// The shortest span around this one that cuts none of the others.
function widened(span, others) {
  const touched = [span, ...others.filter(other => overlap(other, span))];
  const wider = spanOf(...touched.map(one => one.token_id), ...touched.map(lastOf));
  return lastOf(wider) - wider.token_id > lastOf(span) - span.token_id ? widened(wider, others) : wider;
}

// The decision covers every entity and every other decision that the span touches. Those entities go.
function withEntity(sentence, rows, span, label) {
  const entities = entitiesOf(written(sentence, rows).labels);
  const tags = tagsOf(
    entities.filter(entity => !overlap(entity, span)),
    sentence.forms.length,
  );
  const length = lastOf(span) - span.token_id + 1;
  tags.splice(span.token_id - 1, length, ...spanTags(label, length));
  const others = [...entities, ...entitiesOf(sentence.labels), ...rows];
  const whole = widened(span, others);
  return withEdit(sentence, rows, whole, undefined, labelAt(tags, whole));
}

function nearestLabel(label) {
  const letters = text => [...text.toLowerCase()].sort();
  const likeness = other => {
    const left = letters(other);
    const shared = letters(label).filter(
      letter => left.includes(letter) && left.splice(left.indexOf(letter), 1),
    );
    return shared.length / Math.max(label.length, other.length);
  };
  const [best] = data.labels.toSorted((a, b) => likeness(b) - likeness(a));
  return best && likeness(best) >= 0.6 ? best : null;
}

function edit(head, label) {
  const { sentence } = shown[current];
  const fault = labelFault(label, selected);
  if (fault) return tell(`Not saved: ${fault}.`, true);
  if (IS_ENTITY && /^[IEL]-/.test(label))
    return tell("Not saved: to stretch an entity, click it and Shift-click its new end.", true);
  const unknown = unknownLabel(label, selected);
  if (unknown && !$("is-new").checked) {
    const hint = nearestLabel(unknown) ? ` Did you mean “${nearestLabel(unknown)}”?` : "";
    return tell(
      `Not saved: no word has the label “${unknown}”.${hint} If it is right, tick “new label”.`,
      true,
    );
  }
  document.activeElement.blur();
  const rows = IS_ENTITY
    ? withEntity(sentence, rowsInView(), selected, label)
    : withEdit(sentence, rowsInView(), selected, head, label);
  propose(`the edit of ${quoted(sentence, selected)}`, rows);
}

// The word takes its head's place in the tree, and the head hangs from it by the label that the word had.
function swap() {
  const [{ sentence }, id] = [shown[current], selected.token_id];
  const { heads, labels } = written(sentence, rowsInView());
  const head = heads[id - 1];
  if (!IS_TREE || !sentence.forms[head - 1]) return tell("This word has no head to swap with.", true);
  const raised = withEdit(sentence, rowsInView(), selected, heads[head - 1], labels[head - 1]);
  selected = { token_id: head };
  const rows = withEdit(sentence, raised, selected, id, labels[id - 1]);
  const what = `the swap of ${quoted(sentence, { token_id: id })} and ${quoted(sentence, selected)}`;
  propose(
    what,
    rows.map(row => (row.token_id === head ? { ...row, along_with: id } : row)),
  );
}

// A word of an entity stands for all of it. With Shift, a word becomes the selected word's head, or an end of the span.
function pick(id, withShift) {
  const { sentence } = shown[current];
  if (!sentence.forms[id - 1]) return;
  const word = { token_id: id };
  if (withShift && IS_TREE) return edit(id, $("new-label").value.trim());
  if (withShift && IS_ENTITY) {
    selected = overlap(selected, word) ? spanOf(anchor, id) : spanOf(id, selected.token_id, lastOf(selected));
  } else {
    const entities = IS_ENTITY ? entitiesOf(written(sentence, rowsInView()).labels) : [];
    [selected, anchor] = [entities.find(entity => overlap(entity, word)) ?? word, id];
  }
  redraw();
}

// Takes back the selected word's decision, or else the candidate's, with any change that came along with it.
function undecide() {
  const [candidate, rows] = [shown[current], rowsInView()];
  const row = [selected, candidate].map(span => rows.find(one => overlap(one, span))).find(Boolean);
  if (!row) return tell("Nothing is decided here.");
  const span = row.along_with ? { token_id: row.along_with } : row;
  propose(`the clearing of ${quoted(candidate.sentence, span)}`, without(rows, span));
}

function drawEditor(sentence, { heads, labels }) {
  $("selection").textContent = `${selected.token_id} ${quoted(sentence, selected)}`;
  $("new-head").value = IS_TREE ? heads[selected.token_id - 1] : 0;
  $("new-head").max = sentence.forms.length;
  const tags = labels.slice(selected.token_id - 1, lastOf(selected));
  $("new-label").value = IS_ENTITY ? spanLabel(tags) : tags[0];
  $("is-new").checked = false;
}
