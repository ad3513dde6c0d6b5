"""A response's talk about itself and its source: courtesies, introductions, headings and attributions.

Only the words of the talk are dropped. What is left is judged, unless it merely names a topic.
"""

import re
from itertools import takewhile

from silversmith.models.factcheck.claims.clauses import AUXILIARY, has_finite_verb, has_past_tense
from silversmith.models.factcheck.evidence.terms import FUNCTION_WORDS, WORD, content_stems, stem
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.text.offsets import Traced

# "the provided passages", "document 2"
SOURCE = r"""(?:(?:the|this|these|that|one|another|your|both)\ )?
    (?:(?:provided|given|above|available|supplied|retrieved|structured|json|original|source|news)\ ){0,3}
    (?:passages?|articles?|texts?|contexts?|documents?|excerpts?|sources?|information|data)\b
    (?:\ \d\d?(?:(?:,|,?\ and|\ &)\ (?:passage\ )?\d\d?){0,9}\b)?
    (?:\ (?:provided|given|above|available|supplied))?"""
# Words around a claim that are no part of it: "Sure!", "According to passage 2,", "The text says that".
_ASIDES = re.compile(
    rf"""^(?:sure|certainly|of\ course|absolutely|okay|ok)[!,.]\ ?
      | ^(?:hello|hi|hey|dear|good\ (?:morning|afternoon|evening))
        (?:\ there|(?-i:\ [A-Z]\w*){{0,2}})(?:[!,.]\ ?|$)
      | ^(?:(?:best|kind|warm)\ (?:regards|wishes)|sincerely|cheers)(?:[!,.](?-i:\ [A-Z]\w*){{0,3}})?$
      | ^(?:have\ an?\ \w+\ (?:day|evening|weekend)|you(?:'re|\ are)\ welcome)(?:[!,.]\ ?|$)
      | ^(?:(?:in\ )?(?:summary|conclusion|short)|overall|answer|note|tl;dr|to\ summari[sz]e)\ ?[:,]\ ?
      | (?:,\ )?\b(?:based(?:\ \w+ly)?\ on|according\ to|as\ (?:\w+ed|shown|per)(?:\ in|\ by)?)\ {SOURCE}
        (?:\ in\ {SOURCE})?(?:,\ ?|(?=[.:]|$)|\ (?=(?:the|a|here|there|it|i)\b))
      | ^(?:in|from|per)\ {SOURCE}[,:]\ ?
      | ^without\ (?:additional|more|further)\ (?:information|context),\ ?
      | (?:^|(?<=,\ )|(?<=\())(?:{SOURCE}|it(?=\ \w+\ that))\ (?:also\ |further\ |only\ |then\ )?
        (?:say|state|mention|note|describe|discuss|explain|report|suggest|indicate|highlight|outline|explore
          |cover|detail|add|show|list|reference|emphasi[sz]e|reveal|conclude)s?\ (?:that\ |how\ )?
      | ^(?:unknown|n/a|insufficient\ (?:information|context|data))\W*$""",
    re.I | re.VERBOSE,
)
_OPENING = re.compile(
    r"""(?: i\ apologi[sz]e | (?:i'm\ |i\ am\ )?sorry | (?:that's\ a\ )?(?:great|good)\ question
      | thanks?(?:\ you)?(?:\ (?:so|very)\ much|\ again)?(?=\ for|[!,.]|$)
      | i\ (?:\w+ly\ )?(?:understand|appreciate)(?:\ your\ \w+(?=[!,.]|$))?
      | (?:i'm|i\ am|i'd\ be)\ (?:happy|glad)
      | i\ can\ (?:\w+ly\ )?help(?:\ you)? | (?:let\ me|i'll)\ (?:summari[sz]e|explain|help)
      | i\ hope | hope(?=\ th(?:is|at)) | is\ there\ anything
      | (?:would|do)\ you\ (?:like|want|need) | (?:please\ )?let\ me\ know
      | (?:please\ )?(?:feel\ free|do(?:n't|\ not)\ hesitate)\ to\ (?:ask|let|reach|contact|follow\ up)
      | (?P<condition>(?=if\ you\ (?:have|need|want|would\ like)\ (?:any|more|further)\b))
      | (?P<introduction>here(?:'s|\ is|\ are)|below\ (?:is|are)|the\ following\ (?:is|are)) )\b\ ?""",
    re.I | re.VERBOSE,
)
# What joins an opening to its claim: "I'm sorry [to tell you that] it sank".
_BRIDGE = re.compile(r"^(?:(?:to|you|say|tell|inform|let|know|hear|report|confirm) )*(?:that )?", re.I)
_CLAUSE_END = re.compile(r"(?:[,;:!]|--?)(?: +|$)(?:(?:but|and|though) )?| (?:but|though|because|since|as) ")
_HYPOTHETICAL = re.compile(r"\b(?:if|whether|how|what|which|who|when|where|me to)\b", re.I)
_ABOUT = re.compile(r"\b(?:with|about|for|on|of|regarding)\b", re.I)
_PREDICATE = re.compile(
    rf"(?<!\b[Yy]ou )(?<!\b[Tt]o )(?<!\b[Ww]e )\b(?:{AUXILIARY})(?:n't| not| no)? "
    r"(?:(?:in|at|on|near|from) )?(?:an? |the )?(?P<word>\w+)"
)
_LIST_OPENING = re.compile(
    r"\b(?:follow(?:ing|s)?|steps|includes?|including|are|is|can|should)\b[^,]{0,40}:$", re.I
)

# Words about a response or its source.
_OF_THE_TEXT = frozenset(
    content_stems(
        """summary summarise overview key main core point information detail passage article text context
        source answer question provided given following follow step based concise brief sure unfortunately
        specific explicit regarding mention include note"""
    )
)
# Words that say nothing of the world in a courtesy or an introduction, though they may elsewhere.
_OF_THE_CHAT = _OF_THE_TEXT | frozenset(
    content_stems(
        """help helpful useful assist assistance clarify clarification clear unclear explain know hear ask
        need want like more further else anything please hesitate today word sentence paragraph bullet list
        short several few many way tip reason thing example option method part instruction summarize
        objective found use required report"""
    )
)
# The most words that a heading, or a courtesy's topic, may have besides those above.
_TOPIC_WORDS, _LABEL_WORDS = 2, 5


def topic_stems(text: str) -> list[str]:
    """The content words that are not about the response or its source."""
    return [word for word in content_stems(text) if word not in _OF_THE_TEXT]


def is_about_the_text(word: str) -> bool:
    return stem(word) in _OF_THE_TEXT


def _is_chat(word: str) -> bool:
    return word.lower() in FUNCTION_WORDS or stem(word) in _OF_THE_CHAT


def _own_words(text: str) -> list[str]:
    return [word for word in WORD.findall(text) if not _is_chat(word)]


def _reports_a_fact(text: str) -> bool:
    """Whether it has a past tense or a number. "In 50 words", "3 ways" and "Step 2" count only the talk."""
    for quantity in find_quantities(text):
        start, end = quantity.span
        counted = [*WORD.findall(text[:start])[-1:], *WORD.findall(text[end:])[:2]]
        counts_talk = text[start:end].lower() == "one" or any(stem(word) in _OF_THE_CHAT for word in counted)
        if quantity.kind or not counts_talk:
            return True
    return has_past_tense(WORD.sub(lambda word: "the" if stem(word[0]) in _OF_THE_CHAT else word[0], text))


def _is_label(text: str) -> bool:
    """Whether a heading or an introduction asserts nothing of what it introduces."""
    asserted = _HYPOTHETICAL.split(text, 1)[0]
    predicates = (match["word"] for match in _PREDICATE.finditer(asserted))
    return not _reports_a_fact(text) and all(map(_is_chat, predicates))


def is_mere_heading(text: str) -> bool:
    """A heading such as "Opening hours" names a topic. A headline is a claim."""
    is_short = len(_own_words(text)) <= _TOPIC_WORDS or bool(_HYPOTHETICAL.match(text)) or text.endswith(":")
    return is_short and _is_label(text.lower())


def only_introduces(text: str) -> bool:
    opens_a_list = text.endswith(":") and (len(text.split()) <= _LABEL_WORDS or _LIST_OPENING.search(text))
    return bool(opens_a_list) and _is_label(text)


def predicates_of_its_items(opener: str) -> bool:
    """ "The plan covers:" says something of each item of its list, and "Follow these steps:" does not."""
    words = WORD.findall(opener)
    speaks_of_the_list = any(stem(word) in _OF_THE_CHAT for word in words if stem(word) != stem("include"))
    return len(words) > 1 and bool(_own_words(opener)) and not speaks_of_the_list


def _completes_a_courtesy(clause: str) -> bool:
    """Whether the words after an opening only name its topic: "with your order", "if it is unclear"."""
    if _reports_a_fact(clause):
        return False
    own, lead = _own_words(clause), " ".join(takewhile(_is_chat, WORD.findall(clause)))
    if not own or _HYPOTHETICAL.search(lead):
        return True
    # "The loss of your parcel" reports an event, where "the late reply" does not.
    most = _TOPIC_WORDS if len(_ABOUT.findall(clause)) == 1 else 1
    return bool(_ABOUT.search(lead)) and len(own) <= most and not has_finite_verb(clause)


def _completes_an_introduction(clause: str, sentence: str) -> bool:
    """ "Here are the steps to take" introduces. "Here is the only sluice" claims."""
    is_of_the_text = any(stem(word) in _OF_THE_CHAT for word in WORD.findall(clause)[:4])
    return (is_of_the_text or ":" in sentence or bool(_HYPOTHETICAL.match(clause))) and _is_label(clause)


def without_talk(sentence: Traced) -> Traced:
    """What is left of a sentence without its asides, and without the courtesies that it opens with."""
    while opening := _OPENING.match((sentence := sentence.sub(_ASIDES).sub(_ASIDES)).text):
        text, rest = sentence.text, sentence.cut((opening.end(), len(sentence.text)))
        end = _CLAUSE_END.search(text, opening.end() - opening[0].endswith(" "))
        clause = text[opening.end() : end.start() if end else None]
        if opening["introduction"]:
            if not _completes_an_introduction(clause, text):
                return sentence
        elif opening["condition"] is not None and not end and len(_own_words(clause)) > 1:
            return sentence  # With no comma, the main clause cannot be told from the condition.
        elif not _completes_a_courtesy(clause):
            return rest.sub(_BRIDGE)
        sentence = sentence.cut((end.end() if end else len(text), len(text)))
    return sentence
