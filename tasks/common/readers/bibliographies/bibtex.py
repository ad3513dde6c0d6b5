"""BibTeX and BibLaTeX."""

import logging
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import zip_longest
from typing import IO, Any

from silversmith.tasks.common.readers.bibliographies.columns import doi_in, items_of, record_of
from silversmith.tasks.common.readers.bibliographies.latex import from_latex
from silversmith.tasks.common.readers.fields import MAX_CHARACTERS, Unusable
from silversmith.tasks.common.readers.files import File
from silversmith.tasks.common.readers.formats.parsers import Parsed, whole_text

_FIELDS = (
    "doi @",
    "title",
    "abstract",
    "author_keywords keywords",
    "author",
    "year date",
    "journal journaltitle booktitle",
    "doi",
)
_CLOSING = {"{": "}", '"': '"'}
_NOT_WHOLE = "not a whole BibTeX entry: check its braces, quotes and commas"
# The start of a block with its key, which may be a%20b, or a bracket, a quote or a %.
_MARK = re.compile(r'@\w+[ \t]*([{(])(?:[ \t]*[^\s{}",]+,)?|(?<!\\)[{})"%]')
# BibTeX has no such comments, but people write them between fields.
_REMARK = re.compile(r"(?m)^[ \t]*(?:#|//).*\n")
# What is left outside an entry that has a closing brace too many: perhaps the rest of a value, and a field.
_STRANDED_FIELD = re.compile(r'(?:[^{}]*+\}|)\s*+(?:,\s*+)?[\w-]++\s*+=\s*+[{"\w]')

_FIELD_START = r"(?:\s|%.*)*+[\w.:-]+\s*="
_STANDARD_TYPES = (
    "article|book|booklet|conference|inbook|incollection|inproceedings|manual|mastersthesis|misc|phdthesis"
    "|proceedings|techreport|unpublished"
)
# How a file's first block starts. With round brackets, any other type may be a decorator in source code.
OPENING = "|".join(
    [
        rf"@\w+ *\{{\s*+[^\n,]*,{_FIELD_START}",
        r'@\w+ *\{ *\w+ *= *["{]',
        rf"@(?i:{_STANDARD_TYPES}) *\(\s*+[^\n,=]*,{_FIELD_START}",
        rf"@(?i:string) *[{{(]{_FIELD_START}",
        r"@(?i:preamble|comment) *[{(]",
    ]
)


def _name_of(field: Any) -> str:
    """The parser takes all that stands between a comma and an equals sign for the name, remarks too."""
    return "_".join(_REMARK.sub("", field.key).lower().split())


def _check_whole(entry: Any, following: str) -> None:
    """Raise if the parser has lost a field of this entry. `following` is the free text after the entry."""
    # A field that lacks its comma takes in the next one.
    if any(mark[0] == "=" for field in entry.fields for mark in _outer_signs(field.value)):
        raise Unusable(_NOT_WHOLE)
    if "(" in entry.key and not entry.fields:
        raise Unusable("ends at the round bracket in its key: put the entry in braces")
    if _STRANDED_FIELD.match(following):
        raise Unusable("ends before its last fields: remove a closing brace")
    names = set(map(_name_of, entry.fields))
    lacking = {name for choices in _FIELDS if names.isdisjoint(choices.split()) for name in choices.split()}
    for field in entry.fields:
        written = _REMARK.sub("", field.key).strip()
        if written.startswith(("#", "//")):
            continue  # The field itself is commented out.
        # Databases write names with spaces, such as "funding_text 1" and "Early Access Date".
        words = re.findall(r"[\w-]+", written.lower())
        if "\n" in written or (words and words[-1] in lacking):
            raise Unusable(
                f"has stray text before a field, in {written[-60:]!r}: remove it, or put % before it"
            )


def _of_entry(entry: Any, strings: Mapping[str, str], file: File, name: str) -> list[str]:
    if name == "@":
        return [f"{file.name}:{entry.key}"]
    fields = (field for field in entry.fields if _name_of(field) == name)
    values = filter(None, (_text_of(field.value, strings, MAX_CHARACTERS) for field in fields))
    if name == "keywords":
        # Some publishers give each keyword a field of its own.
        items = (item for value in values for item in items_of([value], ";" if ";" in value else ","))
        return list(map(from_latex, items))
    value = next(values, "")
    if name == "doi":
        return [doi_in(value.replace("\\", ""))]
    # An "and" within braces is part of a name.
    parts = items_of([value], r"(?i)\sand\s(?![^{]*\})") if name == "author" else [value]
    return list(map(from_latex, parts))


def _without_comments(text: str) -> str:
    """Outside a value, % hides the rest of its line. The parser would read what it hides."""
    # Between blocks the depth is 0, and among an entry's fields it is 1.
    # A @comment is one value, and a quote within it opens nothing.
    kept, start, depth = [], 0, 0
    is_quoted = is_round = is_comment = False
    for mark in _MARK.finditer(text):
        sign, at = mark[0], mark.start()
        is_in_a_value = depth > 1 or is_quoted or (is_comment and depth > 0)
        if at < start:
            continue
        if sign == "%" and not is_in_a_value:
            kept.append(text[start:at])
            start = end if (end := text.find("\n", at)) >= 0 else len(text)
        elif sign[0] == "@" and (not is_in_a_value or text[at - 1] == "\n"):
            depth, is_quoted = 1, False
            is_round, is_comment = mark[1] == "(", sign.lower().startswith("@comment")
        elif sign == ")" and is_round and depth == 1 and not is_quoted:
            depth = 0
        elif depth:
            depth += sign.count("{") - sign.count("}")
            is_quoted = depth > 0 and is_quoted ^ (sign == '"' and depth == 1 and not is_comment)
    return "".join([*kept, text[start:]])


def parse_bibtex(stream: IO[str], file: File) -> Parsed:
    import bibtexparser
    from bibtexparser.model import Entry, ImplicitComment, ParsingFailedBlock, String

    # What they log is either a reject below, or a macro that they read as its text.
    for name in ("bibtexparser", "pylatexenc"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    lines = re.sub(r"\r\n?", "\n", whole_text(stream, file))
    library = bibtexparser.parse_string(_without_comments(lines), parse_stack=[])
    strings, room = dict[str, str](), MAX_CHARACTERS
    # A block that repeats a key, or one of its own fields, is whole all the same.
    blocks = [getattr(block, "ignore_error_block", None) or block for block in library.blocks]
    for block, following in zip_longest(blocks, blocks[1:]):
        line = (block.start_line or 0) + 1
        try:
            if isinstance(block, String):
                strings[block.key.lower()] = text = _text_of(block.value.rstrip(", \n"), strings, room)
                room -= len(text)
            elif isinstance(block, Entry):
                _check_whole(block, following.comment if isinstance(following, ImplicitComment) else "")
                yield line, record_of(_FIELDS, partial(_of_entry, block, strings, file))
            elif isinstance(block, ParsingFailedBlock):
                raise Unusable(_NOT_WHOLE)
        except Unusable as error:
            yield line, error


def _outer_signs(value: str) -> Iterator[re.Match[str]]:
    """The # and = that are outside all braces and quotes."""
    depth, is_quoted = 0, False
    for mark in re.finditer(r'(?<!\\)[{}"#=]', value):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        is_quoted ^= mark[0] == '"' and not depth
        if mark[0] in "#=" and not (depth or is_quoted):
            yield mark


def _joined_parts(value: str) -> Iterator[str]:
    start = 0
    for mark in _outer_signs(value):
        if mark[0] == "#":
            yield value[start : mark.start()].strip()
            start = mark.end()
    yield value[start:].strip()


def _text_of(value: str, strings: Mapping[str, str], room: int) -> str:
    """A value with its @strings filled in, and its outer braces or quotes taken off."""
    texts = []
    for part in _joined_parts(value):
        if (closing := _CLOSING.get(part[:1])) and not part.endswith(closing):
            raise Unusable(_NOT_WHOLE)
        texts.append(part[1:-1] if closing else strings.get(part.lower(), part))
    if sum(map(len, texts)) > room:
        raise Unusable(f"is longer than {MAX_CHARACTERS:,} characters, with any @strings: shorten it")
    return "".join(texts)
