"""Generate `prefect.yaml` from the list of deployments. `make prefect.yaml` updates the repository's copy."""

from collections.abc import Collection

import yaml

from silversmith.pipelines import DEPLOYMENTS

POOL = "silversmith"

_HEADING = """\
# Made from silversmith/pipelines.py by `make prefect.yaml`. On a server of your own: `prefect deploy --all`.
# storage:// is SILVERSMITH_STORAGE, as the run sees it.
# The code is the installed package, so there is nothing to pull.
"""


def project_file(names: Collection[str] = tuple(DEPLOYMENTS)) -> str:
    """Return the text of a Prefect project file that has these nightly deployments."""
    deployments = [
        {
            "name": name,
            "entrypoint": deployment.flow,
            "description": f"Runs nightly on the storage's {deployment.inbox.removeprefix('storage://')}.",
            "tags": ["silversmith", name.partition("-")[0]],
            "parameters": {"config": deployment.config},
            "schedules": [{"cron": f"0 {deployment.hour} * * *", "timezone": "UTC"}],
            "work_pool": {"name": POOL, "work_queue_name": deployment.queue},
        }
        for name, deployment in DEPLOYMENTS.items()
        if name in names
    ]
    project = {"name": "silversmith", "build": [], "push": [], "pull": [], "deployments": deployments}
    return _HEADING + yaml.safe_dump(project, sort_keys=False, default_flow_style=None)


if __name__ == "__main__":
    print(project_file(), end="")
