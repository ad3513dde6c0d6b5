// Merge rows from a file or from the browser's storage with a review's own. Nothing here changes the state.
//
// A conflict is { source, rows }: one source's rows for one sentence, of which some could not be merged.

const joined = (own, theirs) => [...own, ...theirs.filter(row => !isAmong(row, own))];

// The rows as the page would have made them: at today's lines, and with a row for each second change.
function normalised(sentence, rows) {
  if (sentence.isUnlisted) return rows;
  const result = rows.map(row => ({ ...row, ...about(sentence, row), also: undefined }));
  for (const row of rows) {
    const second = secondChange(sentence, row, row.also, result);
    if (second) result.push(second);
  }
  return result;
}

// One sentence's rows from one source, in as many lists as it takes for none to contradict itself.
// Changes come before rejections, so the first list is what `apply` writes, if it takes the rows at all.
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

// The `rows` and `conflicts` of a review once it has the `offered` rows, all of which must fit. An offered unit
// that contradicts the review's own rows, or breaks a tree with them, is kept as a conflict.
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

// Theirs replace the units of yours that they contradict, or all of yours if only that gives a tree.
function takeTheirs(sentence, own, theirs) {
  const mixed = joined(
    withoutUnits(own, row => contradicts(row, theirs)),
    theirs,
  );
  return treeFault(sentence, mixed) && !treeFault(sentence, theirs) ? theirs : mixed;
}

// A conflict's sentence, or undefined if its rows do not fit the audited annotation.
const sentenceOfConflict = ({ rows }) => (rows.every(sentenceOf) ? sentenceOf(rows[0]) : undefined);
