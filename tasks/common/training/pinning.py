"""Pin a pretrained model to its revision, so that a new upload under its name changes a step's key."""

import os
from pathlib import Path

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.models.runtime import Pretrained, fetching


def pin(name: str) -> Pretrained:
    from transformers.utils import cached_file

    if os.path.isdir(name):
        return Pretrained(os.path.abspath(name), storage.folder_digest(Path(name)))
    with fetching(name):
        # The hub's cache keeps each commit's files in a folder named after it.
        return Pretrained(name, Path(cached_file(name, "config.json")).parent.name)


def pin_encoder(name: str, max_length: int = 0) -> Pretrained:
    """Refuses, before any work, a model that is missing or cannot read that many pieces."""
    from transformers import AutoConfig

    model = pin(name)
    positions = getattr(model.load(AutoConfig), "max_position_embeddings", float("inf"))
    if max_length > (limit := min(model.tokenizer().model_max_length, positions)):
        raise SilversmithError(f"{name} reads at most {limit} word pieces. Lower --max-length to that.")
    if None in (model.tokenizer().cls_token_id, model.tokenizer().sep_token_id):
        raise SilversmithError(f"{name} is no BERT-like encoder. Choose another --encoder.")
    return model
