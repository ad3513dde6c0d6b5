"""Files of entity tags, and their tagging schemes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import trees
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.formats.tag_schemes import decode, encode, recode, span_label, span_tags
from silversmith.models.treebank.sentences import Broken

SCHEMES = ["IOB1", "BIO", "BIOES", "BILOU"]
TAGS = st.lists(st.sampled_from(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]), min_size=1, max_size=8).map(
    recode
)
PAIRS = [trees.entities(number) for number in range(3)]


def in_scheme(pairs, scheme):
    return list(zip((word for word, _ in pairs), recode([tag for _, tag in pairs], scheme), strict=True))


@given(TAGS, st.sampled_from(SCHEMES))
def test_every_scheme_and_a_spans_label_keep_the_entities(tags, scheme):
    assert decode(encode(decode(tags), len(tags), scheme)) == decode(tags)
    assert span_tags(span_label(tags), len(tags)) == tags


@pytest.mark.parametrize(
    "text",
    [
        *(trees.conll2003([in_scheme(pairs, scheme) for pairs in PAIRS]) for scheme in SCHEMES),
        trees.conll2003(PAIRS).replace("\n", " \r\n"),
        trees.conll2003(PAIRS).replace(" NN I-NP ", "\t").replace("-DOCSTART-", "# made by a tool:"),
        "\n".join("".join(f"{n}\t{w}\t{t}\t-\n" for n, (w, t) in enumerate(pairs, 1)) for pairs in PAIRS),
        "\n".join(
            "".join(f"{w} {t} {'B-LOC' if t == 'I-LOC' else 'O'}\n" for w, t in pairs) for pairs in PAIRS
        ),
        "\n".join("".join(f"{w} I-NP {t} {t.replace('PER', 'LOC')}\n" for w, t in pairs) for pairs in PAIRS),
        trees.entity_records(PAIRS),
        json.dumps([json.loads(line) for line in trees.entity_records(PAIRS).splitlines()], indent=1),
    ],
)
def test_each_format_gives_the_same_entities(text):
    sentences = list(parse(text, "ner").sentences())
    assert [[(word.form, word.label) for word in one.words] for one in sentences] == PAIRS
    assert not any(one.notes for one in sentences)


def test_a_stray_line_before_the_records_is_broken_and_the_rest_are_read():
    broken, *rest = parse("# exported today\n" + trees.entity_records(PAIRS), "ner").sentences()
    assert (type(broken), broken.line, len(rest)) == (Broken, 1, len(PAIRS))


def test_bad_entity_tags_are_named_by_line():
    text = trees.conll2003([*PAIRS, [("#", "O"), ("Ed", "I-PER")], [("Ed", "PER")]])
    *_, odd, broken = parse(text, "ner").sentences()
    assert [(note.line, "BIO would have B-PER" in note.cause) for note in odd.notes] == [
        (broken.line - 2, True)
    ]
    assert (type(broken), broken.line) == (Broken, len(text.splitlines()))
