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

_TRUE_OR_FALSE = re.compile(r"(?:^|(?<=[.?:] ))[^.?:]{0,60}?\btrue(?: or |/)false\b[^.?:]{0,20}[.?:]?", re.I)
_POLAR = re.compile(rf"(?:^|[,;:-] )(?:{AUXILIARY}|am|won't)(?:n't)?\b", re.I)
_OPTION = re.compile(r"(?<!\S)[(\[]?(?P<label>[A-Ha-h1-8])[.):\]] ")
_CHOICE = re.compile(
    r"(?:(?:the |my )?(?:\w+ )?(?:answer|option|choice)(?: is| would be)?:? )*"
    r"[(\[]?(?P<label>[A-H1-8])(?:[)\]]|(?=[.:,](?!\d)| -| \(| because| is (?:the )?(?:correct|right)|$))"
    r"(?: is (?:the )?(?:correct|right)(?: answer)?)?",
    re.I,
)
_LEADING_MARKS = re.compile(r"^[ .:,-]+")
_MAX_CHARACTERS = 2000


@dataclass(frozen=True)
class Question:
    """What a user asked.

    Attributes:
        asked: The last question of the user's message, or else its last sentence. It is "" if there is none.
        is_proposition: Whether `asked` is a statement to be called true or false.
        options: The text of each option of a multiple-choice question, by its label in lower case.
    """

    asked: str
    is_proposition: bool
    options: dict[str, str]

    @property
    def is_polar(self) -> bool:
        """Return whether the question asks for yes or no, or for true or false."""
        return self.is_proposition or bool(_POLAR.search(self.asked))

    def reply(self, agrees: bool) -> tuple[str, str]:
        """Return the context and the text of a statement that answers yes or no: ("Is it open?", "No.")."""
        if not self.is_proposition:
            return self.asked, "Yes." if agrees else "No."
        return "", self.asked if agrees else f"It is false that {self.asked}"

    def choice(self, answer: TracedText) -> tuple[TracedText, TracedText] | None:
        """If an answer begins by choosing an option, return that option's text and the rest of the answer."""
        chosen = _CHOICE.match(answer.text)
        # If the options are numbers themselves, a bare "2" is more likely the answer than a label.
        if not chosen or chosen["label"].lower() not in self.options or chosen[0] in self.options.values():
            return None
        label = answer.cut(chosen.span("label"))
        option = label.rewritten(self.options[label.text.lower()])
        return option, answer.cut((chosen.end(), len(answer.text))).sub(_LEADING_MARKS)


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
    if asked and not is_proposition and not asked.endswith(("?", ":")):
        asked = f"{asked.rstrip('.')}?"
    return Question(asked, bool(is_proposition and asked), options)
