"""Tokenise with spaCy in time that is linear in the length of the text.

spaCy strips punctuation from the ends of a string one symbol at a time, and searches the whole remainder
after each. That takes seconds for a few thousand symbols without a space, so such strings are cut into short
parts first.
"""

import re
from collections.abc import Iterator
from typing import Any

_MAX_SYMBOLS = 32
_SYMBOL, _LETTER = r"(?:[^\w\s]|_)", r"[^\W_]"
# Matches a stretch of text with no white space and more than `_MAX_SYMBOLS` punctuation marks or other
# symbols. spaCy is very slow to tokenise these.
_CROWDED = re.compile(rf"(?<!\S)(?:{_LETTER}*+{_SYMBOL}){{{_MAX_SYMBOLS + 1}}}\S*")
# Cuts a string that is full of symbols into pieces that spaCy can handle quickly. The group "rule" matches a
# long unbroken row of symbols, such as a line of = signs. Any other piece has at most `_MAX_SYMBOLS` symbols.
_PART = re.compile(
    rf"(?P<rule>{_SYMBOL}{{{_MAX_SYMBOLS + 1},}})"
    rf"|(?:{_LETTER}++|(?!{_SYMBOL}{{{_MAX_SYMBOLS + 1}}}){_SYMBOL}){{1,{_MAX_SYMBOLS}}}"
)


def _parts(nlp: Any, text: str) -> Iterator[Any]:
    """Tokenise the text piece by piece, and yield spaCy Docs that together make up the whole text.

    Strings with many symbols are cut into short pieces for speed. A long row of symbols, such as a line of =
    signs, becomes one token.
    """
    from spacy.tokens import Doc

    done = 0
    for crowded in _CROWDED.finditer(text):
        yield nlp.make_doc(text[done : crowded.start()])
        for part in _PART.finditer(crowded[0]):
            yield Doc(nlp.vocab, [part[0]], [False]) if part["rule"] else nlp.make_doc(part[0])
        done = crowded.end()
    yield nlp.make_doc(text[done:])


def tokenised(nlp: Any, text: str) -> Any:
    """Tokenise a text as `nlp.make_doc` does, but without its slowness on long strings of symbols.

    Such strings are cut into short pieces, which are tokenised separately.
    """
    from spacy.tokens import Doc

    if not _CROWDED.search(text):
        return nlp.make_doc(text)
    return Doc.from_docs(list(_parts(nlp, text)), ensure_whitespace=False, attrs=["NORM", "SPACY"])
