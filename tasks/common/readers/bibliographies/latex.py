"""Convert the LaTeX in a BibTeX value to plain text."""

import re
from functools import cache
from typing import Any

from silversmith.tasks.common.readers.columns import Unusable

# Matches inline maths such as `$x^2$`, but not prices such as "$5 to $10". As in pandoc, no space may follow
# the opening `$` or precede the closing `$`. A digit may follow the closing `$` only if the formula contains
# a LaTeX command.
_FORMULA = r"\$(?=\S)(?:[^$\\]*\\.(?:[^$\\]|\\.)*(?<=\S)\$|[^$\\]+(?<=\S)\$(?!\d))"
# Group 1 matches a character that is special in LaTeX, but that databases write unescaped and mean literally:
# %, &, #, $, or a tilde as in "~5 mg". Commands and formulas are matched first, in order to skip them.
_UNESCAPED = re.compile(rf"\\.|{_FORMULA}|([%&#$]|(?<!\S)~)", re.S)
# The plain text that replaces each LaTeX command that the pylatexenc library would drop or fail on. `%s`
# stands for the command's argument.
_REPLACEMENTS = dict.fromkeys(("texttt", "textsf", "textmd", "textup", "mbox", "textsubscript", "url"), "%s")
_REPLACEMENTS |= {
    "textsuperscript": "^%s",
    "href": "%(2)s",
    "textless": "<",
    "textgreater": ">",
    "textbar": "|",
}


@cache
def _converter() -> tuple[Any, Any]:
    """Return the two pylatexenc objects that turn LaTeX into text: the parser's context and the writer.

    Both are taught the extra commands in `_REPLACEMENTS`, such as href and textsuperscript.
    """
    from pylatexenc import latex2text, latexwalker, macrospec

    parsing, writing = latexwalker.get_default_latex_context_db(), latex2text.get_default_latex_context_db()
    arguments = {
        name: "{{" if name == "href" else "{" * text.count("%") for name, text in _REPLACEMENTS.items()
    }
    parsing.add_context_category(
        "own", [macrospec.MacroSpec(*pair) for pair in arguments.items()], prepend=True
    )
    writing.add_context_category(
        "own", [latex2text.MacroTextSpec(*pair) for pair in _REPLACEMENTS.items()], prepend=True
    )
    return parsing, latex2text.LatexNodes2Text(writing)


def _escape(match: re.Match[str]) -> str:
    """Escape a special character that `_UNESCAPED` found, and leave commands and formulas as they are."""
    return {None: match[0], "~": r"{\textasciitilde}"}.get(match[1], f"\\{match[0]}")


def from_latex(value: str) -> str:
    """Return a BibTeX value as plain text. Raise `Unusable` if its LaTeX cannot be parsed."""
    if not re.search(r"[\\{}$~]|--|``", value):
        return value
    parsing, writer = _converter()
    value = re.sub(r"\\verb(\W)(.*?)\1", r"\2", value)
    try:
        return writer.latex_to_text(_UNESCAPED.sub(_escape, value), latex_context=parsing)
    except Exception as error:
        raise Unusable(f"its LaTeX cannot be read, in {value[:40]!r}: write it as plain text") from error
