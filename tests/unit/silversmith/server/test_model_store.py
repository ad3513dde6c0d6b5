"""Which model is the default, and how new versions replace old ones."""

import asyncio
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi import HTTPException

from silversmith import SilversmithError
from silversmith.server.batching import LoadedModel, Work
from silversmith.server.model_store import ModelSource, ModelStore


def test_a_demos_model_is_the_default_only_if_it_was_named_and_there_is_no_other():
    def source(name, is_discovered):
        return ModelSource(
            name, int, lambda: LoadedModel("keyphrases", None, 1, 0), is_discovered=is_discovered
        )

    store = ModelStore(lambda: [source("demo-keyphrases", True)], 1)
    store.load_all()
    assert store.find("keyphrases", "demo-keyphrases").name == "demo-keyphrases"
    with pytest.raises(HTTPException, match="Only the demo's keyphrases model is served"):
        store.find("keyphrases", None)
    store._refresh([source("demo-keyphrases", True), source("news", True)])
    assert store.find("keyphrases", None).name == "news"
    store._refresh([source("demo-keyphrases", False)])
    assert store.find("keyphrases", None).name == "demo-keyphrases"
    store._refresh([source("demo-keyphrases", False), source("news", False)])
    assert store.find("keyphrases", None).name == "news"


def test_the_threads_that_load_and_run_a_model_end_when_idle(monkeypatch):
    monkeypatch.setattr("silversmith.server.batching._IDLE_SECONDS", 0.05)
    store = ModelStore(
        lambda: [ModelSource("a", int, lambda: LoadedModel("keyphrases", threading.current_thread(), 1))], 1
    )
    store.load_all()
    batcher = store.find("keyphrases", None)

    async def ask_and_rest():
        work = Work(lambda predictor, items: [threading.current_thread()])
        for _ in range(2):
            (thread,), _ = await batcher.ask(work, ["a"])
            await asyncio.sleep(0.5)
            assert not thread.is_alive()

    ThreadPoolExecutor().submit(asyncio.run, ask_and_rest()).result()
    assert not batcher.loaded.predictor.is_alive()


def test_an_old_version_is_freed_though_a_batch_held_it_during_the_change(monkeypatch):
    class Predictor:
        def __init__(self):
            self.cycle = self

    monkeypatch.setattr("silversmith.server.model_store._POLL_SECONDS", 0.01)
    monkeypatch.setattr("silversmith.server.model_store._TIDY_SECONDS", 0.01)
    stamps, freed = [1], threading.Event()
    source = ModelSource(
        "a", lambda: stamps[-1], lambda: LoadedModel("test", Predictor(), stamps[-1], stamps[-1])
    )
    store = ModelStore(lambda: [source], 1)
    store.load_all()
    held = store.served[source.label].loaded.predictor
    weakref.finalize(held, freed.set)
    stamps.append(2)
    store._refresh([source])
    del held
    store.watch()
    assert freed.wait(30)
    store.close()


def test_memory_is_given_back_though_new_versions_never_stop_coming(monkeypatch):
    monkeypatch.setattr("silversmith.server.model_store._POLL_SECONDS", 0.01)
    monkeypatch.setattr("silversmith.server.model_store._TIDY_SECONDS", 0.5)
    store = ModelStore(lambda: [ModelSource("a", time.monotonic, lambda: LoadedModel("test", None, 1))], 1)
    store.load_all()
    stopped = threading.Event()
    monkeypatch.setattr("silversmith.server.model_store._trim_memory", stopped.set)
    store.watch()
    assert stopped.wait(30)
    store.close()


def test_closing_waits_for_a_load_in_progress(monkeypatch):
    def load():
        loading.set()
        time.sleep(0.2)
        return LoadedModel("test", None, 1, release=released.set)

    monkeypatch.setattr("silversmith.server.model_store._POLL_SECONDS", 0.01)
    loading, released, threads = threading.Event(), threading.Event(), set(threading.enumerate())
    store = ModelStore(lambda: [ModelSource("a", int, load)], 1)
    store.watch()
    assert loading.wait(30)
    store.close()
    assert released.is_set()
    assert set(threading.enumerate()) <= threads


def test_a_newcomer_takes_no_clients_and_a_model_that_is_deleted_or_made_again_is_followed():
    def source(name, stamp):
        return ModelSource(name, lambda: stamp, lambda: LoadedModel("keyphrases", stamp, 1, stamp))

    store = ModelStore(lambda: [source("news", "old")], 1)
    store.load_all()
    store._refresh([source("news", "new"), source("keyphrases", "other")])
    assert store.find("keyphrases", None).loaded.predictor == "new"
    store._refresh([source("keyphrases", "other")])
    assert [model["name"] for model in store.listed()["models"]] == [store.find("keyphrases", None).name]


def built_in_source(load=lambda: LoadedModel("keyphrases", None, "built-in", "built-in"), **flags):
    flags = {"is_discovered": True, "is_on_demand": True} | flags
    return ModelSource("keyphrases", lambda: "built-in", load, **flags)


def trained_source(name, is_discovered=True):
    return ModelSource(name, int, lambda: LoadedModel("keyphrases", None, 1, 0), is_discovered=is_discovered)


def test_a_built_in_model_is_loaded_at_the_start_only_if_there_is_nothing_else():
    alone = ModelStore(lambda: [built_in_source()], 1)
    alone.load_all()
    assert alone.find("keyphrases", None).loaded.version == "built-in"

    store = ModelStore(lambda: [trained_source("demo-keyphrases"), built_in_source()], 1)
    store.load_all()
    listed = [(model["name"], model["default"], model["loaded"]) for model in store.listed()["models"]]
    assert listed == [("demo-keyphrases", False, True), ("keyphrases", True, False)]
    store.load_on_demand("keyphrases")
    assert (store.awaiting_demand(), store.find("keyphrases", None).loaded.version) == ([], "built-in")
    store._refresh([trained_source("demo-keyphrases"), trained_source("news")])
    assert store.find("keyphrases", None).name == "news"


def test_a_built_in_model_that_cannot_be_fetched_fails_only_its_own_requests():
    def load():
        tries.append(1)
        raise SilversmithError("No connection.")

    tries, sources = [], [trained_source("demo-keyphrases"), built_in_source(load)]
    store = ModelStore(lambda: sources, 1)
    store.load_all()
    for _ in range(2):
        with pytest.raises(HTTPException, match="503: No connection"):
            store.load_on_demand("keyphrases")
    assert (tries, store._refresh(sources)) == ([1], {})


def test_a_named_model_that_loses_its_champion_is_not_swapped_for_the_built_in_one():
    store = ModelStore(lambda: [trained_source("keyphrases", is_discovered=False)], 1)
    store.load_all()
    store._refresh([built_in_source(is_discovered=False, is_on_demand=False)])
    assert [(model["version"], model["withdrawn"]) for model in store.listed()["models"]] == [(1, True)]
