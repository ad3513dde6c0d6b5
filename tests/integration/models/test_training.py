import math
import subprocess
import sys
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil
import pyarrow as pa
import pytest
import torch

from silversmith import SilversmithError
from silversmith.flows.configs.retrieval import TrainConfig as RetrievalConfig
from silversmith.infra.engine.shards import write_shard
from silversmith.models.training import launch
from silversmith.models.training.attention import LeanAttention
from silversmith.models.training.batches import stream_batches
from silversmith.models.training.launch import fit
from silversmith.models.training.loop import learning_rate_factor
from steps import Line, Pairs, schedule

SCHEDULE = schedule()


def objective(line, validate=None):
    return line.objective(validate)


@pytest.fixture
def shards(tmp_path):
    tables = [
        pa.table({"x": [n / 320 for n in range(at, 320, 4)], "length": range(at, 320, 4)}) for at in range(4)
    ]
    return [write_shard(str(tmp_path / f"{at}.parquet"), table) for at, table in enumerate(tables)]


@pytest.fixture
def checkpoint(tmp_path):
    return str(tmp_path / "checkpoint.pt")


def test_an_epoch_has_each_row_once_in_batches_of_like_length(shards):
    batches = [[row["length"] for row in batch] for batch in islice(stream_batches(shards, 8, seed=0), 40)]
    assert sorted(length for batch in batches for length in batch) == list(range(320))
    assert max(max(batch) - min(batch) for batch in batches) < 50


def test_training_learns(shards, checkpoint):
    history = fit(objective(line := Line()), shards, SCHEDULE, checkpoint)
    assert (history.steps, history.examples) == (80, 640)
    assert line.slope.item() == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize("wanted", [True, False])
@pytest.mark.parametrize("is_native", [True, False])
def test_a_cpu_trains_in_bfloat16_only_if_it_is_native(shards, checkpoint, monkeypatch, wanted, is_native):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": is_native})
    line, halved = Line(), set()
    line.register_forward_hook(lambda *_: halved.add(torch.is_autocast_enabled("cpu")))
    fit(objective(line), shards, schedule(bfloat16=wanted, max_steps=2), checkpoint)
    assert halved == {wanted and is_native}


def test_accumulation_takes_fewer_steps_over_the_same_examples(shards, checkpoint):
    history = fit(objective(Line()), shards, schedule(accumulation=4), checkpoint)
    assert (history.steps, history.examples) == (20, 640)


@pytest.mark.parametrize(
    ("scores", "best"),
    [
        ([0, 1, 5, 2, 3], 2),
        ([9, 1, 5, 2, 3], 0),
        ([5, 1, 5, 2, 3], 2),
        ([5, 9, math.nan, 2, 3], 1),
        ([math.nan, 1, 5, 2, 3], 2),
    ],
)
def test_the_best_checkpoint_is_kept_even_if_it_is_the_untrained_start(shards, checkpoint, scores, best):
    line, seen = Line(), []
    history = fit(
        objective(line, lambda: seen.append(line.slope.item()) or scores[len(seen) - 1]),
        shards,
        SCHEDULE,
        checkpoint,
    )
    assert (history.best_step, line.slope.item()) == (20 * best, seen[best])


def test_a_resumed_run_ends_as_an_undisturbed_one(shards, checkpoint):
    def crash(share):
        if share > 0.6:
            raise KeyboardInterrupt

    whole = fit(objective(undisturbed := Line(0.2)), shards, SCHEDULE, f"{checkpoint}.other")
    with pytest.raises(KeyboardInterrupt):
        fit(objective(Line(0.2)), shards, SCHEDULE, checkpoint, progress=crash)
    shares = []
    again = fit(objective(resumed := Line(0.2)), shards, SCHEDULE, checkpoint, progress=shares.append)
    assert shares[0] == 41 / 80
    assert (again.losses, resumed.slope.item()) == (whole.losses, undisturbed.slope.item())


def test_max_minutes_becomes_a_step_count_that_ends_in_time(shards, checkpoint, monkeypatch):
    line, clock = Line(), [0.0]
    line.register_forward_hook(
        lambda _, inputs, __: clock.append(clock[-1] + 2 * inputs[0]["x"].mean().item())
    )
    monkeypatch.setattr(time, "monotonic", lambda: clock[-1])
    history = fit(objective(line), shards, schedule(epochs=100, max_minutes=2), checkpoint)
    assert 90 < history.steps == history.planned_steps
    assert history.seconds <= 120


def test_the_learning_rate_rises_then_falls_over_any_number_of_steps():
    for steps in (1, 2, 100):
        factors = [learning_rate_factor(step, steps, 0.06) for step in range(steps)]
        assert 0 < min(factors) <= max(factors) == 1
    assert factors[0] < 0.2
    assert factors[-1] < 0.02


def test_a_diverging_loss_is_an_error(shards, checkpoint):
    with pytest.raises(SilversmithError, match="--learning-rate"):
        fit(objective(Line()), shards, schedule(learning_rate=1e30), checkpoint)


def test_a_damaged_checkpoint_is_named(shards, checkpoint):
    fit(objective(Line()), shards, SCHEDULE, checkpoint)
    Path(checkpoint).write_bytes(Path(checkpoint).read_bytes()[:3000])
    with pytest.raises(SilversmithError, match=r"checkpoint\.pt is damaged"):
        fit(objective(Line()), shards, SCHEDULE, checkpoint)


def test_two_processes_share_each_batch_resume_and_listen_only_on_loopback(shards, checkpoint, tmp_path):
    addresses, shares = set(), []

    def watch(share):
        shares.append(share)
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if "accelerate" in (command := " ".join(process.cmdline())) or "training.launch" in command:
                    addresses.update(
                        one.laddr.ip for one in process.net_connections() if one.status == "LISTEN"
                    )

    together, marker = schedule(accumulation=2, epochs=4), str(tmp_path / "died")
    alone = fit(objective(one := Line()), shards, together, f"{checkpoint}.other")
    with pytest.raises(RuntimeError):
        fit(objective(Line(marker=marker)), shards, together, checkpoint, processes=2, progress=watch)
    shares.clear()
    resumed = fit(objective(two := Line()), shards, together, checkpoint, processes=2, progress=watch)
    assert (shares[0], resumed.examples, resumed.losses) == (
        41 / 80,
        alone.examples,
        pytest.approx(alone.losses, rel=1e-4),
    )
    assert two.slope.item() == pytest.approx(one.slope.item())
    assert addresses == {"127.0.0.1"}


def test_negatives_come_from_the_whole_batch_over_processes_and_a_full_gpu_splits_it(
    shards, checkpoint, caplog
):
    """The last batch of an epoch has one row, which leaves a process with none."""
    shards = [write_shard(f"{checkpoint}.parquet", shards[0].table()[:23])]
    settings = schedule(batch_size=11, epochs=3)
    whole = fit((one := Pairs()).objective(), shards, settings, f"{checkpoint}.other")
    parted = fit((two := Pairs(room=3)).objective(), shards, settings, checkpoint, processes=2)
    assert parted.losses == pytest.approx(whole.losses, rel=1e-4)
    torch.testing.assert_close(two.layer.weight, one.layer.weight, rtol=1e-3, atol=1e-4)
    assert "goes on with --splits 2" in caplog.text


def test_a_gpu_with_no_room_for_one_row_is_an_error(shards, checkpoint, monkeypatch):
    monkeypatch.setattr(launch, "_fit_in_subprocesses", lambda *given: torch.OutOfMemoryError())
    with pytest.raises(SilversmithError, match="too little memory"):
        fit(Pairs().objective(), shards, SCHEDULE, checkpoint, processes=2)


def test_a_split_contrastive_batch_has_the_same_dropout_in_both_passes(shards, checkpoint):
    pairs, outputs = Pairs(), []
    pairs.layer.register_forward_hook(lambda _, __, output: outputs.append(torch.dropout(output, 0.5, True)))
    fit(pairs.objective(), shards, schedule(splits=2, max_steps=1), checkpoint)
    assert [torch.equal(outputs[0], other) for other in outputs[1:]] == [False, True, False]


def test_validation_comes_every_so_many_steps_and_at_the_end(shards, checkpoint):
    history = fit(objective(Line()), shards, schedule(validation_steps=30), checkpoint)
    assert list(history.validation) == [0, 30, 60, 80]
    assert RetrievalConfig(papers=["a"], profile="paper").validation_steps == 2000


@pytest.mark.parametrize(
    "mask", [None, torch.arange(6) < 4, torch.arange(6.0)], ids=["none", "bool", "float"]
)
def test_lean_attention_drops_the_stated_share_and_is_torchs_on_average(mask):
    torch.manual_seed(0)
    query, key = torch.randn(2, 1, 1, 6, 6).expand(2, 2, 4000, 6, 6).clone().requires_grad_()
    value, mask = torch.eye(6).expand(2, 4000, 6, 6), None if mask is None else mask[None]
    plain = torch.nn.functional.scaled_dot_product_attention(query, key, value, mask)
    with LeanAttention():
        ours = torch.nn.functional.scaled_dot_product_attention(
            query, key, value, attn_mask=mask, dropout_p=0.1
        )
    is_kept = ours != 0
    assert is_kept[plain > 0].float().mean().item() == pytest.approx(0.9, abs=0.005)
    torch.testing.assert_close(ours, expected := plain * is_kept / 0.9)
    torch.testing.assert_close(*(torch.autograd.grad(one.square().sum(), query) for one in (ours, expected)))


def test_lean_attention_over_short_texts_in_bfloat16_is_torchs():
    torch.manual_seed(0)
    inputs = (*torch.randn(3, 2, 4, 6, 8, dtype=torch.bfloat16), torch.arange(6)[None] < 4)
    with LeanAttention():
        ours = torch.nn.functional.scaled_dot_product_attention(*inputs)
    torch.testing.assert_close(
        ours, torch.nn.functional.scaled_dot_product_attention(*inputs), atol=0.03, rtol=0
    )


def test_training_needs_no_part_of_the_platform():
    code = "import sys, silversmith.models.training.launch\n"
    code += "print({'prefect', 'dask', 'mlflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_checkpoint_resumes_on_a_python_whose_tar_files_have_no_filter(shards, checkpoint, monkeypatch):
    """Debian 12 has Python 3.11.2, and `filter` came with 3.11.4."""
    fit(objective(first := Line()), shards, SCHEDULE, checkpoint)
    monkeypatch.setattr("tarfile.TarFile.extractall", lambda self, path=".", members=None: None)
    fit(objective(resumed := Line()), shards, SCHEDULE, checkpoint)
    assert (resumed.slope.item(), resumed.steps < first.steps) == (first.slope.item(), True)
