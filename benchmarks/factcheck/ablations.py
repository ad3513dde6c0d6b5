"""Measure what each part of the fact checker's recipe adds, by short trainings that each leave one part out.

python -m benchmarks.factcheck.ablations DATA [recipe] [teacher]
"""

import argparse
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import silversmith
from benchmarks.factcheck.quality import labelled
from benchmarks.harness import platform
from silversmith.tasks.factcheck.config import ResponseRecipe
from silversmith.tasks.factcheck.evaluate.evaluation import evaluate

NEWS = [f"news/{name}.jsonl.gz" for name in ("cnn_train", "mixed_train", "cnn_val")]
LOGS = [f"factcheck/unlabelled_llm_{name}.jsonl.gz" for name in ("responses", "summaries")]
TEACHER = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"


def measure(title, data, files=NEWS + LOGS, **settings):
    from silversmith.flows.factcheck import TrainConfig, train

    config = TrainConfig(articles=[str(data / file) for file in files], name="parts", **settings)
    checker = silversmith.load(f"parts/{train(config).model.version}")
    tasks = evaluate(checker, labelled(data / "factcheck", "ragtruth_dev"), start=False).groups.values()
    print(f"{title}: ROC-AUC {100 * fmean(task['model']['auc'] for task in tasks):.1f}", flush=True)


def recipe(data):
    from benchmarks.factcheck.no_agreement import never_agree

    measure("standard", data, max_examples=2400)
    measure("articles alone", data, NEWS, max_examples=2400)
    others = [name for name in ResponseRecipe().corruptions if not name.startswith("field_")]
    measure("no corruption of fields", data, corruptions=others, max_examples=2400)
    with patch("silversmith.tasks.factcheck.data.consensus.agree", never_agree):
        measure("no agreement", data, max_examples=2400)


def teacher(data):
    few = {"max_articles": 200, "max_responses": 1700, "max_examples": 1200}
    measure("no teacher", data, **few)
    measure("a teacher", data, teacher=TEACHER, **few)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (recipe, teacher)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    with platform(keep_home=True):
        for part in arguments.parts:
            parts[part](arguments.data)
