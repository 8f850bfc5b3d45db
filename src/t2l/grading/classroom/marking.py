"""Grade submissions: decide what each is for, and run several at once."""

import asyncio
import re
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from t2l.grading import checks
from t2l.grading.classroom.sitting import Sitting
from t2l.grading.classroom.submissions import Submission
from t2l.grading.course.assignment import BOOK, Assignment
from t2l.grading.judge.limits import Limits
from t2l.grading.judge.verdict import NOT_STARTED, PASSED, WRONG, Mark, Verdict
from t2l.text.messages import listed, say

GRADED, UNREADABLE, UNRECOGNISED, FAILED = "graded", "unreadable", "unrecognised", "failed"


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    limits: Limits = field(default_factory=Limits)
    exercises: tuple[checks.Entry, ...] = ()  # by default, those of each notebook's own chapter
    course: Assignment = BOOK


@dataclass(frozen=True)
class Result:
    file: str
    sha256: str
    status: str
    notes: tuple[str, ...] = ()
    marks: tuple[Mark, ...] = ()

    @property
    def score(self) -> int | None:
        """None, and never 0, for a submission that could not be graded."""
        return sum(mark.score for mark in self.marks) if self.status == GRADED else None

    @property
    def max_score(self) -> int | None:
        return sum(mark.points for mark in self.marks) if self.status == GRADED else None


def best_marks(results: Sequence[Result]) -> dict[str, tuple[str, Mark]]:
    """For one person's notebooks: each exercise's best mark, with the file that earned it.

    Among equal marks it is the one in the file that has got furthest.
    """
    rank = [NOT_STARTED, WRONG, PASSED].index

    def furthest(result: Result) -> tuple[int, int]:
        return -sum(rank(mark.verdict.status) for mark in result.marks), len(result.file)

    best: dict[str, tuple[str, Mark]] = {}
    for result in sorted(results, key=furthest):
        for mark in result.marks:
            _, known = best.setdefault(mark.name, (result.file, mark))
            if rank(mark.verdict.status) > rank(known.verdict.status):
                best[mark.name] = result.file, mark
    return best


def exercises_of(submission: Submission) -> list[checks.Entry]:
    """All the exercises of the chapters that its title names, or else its checks or answers."""
    headings, code = "\n".join(submission.headings), "\n".join(submission.code.values())
    numbers = re.findall(r"(?m)^# (?:Exercises|Solutions) (\d\d?):", headings)
    chapters = {c for c in checks.CHAPTERS if int(c[:2]) in map(int, numbers)}
    for pattern in (r"t2l\.check\((\w+)\)", r"(?m)^(?:def|class) (\w+)"):
        names = set(re.findall(pattern, code))
        chapters = chapters or {e.chapter for e in checks.catalogue() if e.name in names}
    return [entry for entry in checks.catalogue() if entry.chapter in chapters]


async def _grade(submission: Submission, settings: Settings) -> Result:
    def result(status: str, *notes: str, marks: Sequence[Mark] = ()) -> Result:
        return Result(submission.file, submission.sha256, status, notes, tuple(marks))

    if submission.problem:
        return result(UNREADABLE, submission.problem)
    entries = settings.exercises or exercises_of(submission)
    if not entries:
        return result(UNRECOGNISED, say("It holds none of the book's exercises."))
    if submission.untouched:  # saves a learner the wait for chapters that are still to come
        return result(
            GRADED, marks=[Mark(*e, Verdict(NOT_STARTED, say("Not started."))) for e in entries]
        )
    sitting = Sitting(submission, [entry.name for entry in entries])
    reason = await sitting.run(settings.course, settings.seed, settings.limits)
    marks = [Mark(*e, sitting.verdict(e.name)) for e in entries if e.name in sitting.findings]
    if not reason:
        return result(GRADED, *sitting.notes(), marks=marks)
    passed = listed(mark.name for mark in marks if mark.verdict.status == PASSED)
    so_far = [say("These answers passed: {names}.", names=passed)] if passed else []
    return result(FAILED, reason, *so_far, *sitting.notes())


def grade(
    submissions: Sequence[Submission],
    settings: Settings,
    jobs: int,
    finished: Callable[[Result], object] = lambda result: None,
) -> list[Result]:
    """The results, in the submissions' order. `finished` gets each as soon as it is there.

    Ctrl+C, a termination or an error in `finished` ends every kernel first.
    """

    async def grade_one(submission: Submission, turn: asyncio.Semaphore) -> Result:
        async with turn:
            result = await _grade(submission, settings)
        finished(result)
        return result

    async def grade_all() -> list[Result]:
        turn = asyncio.Semaphore(jobs)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(grade_one(submission, turn)) for submission in submissions]
        return [task.result() for task in tasks]

    # ZeroMQ needs a selector loop, which is not the default on Windows.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        loop = runner.get_loop()
        asyncio.set_event_loop(loop)
        main = loop.create_task(grade_all())
        stops = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
        before = {n: signal.getsignal(n) for n in stops if signal.getsignal(n) != signal.SIG_IGN}
        try:
            for number in before:
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(main.cancel))
            return loop.run_until_complete(main)
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            asyncio.set_event_loop(None)
            for number, handler in before.items():
                signal.signal(number, handler)
