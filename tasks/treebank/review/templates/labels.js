// Draws a sentence's words with their labels as they will be written, and beneath them the suggested ones.

function drawLabels(sentence, { labels }, suggested, focus, selected) {
  const shown = label => (["O", "_"].includes(label) ? "·" : label);
  const words = sentence.forms.map((form, at) => {
    const [word, isChanged] = [{ token_id: at + 1 }, labels[at] !== sentence.labels[at]];
    const isOffered = suggested && overlap(word, focus);
    const node = element(
      "span",
      "word",
      element("bdi", "form", form),
      element("bdi", isChanged ? "edited" : overlap(word, focus) ? "annotated" : "note", shown(labels[at])),
      element(
        "bdi",
        isOffered ? "suggested" : "former",
        isOffered ? shown(suggested[at]) : isChanged ? shown(sentence.labels[at]) : "",
      ),
    );
    const marks = {
      focus: overlap(word, focus),
      selected: overlap(word, selected),
      predicate: at + 1 === sentence.predicate,
      entity: IS_ENTITY && labels[at] !== "O",
      first: IS_ENTITY && labels[at].startsWith("B-"),
    };
    for (const [name, isOn] of Object.entries(marks)) node.classList.toggle(name, isOn);
    node.dataset.id = at + 1;
    return node;
  });
  return Object.assign(element("div", "labelled", ...words), { dir: data.right_to_left ? "rtl" : "ltr" });
}
