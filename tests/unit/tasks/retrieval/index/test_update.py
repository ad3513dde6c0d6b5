"""What an update encodes again."""

from silversmith.tasks.retrieval.index import update


def test_only_a_document_whose_passages_are_unchanged_keeps_its_vectors():
    vector = {"encoded_by": "model", "vectors": [b"1234"]}
    new = {"id": "a", "title": "Tides", "text": "Two a day.", "fields": '{"year": 1}'} | dict.fromkeys(vector)
    for text, expected in (("Two a day.", vector), ("One a day.", dict.fromkeys(vector))):
        old = new | vector | {"text": text, "fields": "{}", "passages": [[0, 10]]}
        (kept,) = update.keep_vectors.function("a", [dict(new)], [old], 50)
        assert kept.items() >= (new | expected).items()
    # Release 0.1.0 encoded a long text whole.
    (kept,) = update.keep_vectors.function("a", [dict(new)], [old | {"text": new["text"]}], 1)
    assert kept == new | vector | {"passages": [(0, 10)]}
