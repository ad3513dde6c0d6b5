"""A write is atomic."""

import resource
import subprocess
import sys

import pytest

from silversmith.infra import storage


def test_a_full_disk_leaves_nothing_half_written(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    code = "import sys; from silversmith.infra import storage; storage.write_bytes(sys.argv[1], bytes(10**6))"
    done = subprocess.run(
        [sys.executable, "-B", "-c", code, tmp_path / "a"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1])),
        capture_output=True,
        text=True,
    )
    assert "free space" in done.stderr
    assert not list(tmp_path.iterdir())


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    def interrupted():
        with storage.writing(str(tmp_path / "a")) as stream:
            stream.write(b"half")
            raise KeyboardInterrupt

    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
