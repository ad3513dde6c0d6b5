"""A BibTeX value as plain text."""

import re
from functools import cache
from typing import Any

from silversmith.tasks.common.readers.fields import Unusable

# Databases leave these unescaped. A tilde after a space means "about". A formula's dollars touch it, and it
# has a command or no digit after it, as in pandoc. Any other dollar is money.
_FORMULA = r"\$(?=\S)(?:[^$\\]*\\.(?:[^$\\]|\\.)*(?<=\S)\$|[^$\\]+(?<=\S)\$(?!\d))"
_NO_MARKUP = re.compile(rf"\\.|{_FORMULA}|([%&#$]|(?<!\S)~)", re.S)
# What pylatexenc would drop, or fail on.
_REPLACED = dict.fromkeys(("texttt", "textsf", "textmd", "textup", "mbox", "textsubscript", "url"), "%s")
_REPLACED |= {"textsuperscript": "^%s", "href": "%(2)s", "textless": "<", "textgreater": ">", "textbar": "|"}


@cache
def _contexts() -> tuple[Any, Any]:
    from pylatexenc import latex2text, latexwalker, macrospec

    parsing, writing = latexwalker.get_default_latex_context_db(), latex2text.get_default_latex_context_db()
    arguments = {name: "{{" if name == "href" else "{" * text.count("%") for name, text in _REPLACED.items()}
    parsing.add_context_category(
        "own", [macrospec.MacroSpec(*pair) for pair in arguments.items()], prepend=True
    )
    writing.add_context_category(
        "own", [latex2text.MacroTextSpec(*pair) for pair in _REPLACED.items()], prepend=True
    )
    return parsing, latex2text.LatexNodes2Text(writing)


def _escaped(match: re.Match[str]) -> str:
    return {None: match[0], "~": r"{\textasciitilde}"}.get(match[1], f"\\{match[0]}")


def from_latex(value: str) -> str:
    if not re.search(r"[\\{}$~]|--|``", value):
        return value
    parsing, writer = _contexts()
    value = re.sub(r"\\verb(\W)(.*?)\1", r"\2", value)
    try:
        return writer.latex_to_text(_NO_MARKUP.sub(_escaped, value), latex_context=parsing)
    except Exception as error:
        raise Unusable(f"its LaTeX cannot be read, in {value[:40]!r}: write it as plain text") from error
