"""Find abstentions, such as "The text does not give the date", and remove them from a sentence."""

import re

from silversmith.models.factcheck.claims.clauses import clause_joints
from silversmith.models.factcheck.claims.courtesies import SOURCE, remove_courtesies
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.spans import Span

_DETAILS = r"(?:\w+\ ){0,2}?(?:information|mention|details?)\b"
_GIVEN = r"(?:provided|given|specified|mentioned|stated|listed|indicated|detailed)"
_LINK = r"(?:(?:but|and|however|unfortunately|therefore),?\ )?"
# Remarks that the source is silent on a topic, where the topic (in brackets) comes last: "The text does not
# mention [the price]".
_BEFORE_THE_TOPIC = re.compile(
    rf"""(?:^|(?<=[;,]\ )){_LINK}
      (?: {SOURCE}\ do(?:es)?\ ?(?:not|n't)\ (?:\w+ly\ )?
            (?:say|mention|specify|provide|contain|state|give|include|indicate|offer|list|address|discuss
              |explain|describe|detail|clarify|have|answer|tell|cover|name)\b
        | (?:it|they)\ do(?:es)?\ ?(?:not|n't)\ (?:\w+ly\ )?(?:say|mention|specify)\b
        | (?:there\ (?:is|was|are)\ |{SOURCE}\ \w+\ )(?:no|not\ enough)\ {_DETAILS}
        | no\ {_DETAILS}(?=[^;]{{0,150}}\b(?:is|are)\ (?:{_GIVEN}|available))
        | (?:i\ (?:could\ ?n[o']t|can\ ?not|can't|d(?:o|id)\ ?n[o']t|(?:was|am)\ ?n[o']t\ able\ to)
              |(?:i\ am\ |i'm\ |i\ was\ )?unable\ to|i'm\ not\ able\ to|it\ is\ not\ possible\ to)
            \ (?:find|answer|determine|tell|say|know|provide|see|have|help|locate)
        | no\ (?:\w+\ )?(?:document|passage|result|source|answer)s?
            \ (?:was|were)\ (?:found|retrieved|provided)
        | (?:the\ answer|this|that|it)\ can(?:not|'t)\ be\ (?:determined|answered|found\ in\ {SOURCE})
        | none\ of\ {SOURCE}\ (?:say|mention|specif|provide|contain|state|give|address|discuss)\w*
        | it\ is\ not\ (?:\w+ly\ )?{_GIVEN} )""",
    re.I | re.VERBOSE,
)
# Remarks that the source is silent on a topic, where the topic (in brackets) comes first:
# "[The price] is not mentioned".
_AFTER_THE_TOPIC = re.compile(
    rf"""(?: \ (?:is|are|was|were)\ not\ (?:\w+ly\ )?(?:specified|mentioned|stated|listed)
        | (?:(?<=information)|(?<=details))\ (?:(?:is|are)\ )?(?:not\ (?:{_GIVEN}|available)|unavailable)
        | :\ (?:not\ {_GIVEN}|unknown|unspecified) )
      (?:\ in\ {SOURCE})?(?=[.,;]|$)""",
    re.I | re.VERBOSE,
)
# The conjunctions and punctuation, such as a leading ", but", that are left over when a remark like
# "The text does not give the date" is cut out of a sentence.
_LOOSE_ENDS = re.compile(
    r"^[ ,;:(-]*(?:(?:but|although|though|however|so|and|yet|because|since|as|while)\b,? ?)?|[ ,;]+(?=\.?$)",
    re.I,
)


def _find_abstention(text: str) -> tuple[Span, Span] | None:
    """Find the first remark in which an LLM says that the source text lacks some information.

    Return the remark's span and the missing topic's span. In "The text does not give the date, but it
    rained", the remark is everything before the comma, and the topic is "the date". A topic never extends
    beyond its clause.
    """
    if remark := _BEFORE_THE_TOPIC.search(text):
        joints = (start for start, _ in clause_joints(text, remark.end(), opening=True))
        end = next(joints, len(text))
        return (remark.start(), end), (remark.end(), end)
    if remark := _AFTER_THE_TOPIC.search(text, 1):
        *_, (start, topic_start) = (0, 0), *clause_joints(text[: remark.start()], 0, opening=False)
        return (start, remark.end()), (topic_start, remark.start())
    return None


def remove_abstentions(sentence: TracedText) -> tuple[TracedText, TracedText | None]:
    """Remove abstentions, which are remarks like "The text does not give the date", from a sentence.

    Return the rest of the sentence, and the topic of the first abstention ("the date") or None.
    """
    topics = []
    while found := _find_abstention(sentence.text):
        topics.append(sentence.cut(found[1]))
        sentence = remove_courtesies(sentence.replaced([(found[0], "")]).sub(_LOOSE_ENDS))
    return sentence, topics[0] if topics else None
