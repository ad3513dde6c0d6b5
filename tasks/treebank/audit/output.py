"""Write an audit's folder."""

import html
from functools import partial

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Folder, step
from silversmith.infra.tracking.runs import RUN
from silversmith.infra.urls import absolute, redact
from silversmith.tasks.common.writers.folders import write_folder
from silversmith.tasks.treebank.review.decisions import read_decisions

_ORIGIN = "<!-- the model and version -->"


def check_spreadsheet(out: str) -> None:
    """Refuse to replace a spreadsheet in which someone has been deciding.

    The folder's ledger notices any edit, but a folder from release 0.1.0 has none.
    """
    if storage.exists(sheet := f"{absolute(out)}/candidates.csv"):
        try:
            worked_on = bool(read_decisions([sheet]))
        except SilversmithError:
            worked_on = True
        if worked_on:
            raise SilversmithError(
                f"{redact(sheet)} has been edited. Rename it to keep your decisions, or choose another --out."
            )


@step.coordinator()
def publish(files: Folder, out: str, origin: str) -> None:
    """Copy the audit's files to the user's folder, and its review page to MLflow.

    `origin` names the model on the page. It is not known until after the ranking, which is cached.
    """
    contents = {name: partial(storage.read_bytes, f"{files.url}/{name}") for name in storage.sizes(files.url)}
    page = contents["report.html"]().decode().replace(_ORIGIN, html.escape(origin), 1)
    write_folder(absolute(out), {**contents, "report.html": page.encode})
    RUN.get().log_report(page, "review.html")
