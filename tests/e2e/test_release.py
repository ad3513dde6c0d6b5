"""The wheel, the manifests, and what earlier releases stored."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

import stored
from silversmith.infra.deploy.schedules import project_file

ROOT = Path(__file__).parents[2]


def test_the_wheel_is_complete(tmp_path):
    folders = ("silversmith", "flows", "tasks", "models", "infra")
    for name in folders:
        shutil.copytree(
            ROOT / name, tmp_path / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE", "prefect.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    wanted = {
        f"silversmith/{file.relative_to(tmp_path)}".replace("silversmith/silversmith/", "silversmith/")
        for name in folders
        for file in (tmp_path / name).rglob("*")
        if file.is_file() and not file.name.startswith("Dockerfile")
    }
    subprocess.run([sys.executable, "-m", "build", "--wheel"], cwd=tmp_path, check=True, capture_output=True)
    names = zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))).namelist()
    assert {name for name in names if ".dist-info/" not in name} == wanted


def test_compose_opens_only_loopback_and_has_no_password():
    text = (ROOT / "infra" / "deploy" / "compose.yaml").read_text()
    services = yaml.safe_load(text)["services"].values()
    assert all(port.startswith("127.0.0.1:") for service in services for port in service.get("ports", []))
    secrets = [
        v for one in services for name, v in one.get("environment", {}).items() if re.search("KEY|PASS", name)
    ]
    assert secrets
    assert all(":?" in secret for secret in secrets)


@pytest.mark.parametrize("archive", sorted(ROOT.glob("tests/stored/*.tar.xz")), ids=lambda path: path.name)
def test_what_a_release_stored_still_opens(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    expected = json.loads((tmp_path / "answers.json").read_text())
    for name, answer in stored.answers(tmp_path).items():
        assert answer == pytest.approx(expected[name], rel=1e-3), name


def test_prefects_file_follows_the_pipelines():
    assert (ROOT / "prefect.yaml").read_text() == project_file(), "Run `make prefect.yaml`."
