"""Model-written sample texts. The people, places and events in them are invented."""

import json
import random

PEOPLE = ["Maria Lopez", "Susan Miller", "Helen Carter", "Laura Bennett", "Nancy Fisher", "Alice Turner"]
MEN = ["John Baker", "David Wilson", "Peter Hughes", "Robert Evans", "James Porter", "Thomas Reed"]
CITIES = ["Chicago", "Boston", "Denver", "Madrid", "Berlin", "Toronto", "Dublin", "Sydney"]
THINGS = ["bridge", "library", "hospital", "stadium", "harbour", "museum", "school", "market"]
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]


def article(number):
    rng = random.Random(number)
    (woman,), (man, other) = rng.sample(PEOPLE, 1), rng.sample(MEN, 2)
    (city, town), (thing, second), (day, later) = (rng.sample(pool, 2) for pool in (CITIES, THINGS, DAYS))
    return " ".join(
        [
            f"{woman} opened a new {thing} in {city} on {day}, after a long dispute with the council.",
            f"She said the {thing} will employ {100 + number} people when the last wing is finished.",
            f"{man}, who designed the {second} in {town}, did not attend the opening on {later}.",
            f"The old {second} was closed because its roof had started to leak, {other} said.",
            f"He has promised to repair his {rng.randint(12, 90)} buses before the winter arrives in {town}.",
        ]
    )


def articles(count, start=0):
    return [{"id": f"a{number}", "text": article(number)} for number in range(start, start + count)]


def labelled(count):
    rows = []
    for number in range(count):
        text = article(1000 + number)
        first = text.partition(", ")[0] + "."
        rows.append({"id": number, "text": text, "claim": first, "label": "CORRECT"})
        rows.append(
            {
                "id": number,
                "text": text,
                "claim": first.replace("opened", "did not open"),
                "label": "INCORRECT",
            }
        )
    return rows


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


SUBJECTS = {
    "sport": ["football match", "new stadium", "young goalkeeper", "ticket price", "winter league"],
    "health": ["city hospital", "night nurse", "heart surgery", "waiting list", "blood test"],
}


def document(number):
    """A record with a topic, and with the phrases that it was made of."""
    topic = list(SUBJECTS)[number % 2]
    first, second, third = random.Random(number).sample(SUBJECTS[topic], 3)
    text = (
        f"The {first} was on the agenda for {number} days. They argued about the {second}, "
        f"and then about the {third}."
    )
    return {"id": number, "text": text, "topic": topic, "keyphrases": [first, second, third]}
