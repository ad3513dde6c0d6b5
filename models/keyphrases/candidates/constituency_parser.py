"""Find noun phrases with the Berkeley Neural Parser (benepar), to use as candidate keyphrases.

This is how the INSPECT keyphrase method (Joshi et al. 2023) gets its candidates.
"""

import pickle
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedTokenizerBase

from silversmith.errors import SilversmithError
from silversmith.models.nn.pretrained import quiet_transformers
from silversmith.models.text.sentences import split_sentences
from silversmith.network_cache import keep_loaded

_MAX_SUBWORDS = 500
_BATCH_SENTENCES = 64


def _with_special_tokens(tokenizer: Any, ids: list[int]) -> list[int]:
    """Wrap token ids in the tokenizer's start and stop tokens, such as [CLS] and [SEP].

    This stands in for a tokenizer method that the benepar parser calls, but that version 5 of transformers
    lacks. The special tokens are found by tokenising a sample text.
    """
    probe = tokenizer("a", return_special_tokens_mask=True)
    mask, probe_ids = probe["special_tokens_mask"], probe["input_ids"]
    return probe_ids[: mask.index(0)] + ids + probe_ids[len(mask) - mask[::-1].index(0) :]


@contextmanager
def benepar_compatibility() -> Iterator[None]:
    """Restore a tokenizer method that benepar calls and transformers 5 lacks, and hide benepar's warnings."""
    if not hasattr(PreTrainedTokenizerBase, "build_inputs_with_special_tokens"):
        PreTrainedTokenizerBase.build_inputs_with_special_tokens = _with_special_tokens
    with torch.inference_mode(False), warnings.catch_warnings(), quiet_transformers():
        warnings.simplefilter("ignore")
        yield


class ConstituencyParser:
    """The Berkeley Neural Parser (benepar), loaded on the given device.

    The attribute `files` is the path that its model was loaded from.
    """

    def __init__(self, name: str, device: str) -> None:
        try:
            with benepar_compatibility():
                # The usual entry point, `benepar.Parser`, moves the model to any GPU that it can see. Loading
                # the model directly lets us choose the device.
                from benepar.integrations.downloader import load_trained_model, locate_model

                self.network, self.files = load_trained_model(name).to(device), Path(locate_model(name))
        except ImportError as error:
            raise SilversmithError(
                "These candidates need benepar. Run: pip install benepar==0.2.0"
            ) from error
        except (LookupError, OSError, ValueError, pickle.UnpicklingError) as error:
            raise SilversmithError(
                f"benepar cannot load its model {name!r}. Give --parser its folder, use --candidates chunks, "
                """or run: python -c "import benepar; benepar.download('benepar_en3')\""""
            ) from error

    def _sentences(self, doc: Any) -> Iterator[list[Any]]:
        """Yield the spaCy tokens of each sentence, in a form that benepar can parse.

        Words that tokenize to zero subwords are dropped, and very long sentences are split. Either would make
        benepar fail.
        """
        tokenizer = self.network.retokenizer.tokenizer
        for span in split_sentences(doc.text):
            words, size = list[Any](), 0
            for token in doc.char_span(*span, alignment_mode="expand"):
                subwords = 0 if token.is_space else len(tokenizer.tokenize(token.text))
                if 0 < subwords <= _MAX_SUBWORDS:
                    if size + subwords > _MAX_SUBWORDS:
                        yield words
                        words, size = [], 0
                    words.append(token)
                    size += subwords
            if words:
                yield words

    def noun_phrases(self, doc: Any) -> list[list[Any]]:
        """Return the spaCy tokens of each noun phrase in a Doc, including nested phrases."""
        from benepar import InputSentence

        # benepar uses `escaped_words` as the leaves of its parse trees. Passing the spaCy tokens there gives
        # trees whose leaves are those tokens, with their character offsets.
        sentences = [
            InputSentence([word.text for word in words], [True] * len(words), escaped_words=words)
            for words in self._sentences(doc)
        ]
        with benepar_compatibility():
            trees = [
                tree
                for start in range(0, len(sentences), _BATCH_SENTENCES)
                for tree in self.network.parse(sentences[start : start + _BATCH_SENTENCES])
            ]
        return [node.leaves() for tree in trees for node in tree.subtrees() if node.label() == "NP"]


load_parser = keep_loaded(2)(ConstituencyParser)
