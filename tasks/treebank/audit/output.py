"""Publish an audit's files in the `--out` folder."""

import html
from functools import partial

from silversmith.infra import storage
from silversmith.infra.engine import Folder, step
from silversmith.infra.tracking.runs import RUN
from silversmith.infra.urls import absolute
from silversmith.tasks.common.writers.folders import write_folder

_ORIGIN = "<!-- the model and version -->"


@step.coordinator()
def publish(files: Folder, out: str, origin: str) -> None:
    """Copy the audit's files to the user's folder, and log the review page in MLflow.

    `origin` names the model and its version on the page. It is filled in here, because the page is made by a
    cached step that runs before the model is registered.
    """
    contents = {name: partial(storage.read_bytes, f"{files.url}/{name}") for name in storage.sizes(files.url)}
    page = contents["report.html"]().decode().replace(_ORIGIN, html.escape(origin), 1)
    write_folder(absolute(out), {**contents, "report.html": page.encode})
    RUN.get().log_report(page, "review.html")
