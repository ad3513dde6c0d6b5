// The detail pane of the current candidate: its sentence, any conflict, its pattern and similar cases.

const quoted = (sentence, span) => `“${isolated(auditedFields(sentence, span).form)}”`;

function headName(sentence, head) {
  return head ? quoted(sentence, { token_id: head }) : "the root";
}

// Describes a candidate's suggestion, as in "obj → obl".
function describeSuggestion({ sentence, kind, head, label, suggested_head, suggested_label }) {
  if (kind === "head") return `head ${headName(sentence, head)} → ${headName(sentence, suggested_head)}`;
  return `${label} → ${suggested_label}`;
}

// Returns an element with the words, in which the span is highlighted and the head is underlined.
function phrase(forms, span, head) {
  const words = forms.flatMap((form, at) => {
    const word = element(
      overlap(span, { token_id: at + 1 }) ? "mark" : at + 1 === head ? "u" : "span",
      "evidence",
      form,
    );
    word.dataset.id = at + 1;
    return [word, " "];
  });
  return Object.assign(element("span", "", ...words), { dir: data.right_to_left ? "rtl" : "ltr" });
}

function drawSentence(candidate, annotation) {
  const { sentence, token_id, suggested_head, suggested_label, also } = candidate;
  const isOpen = !rowsInView().some(row => overlap(row, candidate));
  if (!IS_TREE) {
    const suggested = isOpen && annotationAfter(sentence, withVerdict([], candidate, "accept")).labels;
    return drawLabels(sentence, annotation, suggested, candidate, selected);
  }
  const [id, head, ...label] = also?.split(":") ?? [];
  const arcs = [
    { id: token_id, head: suggested_head, label: suggested_label },
    ...(also ? [{ id: Number(id), head: Number(head), label: label.join(":") }] : []),
  ];
  const room = {
    width: $("whole").checked ? Infinity : $("tree").clientWidth,
    height: $("tree").offsetHeight - 18,
  };
  return drawTree(sentence, annotation, isOpen ? arcs : [], token_id, selected.token_id, room);
}

// Describes the annotation that a decision row gives its words, as in "obj of “like”".
function describe(row) {
  if (!row) return "undecided";
  const [sentence, { head, label }] = [sentenceOf(row), resultOf(row)];
  const ofHead = IS_TREE ? ` of ${sentence.isUnlisted ? `word ${head}` : headName(sentence, head)}` : "";
  return `${isChange(row) ? "" : "stays "}${label}${ofHead}`;
}

// Returns the current sentence's first conflict, or else the first conflict about a sentence not on the page.
const conflictInView = () =>
  conflictsOf(shown[current].sentence)[0] ??
  openConflicts().find(conflict => sentenceOfConflict(conflict).isUnlisted);

// Shows the current conflict, listing every change that taking the imported rows would make.
function drawConflict() {
  const conflict = conflictInView();
  $("conflict").hidden = !conflict;
  if (!conflict) return;
  const sentence = sentenceOfConflict(conflict);
  const own = rowsOf(sentence);
  const taken = takeTheirs(sentence, own, conflict.rows);
  const [gained, lost] = [taken.filter(row => !isAmong(row, own)), own.filter(row => !isAmong(row, taken))];
  const line = (row, yours, theirs) =>
    `“${isolated(row.form)}”: yours ${describe(yours)}; theirs ${describe(theirs)}`;
  const ownAt = row => lost.find(other => isSamePlace(other, row));
  const lines = [
    ...gained.map(row => line(row, ownAt(row), row)),
    ...lost.filter(row => !gained.some(other => ownAt(other) === row)).map(row => line(row, row, null)),
  ];
  const fault = treeFault(sentence, taken);
  if (fault) lines.push(`With theirs, ${fault}.`);
  const place = sentence.isUnlisted ? ` in sentence ${sentence.sent_id}, which is not on this page` : "";
  const count = conflictsOf(sentence).length;
  $("dispute").textContent =
    `A conflict with ${conflict.source}${place}${count > 1 ? ` (1 of ${count})` : ""}`;
  $("differences").replaceChildren(...lines.map(text => element("li", "", text)));
}

function drawDetail(candidate) {
  const { sentence, kind, label, suggested_label } = candidate;
  const annotation = annotationAfter(sentence, rowsInView());
  widenSelection();
  const relabelled =
    kind === "head" && label !== suggested_label ? `, and ${label} → ${suggested_label}` : "";
  const second = candidate.also ? `; ${headName(sentence, parseInt(candidate.also))} moves too` : "";
  const predicate = sentence.predicate
    ? ` for ${quoted(sentence, { token_id: sentence.predicate })} (${sentence.sense})`
    : "";
  $("proposal").textContent = $("proposal").title =
    `${quoted(sentence, candidate)}${predicate}: ${describeSuggestion(candidate)}${relabelled}${second}`;
  $("place").textContent = $("place").title = [
    `${current + 1} of ${shown.length}`,
    `score ${candidate.score.toFixed(3)}`,
    candidate.flagged ? `flagged: ${candidate.rule.replace("_", " ")}` : "not flagged",
    candidate.breach,
    `${candidate.file}, line ${candidate.line}`,
    `sentence ${candidate.sent_id}`,
  ]
    .filter(Boolean)
    .join(" · ");
  const verdicts = { accept: "✓ accepted", reject: "✗ rejected", edit: "✎ edited" };
  $("verdict").textContent = review.draft ? "unfinished" : (verdicts[decisionOf(candidate)?.decision] ?? "");
  $("tree").replaceChildren(drawSentence(candidate, annotation));
  $("tree").classList.toggle("draft", Boolean(review.draft));
  $("tree").querySelector(".selected").scrollIntoView({ block: "nearest", inline: "nearest" });
  drawEditor(sentence, annotation);
  drawConflict();
  $("sentence").replaceChildren(phrase(sentence.forms, candidate, candidate.head ?? sentence.predicate));
  const alike = shown.filter(other => other.pattern === candidate.pattern);
  $("pattern").textContent =
    `${candidate.pattern} · ${alike.length} in the list, ${alike.filter(other => !decisionOf(other)).length} undecided`;
  const similar = candidate.similar
    .map(at => data.snippets[at])
    .map(snippet =>
      element(
        "li",
        "",
        phrase(snippet.forms, snippet, snippet.head),
        element("span", "note", ` ${suggested_label} · ${snippet.sent_id}`),
      ),
    );
  $("similar").replaceChildren(
    ...(similar.length ? similar : [element("li", "note", "The treebank has none.")]),
  );
}
