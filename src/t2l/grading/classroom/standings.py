"""One student's files become one mark: in each chapter, the latest submission counts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from t2l.grading.checks import Entry
from t2l.grading.classroom.marking import FAILED, GRADED, UNRECOGNISED, Result, best_marks
from t2l.grading.classroom.names import Origin
from t2l.grading.classroom.reports import outcome
from t2l.grading.classroom.roster import Student
from t2l.grading.classroom.submissions import Submission
from t2l.grading.judge.verdict import NOT_STARTED, PASSED, Mark, Verdict
from t2l.text.messages import labelled, listed, say

MISSING = "missing"

_TOGETHER = 60  # seconds. Files closer in time were copied or sent together, in any order
_COPY = re.compile(r"(?: ?\(|-|[ _-]v)([1-9][0-9]?)\)?$")  # hw (2), hw-2 or hw_v2


@dataclass(frozen=True, eq=False)
class Upload:
    submission: Submission
    origin: Origin
    result: Result
    chapters: frozenset[str]  # those whose exercises it holds, answered or not

    @property
    def started(self) -> set[str]:
        """The chapters of which it answers something, if only with a helper of the same name."""
        return {mark.chapter for mark in self.result.marks if mark.verdict.status != NOT_STARTED}


@dataclass(frozen=True, eq=False)
class Standing:
    """A student's row."""

    name: str
    student: Student | None
    status: str
    marks: tuple[Mark, ...] = ()
    files: tuple[str, ...] = ()  # those that count
    late: bool = False
    warnings: tuple[str, ...] = ()  # for the instructor to act on. If there is no mark, first why
    notes: tuple[str, ...] = ()
    score: int | None = None  # never 0 for a student with no mark
    max_score: int | None = None


def _copy(upload: Upload) -> tuple[str, int]:
    name = "/".join(upload.origin.parts)
    found = _COPY.search(name)
    return (name[: found.start()], int(found[1])) if found else (name, 0)


def _latest(uploads: Sequence[Upload]) -> list[Upload]:
    """By Canvas's numbers; or else by the clock, a mark of lateness, and a copy's number."""
    if all(upload.origin.serial for upload in uploads):
        last = max(upload.origin.serial for upload in uploads)
        return [upload for upload in uploads if upload.origin.serial == last]
    newest = max(upload.submission.modified for upload in uploads)
    uploads = [upload for upload in uploads if newest - upload.submission.modified < _TOGETHER]
    uploads = [upload for upload in uploads if upload.origin.late] or uploads
    highest = dict(sorted(map(_copy, uploads)))
    return [upload for upload in uploads if _copy(upload) in highest.items()]


def _for_chapter(uploads: Sequence[Upload], chapter: str) -> list[Upload]:
    """A file that cannot be read might be for any chapter."""
    able = [u for u in uploads if chapter in u.chapters or u.submission.problem]
    able = able or [u for u in uploads if chapter in u.started or u.result.status == FAILED]
    return _latest(able) if able else []


def _marks(uploads: Sequence[Upload], entries: Sequence[Entry]) -> list[Mark]:
    best = best_marks([upload.result for upload in uploads])
    absent = Verdict(NOT_STARTED, say("Not started."))
    return [best[e.name][1] if e.name in best else Mark(*e, absent) for e in entries]


def _also(upload: Upload) -> str:
    return say(
        "Also handed in, and not counted: {file} ({outcome}).",
        file=upload.result.file,
        outcome=outcome(upload.result),
    )


def standing(
    name: str, student: Student | None, uploads: Sequence[Upload], entries: Sequence[Entry]
) -> Standing:
    """`entries` is what was set. No mark is given if a file without one might have changed it."""
    if not uploads:
        return Standing(name, student, MISSING, warnings=(say("Nothing was handed in."),))
    uploads = [upload for upload in uploads if not upload.submission.no_notebook] or uploads
    marks: list[Mark] = []
    counted: list[Upload] = []
    spoilt: list[Upload] = []
    warnings, notes = [], []
    for chapter in dict.fromkeys(entry.chapter for entry in entries):
        latest = _for_chapter(uploads, chapter)
        own = _marks(latest, [entry for entry in entries if entry.chapter == chapter])
        if any(mark.verdict.status != PASSED for mark in own):
            spoilt += [upload for upload in latest if upload.result.status != GRADED]
        if not latest:
            names = listed(mark.name for mark in own)
            warnings.append(say("No file holds these exercises: {names}.", names=names))
        elif len({u.submission.sha256 for u in latest if u.result.marks}) > 1:
            notes.append(
                say("Several files were sent together, so each exercise has its best mark.")
            )
        marks += own
        counted += latest
    if not counted:  # then the mark, if any file has one for what was set, is 0
        counted = _latest(uploads)
        if not any(
            mark.name == e.name for u in counted for mark in u.result.marks for e in entries
        ):
            spoilt = counted
    counted = list(dict.fromkeys(spoilt or counted))
    late = bool(student and student.late) or any(upload.origin.late for upload in counted)
    files = tuple(upload.result.file for upload in counted)
    hashes = {upload.submission.sha256 for upload in counted}
    others = [_also(u) for u in uploads if u.submission.sha256 not in hashes]
    if spoilt:
        result = spoilt[0].result
        if result.status == GRADED:
            status, reason = UNRECOGNISED, say("It holds none of the exercises that were set.")
        else:
            status, reason = result.status, result.notes[0]
        if others and not spoilt[0].submission.no_notebook:  # then say which file it is
            reason = labelled(result.file, reason)
        return Standing(name, student, status, (), files, late, (reason, *others))
    score, points = sum(mark.score for mark in marks), sum(mark.points for mark in marks)
    if sum(mark.score for mark in _marks(uploads, entries)) > score:
        warnings += [say("A file that is not counted would earn more."), *others]
    else:
        notes += others
    said = tuple(warnings), tuple(dict.fromkeys(notes))
    return Standing(name, student, GRADED, tuple(marks), files, late, *said, score, points)
