"""A model-written toy treebank, and toy entities and roles, in each format."""

import json
import random

from hypothesis import strategies as st

HOSTILE = "=1+1</script><img/src=x/onerror=alert(1)>"
NOUNS = "dog cat bird farmer teacher child".split()
PLACES = "garden barn school river".split()
VERBS = "sees likes finds follows".split()


def sentence(number):
    """Rows of form, tag, head and label. "Of" attaches to the object, and "in" to the verb."""
    rng, rows = random.Random(number), []

    def phrase(nouns, head, label, marker=None):
        words = [(marker, "ADP", "case")] * bool(marker) + [(rng.choice(["the", "a"]), "DET", "det")]
        words += [(rng.choice(["old", "small", "happy"]), "ADJ", "amod")] * rng.randint(0, 1)
        noun = len(rows) + len(words) + 1
        rows.extend([form, tag, noun, relation] for form, tag, relation in words)
        rows.append([rng.choice(nouns), "NOUN", head or noun + 1, label])
        return noun

    verb = phrase(NOUNS, None, "nsubj") + 1
    rows.append([rng.choice(VERBS), "VERB", 0, "root"])
    thing = phrase(NOUNS, verb, "obj")
    phrase(*rng.choice([(PLACES, verb, "obl", "in"), (NOUNS, thing, "nmod", "of")]))
    return [*rows, [".", "PUNCT", verb, "punct"]]


@st.composite
def random_trees(draw):
    order = draw(st.permutations(range(1, draw(st.integers(1, 9)) + 1)))
    heads = {word: draw(st.sampled_from(order[:at] or [0])) for at, word in enumerate(order)}
    return [
        ["dog", draw(st.sampled_from(["NOUN", "NOUN", "PUNCT"])), heads[word], "obj"]
        for word in sorted(heads)
    ]


def conllu(sentences):
    return "".join(
        f"# sent_id = s{number}\n"
        + "".join(
            f"{at}\t{form}\t{form}\t{tag}\t_\t_\t{head}\t{label}\t{head}:{label}\t_\n"
            for at, (form, tag, head, label) in enumerate(rows, 1)
        )
        + "\n"
        for number, rows in enumerate(sentences)
    )


def klue(sentences):
    return "## columns : INDEX\tWORD_FORM\tLEMMA\tPOS\tHEAD\tDEPREL\n" + "".join(
        f"## s{number}\tThe text.\n"
        + "".join(
            f"{at}\t{form}\t{form}\t{tag}\t{head}\t{label}\n"
            for at, (form, tag, head, label) in enumerate(rows, 1)
        )
        + "\n"
        for number, rows in enumerate(sentences)
    )


def nikl(sentences, indent=2):
    def entry(number, rows):
        words = [{"id": at, "form": row[0], "begin": 0, "end": 1} for at, row in enumerate(rows, 1)]
        arcs = [
            {
                "word_id": at,
                "word_form": form,
                "head": head or -1,
                "label": label,
                "dependent": [n for n, row in enumerate(rows, 1) if row[2] == at],
            }
            for at, (form, _, head, label) in enumerate(rows, 1)
        ]
        return {"id": f"s{number}", "form": '{"word_id": 1}', "word": words, "DP": arcs}

    document = {
        "id": "d",
        "metadata": {},
        "sentence": [entry(*numbered) for numbered in enumerate(sentences)],
    }
    return json.dumps({"id": "c", "metadata": {}, "document": [document]}, indent=indent, ensure_ascii=False)


PEOPLE = ["Ada Moss", "Bo Lind", "Cy Ward", "Di Frost", "Ed"]
TOWNS = ["Oban", "Port Ellen", "Mull", "Loch Ness"]


def entities(number):
    """Pairs of a word and its BIO tag."""
    rng = random.Random(number)

    def named(names, kind):
        return [(word, f"{'I' if at else 'B'}-{kind}") for at, word in enumerate(rng.choice(names).split())]

    middle = [(word, "O") for word in (rng.choice(VERBS), "the", rng.choice(NOUNS), "in")]
    return [*named(PEOPLE, "PER"), *middle, *named(TOWNS, "LOC"), (".", "O")]


def conll2003(sentences):
    blocks = ("".join(f"{word} NN I-NP {tag}\n" for word, tag in pairs) for pairs in sentences)
    return "-DOCSTART- -X- -X- O\n\n" + "\n".join(blocks)


def entity_records(sentences):
    records = (
        {"tokens": [word for word, _ in pairs], "ner_tags": [tag for _, tag in pairs]} for pairs in sentences
    )
    return "".join(json.dumps(record) + "\n" for record in records)


def propositions(sentences):
    """The verb is a predicate, and so is the full stop, which has no arguments."""
    roles, lines = {"nsubj": "ARG0", "obj": "ARG1", "obl": "ARGM-LOC", "root": "V"}, []
    for line in conllu(sentences).splitlines():
        if len(cells := line.split("\t")) > 1:
            is_stop = cells[7] == "punct"
            sense = f"{cells[1]}.01" if is_stop or cells[7] == "root" else "_"
            cells += [sense, roles.get(cells[7], "_"), "V" if is_stop else "_"]
        lines.append("\t".join(cells))
    return "\n".join([*lines, ""])


def first_use_of_storage(page):
    """The storage API that a page touches first. Unless that is "cookie", Chromium may lose the review."""
    page.add_init_script(
        """window.uses = [];
        const watch = (owner, name, accessor) => {
          const original = Object.getOwnPropertyDescriptor(owner, name);
          function watched(value) { uses.push(name); return original[accessor].call(this, value); }
          Object.defineProperty(owner, name, { ...original, [accessor]: watched });
        };
        watch(Document.prototype, "cookie", "get");
        watch(window, "localStorage", "get");
        watch(window, "onstorage", "set");"""
    )
    page.reload()
    return page.evaluate("uses[0]")


def exported(page, path):
    """The decisions of a review page."""
    with page.expect_download() as download:
        page.keyboard.press("x")
    download.value.save_as(path)
    return [json.loads(line) for line in path.read_text().splitlines()]
