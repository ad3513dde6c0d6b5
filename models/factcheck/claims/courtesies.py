"""Remove the words of an LLM's response that assert nothing, so that they are not fact-checked.

These are courtesies ("I hope this helps"), introductions ("Here is a summary"), headings, and attributions
("According to the text"). The rest of the sentence is still checked, unless it merely names a topic.
"""

import re
from itertools import takewhile

from silversmith.models.factcheck.claims.clauses import AUXILIARY, has_finite_verb, has_past_tense
from silversmith.models.factcheck.evidence.terms import FUNCTION_WORDS, WORD, content_stems, stem
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.text.offsets import TracedText

# A reference to the source, such as "the provided passages" or "document 2".
SOURCE = r"""(?:(?:the|this|these|that|one|another|your|both)\ )?
    (?:(?:provided|given|above|available|supplied|retrieved|structured|json|original|source|news)\ ){0,3}
    (?:passages?|articles?|texts?|contexts?|documents?|excerpts?|sources?|information|data)\b
    (?:\ \d\d?(?:(?:,|,?\ and|\ &)\ (?:passage\ )?\d\d?){0,9}\b)?
    (?:\ (?:provided|given|above|available|supplied))?"""
# Phrases that assert nothing and are removed before a sentence is checked, such as "Sure!",
# "According to passage 2," and "The text says that".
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
# The first words of a courtesy ("I'm sorry") or an introduction ("Here is"). The rest of the clause may be
# filler too ("for the delay"), or may be a fact that must be checked ("that it sank").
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
# The words that link a courtesy to an assertion: "I'm sorry [to tell you that] it sank".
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

# Stems of words like "summary" and "passage", which an LLM uses to talk about its own response or about the
# source text. These words say nothing about the subject matter.
_META_STEMS = frozenset(
    content_stems(
        """summary summarise overview key main core point information detail passage article text context
        source answer question provided given following follow step based concise brief sure unfortunately
        specific explicit regarding mention include note"""
    )
)
# Words that are only filler in a courtesy or an introduction, as in "Let me know if you need more help". In
# an ordinary sentence they may carry a fact.
_CHAT_STEMS = _META_STEMS | frozenset(
    content_stems(
        """help helpful useful assist assistance clarify clarification clear unclear explain know hear ask
        need want like more further else anything please hesitate today word sentence paragraph bullet list
        short several few many way tip reason thing example option method part instruction summarize
        objective found use required report"""
    )
)
# Two length limits for text that may be skipped as filler. A heading or a polite phrase may have up to
# `_TOPIC_WORDS` content words. A line that introduces a list ("Our services:") may have up to `_LABEL_WORDS`
# words in all.
_TOPIC_WORDS, _LABEL_WORDS = 2, 5


def topic_stems(text: str) -> list[str]:
    """Return the stems of the content words, leaving out words like "passage" and "summary".

    Those only refer to the source or to the LLM's response, and say nothing about the topic.
    """
    return [word for word in content_stems(text) if word not in _META_STEMS]


def is_meta_word(word: str) -> bool:
    """Return whether a word refers to the response or its source, as "summary" and "passage" do."""
    return stem(word) in _META_STEMS


def _is_chat_word(word: str) -> bool:
    return word.lower() in FUNCTION_WORDS or stem(word) in _CHAT_STEMS


def _topic_words(text: str) -> list[str]:
    """Return the words that carry content: all but function words and filler like "please" or "help"."""
    return [word for word in WORD.findall(text) if not _is_chat_word(word)]


def _states_a_fact(text: str) -> bool:
    """Return whether a text has a past-tense verb or a number, which suggests that it asserts a fact.

    A number that only describes the LLM's response does not count: "in 50 words", "3 ways", "Step 2".
    """
    for quantity in find_quantities(text):
        start, end = quantity.span
        counted = [*WORD.findall(text[:start])[-1:], *WORD.findall(text[end:])[:2]]
        counts_talk = text[start:end].lower() == "one" or any(stem(word) in _CHAT_STEMS for word in counted)
        if quantity.kind or not counts_talk:
            return True
    return has_past_tense(WORD.sub(lambda word: "the" if stem(word[0]) in _CHAT_STEMS else word[0], text))


def _is_label(text: str) -> bool:
    """Return whether a heading or an introduction only names a topic, without asserting anything.

    "Opening hours" only names a topic, whereas "The museum is closed" asserts something.
    """
    asserted = _HYPOTHETICAL.split(text, 1)[0]
    predicates = (match["word"] for match in _PREDICATE.finditer(asserted))
    return not _states_a_fact(text) and all(map(_is_chat_word, predicates))


def is_mere_heading(text: str) -> bool:
    """Return whether a heading only names a topic, like "Opening hours", and so needs no fact check."""
    is_short = (
        len(_topic_words(text)) <= _TOPIC_WORDS or bool(_HYPOTHETICAL.match(text)) or text.endswith(":")
    )
    return is_short and _is_label(text.lower())


def only_introduces(text: str) -> bool:
    """Return whether a line opens a list and asserts nothing itself, like "Follow these steps:"."""
    opens_a_list = text.endswith(":") and (len(text.split()) <= _LABEL_WORDS or _LIST_OPENING.search(text))
    return bool(opens_a_list) and _is_label(text)


def is_predicate_of_items(opener: str) -> bool:
    """Return whether the line that opens a list asserts something about each item.

    "The plan covers:" does, and "Follow these steps:" does not.
    """
    words = WORD.findall(opener)
    speaks_of_the_list = any(stem(word) in _CHAT_STEMS for word in words if stem(word) != stem("include"))
    return len(words) > 1 and bool(_topic_words(opener)) and not speaks_of_the_list


def _completes_a_courtesy(clause: str) -> bool:
    """Return whether the words after a polite opening, such as "I'm sorry", contain no fact to check.

    "I can help with your order" gives True, because "your order" only names a topic. "I'm sorry that it sank"
    gives False, because "it sank" is a factual claim.
    """
    if _states_a_fact(clause):
        return False
    own, lead = _topic_words(clause), " ".join(takewhile(_is_chat_word, WORD.findall(clause)))
    if not own or _HYPOTHETICAL.search(lead):
        return True
    # "Sorry for the late reply" is mere politeness, but "sorry for the loss of your parcel" reports an event.
    # Phrases with several prepositions tend to do that, so they may have only one content word and not two.
    most = _TOPIC_WORDS if len(_ABOUT.findall(clause)) == 1 else 1
    return bool(_ABOUT.search(lead)) and len(own) <= most and not has_finite_verb(clause)


def _completes_an_introduction(clause: str, sentence: str) -> bool:
    """Return whether the words after "Here is" only introduce the response, and assert nothing.

    "Here are the steps to take" is an introduction, whereas "Here is the only bridge in town" is an
    assertion.
    """
    is_of_the_text = any(stem(word) in _CHAT_STEMS for word in WORD.findall(clause)[:4])
    return (is_of_the_text or ":" in sentence or bool(_HYPOTHETICAL.match(clause))) and _is_label(clause)


def remove_courtesies(sentence: TracedText) -> TracedText:
    """Return a sentence without filler such as "Sure!", "According to the text," or "I hope this helps".

    A fact that follows the filler is kept: "I'm sorry to say that it sank" becomes "it sank".
    """
    while opening := _OPENING.match((sentence := sentence.sub(_ASIDES).sub(_ASIDES)).text):
        text, rest = sentence.text, sentence.cut((opening.end(), len(sentence.text)))
        end = _CLAUSE_END.search(text, opening.end() - opening[0].endswith(" "))
        clause = text[opening.end() : end.start() if end else None]
        if opening["introduction"]:
            if not _completes_an_introduction(clause, text):
                return sentence
        elif opening["condition"] is not None and not end and len(_topic_words(clause)) > 1:
            # A sentence like "If you need more help call the Oban office" has no comma to show where the
            # politeness ends and the fact begins. So keep the whole sentence for checking.
            return sentence
        elif not _completes_a_courtesy(clause):
            return rest.sub(_BRIDGE)
        sentence = sentence.cut((end.end() if end else len(text), len(text)))
    return sentence
