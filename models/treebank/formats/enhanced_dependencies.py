"""Update the enhanced dependencies (DEPS) when the basic tree changes, and warn where a person must check."""

import re
from collections.abc import Iterator, Sequence

from silversmith.models.treebank.sentences import Changes, Note, Word, without_subtype

# These relations are refined by the lemma of a marker among the word's dependents, as in obl:from.
_MARKERS = {
    "nmod": ("case",),
    "obl": ("case",),
    "acl": ("mark", "case"),
    "advcl": ("mark", "case"),
    "conj": ("cc",),
}


def _basic_arc_copy(arcs: list[str], word: Word) -> str | None:
    """Return the DEPS arc that repeats the word's basic arc, such as "2:obl" or "2:obl:from", or None."""
    basic = f"{word.head}:{word.label}"
    return basic if basic in arcs else next((arc for arc in arcs if arc.startswith(f"{basic}:")), None)


def _keeps_marker(old: str, new: str) -> bool:
    """Return whether a marker such as ":from" still applies when the relation changes from `old` to `new`.

    A new relation that has a subtype, such as nmod:poss, takes no marker.
    """
    return old == new or bool(set(_MARKERS.get(without_subtype(old), ())) & set(_MARKERS.get(new, ())))


def _sort_key(arc: str) -> tuple[list[int], str]:
    target, _, relation = arc.partition(":")
    return [int(part) for part in re.findall(r"[0-9]{1,9}", target)], relation


def update_deps(deps: str, word: Word, head: int, label: str) -> str:
    """Return a word's DEPS cell with the new head and label in place of the word's basic arc."""
    arcs = deps.split("|")
    if (copy := _basic_arc_copy(arcs, word)) is None or (head, label) == (word.head, word.label):
        return deps
    marker = copy.removeprefix(f"{word.head}:{word.label}") if _keeps_marker(word.label, label) else ""
    arcs[arcs.index(copy)] = f"{head}:{label}{marker}"
    return "|".join(sorted(set(arcs), key=_sort_key))


def enhanced_warnings(words: Sequence[Word], deps: Sequence[str], changes: Changes) -> Iterator[Note]:
    """Yield a warning for each word whose enhanced arcs depend on a changed arc, or may now be incomplete."""
    before = [(word.head, word.label) for word in words]
    after = [changes.get(number, arc) for number, arc in enumerate(before, 1)]
    changed = {number for number in changes if before[number - 1] != after[number - 1]}
    heads = {arcs[number - 1][0] for number in changed for arcs in (before, after)}

    def markers(tree: list[tuple[int, str]], number: int) -> set[int]:
        kinds = _MARKERS.get(without_subtype(tree[number - 1][1]), ())
        return {
            at for at, (head, label) in enumerate(tree) if head == number and without_subtype(label) in kinds
        }

    for number, (word, cell) in enumerate(zip(words, deps, strict=True), 1):
        if cell.strip() in ("", "_"):
            continue
        arcs, (new_head, new_label) = cell.split("|"), after[number - 1]
        copy = _basic_arc_copy(arcs, word)
        new_copy = _basic_arc_copy(arcs, word._replace(head=new_head, label=new_label))
        derived = [arc for arc in arcs if arc not in (copy, new_copy)]
        # A conjunct inherits arcs from its head, and a subject is shared with its head's complements.
        is_near = number in changed or word.head in changed or word.head in heads
        targets = {int(target) for arc in derived if (target := arc.partition(":")[0]).isdecimal()}
        inherits = word.head in changed and without_subtype(word.label) == "conj"
        if derived and (number in changed or inherits or (is_near and targets & changed)):
            yield Note(word.line, f"DEPS has {'|'.join(derived)}, which may rest on an arc that has changed")
        elif number in changed and without_subtype(new_label) == "conj":
            yield Note(
                word.line, "the word is now a conjunct here, and DEPS may lack the arcs that it shares"
            )
        elif without_subtype(new_label) in _MARKERS and markers(before, number) != markers(after, number):
            yield Note(word.line, "the word's preposition or conjunction has changed, and DEPS may name it")
