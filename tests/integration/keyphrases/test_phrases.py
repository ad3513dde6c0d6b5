import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from corextopic.corextopic import Corex
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

import samples
import tiny
from silversmith import SilversmithError
from silversmith.flows.keyphrases import TrainConfig, train
from silversmith.infra.english import english
from silversmith.infra.tracking.registry import find_version
from silversmith.models.keyphrases.candidates.constituency_parser import (
    constituent_parser,
    tolerant_of_benepar,
)
from silversmith.models.keyphrases.candidates.finder import Finder
from silversmith.models.keyphrases.inspect.blocks import Cutter
from silversmith.models.text.noun_phrases import occurrences, phrase_key
from silversmith.tasks.common.readers.records import Request
from silversmith.tasks.keyphrases.data.corpus import pinned_finder
from silversmith.tasks.keyphrases.data.documents import Gold, read_gold
from silversmith.tasks.keyphrases.evaluate.metrics import phrase_f1, span_f1
from silversmith.tasks.keyphrases.train.topics import fit_corex

TOKENIZER = tiny.tokenizer()


def candidates(kind, text, parser=""):
    finder = Finder(kind, parser)
    (found,) = finder.find(english(*finder.unneeded), TOKENIZER, [text])
    return [found.read[start:end] for start, end in found.spans]


def test_candidates_leave_out_determiners_and_keep_hyphens():
    text = "We built a low-cost tidal turbine. Its steel blades resist the salt water."
    for kind in ("terms", "patterns", "chunks"):
        assert candidates(kind, text) == ["low-cost tidal turbine", "steel blades", "salt water"]


def test_a_long_text_keeps_its_offsets():
    for kind in ("terms", "patterns"):
        assert candidates(kind, "They mended the harbour wall. " * 500) == ["harbour wall"] * 500


@pytest.mark.parametrize(
    "spellings",
    [
        ("non-linear systems", "Nonlinear System"),
        ("case studies", "case study"),
        ("CNNs", "CNN"),
        ("search processes", "search process"),
        ("colour optimisation", "color optimization"),
    ],
)
def test_spellings_share_a_key(spellings):
    assert len(set(map(phrase_key, spellings))) == 1


def test_occurrences_are_whole_words_within_a_clause():
    text = "A macrophage, a phage. Stem, cell; stem\ncells."
    assert [text[slice(*span)] for _, span in occurrences(text, {"phage", "stemcell"})] == [
        "phage",
        "stem\ncells",
    ]


@given(
    st.lists(st.sampled_from(["bridge", "xq", "market", "the"]), min_size=1, max_size=60), st.integers(0, 7)
)
def test_blocks_lose_no_piece_and_hold_each_candidate_once(words, overlap):
    text, starts = " ".join(words), np.cumsum([0, *(len(word) + 1 for word in words)])
    spans = [(int(start), int(start) + len(word)) for start, word in zip(starts, words, strict=False)]
    blocks = Cutter(16, overlap).blocks(TOKENIZER, text, spans)
    joined = [piece for at, block in enumerate(blocks) for piece in block["ids"][1 + overlap * bool(at) : -1]]
    assert joined == TOKENIZER(text, add_special_tokens=False)["input_ids"]
    assert sorted(number for block in blocks for number in block["candidates"]) == list(range(len(words)))
    for block in blocks:
        assert len(block["ids"]) <= 16
        for number, (first, last) in zip(block["candidates"], block["pieces"], strict=True):
            read = TOKENIZER.decode(block["ids"][first:last]).replace("#", "")
            assert read
            assert read == words[number] or (overlap < 2 and read in words[number])


def test_the_measures_by_hand():
    gold = [Gold(1, "old sea wall and tide", None, ["sea walls", "tide", "absent"], [(4, 12), (17, 21)])]
    ours = [[("old sea wall", [(0, 12)]), ("tides", [(17, 21)])]]
    assert span_f1(gold, ours) == pytest.approx({"exact_f1": 0.5, "partial_f1": 6 / 7, "mean_f1": 19 / 28})
    assert phrase_f1(gold, ours)["f1_at_5"] == pytest.approx(0.4)


def test_our_labelling_is_corexs_and_leaves_numpys_generator_alone():
    rng = np.random.default_rng(0)
    words = csr_matrix(
        (np.repeat(rng.random((80, 3)) < 0.4, 5, axis=1) ^ (rng.random((80, 15)) < 0.1)).astype(int)
    )
    np.random.seed(5)
    weights, bias = fit_corex(words, 3, 1)
    assert np.random.random() == np.random.RandomState(5).random()
    with np.errstate():
        assert np.array_equal(words @ weights + bias > 0, Corex(3, seed=1).fit(words).labels)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps({"sentences": [["A", "-LRB-"], ["sea", "wall"]], "ner": [[], [[2, 3, "X"]]]})),
        ("a.txt", "A\r\n( sea wall"),
        ("a.csv", 'Text;Keywords\nA ( sea wall;"sea wall; "'),
        ("a.tsv", "text\tkeyphrases\nA ( sea wall\t['sea wall']"),
        ("a.jsonl", json.dumps({"abstract": "A ( sea wall", "keyphrases": ["sea wall"]})),
    ],
)
def test_each_format_gives_its_gold(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    (tmp_path / "a.ann").write_text(
        "T1\tX 4 7;8 12\tsea wall\nT2\tY 4 12\tsea wall\nR1\tOf Arg1:T1 Arg2:T2\n"
    )
    (document,) = read_gold([str(tmp_path)], Request())
    assert (document.text.split(), document.phrases) == (["A", "(", "sea", "wall"], ["sea wall"])


def test_a_bad_brat_line_is_named(tmp_path):
    (tmp_path / "a.txt").write_text("Short.")
    (tmp_path / "a.ann").write_text("#1\tnote\nT1\tX 4 70\tsea\n")
    with pytest.raises(SilversmithError, match=r"a\.ann, line 2"):
        read_gold([str(tmp_path)], Request())


@pytest.mark.parametrize("kind", ["terms", "patterns", "chunks"])
def test_a_text_in_another_language_has_no_candidates(kind):
    assert candidates(kind, "The council voted to rebuild the wall. " * 5)
    assert not candidates(kind, "Der Rat hat beschlossen, die Mauer im Hafen neu zu bauen. " * 5)
    assert not candidates(kind, "의회는 방파제를 다시 짓기로 했다")


@pytest.fixture(scope="module")
def parser(tiny_encoder, tmp_path_factory):
    """A benepar model that has learned two trees, saved as its trainer saves one."""
    with tolerant_of_benepar():
        import nltk
        from benepar import InputSentence, nkutil, parse_chart
        from benepar.decode_chart import ChartDecoder

        class Example(InputSentence):
            tree = None

        examples = []
        for text in (
            "(TOP (S (NP (X the) (X old) (X bridge)) (VP (X was) (X closed)) (X .)))",
            "(TOP (S (NP (X She)) (VP (X opened) (NP (X a) (X new) (X market))) (X .)))",
        ):
            tree = nltk.Tree.fromstring(text)
            examples.append(Example(tree.leaves(), [True] * len(tree.leaves())))
            examples[-1].tree = tree
        options = {
            "use_chars_lstm": False,
            "use_encoder": False,
            "predict_tags": False,
            "use_pretrained": True,
        }
        sizes = {"d_model": 32, "d_label_hidden": 32, "force_root_constituent": True}
        labels = ChartDecoder.build_vocab([example.tree for example in examples])
        torch.manual_seed(0)
        model = parse_chart.ChartParser(
            {}, labels, None, nkutil.HParams(**options, **sizes, pretrained_model=tiny_encoder)
        )
        optimizer = torch.optim.Adam(model.parameters(), 5e-3)
        ((_, batch),) = model.encode_and_collate_subbatches(examples, 100)
        for _ in range(60):
            optimizer.zero_grad()
            model.compute_loss(batch).backward()
            optimizer.step()
    file = tmp_path_factory.mktemp("parser") / "parser.pt"
    torch.save({"config": model.config, "state_dict": model.state_dict()}, file)
    return str(file)


def test_a_parser_is_pinned_to_its_files(parser, tmp_path):
    before = pinned_finder("benepar", parser)
    other = torch.load(parser, weights_only=False)
    next(one for one in other["state_dict"].values() if one.is_floating_point()).add_(1)
    torch.save(other, tmp_path / "other.pt")
    assert replace(pinned_finder("benepar", str(tmp_path / "other.pt")), parser=parser) != before


def test_benepar_gives_noun_phrases_where_it_used_to_fail(parser):
    with torch.inference_mode():
        found = candidates(
            "benepar", "the old bridge was closed.\u200b\n\nShe opened a new market.\n", parser
        )
    assert found[0] == "old bridge"
    assert found[-1] == "new market"
    assert candidates("benepar", "xq" * 290 + "\n\nthe old bridge was closed.", parser)[-1] == "old bridge"


def test_benepar_goes_only_where_it_is_sent(parser, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    devices = [
        constituent_parser.__wrapped__(parser, one).parser._parser.device.type for one in ("cpu", "meta")
    ]
    assert devices == ["cpu", "meta"]


def test_the_paper_profile_runs_and_its_model_requires_benepar(client, parser, tiny_encoder, tmp_path):
    documents = samples.write_jsonl(tmp_path / "a.jsonl", map(samples.document, range(30)))
    small = {"encoder": tiny_encoder, "parser": parser, "max_steps": 2}
    train(TrainConfig(documents=[documents], profile="paper", name="inspect", **small))
    assert "benepar==0.2.0" in Path(find_version("inspect").source, "requirements.txt").read_text().split()


def test_a_missing_parser_says_how_to_get_it():
    with pytest.raises(SilversmithError, match=r"benepar\.download"):
        candidates("benepar", "A wall.", "benepar_absent")


def test_a_phrase_past_the_cut_does_not_count():
    ranking = [(word, []) for word in "one two three four five tide".split()]
    measured = phrase_f1([Gold(1, "tide", None, ["tide"], None)], [ranking])
    assert (measured["f1_at_5"], measured["f1_at_10"]) == (0, pytest.approx(2 / 7))
