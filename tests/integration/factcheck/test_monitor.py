"""`monitor` checks each answer once, and tells when more of them fail. The texts are model-written."""

import json

import pytest

import samples
import webhook
from silversmith import SilversmithError
from silversmith.flows.factcheck import MonitorConfig, monitor
from silversmith.flows.runtime import notifications
from silversmith.infra.tracking import runs


def answers(count, failing=0, app="<a>"):
    """By rule, an answer with no source fails, and a greeting passes."""
    claims = [("", "The ferry left at noon.")] * failing + [("It rained.", "I hope this helps!")] * count
    return [{"text": text, "claim": claim, "app": app} for text, claim in claims[:count]]


@pytest.fixture
def config(trained, tmp_path):
    (tmp_path / "logs").mkdir()
    return MonitorConfig(logs=[str(tmp_path / "logs")], out=str(tmp_path / "out"), by=["app"])


def test_only_new_answers_are_checked_and_a_rise_is_sent(config, tmp_path, monkeypatch):
    log = tmp_path / "logs/app.jsonl"
    samples.write_jsonl(log, [*answers(40, 2), {"text": "It rained.", "claim": "", "app": "b"}])
    assert (first := monitor(config)).metrics["claims"] == 40
    assert "no earlier run" in first.summary

    # The log is rotated, and the new file repeats some answers.
    log.rename(tmp_path / "logs/app.1.jsonl")
    samples.write_jsonl(log, answers(20, 1))
    with webhook.listening() as (url, notices):
        monkeypatch.setenv("SILVERSMITH_WEBHOOK", url)
        steady = monitor(config)
        samples.write_jsonl(log, [*answers(20, 1), *answers(30, 20)])
        risen = monitor(config)
        monkeypatch.delenv("SILVERSMITH_WEBHOOK")
    notifications.sync_with_webhook_setting()
    assert [(each.metrics["claims"], each.metrics["rises"]) for each in (steady, risen)] == [(20, 0), (30, 2)]
    assert [notice["event"] for notice in notices] == ["rise"]
    assert "The failure rate of app = &lt;a&gt; rose from 5.0%" in notices[0]["text"]
    logged = runs.connect().get_run(risen.run_id).data.metrics
    assert [rate for name, rate in logged.items() if name.startswith("failure_rate/app/")] == [20 / 30]

    assert monitor(config).metrics["claims"] == 0
    assert len(samples.read_jsonl(tmp_path / "out/verdicts.jsonl")) == 30
    assert len(list(tmp_path.glob("out/runs/*/review.html"))) == 3


def test_a_stricter_checker_is_no_rise(config, tmp_path):
    rows = [row | {"app": "a"} for row in samples.labelled(30)]
    samples.write_jsonl(tmp_path / "logs/1.jsonl", rows[:30])
    lenient = monitor(config, threshold=0)
    samples.write_jsonl(tmp_path / "logs/2.jsonl", rows[30:])
    strict = monitor(config, threshold=1)
    assert (lenient.metrics["failure_rate"], strict.metrics["failure_rate"], strict.metrics["rises"]) == (
        0,
        1,
        0,
    )

    (tmp_path / "out/history.json").write_text(json.dumps(["mine"]))
    with pytest.raises(SilversmithError, match="is not the history of `monitor`"):
        monitor(config)


def test_a_record_is_known_by_all_of_itself_and_not_by_its_place(config, tmp_path):
    def night(*days):
        rows = [row | {"id": f"2026-03-0{day}T10:00:00"} for day in days for row in answers(2, 1)]
        samples.write_jsonl(tmp_path / "logs/app.jsonl", rows)
        return monitor(config).metrics["claims"]

    assert [night(1, 2), night(3, 2)] == [4, 2]
