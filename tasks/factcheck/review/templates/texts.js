// Draw an answer beside its source, and let the reviewer select words of the answer.
//
// A span is [start, end] in code points, as in Python, so a text is drawn from its array of characters.

// The spans of the current answer's words, and the selected ones as the indices { anchor, head }, or null.
let words = [];
let selection = null;

const spansOverlap = (span, other) => span[0] < other[1] && other[0] < span[1];

function wordsOf(text) {
  let offset = 0;
  // A number keeps its separators and a word its apostrophes. Any other mark is a word by itself.
  return text.match(/\p{N}+(?:[.,:]\p{N}+)+|[\p{L}\p{M}\p{N}]+(?:['’]\p{L}+)*|\s+|[^]/gu).flatMap(piece => {
    const span = [offset, (offset += [...piece].length)];
    return piece.trim() ? [span] : [];
  });
}

function selectedSpan() {
  if (!selection) return null;
  const ends = [selection.anchor, selection.head];
  return [words[Math.min(...ends)][0], words[Math.max(...ends)][1]];
}

// Returns the elements that show the characters from `start` to `end`. `layers` maps a class to the spans
// that have it, and the text is also cut at each of the `cuts`.
function pieces(characters, [start, end], layers, cuts = []) {
  const inside = [...cuts, ...Object.values(layers).flat(2)].filter(cut => start < cut && cut < end);
  const edges = [...new Set([start, ...inside, end])].sort((a, b) => a - b);
  return edges.slice(1).map((last, at) => {
    const piece = [edges[at], last];
    const classes = Object.keys(layers).filter(name => layers[name].some(span => spansOverlap(span, piece)));
    const isMark = classes.some(name => ["bad", "own", "evidence"].includes(name));
    const node = element(isMark ? "mark" : "span", classes.join(" "), characters.slice(...piece).join(""));
    return Object.assign(node, { piece });
  });
}

// Returns the sentence with the selection's moving end, or else the one with the lowest score.
function sentenceInFocus(verdict) {
  const sentences = verdict.sentences.map(([span, score, , evidence]) => ({ span, score, evidence }));
  if (selection) return sentences.find(({ span }) => spansOverlap(span, words[selection.head]));
  return sentences.toSorted((a, b) => a.score - b.score)[0];
}

// Scrolls a pane, but not the page, so that the first element that matches is in view.
function reveal(pane, selector) {
  const node = pane.querySelector(selector);
  const top = node ? node.offsetTop - pane.scrollTop : 0;
  if (top < 0 || top > pane.clientHeight - 48) pane.scrollTop = node.offsetTop - pane.clientHeight / 3;
}

function drawAnswer(verdict, inFocus) {
  const characters = [...verdict.claim];
  const layers = {
    bad: verdict.errors.map(error => error.span),
    own: labelOf(verdict)?.spans ?? [],
    "in-focus": inFocus ? [inFocus.span] : [],
    selected: selection ? [selectedSpan()] : [],
  };
  const nodes = pieces(characters, [0, characters.length], layers, words.flat());
  for (const { span, correction } of verdict.errors.filter(error => error.correction))
    nodes.find(node => node.piece[1] === span[1]).dataset.correction = correction;
  $("question").textContent = verdict.question ?? "";
  $("answer").replaceChildren(...nodes);
  reveal($("answer-pane"), selection ? ".selected" : ".in-focus");
}

function drawSource(verdict, inFocus) {
  const passages = [data.sources[verdict.source]].flat();
  const characters = [...passages.join("\n")];
  const focused = inFocus?.evidence ? [inFocus.evidence] : [];
  const ofErrors = verdict.sentences.flatMap(([, , isWrong, span]) => (isWrong && span ? [span] : []));
  const layers = { evidence: [...ofErrors, ...focused], "in-focus": focused };
  let next = 0;
  const paragraphs = passages.map(passage => {
    const span = [next, next + [...passage].length];
    next = span[1] + 1;
    return element("p", "", ...pieces(characters, span, layers));
  });
  $("source").replaceChildren(...(characters.length ? paragraphs : [element("p", "note", "The source is empty.")]));
  reveal($("source"), ".in-focus");
}

function drawTexts(verdict) {
  const inFocus = sentenceInFocus(verdict);
  $("sentence").textContent = inFocus ? ` (${inFocus.score.toFixed(2)})` : "";
  drawAnswer(verdict, inFocus);
  drawSource(verdict, inFocus);
}

function selectSpan(span) {
  const touched = words.flatMap((word, at) => (spansOverlap(word, span) ? [at] : []));
  selection = touched.length ? { anchor: touched[0], head: touched.at(-1) } : null;
}

// Moves the selection by a word, or stretches it. The first press selects the checker's first wrong words.
function moveSelection(verdict, side, isStretched) {
  if (!selection) {
    const start = sentenceInFocus(verdict)?.span[0] ?? 0;
    return selectSpan(verdict.errors[0]?.span ?? words.find(word => word[1] > start));
  }
  const head = Math.max(0, Math.min(selection.head + side, words.length - 1));
  selection = { anchor: isStretched ? selection.anchor : head, head };
}

// Selects the words that the browser's own selection touches, and returns whether there are any.
function selectDraggedWords() {
  const dragged = getSelection();
  if (dragged.isCollapsed) return false;
  const range = dragged.getRangeAt(0);
  const isTouched = ({ firstChild: text }) =>
    range.intersectsNode(text) &&
    !(text === range.startContainer && range.startOffset === text.length) &&
    !(text === range.endContainer && range.endOffset === 0);
  const nodes = [...$("answer").children].filter(isTouched);
  if (nodes.length) selectSpan([nodes[0].piece[0], nodes.at(-1).piece[1]]);
  return nodes.length > 0;
}

// Selects a clicked word, or all of a marked span. With Shift, stretches the selection to the word.
function selectClickedWord(verdict, { piece }, isStretched) {
  const at = words.findIndex(word => word[1] > piece[0]);
  if (at < 0) return;
  const marked = [...(labelOf(verdict)?.spans ?? []), ...verdict.errors.map(error => error.span)];
  if (isStretched && selection) selection = { ...selection, head: at };
  else selectSpan(marked.find(span => spansOverlap(span, piece)) ?? words[at]);
}
