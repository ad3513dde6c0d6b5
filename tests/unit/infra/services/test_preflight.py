"""What is refused before a flow starts."""

from types import SimpleNamespace

import pytest

from silversmith import SilversmithError
from silversmith.flows.retrieval import SampleConfig, sample
from silversmith.infra import settings
from silversmith.infra.services import preflight


def mount(monkeypatch, *mounts):
    listed = [SimpleNamespace(mountpoint=str(place), fstype=kind) for place, kind in mounts]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: listed)


@pytest.mark.parametrize("kind", ["nfs4", "fuse.sshfs"])
def test_a_home_on_the_network_is_refused_unless_both_servers_are_the_users(kind, monkeypatch, cli):
    above = settings.home().resolve().parent
    mount(monkeypatch, ("/", "ext4"), (above, "autofs"), (above, kind))
    with pytest.raises(SilversmithError, match="is on a network file system"):
        sample(SampleConfig(papers=["a.jsonl"], out="b"))
    assert "Set SILVERSMITH_HOME to a local disk" in cli("up", status=2).err
    monkeypatch.setenv("PREFECT_API_URL", "http://127.0.0.1:1/api")
    assert "network file system" in cli("demo", status=2).err
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://127.0.0.1:1")
    preflight.check()


def test_the_mount_that_holds_the_home_decides(monkeypatch, tmp_path):
    monkeypatch.setenv("SILVERSMITH_HOME", str(tmp_path / "link" / "home"))
    (tmp_path / "link").symlink_to(tmp_path / "disk2")
    mount(monkeypatch, ("/", "nfs"), (tmp_path / "disk", "nfs"), (tmp_path / "disk2", "xfs"))
    preflight.check()
    mount(monkeypatch, ("/", "xfs"), (tmp_path / "disk2", "nfs"))
    with pytest.raises(SilversmithError, match=r"\(nfs\)"):
        preflight.check()


def test_a_login_to_prefect_cloud_is_neither_used_unasked_nor_ignored(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PREFECT_PROFILE")
    (tmp_path / ".prefect").mkdir()
    (tmp_path / ".prefect" / "profiles.toml").write_text(
        'active = "team"\n[profiles.team]\nPREFECT_API_URL = "https://cloud.test/api/a"\n'
        'PREFECT_API_KEY = "secret"\n[profiles.local]\nPREFECT_API_URL = "http://127.0.0.1:4200/api"\n'
    )
    with pytest.raises(SilversmithError, match=r"set PREFECT_API_URL=https://cloud.test/api/a\. To keep"):
        preflight.check()
    for choice in ({"PREFECT_PROFILE": "ephemeral"}, {"PREFECT_PROFILE": "local"}, {"PREFECT_API_URL": "a"}):
        with settings.environment(**choice):
            preflight.check()


@pytest.mark.parametrize(
    ("variable", "value"),
    [("MLFLOW_TRACKING_URI", "databricks://a"), ("MLFLOW_REGISTRY_URI", "databricks-uc")],
)
def test_databricks_is_refused(variable, value, monkeypatch, cli):
    monkeypatch.setenv(variable, value)
    assert f"{variable} names Databricks" in cli("models", "list", status=2).err
