"""Make training claims that imitate a summariser, by editing a sentence's dependency parse.

Some edits keep the sentence true: deleting a clause, moving "Ann said", or replacing a pronoun with a name.
Others make it false, by giving a verb the wrong subject or object.
"""

import random
from collections.abc import Sequence

from spacy.tokens import Doc, Token
from spacy.tokens import Span as Mention

from silversmith.models.factcheck.evidence.terms import NEGATION
from silversmith.models.factcheck.factcc.evidence import words
from silversmith.tasks.factcheck.transforms.detokenizer import Edited, TokenizedClaim, detokenize
from silversmith.tasks.factcheck.transforms.mentions import may_be_same, mentions

MIN_WORDS = 5

_SUBJECTS = ("nsubj", "nsubjpass")
_REPORTING = frozenset(
    "said says say told tells added adds explained explains reported reports wrote".split()
)
_CONDITIONS = frozenset("if unless until whether except than".split())
_FIRST_PERSON = frozenset("i me my we us our".split())
_OBJECTS = ("dobj", "attr", "acomp", "xcomp", "ccomp", "oprd", "agent", "prep")


def _subject(verb: Token) -> Token | None:
    return next((child for child in verb.lefts if child.dep_ in _SUBJECTS), None)


def _root(doc: Doc) -> Token:
    """Return the root of the sentence, or the root with the widest subtree if the parser found several."""
    return max((token for token in doc if token.dep_ == "ROOT"), key=lambda t: t.right_edge.i - t.left_edge.i)


def _sentence(tokens: Sequence[Token]) -> TokenizedClaim | None:
    """Join tokens into a claim, or return None if they have fewer than `MIN_WORDS` words."""
    return detokenize(tokens) if sum(not token.is_punct for token in tokens) >= MIN_WORDS else None


def _is_set_off(token: Token) -> bool:
    """Return whether a token's phrase is set off by a comma, a bracket or a dash."""
    first = token.left_edge
    return first.text in (",", "(") or (first.i > 0 and first.nbor(-1).text in (",", "(", "--", "–", "-"))


def _is_optional(token: Token, root: Token, fragile: bool) -> bool:
    """Return whether the sentence stays true if the phrase that this token heads is deleted.

    The argument `fragile` is true if the sentence has a negation or a superlative. A deletion then easily
    changes the meaning, so only phrases that are set off by punctuation may go.
    """
    if any(part.lower_ in _CONDITIONS for part in token.subtree):
        return False
    if token.dep_ in ("appos", "relcl", "acl"):
        # "She met a man who sings" stays true without "who sings". After a definite noun ("the man who
        # sings"), the clause says which one is meant, so it must stay unless punctuation sets it off.
        indefinite = any(child.lower_ in ("a", "an") for child in token.head.lefts)
        return _is_set_off(token) or (
            not fragile and indefinite and token.dep_ != "appos" and token.i > root.i
        )
    if fragile:
        return False
    if token.dep_ == "conj":
        joined = any(child.lower_ in ("and", "but") for child in token.head.rights)
        return joined and token.i > root.i and token.pos_ in ("VERB", "AUX")
    if token.dep_ == "npadvmod":
        return token.head.pos_ in ("VERB", "AUX") and token.ent_type_ in ("DATE", "TIME")
    if token.dep_ in ("advcl", "parataxis") or (token.dep_ == "cc" and token.i < root.i):
        return True
    if token.dep_ in ("prep", "advmod") and token.head == root and token.i < root.i:
        return token.left_edge.i <= 1
    if token.dep_ == "prep" and token.i > root.i and token.lower_ in ("in", "on", "at", "during", "after"):
        completed = any(c.dep_ in _OBJECTS and c.i < token.i for c in token.head.rights)
        return completed or token.head.pos_ == "NOUN"
    return False


def _reported_clause(root: Token) -> Token | None:
    """Return the head of the reported clause, such as "rained" in "Ann said that it rained", or None.

    The result is also None if the clause is conditional, or if the reporting verb is negated or has a modal.
    """
    if root.lower_ not in _REPORTING:
        return None
    clause = next((c for c in root.children if c.dep_ == "ccomp" and _subject(c) is not None), None)
    if clause is None or any(child.lower_ in _CONDITIONS for child in clause.lefts):
        return None
    # "Nobody said that it rained" does not assert that it did.
    outside = root.doc[: clause.left_edge.i].text + " " + root.doc[clause.right_edge.i + 1 :].text
    return None if NEGATION.search(outside) or any(c.tag_ == "MD" for c in root.lefts) else clause


def _clause_tokens(verb: Token) -> list[Token]:
    return [token for token in verb.subtree if not (token.head == verb and token.dep_ == "mark")]


def _shortened(tokens: list[Token], root: Token, rng: random.Random) -> list[Token]:
    """Return the tokens without a random choice of optional phrases, so that the sentence stays true."""
    # With a negation or a superlative, deleting a phrase can make a true sentence false:
    # "the highest peak in Wales" would become "the highest peak".
    fragile = bool(NEGATION.search(root.doc.text)) or any(
        token.tag_ in ("JJS", "RBS") or token.lower_ in ("first", "only") for token in tokens
    )
    gone: set[int] = set()
    for token in tokens:
        if token != root and _is_optional(token, root, fragile) and rng.random() < 0.6:
            first, last = token.left_edge.i, token.right_edge.i
            gone.update(range(first, last + 1))
            if token.dep_ == "conj":
                gone.update(c.i for c in token.head.rights if c.dep_ == "cc")
            gone.update(
                t.i for t in root.doc[max(first - 1, 0) : last + 2] if t.text in (",", "(", ")", "--")
            )
    return [token for token in tokens if token.i not in gone]


def delete_clauses(doc: Doc, rng: random.Random) -> TokenizedClaim | None:
    """Shorten a sentence so that it stays true, or return None if no usable shorter sentence results.

    The deleted parts may be asides, adjuncts, a conjunct, or an attribution such as "Ann said".
    """
    root, tokens = _root(doc), list(doc)
    if (clause := _reported_clause(root)) is not None and rng.random() < 0.5:
        root, tokens = clause, _clause_tokens(clause)
    kept = _shortened(tokens, root, rng)
    shorter = sum(not token.is_punct for token in kept) < sum(not token.is_punct for token in doc)
    return _sentence(kept) if shorter else None


def move_attribution(doc: Doc, rng: random.Random) -> TokenizedClaim | None:
    """Turn "It rained, Ann said" into "Ann said it rained", or the other way round."""
    root = _root(doc)
    clause, speaker = _reported_clause(root), next((c for c in root.children if c.dep_ == "nsubj"), None)
    if clause is None or speaker is None or root.lower_ not in ("said", "says", "say"):
        return None
    if any(token.lower_ in _FIRST_PERSON for token in clause.subtree):
        # The rewrite drops the quotation marks, after which "I" would no longer refer to the speaker.
        return None
    who = [*doc[speaker.left_edge.i : speaker.i + 1], root]
    what = [token for token in _shortened(_clause_tokens(clause), clause, rng) if not token.is_quote]
    if clause.i < root.i:
        return _sentence(who + what)
    comma = next((token for token in doc if token.text == ","), None)
    return _sentence([*what, comma, *who]) if comma is not None else None


def name_subject(
    doc: Doc, before: Doc | None, pool: Sequence[Mention], rng: random.Random
) -> TokenizedClaim | None:
    """Replace the sentence's subject with a person's name: "Lee" or "she" may become "Ann Lee".

    A surname is looked up among the entities in `pool`. A pronoun is resolved to the subject of `before`, the
    previous sentence. Return None unless exactly one name fits.
    """
    root = _root(doc)
    subject = _subject(root)
    if subject is None or subject.left_edge != subject:
        return None
    people = [mention for mention in pool if mention.label_ == "PERSON"]
    names = [m for m in people if len(m) > 1 and m[-1].text == subject.text]
    if subject.lower_ in ("he", "she") and before is not None:
        named = [mention for mention in mentions(before) if mention.label_ == "PERSON"]
        names = named if len(named) == 1 and named[0].root == _subject(_root(before)) else []
    if len({name.text for name in names}) != 1:
        return None
    kept = _shortened(list(doc), root, rng)
    return _sentence([new for token in kept for new in (names[0] if token == subject else [token])])


def _predicate(verb: Token, rng: random.Random) -> list[Token]:
    """Return the tokens of a verb's predicate, such as "has left the port", with some modifiers dropped.

    The result is empty unless the predicate starts with a finite verb and has at least three tokens.
    """
    first = min([verb.i, *(c.i for c in verb.lefts if c.dep_ in ("aux", "auxpass", "neg"))])
    tokens = _shortened([token for token in verb.subtree if token.i >= first], verb, rng)
    return (
        tokens
        if len(tokens) > 2 and tokens[0].tag_ in ("MD", "VBD", "VBP", "VBZ") and tokens[0].is_alpha
        else []
    )


def _clauses(doc: Doc) -> list[tuple[Token, Token]]:
    return [(subject, verb) for verb in doc if (subject := _subject(verb)) is not None]


def _is_plausible_wrong_subject(phrase: Mention, subject: Token, verb: Token) -> bool:
    """Return whether a noun phrase can replace a verb's `subject` to give a grammatical but false claim.

    The phrase must agree with the subject in number, and must refer to something else.
    """
    head = phrase.root
    true_subject = [subject, *subject.conjuncts, *(c for c in subject.children if c.dep_ == "appos")]
    if subject.tag_ in ("WP", "WDT"):
        true_subject = [verb.head, verb.head.head]
    elif subject.pos_ == "PRON" and (subject.lower_ not in ("he", "she") or head.dep_ in _SUBJECTS):
        # The subject is a pronoun that may refer to `phrase` itself. Replacing it might then leave the claim
        # true.
        return False
    return (
        head.pos_ in ("NOUN", "PROPN")
        and head.ent_type_ not in ("DATE", "TIME")
        and not any(may_be_same(phrase.text, token.text) for token in true_subject)
        and head.tag_.endswith("S") == (subject.tag_.endswith("S") or subject.lower_ in ("they", "we"))
    )


def _join_fragments(start: Sequence[Token], end: Sequence[Token], wrong: Sequence[Token]) -> Edited | None:
    """Concatenate two sentence fragments, `start` and `end`, into a false claim.

    `wrong` has the tokens that make the claim false. Return the claim's text and the character span of those
    tokens. Return None if the claim is too short, or merely repeats part of the original sentence.
    """
    claim = _sentence([*start, *end])
    if claim is None:
        return None
    span = claim.span_of([token for token in wrong if not token.is_punct])
    # The joined tokens may happen to repeat part of the original sentence. That claim would be true, so it is
    # discarded.
    copied = " ".join(words(claim.text)) in " ".join(words(end[0].doc.text))
    return (claim.text, span) if span and not copied else None


def _misattribute(doc: Doc, phrases: Sequence[Mention], rng: random.Random) -> Edited | None:
    """Make a false claim by giving one of the sentence's verbs a wrong subject, chosen from `phrases`."""
    options = [
        (phrase, verb)
        for subject, verb in _clauses(doc)
        for phrase in phrases
        if _is_plausible_wrong_subject(phrase, subject, verb)
        and (phrase.doc is not doc or phrase.end <= verb.i)
    ]
    if not options:
        return None
    phrase, verb = rng.choice(options)
    predicate = _predicate(verb, rng)
    return _join_fragments(list(phrase), predicate, list(phrase)) if predicate else None


def _graft(doc: Doc, donor: Doc, rng: random.Random) -> Edited | None:
    """Make a false claim by giving a verb or a preposition of `doc` an object from the sentence `donor`.

    For example, "The ferry sailed to Oban" and "Bob drove to Perth" give "The ferry sailed to Perth".
    """
    root = _root(doc)
    joints = [
        (here, there)
        for here in doc[root.i :]
        if root in (here, here.head) or (here.dep_ == "prep" and here.head.head == root)
        for there in donor
        if (here.lower_ == there.lower_ and here.dep_ == there.dep_ == "prep")
        or (here.pos_ == there.pos_ == "VERB" and here.lower_ not in _REPORTING)
        if donor is not doc or there.i > here.i + 2
    ]
    rng.shuffle(joints)
    for here, there in joints:
        old, new = ([c for c in t.rights if c.dep_ in ("pobj", "dobj")] for t in (here, there))
        if old and new and new[0].pos_ != "PRON" and not may_be_same(old[0].text, new[0].text):
            if old[0].left_edge.i != here.i + 1 or new[0] in old[0].conjuncts:
                continue
            start = _shortened(list(doc[: here.i + 1]), root, rng)
            end = _shortened(list(new[0].subtree), new[0], rng)
            if start and end and start[-1] == here:
                return _join_fragments(start, end, end)
    return None


def fuse(doc: Doc, donors: Sequence[Doc], rng: random.Random) -> Edited | None:
    """Make a false claim by giving the sentence `doc` a subject or an object from another sentence.

    `donors` are the other sentences to choose from. Return None if none of them has a phrase that fits.
    """
    for donor in rng.sample(donors, len(donors)):
        if rng.random() < 0.5:
            fused = _misattribute(doc, list(donor.noun_chunks), rng)
        else:
            fused = _graft(doc, donor, rng)
        if fused:
            return fused
    return None


def splice(doc: Doc, rng: random.Random) -> Edited | None:
    """Make a false claim by cutting out part of a sentence, so that a verb gets the wrong subject or object.

    For example, "Ann met the pilot, and Bob flew to the island" may become "Ann flew to the island".
    """
    misattributed, grafted = _misattribute(doc, list(doc.noun_chunks), rng), _graft(doc, doc, rng)
    return rng.choice([misattributed or grafted, grafted or misattributed])
