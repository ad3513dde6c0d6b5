"""Write corrected copies of treebank files, in which every byte without a decision stays as it was."""

import gzip
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.urls import absolute
from silversmith.models.treebank.formats import parse
from silversmith.models.treebank.sentences import Changes, Sentence, tree_fault
from silversmith.tasks.common.reading.files import File, compression_of, open_bytes, zstd
from silversmith.tasks.common.writing.folders import write_folder
from silversmith.tasks.treebank.decisions import Decision
from silversmith.tasks.treebank.reading import sentences_of, text_of


@dataclass
class _Plan:
    """The changes to each sentence of a file, by its first line, and the decisions that are refused."""

    changes: dict[int, tuple[Sentence, dict[int, Decision]]]
    refusals: list[str]


def _locate(decision: Decision, namesakes: list[Sentence]) -> Sentence | str:
    """The sentence that a decision is about, or else why there is none."""
    holding = [sentence for sentence in namesakes if 0 < decision.token_id <= len(sentence.words)]
    if not holding:
        return f"{decision.file} has no sound sentence {decision.sent_id} with a word {decision.token_id}"
    if len(holding) > 1:
        holding = [
            sentence for sentence in holding if sentence.words[decision.token_id - 1].line == decision.line
        ]
        if len(holding) != 1:
            return f"several sentences are called {decision.sent_id}, and the line does not tell which"
    word = holding[0].words[decision.token_id - 1]
    if not decision.is_about(word.form, word.head, word.label):
        was, now = (f"{of.form!r} (head {of.head}, {of.label})" for of in (decision, word))
        return f"it is about {was}, but {decision.file}, line {word.line} now has {now}"
    return holding[0]


def _arcs(decisions: dict[int, Decision]) -> Changes:
    return {number: decision.arc for number, decision in decisions.items() if decision.arc}


def _breakage(sentence: Sentence, changes: Changes) -> str | None:
    before = [(word.head, word.label) for word in sentence.words]
    after = [changes.get(number, arc) for number, arc in enumerate(before, 1)]
    if fault := tree_fault([head for head, _ in after]):
        return fault[1]
    roots = [sum(head == 0 for head, _ in arcs) for arcs in (before, after)]
    if roots[1] > roots[0]:
        return f"it would have {roots[1]} roots"
    if any(head == 0 and label.lower() == "root" for head, label in before):
        for number, (head, label) in changes.items():
            if (head == 0) != (label.lower() == "root"):
                return f"word {number} would have the head {head} and the label {label}"
    return None


def _plan(file: File, text: str, decisions: Sequence[Decision]) -> _Plan:
    plan, wanted, named = _Plan({}, []), {decision.sent_id for decision in decisions}, defaultdict(list)
    for sentence in sentences_of(file, text):
        if isinstance(sentence, Sentence) and sentence.sent_id in wanted:
            named[sentence.sent_id].append(sentence)
    for decision in decisions:
        found = _locate(decision, named[decision.sent_id])
        if isinstance(found, str):
            plan.refusals.append(f"{decision.place}: {found}")
            continue
        _, settled = plan.changes.setdefault(found.words[0].place[0], (found, {}))
        if (other := settled.setdefault(decision.token_id, decision)).arc != decision.arc:
            plan.refusals.append(f"{decision.place}: it contradicts {other.place}")
    for found, settled in plan.changes.values():
        if cause := _breakage(found, _arcs(settled)):
            places = " and ".join(decision.place for decision in settled.values())
            plan.refusals.append(f"{places}: this would break sentence {found.sent_id}: {cause}")
    return plan


def _encoder(file: File, text: str, encoding: str | None) -> Callable[[str], bytes]:
    """What turns this text back into the file's very bytes, and so an edited text into an edited file."""
    with open_bytes(file) as stream:
        content = stream.read()
    for codec in filter(
        None, (encoding, "utf-8", "cp1252", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
    ):
        for bom in ("", "\ufeff"):
            if (bom + text).encode(codec, "replace") == content:
                return lambda edited: (bom + edited).encode(codec)
    raise SilversmithError(
        f"{file.shown} mixes encodings, so it cannot be edited in place. Save it as UTF-8."
    )


def _corrected(file: File, text: str, plan: _Plan, encoding: str | None) -> bytes:
    original = storage.read_bytes(file.url)
    if not plan.changes:
        return original
    document, pieces, copied = parse(text), [], 0
    edits = (
        edit
        for sentence, settled in plan.changes.values()
        for edit in document.edits(sentence, _arcs(settled))
    )
    for (start, end), new in sorted(edits):
        pieces += [text[copied:start], new]
        copied = end
    try:
        content = _encoder(file, text, encoding)("".join([*pieces, text[copied:]]))
    except UnicodeEncodeError as error:
        raise SilversmithError(
            f"{file.shown}'s encoding cannot hold a new label. Save it as UTF-8."
        ) from error
    if not (compression := compression_of(original)):
        return content
    # With no date in it, a copy is the same on every run.
    return gzip.compress(content, mtime=0) if compression == "gzip" else zstd.compress(content)


def apply_decisions(
    files: Sequence[File], decisions: Sequence[Decision], out: str, encoding: str | None = None
) -> dict[str, int]:
    """Write all the copies, or none if any decision is refused. Gives the words changed in each file."""
    names, changing = {file.name for file in files}, [decision for decision in decisions if decision.arc]
    refusals = [f"{d.place}: {d.file} is not among the files given" for d in changing if d.file not in names]
    copies, counts = {}, {}
    for file in files:
        text = text_of(file, encoding)
        plan = _plan(file, text, [decision for decision in changing if decision.file == file.name])
        refusals += plan.refusals
        copies[file.name] = partial(_corrected, file, text, plan, encoding)
        counts[file.name] = sum(
            d.arc != (d.head, d.label) for _, settled in plan.changes.values() for d in settled.values()
        )
    if refusals:
        more = [f"and {len(refusals) - 20:,} more"] if len(refusals) > 20 else []
        listed = "".join(f"\n  {refusal}" for refusal in refusals[:20] + more)
        raise SilversmithError(
            f"Nothing was written, because of these decisions:{listed}\nMend or remove them, "
            "or audit the files again."
        )
    write_folder(absolute(out), copies)
    return counts
