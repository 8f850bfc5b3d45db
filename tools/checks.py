"""The parts of `python run.py test`."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass

from tools import ROOT, Stop
from tools.environment import OURS, Python

Steps = Iterator[tuple[str, int]]  # each step's name and exit status

PARTS = ("lint", "unit", "system", "notebooks", "site")
REPORT = ROOT / "_build" / "notebook-report.md"
LLAMA_STYLE = "HuggingFaceTB/SmolLM2-135M-Instruct"
WORKERS = str(min(os.cpu_count() or 1, 4))
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}  # the workers fill the cores

PARAGRAPH = (
    'The ferry was late again, so we bought two coffees for $5 and $6 and waited. "It never '
    'comes before the rain," said the woman at the kiosk, who had watched it for thirty years.\n'
    "Somebody had chalked <b>NO REFUNDS</b> on the wall 😀. When at last the boat came round "
    "the point, the whole queue stood up at once, and the gulls went off to look for"
)


def _actionlint() -> int:
    if tool := shutil.which("actionlint"):
        return subprocess.run([tool, *(ROOT / ".github" / "workflows").glob("*.yml")]).returncode
    print("NOT CHECKED: the workflow, since actionlint is not on PATH.")
    return 0


@dataclass(frozen=True)
class Checks:
    python: Python
    device: str  # of the notebooks

    def _pytest(self, *arguments: str, spread: str = "loadfile", **variables: str) -> int:
        """Side by side, but not on a GPU, whose memory is one notebook's, nor without xdist."""
        on_gpu = variables.get("T2L_DEVICE") == "cuda"
        if self.python == OURS and not on_gpu:
            # By default xdist starts last with the files of fewest tests, which are the slowest.
            arguments = ("-n", WORKERS, "--dist", spread, "--no-loadscope-reorder", *arguments)
            variables |= ONE_THREAD
        return self.python.run("pytest", "-q", "-rsfE", *arguments, **variables)

    def lint(self) -> Steps:
        run = self.python.run
        yield "ruff", run("ruff", "check", ".")
        yield "ruff format", run("ruff", "format", "--check", ".")
        yield "mypy", run("mypy")
        yield "deno lint", run("deno", "lint", DENO_NO_UPDATE_CHECK="1")
        yield "deno fmt", run("deno", "fmt", "--check", DENO_NO_UPDATE_CHECK="1")
        yield "actionlint", _actionlint()

    def unit(self) -> Steps:
        self.python.run("tools.reference")
        yield "unit tests", self._pytest("tests/unit")

    def system(self) -> Steps:
        yield "system tests", self._pytest("tests/system")
        another = {"T2L_MODEL": LLAMA_STYLE, "T2L_TEXT": PARAGRAPH}
        yield "chapters on a Llama-style model", self._pytest("--nbval", "chapters", **another)

    def _nbval(self, title: str, *folders: str, **variables: str) -> tuple[str, int]:
        options = ["--nbval", "-p", "tools.notebook_report", *folders]
        return title, self._pytest(*options, T2L_DEVICE=self.device, T2L_REPORT=title, **variables)

    def notebooks(self) -> Steps:
        everything = ("chapters", "solutions", "exercises")
        has_model = self.python.run("tools.reference", "--required") == 0
        if has_model:
            yield self._nbval("notebooks", *everything)
        with tempfile.TemporaryDirectory() as empty:
            offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": empty, "HF_HUB_CACHE": empty}
            title, folders = ("chapters", ("chapters",)) if has_model else ("notebooks", everything)
            yield self._nbval(f"{title} with no network", *folders, T2L_MODEL="", **offline)
        print(f"The report is in {REPORT}")

    def site(self) -> Steps:
        failed = self.python.run("tools.site", "--strict")
        yield "site build", failed
        if not failed:
            built = str(ROOT / "_build" / "html")
            yield "browser tests", self._pytest("tests/site", spread="worksteal", T2L_SITE=built)

    def run(self, only: str | None) -> int:
        # A GPU that cannot be used is said at once, not after the parts that need none.
        starts_report = only in (None, "notebooks") or self.device == "cuda"
        if starts_report and self.python.run("tools.notebook_report", T2L_DEVICE=self.device):
            raise Stop(f"the notebooks cannot run on {self.device}; the message above says why.")
        report, failed = [], False
        for part in [only] if only else PARTS:
            print(f"\n=== {part}")
            start = time.monotonic()
            for step, status in getattr(self, part)():
                seconds, start = time.monotonic() - start, time.monotonic()
                report.append(f"{'FAILED' if status else 'ok':7}{step} ({seconds:.0f} s)")
                failed |= bool(status)
        print("", *report, sep="\n")
        return int(failed)
