// Draws a sentence's arcs above its words, and the proposed arcs of one word below them.

const ARC_STEP = 19;
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "bold 14px system-ui, sans-serif";

function shape(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

// Each arc rises one level above the highest that it spans.
function arcLevels(heads) {
  const gaps = new Array(heads.length).fill(0);
  const levels = new Array(heads.length).fill(0);
  const arcs = heads.map((head, at) => [Math.min(head - 1, at), Math.max(head - 1, at), at]).filter(([from]) => from >= 0);
  for (const [from, to, at] of arcs.sort((a, b) => a[1] - a[0] - (b[1] - b[0]))) {
    levels[at] = Math.max(...gaps.slice(from, to)) + 1;
    gaps.fill(levels[at], from, to);
  }
  return levels;
}

// `rise` is negative for an arc above the words. The root's arc has no `from`.
function drawArc(from, to, y, rise, label, kind) {
  const start = from === undefined ? to : from + Math.sign(to - from) * 7;
  const path = from === undefined ? `M${to} ${y + rise}V${y}` : `M${start} ${y}V${y + rise}H${to}V${y}`;
  const barb = y + Math.sign(rise) * 6;
  return shape("g", kind ? { class: kind } : {},
    shape("path", { d: path }),
    shape("polygon", { points: `${to},${y} ${to - 3},${barb} ${to + 3},${barb}` }),
    shape("text", { x: (start + to) / 2, y: y + rise + 4 }, label));
}

// `proposals` are [head, label, kind]. Gives the drawing, and the x of the word in focus.
function drawTree({ forms, tags, heads, labels }, focus, proposals) {
  let width = 14;
  const xs = forms.map((form, at) => {
    const room = Math.max(ruler.measureText(form).width, 7.5 * labels[at].length, 6 * (tags[at].length + 3)) + 16;
    width += room;
    return width - room / 2;
  });
  const levels = arcLevels(heads);
  const top = Math.max(...levels) + 1;
  const base = top * ARC_STEP + 14;
  const drawing = shape("svg", { width: width + 14, height: base + 54 + proposals.length * 22, role: "img", "aria-label": "Dependency tree" });
  forms.forEach((form, at) => {
    drawing.append(
      drawArc(xs[heads[at] - 1], xs[at], base, -(levels[at] || top) * ARC_STEP, labels[at], at === focus && "annotated"),
      shape("text", { x: xs[at], y: base + 16, class: at === focus ? "form focus" : "form" }, form),
      shape("text", { x: xs[at], y: base + 31 }, `${at + 1} ${tags[at]}`));
  });
  proposals.forEach(([head, label, kind], at) => {
    drawing.append(drawArc(xs[head - 1], xs[focus], base + 38, 22 * (at + 1), label, kind));
  });
  return [drawing, xs[focus]];
}
