"""`t2l.check`: the verdict on one answer, in the learner's notebook."""

import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

from t2l.errors import Refusal
from t2l.grading.checks import Entry
from t2l.grading.course import assignment
from t2l.grading.course.assignment import BOOK, RECORD, Assignment
from t2l.grading.exercise import Answer
from t2l.grading.judge.verdict import PASSED, Mark
from t2l.text.languages import language
from t2l.text.messages import say, say_count, together
from t2l.text.richtext import Rich

NOT_CHECKED = "not checked"


@dataclass(frozen=True, repr=False)
class Feedback(Rich):
    """Shows itself in a notebook. `status` is "passed", "wrong" or "not started".

    It is "not checked" for an instructor's own exercise that came with no examples.
    """

    status: str

    def __bool__(self) -> bool:
        return self.status == PASSED


def _find(names: list[str]) -> tuple[Assignment, Entry]:
    """The first of these names that is an exercise, with the points that its course gives it."""
    here = Path().absolute()
    course = assignment.handed_out(here) or BOOK
    assigned = (*course.entries, *course.unchecked)
    chapters = {entry.chapter for entry in assigned}
    known = {e.name: e._replace(points=0) if e.chapter in chapters else e for e in BOOK.entries}
    known |= {entry.name: entry for entry in assigned}
    for name in names:
        if name in known:
            return course, known[name]
    for name in filter(None, names):
        if draft := assignment.being_written(here, name):
            return draft, draft.choose(name)[0]
    unknown = say(
        "No exercise is named {name}. Keep the name that its task gives.", name=repr(names[-1])
    )
    if course is not BOOK:
        raise Refusal(unknown)
    hint = say("If your instructor wrote it, put {file} beside this notebook.", file=RECORD)
    raise Refusal(together(unknown, hint))


def check(answer: Answer) -> Feedback:
    """Check an answer to one of the book's exercises: `t2l.check(split_heads)`.

    The answer's name says which exercise it is for. It runs on the CPU, on small inputs.

    >>> def lm_head(x, weight):
    ...     return x @ weight.T
    >>> t2l.check(lm_head)
    lm_head  ✓  Passed: 2 points.
    """
    language()  # a bad T2L_LANG is refused here, and not taken for a fault of the answer
    if not callable(answer):
        raise Refusal(
            say(
                "t2l.check takes the function itself, not a {type}. "
                "Write t2l.check(softmax), with no quotes or call after the name.",
                type=type(answer).__name__,
            )
        )
    caller = sys._getframe(1)
    # A lambda or a wrapped function does not know its own name, but the notebook does.
    scope = caller.f_globals | dict(caller.f_locals)
    names = [getattr(answer, "__name__", "")] + [k for k, v in scope.items() if v is answer]
    course, entry = _find(names)
    if entry in course.unchecked:
        said = say_count(
            "Not checked here: only your instructor has this check. It is worth {n} point.",
            "Not checked here: only your instructor has this check. It is worth {n} points.",
            entry.points,
        )
        html = f"<b>{escape(entry.name)}</b> &nbsp;{escape(said)}"
        return Feedback(f"{entry.name}  {said}", html, NOT_CHECKED)
    verdict = course.examination(entry.name, seed=0).judge(answer)
    shown = Mark(*entry, verdict).render(link=True)
    return Feedback(shown.text, shown.html, verdict.status)
