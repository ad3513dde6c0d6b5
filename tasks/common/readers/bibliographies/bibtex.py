"""Parse BibTeX and BibLaTeX.

bibtexparser splits a file into entries and fields, and its middleware removes the braces or quotes around a
value. It supports neither `%` comments within an entry nor the `#` that concatenates values, so this module
has a regular expression for each.
"""

import logging
import re
from collections.abc import Mapping
from functools import partial, reduce
from itertools import zip_longest
from typing import IO, Any

from silversmith.tasks.common.readers.bibliographies.latex import from_latex
from silversmith.tasks.common.readers.bibliographies.record import doi_in, make_record, split_items
from silversmith.tasks.common.readers.columns import MAX_CHARACTERS, Unusable
from silversmith.tasks.common.readers.decoding import whole_text
from silversmith.tasks.common.readers.formats import Parsed
from silversmith.tasks.common.readers.opening import File

# BibTeX's field names for each of `record.COLUMNS`. "@" stands for the entry's citation key.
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
_MALFORMED = "not a whole BibTeX entry: check its braces, quotes and commas"

_BLOCK_START = r"@\w+[ \t]*[{(]"
# As in bibtexparser, a block that starts a line ends a value that was never closed.
_NEWLINE = rf"\n(?!{_BLOCK_START})"
# Text in braces. Python's patterns cannot recurse, so the pattern is nested in itself 20 times.
_BRACED = reduce(
    lambda inner, _: rf"\{{(?:[^{{}}\n]++|(?<=\\)[{{}}]|{_NEWLINE}|{inner})*+\}}?", range(20), "(?!)"
)
# Text in quotes, within which a literal quotation mark is written {"} or \".
_QUOTED = rf'"(?:\{{"\}}|[^"\n]|(?<=\\)"|{_NEWLINE})*+"'
# One operand of `#`, as in `jan # " 1"`. An equals sign outside braces and quotes means a missing comma.
_OPERAND = rf'(?:[^{{}}"#=]|(?<=\\).|{_BRACED}|{_QUOTED})++'
_VALUE = rf"(?:{_OPERAND}|#)*+"
# A `%` comment, or one of the places where `%` is ordinary text.
_COMMENT_OR_TEXT = "|".join(
    [
        # The content of @comment, the start of an entry with its key, or an escaped percent sign.
        rf"(?P<text>@(?i:comment)[ \t]*(?:{_BRACED}|\([^)]*)"
        rf'|(?!@(?i:preamble)){_BLOCK_START}(?:[ \t]*[^\s{{}}",]+,)?|\\%)',
        # A value after `=`, `#` or the start of @preamble. Comments may stand before the value.
        rf"(?P<before_value>(?:[=#]|{_BLOCK_START})(?:\s|%.*)*+)"
        rf'(?P<value>(?:{_BRACED}|{_QUOTED}|\\.|[^{{}}"#=,)%@])*+)',
        "%.*",
    ]
)
# BibTeX has no `#` or `//` comments, but people write them between fields.
_REMARK = re.compile(r"(?m)^[ \t]*(?:#|//).*\n")
# The text left after an entry with a closing brace too many: perhaps the rest of a value, and then a field.
_STRANDED_FIELD = re.compile(r'(?:[^{}]*+\}|)\s*+(?:,\s*+)?[\w-]++\s*+=\s*+[{"\w]')

_FIELD_START = r"(?:\s|%.*)*+[\w.:-]+\s*="
_STANDARD_TYPES = (
    "article|book|booklet|conference|inbook|incollection|inproceedings|manual|mastersthesis|misc|phdthesis"
    "|proceedings|techreport|unpublished"
)
# The start of a file's first block. Round brackets need a standard type, since `@name(` may be a decorator.
FIRST_BLOCK = "|".join(
    [
        rf"@\w+ *\{{\s*+[^\n,]*,{_FIELD_START}",
        r'@\w+ *\{ *\w+ *= *["{]',
        rf"@(?i:{_STANDARD_TYPES}) *\(\s*+[^\n,=]*,{_FIELD_START}",
        rf"@(?i:string) *[{{(]{_FIELD_START}",
        r"@(?i:preamble|comment) *[{(]",
    ]
)


def _without_comments(match: re.Match[str]) -> str:
    """Return a match of `_COMMENT_OR_TEXT` without the `%` comments that it holds."""
    return match["text"] or re.sub("%.*", "", match["before_value"] or "") + (match["value"] or "")


def _expand(operand: str, macros: Mapping[str, str]) -> str:
    """Return an operand's text without its braces or quotes, or the text of the @string that it names."""
    if (closing := _CLOSING.get(operand[:1])) and not operand.endswith(closing):
        raise Unusable(_MALFORMED)
    return operand[1:-1] if closing else macros.get(operand.lower(), operand)


def _text_of(field: Any, macros: Mapping[str, str], max_characters: int) -> str:
    """Return the text of a field or a @string, with macros expanded and concatenations joined."""
    texts = [field.value]
    # The middleware marks in this way each value that is not simply one text in braces or quotes.
    if field.enclosing == "no-enclosing":
        if not re.fullmatch(_VALUE, value := field.value.rstrip(", \n")):
            raise Unusable(_MALFORMED)
        texts = [_expand(operand.strip(), macros) for operand in re.findall(_OPERAND, value)]
    if sum(map(len, texts)) > max_characters:
        raise Unusable(f"is longer than {MAX_CHARACTERS:,} characters, with any @strings: shorten it")
    return "".join(texts)


def _name_of(field: Any) -> str:
    """Return a field's name in lower case, without any remark that bibtexparser took for part of the name."""
    return "_".join(_REMARK.sub("", field.key).lower().split())


def _check_no_field_lost(entry: Any, following: str) -> None:
    """Raise `Unusable` if a syntax error has hidden a field. `following` is the free text after the entry."""
    # A value that lacks its comma runs on into the next field, and is then malformed.
    for field in entry.fields:
        if not re.fullmatch(_VALUE, field.value):
            raise Unusable(_MALFORMED)
    if "(" in entry.key and not entry.fields:
        raise Unusable("ends at the round bracket in its key: put the entry in braces")
    if _STRANDED_FIELD.match(following):
        raise Unusable("ends before its last fields: remove a closing brace")
    names = set(map(_name_of, entry.fields))
    lacking = {name for choices in _FIELDS if names.isdisjoint(choices.split()) for name in choices.split()}
    for field in entry.fields:
        written = _REMARK.sub("", field.key).strip()
        is_commented_out = written.startswith(("#", "//"))
        # Databases write names with spaces, such as "Early Access Date". Such a name is stray text only if
        # it spans lines, or ends in the name of a field that the entry otherwise lacks.
        words = re.findall(r"[\w-]+", written.lower())
        if not is_commented_out and ("\n" in written or (words and words[-1] in lacking)):
            raise Unusable(
                f"has stray text before a field, in {written[-60:]!r}: remove it, or put % before it"
            )


def _field_values(entry: Any, macros: Mapping[str, str], file: File, name: str) -> list[str]:
    """Return the plain text of an entry's field, as a list with an item for each author or keyword."""
    if name == "@":
        return [f"{file.name}:{entry.key}"]
    fields = (field for field in entry.fields if _name_of(field) == name)
    values = filter(None, (_text_of(field, macros, MAX_CHARACTERS) for field in fields))
    if name == "keywords":
        # Some publishers give each keyword a field of its own.
        items = (item for value in values for item in split_items([value], ";" if ";" in value else ","))
        return list(map(from_latex, items))
    value = next(values, "")
    if name == "doi":
        return [doi_in(value.replace("\\", ""))]
    # An "and" within braces is part of a name.
    parts = split_items([value], r"(?i)\sand\s(?![^{]*\})") if name == "author" else [value]
    return list(map(from_latex, parts))


def parse_bibtex(stream: IO[str], file: File) -> Parsed:
    """Yield a record for each entry, or an `Unusable` for a malformed one."""
    import bibtexparser
    from bibtexparser.middlewares import RemoveEnclosingMiddleware
    from bibtexparser.model import Entry, ImplicitComment, ParsingFailedBlock, String

    # These libraries log only entries that are rejected below, and LaTeX commands that they read as text.
    for name in ("bibtexparser", "pylatexenc"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    text = re.sub(_COMMENT_OR_TEXT, _without_comments, re.sub(r"\r\n?", "\n", whole_text(stream, file)))
    # The default middleware would skip entries with a repeated key, and ignore a redefined @string.
    library, middleware = bibtexparser.parse_string(text, parse_stack=[]), RemoveEnclosingMiddleware()
    # A block with a repeated key or a repeated field is wrapped as a failure, but is complete.
    blocks = [getattr(block, "ignore_error_block", None) or block for block in library.blocks]
    # All the macros share one limit, because each @string could double the length of the previous one.
    macros, characters_left = dict[str, str](), MAX_CHARACTERS
    for block, following in zip_longest(blocks, blocks[1:]):
        line = (block.start_line or 0) + 1
        try:
            if isinstance(block, String):
                macro = _text_of(middleware.transform_string(block, library), macros, characters_left)
                macros[block.key.lower()], characters_left = macro, characters_left - len(macro)
            elif isinstance(block, Entry):
                _check_no_field_lost(
                    block, following.comment if isinstance(following, ImplicitComment) else ""
                )
                entry = middleware.transform_entry(block, library)
                yield line, make_record(_FIELDS, partial(_field_values, entry, macros, file))
            elif isinstance(block, ParsingFailedBlock):
                raise Unusable(_MALFORMED)
        except Unusable as error:
            yield line, error
