// Draw the current sentence: a dependency tree as SVG, or a row of labelled words for the other columns.

const [ARC_STEP, LEAST_STEP, GAP_WIDTH, LONGEST_FORM] = [19, 12, 46, 18];
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "bold 14px system-ui, sans-serif";

function svgElement(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

const shortened = text =>
  [...text].length > LONGEST_FORM ? `${[...text].slice(0, LONGEST_FORM - 1).join("")}…` : text;

// Returns the ids of the words to show: the `wanted` words, and as many neighbours as fit in `room` pixels.
function wordsInView(widths, wanted, room) {
  const ids = range(1, widths.length);
  if (widths.reduce((sum, width) => sum + width) <= room) return new Set(ids);
  const distance = id => Math.min(...wanted.map(other => Math.abs(id - other)));
  const chosen = new Set();
  const gaps = () => ids.filter(id => !chosen.has(id) && (id === 1 || chosen.has(id - 1))).length;
  for (const id of ids.toSorted((a, b) => distance(a) - distance(b))) {
    if (distance(id) && room - widths[id - 1] < GAP_WIDTH * gaps()) break;
    chosen.add(id);
    room -= widths[id - 1];
  }
  return chosen;
}

// Lays the sentence out as slots, each with one shown word or a run of hidden words. Returns [slots, width].
function slotsOf(widths, inView) {
  const slots = [];
  let edge = 8;
  for (const id of range(1, widths.length)) {
    if (!inView.has(id) && slots.at(-1)?.isGap) slots.at(-1).ids.push(id);
    else {
      const width = inView.has(id) ? widths[id - 1] : GAP_WIDTH;
      slots.push({ ids: [id], isGap: !inView.has(id), width, x: edge + width / 2, at: slots.length });
      edge += width;
    }
  }
  return [slots, edge + 8];
}

// Sets each arc's `level` to one above the highest arc that it spans, with the root's arc above all others.
// Returns the highest level.
function setLevels(arcs, count) {
  const heights = new Array(count).fill(0);
  const ends = arc => [arc.from.at, arc.to.at].sort((a, b) => a - b);
  for (const arc of arcs
    .filter(arc => arc.from)
    .sort((a, b) => Math.abs(a.from.at - a.to.at) - Math.abs(b.from.at - b.to.at))) {
    arc.level = Math.max(0, ...heights.slice(...ends(arc))) + 1;
    heights.fill(arc.level, ...ends(arc));
  }
  for (const arc of arcs) arc.level ??= Math.max(...heights) + 1;
  return Math.max(0, ...arcs.map(arc => arc.level));
}

// Returns the SVG of one arc. `step` is the height of a level, and is negative for an arc above the words.
function drawArc({ from, to, level, label, kind }, y, step) {
  const [start, top, barb] = [
    from ? from.x + (Math.sign(to.x - from.x) || 2) * 7 : to.x,
    y + level * step,
    y + Math.sign(step) * 6,
  ];
  return svgElement(
    "g",
    kind ? { class: kind } : {},
    svgElement("path", { d: from ? `M${start} ${y}V${top}H${to.x}V${y}` : `M${to.x} ${top}V${y}` }),
    svgElement("polygon", { points: `${to.x},${y} ${to.x - 3},${barb} ${to.x + 3},${barb}` }),
    svgElement("text", { x: (start + to.x) / 2, y: top + 4 }, label),
  );
}

function drawSlot({ ids, isGap, x, width }, sentence, y, classes) {
  const [id, count] = [ids[0], ids.length];
  const [form, tag] = isGap
    ? ["…", `${count} more`]
    : [sentence.forms[id - 1], `${id} ${shortened(sentence.tags[id - 1])}`];
  return svgElement(
    "g",
    isGap ? { class: "gap" } : { class: `word ${classes(id)}`, "data-id": id },
    svgElement("title", {}, isGap ? "Show the whole sentence" : form),
    svgElement("rect", { x: x - width / 2 + 2, y: y + 1, width: width - 4, height: 35, rx: 4 }),
    svgElement("text", { x, y: y + 16, class: "form" }, shortened(form)),
    svgElement("text", { x, y: y + 31 }, tag),
  );
}

// Draws the tree as it will be written, with the former and the suggested arcs below the words. `suggested`
// is a list of { id, head, label }, and `room` is the { width, height } to fit in.
function drawTree(sentence, { heads, labels }, suggested, focus, selected, room) {
  const ids = range(1, heads.length);
  const isChanged = id =>
    heads[id - 1] !== sentence.heads[id - 1] || labels[id - 1] !== sentence.labels[id - 1];
  const widths = ids.map(
    id =>
      14 +
      Math.max(
        ruler.measureText(shortened(sentence.forms[id - 1])).width,
        6.5 * labels[id - 1].length,
        6 * (shortened(sentence.tags[id - 1]).length + 3),
      ),
  );
  const withHeads = id => [id, heads[id - 1], sentence.heads[id - 1]];
  const wanted = [...withHeads(focus), ...suggested.flatMap(({ id, head }) => [id, head])].filter(id =>
    ids.includes(id),
  );
  let inView = wordsInView(widths, wanted, room.width - 16);
  if (!inView.has(selected)) inView = wordsInView(widths, [...wanted, selected], room.width - 16);
  const [slots, width] = slotsOf(widths, inView);
  if (data.right_to_left) for (const slot of slots) slot.x = width - slot.x;

  const slotOf = new Map(slots.flatMap(slot => slot.ids.map(id => [id, slot])));
  const arc = (id, head, label, kind) => ({ from: slotOf.get(head), to: slotOf.get(id), label, kind });
  const seen = ids.filter(id => inView.has(id));
  const above = seen.map(id =>
    arc(id, heads[id - 1], labels[id - 1], isChanged(id) ? "edited" : id === focus && "annotated"),
  );
  const below = [
    ...seen.filter(isChanged).map(id => arc(id, sentence.heads[id - 1], sentence.labels[id - 1], "former")),
    ...suggested.map(({ id, head, label }) => arc(id, head, label, "suggested")),
  ];
  const [high, low] = [above, below].map(arcs => setLevels(arcs, slots.length));
  const step = Math.max(LEAST_STEP, Math.min(ARC_STEP, (room.height - 66) / (high + low)));
  // Keep the words at the same height while the tree is edited, if there is room.
  const base = Math.max(high * step + 12, room.height - 54 - Math.max(low, 3) * step);
  const classes = id => `${id === focus ? "focus" : ""} ${id === selected ? "selected" : ""}`;
  return svgElement(
    "svg",
    { width, height: base + 50 + low * step, role: "img", "aria-label": "Dependency tree" },
    ...above.map(placed => drawArc(placed, base, -step)),
    ...slots.map(slot => drawSlot(slot, sentence, base, classes)),
    ...below.map(placed => drawArc(placed, base + 38, step)),
  );
}

// Draws the words with their labels as they will be written, and the suggested or former labels beneath.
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
