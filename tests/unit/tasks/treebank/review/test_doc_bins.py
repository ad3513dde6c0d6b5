"""spaCy's DocBin files are read, and corrected in their own format. The texts are model-written."""

import pytest
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from silversmith import SilversmithError
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.treebank.config import FileSettings
from silversmith.tasks.treebank.data.treebanks import find_treebanks, sentences_of, text_of
from silversmith.tasks.treebank.review.apply import apply_decisions
from silversmith.tasks.treebank.review.decisions import Decision

WORDS = ["Zoë", "🐟", "left", "New", "\n", "Quay", "U.K."]
TAGS = ["B-PER", "O", "O", "B-LOC", "I-LOC", "I-LOC", "B-LOC"]


def saved(folder, docs, **options):
    DocBin(docs=docs, **options).to_disk(path := folder / "a.spacy")
    return File(str(path), path.name)


def document(tags=TAGS):
    doc = Doc(Vocab(), WORDS, [True, True, True, False, False, True, False], tags=["X"] * 7, ents=tags)
    doc[0].ent_kb_id_ = "Q1" if tags else ""
    doc.spans["sc"], doc.cats, doc.user_data = [Span(doc, 2, 4, "TRIP")], {"travel": 1.0}, {"source": "mail"}
    return doc


def test_the_entities_are_read_on_spacys_tokens_and_an_unannotated_document_is_not(tmp_path):
    saved(tmp_path, [document(None), document()])
    (file,) = find_treebanks([str(tmp_path)], "ner")
    (sentence,) = sentences_of(file, text_of(file, None), "ner", ())
    expected = [pair for pair in zip(WORDS, TAGS, strict=True) if pair[0].strip()]
    assert (sentence.sent_id, [(word.form, word.label) for word in sentence.words]) == ("2", expected)


@pytest.mark.parametrize("has_user_data", [False, True])
@pytest.mark.parametrize(
    ("new", "entities"),
    [("SHIP", [("New\nQuay", "SHIP")]), ("O", []), ("B-LOC B-PER", [("New", "LOC"), ("Quay", "PER")])],
)
def test_apply_changes_only_the_decided_entity(tmp_path, has_user_data, new, entities):
    file = saved(tmp_path, [document(), document(None), document()], store_user_data=has_user_data)
    decision = Decision("d.jsonl", file.name, "3", 4, 3, "New Quay", 0, "LOC", (0, new), "ner", 5)
    apply_decisions([file], [], str(tmp_path / "same"), FileSettings())
    assert (tmp_path / "same/a.spacy").read_bytes() == (tmp_path / "a.spacy").read_bytes()

    apply_decisions([file], [decision], str(tmp_path / "out"), FileSettings())
    first, unannotated, last = DocBin().from_disk(tmp_path / "out/a.spacy").get_docs(Vocab())
    assert [(span.text, span.label_) for span in last.ents] == [("Zoë", "PER"), *entities, ("U.K.", "LOC")]
    assert (first.to_json(), unannotated.has_annotation("ENT_IOB")) == (document().to_json(), False)
    assert last.to_json() | {"ents": None} == first.to_json() | {"ents": None}
    assert (last.ents[0].kb_id_, last.user_data) == ("Q1", {"source": "mail"} if has_user_data else {})


def test_a_file_that_is_cut_short_or_has_no_entities_is_refused(tmp_path):
    with pytest.raises(SilversmithError, match=r"a\.spacy has no entities in `doc\.ents`"):
        text_of(file := saved(tmp_path, [document(None)]), None)
    (path := tmp_path / "a.spacy").write_bytes(path.read_bytes()[:40])
    with pytest.raises(SilversmithError, match=r"a\.spacy is not a whole DocBin"):
        text_of(file, None)
