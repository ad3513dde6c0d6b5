"""A network takes only the cores that are free."""

import os
import subprocess
import sys

import pytest
import torch
from torch import nn

from silversmith.models.nn import threads
from silversmith.models.nn.inference import in_batches


def monitor_under(monkeypatch, load, cores=8, quota=8):
    """A monitor after a second in which other processes took so many cores."""
    samples = iter([(0.0, 100.0, cores), (1.0, 100.0 + load, cores)])
    monkeypatch.setattr(threads, "_load_of_others", lambda: next(samples))
    monkeypatch.setattr(threads, "_quota", lambda: quota)
    return threads.CoreMonitor()


@pytest.mark.parametrize(("load", "free"), [(0, 8), (0.2, 8), (0.6, 7), (1, 7), (5.5, 2), (8, 1)])
def test_cores_that_others_use_are_not_free(monkeypatch, load, free):
    assert monitor_under(monkeypatch, load).free_cores() == free


def test_a_quota_holds_on_an_idle_host(monkeypatch):
    assert monitor_under(monkeypatch, 0, cores=64, quota=2).free_cores() == 2


def test_the_load_counts_another_process():
    before = threads._load_of_others()[1]
    spin = "import time\nwhile time.process_time() < 0.5: pass"
    subprocess.run([sys.executable, "-c", spin], check=True)
    assert threads._load_of_others()[1] - before > 0.3


@pytest.mark.skipif(os.cpu_count() < 2, reason="torch has one thread")
def test_a_batch_runs_on_the_free_cores_and_gives_the_threads_back(monkeypatch):
    before, free = torch.get_num_threads(), iter([1, 2, 64])
    monkeypatch.setattr(threads._MONITOR, "free_cores", lambda: next(free))
    torch.set_num_threads(2)
    try:
        used = in_batches(nn.Linear(1, 1), [10**6] * 3, lambda batch: [torch.get_num_threads()])
        assert (used, torch.get_num_threads()) == ([1, 2, 2], 2)
    finally:
        torch.set_num_threads(before)
