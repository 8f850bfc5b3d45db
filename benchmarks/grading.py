"""The time to grade a class, beside the time to start as many kernels and import torch in each.

    python -m benchmarks.grading [--students 24] [--rounds 3] [--chapter 07]

Both run as commands, with the same number of kernels at once. The class is the chapter's solutions
notebook; every other student leaves one answer wrong, so that the mistakes are searched too.
"""

import argparse
import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.common import hardware, interleaved, markdown_table, seconds
from t2l.grading.classroom import kernel

SOLUTIONS = Path(__file__).resolve().parents[1] / "solutions"


async def start_kernels(count: int, jobs: int) -> None:
    turn = asyncio.Semaphore(jobs)

    async def one() -> None:
        async with turn:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                async with kernel.started(Path(folder).resolve()) as client:
                    await kernel.execute(client, "import torch")

    await asyncio.gather(*(one() for _ in range(count)))


def write_class(folder: Path, solutions: Path, students: int) -> None:
    text = solutions.read_text(encoding="utf-8")
    blocks = [block.start() for block in re.finditer("# BEGIN SOLUTION", text)]
    for student in range(students):
        at = blocks[student // 2 % len(blocks)]
        mistake = "return None  " if student % 2 else ""
        (folder / f"{student}.ipynb").write_text(text[:at] + mistake + text[at:], encoding="utf-8")


def grade_class(folder: Path, jobs: int) -> None:
    with tempfile.TemporaryDirectory() as out:
        options = ["--json", "--out", out, "--jobs", str(jobs)]
        printed = subprocess.check_output([sys.executable, "-m", "t2l", "grade", folder, *options])
    for result in json.loads(printed):
        flawless = int(Path(result["file"]).stem) % 2 == 0
        assert result["status"] == "graded", result
        assert (result["score"] == result["max_score"]) == flawless, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, default=24)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="kernels at once")
    parser.add_argument("--chapter", default="07")
    parser.add_argument("--kernels-only", action="store_true", help="be the baseline, once")
    args = parser.parse_args()
    if min(args.students, args.rounds, args.jobs) < 1:
        parser.error("--students, --rounds and --jobs must be 1 or more")
    if args.kernels_only:
        asyncio.run(start_kernels(args.students, args.jobs))
        return
    solutions = next(SOLUTIONS.glob(f"{args.chapter.zfill(2)}-*.ipynb"), None)
    if solutions is None:
        parser.error(f"there is no chapter {args.chapter}")

    baseline = [sys.executable, "-m", "benchmarks.grading", *sys.argv[1:], "--kernels-only"]
    with tempfile.TemporaryDirectory() as folder:
        write_class(Path(folder), solutions, args.students)
        jobs: dict[str, Callable[[], object]] = {
            "Start the kernels and import torch": partial(subprocess.check_call, baseline),
            "`t2l grade --out`": partial(grade_class, Path(folder), args.jobs),
        }
        times = interleaved(
            {name: partial(seconds, job) for name, job in jobs.items()}, args.rounds
        )
    medians = {name: statistics.median(taken) for name, taken in times.items()}
    floor = next(iter(medians.values()))
    rows = [
        [name, f"{m:.1f}", f"{min(times[name]):.1f}–{max(times[name]):.1f}", f"{m / floor:.2f}"]
        for name, m in medians.items()
    ]
    print(
        f"{args.students} submissions of {solutions.stem}, {args.jobs} at once; "
        f"medians of {args.rounds} rounds.\n"
    )
    print(markdown_table(["Job", "Seconds", "Range", "Time / kernels"], rows), end="\n\n")
    print(hardware())


if __name__ == "__main__":
    main()
