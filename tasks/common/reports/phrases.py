"""A document with its keyphrases, as the terminal and the page show it."""

from collections.abc import Mapping, Sequence
from typing import Any

from silversmith.models.text.noun_phrases import phrase_key
from silversmith.tasks.common.reports.report import Example, Passage, highlighted

BEST = 15

_NEGATIONS = frozenset({"anti", "no", "non", "not"})

Phrase = Mapping[str, Any]


def _adds_little(phrase: str, better: str) -> bool:
    """A part of the better phrase, or that phrase with one more word: "sea wall", "old sea wall"."""
    words, known = ({phrase_key(word) for word in one.split()} for one in (phrase, better))
    is_near = words <= known or (len(known) > 1 and known < words and len(words - known) == 1)
    return is_near and _NEGATIONS.isdisjoint(words ^ known)


def _folded(phrases: Sequence[Phrase], most: int) -> list[list[Phrase]]:
    """The best phrases, each followed by its near duplicates."""
    groups: list[list[Phrase]] = []
    for phrase in phrases:
        if like := next((one for one in groups if _adds_little(phrase["text"], one[0]["text"])), None):
            like.append(phrase)
        elif len(groups) < most:
            groups.append([phrase])
    return groups


def _entry(group: Sequence[Phrase]) -> str:
    best = group[0]
    short = f" ({best['abbreviation']})" if best.get("abbreviation") else ""
    return f"{best['text']}{short} {best['score']:.2f}" + f" (+{len(group) - 1})" * (len(group) > 1)


def phrase_example(text: str, result: Mapping[str, Any], most: int | None = None) -> Example:
    """With `most`, only so many of the best are listed and marked, and near duplicates are folded."""
    phrases = result["keyphrases"]
    groups = _folded(phrases, most) if most else [[phrase] for phrase in phrases]
    marked = [phrase for group in groups for phrase in group]
    passages = [highlighted("text", text, (tuple(span) for one in marked for span in one["spans"]))]
    for caption, listed in (("keyphrases", groups), ("absent", [[one] for one in result.get("absent", [])])):
        if listed:
            passages.append(Passage(caption, [(" · ".join(map(_entry, listed)), "")]))
    if more := len(phrases) - len(groups):
        folded = (
            f", of which {count} are folded into those above (+)"
            if (count := len(marked) - len(groups))
            else ""
        )
        passages.append(Passage("", [(f"{more:,} more{folded}. --out and --json give all.", "")]))
    topics = "; ".join(dict.fromkeys(f"topic {one['topic']}" for one in marked if "topic" in one))
    return Example(str(result["id"]), "good", "no text" if result.get("blank") else topics, passages)
