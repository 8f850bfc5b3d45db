"""Prove your own exercises: your solutions pass, and each mistake gets its message."""

import argparse
import textwrap
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from t2l.errors import Refusal
from t2l.text.messages import say, say_count

if TYPE_CHECKING:
    from t2l.grading.course.assignment import Assignment
    from t2l.grading.course.declaration import Course

SEEDS = 8
_SIGNS = {True: "✓", False: "✗", None: "·"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help=say("your course, such as week3.py"))
    add(
        "--seeds",
        type=int,
        default=SEEDS,
        metavar="n",
        help=say("to try (default: {default})", default=SEEDS),
    )


def verified(path: Path, seeds: int = SEEDS) -> "tuple[Course, Assignment]":
    """Print each claim as it is tried, and refuse a course with a fault."""
    from t2l.grading.course.assignment import declared_in
    from t2l.grading.course.verify import verify

    course, assignment = declared_in(path)
    faults = 0
    claims = verify(course, assignment, path.resolve(), seeds)
    for subject, group in groupby(claims, lambda claim: claim.subject):
        print(subject)
        for claim in group:
            faults += claim.holds is False
            print(f"  {_SIGNS[claim.holds]} {claim.sentence}", flush=True)
            for detail in claim.details:
                print(textwrap.indent(detail, " " * 6))
    if faults:
        raise Refusal(
            say_count("{file} has {n} fault.", "{file} has {n} faults.", faults, file=path.name)
        )
    return course, assignment


def run(args: argparse.Namespace) -> None:
    if not 1 <= args.seeds <= 1000:
        raise Refusal(
            say(
                "--{option} must be from {low} to {high}, not {value}.",
                option="seeds",
                low=1,
                high=1000,
                value=args.seeds,
            )
        )
    _, assignment = verified(args.file, args.seeds)
    print(
        say_count(
            "{file} is ready, and is worth {n} point.",
            "{file} is ready, and is worth {n} points.",
            sum(entry.points for entry in assignment.entries),
            file=args.file.name,
        )
    )
