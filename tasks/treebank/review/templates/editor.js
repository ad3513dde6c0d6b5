// The editor, in which the reviewer selects any word or span of the current sentence and changes it.

let selected = { token_id: 1 };
// The id of the word that was last clicked.
let anchor = 1;
// Whether a Shift-click has moved an end of the selected span since that click.
let isReshaped = false;
// The head and label that the editor's fields were filled with, for detecting unsaved changes.
let offered = "";

const typedValues = () => `${$("new-head").value} ${$("new-label").value.trim()}`;
const hasUnsavedEdit = () => shown.length > 0 && (isReshaped || typedValues() !== offered);

const entitiesInView = () =>
  IS_ENTITY ? entitiesOf(annotationAfter(shown[current].sentence, rowsInView()).labels) : [];
const clickedEntity = () => entitiesInView().find(entity => overlap(entity, { token_id: anchor }));

// Returns the known label that shares the most letters with a mistyped label, or null if none is close.
function nearestLabel(label) {
  const letters = text => [...text.toLowerCase()].sort();
  const similarity = other => {
    const left = letters(other);
    const shared = letters(label).filter(
      letter => left.includes(letter) && left.splice(left.indexOf(letter), 1),
    );
    return shared.length / Math.max(label.length, other.length);
  };
  const [best] = data.labels.toSorted((a, b) => similarity(b) - similarity(a));
  return best && similarity(best) >= 0.6 ? best : null;
}

// Returns the sentence's tags after the selected span gets this label. O removes the span's words from their
// entities. Any other label makes the span the new extent of the clicked entity. Other entities keep their
// remaining words.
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

// Returns why the typed label cannot be saved, or null if it can.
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

// Converts a typed entity type to the selected span's label, so that a type like E-MAIL is not read as a tag.
function spelledOut(typed) {
  if (!IS_ENTITY || !data.labels.includes(typed)) return typed;
  const length = lastOf(selected) - selected.token_id + 1;
  return spanLabel(tagsOf([{ token_id: 1, last_token_id: length, type: typed }], length));
}

// Saves a new head and label for the selected word or span.
function edit(head, typed) {
  const label = spelledOut(typed);
  const fault = typedLabelFault(label);
  if (fault) return showMessage(`Not saved: ${fault}`, true);
  document.activeElement.blur();
  const [{ sentence }, before] = [shown[current], rowsInView()];
  const rows = IS_ENTITY
    ? withTags(sentence, before, selected, tagsWith(label))
    : withEdits(sentence, before, [{ token_id: selected.token_id, head, label }]);
  const isUnchanged =
    JSON.stringify(annotationAfter(sentence, rows)) === JSON.stringify(annotationAfter(sentence, before));
  const isDecided = before.some(row => overlap(row, selected));
  if (isUnchanged && (isDecided || rows.length === before.length)) return showMessage("Nothing has changed.");
  saveOrAsk(`the edit of ${quoted(sentence, selected)}`, rows, {
    isMeant: row => overlap(row, { token_id: anchor }),
    note: isUnchanged ? "Saved as it was, so the suggestion is rejected." : "",
  });
}

// Swaps the selected word with its head. The word takes the head's arc, and the old head becomes the word's
// dependent, with the word's old label.
function swap() {
  const [{ sentence }, id] = [shown[current], selected.token_id];
  const { heads, labels } = annotationAfter(sentence, rowsInView());
  const head = heads[id - 1];
  if (!IS_TREE || !sentence.forms[head - 1] || head === id)
    return showMessage("This word has no head to swap with.", true);
  const raised = { token_id: id, head: heads[head - 1], label: labels[head - 1] };
  const lowered = { token_id: head, head: id, label: labels[id - 1] };
  const what = `the swap of ${quoted(sentence, raised)} and ${quoted(sentence, lowered)}`;
  saveOrAsk(what, withEdits(sentence, rowsInView(), [raised, lowered]), { andThen: () => selectWord(head) });
}

function selectWord(id) {
  [selected, anchor, isReshaped] = [{ token_id: id }, id, false];
  redraw();
}

// Selects a word. With Shift, makes it the selected word's head, or an end of the selected entity span.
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

// Widens the selection to whole entities, unless the reviewer has reshaped it with Shift.
function widenSelection() {
  if (IS_ENTITY && !isReshaped) selected = widened(selected, entitiesInView());
}

// Returns the label to prefill. A reshaped span gets the type of the clicked entity, or else of the first
// entity that the span overlaps.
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
