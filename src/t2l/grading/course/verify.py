"""Prove a course's own exercises: right answers pass, and each mistake gets its own message."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from t2l.errors import Refusal
from t2l.grading.checks import OWN
from t2l.grading.classroom import marking, submissions
from t2l.grading.classroom.statements import split
from t2l.grading.course import examples, notebooks
from t2l.grading.course.assignment import Assignment, blame
from t2l.grading.course.declaration import Course
from t2l.grading.exercise import Answer, Case, Draw, Exercise
from t2l.grading.judge.attempt import forbidden_calls
from t2l.grading.judge.conditions import standard_conditions
from t2l.grading.judge.examine import Examination
from t2l.grading.judge.verdict import NOT_STARTED, PASSED, Verdict
from t2l.text.messages import say, say_count, together


class Claim(NamedTuple):
    subject: str  # an exercise, or the notebook
    sentence: str
    holds: bool | None  # None for a remark
    details: tuple[str, ...] = ()


def _line(answer: Answer) -> object:
    return getattr(getattr(answer, "__code__", None), "co_firstlineno", "?")


def _faults(exam: Examination) -> Iterator[tuple[str, Verdict]]:
    """Each declared answer that is not judged as it was declared, at this seed."""
    exercise = exam.exercise
    with standard_conditions():  # the reference may call what students may not
        again = exam.verdict_on(exam.run(exercise.reference), [], "")
    if again.status != PASSED:
        yield say("The reference does not pass its own check."), again
    for answer in exercise.alternatives:
        if (verdict := exam.judge(answer)).status != PASSED:
            yield say("The right answer on line {line} fails.", line=_line(answer)), verdict
    for mistake in exercise.mistakes:
        verdict = exam.judge(mistake.answer)
        if verdict.status == PASSED:
            said = say("The mistake {id} passes. Add an input that shows it.", id=mistake.id)
            yield said, verdict
        elif verdict.misconception_id != mistake.id:
            yield say("The mistake {id} does not get its own message.", id=mistake.id), verdict
    for answer in exercise.shortcuts:
        with standard_conditions(), forbidden_calls(exercise, answer) as calls:
            exam.run(answer)
        if not calls:
            said = say("The shortcut on line {line} is not noticed.", line=_line(answer))
            yield said, exam.judge(answer)
    if exercise.unrepaired and (verdict := exam.judge(exercise.unrepaired)).status != NOT_STARTED:
        yield say("The planted code does not count as not started."), verdict


def _of_checks(exercise: Exercise, path: Path, seeds: int) -> list[Claim]:
    name = exercise.name
    for seed in (*range(seeds), examples.SEED):
        at_seed = say("This is at seed {seed}.", seed=seed)
        try:
            cases = list(exercise.inputs(Draw(seed)) or ())
            if not cases:
                raise Refusal(say("`inputs` yields no case."))
            if not all(isinstance(case, Case) for case in cases):
                raise Refusal(say("`inputs` must yield `Case(…)`, with the arguments of one call."))
            faults = list(_faults(Examination(exercise, seed)))
        except Exception as error:
            broken = say("The check cannot be run.")
            return [Claim(name, broken, False, (blame(error, path), at_seed))]
        if faults:
            return [
                Claim(name, said, False, (*(v.lines if v.status != PASSED else ()), at_seed))
                for said, v in faults
            ]
    claims = [Claim(name, say("The reference passes."), True)]
    if right := len(exercise.alternatives):
        said = say_count("{n} other right answer passes.", "{n} other right answers pass.", right)
        claims.append(Claim(name, said, True))
    return claims + [
        Claim(name, say("The mistake {id} gets its message.", id=mistake.id), True)
        for mistake in exercise.mistakes
    ]


def _of_examples(course: Course, exercise: Exercise) -> Claim:
    name, why = exercise.name, list[str]()
    try:
        if name not in course.without_examples:
            examples.record(exercise)
            return Claim(name, say("Students can check it on examples."), None)
    except examples.Withheld as reason:
        why.append(str(reason))
    return Claim(name, together(say("Students cannot check it themselves."), *why), None)


def _graded(data: bytes, assignment: Assignment, seed: int) -> marking.Result:
    """By the grader itself, in a kernel and an empty folder."""
    own = tuple(entry for entry in assignment.entries if entry.chapter == OWN)
    settings = marking.Settings(seed, exercises=own, course=assignment)
    return marking.grade([submissions.read("", data)], settings, jobs=1)[0]


def _of_solutions(data: bytes, assignment: Assignment) -> Claim:
    subject = assignment.own_notebook
    for seed in (0, examples.SEED):
        result = _graded(data, assignment, seed)
        wrong = [m.render(link=False).text for m in result.marks if m.verdict.status != PASSED]
        if wrong or not result.marks:
            said = say("Your solutions do not earn all their points.")
            return Claim(subject, said, False, (*wrong, *result.notes))
    said = say_count(
        "Your solutions earn their {n} point.",
        "Your solutions earn their {n} points.",
        result.score or 0,
    )
    return Claim(subject, said, True, result.notes)


def _of_blank(solutions: notebooks.Notebook, assignment: Assignment) -> Claim:
    subject = assignment.own_notebook
    try:
        data = json.dumps(notebooks.blank(solutions) | {"metadata": {}}).encode()
    except Refusal as marker:
        return Claim(subject, str(marker), False)
    result = _graded(data, assignment, seed=0)
    faults = [
        say("`{name}` passes as it is handed out. Put markers round its answer.", name=mark.name)
        for mark in result.marks
        if mark.verdict.status == PASSED
    ]
    faults += [say("It shows this line: {line}", line=line) for line in notebooks.leaks(solutions)]
    code = submissions.read("", data).code
    faults += [s.error for cell in code.items() for s in split(*cell) if s.error]
    if faults or not result.marks:
        said = say("The blank notebook is not fit to hand out.")
        return Claim(subject, said, False, tuple(faults or result.notes))
    return Claim(subject, say("The blank notebook earns none."), True)


def _of_notebook(path: Path, assignment: Assignment) -> Iterator[Claim]:
    if not path.is_file():
        said = say("Write the tasks and your solutions in a notebook of this name.")
        yield Claim(path.name, said, False)
    elif problem := submissions.read("", path.read_bytes()).problem:
        yield Claim(path.name, problem, False)
    else:
        yield _of_solutions(path.read_bytes(), assignment)
        yield _of_blank(notebooks.read(path), assignment)


def verify(course: Course, assignment: Assignment, path: Path, seeds: int) -> Iterator[Claim]:
    """`path` is the course's file. The notebook is tried only against checks that hold."""
    sound = True
    for exercise in course.own.exercises:
        claims = _of_checks(exercise, path, seeds)
        yield from claims
        if all(claim.holds for claim in claims):
            yield _of_examples(course, exercise)
        else:
            sound = False
    if sound and course.own.exercises:
        yield from _of_notebook(path.with_suffix(".ipynb"), assignment)
