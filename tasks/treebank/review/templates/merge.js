// Pure functions that merge rows from a file or from the browser's storage into a review.
//
// A conflict is { source, rows }: the rows of one source for one sentence, of which some could not be merged.
// "Own" rows are the reviewer's, and "theirs" are the imported rows.

const joined = (own, theirs) => [...own, ...theirs.filter(row => !isAmong(row, own))];

// Returns the rows as this page would have made them: with current line numbers, and with a separate row for
// each companion change.
function normalised(sentence, rows) {
  if (sentence.isUnlisted) return rows;
  const result = rows.map(row => ({ ...row, ...auditedFields(sentence, row), also: undefined }));
  for (const row of rows) {
    const second = companionRow(sentence, row, row.also, result);
    if (second) result.push(second);
  }
  return result;
}

// Splits one source's rows for a sentence into lists that have no contradictions within them. Changes are
// placed before rejections, so the first list is what `apply` would write if it accepted the rows.
function versionsOf(sentence, rows) {
  const units = [];
  for (const row of normalised(sentence, rows).sort((a, b) => isChange(b) - isChange(a))) {
    const unit = units.findLast(([first]) => unitOf(first) === unitOf(row));
    if (unit && !unit.some(other => isSamePlace(row, other))) unit.push(row);
    else units.push([row]);
  }
  const versions = [];
  for (const unit of units) {
    const at = versions.findIndex(version => !unit.some(row => contradicts(row, version)));
    if (at < 0) versions.push(unit);
    else versions[at] = joined(versions[at], unit);
  }
  return versions;
}

// Returns a review's { rows, conflicts } after merging the `offered` rows, which must all fit the audited
// annotation. An offered unit that contradicts the review's own rows, or breaks a tree together with them,
// becomes a conflict.
function merged({ rows, conflicts }, offered, source) {
  const [bySentence, added] = [Map.groupBy(rows, sentenceOf), []];
  for (const [sentence, group] of Map.groupBy(offered, sentenceOf)) {
    for (const theirs of versionsOf(sentence, group)) {
      const own = bySentence.get(sentence) ?? [];
      const mixed = joined(
        own,
        withoutUnits(theirs, row => contradicts(row, own)),
      );
      const result = treeFault(sentence, mixed) ? own : mixed;
      bySentence.set(sentence, result);
      const isRepeat = conflict =>
        sentenceOf(conflict.rows[0]) === sentence && theirs.every(row => isAmong(row, conflict.rows));
      if (!theirs.every(row => isAmong(row, result)) && !conflicts.some(isRepeat))
        added.push({ source, rows: theirs });
    }
  }
  return { rows: [...bySentence.values()].flat(), conflicts: [...conflicts, ...added] };
}

// Returns a sentence's rows after `theirs` replace the own units that they contradict. If only `theirs` alone
// form a valid tree, they replace all the own rows.
function takeTheirs(sentence, own, theirs) {
  const mixed = joined(
    withoutUnits(own, row => contradicts(row, theirs)),
    theirs,
  );
  return treeFault(sentence, mixed) && !treeFault(sentence, theirs) ? theirs : mixed;
}

// Returns a conflict's sentence, or undefined if its rows do not fit the audited annotation.
const sentenceOfConflict = ({ rows }) => (rows.every(sentenceOf) ? sentenceOf(rows[0]) : undefined);
