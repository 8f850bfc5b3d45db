"""The timer, against a clock that the tests move themselves."""

import pytest
import torch

from t2l.errors import Refusal
from t2l.measure import timing


@pytest.fixture
def passed(monkeypatch):
    """The clock reads the sum of this list."""
    seconds = []
    monkeypatch.setattr(timing, "perf_counter", lambda: sum(seconds))
    return seconds


def test_neither_the_first_call_nor_one_slow_round_counts(passed):
    costs = iter([100, 2, 50, 3])
    assert timing.median_seconds(lambda: passed.append(next(costs)), "cpu", rounds=3) == 3


def test_a_quick_job_runs_many_times_a_round_and_gets_the_time_of_one(passed):
    assert timing.median_seconds(lambda: passed.append(2**-15), "cpu", rounds=2) == 2**-15
    assert sum(passed) > 2 * timing.SHORTEST


def test_work_queued_on_a_gpu_counts_and_earlier_work_does_not(passed, monkeypatch):
    queue = [1000]

    def synchronize(device):
        assert device == torch.device("cuda:1")
        passed.extend(queue)
        queue.clear()

    monkeypatch.setattr(torch.accelerator, "synchronize", synchronize)
    assert timing.median_seconds(lambda: queue.append(7), "cuda:1", rounds=1) == 7


def test_no_rounds_is_refused():
    with pytest.raises(Refusal, match="rounds is 0"):
        timing.median_seconds(lambda: None, "cpu", rounds=0)
