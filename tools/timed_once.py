"""For runs of the chapters whose timings nobody reads: each job is timed by a single call."""

from collections.abc import Callable
from functools import wraps
from time import perf_counter


def install() -> None:
    from t2l import measure

    @wraps(measure.median_seconds)  # chapter 13 shows its source
    def seconds(job: Callable[[], object], device: object, rounds: int = 5) -> float:
        start = perf_counter()
        job()
        return perf_counter() - start

    vars(measure)["median_seconds"] = seconds
