"""FactCC's back-translation: paraphrase a sentence by translating it into another language and back.

`article_claims.transform` later rejects a paraphrase whose numbers, names or negations have changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from silversmith.infra.engine import Device, Row, drop, step
from silversmith.infra.engine.hashing import seeded_random
from silversmith.models.factcheck.factcc.evidence import words
from silversmith.models.factcheck.factcc.translator import Translator
from silversmith.models.nn.pretrained import Pretrained, pick_device
from silversmith.network_cache import keep_loaded
from silversmith.tasks.common.training.hub_revisions import pin
from silversmith.tasks.factcheck.data.sentences import SAMPLED


@dataclass(frozen=True)
class RoundTrip:
    """A pivot language for back-translation, with a translation model for each direction.

    The model `out` translates from English, and the model `back` translates into English.
    """

    language: str
    out: Pretrained
    back: Pretrained


def round_trips(languages: Sequence[str], out: str, back: str) -> list[RoundTrip]:
    """Return the two translation models of each pivot language, pinned to fixed Hub revisions.

    The argument `out` names the model that translates from English, and `back` the one that translates into
    English. In either name, "{language}" is replaced by the language's code, such as "fr".
    """
    return [
        RoundTrip(language, *(pin(name.replace("{language}", language)) for name in (out, back)))
        for language in languages
    ]


@keep_loaded(10)
def _translator(model: Pretrained, device: str) -> Translator:
    return Translator(model, pick_device(device))


def _round_trip(sentences: list[str], trip: RoundTrip, device: Device) -> list[str | None]:
    out, back = _translator(trip.out, device.type), _translator(trip.back, device.type)
    foreign = out.translate(sentences, "en", trip.language)
    returned = iter(back.translate([sentence for sentence in foreign if sentence], trip.language, "en"))
    return [next(returned) if sentence else None for sentence in foreign]


@step.per_shard(SAMPLED)
def backtranslate(articles: list[Row], trips: list[RoundTrip], seed: int, device: Device) -> list[Row]:
    """Paraphrase each sampled sentence by translating it into a random pivot language and back.

    The results are stored in each article's list "paraphrases". An item stays None if the translation failed
    or changed no word.
    """
    by_trip: dict[RoundTrip, list[tuple[Row, int, str]]] = {}
    for article in articles:
        for number, (start, end) in enumerate(article["sentences"]):
            trip = seeded_random(seed, article["article"], start).choice(trips)
            sentence = " ".join(article["text"][start:end].split())
            by_trip.setdefault(trip, []).append((article, number, sentence))
    for trip, places in by_trip.items():
        paraphrases = _round_trip([sentence for _, _, sentence in places], trip, device)
        for (article, number, sentence), paraphrase in zip(places, paraphrases, strict=True):
            if paraphrase is None or not words(paraphrase):
                drop("translation failed")
            elif words(paraphrase) == words(sentence):
                drop("paraphrase is the sentence itself")
            else:
                article["paraphrases"][number] = " ".join(paraphrase.split())
    return articles
