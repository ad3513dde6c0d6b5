"""The treebank auditor's demo."""

from typing import Any

from silversmith.cli.demos import NEWS, quick_settings
from silversmith.flows import treebank
from silversmith.infra.settings import home_folder
from silversmith.tasks.treebank.data.planted_errors import plant_errors
from silversmith.tasks.treebank.evaluate.evaluation import evaluate, evaluation_table


def demo() -> list[Any]:
    """Parse news articles, plant errors in the trees, and count the errors that an audit finds."""
    folder, articles = home_folder("demo"), NEWS.read_text("utf-8").splitlines()[:70]
    trees, corrections, out = folder / "news.conllu", folder / "planted.tsv", str(folder / "audit")
    planted = plant_errors(articles, trees, corrections)
    treebank.audit(treebank.AuditConfig(files=[str(trees)], out=out, **quick_settings("treebank")))
    result = evaluate(out, str(corrections))
    return [
        f"spaCy parsed {len(articles)} articles, and the demo planted {planted} errors in its trees.",
        evaluation_table(result),
        f"The candidates hold {round(result['all']['recall'] * planted)} of the {planted} planted errors.",
        f"\nOpen {out}/report.html\nTry  silversmith treebank audit train.conllu --out audit",
    ]
