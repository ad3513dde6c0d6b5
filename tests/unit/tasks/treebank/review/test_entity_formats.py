"""Entities are read from each format, and corrected in that same format. The texts are model-written."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import trees
from silversmith import SilversmithError
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.formats.tag_schemes import decode, recode, span_label
from silversmith.models.treebank.sentences import Broken
from silversmith.tasks.treebank.review.changes import plan_changes
from silversmith.tasks.treebank.review.decisions import Decision

WORDS = ["Zoë", "🐟", "left", "New", "Quay", "."]
TEXT = " ".join(WORDS)
STARTS = [TEXT.index(word) for word in WORDS]
TAGS = st.lists(
    st.sampled_from(["O", "B-PER", "I-PER", "B-Place_Name", "I-Place_Name"]), min_size=6, max_size=6
).map(recode)
USUAL = ["B-PER", "O", "O", "B-Place_Name", "I-Place_Name", "O"]


def spans(tags):
    for first, stop, name in decode(tags):
        yield STARTS[first], STARTS[stop - 1] + len(WORDS[stop - 1]), name.replace("_", " "), first, stop - 1


def doccano(tags):
    return {"text": TEXT, "label": [list(span[:3]) for span in spans(tags)]}


def doccano_with_ids(tags):
    keys = ("start_offset", "end_offset", "label")
    entities = [{"id": span[0], **dict(zip(keys, span, strict=False))} for span in spans(tags)]
    return {"text": TEXT, "entities": entities, "relations": []}


def prodigy(tags):
    tokens = [{"start": start, "end": start + len(word)} for start, word in zip(STARTS, WORDS, strict=True)]
    listed = [
        dict(zip(("start", "end", "label", "token_start", "token_end"), span, strict=True))
        for span in spans(tags)
    ]
    return {"text": TEXT, "tokens": tokens, "answer": "accept"} | ({"spans": listed} if listed else {})


def label_studio(tags):
    """Its offsets may count an emoji twice, as JavaScript does."""

    def units(offset):
        return len(TEXT[:offset].encode("utf-16-le")) // 2

    values = [
        {"start": units(start), "end": units(end), "text": TEXT[start:end], "labels": [name]}
        for start, end, name, *_ in spans(tags)
    ]
    result = [{"from_name": "label", "type": "labels", "value": value} for value in values]
    return {
        "data": {"body": TEXT},
        "annotations": [{"was_cancelled": True, "result": []}, {"result": result}],
    }


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def word_lines(line, sentences):
    return "\n".join(
        "".join(line.format(at + 1, WORDS[at], tag.replace("_", " ")) for at, tag in enumerate(tags))
        for tags in sentences
    )


TOOLS = [doccano, doccano_with_ids, prodigy, label_studio]
FORMATS = {
    **{tool.__name__: lambda sentences, tool=tool: lines(map(tool, sentences)) for tool in TOOLS},
    "an indented array": lambda sentences: json.dumps(list(map(label_studio, sentences)), indent=2),
    "MISC": lambda sentences: word_lines("{}\t{}\t_\t_\t_\t_\t0\troot\t_\tA=b|NER={}\n", sentences),
    "types with spaces": lambda sentences: word_lines("{1} -X- _ {2}\n", sentences),
    "word|tag": lambda sentences: "".join(
        " ".join(map("{}|X|{}".format, WORDS, tags)) + "\n" for tags in sentences
    ),
}


def tags_in(text):
    return [[word.label for word in sentence.words] for sentence in parse(text, "ner").sentences()]


def corrected(text, *changes):
    """Apply changes, each of a sentence's index and its new tags."""
    document = parse(text, "ner")
    sentences, decisions = list(document.sentences()), []
    for at, tags in changes:
        words = sentences[at].words
        form, old = " ".join(word.form for word in words), span_label([word.label for word in words])
        about = ("d.jsonl", "a", sentences[at].sent_id, 1, words[0].line, form, 0, old)
        decisions.append(Decision(*about, (0, span_label(tags)), "ner", len(words)))
    plan = plan_changes(document, "ner", decisions)
    assert not plan.refusals
    return plan.text


@pytest.mark.parametrize("name", FORMATS)
@given(before=TAGS, after=TAGS)
def test_any_correction_is_read_back_and_no_other_sentence_changes(name, before, after):
    # Enough sentences in BIO that one cannot change which scheme the file seems to have.
    others = [USUAL] * 3
    text = FORMATS[name]([*others, before, USUAL])
    assert tags_in(text) == [*others, before, USUAL]
    assert corrected(text) == corrected(text, (3, before)) == text
    assert tags_in(corrected(text, (3, after))) == [*others, after, USUAL]


@pytest.mark.parametrize("tool", [doccano, prodigy, label_studio])
def test_a_span_is_written_as_its_tool_would_write_it(tool):
    after = ["B-Place_Name", "O", "B-PER", "O", "B-Place_Name", "O"]
    moved = [*after[:2], "O", *after[3:]]
    assert corrected(lines([tool(USUAL)]), (0, moved)) == lines([tool(moved)])
    record = json.loads(corrected(lines([tool(USUAL)]), (0, after)))
    assert sorted(json.dumps(record)) == sorted(json.dumps(tool(after)))


def test_a_long_text_is_split_and_its_sentences_are_corrected_together():
    text = "Ann left Leeds early. " * 20
    names = [[at, at + 3, "PER"] for at in range(0, len(text), 22)]
    given = lines([{"id": 7, "text": text, "label": names}])
    sentences = list(parse(given, "ner").sentences())
    assert (len(sentences), sentences[1].sent_id, len({each.document for each in sentences})) == (
        20,
        "7-2",
        1,
    )
    fixed = corrected(given, (0, ["O"] * 5), (1, ["B-PER", "O", "B-LOC", "O", "O"]))
    assert json.loads(fixed)["label"] == [*names[1:], [31, 36, "LOC"]]


def test_spans_that_cut_a_word_or_overlap_are_listed_and_kept():
    labels = [[0, 12, "ORG"], [8, 12, "LOC"], [17, 21, "LOC"]]
    text = lines([{"text": "Bank of Oban met Mullers", "label": labels}])
    (sentence,) = parse(text, "ner").sentences()
    assert [note.cause for note in sentence.notes] == [
        "a span starts or ends within 'Mullers'",
        "the span 'Oban' overlaps a longer one, so it is kept but not audited",
    ]
    fixed = corrected(text, (0, ["O", "O", "O", "O", "B-LOC", "O"]))
    assert json.loads(fixed)["label"] == labels[1:]


def test_unannotated_records_are_passed_over_and_wrong_offsets_are_named():
    records = [{"data": {"body": TEXT}, "predictions": []}, label_studio(USUAL)]
    _, broken = parse(
        lines([*records, label_studio(USUAL) | {"data": {"body": f"So {TEXT}"}}]), "ner"
    ).sentences()
    assert broken == Broken(3, "3", "the span of 'Zoë' has the offsets of 'So '")
    assert tags_in(lines([prodigy(["O"] * 6) | {"answer": "reject"}, prodigy(USUAL)])) == [USUAL]


def test_label_studios_short_export_names_its_fields_freely():
    task = {"id": 1, "url": "https://example.org/a/long/address", "body": "Ann left", "annotation_id": 5}
    span = {"start": 0, "end": 3, "text": "Ann", "labels": ["PER"]}
    records = [task | {"entity": [span]}, task | {"annotation_id": 6}, {"id": 2, "body": "Bo left"}]
    assert tags_in(json.dumps(records)) == [["B-PER", "O"]]


def test_a_new_span_has_the_units_and_the_key_of_the_file():
    text = lines([label_studio(USUAL), label_studio(["O"] * 6)]) + "not JSON"
    assert corrected(text, (1, USUAL)) == lines([label_studio(USUAL)] * 2) + "not JSON"
    assert tags_in(lines([{"text": "🐟 Ann left", "label": [[3, 6, "PER"]]}])) == [["O", "B-PER", "O"]]
    for empty in ({"label": None}, {"topics": ["news"]}):
        fixed = corrected(lines([doccano(USUAL), {"text": TEXT} | empty]), (1, USUAL))
        assert fixed == lines([doccano(USUAL), {"text": TEXT} | empty | doccano(USUAL)])


def test_a_correction_leaves_no_span_twice():
    text = lines([{"text": "Bank of Oban", "label": [[0, 12, "ORG"], [0, 12, "ORG"], [8, 12, "LOC"]]}])
    assert json.loads(corrected(text, (0, ["O", "O", "B-LOC"])))["label"] == [[8, 12, "LOC"]]


@pytest.mark.parametrize("last", ["Bo B-PER checked", "Bo B_PER", "Bo PER-B", "Bo B"])
def test_what_is_no_type_with_a_space_or_without_a_prefix_is_broken(last):
    first = "Al B-PER" if "checked" in last else last
    *_, broken = parse(f"{first}\nwe O\nleft O\n\nso O\n{last}\n", "ner").sentences()
    assert (type(broken), broken.line) == (Broken, 6)


def test_a_hashtag_is_a_word_and_chunks_are_no_entities():
    assert tags_in("to O\n#Oban PLACE\nor O\nMull PLACE\n") == [["O", "B-PLACE"] * 2]
    assert tags_in("to O\n#Oban B-Place Name\nnow O\n") == [["O", "B-Place_Name", "O"]]
    rows = ["Ann", "Chunk=B-NP|NER=B-PER"], ["left", "Chunk=B-VP|NER=O"]
    text = "".join(f"{at}\t{word}" + "\t_" * 7 + f"\t{misc}\n" for at, (word, misc) in enumerate(rows, 1))
    assert tags_in(text) == [["B-PER", "O"]]


def test_a_span_in_a_relation_keeps_its_id_and_is_not_removed():
    text = lines([doccano_with_ids(USUAL) | {"relations": [{"from_id": 0, "to_id": 11}]}])
    retyped = json.loads(corrected(text, (0, ["B-ORG", *USUAL[1:]])))
    assert retyped["entities"][0] == {"id": 0, "start_offset": 0, "end_offset": 3, "label": "ORG"}
    with pytest.raises(SilversmithError, match="'Zoë' is in a relation"):
        corrected(text, (0, ["O", *USUAL[1:]]))


def test_tags_without_a_prefix_stay_so():
    text = "Ann\tPERSON\nLee\tPERSON\nleft\tO\nearly\tO\n.\tO\n"
    assert tags_in(text) == [["B-PERSON", "I-PERSON", "O", "O", "O"]]
    assert corrected(text, (0, ["B-PERSON", "B-PLACE", "O", "O", "O"])) == text.replace(
        "Lee\tPERSON", "Lee\tPLACE"
    )
    with pytest.raises(SilversmithError, match=r"line 2: .* cannot separate two entities"):
        corrected(text, (0, ["B-PERSON", "B-PERSON", "O", "O", "O"]))


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize(
    ("header", "line", "tag"),
    [
        ("word\tclass\n", "{1}\t{2}\n", "PERSON"),
        ("sentence_id word_id word tag\n", "s1 {0} {1} {2}\n", "B-PERSON"),
        ("Token Form NE-COARSE\n", "{0} {1} {2}\n", "B-PERSON"),
        ("Tokens NER_tags\n", "{1} {2}\n", "B-PERSON"),
        ("ID\tFORM\tGold label\n", "{0}\t{1}\t{2}\n", "B-PERSON"),
    ],
)
def test_a_header_is_not_a_word_and_survives_a_correction(header, line, tag, gap):
    text = header + gap + word_lines(line, [[tag, "O", "O"]])
    (sentence,) = parse(text, "ner").sentences()
    assert [word.form for word in sentence.words] == WORDS[:3]
    assert corrected(text, (0, ["B-PLACE", "O", "O"])) == text.replace("PERSON", "PLACE")


@pytest.mark.parametrize(("above", "point"), [("Exported on Monday\n\n", ""), ("", ".0")])
def test_word_numbers_are_not_taken_for_the_words(above, point):
    text = above + word_lines("{0}" + point + " {1} {2}\n", [["B-PER", *"OOOOO"]])
    *_, sentence = parse(text, "ner").sentences()
    assert [word.form for word in sentence.words] == WORDS


def test_a_first_word_that_could_name_a_column_is_a_word():
    assert tags_in("Word NE B-APP\ncrashed V O\n") == [["B-APP", "O"]]
    assert tags_in("Word APP\nbeat O\nout O\nPages APP\n. O\n") == [["B-APP", "O", "O", "B-APP", "O"]]


def test_a_tree_in_nikls_json_may_have_offsets_of_its_own():
    text = trees.nikl([trees.sentence(0)]).replace('"begin"', '"start"')
    assert [len(sentence.words) for sentence in parse(text).sentences()] == [len(trees.sentence(0))]


def test_padded_labels_offsets_with_a_point_and_old_line_endings_are_read():
    assert tags_in(lines([{"text": "Zoë left", "label": [[0.0, 3.0, " PER "]]}])) == [["B-PER", "O"]]
    assert tags_in(FORMATS["MISC"]([USUAL]).replace("\n", "\r")) == [USUAL]
