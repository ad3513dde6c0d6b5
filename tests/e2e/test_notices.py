"""What a webhook is told, and which runs may end with nothing to do."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from prefect import get_client
from prefect.events.schemas.automations import AutomationCore

import webhook
from silversmith import SilversmithError
from silversmith.flows.configs.retrieval import SampleConfig
from silversmith.flows.retrieval import sample
from silversmith.flows.runtime import notifications, session
from silversmith.flows.runtime.outcome import Outcome
from silversmith.infra import settings, storage
from silversmith.tasks.common.config import FlowConfig

RAW, ESCAPED = "<!channel> R&D <a|b>", "&lt;!channel&gt; R&amp;D &lt;a|b&gt;"


@pytest.fixture
def notices(monkeypatch):
    with webhook.listening() as (url, received):
        monkeypatch.setenv("SILVERSMITH_WEBHOOK", url)
        yield received
    monkeypatch.delenv("SILVERSMITH_WEBHOOK")
    notifications.sync_with_webhook_setting()


@session.pipeline_flow("retrieval")
def fail(config: FlowConfig) -> Outcome:
    raise SilversmithError(RAW)


def test_a_champions_notice_is_escaped_for_slack(notices):
    notifications.announce_promotion("news", 1, RAW)
    assert [notice["text"] for notice in notices] == [ESCAPED]


def test_a_failures_notice_is_escaped_even_by_an_automation_from_an_earlier_release(client, notices):
    notifications.prepare()
    with get_client(sync_client=True) as prefect:
        (stored,) = prefect.read_automations_by_name("Silversmith: a run failed")
        ours = stored.actions[0].payload
        unescaped = ours.partition('"text"')[0] + '"text": {{ (run ~ " " ~ state ~ ": " ~ cause) | tojson }}}'
        stored.actions[0].payload = unescaped.replace('{"event"', '{"team": "nlp", "event"')
        earlier = AutomationCore(**stored.model_dump(exclude={"id", "owner_resource"}))
        prefect.update_automation(stored.id, earlier)
        with pytest.raises(SilversmithError):
            fail(FlowConfig())
        (mended,) = prefect.read_automations_by_name(stored.name)
    assert mended.actions[0].payload.replace('"team": "nlp", ', "") == ours
    (notice,) = notices
    assert notice["text"].endswith(ESCAPED)
    assert (notice["team"], notice["cause"].endswith(RAW)) == ("nlp", True)


@pytest.mark.parametrize("folder", ["retreival", "retrieval"])
def test_a_missing_input_folder_fails_a_run_from_python(client, folder):
    with pytest.raises(SilversmithError, match=f"There is no file or folder .*/inputs/{folder}"):
        sample(SampleConfig(papers=[f"storage://inputs/{folder}"], out="storage://outputs/sample"))


@pytest.mark.parametrize("store", ["local", "s3"])
def test_only_a_deployment_idles_and_only_on_its_own_empty_folder(store, request, tmp_path, monkeypatch):
    root = f"{request.getfixturevalue('s3')}/idle" if store == "s3" else str(tmp_path)
    monkeypatch.setenv("SILVERSMITH_STORAGE", root)

    def idles(*folders):
        return session._is_idle([settings.resolved(f"storage://inputs/{name}") for name in folders])

    assert not idles("treebank")
    monkeypatch.setattr(session, "is_deployed", lambda: True)
    assert idles("treebank")
    assert idles("treebank/")
    assert not any([idles("treebnak"), idles("factcheck/other"), idles("treebank", "treebnak"), idles()])
    storage.write_bytes(f"{root}/inputs/treebank/README.md", b"Put treebanks here.")
    assert idles("treebank")
    storage.write_bytes(f"{root}/inputs/treebank/a.conllu", b"")
    assert not idles("treebank")


def test_a_deployment_does_not_idle_in_a_mistyped_bucket(s3, monkeypatch):
    monkeypatch.setenv("SILVERSMITH_STORAGE", f"{s3}t/a")
    monkeypatch.setattr(session, "is_deployed", lambda: True)
    with pytest.raises(SilversmithError, match=f"{s3}t"):
        session._is_idle([settings.resolved("storage://inputs/treebank")])


def test_notices_are_set_up_where_an_event_loop_is_running(notices):
    async def in_a_notebook():
        notifications.announce_promotion("news", 1, "Promoted.")

    ThreadPoolExecutor().submit(asyncio.run, in_a_notebook()).result()
    assert [notice["text"] for notice in notices] == ["Promoted."]
