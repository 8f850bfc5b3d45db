"""Why a learner's code stopped, and where, as sentences. Needs no torch."""

from enum import Enum
from typing import NamedTuple

from t2l.text.messages import say, to_say, together


class Cause(Enum):
    RAISED = to_say("Your code raised {error}.")
    CHECK_RAISED = to_say("Trying out your answer raised {error}.")
    SYNTAX = to_say("Your code has a syntax error ({error}).")
    UNREADABLE = to_say("Python cannot read your code.")
    EXITED = to_say("Your code tried to exit Python.")
    CRASHED = to_say("Your code crashed or ended Python.")
    TOO_LARGE = to_say("Your code asked for more memory than the limit.")
    TOO_SLOW = to_say("Your code ran past the time limit. Does it have an endless loop?")
    STUCK = to_say("Your code ran past the time limit. Does it loop or wait without end?")
    OUT_OF_TIME = to_say("Your code was still running at the time limit of the whole notebook.")
    NO_GPU = to_say("Your code needs a GPU, and checks run on the CPU ({error}).")
    # These two are no fault of the code, and cost no points.
    KILLED = to_say("The machine ended the grader's kernel, as it does when memory runs out.")
    STARVED = to_say("The machine gave the grader's kernel too little processor time to finish.")


class Place(NamedTuple):
    """A line of code, with its text. Only `t2l grade` knows the number of its cell."""

    cell: int | None
    line: int
    source: str

    def sentence(self) -> str:
        if self.cell is not None:
            return say("Look at cell {cell}, line {line}: {source}", **self._asdict())
        if self.source:
            return say("Look at line {line}: {source}", line=self.line, source=self.source)
        return say("Look at line {line}.", line=self.line)


def describe(cause: Cause, place: Place | None, error: str = "") -> str:
    """`error` is in Python's own words, for the causes that quote it."""
    what = say(cause.value, error=error)
    return together(what, place.sentence()) if place else what
