"""Audit CoNLL-2003 as character offsets, and compare that with the audit of its columns.

    python -m benchmarks.treebank.quality DATA AUDITS ner
    python -m benchmarks.treebank.offsets DATA AUDITS [FLAGS]

Each sentence becomes a doccano record, without its tokens or POS tags. The reader finds its own tokens, so
each of CoNLL's words gets the highest score of its pieces, and both audits are measured on the same words.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.harness import show
from benchmarks.treebank.quality import audit, corrections, unpacked
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.formats.tag_schemes import decode
from silversmith.tasks.treebank.evaluate.evaluation import measure, read_scores
from silversmith.tasks.treebank.evaluate.known_errors import match_corrections


def doccano_record(sentence):
    forms = [word.form for word in sentence.words]
    starts = np.cumsum([0, *(len(form) + 1 for form in forms)]).tolist()
    entities = decode([word.label for word in sentence.words])
    spans = [[starts[first], starts[stop] - 1, name] for first, stop, name in entities]
    return {"text": " ".join(forms), "label": spans, "doc_id": sentence.document}


def converted(file, folder):
    records = map(doccano_record, parse(unpacked(file), "ner").sentences())
    (target := folder / f"{file.name}.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    return target


def scores_by_word(words, pieces):
    """Return the highest score among each word's pieces, which together have the word's characters."""
    assert "".join(words["form"]) == "".join(pieces["form"])
    owners = np.searchsorted(words["form"].str.len().cumsum(), pieces["form"].str.len().cumsum())
    return pieces["score"].groupby(owners).max()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("audits", type=Path)
    arguments, flags = parser.parse_known_args()
    originals = sorted((arguments.data / "token_labels/conll2003").glob("*.txt.gz"))
    files, out = [converted(file, arguments.audits) for file in originals], arguments.audits / "offsets"
    audit(*files, "--column", "ner", "--out", out, *flags)
    columns, offsets, rows = read_scores(str(arguments.audits / "ner")), read_scores(str(out)), []
    for known, file in corrections("ner", arguments.data, arguments.audits):
        words = columns[columns["file"] == file]
        wrong = words.index.isin(match_corrections(words, str(known))[0].index)
        rankings = words["score"], scores_by_word(words, offsets[offsets["file"] == f"{file}.jsonl"])
        rows.append(
            [known.stem, *(f"{measure(wrong, each, 1)['average_precision']:.3f}" for each in rankings)]
        )
    show("Average precision", ["Corrections", "Columns", "Offsets"], rows)
