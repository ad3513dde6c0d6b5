"""Make the demo's treebank: spaCy's parses of some texts, with errors planted in a few arcs."""

from collections.abc import Iterable
from pathlib import Path

from silversmith.infra.engine.hashing import seeded_random
from silversmith.infra.english import english
from silversmith.models.treebank.sentences import tree_fault

_SHARE = 0.02
_LABELS = "nsubj dobj pobj amod advmod compound det prep conj aux".split()


def plant_errors(texts: Iterable[str], treebank: Path, corrections: Path) -> int:
    """Parse the texts with spaCy, corrupt a few heads and labels, and return the number of those errors.

    The parses are written to `treebank` as CoNLL-U, and the errors are listed in `corrections` as TSV.
    """
    lines, planted, rng = [], [], seeded_random("planted errors")
    docs = english("ner").pipe(" ".join(text.split()) for text in texts)
    for number, sentence in enumerate((sentence for doc in docs for sentence in doc.sents), 1):
        heads = [0 if word.head == word else word.head.i - sentence.start + 1 for word in sentence]
        lines.append(f"# sent_id = s{number}")
        for at, word in enumerate(sentence):
            label = word.dep_
            if heads[at] and not word.is_punct and rng.random() < _SHARE:
                moved = [*heads[:at], at + 1 + rng.choice([-3, -2, -1, 1, 2, 3]), *heads[at + 1 :]]
                movable = moved[at] not in (0, heads[at]) and not tree_fault(moved)
                if movable and not sentence[moved[at] - 1].is_punct:
                    heads, kind = moved, "head"
                else:
                    label, kind = rng.choice([other for other in _LABELS if other != label]), "label"
                planted.append(f"s{number}\t{at + 1}\t{kind}")
            cells = [
                at + 1,
                word.text,
                word.lemma_,
                word.pos_,
                word.tag_,
                str(word.morph) or "_",
                heads[at],
                label,
                "_",
                "_",
            ]
            lines.append("\t".join(map(str, cells)))
        lines.append("")
    treebank.write_text("\n".join([*lines, ""]), encoding="utf-8")
    corrections.write_text("\n".join(["sent_id\ttoken_id\tkind", *planted, ""]), encoding="utf-8")
    return len(planted)
