// The candidate in view: its sentence, any conflict about it, its pattern and like cases.

function headName(sentence, head) {
  return head ? quoted(sentence, { token_id: head }) : "the root";
}

function change({ sentence, kind, head, label, suggested_head, suggested_label }) {
  if (kind === "head") return `head ${headName(sentence, head)} → ${headName(sentence, suggested_head)}`;
  return `${label} → ${suggested_label}`;
}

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
    const suggested = isOpen && written(sentence, withVerdict([], candidate, "accept")).labels;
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

function describe(sentence, row) {
  if (!row) return "undecided";
  const { head, label } = outcome(row);
  return `${row.decision === "reject" ? "stays " : ""}${label}${IS_TREE ? ` of ${headName(sentence, head)}` : ""}`;
}

function drawConflict(sentence) {
  $("conflict").hidden = !sentence.theirs.length;
  const own = row => sentence.rows.find(other => overlap(other, row));
  const differing = sentence.theirs.filter(row => !own(row) || !agree(own(row), row));
  const lines = differing.map(
    row =>
      `${quoted(sentence, row)}: yours ${describe(sentence, own(row))}; theirs ${describe(sentence, row)}`,
  );
  const fault = differing.length && treeFault(sentence, overlaid(sentence, sentence.rows, sentence.theirs));
  if (fault) lines.push(`With theirs, ${fault}.`);
  $("differences").replaceChildren(...lines.map(line => element("li", "", line)));
}

function drawDetail(candidate) {
  const { sentence, kind, label, suggested_label } = candidate;
  const annotation = written(sentence, rowsInView());
  const relabelled =
    kind === "head" && label !== suggested_label ? `, and ${label} → ${suggested_label}` : "";
  const second = candidate.also ? `; ${headName(sentence, parseInt(candidate.also))} moves too` : "";
  const predicate = sentence.predicate
    ? ` for ${quoted(sentence, { token_id: sentence.predicate })} (${sentence.sense})`
    : "";
  $("proposal").textContent = $("proposal").title =
    `${quoted(sentence, candidate)}${predicate}: ${change(candidate)}${relabelled}${second}`;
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
  $("verdict").textContent =
    { accept: "✓ accepted", reject: "✗ rejected", edit: "✎ edited" }[decisionOf(candidate)?.decision] ?? "";
  $("tree").replaceChildren(drawSentence(candidate, annotation));
  $("tree").classList.toggle("draft", Boolean(draft));
  $("tree").querySelector(".selected").scrollIntoView({ block: "nearest", inline: "nearest" });
  drawEditor(sentence, annotation);
  drawConflict(sentence);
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
