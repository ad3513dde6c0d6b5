"""The sentences of a draft. The drafts are model-written."""

import pytest

from silversmith.tasks.retrieval.cite.draft import sentences_of

MARKDOWN = """---
title: Notes on the tides of narrow straits
---
# Why the tides of straits matter to us

Turbines draw power from **fast currents** [@ek2019; @ode].
Seals avoid the blades at night (Ek, 2021). Yes.

```
print("this is not a sentence of prose")
```

| a table has five or more words | in its row |
|---|---|

## References
Ek, A. (2021). Seals and turbines in narrow straits.
"""
LATEX = r"""\documentclass{article}
\title{Notes on the tides of narrow straits}
\begin{document}
\section{Why the tides of straits matter to us}
% A comment that has many words in it.
Turbines draw power from \emph{fast currents}~\cite{ek2019}.
Seals avoid the blades at night [3].
\begin{thebibliography}{9}
\bibitem{ek} Seals and turbines in narrow straits.
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(("draft", "suffix"), [(MARKDOWN, ".md"), (LATEX, ".tex")])
def test_only_prose_is_searched_for_and_keeps_its_place(draft, suffix, ending):
    first, second = sentences_of(draft := draft.replace("\n", ending), suffix)
    assert (first.text, first.line) == ("Turbines draw power from fast currents.", 6)
    assert (second.text, second.line) == ("Seals avoid the blades at night.", 7)
    assert draft[slice(*second.span)].startswith("Seals avoid")


PROSE = "Seals avoid the blades at night."


@pytest.mark.parametrize(
    ("suffix", "draft"),
    [
        (".md", f"- Tides\n- References\n\n{PROSE}"),
        (".md", f"# References {{-}}\n\nEk, A. Seals and turbines in straits.\n\n# Appendix\n\n{PROSE}"),
        (".md", f"{PROSE}\n\n```\n\\begin{{document}}\n```\n\n    one two three four five"),
        (".md", "A heading of five words\n===\n\nSeals avoid the blades[^1] at night @ek2019."),
        (".txt", f"    {PROSE}\n\nLiterature Cited\nEk, A. Seals and turbines in straits."),
        (".tex", rf"\subsection{{Seals \emph{{and}} all their kin}} {PROSE} % one two three four five"),
        (".tex", r"Seals avoid the blades\footnote{Code is at \url{a.test} for all.} at night."),
        (".tex", PROSE + r"\begin{tabular}{ll} one two & three four five \\ \end{tabular}"),
    ],
)
def test_structure_neither_hides_prose_nor_passes_for_it(suffix, draft):
    assert [sentence.text for sentence in sentences_of(draft, suffix)] == [PROSE]


def test_a_name_before_a_year_may_be_the_subject_and_stays():
    (sentence,) = sentences_of("Networks learn from ImageNet (2012), as Ek et al. (2019) showed.", ".md")
    assert sentence.text == "Networks learn from ImageNet (2012), as showed."
