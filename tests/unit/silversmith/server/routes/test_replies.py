"""Encoding replies, and clients that disconnect."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from fastapi import HTTPException

from silversmith.server.batching import Batcher, LoadedModel, Work
from silversmith.server.routes import replies


def test_a_reply_holds_a_deeply_nested_field():
    nested = json.loads("[" * 600 + "]" * 600)
    assert json.loads(replies.reply({"field": nested}).body) == {"field": nested}


def test_a_reply_holds_numpys_scalars():
    scalars = [np.float64(0.25), np.float32(0.5), np.int64(3), np.str_("é")]
    assert json.loads(replies.reply({"field": scalars}).body) == {"field": [0.25, 0.5, 3, "é"]}


def test_a_request_whose_client_has_gone_gives_up_its_place():
    asked, batcher = [], Batcher("test", LoadedModel("test", None, 7), max_queue=1)
    work = Work(lambda predictor, items: asked.extend(items) or items)

    def request(patience):
        app = SimpleNamespace(
            state=SimpleNamespace(store=SimpleNamespace(awaiting_demand=list, find=lambda *given: batcher))
        )
        return SimpleNamespace(app=app, receive=lambda: asyncio.sleep(patience))

    async def leave_and_come_back():
        batcher._recent_requests = 2
        with pytest.raises(HTTPException, match="gone"):
            await replies.ask(request(0), "test", None, work, ["first"])
        return await replies.ask(request(60), "test", None, work, ["second"])

    assert ThreadPoolExecutor().submit(asyncio.run, leave_and_come_back()).result()[0] == asked == ["second"]
