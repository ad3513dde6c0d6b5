"""`silversmith prune`, and the table of disk usage that `silversmith status` prints."""

from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators
from rich.filesize import decimal

from silversmith.cli.commands import AsJson, LazyModule
from silversmith.cli.output import print_result

if TYPE_CHECKING:
    from silversmith.tasks.common.reports.report import Table

pruning = LazyModule("silversmith.tasks.common.prune")

_PARTS = {
    "cache": "what steps computed, for reruns",
    "versions": "registered models",
    "runs": "reports",
    "copies": "built-in models, models and indexes that were fetched or shared, and leftovers",
    "inputs": "your inputs for the nightly runs",
    "outputs": "the outputs of the nightly runs",
    "databases": "the databases of Prefect and MLflow",
    "spacy": "spaCy's English pipeline",
    "logs": "the logs of the services",
    "other": "the demo's files, and anything else",
}
_NOT_NEGATIVE = validators.Number(gte=0)


def usage_table(usage: dict[str, int]) -> "Table":
    """Return a table of the bytes used by each category of files, with a description of each category."""
    from silversmith.tasks.common.reports.report import Table

    rows = [[part, decimal(size), _PARTS[part]] for part, size in usage.items()]
    note = "`silversmith prune --dry-run` shows what could go. Hugging Face keeps its downloads apart."
    return Table(f"Disk: {decimal(sum(usage.values()))}", ["Part", "Size", "Holds"], rows, note, (0, 2))


def _delete_from_prefect(flow_runs: list[str]) -> None:
    from prefect import get_client
    from prefect.exceptions import ObjectNotFound

    with get_client(sync_client=True) as client:
        for flow_run in flow_runs:
            with suppress(ObjectNotFound):
                client.delete_flow_run(flow_run)  # type: ignore[arg-type]


def prune(
    *,
    older_than: Annotated[
        float,
        Parameter(help="Remove only what was not made or used for this many days.", validator=_NOT_NEGATIVE),
    ] = 30,
    keep: Annotated[
        int, Parameter(help="How many of each model's newest versions to keep.", validator=_NOT_NEGATIVE)
    ] = 3,
    dry_run: Annotated[
        bool, Parameter(negative="", help="List what would be removed, and remove nothing.")
    ] = False,
    json: AsJson = False,
) -> None:
    """Remove old cache, runs and versions. A version that has an alias or is being served stays.

    Example: silversmith prune --older-than 7 --dry-run
    """
    from silversmith.flows.runtime.prefect_server import fork_server
    from silversmith.infra.storage.leases import served_versions
    from silversmith.tasks.common.reports.report import Table

    if not dry_run:
        # Fork the temporary Prefect server before taking the file locks. A later fork would inherit the locks
        # and keep holding them.
        fork_server()
    with pruning.blocking_new_runs() as running:
        served = served_versions()
        removals = pruning.plan(older_than, keep, bool(running), served)
        # Delete the runs from Prefect first, and from MLflow afterwards. A run's Prefect id is known only
        # from its MLflow tags, so an interruption in the other order would leave the Prefect run behind for
        # good.
        if not dry_run and (
            flow_runs := [removal.flow_run_id for removal in removals if removal.flow_run_id]
        ):
            _delete_from_prefect(flow_runs)
        for removal in [] if dry_run else removals:
            removal.remove()

    # Print what was removed. Each model version and each run gets its own row, but cache files are summed
    # into one row, and so are downloaded copies.
    sums = Counter[str]()
    for removal in removals:
        sums[removal.kind] += removal.size
    rows = [[kind, _PARTS[kind], decimal(sums[kind])] for kind in ("cache", "copies") if kind in sums]
    rows += [
        [removal.kind, removal.name, decimal(removal.size)]
        for removal in removals
        if removal.kind in ("version", "run")
    ]
    title = f"{'Would remove' if dry_run else 'Removed'} {decimal(sums.total())}"
    shown = Table(title, ["Kind", "What", "Size"], rows, words=(0, 1))
    lines = [f"A run of {name} is going on, so the cache and the versions stay." for name in sorted(running)]
    lines += [f"These are being served, and stay: {', '.join(sorted(served))}."] if served else []
    listed = [{"kind": removal.kind, "name": removal.name, "bytes": removal.size} for removal in removals]
    result = {
        "dry_run": dry_run,
        "bytes": sums.total(),
        "running": sorted(running),
        "served": sorted(served),
        "removals": listed,
    }
    print_result((result, shown if rows else "Nothing is old enough to remove.", *lines), json)
