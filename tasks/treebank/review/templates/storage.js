// Keep a review in the browser's storage, as rows. The pages of all audits of the same words share one store.
//
// A stored row has the `page_time` of the page that it was made on. Once a later page has found that it
// no longer fits, as after `apply`, it has that page's time too, as its `set_aside_time`.

const STORE = `silversmith-review-${data.treebank}`;
const CONFLICT_STORE = `${STORE}-conflicts`;
// False while the browser refuses to store the review.
let isStored = true;

function storedRows(key) {
  try {
    return JSON.parse(localStorage.getItem(key) ?? "[]");
  } catch {
    isStored = false;
    return [];
  }
}

function store({ rows, conflicts, setAside }) {
  const waiting = conflicts.flatMap(({ source, rows }, conflict) =>
    rows.map(row => ({ ...row, source, conflict })),
  );
  try {
    // Conflicts go first. A row that moves there from the other store is then never in neither.
    localStorage.setItem(CONFLICT_STORE, JSON.stringify(waiting));
    localStorage.setItem(STORE, JSON.stringify([...setAside, ...rows]));
    isStored = true;
  } catch {
    isStored = false;
  }
}

const isFromEarlierPage = row => (row.page_time ?? 0) < PAGE_TIME;
const asMadeHere = row => ({ ...row, page_time: PAGE_TIME, set_aside_time: undefined });

// The rows that a later decision about the same words has overruled, and `apply` has written that one.
function overruledRows(rows) {
  const inOrder = rows.toSorted((a, b) => (a.page_time ?? 0) - (b.page_time ?? 0));
  const overrules = (later, row) => overlap(later, row) && isFromEarlierPage(later) && isApplied(later);
  const overruled = group =>
    group.filter((row, at) => group.slice(at + 1).some(later => overrules(later, row)));
  return new Set([...Map.groupBy(inOrder, nameOf).values()].flatMap(overruled));
}

function storedConflicts() {
  const groups = Map.groupBy(
    storedRows(CONFLICT_STORE),
    row => row.conflict ?? sentenceOf(row) ?? nameOf(row),
  );
  return [...groups.values()].flatMap(group => {
    const source = group[0].source ?? "an imported file";
    const rows = group.map(({ source, conflict, ...row }) => row);
    const sentence = sentenceOfConflict({ rows });
    return (sentence ? versionsOf(sentence, rows) : [rows]).map(rows => ({ source, rows }));
  });
}

function storedReview() {
  const stored = storedRows(STORE);
  const overruled = overruledRows(stored);
  const unfit = failingUnits(stored, row => sentenceOf(row) && !overruled.has(row));
  const setAside = [...unfit].map(row =>
    isFromEarlierPage(row) ? { ...row, set_aside_time: row.set_aside_time ?? PAGE_TIME } : row,
  );
  // A row that fits again after it was set aside may have been applied and then reverted. Ask about it.
  const hasReturned = row => row.set_aside_time < PAGE_TIME;
  const fitting = stored.filter(row => !unfit.has(row));
  const returned = [...Map.groupBy(fitting.filter(hasReturned).map(asMadeHere), sentenceOf)]
    .flatMap(([sentence, rows]) => versionsOf(sentence, rows))
    .map(rows => ({ source: "your review from before the files were changed", rows }));
  const start = { rows: [], conflicts: [...storedConflicts(), ...returned] };
  const own = fitting.filter(row => !hasReturned(row));
  return { ...merged(start, own, "an earlier decision of yours"), setAside, draft: null };
}

// The rows that are stored for other sets of sentences, as before one was added or mended, and fit this page.
function rowsOfOtherAudits() {
  const keys = isStored ? Object.keys(localStorage) : [];
  return keys
    .filter(key => /^silversmith-review-[^-]+$/.test(key) && key !== STORE)
    .map(storedRows)
    .flatMap(rows => {
      const unfit = failingUnits(rows, row => sentenceOf(row)?.forms && !row.set_aside_time);
      return rows.filter(row => !unfit.has(row));
    });
}

// All the rows of a review that do not fit the audited annotation, those of its conflicts included.
function setAsideRows({ setAside, conflicts }) {
  return [
    ...setAside,
    ...conflicts.filter(conflict => !sentenceOfConflict(conflict)).flatMap(({ rows }) => rows),
  ];
}

// Those of them that are neither applied here nor overruled.
const unsettledRows = memoised(review => {
  const overruled = overruledRows(review.setAside);
  return setAsideRows(review).filter(row => !isApplied(row) && !overruled.has(row));
});
