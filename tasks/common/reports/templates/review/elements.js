// Small helpers that every review page uses. A page includes this file before its other scripts.

// If a page opens localStorage before Chromium's main process has registered the page, it gets an empty
// storage that saves nothing, and no error. Even a listener for storage events opens it. Reading the cookies
// waits for that process, so it comes before all else.
try {
  void document.cookie;
} catch {
  // A sandboxed frame has no cookies and no storage, which the page reports when it loads the review.
}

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
