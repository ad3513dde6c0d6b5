"""The formats with a word on each line: CoNLL-U, CoNLL-U Plus, CoNLL-X and KLUE-DP."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from silversmith.errors import SilversmithError
from silversmith.models.treebank.sentences import Broken, Changes, Edit, Sentence, Word, checked

MAX_LINES = 100_000

_CONLLU = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC".split()
# CoNLL-X has the same first eight columns, and sometimes no others.
_LAYOUTS = {10: _CONLLU, 8: _CONLLU[:8], 6: "ID FORM LEMMA XPOS HEAD DEPREL".split()}

_LINE = re.compile(r"\ufeff?([^\r\n]*)(?:\r*\n|\r|\Z)")
_DECLARED = re.compile(r"\s*#\s*global\.columns\s*=([^\r\n]*)")
_SENT_ID = re.compile(r"#\s*sent_id\s*=\s*(\S.*?)\s*$|##\s*(\S+)\t+\S")
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")
_NUMBER = re.compile(r"[0-9]{1,9}")

Line = tuple[int, re.Match[str]]


def _columns(text: str) -> list[str]:
    if declared := _DECLARED.match(text):
        names = declared[1].upper().split()
        if missing := [name for name in ("ID", "FORM", "HEAD", "DEPREL") if name not in names]:
            raise SilversmithError(
                f"line 1: global.columns lacks {', '.join(missing)}, which an audit needs."
            )
        return names
    entries = (match[1] for match in _LINE.finditer(text) if match[1][:1].isdigit())
    widths = Counter(entry.rstrip().count("\t") + 1 for entry in islice(entries, 200))
    return _LAYOUTS[max(_LAYOUTS, key=widths.__getitem__)]


def _follow(deps: str, word: Word, head: int, label: str) -> str:
    """Enhanced dependencies, with the copy of the word's basic arc changed as that was."""
    arcs, old = deps.split("|"), f"{word.head}:{word.label}"
    copy = old if old in arcs else next((arc for arc in arcs if arc.startswith(f"{old}:")), None)
    if copy is None:
        return deps
    # A case marker, as in obl:in, belongs to the label that it extends.
    arcs[arcs.index(copy)] = f"{head}:{label}" + (copy[len(old) :] if label == word.label else "")

    def order(arc: str) -> tuple[list[int], str]:
        target, _, relation = arc.partition(":")
        return [int(part) for part in _NUMBER.findall(target)], relation

    return "|".join(sorted(set(arcs), key=order))


class Conll:
    def __init__(self, text: str) -> None:
        self.text, self.columns = text, _columns(text)

    def sentences(self) -> Iterator[Sentence | Broken]:
        """A sentence with no sent_id gets its number in the file."""
        entries: list[Line] = []
        sent_id, count = None, 0
        for number, match in enumerate(_LINE.finditer(self.text), 1):
            line = match[1]
            if not line.strip():
                if entries:
                    count += 1
                    yield self._sentence(sent_id or str(count), entries)
                    entries, sent_id = [], None
            elif line[0] != "#" or (self.columns[0] != "ID" and line.count("\t") == len(self.columns) - 1):
                entries.append((number, match))
                if len(entries) > MAX_LINES:
                    raise SilversmithError(
                        f"line {entries[0][0]}: a sentence has over {MAX_LINES:,} lines. "
                        "End each sentence with a blank line."
                    )
            elif not entries and (named := _SENT_ID.match(line)):
                sent_id = named[1] or named[2]

    def _sentence(self, sent_id: str, entries: list[Line]) -> Sentence | Broken:
        words: list[Word] = []
        width = len(self.columns)
        for line, match in entries:
            cells = match[1].split("\t")
            if len(cells) < width or any(map(str.strip, cells[width:])):
                return Broken(line, sent_id, f"{len(cells)} tab-separated columns where {width} are expected")
            entry = dict(zip(self.columns, cells, strict=False))
            number, head = entry["ID"].strip(), entry["HEAD"].strip()
            if number != str(len(words) + 1):
                if _NOT_A_WORD.fullmatch(number):
                    continue
                return Broken(line, sent_id, f"the id is {number[:20]!r} where {len(words) + 1} is expected")
            if not _NUMBER.fullmatch(head):
                return Broken(line, sent_id, f"the head is {head[:20]!r}, which is no word's id")
            lemma, upos, xpos, feats = (entry.get(name) or "_" for name in ("LEMMA", "UPOS", "XPOS", "FEATS"))
            words.append(
                Word(
                    line,
                    entry["FORM"],
                    lemma,
                    upos,
                    xpos,
                    feats,
                    int(head),
                    entry["DEPREL"].strip(),
                    match.span(1),
                )
            )
        return checked(sent_id, words) if words else Broken(entries[0][0], sent_id, "there are no words")

    def edits(self, sentence: Sentence, changes: Changes) -> Iterator[Edit]:
        for number, (head, label) in changes.items():
            word = sentence.words[number - 1]
            cells = self.text[slice(*word.place)].split("\t")
            for name, old, new in (("HEAD", word.head, head), ("DEPREL", word.label, label)):
                at = self.columns.index(name)
                cells[at] = cells[at].replace(str(old), str(new))
            if "DEPS" in self.columns:
                at = self.columns.index("DEPS")
                cells[at] = _follow(cells[at], word, head, label)
            yield word.place, "\t".join(cells)
