"""How long a call takes on a device. A GPU works in the background, so the clock waits for it."""

import statistics
from collections.abc import Callable
from time import perf_counter

import torch

from t2l.errors import Refusal
from t2l.text.messages import say

__all__ = ["median_seconds"]

SHORTEST = 0.002  # seconds. A quicker job is timed several calls at a time.


def median_seconds(job: Callable[[], object], device: torch.device | str, rounds: int = 5) -> float:
    """The median time of one call of `job` over some rounds, after a call to warm up."""
    if rounds < 1:
        raise Refusal(say("rounds is {value}. A median needs at least 1.", value=rounds))
    device = torch.device(device)

    def clock() -> float:
        if device.type != "cpu":
            torch.accelerator.synchronize(device)  # wait for all the work sent so far
        return perf_counter()

    job()  # a first call also pays for allocating memory and choosing a kernel
    calls, times = 1, list[float]()
    while len(times) < rounds:
        start = clock()
        for _ in range(calls):
            job()
        elapsed = clock() - start
        if elapsed < SHORTEST and not times:
            calls *= 4
        else:
            times.append(elapsed / calls)
    return statistics.median(times)
