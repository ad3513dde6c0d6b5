// Convert the rows that the pages of earlier releases left in the browser's storage to the current form.

// Releases 0.1.0 and 0.2.0 stored no `page_time`, so their rows count as older than every page.
const upgradedRow = row => ({ ...row, page_time: row.page_time ?? 0 });

// Release 0.2.0 kept one conflict for each sentence, and stored neither its number nor its source.
const upgradedConflictRow = row => ({
  ...row,
  conflict: row.conflict ?? sentenceOf(row) ?? sentenceKey(row),
  source: row.source ?? "an imported file",
});
