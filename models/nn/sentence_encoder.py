"""Embed texts with a pretrained sentence-transformers model, using its own pooling, layers and prompts.

Importing sentence-transformers takes over a second, so it is imported only when a model is loaded.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from torch.nn import functional

from silversmith.errors import SilversmithError
from silversmith.models.nn.inference import half_precision, in_batches
from silversmith.models.nn.pretrained import POOLER, Pretrained, fetching, pick_device
from silversmith.models.nn.quantization import has_int8, int8_copy

Task = Literal["query", "document"]

# The keys under which a sentence-transformers model may store its prompt (a prefix such as "query: "), for
# queries and for documents. The keys differ between models, so they are tried in this order.
_PROMPT_NAMES = {"query": ("query",), "document": ("document", "passage", "corpus")}
# Batches are formed before tokenization, so a text's token count is estimated from its length, at this many
# characters per token.
_USUAL_TOKEN_CHARACTERS = 4
_MOST_TOKEN_CHARACTERS = 40


def readable_start(text: str, tokens: int) -> str:
    """Shorten a huge text before it is tokenized, because the model reads only its start.

    The argument `tokens` is the model's length limit. The cut allows a generous 40 characters per token.
    """
    return text[: _MOST_TOKEN_CHARACTERS * tokens]


def load_sentence_transformer(model: Pretrained) -> Any:
    """Load a sentence-transformers model in float32 on the CPU, and refuse it unless all its weights load."""
    from sentence_transformers import SentenceTransformer, SentenceTransformerModelCardData

    try:
        with fetching(model.name):
            network = SentenceTransformer(
                model.name,
                device="cpu",
                revision=model.revision,
                model_kwargs={"dtype": "float32", "ignore_mismatched_sizes": True},
                # Without this, sentence-transformers contacts the hub even for a model in a local folder.
                model_card_data=SentenceTransformerModelCardData(local_files_only=True),
            )
    except RuntimeError as error:
        raise SilversmithError(
            f"The weights of the model {model.name!r} do not fit its layers: {' '.join(str(error).split())} "
            "Fetch or save the model again, or choose another."
        ) from error
    # sentence-transformers silently leaves a transformer's missing weights random. Load the transformer once
    # more with our strict loader, only so that missing weights raise an error.
    if network.transformers_model is not None:
        model.network(type(network.transformers_model), unused=POOLER)
    return network.eval()


def prompts_of(network: Any) -> dict[str, str]:
    """Return the prefixes (prompts) that a model puts before a query and a document, such as "query: ".

    The result has the keys "query" and "document". If the model defines neither, both get its default prompt.
    """
    prompts = {
        task: next(filter(None, map(network.prompts.get, names)), "") for task, names in _PROMPT_NAMES.items()
    }
    default = network.prompts.get(network.default_prompt_name, "")
    return prompts if any(prompts.values()) else dict.fromkeys(prompts, default)


class SentenceEncoder:
    """Embeds texts with a sentence-transformers model.

    Each text is truncated to `max_length` tokens. That count includes any prefix such as "query: ".
    """

    def __init__(self, model: Pretrained, max_length: int, device: str) -> None:
        self.network = load_sentence_transformer(model).to(pick_device(device))
        self.network.max_seq_length = self.max_length = max_length
        self.prompts = prompts_of(self.network)
        # If a user's text contains a special token such as "[SEP]", tokenize that token as ordinary text. The
        # exception is a model whose prompt (the prefix for every text) itself relies on a special token.
        special_tokens = getattr(self.network.tokenizer, "all_special_tokens", [])
        self._splits_special_tokens = not any(
            token in prompt for token in special_tokens for prompt in self.prompts.values()
        )

    @cached_property
    def _int8_network(self) -> Any:
        return int8_copy(self.network, self.network.transformers_model)

    def vectors(self, texts: Sequence[str], task: Task, precision: str = "auto") -> np.ndarray:
        """Return an L2-normalised embedding of each text, as a query or as a document.

        A GPU uses half precision unless `precision` is `float32`. A CPU uses float32 unless `precision` is
        `int8`.
        """
        device, starts = self.network.device, [readable_start(text, self.max_length) for text in texts]
        is_int8 = precision == "int8" and has_int8(device)
        network = self._int8_network if is_int8 else self.network

        def run(indices: Sequence[int]) -> np.ndarray:
            with half_precision(device, precision != "float32"):
                vectors = network.encode(
                    [starts[index] for index in indices],
                    task=task,
                    prompt=self.prompts[task],
                    # With int8 quantization, padding would change a vector slightly. Encode one text at a
                    # time to avoid padding.
                    batch_size=1 if is_int8 else len(indices),
                    processing_kwargs={"text": {"split_special_tokens": self._splits_special_tokens}},
                    convert_to_tensor=True,
                    show_progress_bar=False,
                )
            return functional.normalize(vectors.float(), dim=-1).cpu().numpy()

        lengths = [min(len(start) // _USUAL_TOKEN_CHARACTERS + 2, self.max_length) for start in starts]
        vectors = in_batches(self.network, lengths, run)
        return np.array(vectors, np.float32).reshape(len(texts), self.network.get_embedding_dimension())
