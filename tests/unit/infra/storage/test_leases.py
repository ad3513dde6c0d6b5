"""The leases by which servers keep their versions from being pruned."""

import subprocess
import sys
import time

from silversmith.infra import storage
from silversmith.infra.storage import leases


def test_a_killed_server_holds_no_version_and_no_server_holds_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SILVERSMITH_HOME", str(tmp_path))
    program = "from silversmith.infra.storage import leases\nwith leases.serving('here/1'): input('\\n')"
    for version, seconds in (("live/1", 60), ("lapsed/1", -1)):
        lease = {"activity": "serve", "version": version, "until": time.time() + seconds}
        storage.write_json(f"{tmp_path}/storage/leases/another-serve-{seconds}.json", lease)
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        server.stdout.readline()
        assert (leases.served_versions(), leases.activities_of_other_homes()) == ({"here/1", "live/1"}, set())
        server.kill()
    assert leases.served_versions() == {"live/1"}
