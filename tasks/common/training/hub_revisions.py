"""Pin a pretrained model to an exact revision.

The revision goes into cache keys, so results are recomputed when the model behind a name changes.
"""

import os
from pathlib import Path

from silversmith.errors import SilversmithError
from silversmith.infra.storage.digests import folder_digest
from silversmith.models.nn.pretrained import Pretrained, fetching

# The commit to download for each default Hugging Face model. The benchmarks were measured with these commits.
REVISIONS = {
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "MoritzLaurer/deberta-v3-base-zeroshot-v2.0": "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
    "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33": "262ae02f29173eec1c250f90804dc7edc677dcff",
    "distilbert/distilbert-base-uncased": "12040accade4e8a0f71eabdb258fecc2e7e948be",
    "google-bert/bert-base-multilingual-cased": "3f076fdb1ab68d5b2880cb87a0886f315b8146f8",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "ibm-granite/granite-embedding-small-english-r2": "2ab6fa8ea2d674564defd37171ae19079b864b33",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}


def pin(name: str) -> Pretrained:
    """Resolve a model's name to a fixed revision: a commit for a hub model, or a content hash for a folder.

    `name` is a local folder or a Hugging Face name, which may end in `@` and a branch, tag or commit.
    """
    from transformers.utils import cached_file

    if os.path.isdir(name):
        return Pretrained(os.path.abspath(name), folder_digest(Path(name)))
    model, _, revision = name.partition("@")
    with fetching(name):
        config = cached_file(model, "config.json", revision=revision or REVISIONS.get(model))
    # Hugging Face's cache keeps each commit's files in a folder that is named after the commit.
    return Pretrained(model, Path(config).parent.name)


def pin_encoder(name: str, max_length: int = 0) -> Pretrained:
    """Resolve a pretrained encoder's name to an exact revision, and check that it is usable.

    Raise an error if it is missing, is not BERT-like, or cannot take `max_length` tokens.
    """
    from transformers import AutoConfig

    model = pin(name)
    positions = getattr(model.load(AutoConfig), "max_position_embeddings", float("inf"))
    if max_length > (limit := min(model.tokenizer().model_max_length, positions)):
        raise SilversmithError(f"{name} reads at most {limit} tokens. Lower --max-length to that.")
    if None in (model.tokenizer().cls_token_id, model.tokenizer().sep_token_id):
        raise SilversmithError(f"{name} is no BERT-like encoder. Choose another --encoder.")
    return model
