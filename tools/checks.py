"""The parts of `python run.py test`."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path

from tools import ROOT, Stop
from tools.environment import OURS, Python

Steps = Iterator[tuple[str, int]]  # each step's name and exit status
Results = list[tuple[str, int, float]]  # the same, and its seconds

# The longest first. mypy can use only one core, so it must not be the last to run.
PARTS = ("site", "system", "notebooks", "lint", "unit")
REPORT = ROOT / "_build" / "notebook-report.md"
WORKERS = str(min(os.cpu_count() or 1, 4))
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}  # the workers fill the cores
QUICK_START = ROOT / "tools" / "quick_start"
QUICK = {
    "PYTHONDONTWRITEBYTECODE": "",  # or hundreds of processes each compile the same files
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # Linux gives large tensors huge pages
}
PROGRESS_SECONDS = 30


def _actionlint() -> int:
    if tool := shutil.which("actionlint"):
        return subprocess.run([tool, *(ROOT / ".github" / "workflows").glob("*.yml")]).returncode
    print("NOT CHECKED: the workflow, since actionlint is not on PATH.")
    return 0


def _progress(logs: dict[str, Path]) -> str:
    """Each part that is running, with the last percentage that pytest has printed for it."""
    said = []
    for part, log in logs.items():
        if log.exists():
            shares = re.findall(r"\[ *(\d+%)\]", log.read_text("utf-8", errors="replace"))
            said.append(" ".join([part, *shares[-1:]]))
    return ", ".join(said)


@dataclass(frozen=True)
class Checks:
    python: Python
    device: str  # of the notebooks

    def _run_quickly(self, module: str, *arguments: str, **variables: str) -> int:
        """A run on a GPU keeps Python's own collection of garbage, since its peaks are reported."""
        paths = self.python.paths + ((QUICK_START,) if self.device == "cpu" else ())
        return replace(self.python, paths=paths).run(module, *arguments, **QUICK, **variables)

    def _pytest(self, *arguments: str, spread: str = "loadfile", **variables: str) -> int:
        """Side by side, but not on a GPU, whose memory is one notebook's, nor without xdist."""
        on_gpu = variables.get("T2L_DEVICE") == "cuda"
        if self.python == OURS and not on_gpu:
            # By default xdist starts last with the files of fewest tests, which are the slowest.
            arguments = ("-n", WORKERS, "--dist", spread, "--no-loadscope-reorder", *arguments)
            variables |= ONE_THREAD
        return self._run_quickly("pytest", "-q", "-rsfE", *arguments, **variables)

    def lint(self) -> Steps:
        run = self.python.run
        yield "ruff", run("ruff", "check", ".")
        yield "ruff format", run("ruff", "format", "--check", ".")
        yield "mypy", run("mypy")
        yield "deno lint", run("deno", "lint", DENO_NO_UPDATE_CHECK="1")
        yield "deno fmt", run("deno", "fmt", "--check", DENO_NO_UPDATE_CHECK="1")
        yield "actionlint", _actionlint()

    def unit(self) -> Steps:
        yield "unit tests", self._pytest("tests/unit")

    def system(self) -> Steps:
        yield "system tests", self._pytest("tests/system")

    def notebooks(self) -> Steps:
        options = ["--nbval", "-p", "tools.notebook_report", "chapters", "solutions", "exercises"]
        if self.device == "cpu" and sys.platform == "linux":
            options += ["-p", "tools.warm_kernels"]
        yield "notebooks", self._pytest(*options, T2L_DEVICE=self.device)

    def site(self) -> Steps:
        failed = self._run_quickly("tools.site", "--strict")
        yield "site build", failed
        if not failed:
            built = str(ROOT / "_build" / "html")
            yield "browser tests", self._pytest("tests/site", spread="worksteal", T2L_SITE=built)

    def _results(self, part: str) -> Results:
        """Run one part, and give each step's name, exit status and seconds."""
        results, start = [], time.monotonic()
        for step, status in getattr(self, part)():
            results.append((step, status, time.monotonic() - start))
            start = time.monotonic()
        return results

    def _results_in_one_piece(self, part: str, log: Path) -> Results:
        """The same, with its output kept until the end, so that two parts' lines do not mix."""
        with log.open("w", encoding="utf-8") as output:
            return replace(self, python=replace(self.python, output=output))._results(part)

    def _every_part(self) -> Results:
        """Two at once, so that no core is idle while one builds, waits or winds down."""
        results: Results = []
        start, lanes = time.monotonic(), 1 if self.device == "cuda" else 2
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(lanes) as pool:
            logs = {part: Path(folder, part) for part in PARTS}
            left = {
                pool.submit(self._results_in_one_piece, *pair): pair[0] for pair in logs.items()
            }
            try:
                while left:
                    for job in wait(left, PROGRESS_SECONDS, FIRST_COMPLETED).done:
                        part = left.pop(job)
                        results += job.result()
                        print(
                            f"\n=== {part}\n{logs.pop(part).read_text('utf-8', errors='replace')}"
                        )
                    if running := _progress(logs):
                        print(f"{time.monotonic() - start:.0f} s: {running}")
            finally:
                pool.shutdown(cancel_futures=True)  # after Ctrl+C, no further part starts
        return results

    def run(self, only: str | None) -> int:
        start = time.monotonic()
        # A GPU that cannot be used is said at once, not after the parts that need none.
        starts_report = only in (None, "notebooks") or self.device == "cuda"
        if starts_report and self._run_quickly("tools.notebook_report", T2L_DEVICE=self.device):
            raise Stop(f"the notebooks cannot run on {self.device}; the message above says why.")
        if only != "lint":
            self._run_quickly("tools.reference")
        results = self._results(only) if only else self._every_part()
        print()
        for step, status, seconds in results:
            print(f"{'FAILED' if status else 'ok':7}{step} ({seconds:.0f} s)")
        print(f"{time.monotonic() - start:.0f} s in all.")
        if starts_report:
            print(f"The notebooks' report is in {REPORT}")
        return int(any(status for _, status, _ in results))
