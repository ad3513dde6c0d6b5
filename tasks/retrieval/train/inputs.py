"""Read a ready-made keyphrase vocabulary or ready-made training triplets.

They come from the user's own files, or from the output of `retrieval vocab` or `retrieval mine`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Row, Shards, step
from silversmith.models.text.noun_phrases import phrase_key
from silversmith.tasks.common.dataset.holdout import text_key
from silversmith.tasks.common.readers.columns import ID, Field
from silversmith.tasks.common.readers.decoding import UTF8_ONLY
from silversmith.tasks.common.readers.ingest import read
from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.retrieval.data.schemas import writing_command
from silversmith.tasks.retrieval.frieren.joins import TRIPLET
from silversmith.tasks.retrieval.frieren.triplets import ROLES
from silversmith.tasks.retrieval.vocabulary.concepts import Concepts

_ROW = replace(ID, aliases=())
_PHRASES = Request(
    (_ROW, Field("text", (("phrase", "keyphrase", "concept"),))), UTF8_ONLY, per_line=True, short_texts=True
)
_TRIPLETS = Request(
    (
        _ROW,
        *(Field(role) for role in ROLES),
        *(Field(name, required=False) for name in ("source", "positive_id", "negative_id")),
    ),
    UTF8_ONLY,
    shard_rows=5000,
)


@dataclass(frozen=True)
class TrainingInputs:
    """The URLs of a training's inputs: the papers, and optionally a ready-made vocabulary and triplets."""

    papers: list[str]
    vocabulary: str | None
    triplets: str | None

    def check(self, mining_flags: Sequence[str], is_pretraining: bool) -> None:
        """Raise an error if the papers are missing although this training needs them.

        Also raise one if `mining_flags`, such as --exclude, were given with triplets that are already mined.
        """
        if self.triplets and mining_flags:
            raise SilversmithError(
                f"{mining_flags[0]} cannot act on triplets that are already mined. Give it to `mine`."
            )
        if not self.papers and (is_pretraining or not self.are_ready):
            raise SilversmithError(
                "Give papers too, or else the folders of both `vocab` and `mine`, and no pretraining."
            )

    @property
    def are_ready(self) -> bool:
        """Whether the user gave both a vocabulary and triplets, so that neither is made from papers."""
        return bool(self.vocabulary and self.triplets)


def sort_inputs(papers: Sequence[str], vocabulary: str | None, triplets: str | None) -> TrainingInputs:
    """Separate a training's inputs into papers, vocabulary and triplets.

    The output folders of the `vocab` and `mine` commands are recognised even if they are listed among
    `papers`.
    """
    rest = []
    for url in papers:
        command = writing_command(url)
        if command == "vocab" and not vocabulary:
            vocabulary = url
        elif command == "mine" and not triplets:
            triplets = url
        else:
            rest.append(url)
    return TrainingInputs(rest, vocabulary, triplets)


@step.coordinator("concepts")
def concept_names(
    vocabulary: str | None, chosen: Concepts | None, grown: tuple[str, ...] = ()
) -> tuple[str, ...]:
    """Return the keyphrases ("concepts") for a retrieval model's vocabulary, without duplicates.

    If an existing model is being extended, its keyphrases (`grown`) come first. The rest are read from the
    file `vocabulary`, or taken from `chosen` if no file is given. If a phrase has several spellings, the
    first spelling is kept.
    """
    phrases = [row["phrase"] for row in chosen.phrases.rows(["phrase"])] if chosen else []
    if vocabulary:
        phrases = [" ".join(row["text"].lower().split()) for row in read_all([vocabulary], _PHRASES)]
    first_spellings = dict[str, str]()
    for phrase in (*grown, *phrases):
        first_spellings.setdefault(phrase_key(phrase), phrase)
    return tuple(phrase for key, phrase in first_spellings.items() if key)


@step.per_shard(TRIPLET)
def name_triplets(triplets: list[Row]) -> Iterator[Row]:
    """Fill in the missing ids of the triplets' positive and negative documents, with a hash of the text."""
    for triplet in triplets:
        yield triplet | {
            f"{role}_id": triplet[f"{role}_id"] or text_key(triplet[role])
            for role in ("positive", "negative")
        }


def read_triplets(url: str, max_rejects: float) -> Shards:
    """Read training triplets from the output of `retrieval mine`, or from the user's own file.

    The user's file needs the columns `query`, `positive` and `negative`.
    """
    return name_triplets(read([url], _TRIPLETS, max_rejects))
