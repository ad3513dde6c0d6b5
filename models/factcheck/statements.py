"""Cut a response into sentences, and tell what each one claims from its talk about itself and its source."""

import re
from dataclasses import dataclass, replace

from silversmith.models.factcheck.markup import bare_sentences, headings
from silversmith.models.factcheck.terms import WORD, content_stems, stem, tidy_traced
from silversmith.models.spans import Span, trim
from silversmith.models.traced import Traced

# "the provided passages", "document 2"
_SOURCE = r"""(?:(?:the|this|these|that|one|another|your|both)\ )?
    (?:(?:provided|given|above|available|supplied|retrieved|structured|json|original|source|news)\ ){0,3}
    (?:passages?|articles?|texts?|contexts?|documents?|excerpts?|sources?|information|data)\b
    (?:\ \d\d?(?:(?:,|,?\ and|\ &)\ (?:passage\ )?\d\d?){0,9}\b)?
    (?:\ (?:provided|given|above|available|supplied))?"""
# Words around a claim that are no part of it: "Sure!", "According to passage 2,", "The text says that".
_ASIDES = re.compile(
    rf"""^(?:sure|certainly|of\ course|absolutely|okay|ok)[!,.]\ ?
      | ^(?:i\ apologi[sz]e|(?:i'm\ |i\ am\ )?sorry|(?:that's\ a\ )?(?:great|good)\ question
           |thanks?\ (?:you\ )?for|(?:i'm|i\ am|i'd\ be)\ (?:happy|glad)|i\ can\ (?:\w+ly\ )?help
           |(?:let\ me|i'll)\ (?:summari|explain|help))
        [^,;:]*?(?:[,;:]\ (?:but\ )?|(?<=you|say)\ that\ |$)
      | ^(?:(?:in\ )?(?:summary|conclusion|short)|overall|answer|note|tl;dr|to\ summari[sz]e)\ ?[:,]\ ?
      | (?:,\ )?\b(?:based(?:\ \w+ly)?\ on|according\ to|as\ (?:\w+ed|shown|per)(?:\ in|\ by)?)\ {_SOURCE}
        (?:\ in\ {_SOURCE})?(?:,\ ?|(?=[.:]|$)|\ (?=(?:the|a|here|there|it|i)\b))
      | ^(?:in|from|per)\ {_SOURCE}[,:]\ ?
      | ^without\ (?:additional|more|further)\ (?:information|context),\ ?
      | (?:^|(?<=,\ ))(?:{_SOURCE}|it(?=\ \w+\ that))\ (?:also\ |further\ |only\ |then\ )?
        (?:say|state|mention|note|describe|discuss|explain|report|suggest|indicate|highlight|outline|explore
          |cover|detail|add|show|list|reference|emphasi[sz]e|reveal|conclude)s?\ (?:that\ |how\ )?
      | ^(?:here(?:'s|\ is|\ are)|below\ (?:is|are)|the\ following\ (?:is|are))\b
        (?:[^:]{{0,200}}:\ ?
          |[^:]{{0,40}}\b(?:summary|overview|answer|steps|list|description|what|how)\b[^:]*$)""",
    re.I | re.VERBOSE,
)
# A sentence that opens so is an offer or a farewell, whatever follows.
_COURTESY = re.compile(
    r"""i\ hope | hope\ (?:this|that) | is\ there\ anything | (?:would|do)\ you\ (?:like|want|need)
      | (?:please\ )?(?:let\ me\ know|feel\ free\ to\ (?:ask|let|reach|contact|follow\ up))
      | if\ you\ (?:have|need|want|would\ like)\ (?:any|more|further)\b.*\b(?:ask|me)\b
      | (?:unknown|n/a|insufficient\ (?:information|context|data))\W*$""",
    re.I | re.VERBOSE,
)
_DETAILS = r"(?:\w+\ ){0,2}?(?:information|mention|details?)\b"
_GIVEN = r"(?:provided|given|specified|mentioned|stated|listed|indicated|detailed)"
# Where a topic ends and a claim begins: ", but…", ", it opened…", " and the museum opened…".
_NEXT_CLAUSE = r"""(?:,?\ (?:but|although|though|however|so|only)\b
    | ,\ (?:and\ )?(?:yet|it|he|she|they|there)\b
    | ,\ and\ (?:the|its)\ \w+\ (?:\w+ed|is|are|was|were|has|have)\b)"""
# A first comma before "and the" parts two clauses, since a list of two has none.
_UNTOLD = rf"""(?P<topic>(?:(?!{_NEXT_CLAUSE})[^;,])*+
    (?:(?!,\ and\ (?:the|its)\b)(?:(?!{_NEXT_CLAUSE})[^;])*+)?)"""
_AND_ONE_MORE = r"\ and\ (?=(?:its|their|his|her|the)\ [\w\ ]{1,40}\ (?:is|was)\ not\ )"
# Ways to say that the source is silent on a topic.
_SILENCES = [
    re.compile(
        rf"(?:^|(?<=[;,]\ )|{_AND_ONE_MORE})(?:(?:but|and|however|unfortunately|therefore),?\ )?(?:{way})",
        re.I | re.VERBOSE,
    )
    for way in (
        rf"""{_SOURCE}\ do(?:es)?\ ?(?:not|n't)\ (?:\w+ly\ )?
            (?:say|mention|specify|provide|contain|state|give|include|indicate|offer|list|address|discuss|explain
              |describe|detail|clarify|have|answer|tell|cover|name)\b{_UNTOLD}""",
        rf"(?:it|they)\ do(?:es)?\ ?(?:not|n't)\ (?:\w+ly\ )?(?:say|mention|specify)\b{_UNTOLD}",
        rf"(?:there\ (?:is|was|are)\ |{_SOURCE}\ \w+\ )(?:no|not\ enough)\ {_DETAILS}{_UNTOLD}",
        rf"no\ {_DETAILS}(?=[^;]{{0,150}}\b(?:is|are)\ (?:{_GIVEN}|available)){_UNTOLD}",
        rf"""(?:i\ (?:could\ ?n[o']t|can\ ?not|can't|d(?:o|id)\ ?n[o']t|(?:was|am)\ ?n[o']t\ able\ to)
              |(?:i\ am\ |i'm\ |i\ was\ )?unable\ to|i'm\ not\ able\ to|it\ is\ not\ possible\ to)
            \ (?:find|answer|determine|tell|say|know|provide|see|have|help|locate){_UNTOLD}""",
        rf"""(?:no\ (?:\w+\ )?(?:document|passage|result|source|answer)s?
                \ (?:was|were)\ (?:found|retrieved|provided)
              |(?:the\ answer|this|that|it)\ can(?:not|'t)\ be\ (?:determined|answered|found\ in\ {_SOURCE})
              |none\ of\ {_SOURCE}\ (?:say|mention|specif|provide|contain|state|give|address|discuss)\w*)
            {_UNTOLD}""",
        rf"it\ is\ not\ (?:\w+ly\ )?{_GIVEN}{_UNTOLD}",
        rf"""(?P<topic>(?:(?!\b(?:but|while|although|though)\b|{_AND_ONE_MORE})[^;]){{1,150}}?)
            (?:\ (?:is|are|was|were)\ not\ (?:\w+ly\ )?(?:specified|mentioned|stated|listed)
              |(?:(?<=information)|(?<=details))\ (?:(?:is|are)\ )?(?:not\ (?:{_GIVEN}|available)|unavailable)
              |:\ (?:not\ {_GIVEN}|unknown|unspecified))
            (?:\ in\ {_SOURCE})?(?=[.,;]|$)""",
    )
]
_AFTER_SILENCE = re.compile(
    r"^[ ,;]*(?:(?:but|although|though|however|so|and|yet)\b,? ?)?|[ ,;]+(?=\.?$)", re.I
)
_TALK = frozenset(
    content_stems(
        """summary summarise overview key main core point information detail passage article text context
        source answer question provided given following follow step based concise brief sure unfortunately
        specific explicit regarding mention include note"""
    )
)
_LABEL_WORDS = 5
_LIST_NUMBER = re.compile(r"\d{1,2}[.)]|\w+ \d{1,2}:")
_REPORTS_TOO = re.compile(r"\d|\b(?:was|were|had)\b.*\b(?:and|but)\b")
_LIST_OPENING = re.compile(
    r"\b(?:follow(?:ing|s)?|steps|includes?|including|are|is|can|should)\b[^,]{0,40}:$", re.I
)


@dataclass(frozen=True)
class Statement:
    """A sentence of a claim. `claimed` is what it says of the world, and None if that is nothing.

    `untold` is a topic on which it says that the source is silent.
    """

    span: Span
    claimed: Traced | None
    untold: Traced | None = None


def topic_stems(text: str) -> list[str]:
    return [one for one in content_stems(text) if one not in _TALK]


def _without_silence(sentence: Traced) -> tuple[Traced, Traced | None]:
    """What is left of the sentence, and the first topic on which it says that the source is silent."""
    for pattern in _SILENCES:
        if match := pattern.search(sentence.text):
            rest = sentence.replaced([(match.span(), "")]).sub(_AFTER_SILENCE).sub(_ASIDES)
            return _without_silence(rest)[0], sentence.cut(match.span("topic"))
    return sentence, None


def _only_introduces(text: str) -> bool:
    if not text.endswith(":") or _REPORTS_TOO.search(text):
        return False
    return len(text.split()) <= _LABEL_WORDS or bool(_LIST_OPENING.search(text))


def _statement(bare: Traced, span: Span) -> Statement:
    sentence, untold = _without_silence(tidy_traced(bare.cut(span)).sub(_ASIDES).sub(_ASIDES))
    text = sentence.text
    is_talk = not text or _COURTESY.match(text) or _only_introduces(text)
    says_something = any(stem(word) not in _TALK for word in WORD.findall(text)) and (
        topic_stems(text) or not (untold or content_stems(text))
    )
    return Statement(span, sentence if says_something and not is_talk else None, untold)


def split_statements(claim: str) -> list[Statement]:
    """Each sentence of the claim. One that has no words at all is a single statement of nothing.

    A heading or a list's number claims nothing, unless it is all the answer that there is: "**1975**", "9."
    """
    bare, spans = bare_sentences(claim)
    whole, in_headings = Traced.of(bare), {at for heading in headings(claim) for at in range(*heading)}
    statements = [_statement(whole, span) for span in spans if WORD.search(bare, *span)]
    without_labels = [
        replace(one, claimed=None)
        if one.span[0] in in_headings or _LIST_NUMBER.fullmatch(bare, *one.span)
        else one
        for one in statements
    ]
    if any(one.claimed or one.untold for one in without_labels):
        return without_labels
    return statements or [Statement(trim(claim, (0, len(claim))), None)]
