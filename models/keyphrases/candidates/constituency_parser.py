"""Noun phrases from the Berkeley Neural Parser, which was written for an older transformers."""

import pickle
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from transformers import PreTrainedTokenizerBase

from silversmith.errors import SilversmithError
from silversmith.loaded import keep_loaded
from silversmith.models.nn.pretrained import quiet_transformers
from silversmith.models.text.sentences import split_sentences

_MAX_PIECES = 500


def _with_special_tokens(tokenizer: Any, ids: list[int]) -> list[int]:
    # benepar reads from this where the start and stop tokens lie, so a guess would shift its scores.
    probe = tokenizer("a", return_special_tokens_mask=True)
    mask, pieces = probe["special_tokens_mask"], probe["input_ids"]
    return pieces[: mask.index(0)] + ids + pieces[len(mask) - mask[::-1].index(0) :]


@contextmanager
def tolerant_of_benepar() -> Iterator[None]:
    """Give tokenizers the method that benepar calls, and hide its warnings."""
    if not hasattr(PreTrainedTokenizerBase, "build_inputs_with_special_tokens"):
        PreTrainedTokenizerBase.build_inputs_with_special_tokens = _with_special_tokens
    with torch.inference_mode(False), warnings.catch_warnings(), quiet_transformers():
        warnings.simplefilter("ignore")
        yield


class _Parser:
    def __init__(self, name: str, device: str) -> None:
        try:
            # benepar takes any GPU that it can see.
            with tolerant_of_benepar(), patch.object(torch.cuda, "is_available", lambda: False):
                import benepar
                from benepar.integrations.downloader import locate_model

                self.parser, self.sentence = benepar.Parser(name), benepar.InputSentence
                self.files = Path(locate_model(name))
        except ImportError as error:
            raise SilversmithError(
                "These candidates need benepar. Run: pip install benepar==0.2.0"
            ) from error
        except (LookupError, OSError, ValueError, pickle.UnpicklingError) as error:
            raise SilversmithError(
                f"benepar cannot load its model {name!r}. Give --parser its folder, use --candidates chunks, "
                """or run: python -c "import benepar; benepar.download('benepar_en3')\""""
            ) from error
        self.tokenizer = self.parser._parser.to(device).retokenizer.tokenizer  # noqa: SLF001

    def _pieces(self, token: Any) -> int:
        return 0 if token.is_space else len(self.tokenizer.tokenize(token.text))

    def _sentences(self, doc: Any) -> Iterator[list[Any]]:
        """benepar fails on a word with no pieces, and on a sentence with too many."""
        for span in split_sentences(doc.text):
            words, size = list[Any](), 0
            for token in doc.char_span(*span, alignment_mode="expand"):
                if 0 < (pieces := self._pieces(token)) <= _MAX_PIECES:
                    if size + pieces > _MAX_PIECES:
                        yield words
                        words, size = [], 0
                    words.append(token)
                    size += pieces
            if words:
                yield words

    def __call__(self, doc: Any) -> list[list[Any]]:
        """The tokens of each noun phrase, nested ones too."""
        sentences, phrases = list(self._sentences(doc)), []
        inputs = [self.sentence([word.text for word in words], [True] * len(words)) for words in sentences]
        with tolerant_of_benepar():
            for words, tree in zip(sentences, self.parser.parse_sents(inputs), strict=True):
                for word, leaf in zip(words, tree.treepositions("leaves"), strict=True):
                    tree[leaf] = word.i
                nouns = tree.subtrees(lambda node: node.label() == "NP")
                phrases += [[doc[at] for at in noun.leaves()] for noun in nouns]
        return phrases


constituent_parser = keep_loaded(2)(_Parser)
