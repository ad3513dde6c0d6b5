// Merge a decisions file into the review. Where it disagrees with the decisions here, both are kept.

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

function csvRecords(text) {
  const comma = text.match(/^.*?([,;\t])/)?.[1] ?? ",";
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(
    new RegExp(`(?:"((?:[^"]|"")*)"|([^${comma}\r\n]*))(${comma}|\r\n?|\n|$)`, "g"),
  )) {
    // An apostrophe keeps a spreadsheet from running a cell.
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

function importedRow(record) {
  const given = names => names.filter(name => String(record?.[name] ?? "").trim());
  const row = Object.fromEntries([
    ...given(TEXTS).map(name => [name, name === "form" ? String(record.form) : String(record[name]).trim()]),
    ...given(NUMBERS).map(name => [name, Number(String(record[name]).replace(",", "."))]),
  ]);
  if (row.column === "tree") delete row.column;
  if (!row.predicate) delete row.predicate;
  const decision =
    row.decision?.toLowerCase() ?? (given(["new_head", "new_label"]).length ? "edit" : undefined);
  // A row that this page cannot check keeps the state of the files that it was made on. A spreadsheet names none.
  return { ...row, decision, arcs: sentenceOf(row) ? data.arcs : (row.arcs ?? data.arcs) };
}

function rowFault(row) {
  if (!["accept", "reject", "edit"].includes(row.decision))
    return `“${row.decision}” is not accept, reject or edit`;
  if (!(row.file && row.sent_id && row.token_id && row.form && row.label))
    return "it does not say which word it is about";
  if ((row.column ?? "tree") !== data.column) return `it is about the column ${row.column ?? "tree"}`;
  if (!data.files.includes(row.file)) return `${row.file} is not among the audited files`;
  if (row.decision !== "reject" && row.arcs !== data.arcs) return "the annotation has changed since";
  if (!sentenceOf(row) && byName.get(nameOf(row))?.some(sentence => !sentence.shares_id))
    return "the word is annotated otherwise here";
  return labelFault(outcome(row).label, row);
}

const agree = (one, other) =>
  JSON.stringify([outcome(one), lastOf(one), one.token_id]) ===
  JSON.stringify([outcome(other), lastOf(other), other.token_id]);
const overlaid = (sentence, rows, others) => others.reduce((all, row) => withRow(sentence, all, row), rows);

function merged(sentence, theirs) {
  const clashes = row => sentence.rows.some(own => overlap(own, row) && !agree(own, row));
  const rows = overlaid(
    sentence,
    sentence.rows,
    theirs.filter(row => !sentence.rows.some(own => overlap(own, row))),
  );
  const isSound = !treeFault(sentence, rows);
  return {
    rows: isSound ? rows : sentence.rows,
    theirs: isSound && !theirs.some(clashes) ? sentence.theirs : theirs,
  };
}

function importDecisions(name, text) {
  const records = /^\s*[[{]/.test(text) ? jsonRecords(text) : csvRecords(text);
  const all = records.map(importedRow).filter(row => row.decision);
  if (!all.length) throw new Error("it has no decisions");
  const known = new Map(elsewhere.map(row => [placeOf(row), row]));
  const faultOf = row =>
    rowFault(row) ??
    (known.has(placeOf(row)) && !agree(known.get(placeOf(row)), row)
      ? "an earlier import decided otherwise"
      : null);
  const [refused, groups] = [
    all.filter(faultOf),
    Map.groupBy(
      all.filter(row => !faultOf(row)),
      sentenceOf,
    ),
  ];
  for (const row of groups.get(undefined) ?? []) known.set(placeOf(row), row);
  groups.delete(undefined);
  const states = [...groups].map(([sentence, theirs]) => [sentence, merged(sentence, theirs)]);
  record(`the import of ${name}`, shown[current], { states, others: [...known.values()] });
  const conflicts = states.filter(([, state]) => state.theirs.length).length;
  const first =
    refused.length &&
    `The first is ${refused[0].sent_id}, word ${refused[0].token_id}: ${faultOf(refused[0])}.`;
  const taken = [...groups.values()].flat();
  const unseen = all.length - refused.length - taken.length;
  const unknown = [...new Set(taken.map(row => unknownLabel(outcome(row).label, row)))].filter(Boolean);
  if (conflicts) showOnly("conflicts");
  select(current);
  tell(
    [
      `Imported ${counted(all.length - refused.length, "decision")}.`,
      conflicts ? `There are conflicts in ${counted(conflicts, "sentence")}.` : "",
      unknown.length ? `No word had the label “${unknown.join("”, “")}”: check its spelling.` : "",
      first ? `${refused.length} left out. ${first}` : "",
      unseen ? `${unseen} are about sentences that are not on this page, and will be exported too.` : "",
    ]
      .filter(Boolean)
      .join(" "),
    conflicts || first || unknown.length,
  );
}

// Theirs replace yours where the two overlap, or altogether if the mixture is no tree.
function takeTheirs(sentence) {
  const mixed = overlaid(sentence, sentence.rows, sentence.theirs);
  return treeFault(sentence, mixed) ? overlaid(sentence, [], sentence.theirs) : mixed;
}
