"""Read a question, so that a short answer to it can be judged.

An NLI model understands a question followed by its answer, as in "Where did the ferry land? Mull."
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from silversmith.models.factcheck.claims.clauses import AUXILIARY
from silversmith.models.factcheck.evidence.terms import normalise
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import trim

_TRUE_OR_FALSE = re.compile(r"(?:^|(?<=[.?:] ))[^.?:]{0,60}?\btrue(?: or |/)false\b[^.?:]{0,20}[.?:]?", re.I)
_POLAR = re.compile(rf"(?:^|[,;:-] )(?:{AUXILIARY}|am|won't)(?:n't)?\b", re.I)
_OPTION = re.compile(r"(?<!\S)[(\[]?(?P<label>[A-Ha-h1-8])[.):\]] ")
_WH_WORD = re.compile(r"\b(?:who|whom|whose|what|which|when|where|why|how)\b", re.I)
_LABEL = re.compile(r"(?<![^\W_])[A-H1-8](?![^\W_])", re.I)
_BRACKETED_LABEL = rf"[(\[]?{_LABEL.pattern}"
# One or more labels, which either open a sentence or follow words such as "the answer is".
_CHOICE = re.compile(
    r"(?:^|(?:(?:\b(?:the |my )?(?:(?:correct|right|best|final) )?(?:answer|option|choice)s?"
    r"(?: is| are| would be)?:? )+))"
    rf"(?P<labels>{_BRACKETED_LABEL}(?:[)\]]?(?:,|,? and| &) {_BRACKETED_LABEL})*)"
    r"(?:[)\]]|(?=[.:,](?!\d)| -| \(| because| (?:is|are) (?:the )?(?:correct|right)|$))"
    r"(?: (?:is|are) (?:the )?(?:correct|right)(?: answers?)?)?",
    re.I,
)
# Within a response, only these words announce its choice. "Option A: ..." may just go through the options.
_CONCLUDES = re.compile("answer|correct|right", re.I)
_LEADING_MARKS = re.compile(r"^[ .:,-]+")
_MAX_CHARACTERS = 2000


@dataclass(frozen=True)
class Question:
    """What a user asked.

    Attributes:
        asked: The last question of the user's message, or else its last sentence. It is "" if there is none.
        is_proposition: Whether `asked` is a statement to be called true or false.
        is_polar: Whether it asks for yes or no, or for true or false.
        options: The text of each option of a multiple-choice question, by its label in lower case.
    """

    asked: str
    is_proposition: bool
    is_polar: bool
    options: dict[str, str]

    def reply(self, agrees: bool) -> tuple[str, str]:
        """Return the context and the text of a statement that answers yes or no: ("Is it open?", "No.")."""
        if not self.is_proposition:
            return self.asked, "Yes." if agrees else "No."
        return "", self.asked if agrees else f"It is false that {self.asked}"

    def choices(self, sentence: TracedText, is_first: bool) -> tuple[list[TracedText], list[TracedText]]:
        """Return the texts of the options that a sentence chooses, and the rest of the sentence.

        Only the response's first sentence can choose by a label alone. Both lists are empty with no choice.
        """
        for chosen in _CHOICE.finditer(sentence.text) if self.options else ():
            labels = [
                sentence.cut(each.span()) for each in _LABEL.finditer(sentence.text, *chosen.span("labels"))
            ]
            # If the options are numbers themselves, a bare "2" is more likely the answer than a label.
            if (
                ((is_first and not chosen.start()) or _CONCLUDES.search(chosen[0]))
                and all(label.text.lower() in self.options for label in labels)
                and chosen[0] not in self.options.values()
            ):
                after = sentence.cut((chosen.end(), len(sentence.text))).sub(_LEADING_MARKS)
                before = sentence.cut(trim(sentence.text, (0, chosen.start())))
                return [label.rewritten(self.options[label.text.lower()]) for label in labels], [
                    before,
                    after,
                ]
        return [], []


def _options(text: str) -> tuple[str, dict[str, str]]:
    """Split a multiple-choice question into its stem and its options, whose labels run from A or from 1."""
    marks: list[re.Match[str]] = []
    for mark in _OPTION.finditer(text):
        if marks and ord(mark["label"]) == ord(marks[-1]["label"]) + 1:
            marks.append(mark)
        elif mark["label"] in "Aa1" and len(marks) < 2:
            marks = [mark]
    if len(marks) < 2:
        return text, {}
    ends = pairwise([*(mark.start() for mark in marks), len(text)])
    texts = (
        text[mark.end() : end].strip().partition("\n")[0] for mark, (_, end) in zip(marks, ends, strict=True)
    )
    options = (normalise(option).removesuffix(" or").rstrip(",;.?") for option in texts)
    return text[: marks[0].start()], {
        mark["label"].lower(): option for mark, option in zip(marks, options, strict=True) if option
    }


@lru_cache(maxsize=256)
def read_question(message: str) -> Question:
    """Find the question in a user's message, with its options if it is multiple choice."""
    stem, options = _options(message[-_MAX_CHARACTERS:])
    text, is_proposition = _TRUE_OR_FALSE.subn("", normalise(stem), 1)
    sentences = [text[start:end] for start, end in split_sentences(text)] or [""]
    questions = [sentence for sentence in sentences if sentence.endswith("?")]
    asked = (questions or sentences)[-1]
    is_polar = (
        (is_proposition and asked) or _POLAR.search(asked) or (questions and not _WH_WORD.search(asked))
    )
    if asked and not is_proposition and not asked.endswith(("?", ":")):
        asked = f"{asked.rstrip('.')}?"
    return Question(asked, bool(is_proposition and asked), bool(is_polar), options)
