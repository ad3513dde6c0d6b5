"""Update the enhanced dependencies (DEPS) when the basic tree changes, and warn where a person must check."""

import re
from collections.abc import Iterator, Sequence

from silversmith.models.treebank.sentences import Changes, Note, Word, without_subtype

# In enhanced UD, these relations can have a preposition or a conjunction as a suffix, as in obl:from. Each
# value lists the relations that attach such a function word: "from" is attached by case.
_MARKERS = {
    "nmod": ("case",),
    "obl": ("case",),
    "acl": ("mark", "case"),
    "advcl": ("mark", "case"),
    "conj": ("cc",),
}


def _basic_arc_copy(arcs: list[str], word: Word) -> str | None:
    """Find the enhanced dependency in `arcs` that repeats the word's own HEAD and DEPREL, or return None.

    For HEAD 2 and DEPREL obl, that is "2:obl" or a longer form such as "2:obl:from".
    """
    basic = f"{word.head}:{word.label}"
    return basic if basic in arcs else next((arc for arc in arcs if arc.startswith(f"{basic}:")), None)


def _keeps_marker(old: str, new: str) -> bool:
    """Return whether a suffix such as ":from" in obl:from stays when the relation `old` becomes `new`.

    Enhanced UD appends a preposition or a conjunction to some relations. The suffix stays if the new relation
    takes the same kind of word, as when obl:from becomes nmod:from. It is dropped if the new relation already
    has a subtype, as nmod:poss does.
    """
    return old == new or bool(set(_MARKERS.get(without_subtype(old), ())) & set(_MARKERS.get(new, ())))


def _sort_key(arc: str) -> tuple[list[int], str]:
    target, _, relation = arc.partition(":")
    return [int(part) for part in re.findall(r"[0-9]{1,9}", target)], relation


def update_deps(deps: str, word: Word, head: int, label: str) -> str:
    """Update a word's enhanced dependencies (its DEPS cell) after its head or label has been corrected.

    Only the arc that repeats the old head and label is replaced: "2:obj|5:nsubj" may become "3:obl|5:nsubj".
    """
    arcs = deps.split("|")
    if (copy := _basic_arc_copy(arcs, word)) is None or (head, label) == (word.head, word.label):
        return deps
    marker = copy.removeprefix(f"{word.head}:{word.label}") if _keeps_marker(word.label, label) else ""
    arcs[arcs.index(copy)] = f"{head}:{label}{marker}"
    return "|".join(sorted(set(arcs), key=_sort_key))


def enhanced_warnings(words: Sequence[Word], deps: Sequence[str], changes: Changes) -> Iterator[Note]:
    """Yield a warning for each word whose enhanced dependencies (DEPS) need a manual check after corrections.

    Corrections to the basic tree can leave the DEPS column stale. A word gets a warning in three cases:
    - The word's extra arcs in DEPS may have been derived from an arc that was corrected.
    - The word has become a conjunct, and DEPS may lack the arcs that conjuncts share.
    - The word's preposition or conjunction has changed, and DEPS may name the old one, as in obl:from.
    """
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
        # Correcting a nearby arc can invalidate this word's enhanced arcs too. In enhanced UD a conjunct
        # inherits its head's arcs, and a verb's subject is also attached to the verb's complements.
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
