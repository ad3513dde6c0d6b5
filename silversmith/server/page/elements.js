// Helpers that build DOM elements. Text from the user or the server is inserted as text, never as markup.

export function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children.flat().filter((child) => child != null));
  return made;
}

// Return the text from `first` to `last` as strings and <mark> elements, with the spans highlighted.
// The server's offsets count code points, whereas JavaScript's strings count UTF-16 units.
export function highlighted(text, spans, kind, [first, last] = [0, Infinity]) {
  const characters = Array.from(text), part = (start, end) => characters.slice(start, end).join("");
  const pieces = [];
  let done = first;
  for (const [start, end] of spans.filter(Boolean).sort((a, b) => a[0] - b[0])) {
    if (end <= done) continue;
    pieces.push(part(done, start), element("mark", { className: kind }, part(Math.max(start, done), end)));
    done = end;
  }
  return [...pieces, part(done, last)];
}

export function entry(name, content, className = "") {
  return content?.length ? [element("dt", {}, name), element("dd", { className }, content)] : [];
}

export function chip(text, title, onclick) {
  return element("button", { type: "button", title, onclick }, text);
}

export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
