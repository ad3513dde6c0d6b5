// Keep the review in the browser's localStorage. All audits of the same sentences share one storage key.
//
// A stored row has the `page_time` of the page on which it was made. When a later page finds that the row no
// longer fits, as happens after `apply`, that page's time is added as the row's `set_aside_time`.

const STORE = `silversmith-review-${data.treebank}`;
const CONFLICT_STORE = `${STORE}-conflicts`;
// False while the browser refuses to store the review.
let isStored = true;

function storedRows(key) {
  try {
    return JSON.parse(localStorage.getItem(key) ?? "[]").map(upgradedRow);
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
    // Write the conflicts first, so that a row that becomes a conflict is not lost if the second write fails.
    localStorage.setItem(CONFLICT_STORE, JSON.stringify(waiting));
    localStorage.setItem(STORE, JSON.stringify([...setAside, ...rows]));
    isStored = true;
  } catch {
    isStored = false;
  }
}

const isFromEarlierPage = row => row.page_time < PAGE_TIME;
const asMadeHere = row => ({ ...row, page_time: PAGE_TIME, set_aside_time: undefined });

// Returns the set of rows that are superseded by a later decision on the same words, which `apply` has
// written.
function overruledRows(rows) {
  const inOrder = rows.toSorted((a, b) => a.page_time - b.page_time);
  const overrules = (later, row) => overlap(later, row) && isFromEarlierPage(later) && isApplied(later);
  const overruled = group =>
    group.filter((row, at) => group.slice(at + 1).some(later => overrules(later, row)));
  return new Set([...Map.groupBy(inOrder, sentenceKey).values()].flatMap(overruled));
}

function storedConflicts() {
  const groups = Map.groupBy(storedRows(CONFLICT_STORE).map(upgradedConflictRow), row => row.conflict);
  return [...groups.values()].flatMap(group => {
    const [{ source }] = group;
    const rows = group.map(({ source, conflict, ...row }) => row);
    const sentence = sentenceOfConflict({ rows });
    return (sentence ? versionsOf(sentence, rows) : [rows]).map(rows => ({ source, rows }));
  });
}

// Returns the review that the storage holds, setting aside the rows that do not fit the audited annotation.
function storedReview() {
  const stored = storedRows(STORE);
  const overruled = overruledRows(stored);
  const unfit = failingUnits(stored, row => sentenceOf(row) && !overruled.has(row));
  const setAside = [...unfit].map(row =>
    isFromEarlierPage(row) ? { ...row, set_aside_time: row.set_aside_time ?? PAGE_TIME } : row,
  );
  // A set-aside row that fits again may have been applied and then reverted, so it becomes a conflict.
  const hasReturned = row => row.set_aside_time < PAGE_TIME;
  const fitting = stored.filter(row => !unfit.has(row));
  const returned = [...Map.groupBy(fitting.filter(hasReturned).map(asMadeHere), sentenceOf)]
    .flatMap(([sentence, rows]) => versionsOf(sentence, rows))
    .map(rows => ({ source: "your review from before the files were changed", rows }));
  const start = { rows: [], conflicts: [...storedConflicts(), ...returned] };
  const own = fitting.filter(row => !hasReturned(row));
  return { ...merged(start, own, "an earlier decision of yours"), setAside, draft: null };
}

// Returns the rows that fit this page but were stored for another set of sentences, as happens when a
// sentence has been added or repaired since.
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

// Returns all of a review's rows that do not fit the audited annotation, including those in its conflicts.
function setAsideRows({ setAside, conflicts }) {
  return [
    ...setAside,
    ...conflicts.filter(conflict => !sentenceOfConflict(conflict)).flatMap(({ rows }) => rows),
  ];
}

// Returns the set-aside rows that have been neither applied to the audited files nor superseded.
const unsettledRows = memoised(review => {
  const overruled = overruledRows(review.setAside);
  return setAsideRows(review).filter(row => !isApplied(row) && !overruled.has(row));
});
