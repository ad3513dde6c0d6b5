"""Paraphrase the sampled sentences. The next stage rejects those whose facts changed."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from silversmith.models.factcheck.evidence import words
from silversmith.models.factcheck.paraphraser import Translator
from silversmith.models.runtime import pick_device
from silversmith.tasks.factcheck.sampling import SAMPLED
from silversmith.tasks.seeds import seeded
from silversmith.tasks.shards import Row
from silversmith.tasks.stages import RowStage


@dataclass(frozen=True)
class RoundTrip:
    """`{language}` in a model's name stands for the language's code."""

    languages: tuple[str, ...]
    translator_out: str
    translator_back: str
    device: str
    seed: int


@lru_cache(maxsize=10)
def _translator(name: str, device: str) -> Translator:
    return Translator(name, pick_device(device))


def _round_trip(sentences: list[str], language: str, trip: RoundTrip) -> list[str | None]:
    out, back = (
        _translator(name.replace("{language}", language), trip.device)
        for name in (trip.translator_out, trip.translator_back)
    )
    foreign = out.translate(sentences, "en", language)
    returned = iter(back.translate([sentence for sentence in foreign if sentence], language, "en"))
    return [next(returned) if sentence else None for sentence in foreign]


def backtranslate(articles: list[Row], trip: RoundTrip, dropped: Counter[str]) -> list[Row]:
    by_language: dict[str, list[tuple[Row, int, str]]] = {}
    for article in articles:
        for number, (start, end) in enumerate(article["sentences"]):
            language = seeded(trip.seed, article["article"], start).choice(trip.languages)
            sentence = " ".join(article["text"][start:end].split())
            by_language.setdefault(language, []).append((article, number, sentence))
    for language, places in by_language.items():
        paraphrases = _round_trip([sentence for _, _, sentence in places], language, trip)
        for (article, number, sentence), paraphrase in zip(places, paraphrases, strict=True):
            if paraphrase is None or not words(paraphrase):
                dropped["translation failed"] += 1
            elif words(paraphrase) == words(sentence):
                dropped["paraphrase is the sentence itself"] += 1
            else:
                article["paraphrases"][number] = " ".join(paraphrase.split())
    return articles


BACKTRANSLATE = RowStage("backtranslate", 1, backtranslate, SAMPLED)
