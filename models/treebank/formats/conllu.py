"""Parse and edit trees in CoNLL-U, CoNLL-U Plus, CoNLL-X, KLUE-DP and Universal Propositions files."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from silversmith.errors import SilversmithError
from silversmith.models.text.spans import Span
from silversmith.models.treebank.formats.enhanced_dependencies import enhanced_warnings, update_deps
from silversmith.models.treebank.formats.sentence_blocks import LINE, Line, blocks
from silversmith.models.treebank.sentences import Broken, Changes, Edit, Note, Sentence, Word, check_tree

_CONLLU = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC".split()
# The column names, by the number of columns in a file: 10 for CoNLL-U, 8 for a short CoNLL-X file, and 6 for
# KLUE-DP. CoNLL-X has the same first eight columns as CoNLL-U.
_LAYOUTS = {10: _CONLLU, 8: _CONLLU[:8], 6: "ID FORM LEMMA XPOS HEAD DEPREL".split()}
# The two layouts of Universal Propositions files (semantic roles). The English files use the first. The
# second adds IS_PRED, which marks a predicate with Y. In both, a column of roles follows for each predicate.
_PROPOSITIONS, _MARKED_PROPOSITIONS = [*_CONLLU, "PRED"], [*_CONLLU[:8], "IS_PRED", "PRED"]

_DECLARED = re.compile(r"\s*#\s*global\.columns\s*=([^\r\n]*)")
_TEXT = re.compile(r"^#[ \t]*text[ \t]*=[ \t]*([^\r\n]*)", re.M)
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")
NUMBER = re.compile(r"[0-9]{1,9}")


class WordLine(NamedTuple):
    """One word's line in a CoNLL-U file: the line number, tab-separated cells and character span."""

    line: int
    cells: list[str]
    place: Span

    def place_of(self, column: int) -> Span:
        """Return the character span of one cell in the file, without trailing whitespace."""
        start = self.place[0] + sum(len(cell) + 1 for cell in self.cells[:column])
        return start, start + len(self.cells[column].rstrip())


def _columns(text: str) -> list[str]:
    """Return a file's column names, from its `global.columns` comment or else from its first word lines."""
    if declared := _DECLARED.match(text):
        return declared[1].upper().split()
    lines = (match[1] for match in LINE.finditer(text) if match[1][:1].isdigit())
    rows = [line.rstrip().split("\t") for line in islice(lines, 200)]
    widths = Counter(map(len, rows))
    if any(row[8:9] == ["Y"] for row in rows if len(row) > len(_CONLLU)):
        return _MARKED_PROPOSITIONS
    if sum(len(row) > len(_CONLLU) for row in rows) > len(rows) / 2:
        return _PROPOSITIONS
    return _LAYOUTS[max(_LAYOUTS, key=widths.__getitem__)]


class Conll:
    """Reads and edits the dependency trees of a CoNLL-style file, which has one word on each line."""

    def __init__(self, text: str, needed: Iterable[str] = ("HEAD", "DEPREL")) -> None:
        self.text, self.columns = text, _columns(text)
        if missing := [name for name in ("ID", "FORM", *needed) if name not in self.columns]:
            source = "global.columns" if _DECLARED.match(text) else "the layout"
            raise SilversmithError(f"line 1: {source} lacks {', '.join(missing)}, which this audit needs.")

    def sentences(self) -> Iterator[Sentence | Broken]:
        """Yield each sentence in the file's order, or a `Broken` in place of a malformed sentence."""
        previous_end = 0
        for sent_id, lines in blocks(self.text, self._is_word):
            comment = _TEXT.search(self.text, previous_end, lines[0][1].start())
            entries, previous_end = self._entries(sent_id, lines), lines[-1][1].end()
            if isinstance(entries, Broken):
                yield from self._run_together(sent_id, lines) or [entries]
                continue
            for found in self.annotated(sent_id, entries):
                yield found._replace(written=comment[1]) if comment and isinstance(found, Sentence) else found

    def _run_together(self, sent_id: str, lines: list[Line]) -> list[Broken]:
        """Detect sentences with no blank line between them, and return a `Broken` error record for each.

        A new sentence starts wherever the word ids 1 and 2 follow each other. Return [] if `lines` has fewer
        than two sentences. Without this check, a whole file with no blank lines would count as one malformed
        sentence.
        """
        id_at = self.columns.index("ID")
        ids = [(line, match[1].split("\t")[id_at : id_at + 1]) for line, match in lines]
        starts = [line for (line, own), (_, following) in pairwise(ids) if own + following == ["1", "2"]]
        cause = "no blank line parts the sentence from its neighbour"
        return [Broken(line, sent_id, cause) for line in starts] if len(starts) > 1 else []

    def _is_word(self, line: re.Match[str]) -> bool:
        """Return whether a line that begins with # is a word's line and not a comment.

        That can only happen if the first column is not ID, as when it is FORM and the word is a hashtag.
        """
        return self.columns[0] != "ID" and line[1].count("\t") == len(self.columns) - 1

    def _entries(self, sent_id: str, lines: list[Line]) -> list[WordLine] | Broken:
        """Split a sentence's lines into cells, skipping multiword tokens and empty nodes.

        Return a `Broken` error record instead if a line has the wrong id or number of columns, or if no word
        is left.
        """
        entries: list[WordLine] = []
        width, has_roles, id_at = len(self.columns), self.columns[-1] == "PRED", self.columns.index("ID")
        for line, match in lines:
            cells = match[1].split("\t")
            if len(cells) > id_at and has_roles and _NOT_A_WORD.fullmatch(cells[id_at]):
                continue
            if len(cells) < width or (not has_roles and any(map(str.strip, cells[width:]))):
                return Broken(line, sent_id, f"{len(cells)} tab-separated columns where {width} are expected")
            if (number := cells[id_at].strip()) == str(len(entries) + 1):
                entries.append(WordLine(line, cells, match.span(1)))
            elif not _NOT_A_WORD.fullmatch(number):
                return Broken(
                    line, sent_id, f"the id is {number[:20]!r} where {len(entries) + 1} is expected"
                )
        return entries or Broken(lines[0][0], sent_id, "there are no words")

    def word(self, entry: WordLine) -> Word:
        """Convert a line to a `Word` whose `label` is its DEPREL. A non-numeric HEAD becomes -1."""
        cells = dict(zip(self.columns, entry.cells, strict=False))
        lemma, upos, xpos, feats = (cells.get(name) or "_" for name in ("LEMMA", "UPOS", "XPOS", "FEATS"))
        head, label = (cells.get(name, "_").strip() for name in ("HEAD", "DEPREL"))
        number = int(head) if NUMBER.fullmatch(head) else -1
        return Word(entry.line, cells["FORM"], lemma, upos, xpos, feats, number, label, entry.place)

    def annotated(self, sent_id: str, entries: list[WordLine]) -> Iterator[Sentence | Broken]:
        """Yield the `Sentence` built from one sentence's CoNLL-U lines, or a `Broken` if the tree is invalid.

        Subclasses override this method to read tags, morphological features or semantic roles as the labels.
        """
        words = list(map(self.word, entries))
        for word, entry in zip(words, entries, strict=True):
            if word.head < 0:
                head = entry.cells[self.columns.index("HEAD")].strip()
                yield Broken(word.line, sent_id, f"the head is {head[:20]!r}, which is no word's id")
                return
        yield check_tree(sent_id, words)

    def _cells(self, word: Word) -> list[str]:
        return self.text[slice(*word.place)].split("\t")

    def edits(self, sentence: Sentence, changes: Changes) -> Iterator[Edit]:
        """Yield the text replacements that give words their new HEAD and DEPREL, and update DEPS to match."""
        for number, (head, label) in changes.items():
            cells = self._cells(word := sentence.words[number - 1])
            for name, old, new in (("HEAD", word.head, head), ("DEPREL", word.label, label)):
                at = self.columns.index(name)
                cells[at] = cells[at].replace(str(old), str(new))
            if "DEPS" in self.columns:
                at = self.columns.index("DEPS")
                cells[at] = update_deps(cells[at], word, head, label)
            yield word.place, "\t".join(cells)

    def enhanced_warnings(self, sentence: Sentence, changes: Changes) -> Iterator[Note]:
        """Yield a warning for each line whose enhanced dependencies these changes may have made wrong."""
        if "DEPS" in self.columns:
            deps = [self._cells(word)[self.columns.index("DEPS")] for word in sentence.words]
            yield from enhanced_warnings(sentence.words, deps, changes)
