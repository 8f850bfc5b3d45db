"""`t2l grade` for a learner: find their answers, count each once, and say what to do next."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from t2l.errors import Refusal
from t2l.grading.checks import CAPSTONES, OWN, Entry
from t2l.grading.classroom.marking import (
    FAILED,
    GRADED,
    UNREADABLE,
    UNRECOGNISED,
    Result,
    best_marks,
)
from t2l.grading.classroom.search import Search
from t2l.grading.classroom.standings import MISSING
from t2l.grading.classroom.submissions import Submission
from t2l.grading.course.assignment import RECORD, Assignment
from t2l.grading.judge.verdict import MARKS, NOT_STARTED, PASSED, WRONG, Mark, Verdict
from t2l.text.messages import listed, say, to_say, together
from t2l.text.richtext import table

_NO_MARK = {
    UNREADABLE: to_say("unreadable"),
    UNRECOGNISED: to_say("unrecognised"),
    FAILED: to_say("failed"),
    MISSING: to_say("missing"),
}


def status_word(status: str) -> str:
    """Why there is no mark, for a person. The grade files keep the status itself."""
    return say(_NO_MARK.get(status, status))


def header(first: str) -> list[str]:
    """The top row of a table of marks, which ends with the key to their signs."""
    words = {PASSED: say("passed"), WRONG: say("wrong"), NOT_STARTED: say("not started")}
    key = "  ".join(f"{mark} {words[status]}" for status, mark in MARKS.items())
    return [first, say("points"), say("of"), key]


def own_submissions() -> list[Submission]:
    """All in `work/`, and what was answered in `exercises/`, from any folder of the book."""
    here = Path.cwd()
    books = [folder for folder in (here, *here.parents) if (folder / "exercises").is_dir()]
    for book in (here, *books):
        if (book / "work").is_dir():
            in_exercises = _answered(book / "exercises", prefix="../exercises/")
            return Search([book / "work"]).notebooks() + in_exercises
    for book in books:  # a set that was handed out, or a clone opened in another Jupyter
        if (book / "chapters").is_dir() or (book / RECORD).is_file():
            return _submissions_in(book / "exercises", prefix="exercises/")
    raise Refusal(
        say(
            "There is no folder work/ here. `python run.py lab` makes it; "
            "or name the notebooks, folders or zips to grade."
        )
    )


def _submissions_in(folder: Path, prefix: str) -> list[Submission]:
    return [replace(one, file=prefix + one.file) for one in Search([folder]).notebooks()]


def _answered(folder: Path, prefix: str) -> list[Submission]:
    found = _submissions_in(folder, prefix) if any(folder.glob("*.ipynb")) else []
    return [one for one in found if not one.untouched]


def _by_chapter(marks: Sequence[Mark], course: Assignment) -> str:
    rows = []
    for chapter in dict.fromkeys(mark.chapter for mark in marks):
        own = [mark for mark in marks if mark.chapter == chapter]
        signs = " ".join(MARKS[mark.verdict.status] for mark in own)
        name = Path(course.notebook(chapter)).stem
        rows.append((name, sum(m.score for m in own), sum(m.points for m in own), signs))
    return str(table(header(say("chapter")), rows))


def _remarks(result: Result, counted: Sequence[Mark]) -> list[str]:
    """The mistakes that cost points, and whatever else the learner should know of this file."""
    if result.status == UNRECOGNISED:
        return []
    if result.status != GRADED:
        return [
            say("Not counted ({status}): {note}", status=status_word(result.status), note=note)
            for note in result.notes
        ]
    lines = [m.render(link=False).text for m in counted if m.verdict.status == WRONG]
    lines += [say("Note: {note}", note=note) for note in result.notes]
    if "(newer" in result.file and not any(map(_started, result.marks)):
        lines.append(
            say("This is the book's newer version of a file that you changed. Its tasks count.")
        )
    return lines


def _started(mark: Mark) -> bool:
    return mark.verdict.status != NOT_STARTED


def _next_step(marks: Sequence[Mark], files: dict[str, str], course: Assignment) -> str:
    """Finish a chapter that is begun, before starting the first that is not."""
    begun = {mark.chapter for mark in marks if _started(mark)}
    waiting = [mark for mark in marks if mark.verdict.status != PASSED]
    if not waiting:
        return say("Every exercise is passed.")
    mark = min(waiting, key=lambda mark: (mark.chapter not in begun, not _started(mark)))
    place = files.get(mark.name, course.notebook(mark.chapter))
    if _started(mark):
        return say("Next: mend {exercise}, in {file}.", exercise=mark.name, file=place)
    if mark.chapter in begun or mark.chapter in (OWN, *CAPSTONES):
        return say("Next: {exercise}, in {file}.", exercise=mark.name, file=place)
    return say(
        "Next: read chapter {number}, then start {exercise}, in {file}.",
        number=int(mark.chapter[:2]),
        exercise=mark.name,
        file=place,
    )


def report(results: Sequence[Result], entries: Sequence[Entry], course: Assignment) -> list[str]:
    """The paragraphs of a learner's progress through `entries`."""
    best = best_marks(results)
    not_started = Verdict(NOT_STARTED, say("Not started."))
    marks = [best[e.name][1] if e.name in best else Mark(*e, not_started) for e in entries]
    parts = [_by_chapter(marks, course)]
    for result in results:
        if lines := _remarks(result, [m for file, m in best.values() if file == result.file]):
            parts.append("\n".join([result.file, *lines]))
    score, points = sum(m.score for m in marks), sum(m.points for m in marks)
    total = say("{score} of {points} points.", score=score, points=points)
    if course.unchecked:
        names = listed(entry.name for entry in course.unchecked)
        parts.append(say("Only your instructor can check these exercises: {names}.", names=names))
    # Where a set is named, every notebook has a mark for every exercise, and not only for its own.
    files = {name: file for name, (file, m) in best.items() if _started(m) or not course.path}
    return [*parts, together(total, _next_step(marks, files, course))]
