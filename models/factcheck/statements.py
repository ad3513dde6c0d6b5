"""Cut a response into sentences, and tell what each one claims from its markup and its talk about itself."""

import re
from dataclasses import dataclass
from itertools import pairwise

from silversmith.models.factcheck.terms import WORD, content_stems, stem, tidy_traced
from silversmith.models.factcheck.traced import Traced
from silversmith.models.sentences import split_sentences
from silversmith.models.spans import Span, trim

_SOURCE = r"""(?:(?:the|this|these|that|one|another|your|both)\ )?
    (?:(?:provided|given|above|available|supplied|retrieved|structured|json|original|source|news)\ ){0,3}
    (?:passages?|articles?|texts?|contexts?|documents?|excerpts?|sources?|information|data)\b
    (?:\ \d\d?(?:(?:,|,?\ and|\ &)\ (?:passage\ )?\d\d?){0,9}\b)?
    (?:\ (?:provided|given|above|available|supplied))?"""
_NUMBERED = r"(?:passage|source|doc(?:ument)?|context|chunk|ref)s?\ ?\#?\d"
_BREAK = re.compile(r"</?(?:[tnsp]|br|li|[uo]l|div|h[1-6]|summary|answer)(?:\s[^<>]{0,200})?\s?/?>", re.I)
_MARKUP = re.compile(
    rf"""\[\^?\d{{1,3}}(?:\ ?[,–-]\ ?\d{{1,3}}){{0,20}}\](?:\([^()\s]*\))?
      | \[\^\w{{1,20}}\] | 【[^【】]{{0,60}}】
      | [(\[](?:[a-z ]{{0,30}}{_NUMBERED}|(?:sources?|citation|ref)\ ?:)[^()\[\]\n]{{0,120}}[)\]]
      | (?<=\])\(https?://[^()\s]*\) | </?(?:b|i|u|em|strong|a|span|code|mark)(?:\s[^<>]{{0,200}})?>
      | \*{{2,3}} | (?<!\w)__ | __(?!\w) | `{{3}}\w*
      | ^[^\S\n]*+(?:(?:[-*+•–◦·>]|\d{{1,2}}[.)]|[a-z]\)|step\ \d{{1,2}}[:.])(?:[^\S\n]++|$))++""",
    re.I | re.M | re.VERBOSE,
)
_ITEM = re.compile(r"\n(?=[^\S\n]*+(?:[-*+•–◦·#]+|\d{1,2}[.)])\s|\*\*)")
_HEADING = re.compile(
    r"^[^\S\n]*+(?:#{1,6}\s.*|(?:[-*•]\s+|\d{1,2}[.)]\s+)?\*\*[^*\n]{1,80}(?<![.!])\*\*:?)[^\S\n]*$(?=\s*\S)",
    re.M,
)
_ASIDES = re.compile(
    rf"""^(?:sure|certainly|of\ course|okay|ok)[!,.]\ ?
      | ^(?:(?:in\ )?(?:summary|conclusion|short)|overall|answer|note|tl;dr|to\ summari[sz]e)\ ?[:,]\ ?
      | (?:,\ )?\b(?:based(?:\ \w+ly)?\ on|according\ to|as\ (?:\w+ed|shown|per)(?:\ in|\ by)?)\ {_SOURCE}
        (?:\ in\ {_SOURCE})?(?:,\ ?|(?=[.:]|$)|\ (?=(?:the|a|here|there|it|i)\b))
      | ^(?:in|from|per)\ {_SOURCE}[,:]\ ?
      | (?:^|(?<=,\ ))(?:{_SOURCE}|it(?=\ \w+\ that))\ (?:also\ |further\ |only\ |then\ )?
        (?:say|state|mention|note|describe|discuss|explain|report|suggest|indicate|highlight|outline|explore
          |cover|detail|add|show|list|reference|emphasi[sz]e|reveal|conclude)s?\ (?:that\ |how\ )?
      | ^(?:here(?:'s|\ is|\ are)|below\ (?:is|are)|the\ following\ (?:is|are))\b[^:]{{0,200}}(?::\ ?|$)""",
    re.I | re.VERBOSE,
)
_COURTESY = re.compile(
    r"""i\ hope | hope\ (?:this|that) | (?:please\ )?(?:let\ me\ know|feel\ free) | is\ there\ anything
      | (?:i'm|i\ am|i'd\ be)\ (?:happy|glad) | (?:would|do)\ you\ (?:like|want|need) | thanks?\ (?:you\ )?for
      | (?:i'm\ |i\ am\ )?sorry\W*$ | i\ apologi[sz]e | (?:great|good)\ question
      | if\ you\ (?:have|need|want|would\ like)\ (?:any|more|further)\b.*\b(?:ask|me)\b""",
    re.I | re.VERBOSE,
)
_DETAILS = r"(?:\w+\ ){0,2}?(?:information|mention|details?)\b"
_GIVEN = r"(?:provided|given|specified|mentioned|stated|listed|indicated|detailed)"
_UNTOLD = r"(?P<topic>(?:(?!,?\ (?:but|although|though|however|so|only)\b)[^;])*+)"
# Ways to say that the source is silent on a topic.
_SILENCES = [
    re.compile(
        rf"(?:^|(?<=[;,]\ ))(?:(?:but|and|however|unfortunately|therefore),?\ )?(?:{way})", re.I | re.VERBOSE
    )
    for way in (
        rf"""{_SOURCE}\ do(?:es)?\ ?(?:not|n't)\ (?:\w+ly\ )?
            (?:say|mention|specify|provide|contain|state|give|include|indicate|offer|list|address|discuss|explain
              |describe|detail|clarify|have|answer|tell|cover|name)\b{_UNTOLD}""",
        rf"(?:it|they)\ do(?:es)?\ ?(?:not|n't)\ (?:\w+ly\ )?(?:say|mention|specify)\b{_UNTOLD}",
        rf"(?:there\ (?:is|was|are)\ |{_SOURCE}\ \w+\ )(?:no|not\ enough)\ {_DETAILS}{_UNTOLD}",
        rf"no\ {_DETAILS}(?=[^;]{{0,150}}\b(?:is|are)\ (?:{_GIVEN}|available)){_UNTOLD}",
        rf"""(?:i\ (?:could\ ?n[o']t|can\ ?not|can't|do\ ?n[o']t)
              |(?:i\ am\ |i'm\ )?unable\ to|it\ is\ not\ possible\ to)
            \ (?:find|answer|determine|tell|say|know|provide|see|have){_UNTOLD}""",
        rf"it\ is\ not\ (?:\w+ly\ )?{_GIVEN}{_UNTOLD}",
        rf"""(?P<topic>(?:(?!\b(?:but|while|although|though)\b)[^;]){{1,150}}?)
            (?:\ (?:is|are|was|were)\ not\ (?:\w+ly\ )?(?:specified|mentioned|stated|listed|indicated)
              |(?:(?<=information)|(?<=details))\ (?:(?:is|are)\ )?(?:not\ (?:{_GIVEN}|available)|unavailable)
              |:\ (?:not\ {_GIVEN}|unknown|unspecified))
            (?:\ in\ {_SOURCE})?(?=[.,;]|$)""",
    )
]
_AFTER_SILENCE = re.compile(r"^[ ,;]*(?:(?:but|although|though|however|so)\b,? ?)?|[ ,;]+(?=\.?$)", re.I)
_TALK = frozenset(
    content_stems(
        """summary summarise overview key main core point information detail passage article text context
        source answer question provided given following follow step based concise brief sure unfortunately
        specific explicit regarding mention include note"""
    )
)
_LABEL_WORDS = 5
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


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _sentence_spans(claim: str) -> tuple[str, list[Span]]:
    """The claim with its markup blanked out, and its sentences. A tag or a list item always ends one."""
    cuts = [0, *(m.start() for pattern in (_BREAK, _ITEM) for m in pattern.finditer(claim)), len(claim)]
    cuts = sorted({*cuts, *(at for heading in _HEADING.finditer(claim) for at in heading.span())})
    bare = _MARKUP.sub(_blank, _BREAK.sub(lambda tag: _blank(tag)[1:] + "\n", claim))
    blocks = pairwise(cuts)
    return bare, [(at + a, at + b) for at, end in blocks for a, b in split_sentences(bare[at:end])]


def topic_stems(text: str) -> list[str]:
    return [one for one in content_stems(text) if one not in _TALK]


def _without_silence(sentence: Traced) -> tuple[Traced, Traced | None]:
    for pattern in _SILENCES:
        if match := pattern.search(sentence.text):
            rest = sentence.replaced([(match.span(), "")]).sub(_AFTER_SILENCE).sub(_ASIDES)
            return rest, sentence.cut(match.span("topic"))
    return sentence, None


def _only_introduces(text: str) -> bool:
    if not text.endswith(":") or re.search(r"\d", text):
        return False
    return len(text.split()) <= _LABEL_WORDS or bool(_LIST_OPENING.search(text))


def split_statements(claim: str) -> list[Statement]:
    """Each sentence of the claim. One that has no words at all is a single statement of nothing."""
    bare, spans = _sentence_spans(claim)
    headings = {at for heading in _HEADING.finditer(claim) for at in range(*heading.span())}
    whole, statements = Traced.of(bare), []
    for span in (span for span in spans if WORD.search(bare, *span)):
        sentence = tidy_traced(whole.cut(span)).sub(_ASIDES).sub(_ASIDES)
        sentence, untold = _without_silence(sentence)
        text = sentence.text
        is_talk = not text or _COURTESY.match(text) or _only_introduces(text)
        says_something = any(stem(word) not in _TALK for word in WORD.findall(text)) and (
            topic_stems(text) or not (untold or content_stems(text))
        )
        is_claim = says_something and not is_talk and span[0] not in headings
        statements.append(Statement(span, sentence if is_claim else None, untold))
    return statements or [Statement(trim(claim, (0, len(claim))), None)]
