"""Generate JSON records with true sentences about them, so that every checker trains on structured data."""

import json
import random

import pyarrow as pa

from silversmith.infra.engine import Shards, step, write_shards
from silversmith.infra.engine.hashing import seeded_random
from silversmith.tasks.factcheck.data.consensus import SUPPORTED
from silversmith.tasks.factcheck.data.sentences import article_key

# Kinds of product, each with the boolean fields that its generated JSON record may have. These lists and the
# sentence templates below were written by an LLM.
_THINGS = {
    "hotel": "sauna lift laundry breakfast balcony shuttle gym kitchen garden safe",
    "laptop": "touchscreen webcam backlight ethernet bluetooth stylus charger warranty",
    "plan": "backups encryption invoices analytics exports support roaming voicemail",
    "car": "sunroof towbar navigation camera alarm immobiliser spoiler heater",
    "campsite": "showers electricity firewood lockers playground canteen toilets fishing",
    "course": "certificate subtitles quizzes tutoring transcripts exams forum recordings",
}
_NAMES = "Alder Brook Corvel Dunmore Elstow Farrow Glenby Harlow Ivel Kelby".split()
# Templates for true sentences about a generated JSON record. `a` and `b` are filled with fields that are true
# in the record, and `x` with a field that is false.
_AFFIRMING = (
    "The {thing} has {a}.",
    "It offers {a} and {b}.",
    "{name} comes with {a}.",
    "Both {a} and {b} are included.",
)
_DENYING = ("The {thing} has no {x}.", "It does not offer {x}.", "{name} has {a}, but {x} is not available.")


def _source(number: int, rng: random.Random) -> dict[str, object]:
    thing, name = rng.choice(sorted(_THINGS)), f"{rng.choice(_NAMES)} {rng.choice(_NAMES)}"
    a, b, x, unknown, other = rng.sample(_THINGS[thing].split(), 5)
    flags = [(a, True), (b, True), (x, False), (unknown, None), (other, rng.random() < 0.5)]
    prefix, price = rng.choice(["", "has_"]), rng.randint(20, 900)
    features = {prefix + key: value for key, value in rng.sample(flags, len(flags))}
    text = json.dumps({"name": name, "type": thing, "price": f"${price}", "features": features})
    patterns = [rng.choice(_AFFIRMING), rng.choice([*_DENYING, *_DENYING, f"The {{thing}} costs ${price}."])]
    sentences = [pattern.format(thing=thing, name=name, a=a, b=b, x=x) for pattern in patterns]
    return {
        "id": f"invented-{number}",
        "text": text,
        "article": article_key(text),
        "origin": "record",
        "sentences": sentences,
    }


@step()
def invent_records(count: int, seed: int) -> Shards:
    """Generate `count` JSON records of boolean fields, each with two true sentences about it."""
    return write_shards(
        pa.Table.from_pylist([_source(n, seeded_random(seed, n)) for n in range(count)], SUPPORTED)
    )
