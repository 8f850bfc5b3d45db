"""Make a zip or a folder for students, from chapters of the book or from your own course."""

import argparse
from functools import partial
from pathlib import Path

from t2l.cli.verify import verified
from t2l.errors import Refusal
from t2l.text.languages import language
from t2l.text.messages import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "what",
        nargs="+",
        metavar="WHAT",
        help=say("chapters or exercises, such as 01 07; or week3.py"),
    )
    add("--out", type=Path, required=True, metavar="PATH", help=say("a new .zip, or a new folder"))
    add(
        "--book",
        type=Path,
        default=Path(__file__).parents[3],
        metavar="DIR",
        help=say("the book's folder (default: the one that this command belongs to)"),
    )


def run(args: argparse.Namespace) -> None:
    if not all((args.book / name).exists() for name in ("chapters", "pyproject.toml")):
        raise Refusal(
            say("The book is not in {folder}. Name its folder with --book.", folder=args.book)
        )
    from t2l.grading.course import hand_out
    from t2l.grading.course.assignment import Assignment
    from t2l.grading.course.declaration import Course
    from t2l.translation.standalone import standalone

    hand_out.refuse_existing(args.out)
    if not any(word.endswith(".py") for word in args.what):
        course = Course(args.out.stem)
        course.take(",".join(args.what))
        assignment = Assignment(course.entries, course.title)
    elif len(args.what) == 1:
        course, assignment = verified(Path(args.what[0]))
    else:
        raise Refusal(say("Name one course's file alone. It chooses chapters with `course.take`."))
    try:
        contents = hand_out.files(
            course, assignment, args.book, partial(standalone, language=language())
        )
        hand_out.write(contents, args.out)
    except OSError as error:
        raise Refusal(
            say("{path} could not be made: {error}.", path=args.out, error=error.strerror)
        ) from None
    print(say("{path} holds:", path=args.out), *sorted(contents), sep="\n  ")
