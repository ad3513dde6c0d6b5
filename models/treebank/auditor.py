"""The predictor: score newly annotated sentences with models trained on a whole treebank."""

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
from silversmith.models.treebank.detectors.tree_detector import Detector
from silversmith.models.treebank.findings import Finding, fields_of, findings, records
from silversmith.models.treebank.formats.detection import parse
from silversmith.models.treebank.formats.rejects import check_rejects, describe
from silversmith.models.treebank.scoring.patterns import LinkedWords
from silversmith.models.treebank.scoring.ranking import Rules, judge
from silversmith.models.treebank.sentences import Broken, Sentence, word_frame

if TYPE_CHECKING:
    from silversmith.models.treebank.detectors.label_detector import LabelDetector
    from silversmith.models.treebank.detectors.word_encoder import WordEncoder

FORMAT_VERSION = 2
ENCODER = "encoder"


@dataclass(repr=False)
class Auditor:
    """It has an `encoder` if its detector has a reader."""

    detector: "Detector | LabelDetector"
    rules: Rules
    encoder: "WordEncoder | None" = None

    @property
    def column(self) -> str:
        return self.rules.column

    def probabilities(self, words: pd.DataFrame) -> pd.DataFrame:
        return self.detector.probabilities(words, self.encoder.states_of(words) if self.encoder else None)

    def audit(self, text: str, tag_names: Sequence[str] = ()) -> list[Finding]:
        """The words of some annotated sentences, in any of the column's formats, most suspect first.

        The answer has no place for a list of broken sentences, so one is an error, as with --max-rejects 0.
        """
        parsed = list(parse(text.removeprefix("\ufeff"), self.column, tag_names).sentences())
        sentences = [sentence for sentence in parsed if isinstance(sentence, Sentence)]
        broken = [describe(sentence) for sentence in parsed if isinstance(sentence, Broken)]
        total = len(broken) + sum(not sentence.is_repeat for sentence in sentences)
        check_rejects(broken, total, 0, "Mend or remove them.")
        if not sentences:
            raise SilversmithError("The text has no sentences. Give it as CoNLL-U, for instance.")
        judged = judge(self.probabilities(word_frame(sentences)), self.rules)
        found = findings(judged, self.column)
        found["pattern"] = LinkedWords(judged, self.column).patterns(found) if len(found) else ""
        return [Finding(**record) for record in records(found, [*fields_of(self.column), "pattern"])]


def save_auditor(auditor: Auditor, folder: Path) -> None:
    """All but the encoder, whose files belong in the subfolder of that name."""
    folder.mkdir(parents=True, exist_ok=True)
    detector = auditor.detector
    reader = detector.reader and detector.reader.save(folder)
    card = {**detector.save(folder), "reader": reader, "rules": asdict(auditor.rules)}
    write_card(folder, "treebank", FORMAT_VERSION, **card)


def rules_of(folder: Path) -> Rules:
    """Format 1 is of trees, and has no weights."""
    return Rules(**read_card(folder, "treebank", FORMAT_VERSION)["rules"])


def load_detector(folder: Path, device: str) -> "Detector | LabelDetector":
    """Trees with no reader are audited without importing torch."""
    card, column = read_card(folder, "treebank", FORMAT_VERSION), rules_of(folder).column
    kind: Any = Detector
    if column != TREE:
        from silversmith.models.treebank.detectors.label_detector import LabelDetector

        kind = LabelDetector
    try:
        detector = kind.load(folder, card)
    except (OSError, ValueError, SafetensorError) as error:
        raise SilversmithError(
            f"The files in {folder} are missing or damaged. Export the model again."
        ) from error
    if not card.get("reader"):
        return detector
    from silversmith.models.treebank.detectors.neural_parser import SentenceReader

    return replace(
        detector, reader=SentenceReader.load(folder, column, pick_device(device), **card["reader"])
    )


def load_auditor(folder: Path, device: str = "auto") -> Auditor:
    """Only the encoder and the reader use the device."""
    auditor = Auditor(load_detector(folder, device), rules_of(folder))
    if auditor.detector.reader:
        from silversmith.models.treebank.detectors.word_encoder import WordEncoder

        auditor.encoder = WordEncoder.load(folder / ENCODER, pick_device(device))
    return auditor
