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
    """Copy the audit's files to the user's `--out` folder, and log the HTML review page in MLflow.

    `origin` is a sentence that names the model and its version. It replaces a placeholder in the HTML only
    now, because the page is built and cached before the model gets a version number.
    """
    contents = {name: partial(storage.read_bytes, f"{files.url}/{name}") for name in storage.sizes(files.url)}
    page = contents["report.html"]().decode().replace(_ORIGIN, html.escape(origin), 1)
    write_folder(absolute(out), {**contents, "report.html": page.encode})
    RUN.get().log_report(page, "review.html")
