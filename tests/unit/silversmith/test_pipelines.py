"""Each pipeline has the modules that the shared code finds by the pipeline's name."""

from pathlib import Path

import pytest

import silversmith
from silversmith.pipelines import PIPELINES


@pytest.mark.parametrize("name", PIPELINES)
def test_a_pipeline_has_its_commands_demo_routes_and_mlflow_script(name):
    paths = [f"cli/{name}.py", f"cli/demos/{name}.py", f"server/routes/{name}.py", f"tasks/{name}/pyfunc.py"]
    assert [path for path in paths if not (Path(silversmith.__file__).parent / path).exists()] == []
