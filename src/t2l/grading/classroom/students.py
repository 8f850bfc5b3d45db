"""From files to students: a row for each, the files that are nobody's, and those that are alike."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from t2l.grading.checks import OWN, Entry
from t2l.grading.classroom.marking import Result, Settings, exercises_of
from t2l.grading.classroom.matching import Match
from t2l.grading.classroom.roster import Roster, Student
from t2l.grading.classroom.standings import Standing, Upload, standing
from t2l.grading.classroom.submissions import Submission, fingerprint
from t2l.grading.judge.verdict import Mark
from t2l.text.messages import listed, say


class Unmatched(NamedTuple):
    result: Result
    candidates: tuple[Student, ...]

    @property
    def reason(self) -> str:
        names = listed((student.label for student in self.candidates), ";")
        if len(self.candidates) > 1:
            return say("It matches more than one student: {names}.", names=names)
        if self.candidates:
            return say("It has the name of {student}, but may be another's.", student=names)
        return say("It matches no student on the roster.")


@dataclass(frozen=True)
class Class:
    standings: list[Standing]
    entries: list[Entry]  # what was set
    unmatched: list[Unmatched]
    identical: list[list[str]]  # the names in each group

    @property
    def students(self) -> list[Standing]:
        """Without Canvas's test student."""
        return [one for one in self.standings if not one.student or one.student.real]

    @property
    def marks(self) -> list[Mark]:
        return [mark for one in self.students for mark in one.marks]


def _chapters(submission: Submission, settings: Settings) -> frozenset[str]:
    """A notebook of an instructor's own exercises is for a chapter only if a title says so."""
    defined = re.findall(r"(?m)^(?:def|class) +(\w+)", "\n".join(submission.code.values()))
    own = [e for e in settings.course.entries if e.chapter == OWN and e.name in defined]
    of_the_book = exercises_of(replace(submission, code={}) if own else submission)
    return frozenset(entry.chapter for entry in (*own, *of_the_book))


def _what_was_set(handed_in: Sequence[Sequence[Upload]], settings: Settings) -> list[Entry]:
    """Unless it was named: the chapters of over half as many students as the commonest."""
    if settings.exercises:
        return list(settings.exercises)
    students = Counter(c for own in handed_in for c in {c for u in own for c in u.chapters})
    most = max(students.values(), default=1)
    return [entry for entry in settings.course.entries if 2 * students[entry.chapter] > most]


def _name(owner: Hashable, first: Upload) -> str:
    if isinstance(owner, Student):
        return owner.label
    return f"{first.origin.name} ({first.origin.number})" if first.origin.site else str(owner)


def _code(upload: Upload) -> str:
    return fingerprint(upload.submission.code.values())


def _identical(owned: Mapping[Hashable, list[Upload]]) -> dict[str, list[Hashable]]:
    """Notebooks with the same code, whatever their text and outputs. Blank ones are all alike."""
    groups: dict[str, list[Hashable]] = {}
    for owner, uploads in owned.items():
        for code in dict.fromkeys(_code(upload) for upload in uploads if upload.started):
            groups.setdefault(code, []).append(owner)
    return {code: group for code, group in groups.items() if len(group) > 1}


def _same_code(others: Sequence[str], counts: bool) -> str:
    names = listed([*others[:3], "…"] if len(others) > 3 else others, ";")
    if counts:
        return say("The code is identical to that of {names}.", names=names)
    return say(
        "The code of a file that is not counted is identical to that of {names}.", names=names
    )


def gather(
    submissions: Sequence[Submission],
    results: Sequence[Result],
    matches: Mapping[str, Match],
    roster: Roster | None,
    settings: Settings,
) -> Class:
    """Without a roster, a student is an account on Canvas or Moodle, or else a single file."""
    owned: dict[Hashable, list[Upload]] = {}
    unmatched = []
    for submission, result in zip(submissions, results, strict=True):
        match = matches[result.file]
        upload = Upload(submission, match.origin, result, _chapters(submission, settings))
        owned.setdefault(match.student or match.origin.account or result.file, []).append(upload)
        if roster and not match.student:
            unmatched.append(Unmatched(result, match.candidates))
    names = {owner: _name(owner, uploads[0]) for owner, uploads in owned.items()}
    identical = _identical(owned)
    entries = _what_was_set(list(owned.values()), settings)

    def row(owner: Hashable) -> Standing:
        uploads, student = owned.get(owner, []), owner if isinstance(owner, Student) else None
        if student:
            one = standing(student.label, student, uploads, entries)
        else:
            one = standing(names[owner], None, uploads, _what_was_set([uploads], settings))
        maybe = [
            say("{file} may be theirs, and is not counted.", file=stray.result.file)
            for stray in unmatched
            if owner in stray.candidates
        ]
        codes = [code for code, group in identical.items() if owner in group]
        alike = {other: None for code in codes for other in identical[code] if other != owner}
        counts = any(
            _code(upload) in codes for upload in uploads if upload.result.file in one.files
        )
        same = [_same_code([names[other] for other in alike], counts)] if alike else []
        return replace(one, warnings=(*one.warnings, *maybe), notes=(*one.notes, *same))

    standings = list(map(row, roster.students if roster else owned))
    if not roster:
        marked = {mark.name for one in standings for mark in one.marks}
        entries = [e for e in settings.exercises or settings.course.entries if e.name in marked]
    by_name = [[names[owner] for owner in group] for group in identical.values()]
    return Class(standings, entries, unmatched, by_name)
