// Small helpers that every review page uses.

const $ = id => document.getElementById(id);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function element(name, className, ...children) {
  const node = Object.assign(document.createElement(name), { className });
  node.append(...children);
  return node;
}

// Normalises a text or a query for searching. Case, the style of quotation marks, and spaces beside
// punctuation are ignored, so that "l'université" finds the tokens "l’" and "université".
const searchable = text =>
  text
    .normalize("NFC")
    .toLowerCase()
    .replace(/[‘’ʼ]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/\s+/g, " ")
    .replace(/ ?(\p{P}) ?/gu, "$1");

function downloadRows(name, rows) {
  const lines = rows.map(row => JSON.stringify(row) + "\n");
  const href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

// Returns the browser's localStorage, or throws if it is turned off.
function browserStorage() {
  // If a page opens its storage before Chromium's main process has registered the page, it gets an empty
  // storage that saves nothing, and no error. Reading the cookies waits for that process.
  void document.cookie;
  return localStorage;
}
