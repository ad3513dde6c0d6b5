"""hf:// inputs, from a local server that answers as the hub does."""

import hashlib
import json
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from urllib.parse import parse_qs, unquote, urlsplit

import huggingface_hub.constants
import pytest
from huggingface_hub import HfFileSystem

from silversmith import SilversmithError
from silversmith.errors import StorageUnavailable
from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.common.readers.request import Request

US = "hf://datasets/us/"
SPLITS = {
    "train": ["00000-of-00002", "00001-of-00002"],
    "validation": ["00000-of-00001"],
    "test": ["00000-of-00001"],
}
VERSIONED = [
    f"{v}/{split}-{part}.jsonl" for v in ("1.0.0", "3.0.0") for split in SPLITS for part in SPLITS[split]
]


def card(**configs):
    listed = [{"config_name": name, "data_files": files} for name, files in configs.items()]
    return f"---\nconfigs: {json.dumps(listed)}\n---\nA data set."


REPOSITORIES = {
    "carded": (
        VERSIONED,
        card(**{v: [{"split": one, "path": f"{v}/{one}-*"} for one in SPLITS] for v in ("1.0.0", "3.0.0")}),
    ),
    "bare": (VERSIONED, None),
    "languages": (["de/a.jsonl", "de/b.jsonl", "en/a.jsonl"], card(de="de/*", en=["en/*.jsonl"])),
    "alike": (
        ["train-0.jsonl", "train-1.jsonl", "train_hard-0.jsonl"],
        card(easy="train-*", hard="train_hard-*"),
    ),
    "apart": (["a.jsonl", "b.jsonl", "c.jsonl"], card(some=["a.jsonl", "c.jsonl"], other="b.jsonl")),
    "broken": (["a.jsonl"], "---\nconfigs: [default]\n---\n"),
    "topics": (["sport/contest.jsonl", "travel/latest.jsonl"], "No front matter."),
    "single": (["data/train-00000.jsonl", "data/train-00001.jsonl"], card(default="data/train-*")),
}


class Hub(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        _, name, *rest = unquote(url.path).partition("/datasets/")[2].split("/", 4)
        paths, readme = REPOSITORIES[name]
        files = {path: json.dumps({"text": path}) for path in paths} | (
            {"README.md": readme} if readme else {}
        )
        entries = {
            path: {
                "type": "file",
                "path": path,
                "size": len(text),
                "oid": hashlib.sha1(text.encode()).hexdigest(),
            }
            for path, text in files.items()
        }
        folders = {str(folder) for path in files for folder in PurePosixPath(path).parents[:-1]}
        entries |= {path: {"type": "directory", "path": path, "oid": "0"} for path in folders}
        action, _, inner = [*rest, "", "", ""][:3]
        if action == "resolve":
            return files[inner]
        if action == "paths-info":
            wanted = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["paths"]
            return json.dumps([entries[path] for path in wanted if path in entries])
        if action != "tree":
            return json.dumps({"id": f"us/{name}"})
        beneath = {
            path.removeprefix(f"{inner}/"): entries[path]
            for path in entries
            if f"/{path}".startswith(f"/{inner}/".replace("//", "/"))
        }
        return json.dumps(
            [one for path, one in beneath.items() if "/" not in path or "recursive=true" in url.query.lower()]
        )

    def do_GET(self):
        content = self.answer().encode()
        self.send_response(200)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        constants, address = huggingface_hub.constants, f"http://127.0.0.1:{server.server_port}"
        for name in ("HUGGINGFACE_CO_URL_TEMPLATE", "ENDPOINT"):
            monkeypatch.setattr(
                constants, name, getattr(constants, name).replace(constants.ENDPOINT, address)
            )
        HfFileSystem.clear_instance_cache()
        yield lambda *paths: [
            row["text"] for row in read_all([US + path.removeprefix(US) for path in paths], Request())
        ]
        HfFileSystem.clear_instance_cache()
        server.shutdown()


def offered(hub, path):
    """The files of each choice that the refusal offers."""
    with pytest.raises(SilversmithError, match="several configs or splits") as refusal:
        hub(path)
    return [hub(*shlex.split(line.partition(": ")[2])) for line in str(refusal.value).splitlines()[1:]]


@pytest.mark.parametrize("name", ["carded", "bare"])
def test_versions_and_splits_are_never_mixed_and_each_is_offered(hub, name):
    parts = [
        sorted(path for path in VERSIONED if path.startswith(f"{v}/{one}"))
        for v in ("1.0.0", "3.0.0")
        for one in sorted(SPLITS)
    ]
    assert offered(hub, name) == parts
    assert offered(hub, f"{name}/3.0.0") == parts[3:]


def test_configs_are_known_from_the_card_alone(hub):
    assert offered(hub, "languages") == [["de/a.jsonl", "de/b.jsonl"], ["en/a.jsonl"]]
    assert offered(hub, "alike") == [["train-0.jsonl", "train-1.jsonl"], ["train_hard-0.jsonl"]]
    assert offered(hub, "apart") == [["a.jsonl", "c.jsonl"], ["b.jsonl"]]
    assert hub("languages/de") == ["de/a.jsonl", "de/b.jsonl"]


@pytest.mark.parametrize("name", ["topics", "single", "broken"])
def test_a_data_set_of_one_part_is_read_whole(hub, name):
    assert hub(name) == REPOSITORIES[name][0]


@pytest.mark.parametrize("outage", ["busy", "gone"])
@pytest.mark.parametrize("during", ["/api/", "README.md", ".jsonl"])
def test_an_outage_of_the_hub_is_named_and_is_of_the_kind_that_is_retried(hub, outage, during, monkeypatch):
    def answer(request, serve=Hub.do_GET):
        if during not in request.path:
            serve(request)
        elif outage == "busy":
            request.send_error(503)

    monkeypatch.setenv("HF_ENDPOINT", huggingface_hub.constants.ENDPOINT)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    monkeypatch.setattr(Hub, "do_GET", answer)
    with pytest.raises(StorageUnavailable, match="The hub at http://127"):
        hub("single")
