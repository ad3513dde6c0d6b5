"""The auditor, which scores newly annotated sentences with models that were trained on a whole treebank."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from safetensors import SafetensorError

from silversmith.errors import SilversmithError
from silversmith.models.bundle import read_card, write_card
from silversmith.models.nn.pretrained import pick_device
from silversmith.models.treebank.columns import TREE
from silversmith.models.treebank.detectors.tree_detector import TreeDetector
from silversmith.models.treebank.findings import Finding, fields_of, findings, records
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.formats.rejects import check_rejects, describe
from silversmith.models.treebank.migrations import upgrade_card
from silversmith.models.treebank.scoring.error_scores import ScoringRules, score_words
from silversmith.models.treebank.scoring.patterns import PatternFinder
from silversmith.models.treebank.sentences import Broken, Sentence, word_frame

if TYPE_CHECKING:
    from silversmith.models.treebank.detectors.label_detector import LabelDetector
    from silversmith.models.treebank.detectors.word_encoder import WordEncoder

FORMAT_VERSION = 2
ENCODER = "encoder"


@dataclass(repr=False)
class Auditor:
    """Finds likely annotation errors in new sentences. `silversmith.load("treebank")` returns an auditor.

    Attributes:
        detector: The models that predict each word's annotation.
        rules: The weights and thresholds that turn those predictions into error scores and flags.
        encoder: The frozen transformer whose word vectors are the input of the neural parser or tagger.
            It is None if the detector has no such network.

    Example:
        >>> import silversmith
        >>> auditor = silversmith.load("my-auditor")  # an exported folder, or a registered name
        >>> auditor.column
        'tree'
    """

    detector: "TreeDetector | LabelDetector"
    rules: ScoringRules
    encoder: "WordEncoder | None" = None

    @property
    def column(self) -> str:
        """The kind of annotation that the model checks: "tree", "upos", "xpos", "ner" or "srl".

        It may also be the name of a morphological feature, such as "Number".
        """
        return self.rules.column

    def probabilities(self, words: pd.DataFrame) -> pd.DataFrame:
        """Add the models' probability for each word's annotation to `words`, as new columns.

        `words` has a row for each word, as `word_frame` returns it.
        """
        return self.detector.probabilities(words, self.encoder.states_of(words) if self.encoder else None)

    def audit(self, text: str, tag_names: Sequence[str] = ()) -> list[Finding]:
        """Rank the words of annotated sentences by how likely their annotation is to be wrong.

        Args:
            text: The sentences, in any format that has the model's column, such as CoNLL-U.
            tag_names: The entity tags in order, for JSON records whose `ner_tags` are numbers.

        Returns:
            A `Finding` for each word or entity that has a suggestion, with the likeliest error first.

        Raises:
            SilversmithError: If the text has no sentence, or has a broken sentence.

        Example:
            >>> from pathlib import Path
            >>> import silversmith
            >>> findings = silversmith.load("my-auditor").audit(Path("new.conllu").read_text("utf-8"))
            >>> findings[0].score == max(finding.score for finding in findings)
            True
        """
        parsed = list(parse(text.removeprefix("\ufeff"), self.column, tag_names).sentences())
        sentences = [sentence for sentence in parsed if isinstance(sentence, Sentence)]
        broken = [describe(sentence) for sentence in parsed if isinstance(sentence, Broken)]
        total = len(broken) + sum(not sentence.is_repeat for sentence in sentences)
        # Any malformed sentence raises an error, as with --max-rejects 0. The return value is only a list of
        # possible errors, so it could not tell the caller that a sentence was skipped.
        check_rejects(broken, total, 0, "Mend or remove them.")
        if not sentences:
            raise SilversmithError("The text has no sentences. Give it as CoNLL-U, for instance.")
        scored = score_words(self.probabilities(word_frame(sentences)), self.rules)
        found = findings(scored, self.column)
        found["pattern"] = PatternFinder(scored, self.column).patterns(found) if len(found) else ""
        return [Finding(**record) for record in records(found, [*fields_of(self.column), "pattern"])]


def save_auditor(auditor: Auditor, folder: Path) -> None:
    """Save an auditor's trained models and its model card (silversmith.json) in `folder`.

    The pretrained encoder is not saved here. The caller must copy it into the subfolder that `ENCODER` names.
    """
    folder.mkdir(parents=True, exist_ok=True)
    detector = auditor.detector
    # In the model card, the key "reader" holds the number and sizes of the neural networks, or None.
    card = {**detector.save(folder), "reader": detector.neural and detector.neural.save(folder)}
    write_card(folder, "treebank", FORMAT_VERSION, **card, rules=asdict(auditor.rules))


def _read_card(folder: Path) -> dict[str, Any]:
    return upgrade_card(read_card(folder, "treebank", FORMAT_VERSION))


def rules_of(folder: Path) -> ScoringRules:
    """Read a saved model's weights and thresholds for scoring errors, without loading its predictors."""
    return ScoringRules(**_read_card(folder)["rules"])


def load_detector(folder: Path, device: str) -> "TreeDetector | LabelDetector":
    """Load the part of a saved model that predicts each word's annotation.

    Torch is not imported for a model of dependency trees that has no neural parser.
    """
    card = _read_card(folder)
    column = card["rules"]["column"]
    kind: Any = TreeDetector
    if column != TREE:
        from silversmith.models.treebank.detectors.label_detector import LabelDetector

        kind = LabelDetector
    try:
        detector = kind.load(folder, card)
    except (OSError, ValueError, SafetensorError) as error:
        raise SilversmithError(
            f"The files in {folder} are missing or damaged. Export the model again."
        ) from error
    if not card["reader"]:
        return detector
    from silversmith.models.treebank.detectors.neural_ensemble import NeuralEnsemble

    return replace(
        detector, neural=NeuralEnsemble.load(folder, column, pick_device(device), **card["reader"])
    )


def load_auditor(folder: Path, device: str = "auto") -> Auditor:
    """Load a saved auditor, the model that finds annotation errors in a treebank.

    The transformer encoder and the neural parser or tagger run on `device`. The auditor's other models always
    run on the CPU.
    """
    auditor = Auditor(load_detector(folder, device), rules_of(folder))
    if auditor.detector.neural:
        from silversmith.models.treebank.detectors.word_encoder import WordEncoder

        auditor.encoder = WordEncoder.load(folder / ENCODER, pick_device(device))
    return auditor
