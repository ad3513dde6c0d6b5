"""Keep the enhanced dependencies in DEPS in step with the basic tree, or say where that takes a person."""

import re
from collections.abc import Iterator, Sequence

from silversmith.models.treebank.sentences import Changes, Note, Word

# These relations are refined by the lemma of a marker among the word's dependents, as in obl:from.
_MARKERS = {
    "nmod": ("case",),
    "obl": ("case",),
    "acl": ("mark", "case"),
    "advcl": ("mark", "case"),
    "conj": ("cc",),
}


def _relation(label: str) -> str:
    return label.partition(":")[0]


def _copy(arcs: list[str], word: Word) -> str | None:
    """The arc that repeats the word's basic one, refined or not."""
    basic = f"{word.head}:{word.label}"
    return basic if basic in arcs else next((arc for arc in arcs if arc.startswith(f"{basic}:")), None)


def _keeps_marker(old: str, new: str) -> bool:
    """A subtype, such as nmod:poss, takes none."""
    return old == new or bool(set(_MARKERS.get(_relation(old), ())) & set(_MARKERS.get(new, ())))


def _order(arc: str) -> tuple[list[int], str]:
    target, _, relation = arc.partition(":")
    return [int(part) for part in re.findall(r"[0-9]{1,9}", target)], relation


def followed(deps: str, word: Word, head: int, label: str) -> str:
    """With the copy of the word's basic arc changed as that was."""
    arcs = deps.split("|")
    if (copy := _copy(arcs, word)) is None or (head, label) == (word.head, word.label):
        return deps
    marker = copy.removeprefix(f"{word.head}:{word.label}") if _keeps_marker(word.label, label) else ""
    arcs[arcs.index(copy)] = f"{head}:{label}{marker}"
    return "|".join(sorted(set(arcs), key=_order))


def loose_ends(words: Sequence[Word], deps: Sequence[str], changes: Changes) -> Iterator[Note]:
    """Enhanced arcs that were derived from a changed arc, or may now be due."""
    before = [(word.head, word.label) for word in words]
    after = [changes.get(number, arc) for number, arc in enumerate(before, 1)]
    changed = {number for number in changes if before[number - 1] != after[number - 1]}
    heads = {arcs[number - 1][0] for number in changed for arcs in (before, after)}

    def markers(tree: list[tuple[int, str]], number: int) -> set[int]:
        kinds = _MARKERS.get(_relation(tree[number - 1][1]), ())
        return {at for at, (head, label) in enumerate(tree) if head == number and _relation(label) in kinds}

    for number, (word, cell) in enumerate(zip(words, deps, strict=True), 1):
        if cell.strip() in ("", "_"):
            continue
        copy = _copy(arcs := cell.split("|"), word)
        new_copy = _copy(arcs, word._replace(head=after[number - 1][0], label=after[number - 1][1]))
        derived = [arc for arc in arcs if arc not in (copy, new_copy)]
        # A conjunct inherits arcs from its head, and a subject is shared with its head's complements.
        is_near = number in changed or word.head in changed or word.head in heads
        targets = {int(target) for arc in derived if (target := arc.partition(":")[0]).isdecimal()}
        inherits = word.head in changed and _relation(word.label) == "conj"
        if derived and (number in changed or inherits or (is_near and targets & changed)):
            yield Note(word.line, f"DEPS has {'|'.join(derived)}, which may rest on an arc that has changed")
        elif number in changed and _relation(after[number - 1][1]) == "conj":
            yield Note(
                word.line, "the word is now a conjunct here, and DEPS may lack the arcs that it shares"
            )
        elif _relation(after[number - 1][1]) in _MARKERS and markers(before, number) != markers(
            after, number
        ):
            yield Note(word.line, "the word's preposition or conjunction has changed, and DEPS may name it")
