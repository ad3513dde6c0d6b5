"""A pretrained sentence encoder, run by sentence-transformers with its own pooling, dense layers and prompts.

Importing that library takes over a second, so it is imported only when a model is loaded.
"""

from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any, Literal

import numpy as np
from torch.nn import functional

from silversmith.errors import SilversmithError
from silversmith.models.nn.inference import halved, in_batches
from silversmith.models.nn.pretrained import POOLER, Pretrained, fetching, pick_device
from silversmith.models.nn.quantization import has_int8, use_int8

Task = Literal["query", "document"]

# The names under which models store the prompt for each task.
_PROMPT_NAMES = {"query": ("query",), "document": ("document", "passage", "corpus")}
# Batches are sized from the texts' lengths by the first, and no token is as long as the second.
_USUAL_TOKEN_CHARACTERS, _MOST_TOKEN_CHARACTERS = 4, 40


def readable_start(text: str, tokens: int) -> str:
    """Enough of a text to fill so many tokens, so that a huge text is not tokenised to its end."""
    return text[: _MOST_TOKEN_CHARACTERS * tokens]


def load_sentence_transformer(model: Pretrained) -> Any:
    """Load a model in float32 on the CPU, and refuse it unless all its weights load."""
    from sentence_transformers import SentenceTransformer, SentenceTransformerModelCardData

    try:
        with fetching(model.name):
            network = SentenceTransformer(
                model.name,
                device="cpu",
                revision=model.revision,
                model_kwargs={"dtype": "float32", "ignore_mismatched_sizes": True},
                # Otherwise the hub is asked about every model, even one in a local folder.
                model_card_data=SentenceTransformerModelCardData(local_files_only=True),
            )
    except RuntimeError as error:
        raise SilversmithError(
            f"The weights of the model {model.name!r} do not fit its layers: {' '.join(str(error).split())} "
            "Fetch or save the model again, or choose another."
        ) from error
    # The library checks the weights of its own layers, but leaves a transformer's missing weights random.
    if network.transformers_model is not None:
        model.network(type(network.transformers_model), unused=POOLER)
    return network.eval()


def prompts_of(network: Any) -> dict[str, str]:
    """The prompt for each task. A model that has neither gets its default prompt, if any, for both."""
    prompts = {
        task: next(filter(None, map(network.prompts.get, names)), "") for task, names in _PROMPT_NAMES.items()
    }
    default = network.prompts.get(network.default_prompt_name, "")
    return prompts if any(prompts.values()) else dict.fromkeys(prompts, default)


class SentenceEncoder:
    """It reads the first `max_length` tokens of a text, its prompt included."""

    def __init__(self, model: Pretrained, max_length: int, device: str) -> None:
        self.network = load_sentence_transformer(model).to(pick_device(device))
        self.network.max_seq_length = self.max_length = max_length
        self.prompts = prompts_of(self.network)
        # "[SEP]" in a user's text is text, unless the model's own prompts rely on such tokens.
        special_tokens = getattr(self.network.tokenizer, "all_special_tokens", [])
        self._splits_special_tokens = not any(
            token in prompt for token in special_tokens for prompt in self.prompts.values()
        )

    @cached_property
    def _quantised(self) -> Any:
        network = deepcopy(self.network)
        use_int8(network.transformers_model)
        return network

    def vectors(self, texts: Sequence[str], task: Task, precision: str = "auto") -> np.ndarray:
        """A vector of length 1 for each text.

        A GPU uses half precision unless it is told `float32`, and a CPU 8 bits if it is told `int8`.
        """
        device, starts = self.network.device, [readable_start(text, self.max_length) for text in texts]
        in_eight_bits = precision == "int8" and has_int8(device)
        network = self._quantised if in_eight_bits else self.network

        def run(numbers: Sequence[int]) -> np.ndarray:
            with halved(device, precision != "float32"):
                vectors = network.encode(
                    [starts[number] for number in numbers],
                    task=task,
                    prompt=self.prompts[task],
                    # Rounding to 8 bits would magnify the slight differences that padding makes.
                    batch_size=1 if in_eight_bits else len(numbers),
                    processing_kwargs={"text": {"split_special_tokens": self._splits_special_tokens}},
                    convert_to_tensor=True,
                    show_progress_bar=False,
                )
            return functional.normalize(vectors.float(), dim=-1).cpu().numpy()

        lengths = [min(len(start) // _USUAL_TOKEN_CHARACTERS + 2, self.max_length) for start in starts]
        vectors = in_batches(self.network, lengths, run)
        return np.array(vectors, np.float32).reshape(len(texts), self.network.get_embedding_dimension())
