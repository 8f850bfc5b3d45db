"""The tables about students. The gradebook is the roster again, as its site will import it.

Canvas's importer, lib/gradebook_importer.rb, takes each unknown column for a new assignment, unless
its "Points Possible" is "(read only)". Moodle passes over the columns that it is not told to read.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from t2l.errors import Refusal, quote
from t2l.grading.classroom.names import Site
from t2l.grading.classroom.reports import FORMAT
from t2l.grading.classroom.roster import Roster
from t2l.grading.classroom.sheets import as_csv, as_importable
from t2l.grading.classroom.standings import Standing
from t2l.grading.classroom.students import Class
from t2l.text.messages import listed, say

_ADDED = ("t2l_status", "t2l_late", "t2l_notes")
_READ_ONLY = "(read only)"
_NOT_FOR_MARKS = ("Section", "Status", "Maximum Grade", *_ADDED)
_AROUND_A_TITLE = re.compile(r"^Assignment: | \((\d+|Real)\)$")  # Canvas's ID; Moodle's words
_EXCUSED = "EX"


@dataclass(frozen=True)
class Gradebook:
    roster: Roster
    column: str  # as the roster spells it, if it has it

    def advice(self, points: int) -> list[str]:
        """What would go wrong in the import, if the marks are out of `points`."""
        roster, advice = self.roster, []
        if roster.site is Site.MOODLE and self.column != "Grade":
            advice.append(say("Moodle imports only the column Grade. Add --column Grade --resume."))
        elif roster.site is Site.CANVAS and self.column not in roster.header:
            advice.append(
                say(
                    "Canvas will take the new column {column} for a new assignment. To fill one "
                    "that it has, add --column with its name, and --resume.",
                    column=quote(self.column),
                )
            )
        out_of = self._out_of()
        if points and out_of and not re.fullmatch(rf"{points}([.,]0*)?", out_of):
            advice.append(
                say(
                    "The marks are out of {points} and are not scaled, but the roster has {column} "
                    "out of {out_of}.",
                    points=points,
                    column=quote(self.column),
                    out_of=out_of,
                )
            )
        return advice

    def _out_of(self) -> str:
        roster = self.roster
        cells = dict(zip(roster.header, roster.rows[roster.points_row or 0], strict=True))
        if roster.points_row is not None:
            return cells.get(self.column, "").strip()
        return cells.get("Maximum Grade", "").strip() if self.column == "Grade" else ""

    def text(self, group: Class) -> str:
        roster = self.roster
        new = [name for name in (self.column, *_ADDED) if name not in roster.header]
        header = roster.header + new
        rows: list[list[object]] = [[*row, *[""] * len(new)] for row in roster.rows]
        mark_at, *added_at = map(header.index, (self.column, *_ADDED))
        for one in group.standings:
            assert one.student
            row = rows[one.student.row]
            if one.student.real or one.files:
                row[mark_at], kept = _mark(one, str(row[mark_at]).strip())
                cells = one.status, _late(one), " | ".join([*one.warnings, *one.notes, *kept])
                for at, cell in zip(added_at, cells, strict=True):
                    row[at] = cell
        if roster.site is Site.CANVAS:
            if roster.points_row is None:
                rows.insert(0, ["Points Possible", *[""] * (len(header) - 1)])
            points = rows[roster.points_row or 0]
            points[mark_at] = points[mark_at] or sum(e.points for e in group.entries) or ""
            for at in added_at:
                points[at] = _READ_ONLY
        return as_csv([header, *rows], as_importable)


def _late(one: Standing) -> str:
    return "late" if one.late else ""


def _mark(one: Standing, before: str) -> tuple[object, list[str]]:
    """A blank would erase a mark on the site, so one that the roster has is kept."""
    score = "" if one.score is None else one.score
    if before in ("", "-") or re.fullmatch(rf"{score}([.,]0*)?", before):
        return score, []
    if one.score is None:
        return before, [say("The roster's mark, {mark}, is kept.", mark=before)]
    if before.upper() == _EXCUSED:
        return before, [say("Excused on the roster, so the mark, {mark}, is unused.", mark=score)]
    return score, [say("It replaces the roster's mark, {mark}.", mark=before)]


def for_column(roster: Roster, wanted: str) -> Gradebook:
    """An assignment may be named without what its site adds to the title."""
    header, title = roster.header, wanted.strip().casefold()
    if not title:
        raise Refusal(say("--column needs a name."))
    found = [n for n, name in enumerate(header) if name == wanted] or [
        n
        for n, name in enumerate(header)
        if title in (name.strip().casefold(), _AROUND_A_TITLE.sub("", name).strip().casefold())
    ]
    if len(found) > 1:
        columns = listed(quote(header[n]) for n in found)
        raise Refusal(say("--column fits more than one column: {columns}.", columns=columns))
    column = header[found[0]] if found else wanted
    points = roster.rows[roster.points_row] if roster.points_row is not None else None
    if column in _NOT_FOR_MARKS or any(
        n in roster.identifying or (points and points[n] == _READ_ONLY) for n in found
    ):
        raise Refusal(
            say(
                "The column {column} is not for marks. Name another with --column.",
                column=quote(column),
            )
        )
    return Gradebook(roster, column)


def students_csv(group: Class, folders: Mapping[str, str]) -> str:
    names = [entry.name for entry in group.entries]
    header = ["student", "id", "status", "score", "max_score", "late", *names]
    rows: list[list[object]] = [[*header, "notes", "files", "feedback", "format"]]
    for one in group.students:
        scores = {mark.name: mark.score for mark in one.marks}
        who = [one.student.name, one.student.id] if one.student else [one.name, ""]
        pages = [f"{folders[file]}/feedback.html" for file in one.files]
        lists = map(" | ".join, ([*one.warnings, *one.notes], one.files, pages))
        marks = [one.status, one.score, one.max_score, _late(one), *map(scores.get, names)]
        rows.append([*who, *marks, *lists, FORMAT])
    return as_csv(rows)


def unmatched_csv(group: Class) -> str:
    rows = [
        (one.result.file, one.reason, one.result.status, one.result.score, FORMAT)
        for one in group.unmatched
    ]
    return as_csv([("file", "reason", "status", "score", "format"), *rows])
