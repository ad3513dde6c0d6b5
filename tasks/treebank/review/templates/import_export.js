// Import and export decisions files.

const NUMBERS = [
  "line",
  "token_id",
  "last_token_id",
  "predicate",
  "head",
  "suggested_head",
  "new_head",
  "along_with",
  "score",
  "format_version",
];
const TEXTS = [
  "file",
  "sent_id",
  "form",
  "label",
  "column",
  "suggested_label",
  "new_label",
  "also",
  "pattern",
  "decision",
  "arcs",
];

function utf8(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("it is not UTF-8. Save it as “CSV UTF-8”");
  }
}

function csvRecords(text) {
  const comma = text.match(/^.*?([,;\t])/)?.[1] ?? ",";
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(
    new RegExp(`(?:"((?:[^"]|"")*)"|([^${comma}\r\n]*))(${comma}|\r\n?|\n|$)`, "g"),
  )) {
    // Strip the leading apostrophe that stops a spreadsheet from running a cell as a formula.
    rows.at(-1).push((quoted?.replaceAll('""', '"') ?? plain).replace(/^'(?=[-=+@])/, ""));
    if (end !== comma) rows.push([]);
  }
  const names = rows[0].map(name => name.trim().toLowerCase());
  return rows.slice(1).map(cells => Object.fromEntries(cells.map((cell, at) => [names[at], cell])));
}

function jsonRecords(text) {
  if (text.trimStart()[0] === "[") return JSON.parse(text);
  return text.split("\n").flatMap((line, at) => {
    try {
      return line.trim() ? [JSON.parse(line)] : [];
    } catch {
      throw new Error(`line ${at + 1} is not valid JSON`);
    }
  });
}

// Converts a CSV or JSON record to a decision row, keeping only the fields that apply to the audited column.
function importedRow(record) {
  const given = names => names.filter(name => String(record?.[name] ?? "").trim());
  const row = Object.fromEntries([
    ...given(TEXTS).map(name => [name, String(record[name]).trim()]),
    ...given(NUMBERS).map(name => [name, Number(String(record[name]).replace(",", "."))]),
  ]);
  if (row.column === "tree") delete row.column;
  if (!row.predicate) delete row.predicate;
  if (!IS_ENTITY) delete row.last_token_id;
  if (!IS_TREE) for (const name of ["head", "new_head", "suggested_head", "also"]) delete row[name];
  const decision =
    row.decision?.toLowerCase() ?? (given(["new_head", "new_label"]).length ? "edit" : undefined);
  // A spreadsheet has no `arcs` hash, so its rows are assumed to be about the audited annotation.
  return asMadeHere({ arcs: data.arcs, ...row, form: String(record?.form ?? ""), decision });
}

// Returns why a row cannot be imported, or null if it can.
function rowFault(row) {
  if (row.format_version > data.format_version) return "a later release wrote it, so upgrade Silversmith";
  if (!["accept", "reject", "edit"].includes(row.decision))
    return `“${row.decision}” is not accept, reject or edit`;
  if (!(row.file && row.sent_id && Number.isInteger(row.token_id) && row.label))
    return "it does not say which word it is about";
  if ((row.column ?? "tree") !== data.column) return `it is about the column ${row.column ?? "tree"}`;
  if (!data.files.includes(row.file)) return `${row.file} is not among the audited files`;
  if (isApplied(row)) return "the files have this change already";
  if (!sentenceOf(row))
    return sentencesByKey.has(sentenceKey(row))
      ? "the word is annotated otherwise here"
      : "the annotation has changed since";
  if (!isChange(row)) return null;
  const suggested = row.decision === "accept" ? (row.suggested_label ?? row.suggested_head) : undefined;
  if ((row.new_label ?? row.new_head ?? suggested) === undefined) return "it does not say what to change";
  if (IS_TREE && !Number.isInteger(resultOf(row).head)) return "its head is not a whole number";
  return labelFault(resultOf(row).label, row);
}

// Merges rows into the review, and returns the { warnings, notes } to show.
function importRows(source, rows) {
  const before = new Set(review.conflicts);
  commit(`the import from ${source}`, shown[current], merged(review, rows, source));
  const conflicts = review.conflicts.filter(conflict => !before.has(conflict));
  const disputed = new Set(conflicts.map(sentenceOfConflict)).size;
  const unlisted = rows.filter(row => sentenceOf(row).isUnlisted).length;
  const labels = rows.filter(isChange).map(row => unknownLabel(resultOf(row).label, row));
  const unknown = [...new Set(labels)].filter(Boolean);
  if (conflicts.some(conflict => !sentenceOfConflict(conflict).isUnlisted)) showOnly("conflicts");
  select(current);
  const warnings = [
    !isStored && "The browser could not store them: export them before you leave.",
    disputed &&
      `There are conflicts in ${counted(disputed, "sentence")}, where yours stand until you choose.`,
    unknown.length && `No word had the label “${unknown.join("”, “")}”: check its spelling.`,
  ].filter(Boolean);
  const notes = unlisted
    ? [`${unlisted} are about sentences that are not on this page, and will be exported too.`]
    : [];
  return { warnings, notes };
}

function importFile(name, text) {
  const records = /^\s*[[{]/.test(text) ? jsonRecords(text) : csvRecords(text);
  const all = records.map(importedRow).filter(row => row.decision);
  if (!all.length) throw new Error("it has no decisions");
  // Skip the rejections that came with the audit's --decisions, which every export repeats.
  const earlier = Map.groupBy(data.rejections, sentenceKey);
  const rows = all.filter(row => isChange(row) || !isAmong(row, earlier.get(sentenceKey(row)) ?? []));
  const refused = failingUnits(rows, row => !rowFault(row));
  const { warnings, notes } = importRows(
    name,
    rows.filter(row => !refused.has(row)),
  );
  const first = rows.find(rowFault);
  if (first)
    warnings.push(
      `${refused.size} left out. The first is ${first.sent_id}, word ${first.token_id}: ${rowFault(first)}.`,
    );
  showReport(
    [`Imported ${counted(all.length - refused.size, "decision")}.`, ...warnings, ...notes],
    warnings.length,
  );
}

function download(name, rows) {
  const { format_version } = data;
  downloadRows(
    name,
    rows.map(({ page_time, set_aside_time, ...row }) => ({ ...row, format_version })),
  );
}

// The review's value at the last export, for warning about unexported decisions when the page closes.
let exportedReview = null;

function exportDecisions() {
  exportedReview = review;
  const rows = [...rowsBySentence.values()].flat().sort((a, b) => (b.score ?? 0) - (a.score ?? 0));
  download(
    "decisions.jsonl",
    rows.map(row => ({ ...row, arcs: data.arcs })),
  );
  const conflicts = openConflicts().length;
  const warnings = [
    conflicts && `In ${counted(conflicts, "open conflict")}, yours were written.`,
    review.draft && "The unfinished edit is not among them.",
  ].filter(Boolean);
  showReport([`Exported ${counted(rows.length, "decision")}.`, ...warnings], warnings.length);
}
