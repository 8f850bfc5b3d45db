"""What `t2l grade` does once its options are sound: find, grade, write, and say what it did."""

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil
from tqdm import tqdm

from t2l.cli import class_summary, progress
from t2l.errors import Refusal
from t2l.grading.checks import Entry
from t2l.grading.classroom import gradebook, out_folder, reports, roster, whole_files
from t2l.grading.classroom.batch import Batch
from t2l.grading.classroom.marking import Settings
from t2l.grading.classroom.matching import match_files
from t2l.grading.classroom.other_files import without_notebook
from t2l.grading.classroom.search import Search
from t2l.grading.classroom.students import Class
from t2l.grading.classroom.submissions import Submission
from t2l.grading.course import assignment
from t2l.grading.judge.limits import MIB, Limits
from t2l.text.messages import listed, say, say_count, together

_KERNEL_MIB = 512  # Python and PyTorch, before a notebook adds anything


def _for_terminal(text: str) -> str:
    """A notebook's own words must not move the cursor or change the colours."""
    return "".join(c if c.isprintable() or c in "\n\u3000" else ascii(c)[1:-1] for c in text)


def _tell(*lines: str) -> None:
    for line in lines:
        print(_for_terminal(line), file=sys.stderr)


def _some(files: Sequence[str]) -> str:
    return listed([*files[:5], "…"] if len(files) > 5 else files)


def _default_jobs(memory_mib: int) -> int:
    """One for each core, if each of them can take all the memory that it may."""
    fit = psutil.virtual_memory().available // ((memory_mib + _KERNEL_MIB) * MIB)
    return max(1, min(os.cpu_count() or 1, fit))


def _is_a_learners(args: argparse.Namespace) -> bool:
    return not args.roster and all(path.name == "work" for path in args.paths)


def _settings(args: argparse.Namespace) -> Settings:
    if args.course:
        course = assignment.load(args.course)
    else:  # a hand-out's record is believed only for its own learner
        course = (None if args.paths else assignment.handed_out(Path.cwd())) or assignment.BOOK
    if args.exercises is not None:
        chosen = tuple(course.choose(args.exercises))
    else:
        chosen = course.entries if course.path else ()
    return Settings(args.seed, Limits(args.seconds, args.memory), chosen, course)


def _found(args: argparse.Namespace) -> Batch:
    """The settings come last: a course loads PyTorch, and a wrong path should not wait for that."""
    if not args.paths:
        own = progress.own_submissions()
        return Batch(own, match_files([one.file for one in own], None), _settings(args))
    book = None
    if args.roster:
        listed = roster.read(args.roster, args.roster_encoding)
        book = gradebook.for_column(listed, "score" if args.column is None else args.column)
    search = Search(args.paths, args.zip_encoding)
    files = [*(one.file for one in search.submissions), *search.ignored, *search.for_reading]
    matches = match_files(files, book.roster if book else None)
    if not (_is_a_learners(args) or (args.gradescope and search.submissions)):
        search.submissions += without_notebook(search, matches)
    if args.gradescope and not search.submissions:
        search.submissions = [
            Submission(search.where, problem=say("There is no .ipynb file in it."))
        ]
        matches = match_files([search.where], None)
    batch = Batch(search.notebooks(), matches, _settings(args), book, search.doubts)
    if not _is_a_learners(args):
        _tell(*_passed_over(search))
    return batch


def _passed_over(search: Search) -> Iterator[str]:
    if files := search.ignored:
        yield say("Not notebooks, so not graded ({n}): {files}", n=len(files), files=_some(files))
    if files := search.for_reading:
        yield say(
            "Chapters or solutions, so not graded ({n}): {files}", n=len(files), files=_some(files)
        )


def _resumed(batch: Batch, out: out_folder.OutFolder) -> Iterator[str]:
    batch.resume(out)
    if out.has_other_language():
        yield say("The feedback so far is in another language, so all is graded anew.")
    elif out.has_other_settings():
        yield say(
            "The exercises, the seed, the limits or the grader changed, so all is graded anew."
        )
    else:
        yield say_count(
            "{n} result is kept from before.", "{n} results are kept from before.", len(batch.done)
        )
    if gone := out.left_out(batch.submissions):
        yield say(
            "Graded before, but not among these files, so left out of the reports ({n}): {files}",
            n=len(gone),
            files=_some(gone),
        )


def _what_is_kept(batch: Batch, out: Path) -> str:
    return say(
        "Stopped. {folder} keeps the marks of {count} of {total} files. Add --resume to carry on.",
        folder=out,
        count=sum(bool(result.marks) for result in batch.results()),
        total=len(batch.submissions),
    )


def _grade(batch: Batch, args: argparse.Namespace, out: out_folder.OutFolder | None) -> Class:
    if out and args.resume:
        _tell(*_resumed(batch, out))
    bar = tqdm(
        total=len(batch.submissions),
        initial=len(batch.done),
        desc=say("Grading"),
        unit="",
        disable=None,
        leave=False,
    )
    try:
        with bar:
            batch.grade(args.jobs or _default_jobs(args.memory), out, bar.update)
        group = batch.students()
        if out:
            out.finish(batch.texts(group))
        return group
    except KeyboardInterrupt:
        if out:
            _tell(_what_is_kept(batch, out.path))
        elif batch.done and not _is_a_learners(args):
            _tell(class_summary.by_file(batch.results()))
        raise
    except OSError as error:
        if not out:
            raise
        cause = f"{error.filename or out.path}: {error.strerror}."
        raise Refusal(together(cause, _what_is_kept(batch, out.path))) from None
    finally:
        for path in out.set_aside if out else []:
            _tell(say("A report that was edited is kept as {file}.", file=path))


def grade(args: argparse.Namespace) -> None:
    batch = _found(args)
    settings = batch.settings
    folder = out_folder.opened(args.out, settings, args.resume) if args.out else None
    with folder or contextlib.nullcontext() as out:
        group = _grade(batch, args, out)
    results = batch.results()
    if args.gradescope:
        text = reports.as_json(reports.gradescope(results, settings))
        whole_files.create(args.gradescope, text)
    if args.json:
        print(reports.as_json([reports.record(result, settings) for result in results]), end="")
        _tell(*class_summary.unmatched(group), *batch.remarks(group))
        return
    if _is_a_learners(args):
        parts = progress.report(
            results, settings.exercises or settings.course.entries, settings.course
        )
    elif len(results) == 1 and results[0].marks and not args.roster:
        entries = [Entry(mark.chapter, mark.name, mark.points) for mark in results[0].marks]
        parts = progress.report(results, entries, settings.course)
    else:
        parts = class_summary.report(group, args.out)
    print(_for_terminal("\n\n".join(parts)), flush=True)
    _tell(*batch.remarks(group))
