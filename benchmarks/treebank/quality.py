"""Audit old releases of corpora with the real command, and score the audits on the errors fixed since.

    python -m benchmarks.treebank.quality DATA AUDITS [fr_gsd ko_ksl en_ewt upos xpos ner srl Number scale]
        [FLAGS]

The audits stay in the folder AUDITS, for weights.py and feedback.py. Unknown flags go to the command. `scale`
audits two million words with no encoder: eight copies of en_ewt, made distinct by changing each sentence's
last word. Roles and features have no real corrections, so errors are planted: `srl` changes, removes or adds
one role in fifty, and `Number` swaps singular and plural in one of fifty words of fr_gsd.
"""

import argparse
import gzip
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.sentences import NONE, Sentence
from silversmith.tasks.common.reports.terminal import show
from silversmith.tasks.treebank.evaluate.evaluation import evaluate, evaluation_table

TREEBANKS = ("fr_gsd", "ko_ksl", "en_ewt")
PLANTED_SHARE = 0.02


def audit(*arguments):
    """Run an audit in a new home. Return its seconds, and the peak memory of all its processes in GB."""
    command = [sys.executable, "-m", "silversmith", "treebank", "audit", *arguments]
    with tempfile.TemporaryDirectory() as home:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(
            command, env=os.environ | {"SILVERSMITH_HOME": home}, stdout=subprocess.DEVNULL
        )
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.3)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - started, peak / 1e9


def unpacked(file):
    return gzip.decompress(file.read_bytes()).decode()


def enlarged(file, folder):
    text, last_word = unpacked(file), re.compile(r"^(\d+\t[^\t]+)(.*\n\n)", re.M)
    copies = (last_word.sub(rf"\g<1>{'.' * copy}\2", text) for copy in range(8))
    renamed = (copy.replace("sent_id = ", f"sent_id = {number}-") for number, copy in enumerate(copies))
    (folder / "large.conllu").write_text("".join(renamed))
    return folder / "large.conllu"


def with_planted_roles(files, folder):
    """Write a corpus with wrong roles, drawn by their corpus frequency, and the list of those errors."""
    text, rng, edits = "".join(map(unpacked, files)), random.Random(0), []
    sentences = [sentence for sentence in parse(text, "srl").sentences() if isinstance(sentence, Sentence)]
    roles = [word.label for sentence in sentences for word in sentence.words if "ARG" in word.label]
    lines = ["sent_id\ttoken_id\tpredicate\tnew"]
    for sentence in sentences:
        for number, word in enumerate(sentence.words, 1):
            is_unmarked_dependent = (
                word.label == NONE and word.head == sentence.predicate and word.upos != "PUNCT"
            )
            if ("ARG" in word.label or is_unmarked_dependent) and rng.random() < PLANTED_SHARE:
                wrong = rng.choice([NONE] * (len(roles) // 4) + roles)
                if wrong != word.label:
                    edits.append((word.place, wrong))
                    lines.append(f"{sentence.sent_id}\t{number}\t{sentence.predicate}\t{word.label}")
    for (start, end), wrong in sorted(edits, reverse=True):
        text = text[:start] + wrong + text[end:]
    (folder / "roles.conllu").write_text(text)
    (folder / "roles.tsv").write_text("\n".join(lines) + "\n")
    return folder / "roles.conllu"


def with_planted_numbers(file, folder):
    rng, lines, known = random.Random(0), file.read_text().split("\n"), ["line\tnew"]
    for at, line in enumerate(lines):
        if (found := re.search(r"\bNumber=(Sing|Plur)\b", line)) and rng.random() < PLANTED_SHARE:
            lines[at] = line.replace(found[0], "Number=Plur" if found[1] == "Sing" else "Number=Sing")
            known.append(f"{at + 1}\t{found[1]}")
    (folder / "numbers.conllu").write_text("\n".join(lines))
    (folder / "numbers.tsv").write_text("\n".join(known) + "\n")
    return folder / "numbers.conllu"


def inputs(part, data, audits):
    """Return the files and flags with which one part of the benchmark is audited."""
    labels, ewt = data / "token_labels", data / "treebanks/en_ewt/old.conllu.gz"
    if part in TREEBANKS:
        return list((data / "treebanks" / part).glob("old.conllu*"))
    if part == "scale":
        return [enlarged(ewt, audits), "--encoder", "none"]
    if part == "srl":
        return [with_planted_roles(sorted(labels.glob("up_en_ewt/*.gz")), audits), "--column", part]
    if part == "Number":
        return [with_planted_numbers(data / "treebanks/fr_gsd/old.conllu", audits), "--column", part]
    return [*(sorted(labels.glob("conll2003/*.txt.gz")) if part == "ner" else [ewt]), "--column", part]


def corrections(part, data, audits):
    """Return a part's lists of known errors, each as (path, the one audited file it covers or None)."""
    conll = data / "token_labels/conll2003"
    if part == "ner":
        lists = (("cleanconll", "dev"), ("cleanconll", "test"), ("conllpp", "test"))
        return [(conll / f"corrections_{name}_{split}.tsv", f"{split}.txt.gz") for name, split in lists]
    if part in TREEBANKS:
        return [(data / "treebanks" / part / "corrections.tsv", None)]
    planted = {"srl": audits / "roles.tsv", "Number": audits / "numbers.tsv"}
    of_tags = data / "token_labels/en_ewt_pos/corrections.tsv"
    return [] if part == "scale" else [(planted.get(part, of_tags), None)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("audits", type=Path)
    parser.add_argument(
        "parts", nargs="*", default=[*TREEBANKS, "upos", "xpos", "ner", "srl", "Number", "scale"]
    )
    arguments, flags = parser.parse_known_args()
    arguments.audits.mkdir(parents=True, exist_ok=True)
    for part in arguments.parts:
        place, out = (part, arguments.data, arguments.audits), arguments.audits / part
        seconds, peak = audit(*inputs(*place), "--out", out, *flags)
        print(f"\n{part}: {seconds:.0f} s, {peak:.1f} GB", flush=True)
        for known, file in corrections(*place):
            print(known.name)
            show(evaluation_table(evaluate(str(out), str(known), file)))
