"""The audit's config."""

import pytest
from pydantic import ValidationError

from silversmith.flows.configs.treebank import AuditConfig

PLACES = {"files": ["a.conllu"], "out": "audit"}
METHODS = [{"model": "treebank"}, {"encoder": "none"}, {"column": "ner"}, {"heads": False}]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"model": "treebank", "folds": 5}, "--folds is not used with --model treebank"),
        ({"model": "treebank", "encoder": "other"}, "--encoder is not used"),
        ({"encoder": "none", "reader_epochs": 2}, "--reader-epochs is not used with --encoder none"),
        ({"profile": "quick", "reader_words": 5000}, "--reader-words is not used"),
        ({"column": "upos", "label_rounds": 3}, "not used with --column upos.*give --column tree"),
        ({"heads": False, "head_rounds": 3}, "--head-rounds is not used with --no-heads"),
    ],
)
def test_a_setting_that_the_method_does_not_use_is_refused(given, message):
    with pytest.raises(ValidationError, match=message):
        AuditConfig(**PLACES, **given)


@pytest.mark.parametrize("profile", ["quick", "standard", "paper"])
@pytest.mark.parametrize("method", METHODS)
def test_the_settings_that_a_dry_run_prints_are_accepted(profile, method):
    config = AuditConfig(**PLACES, profile=profile, **method)
    assert AuditConfig(**config.model_dump(mode="json")) == config


@pytest.mark.parametrize(
    "given",
    [{"encoder": "other"}, {"reader_epochs": 2}, {"folds": 7}, {"heads": False}, {"ranking": "margin"}],
)
def test_a_setting_changes_no_other(given):
    assert dict(AuditConfig(**PLACES, **given)) == dict(AuditConfig(**PLACES)) | given
