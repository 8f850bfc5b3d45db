"""The test command's schedule, with made-up parts."""

import sys
import threading
from pathlib import Path

from tools import checks
from tools.environment import OURS, Python


def test_a_running_part_shows_how_far_it_is_and_each_is_printed_whole(monkeypatch, capsys):
    shown, progress = threading.Event(), checks._progress

    def watched(logs):
        if (said := progress(logs)) == "slow 60%":
            shown.set()
        return said

    class MadeUp(checks.Checks):
        def slow(self):
            print("... [ 30%]\n... [ 60%]", file=self.python.output, flush=True)
            assert shown.wait(60)
            print("1 failed", file=self.python.output)
            yield "slow tests", 1

        def quick(self):
            print("fine", file=self.python.output)
            yield "quick tests", 0

    monkeypatch.setattr(checks, "PARTS", ("slow", "quick"))
    monkeypatch.setattr(checks, "PROGRESS_SECONDS", 0.01)
    monkeypatch.setattr(checks, "_progress", watched)
    results = MadeUp(OURS, "cpu")._every_part()
    assert [result[:2] for result in results] == [("quick tests", 0), ("slow tests", 1)]
    printed = capsys.readouterr().out
    assert " s: slow 60%\n" in printed and "=== quick\nfine\n" in printed
    assert "=== slow\n... [ 30%]\n... [ 60%]\n1 failed\n" in printed


def test_only_a_run_on_the_cpu_collects_garbage_less_often(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    (tmp_path / "threshold.py").write_text("import gc; print(gc.get_threshold()[0])")
    with (tmp_path / "said").open("w") as said:
        python = Python(Path(sys.executable), (tmp_path,), said)
        python.run("threshold")
        for device in ("cuda", "cpu"):
            checks.Checks(python, device)._run_quickly("threshold")
    usual, on_gpu, on_cpu = map(int, (tmp_path / "said").read_text().split())
    assert usual == on_gpu < on_cpu
