"""The network and the predictor, with tiny models."""

import copy
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import BertForSequenceClassification, DebertaV2Config, DebertaV2ForSequenceClassification

import samples
import silversmith
import steps
from silversmith import SilversmithError
from silversmith.infra.engine.shards import write_shard
from silversmith.models.factcheck.checker import Checker, save_checker
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.network.classifier import entailment_index, load_classifier
from silversmith.models.factcheck.network.encoding import Window
from silversmith.models.factcheck.network.factccx import Additions, FactCCX, collate
from silversmith.models.factcheck.network.inference import _best_pairs
from silversmith.models.factcheck.network.segments import CLAIM, SOURCE
from silversmith.models.factcheck.scoring.weights import ScoreWeights
from silversmith.models.nn.batching import by_width
from silversmith.models.nn.quantization import has_int8
from silversmith.models.training.launch import fit
from silversmith.models.training.objective import Objective
from silversmith.tasks.common.training.hub_revisions import pin
from silversmith.tasks.factcheck.train.examples import EXAMPLE, Backbone, encode_example

FILLER = "The market was closed for the winter. " * 300


def encoder_of(folder, evidence_sentences=2, max_length=128):
    return Backbone(pin(folder), Window(evidence_sentences, max_length), reads_responses=False).preprocessor()


def claims():
    for row in samples.labelled(6):
        at = row["claim"].find("did not")
        spans = {
            "evidence_span": (0, row["text"].index(".") + 1),
            "error_span": (at, at + 7) if at > 0 else None,
        }
        yield row | spans | {"transformation": "negation" if at > 0 else "none"}


# FactCCX, the heads of a stored 0.2.0 model, and the tagger.
ADDITIONS = {
    "factcc": Additions(1.0, True),
    "pointers": Additions(1.0, True, 1, True),
    "tagger": Additions(1.0, True, tagger=True),
}


@pytest.fixture(scope="module", params=ADDITIONS)
def checker(tiny_encoder, tmp_path_factory, request):
    """Overfitted on a dozen claims."""
    folder, free = tmp_path_factory.mktemp("overfit"), request.param != "factcc"
    encoder = Backbone(pin(tiny_encoder), Window(2, 128), free).preprocessor()
    examples = pa.Table.from_pylist([encode_example(encoder, row) for row in claims()], EXAMPLE)
    torch.manual_seed(0)
    additions = ADDITIONS[request.param]
    network, later = FactCCX(load_classifier(pin(tiny_encoder)), additions), iter(range(9))
    schedule = steps.schedule(epochs=150, batch_size=12, learning_rate=3e-3, head_learning_rate=1e-2)
    fit(
        Objective(network, collate, later.__next__),
        [write_shard(f"{folder}/a", examples)],
        schedule,
        f"{folder}/b",
    )
    return Checker(network, encoder)


def test_the_loss_of_a_batch_is_the_mean_of_its_parts(tiny_encoder):
    preprocessor = Backbone(pin(tiny_encoder), Window(2, 128), True).preprocessor()
    network = FactCCX(load_classifier(pin(tiny_encoder)), ADDITIONS["tagger"]).eval()
    batch = collate([encode_example(preprocessor, row) for row in claims()])
    parts = [network({name: batch[name][at : at + 1] for name in batch}) for at in range(len(batch["gain"]))]
    torch.testing.assert_close(torch.stack(parts).mean(), network(batch))


def test_a_checker_trains_in_other_processes_as_a_gpus_does(tiny_encoder, tmp_path):
    preprocessor = Backbone(pin(tiny_encoder), Window(2, 128), True).preprocessor()
    examples = pa.Table.from_pylist([encode_example(preprocessor, row) for row in claims()], EXAMPLE)
    network = FactCCX(load_classifier(pin(tiny_encoder)), ADDITIONS["tagger"])
    schedule = steps.schedule(epochs=6, batch_size=12, learning_rate=1e-3, head_learning_rate=1e-2)
    objective, shards = (
        Objective(network, collate, float, network.heads()),
        [write_shard(f"{tmp_path}/a", examples)],
    )
    losses = fit(objective, shards, schedule, f"{tmp_path}/b", processes=2).losses
    assert losses[-1] < losses[0]


def test_a_checker_overfits_saves_reloads_and_batches(checker, tmp_path):
    save_checker(checker, tmp_path)
    loaded, rows = silversmith.load(str(tmp_path)), list(claims())
    for row, verdict in zip(
        rows, loaded.check_many((row["text"], row["claim"]) for row in rows), strict=True
    ):
        assert (verdict.label, verdict.evidence_span, verdict.error_span) == (
            row["label"],
            row["evidence_span"],
            row["error_span"],
        )
        assert verdict.score == pytest.approx(checker.check(row["text"], row["claim"]).score, abs=1e-4)


def test_8_bits_give_nearly_the_same_scores_whatever_else_is_in_the_batch(checker, tmp_path):
    save_checker(replace(checker, int8=True), tmp_path)
    loaded, rows = silversmith.load(tmp_path, device="cpu"), list(claims())
    rounded, exact = ([verdict.score for verdict in one.check_many(rows)] for one in (loaded, checker))
    assert rounded == pytest.approx(exact, abs=0.02)
    assert (rounded != exact) == has_int8(torch.device("cpu"))
    assert rounded == pytest.approx([loaded.check_many([row])[0].score for row in rows], abs=1e-6)


def test_a_checker_that_has_run_in_8_bits_keeps_its_weights_whole(checker, tmp_path):
    rounded, rows = replace(checker, int8=True), list(claims())
    before = checker.check_many(rows)
    rounded.check_many(rows)
    save_checker(rounded, tmp_path)
    assert replace(silversmith.load(tmp_path, device="cpu"), int8=False).check_many(rows) == before


@given(st.lists(st.integers(1, 9), max_size=30), st.integers(1, 20))
def test_batches_of_one_width_hold_every_input_once(widths, pieces):
    batches = list(by_width(widths, pieces))
    assert sorted(number for batch in batches for number in batch) == list(range(len(widths)))
    for batch in batches:
        (width,) = {widths[number] for number in batch}
        assert len(batch) == 1 or len(batch) * width <= pieces


def test_a_summary_is_as_good_as_its_worst_sentence(checker):
    true, false = list(claims())[:2]
    summary = f"{true['claim']}\r\n{false['claim']}"
    verdict = checker.check(true["text"], summary)
    assert [sentence.label for sentence in verdict.sentences] == ["CORRECT", "INCORRECT"]
    assert (verdict.label, verdict.score) == ("INCORRECT", verdict.sentences[1].score)
    assert summary[slice(*verdict.error_span)] == "did not"
    assert verdict.error_type == ("contradicted" if checker.preprocessor.name == "responses" else None)
    assert checker.check(true["text"], summary, threshold=0).label == "CORRECT"


SENTENCES = [
    *(row["claim"] for row in samples.labelled(6)),
    "She retired.",
    "Mull.",
    "I can help you claim a credit of $75.",
    "The text does not give the date, but the bridge fell.",
    "Let me know if that helps.",
]


@given(
    st.lists(st.sampled_from(SENTENCES), min_size=2, max_size=10),
    st.sampled_from([" ", "\n", "\n- "]),
    st.sampled_from([None, "Where did it open?"]),
)
@settings(max_examples=25)
def test_a_sentence_scores_the_same_alone_and_among_others(checker, sentences, joint, question):
    source = next(claims())["text"]
    joint = (
        joint if checker.preprocessor.name == "responses" else " "
    )  # FactCC's preprocessor knows no bullets.
    alone = checker.check_many((source, sentence, question) for sentence in sentences)
    together = checker.check(source, joint.join(sentences), question)
    assert [each.score for each in together.sentences] == pytest.approx(
        [each.score for each in alone], abs=1e-4
    )
    assert (together.label == "CORRECT") == all(each.label == "CORRECT" for each in alone)


@pytest.mark.parametrize(
    ("claim", "wrong"),
    [("| Boat | Berths |\n|-|-|\n| Skua | 4 |", "Skua"), ("The £60 boat has:\n- berths", "£60")],
)
def test_a_wrong_first_cell_or_opening_line_is_blamed_and_not_the_true_values(tiny_encoder, claim, wrong):
    preprocessor = Backbone(pin(tiny_encoder), Window(2, 128), reads_responses=True).preprocessor()
    checker = Checker(FactCCX(load_classifier(pin(tiny_encoder)), Additions()), preprocessor)
    verdict = checker.check("The boat Tern costs £45 and has 4 berths.", claim, threshold=1)
    assert [claim[slice(*error.span)] for error in verdict.errors] == [wrong]


def test_a_stored_novelty_penalty_still_lowers_the_score(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[2] / "stored" / "0.1.0.tar.xz", tmp_path, filter="data")
    stored, pair = silversmith.load(tmp_path / "factcheck"), ("The ferry left.", "The ferry sank.")
    assert stored.scoring.weights == {"network": 1, "novelty": -6}
    assert stored.check(*pair).score < replace(stored, scoring=ScoreWeights()).check(*pair).score


def test_a_stored_model_that_averaged_its_sentences_no_longer_does(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[2] / "stored" / "0.2.0.tar.xz", tmp_path, filter="data")
    assert json.loads((tmp_path / "factcheck" / "silversmith.json").read_text())["scoring"]["pooled"]
    stored, source = silversmith.load(tmp_path / "factcheck"), samples.article(0)
    false = "It was funded by 7 pirates."
    among_true = stored.check(source, f"{source} {false} {source}")
    assert among_true.score == pytest.approx(stored.check(source, false).score, abs=1e-6)


@pytest.mark.parametrize(
    ("claim", "evidence"),
    [
        ("The stone lighthouse in Kelby was completed in 1899.", "It was completed in 1889."),
        ("The stone lighthouse in Kelby dates from 1899.", "It was completed in 1889."),
        ("The stone lighthouse in Kelby stands 70 metres tall.", "Its height is 40 metres."),
    ],
)
def test_the_evidence_against_a_number_is_the_line_with_its_rival(tiny_encoder, claim, evidence):
    network = FactCCX(load_classifier(pin(tiny_encoder)), Additions())
    checker = Checker(network, Backbone(pin(tiny_encoder), Window(4, 128), True).preprocessor())
    source = "The stone lighthouse is in Kelby. It was completed in 1889. Its height is 40 metres."
    assert checker.check(source, claim, threshold=1).evidence == evidence
    assert checker.check(source, claim, threshold=0).evidence == "The stone lighthouse is in Kelby."


def test_the_evidence_against_a_word_is_the_line_about_its_neighbours(tiny_encoder):
    source = "The old stone lighthouse is in Kelby. It was designed by Ann Lee. Tom Hale lives there."
    claim = "The old stone lighthouse in Kelby was designed by Tom Hale."
    (prepared,) = (
        Backbone(pin(tiny_encoder), Window(4, 128), True)
        .preprocessor()
        .prepare_pair(Pair.of((source, claim)))
    )
    evidence = prepared.comparison.refuting_span((claim.index("Tom"), len(claim) - 1))
    assert source[slice(*evidence)] == "It was designed by Ann Lee."


@pytest.mark.parametrize(
    ("names", "consistent"),
    [(["CORRECT", "INCORRECT"], 0), (["hallucinated", "fine"], 1), (["not_supported", "supported"], 1)],
)
def test_a_classifiers_labels_say_which_is_consistent(tiny_encoder, tmp_path, names, consistent):
    classifier = BertForSequenceClassification.from_pretrained(tiny_encoder, id2label=dict(enumerate(names)))
    classifier.save_pretrained(tmp_path)
    pin(tiny_encoder).tokenizer().save_pretrained(tmp_path)
    loaded = load_classifier(pin(str(tmp_path)))
    assert entailment_index(loaded.config) == consistent
    assert loaded.classifier.weight.equal(classifier.classifier.weight)


def test_a_classifier_with_unnamed_labels_is_asked(tmp_path):
    nli = pin("cross-encoder/nli-deberta-v3-xsmall")
    classifier = load_classifier(nli)
    kept = [entailment_index(classifier.config), classifier.config.label2id["contradiction"]]
    head = classifier.classifier
    head.weight.data, head.bias.data = head.weight.data[kept], head.bias.data[kept]
    classifier.config.id2label, classifier.config.label2id = {0: "LABEL_0", 1: "LABEL_1"}, None
    classifier.save_pretrained(tmp_path)
    nli.tokenizer().save_pretrained(tmp_path)
    assert entailment_index(load_classifier(pin(str(tmp_path))).config) == 0


def test_capitals_and_tokenisation_do_not_change_a_score(checker):
    row = next(claims())
    plain, written = (checker.check(row["text"], c) for c in (row["claim"].lower()[:-1] + " .", row["claim"]))
    assert plain.score == written.score


def test_accents_match_however_they_are_stored(checker):
    wary = Checker(checker.network, checker.preprocessor, ScoreWeights({"network": 1, "novelty": -6}))
    assert (
        len({wary.check(f"The caf{e} shut.", "The caf\u00e9 shut.").score for e in ("\u00e9", "e\u0301")})
        == 1
    )


def test_only_words_new_to_the_source_are_penalised(checker):
    text = "The ferry left Oban at noon."
    wary = Checker(checker.network, checker.preprocessor, ScoreWeights({"network": 1, "novelty": -6}))
    assert wary.check(text, "The ferry left.").score == checker.check(text, "The ferry left.").score
    assert wary.check(text, "The ferry sank.").score < checker.check(text, "The ferry sank.").score


def test_evidence_is_read_from_the_far_end_of_a_long_source(checker):
    row = next(claims())
    context = checker.check(FILLER + row["text"], row["claim"]).sentences[0].context
    assert tuple(len(FILLER) + at for at in row["evidence_span"]) in context


def test_no_part_of_an_overlong_claim_is_cut_off(checker):
    claim = "the bridge and " * 200 + "the end"
    parts = checker.check(FILLER, claim).sentences
    assert " ".join(claim[slice(*part.span)] for part in parts) == claim


@pytest.mark.parametrize(("text", "claim"), [("A source.", "\n"), (None, "A claim.")])
def test_a_missing_source_or_an_empty_claim_is_an_error(checker, text, claim):
    with pytest.raises(SilversmithError, match="of pair 2 is empty"):
        checker.check_many([("Fine.", "Fine."), (text, claim)])


@pytest.mark.parametrize("nothing", ["", " ", [], ["", " "]])
def test_an_empty_source_supports_nothing(checker, nothing):
    verdict = checker.check(nothing, "The ferry left.")
    assert (verdict.label, verdict.score, verdict.error_type, verdict.evidence) == (
        "INCORRECT",
        0,
        "unsupported",
        None,
    )


@pytest.mark.parametrize(
    "names",
    [("contexts", "answer"), ("retrieved_contexts", "response"), ("retrieval_context", "actual_output")],
)
def test_evidence_names_its_passage(checker, names):
    row = next(claims())
    # The tiny network that points out FactCC's evidence has seen no other text.
    other = "The market was closed." if checker.preprocessor.name == "responses" else "   "
    passages = ["", other, {"page_content": row["text"]}]
    (verdict,) = checker.check_many([dict(zip(names, (passages, row["claim"]), strict=True))])
    assert (verdict.passage, verdict.passage_span) == (2, row["evidence_span"])
    assert verdict.evidence == row["text"][slice(*verdict.passage_span)]
    assert verdict.evidence == f"\n{other}\n{row['text']}"[slice(*verdict.evidence_span)]
    assert checker.check(row["text"], row["claim"]).passage is None


TEXTS = st.lists(
    st.sampled_from(
        [
            "Boston",
            " ",
            ". ",
            "İ",
            "e\u0301",
            "\u0958",
            "ß",
            "\u200b",
            "😀",
            "\r\n",
            "[SEP]",
            "n't",
            "’",
            "x" * 300,
            "**",
            "<t>",
            "[1]",
            "\n- ",
            "12",
            "|a|b|\n",
            '{"a": null}',
            "Here is:",
            "The text does not say ",
        ]
    )
    | st.text(max_size=3)
)


@given(TEXTS.map("".join).filter(str.strip), TEXTS.map("".join).filter(str.strip))
def test_spans_lie_within_any_text(checker, text, claim):
    strict = Checker(checker.network, checker.preprocessor, threshold=2.0)
    for sentence in strict.check_many([Pair((text,), claim, "Who is it?")])[0].sentences:
        if sentence.skipped:
            assert 0 <= sentence.span[0] < sentence.span[1] <= len(claim)
            continue
        assert (
            sentence.span[0]
            <= sentence.error_span[0]
            < sentence.error_span[1]
            <= sentence.span[1]
            <= len(claim)
        )
        assert sentence.evidence_span or not any(map(str.isalnum, text.replace("\u0958", "")))
        assert not sentence.evidence_span or 0 <= sentence.evidence_span[0] < sentence.evidence_span[
            1
        ] <= len(text)


def test_pointer_targets_are_tokens_not_words(tiny_encoder):
    encoder, text = encoder_of(tiny_encoder), "Xylophones aside, it rained. Quixotic Zed opened the bridge."
    row = {
        "text": text,
        "claim": "Quixotic Zed opened the qwerty.",
        "label": "INCORRECT",
        "transformation": "fusion",
    }
    example = encode_example(encoder, row | {"evidence_span": (29, len(text)), "error_span": (24, 30)})
    first, last, start, end = example["pointers"]
    assert encoder.tokenizer.decode(example["input_ids"][first : last + 1]).startswith("quixotic zed opened")
    assert encoder.tokenizer.decode(example["input_ids"][start : end + 1]) == "qwerty"
    assert (example["sides"][last], example["sides"][start]) == (SOURCE, CLAIM)


def test_the_papers_512_tokens_never_cut_the_evidence_off(tiny_encoder):
    encoder, row = encoder_of(tiny_encoder, 0, 512), next(claims())
    moved = {"text": FILLER + row["text"], "evidence_span": [len(FILLER) + at for at in row["evidence_span"]]}
    example = encode_example(encoder, row | moved)
    first, last = example["pointers"][:2]
    assert 480 < example["length"] <= 512
    assert "a long dispute with the council" in encoder.tokenizer.decode(
        example["input_ids"][first : last + 1]
    )


def test_an_example_whose_evidence_cannot_fit_is_dropped(tiny_encoder):
    text = "the bridge and " * 30 + "the end."
    row = {
        "text": text,
        "claim": "the end.",
        "label": "CORRECT",
        "evidence_span": (0, len(text)),
        "error_span": None,
    }
    assert encode_example(encoder_of(tiny_encoder, max_length=32), row) is None


def test_plain_factcc_gives_no_spans(tiny_encoder):
    verdict = Checker(
        FactCCX(load_classifier(pin(tiny_encoder)), Additions()),
        encoder_of(tiny_encoder),
        threshold=2.0,
    ).check("A.", "B.")
    assert (verdict.label, verdict.evidence_span, verdict.error_span) == ("INCORRECT", None, None)


def test_a_damaged_or_newer_model_is_refused(checker, tmp_path):
    save_checker(checker, tmp_path)
    (tmp_path / "network.safetensors").write_bytes(b"cut")
    with pytest.raises(SilversmithError, match="missing or damaged"):
        silversmith.load(str(tmp_path))
    (tmp_path / "silversmith.json").write_text(json.dumps({"pipeline": "factcheck", "format_version": 99}))
    with pytest.raises(SilversmithError, match="Upgrade"):
        silversmith.load(str(tmp_path))


def test_a_pointers_start_is_the_likeliest_before_its_end():
    starts, ends = torch.tensor([[[0.0, 3, 1, 0, 4]], [[0.0, 0, 0, 5, 0]]])
    assert _best_pairs(starts, ends) == [(1, 3)]


@pytest.mark.parametrize("additions", ADDITIONS.values())
def test_debertas_short_attention_and_packed_batches_change_no_result(additions):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    relative = {"relative_attention": True, "share_att_key": True, "pos_att_type": ["p2c", "c2p"]}
    labels = {"id2label": {0: "other", 1: "entailment"}, "pooler_hidden_size": 16, "initializer_range": 0.5}
    config = DebertaV2Config(vocab_size=50, position_buckets=8, **sizes, **relative, **labels)
    plain = DebertaV2ForSequenceClassification(config).eval()
    network = FactCCX(copy.deepcopy(plain), additions).eval()

    def row(length):
        sides = [SOURCE] * (length - 3) + [CLAIM] * 3
        return {"input_ids": torch.randint(1, 50, [length]).tolist(), "sides": sides, "matches": [3] * length}

    batches = [collate([row(5), row(8)]), collate([row(21)], 24), collate([row(9), row(16), row(12)])]
    with torch.inference_mode():
        for batch in batches:
            logits = plain(batch["input_ids"], batch["attention_mask"]).logits
            torch.testing.assert_close(
                network.score(batch).entailment, logits[:, 1] - logits[:, 0], atol=1e-4, rtol=0
            )
        torch.nn.init.normal_((network.matches or network.tagger.flags).weight)
        torch.testing.assert_close(
            network.score_each(batches), list(map(network.score, batches)), atol=1e-4, rtol=0
        )
