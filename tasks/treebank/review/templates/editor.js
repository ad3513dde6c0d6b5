// Select any word or span of the sentence in view, and change it.

let selected = { token_id: 1 };
// The word that was last clicked.
let anchor = 1;
// Whether Shift has moved an end of the selected span since then.
let isReshaped = false;
// The head and the label that the editor was drawn with.
let offered = "";

const typedValues = () => `${$("new-head").value} ${$("new-label").value.trim()}`;
const hasUnsavedEdit = () => shown.length > 0 && (isReshaped || typedValues() !== offered);

const entitiesInView = () =>
  IS_ENTITY ? entitiesOf(written(shown[current].sentence, rowsInView()).labels) : [];
const clickedEntity = () => entitiesInView().find(entity => overlap(entity, { token_id: anchor }));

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

// The sentence's tags once the selected span has this label. O takes the span's words out of their entities.
// Any other label makes the span the new extent of the entity that was clicked. Other entities keep the rest of
// their words.
function tagsWith(label) {
  const clicked = label !== "O" && clickedEntity();
  const remains = entitiesInView()
    .filter(entity => entity.token_id !== clicked?.token_id)
    .flatMap(entity => [
      { ...entity, last_token_id: Math.min(entity.last_token_id, selected.token_id - 1) },
      { ...entity, token_id: Math.max(entity.token_id, lastOf(selected) + 1) },
    ])
    .filter(entity => entity.token_id <= entity.last_token_id);
  const length = lastOf(selected) - selected.token_id + 1;
  const tags = tagsOf(remains, shown[current].sentence.forms.length);
  return tags.toSpliced(selected.token_id - 1, length, ...spanTags(label, length));
}

// Why the typed label cannot be saved, or null.
function typedLabelFault(label) {
  const fault = labelFault(label, selected);
  if (fault) return `${fault}.`;
  if (IS_ENTITY && /^[IEL]-/.test(label))
    return "to stretch an entity, click it and Shift-click its new end.";
  const unknown = unknownLabel(label, selected);
  if (!unknown || $("is-new").checked) return null;
  const hint = nearestLabel(unknown) ? ` Did you mean “${nearestLabel(unknown)}”?` : "";
  return `no word has the label “${unknown}”.${hint} If it is right, tick “new label”.`;
}

// A known type is a type, even if it looks like a tag, as E-MAIL does.
function spelledOut(typed) {
  if (!IS_ENTITY || !data.labels.includes(typed)) return typed;
  const length = lastOf(selected) - selected.token_id + 1;
  return spanLabel(tagsOf([{ token_id: 1, last_token_id: length, type: typed }], length));
}

function edit(head, typed) {
  const label = spelledOut(typed);
  const fault = typedLabelFault(label);
  if (fault) return tell(`Not saved: ${fault}`, true);
  document.activeElement.blur();
  const [{ sentence }, before] = [shown[current], rowsInView()];
  const rows = IS_ENTITY
    ? withTags(sentence, before, selected, tagsWith(label))
    : withEdits(sentence, before, [{ token_id: selected.token_id, head, label }]);
  const isUnchanged = JSON.stringify(written(sentence, rows)) === JSON.stringify(written(sentence, before));
  const isDecided = before.some(row => overlap(row, selected));
  if (isUnchanged && (isDecided || rows.length === before.length)) return tell("Nothing has changed.");
  propose(`the edit of ${quoted(sentence, selected)}`, rows, {
    isMeant: row => overlap(row, { token_id: anchor }),
    note: isUnchanged ? "Saved as it was, so the suggestion is rejected." : "",
  });
}

// The word takes its head's place in the tree, and the head hangs from it by the label that the word had.
function swap() {
  const [{ sentence }, id] = [shown[current], selected.token_id];
  const { heads, labels } = written(sentence, rowsInView());
  const head = heads[id - 1];
  if (!IS_TREE || !sentence.forms[head - 1] || head === id)
    return tell("This word has no head to swap with.", true);
  const raised = { token_id: id, head: heads[head - 1], label: labels[head - 1] };
  const lowered = { token_id: head, head: id, label: labels[id - 1] };
  const what = `the swap of ${quoted(sentence, raised)} and ${quoted(sentence, lowered)}`;
  propose(what, withEdits(sentence, rowsInView(), [raised, lowered]), { andThen: () => selectWord(head) });
}

function selectWord(id) {
  [selected, anchor, isReshaped] = [{ token_id: id }, id, false];
  redraw();
}

// With Shift, a word becomes the selected word's head, or an end of the span.
function pick(id, withShift) {
  if (!shown[current].sentence.forms[id - 1]) return;
  withdrawQuestion();
  if (withShift && IS_TREE) return edit(id, $("new-label").value.trim());
  if (!(withShift && IS_ENTITY)) return selectWord(id);
  const isWithin = overlap(selected, { token_id: id });
  selected = isWithin ? spanOf(anchor, id) : spanOf(id, selected.token_id, lastOf(selected));
  isReshaped = true;
  redraw();
}

// Unless Shift has reshaped it, the selection has whole entities.
function settleSelection() {
  if (IS_ENTITY && !isReshaped) selected = widened(selected, entitiesInView());
}

// A reshaped span is offered the type of the entity that was clicked, or else of the first that it touches.
function offeredLabel(labels) {
  if (!isReshaped) return labelAt(labels, selected);
  return (clickedEntity() ?? entitiesInView().find(entity => overlap(entity, selected)))?.type ?? "O";
}

function drawEditor(sentence, { heads, labels }) {
  $("selection").textContent = `${selected.token_id} ${quoted(sentence, selected)}`;
  $("new-head").value = IS_TREE ? heads[selected.token_id - 1] : 0;
  $("new-head").max = sentence.forms.length;
  $("new-label").value = offeredLabel(labels);
  $("is-new").checked = false;
  offered = typedValues();
}
