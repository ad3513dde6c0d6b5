"""The predictor: score newly annotated sentences with models trained on a whole treebank."""

from dataclasses import asdict, dataclass
from pathlib import Path

import xgboost
from safetensors import SafetensorError

from silversmith.errors import SilversmithError
from silversmith.models.bundle import read_card, write_card
from silversmith.models.treebank.detector import Detector
from silversmith.models.treebank.formats import parse
from silversmith.models.treebank.habits import Habits
from silversmith.models.treebank.lexicon import Lexicon
from silversmith.models.treebank.ranking import FINDING, Rules, findings, judge, records
from silversmith.models.treebank.sentences import Broken, word_frame

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Finding:
    line: int
    sent_id: str
    token_id: int
    form: str
    kind: str
    annotated: str
    suggested: str
    score: float
    flagged: bool
    rule: str | None
    head: int
    label: str
    suggested_head: int
    suggested_label: str


class Auditor:
    def __init__(self, detector: Detector, rules: Rules) -> None:
        self.detector, self.rules = detector, rules

    def audit(self, text: str) -> list[Finding]:
        """The words of some annotated sentences, in any of the treebank formats, most suspect first."""
        sentences = []
        for sentence in parse(text.removeprefix("\ufeff")).sentences():
            if isinstance(sentence, Broken):
                raise SilversmithError(
                    f"Line {sentence.line}, sentence {sentence.sent_id}: {sentence.cause}."
                )
            sentences.append(sentence)
        if not sentences:
            raise SilversmithError("The text has no sentences. Give it as CoNLL-U, for instance.")
        judged = judge(self.detector.probabilities(word_frame(sentences)), self.rules)
        return [Finding(**record) for record in records(findings(judged), FINDING)]


def save_auditor(auditor: Auditor, folder: Path) -> None:
    detector = auditor.detector
    folder.mkdir(parents=True, exist_ok=True)
    detector.lexicon.save(folder)
    detector.habits.save(folder)
    detector.labels.save_model(folder / "labels.ubj")
    if detector.heads is not None:
        detector.heads.save_model(folder / "heads.ubj")
    card = {
        "rich_features": detector.rich_features,
        "heads": detector.heads is not None,
        "rules": asdict(auditor.rules),
    }
    write_card(folder, "treebank", FORMAT_VERSION, **card)


def load_auditor(folder: Path, device: str = "auto") -> Auditor:
    """The trees run on the CPU, whatever the device."""
    card = read_card(folder, "treebank", FORMAT_VERSION)
    try:
        labels = xgboost.Booster(model_file=folder / "labels.ubj")
        heads = xgboost.Booster(model_file=folder / "heads.ubj") if card["heads"] else None
        lexicon, habits = Lexicon.load(folder), Habits.load(folder)
    except (OSError, ValueError, SafetensorError) as error:
        raise SilversmithError(
            f"The files in {folder} are missing or damaged. Export the model again."
        ) from error
    return Auditor(Detector(lexicon, card["rich_features"], labels, heads, habits), Rules(**card["rules"]))
