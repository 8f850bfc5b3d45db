"""`t2l grade` for an instructor: a line for each student, and what needs a decision."""

from collections.abc import Sequence
from pathlib import Path

from t2l.cli.progress import header, status_word
from t2l.grading.classroom.marking import Result
from t2l.grading.classroom.reports import misconceptions
from t2l.grading.classroom.standings import Standing
from t2l.grading.classroom.students import Class
from t2l.grading.judge.verdict import MARKS
from t2l.text.messages import labelled, listed, say, say_count, together
from t2l.text.richtext import table
from t2l.text.wrapping import wrapped

_COMMONEST = 5


def _row(name: str, one: Result | Standing, reasons: Sequence[str]) -> list[object]:
    if not one.marks:
        return [name, "-", "-", labelled(status_word(one.status), reasons[0])]
    return [name, one.score, one.max_score, " ".join(MARKS[m.verdict.status] for m in one.marks)]


def by_file(results: Sequence[Result]) -> str:
    return str(table(header(say("file")), [_row(one.file, one, one.notes) for one in results]))


def _by_student(group: Class, first: str) -> str:
    rows = []
    for one in group.students:
        *cells, last = _row(one.name, one, one.warnings)
        rows.append([*cells, "  ".join([str(last), say("late")]) if one.late else last])
    return str(table(header(first), rows))


def _wrapped(lines: Sequence[str]) -> str:
    return "\n".join(wrapped(line, 79, rest="    ") for line in lines)


def unmatched(group: Class) -> list[str]:
    return [labelled(one.result.file, one.reason) for one in group.unmatched]


def _to_look_at(group: Class) -> list[str]:
    """A student with no mark has the first reason in their row already."""
    lines = unmatched(group)
    for one in group.students:
        if warnings := one.warnings if one.marks else one.warnings[1:]:
            lines.append(labelled(one.name, together(*warnings)))
    alike = [listed(names, ";") for names in group.identical]
    return lines + [say("Identical code: {names}.", names=names) for names in alike]


def _ending(group: Class, of_files: bool, out: Path | None) -> str:
    count, graded = len(group.students), sum(bool(one.marks) for one in group.students)
    if of_files:
        total = say_count(
            "Graded {graded} of {n} file.", "Graded {graded} of {n} files.", count, graded=graded
        )
    else:
        total = say_count(
            "Graded {graded} of {n} student.",
            "Graded {graded} of {n} students.",
            count,
            graded=graded,
        )
    if not out:
        return together(total, say("--out DIR writes the marks, the feedback and a class page."))
    on_roster = any(one.student for one in group.standings)
    marks = "gradebook.csv" if on_roster else "grades.csv" if of_files else "students.csv"
    see = say("See {marks} and {page}.", marks=out / marks, page=out / "class.html")
    return together(total, see)


def report(group: Class, out: Path | None) -> list[str]:
    """The paragraphs. Where nothing names a student, each file stands for one."""
    of_files = all(one.files == (one.name,) for one in group.standings)
    commonest = [
        say(
            "{exercise}, {count} of {graded}: {message}",
            exercise=tally.exercise,
            count=tally.answers,
            graded=tally.graded,
            message=tally.message,
        )
        for tally in misconceptions(group.marks)[:_COMMONEST]
    ]
    parts = [
        _by_student(group, say("file") if of_files else say("student")),
        _wrapped(commonest),
        _wrapped(_to_look_at(group)),
        _ending(group, of_files, out),
    ]
    return [part for part in parts if part]
