import pytest
from hypothesis import given
from hypothesis import strategies as st

import trees
from silversmith import SilversmithError
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.sentences import Broken, Sentence

SENTENCES = [trees.sentence(number) for number in range(3)]
CONLLU = trees.conllu(SENTENCES)


def arcs(text):
    return [
        (sent_id, [(w.form, w.head, w.label) for w in words])
        for sent_id, words, *_ in parse(text).sentences()
    ]


@pytest.mark.parametrize(
    "text",
    [
        CONLLU,
        CONLLU.replace("\n", "\r\n"),
        CONLLU.rstrip(),
        CONLLU.replace("\n", "\t\t\n"),
        trees.klue(SENTENCES),
        trees.nikl(SENTENCES),
        trees.nikl(SENTENCES, None),
    ],
    ids=["conllu", "crlf", "no last line", "padded", "klue", "nikl", "nikl on one line"],
)
def test_each_format_gives_the_same_trees(text):
    assert arcs(text) == [
        (f"s{n}", [(form, head, label) for form, _, head, label in rows]) for n, rows in enumerate(SENTENCES)
    ]


def test_conllu_oddities():
    text = (
        "# text = du 100 000 # _\n1-2\tdu\t_\t_\t_\t_\t_\t_\t_\t_\n"
        "1\t#\t#\tSYM\t_\t_\t2\tdep\t_\t_\n2\t100 000\t_\tNUM\t_\t_\t0\troot\t_\t_\n"
        "2.1\tis\t_\tAUX\t_\t_\t_\t_\t2:cop\t_\n3\t_\t_\tSYM\t_\t_\t2\tdep\t_\t_\n"
    )
    ((sent_id, words, *_),) = parse(text).sentences()
    assert (sent_id, [(word.line, word.form) for word in words]) == (
        "1",
        [(3, "#"), (4, "100 000"), (6, "_")],
    )


def test_conllu_plus_names_its_columns():
    text = "# global.columns = FORM ID DEPREL HEAD X:Y\n#\t1\tdep\t2\t*\nGo\t2\troot\t0\t*\n"
    assert arcs(text) == [("1", [("#", 2, "dep"), ("Go", 0, "root")])]
    with pytest.raises(SilversmithError, match="lacks HEAD"):
        parse("# global.columns = ID FORM DEPREL\n")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("2\tb\t_\t_\t_\t_\t1\tdep", "8 tab-separated columns"),
        ("2\tb\t_\t_\t_\t_\t9\tdep\t_\t_", "the head 9"),
        ("2\tb\t_\t_\t_\t_\t2\tdep\t_\t_", "cycle: 2 → 2"),
        ("2\tb\t_\t_\t_\t_\t_\tdep\t_\t_", "the head is '_'"),
        ("3\tb\t_\t_\t_\t_\t1\tdep\t_\t_", "2 is expected"),
    ],
)
def test_a_broken_sentence_is_reported_and_the_rest_are_read(entry, cause):
    broken, *rest = parse(
        f"# sent_id = bad\n1\ta\t_\t_\t_\t_\t0\troot\t_\t_\n{entry}\n\n{CONLLU}"
    ).sentences()
    assert (broken.line, broken.sent_id, cause in broken.cause) == (3, "bad", True)
    assert [type(sentence) for sentence in rest] == [Sentence] * 3


def test_nikl_trusts_head_and_gives_lines():
    text = (
        trees.nikl(SENTENCES)
        .replace('"dependent": []', '"dependent": [99]')
        .replace('"head": -1', '"head": 77', 1)
    )
    broken, sound, _ = parse(text).sentences()
    assert "the head 77" in broken.cause
    assert '"word_id": 1' in text.splitlines()[sound.words[0].line]
    with pytest.raises(SilversmithError, match="NIKL's layout"):
        list(parse('{"text": "not a treebank"}').sentences())


@given(st.sampled_from([CONLLU, trees.klue(SENTENCES), trees.nikl(SENTENCES, None)]), st.data())
def test_no_damage_crashes_a_parser(text, data):
    at, length = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 12))
    try:
        results = list(
            parse(
                text[:at] + data.draw(st.text('01-._#\t\n"{}[]²', max_size=4)) + text[at + length :]
            ).sentences()
        )
    except SilversmithError:
        return
    for result in results:
        assert isinstance(result, Broken) or any(word.head == 0 for word in result.words)


def test_a_tree_past_the_limit_of_depth_is_a_broken_sentence():
    chains = [[["w", "X", head, "dep"] for head in range(length)] for length in (64, 65, 2000)]
    sound, *broken = parse(trees.conllu(chains)).sentences()
    assert type(sound) is Sentence
    assert [one.cause for one in broken] == [
        "word 65 lies 65 levels deep, and the limit is 64",
        "word 2000 lies 2,000 levels deep, and the limit is 64",
    ]


def test_a_tree_past_the_limit_of_words_is_a_broken_sentence():
    flat = [[["w", "X", min(at, 1), "dep"] for at in range(length)] for length in (2000, 2001)]
    sound, broken = parse(trees.conllu(flat)).sentences()
    assert (type(sound), broken.cause) == (Sentence, "it has 2,001 words, and the limit is 2,000")


def test_long_runs_of_spaces_and_carriage_returns_are_read():
    name = "s" + " " * 10**6 + "0"
    text = "\r" * 10**5 + CONLLU.replace("s0", name)
    assert [sent_id for sent_id, _ in arcs(text)] == [name, "s1", "s2"]


def test_an_endless_sentence_is_refused():
    with pytest.raises(SilversmithError, match="line 2: a sentence has over 100,000 lines"):
        list(parse("# one\n" + "1\n" * 1_000_000).sentences())
