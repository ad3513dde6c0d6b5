"""Generate `prefect.yaml` from the list of pipelines. `make prefect.yaml` updates the repository's copy."""

import yaml

from silversmith.pipelines import PIPELINES

POOL = "silversmith"

_HEADING = """\
# Made from silversmith/pipelines.py by `make prefect.yaml`. On a server of your own: `prefect deploy --all`.
# storage:// is SILVERSMITH_STORAGE, as the run sees it.
# The code is the installed package, so there is nothing to pull.
"""


def project_file() -> str:
    """Return the text of a Prefect project file that has a nightly deployment for each pipeline."""
    deployments = [
        {
            "name": name,
            "entrypoint": pipeline.flow,
            "description": f"Runs nightly on the storage's inputs/{name}.",
            "tags": ["silversmith", name],
            "parameters": {"config": pipeline.nightly},
            "schedules": [{"cron": f"0 {pipeline.hour} * * *", "timezone": "UTC"}],
            "concurrency_limit": 1,
            "work_pool": {"name": POOL, "work_queue_name": pipeline.queue},
        }
        for name, pipeline in PIPELINES.items()
    ]
    project = {"name": "silversmith", "build": [], "push": [], "pull": [], "deployments": deployments}
    return _HEADING + yaml.safe_dump(project, sort_keys=False, default_flow_style=None)


if __name__ == "__main__":
    print(project_file(), end="")
