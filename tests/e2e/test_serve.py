"""`silversmith serve`, as a process of its own, with its page in a browser."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

import samples
import silversmith
import trees
from silversmith import SilversmithError
from silversmith.flows.retrieval import IndexConfig, index
from silversmith.infra.storage import leases
from silversmith.infra.tracking import registry
from silversmith.infra.tracking.runs import connect
from silversmith.models.factcheck.inputs import Pair
from silversmith.server.app import make_app
from silversmith.server.batching import MOST_ITEMS
from silversmith.server.model_store import model_source
from silversmith.server.routes import factcheck

TOKEN = "a-token-for-the-tests"
PAIR = {
    "text": samples.article(1),
    "claim": "The 🌊 bridge was open. <img src=x onerror=alert(1)> It cost 9.",
}
LINKED = [
    {
        "id": f"10.1234/quokka#{number}",
        "title": "Quokka census",
        "text": f"Quokkas were counted. {'Nothing else was seen. ' * 30}The end, part {number}.",
        "url": "javascript:alert(1)" if number else "https://journal.test/quokka",
        "post": 1234567890123456789 + number,
    }
    for number in range(2)
]


@pytest.fixture(scope="module")
def server(trained, audited, keyphrases, retrieval, papers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "papers"
    linked = samples.write_jsonl(folder.with_name("linked.jsonl"), LINKED)
    index(IndexConfig(corpus=[str(papers / "metadata.jsonl"), linked], out=str(folder), model="retrieval/1"))
    # A model of the server's own, whose champion the tests may change.
    client, source = connect(), registry.find_version("keyphrases/1").source
    client.create_registered_model("phrases", {"pipeline": "keyphrases"})
    for place in (source, source, str(tmp_path_factory.mktemp("nothing"))):
        client.create_model_version("phrases", place)
    client.set_registered_model_alias("phrases", "champion", "1")
    client.create_registered_model("demo-phrases", {"pipeline": "keyphrases"})
    client.create_model_version("demo-phrases", source)
    client.set_registered_model_alias("demo-phrases", "trial", "1")
    models = ["factcheck/1", "treebank/1", "retrieval/1", "phrases", "demo-phrases@trial"]
    flags = ["--index", str(folder), "--port", "0", "--max-body", "50000", "--allow-host", "Models.Test"]
    with subprocess.Popen(
        [sys.executable, "-m", "silversmith", "serve", *models, *flags],
        env=os.environ | {"SILVERSMITH_TOKEN": TOKEN},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            url = process.stdout.readline().split()[1]
            api = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60)
            yield SimpleNamespace(url=url, api=api, index=folder)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def as_json(result):
    return json.loads(json.dumps(result, default=asdict))


def eventually(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_each_route_answers_as_python_does_and_names_its_version(server):
    def post(route, **body):
        return server.api.post(f"/v1/{route}", json=body).raise_for_status().json()

    verdict = as_json(silversmith.load("factcheck/1").check(**PAIR))
    assert post("check", **PAIR) == {"model": "factcheck/1", "version": 1, **verdict}
    rag = {"contexts": ["One.", PAIR["text"]], "answer": PAIR["text"][:60], "context": None, "id": 7}
    assert [one["passage"] for one in post("check-many", pairs=[PAIR, rag])["verdicts"]] == [None, 1]
    phrases = as_json(silversmith.load("keyphrases/1").extract(PAIR["text"], 3))
    assert post("extract", text=PAIR["text"], top_k=3)["keyphrases"] == phrases
    assert post("extract-many", texts=[None, PAIR["text"]], top_k=3)["keyphrases"] == [[], phrases]
    foreign = "Der Rat hat beschlossen, die Mauer im Hafen vor dem Winter neu zu bauen."
    assert post("extract", text=foreign)["not_english"]
    mixed = post("extract-many", texts=[foreign, PAIR["text"]], top_k=3)
    assert (mixed["keyphrases"], mixed["not_english"]) == ([[], phrases], [True, False])
    sentence = trees.conllu([trees.sentence(1)])
    assert post("audit", text=sentence)["findings"] == as_json(silversmith.load("treebank/1").audit(sentence))
    assert post("encode", text="coral reefs")["tokens"]
    opened = silversmith.open_index(server.index)
    assert post("search", text="reefs", where="year>2016")["hits"] == as_json(
        opened.search("reefs", where="year>2016")
    )
    assert post("search", like="invented-3", top_k=2)["hits"] == as_json(opened.like("invented-3", 2))
    assert "/v1/check" in server.api.get("/openapi.json").json()["paths"]
    assert (
        'silversmith_requests_total{route="/v1/search",status="200"} 2.0' in server.api.get("/metrics").text
    )


@pytest.mark.parametrize(
    ("route", "body", "status", "said"),
    [
        ("check", {"text": "A.", "claim": " "}, 422, "claim of pair 1 is empty"),
        ("check", {"text": "A.", "calim": "\ud800"}, 422, "claim: Field required"),
        ("check", {**PAIR, "model": "factcheck/2"}, 404, "one of: factcheck/1"),
        ("extract", {"text": "A.", "model": "."}, 404, "one of: phrases"),
        ("extract-many", {"texts": ["A."] * (MOST_ITEMS + 1)}, 413, "at most 256"),
        ("extract", {"text": "a" * 50_000}, 413, "over 50,000 bytes"),
        ("search", {"text": "a", "where": "colour=red"}, 422, "no document has a field 'colour'"),
        ("search", {}, 422, "either `text` or `like`"),
        ("search", {"text": "a", "where": {"year": {"gte": 2020}}}, 422, "where"),
        ("search", {"text": "a", "where": "\ud800=1"}, 422, "has a field '?'"),
        ("search", {"text": "a", "where": "a" * 1001}, 422, "at most 1000"),
        ("audit", {"text": "1\tbroken"}, 422, "line 1"),
        ("check", {"text": "다리는 닫혀 있었다.", "claim": "다리는 열려 있었다."}, 422, "is not English"),
    ],
    ids=range(13),
)
def test_a_bad_request_is_told_why(server, route, body, status, said):
    response = server.api.post(f"/v1/{route}", content=json.dumps(body))
    assert (response.status_code, said in response.json()["detail"].lower() + response.json()["detail"]) == (
        status,
        True,
    )


@pytest.mark.parametrize(
    "source",
    [
        {"retrieved_contexts": None, "context": "support-chat"},
        {"text": "", "contexts": ["A."], "context": "support-chat"},
        {"retrieval_context": None, "context": ["A."]},
    ],
)
def test_the_server_takes_the_source_that_python_takes(source):
    row = {**source, "answer": "The ferry left."}
    for body in (factcheck.CheckOne(**row), factcheck.CheckMany(pairs=[row]).pairs[0]):
        assert factcheck._checked([body]) == [Pair.of(row)]


def test_a_request_cannot_name_a_folder_even_one_that_is_served(server):
    assert server.api.post("/v1/search", json={"text": "a", "index": str(server.index)}).status_code == 404


def test_the_host_the_origin_and_the_token_are_checked(server):
    def status(path="/v1/served", **headers):
        return server.api.get(path, headers=headers).status_code

    assert [status(Host="other.test"), status(Host="models.test:80"), status(Host="[::1]:80")] == [
        400,
        200,
        200,
    ]
    assert [status(Origin="http://other.test"), status(Origin="null"), status(Origin=server.url)] == [
        403,
        403,
        200,
    ]
    # A proxy has rewritten Host. Only the browser can tell another port's page from our own.
    assert [
        status(Origin="http://models.test"),
        status(Origin="https://models.test", **{"Sec-Fetch-Site": "same-origin"}),
        status(Origin="http://localhost:1", **{"Sec-Fetch-Site": "same-origin"}),
        status(Origin="https://models.test", **{"Sec-Fetch-Site": "cross-site"}),
        status(Origin="https://rebound.test", **{"Sec-Fetch-Site": "same-origin"}),
        status(Origin="http://models.test:1", Host="models.test:2"),
        status(Origin="http://localhost:1"),
    ] == [200, 200, 200, 403, 403, 403, 403]
    assert status("/page/page.js", Origin="https://proxy.test") == 200
    refusal = server.api.post("/v1/encode", json={}, headers={"Origin": "https://proxy.test"})
    assert "--allow-host proxy.test" in refusal.json()["detail"]
    wrong = {"Authorization": "Bearer é".encode()}
    assert [status(**wrong), status("/metrics", **wrong), status("/health", **wrong)] == [401, 401, 200]


def test_a_large_body_is_refused_before_it_has_come(server):
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as connection:
        head = f"POST /v1/check HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
        connection.sendall(f"{head}Content-Length: 9999999999\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert server.api.post("/v1/check", content=iter([b" " * 30_000] * 2)).status_code == 413


def test_an_open_address_needs_a_token_and_a_taken_port_is_named(cli):
    assert "SILVERSMITH_TOKEN" in cli("serve", "--host", "0.0.0.0", status=2).err
    assert "16 ASCII characters" in cli("serve", "--token", "short", status=2).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in cli("serve", "--port", taken.getsockname()[1], status=2).err


def test_a_new_champion_and_an_updated_index_come_with_no_failed_request(server, cli, tmp_path):
    stopped, seen = threading.Event(), {"extract": [], "search": []}

    def keep_asking(route):
        while not stopped.wait(0.05):
            reply = server.api.post(f"/v1/{route}", json={"text": "zorilla reefs"}).raise_for_status().json()
            seen[route].append(reply)

    with ThreadPoolExecutor() as pool:
        asking = [pool.submit(keep_asking, route) for route in [*seen] * 2]
        try:
            eventually(lambda: all(seen.values()))
            cli("models", "promote", "phrases", 2)
            new = samples.write_jsonl(tmp_path / "new.jsonl", [{"id": "new", "text": "Zorilla reefs."}])
            index(IndexConfig(corpus=[new], add=True, out=str(server.index)))
            eventually(
                lambda: seen["extract"][-1]["version"] == 2 and seen["search"][-1]["hits"][0]["id"] == "new"
            )
            cli("models", "promote", "phrases", 3)
            eventually(lambda: server.api.get("/health").json() == {"status": "stale"})
            assert (
                "not a Silversmith model" in server.api.get("/v1/served").json()["problems"]["model phrases"]
            )
            cli("models", "promote", "phrases", 2)
            eventually(lambda: server.api.get("/health").json() == {"status": "ok"})
        finally:
            stopped.set()
    assert [one.exception() for one in asking] == [None] * 4
    assert {reply["version"] for reply in seen["extract"]} == {1, 2}
    assert len({(reply["version"], reply["hits"][0]["id"]) for reply in seen["search"]}) == 2


def test_what_is_served_is_leased_and_a_removed_alias_leaves_the_server_healthy(server):
    def listed():
        return {model["name"]: model for model in server.api.get("/v1/served").json()["models"]}

    champion = f"phrases/{listed()['phrases']['version']}"
    others = {"factcheck/1", "treebank/1", "retrieval/1", "demo-phrases/1"}
    assert leases.served_versions() == {champion, *others}
    connect().delete_registered_model_alias("demo-phrases", "trial")
    eventually(lambda: listed()["demo-phrases@trial"]["withdrawn"])
    assert server.api.get("/health").json() == {"status": "ok"}
    reply = server.api.post("/v1/extract", json={"text": "A wall.", "model": "demo-phrases@trial"})
    assert reply.json()["version"] == 1


def test_a_registry_that_does_not_answer_is_no_removed_alias(monkeypatch):
    def connect():
        raise SilversmithError("No answer.")

    monkeypatch.setattr(registry, "connect", connect)
    with pytest.raises(SilversmithError, match="No answer"):
        model_source("phrases", "cpu").stamp()


def test_ctrl_c_does_not_wait_for_a_load():
    program = """
import os, signal, threading
from silversmith.cli import main
from silversmith.server import model_store
def load():
    os.kill(os.getpid(), signal.SIGINT)
    threading.Event().wait()
model_store.model_source = lambda *given: model_store.ModelSource("a", int, load)
signal.signal(signal.SIGINT, signal.default_int_handler)
main(["serve", "a", "--port", "0"])
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == -signal.SIGINT


def test_the_page_works_by_keyboard_on_a_phone_with_no_network(server, browser):
    page, faults = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on(
        "request", lambda request: request.url.startswith((server.url, "data:")) or faults.append(request.url)
    )
    keys = page.keyboard

    def enter(*texts):
        for text in texts:
            keys.press("Tab")
            keys.insert_text(text)
        keys.press("Control+Enter")

    def next_tab(panel):
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_role("tab", selected=True).press("ArrowRight")
        return page.locator(f"#{panel}")

    page.goto(server.url)
    page.get_by_label("token").fill(TOKEN)
    keys.press("Enter")
    expect(page.get_by_role("tab", name="Check")).to_be_focused()
    enter(PAIR["text"], "", PAIR["claim"])
    expect(page.locator("#factcheck [role=status]")).to_contain_text("factcheck/1, version 1")
    sentences = server.api.post("/v1/check", json=PAIR).json()["sentences"]
    wrong = [PAIR["claim"][slice(*one["error_span"])] for one in sentences if one["error_span"]]
    assert page.locator("#factcheck mark.bad").all_text_contents() == wrong != []

    panel = next_tab("index")
    enter("coral reefs", "year>=2018")
    concept = panel.get_by_title("with this concept").first
    name = concept.text_content()
    concept.press("Enter")
    expect(panel.get_by_title("Remove this filter")).to_have_text(["year>=2018 ×", f"{name} ×"])
    expect(panel.locator("mark").first).to_be_visible()
    expect(panel.locator("[role=status]")).to_contain_text("model: retrieval")

    panel = next_tab("keyphrases")
    enter(PAIR["text"])
    expect(panel.locator("article")).to_have_text(PAIR["text"])
    expect(panel.locator("[role=status]")).to_contain_text("· phrases, version")
    panel.get_by_label("Model").select_option(label="demo-phrases@trial (the demo's)")
    panel.get_by_label("Text").press("Control+Enter")
    expect(panel.locator("[role=status]")).to_contain_text("version 1 · This is the demo's toy model")
    panel = next_tab("treebank")
    enter("1\tbroken")
    expect(panel.locator("[role=status]")).to_contain_text("Line 1")

    page.goto(f"{server.url}/docs")
    expect(page.get_by_text("/v1/check-many")).to_be_visible()
    page.close()
    assert not faults


@pytest.fixture
def tab(server, browser):
    """The unlocked page. A script's error or a dialog fails the test."""
    with browser.new_context(viewport={"width": 360, "height": 700}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        context.add_init_script(f"location.host && sessionStorage.setItem('token', '{TOKEN}')")
        page.goto(f"{server.url}/#tab=index")
        yield page
    assert not faults


def search(page, text, where=""):
    page.get_by_label("Search for").fill(text)
    page.get_by_label("Add a filter").fill(where)
    page.get_by_role("button", name="Search", exact=True).click()
    return page.locator("#index [role=status]"), page.locator("#index article")


def test_a_hit_opens_into_its_record_with_links_and_exact_numbers(tab):
    _, hits = search(tab, '"quokkas"')
    expect(hits).to_have_count(2)
    links = [link.get_attribute("href") for link in hits.get_by_role("link").all()]
    assert sorted(links) == [*(f"https://doi.org/10.1234/quokka%23{n}" for n in range(2)), LINKED[0]["url"]]
    hits.get_by_text(f"post: {LINKED[1]['post']}").click()
    expect(hits).to_have_count(1)
    hits.get_by_text("The whole record").press("Enter")
    expect(hits.locator(".text")).to_have_text(LINKED[1]["text"])
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_search_has_more_hits_and_survives_back_a_reload_and_a_link(server, tab):
    status, hits = search(tab, "coral reefs & more")
    total = silversmith.open_index(server.index).count("coral reefs & more")
    expect(status).to_contain_text(f"The best 10 of {total} hits for “coral reefs & more”")
    tab.get_by_role("button", name="More hits").click()
    expect(hits.nth(10)).to_be_focused()
    address, titles = tab.url, hits.locator("h2").all_text_contents()
    search(tab, '"quokkas"')
    expect(hits).to_have_count(2)
    tab.get_by_role("tab", name="Check").click()
    tab.go_back()
    for come_back in (tab.go_back, tab.reload, lambda: (tab.goto("about:blank"), tab.goto(address))):
        come_back()
        expect(hits.locator("h2")).to_have_text(titles)
        expect(tab.get_by_label("Search for")).to_have_value("coral reefs & more")


def test_a_mistyped_filter_stays_in_its_box_and_what_is_shown_is_what_was_searched(server, tab):
    status, hits = search(tab, "reefs", "yaer>2018")
    expect(status).to_contain_text("Choose among")
    filters, box = tab.get_by_title("Remove this filter"), tab.get_by_label("Add a filter")
    assert (box.input_value(), filters.count(), hits.count()) == ("yaer>2018", 0, 0)
    search(tab, "reefs", "year: 2018")
    expect(filters).to_have_text(["year: 2018 ×"])
    assert (box.input_value(), hits.count()) == ("", hits.get_by_text("year: 2018").count())

    tab.get_by_label("Search for").fill("")
    filters.click()
    expect(status).to_contain_text(f"of {silversmith.open_index(server.index).count('reefs')} hits")
    assert (tab.get_by_label("Search for").input_value(), filters.count()) == ("reefs", 0)
    hits.get_by_text("More like this").first.click()
    expect(status).to_contain_text("for documents like")


def test_the_check_tab_takes_an_empty_source_and_the_keyphrases_come_after_their_text(tab):
    tab.get_by_role("tab", name="Check").click()
    tab.get_by_label("Answer or summary").fill("The ferry left at noon.")
    tab.get_by_role("button", name="Check").click()
    expect(tab.locator("#factcheck [role=status]")).to_contain_text("INCORRECT, with a score of 0.00")
    tab.reload()
    expect(tab.locator("#factcheck article")).to_contain_text("unsupported")
    assert "ferry" not in tab.url
    tab.get_by_role("tab", name="Keyphrases").click()
    tab.get_by_label("Text", exact=True).fill(PAIR["text"])
    tab.get_by_role("button", name="Find keyphrases").click()
    expect(tab.locator("#keyphrases .results > :first-child")).to_have_text(PAIR["text"])


def test_an_open_page_follows_what_is_served_and_its_problems(server, tab):
    served = server.api.get("/v1/served").json()
    expect(tab.locator("#index select option")).to_have_count(1)
    served["indexes"].append(served["indexes"][0] | {"name": "later", "default": False})
    tab.route(
        "**/v1/served", lambda route: route.fulfill(json=served | {"problems": {"model x": "<b>Damaged."}})
    )
    status, hits = search(tab, "reefs", "year>2016")
    expect(hits).to_have_count(10)
    expect(tab.get_by_role("alert")).to_contain_text(
        "cannot refresh the model x. <b>Damaged.", timeout=15_000
    )
    tab.get_by_label("Index").select_option("later")
    expect(status).to_contain_text("`index` must be one of: papers")
    assert (hits.count(), tab.get_by_title("Remove this filter").count()) == (0, 0)


def test_every_example_in_the_docs_runs_as_it_stands(server):
    paths = server.api.get("/openapi.json").json()["paths"]
    posts = {path: methods["post"] for path, methods in paths.items() if "post" in methods}
    examples = {
        path: post["requestBody"]["content"]["application/json"]["example"] for path, post in posts.items()
    }
    assert [server.api.post(path, json=body).status_code for path, body in examples.items()] == [200] * 7
    assert examples["/v1/check"].keys() == {"text", "claim"}


def test_an_example_names_a_model_that_is_no_default_unless_the_server_has_a_token():
    demo = {"name": "demo-treebank", "pipeline": "treebank", "default": False}
    store = SimpleNamespace(listed=lambda: {"models": [demo], "indexes": []})
    for token, name in ((None, "demo-treebank"), (TOKEN, None)):
        audit = make_app(store, [], token, 1000).openapi()["paths"]["/v1/audit"]["post"]
        assert audit["requestBody"]["content"]["application/json"]["example"].get("model") == name
