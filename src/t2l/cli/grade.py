"""Grade notebooks: your own in work/, or a class's. This runs their code, and is not a sandbox."""

import argparse
import os
from pathlib import Path

from t2l.cli.counts import count
from t2l.errors import Refusal, quote
from t2l.grading.judge.limits import MIB, Limits
from t2l.text.messages import say

_RANGES = {"seed": (0, 2**32 - 1), "jobs": (1, 256), "seconds": (0.5, 3600), "memory": (128, MIB)}
_NEEDS = {"resume": "out", "roster": "out", "column": "roster", "roster_encoding": "roster"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help=say("notebooks, folders or zips (work/)"),
    )
    add("--out", type=Path, metavar="DIR", help=say("a new folder for the marks and the feedback"))
    add(
        "--resume", action="store_true", help=say("carry on in --out: grade what is new or changed")
    )
    add("--json", action="store_true", help=say("print JSON instead of tables"))
    add(
        "--gradescope", type=Path, metavar="FILE", help=say("write one student's results.json here")
    )
    add(
        "--zip-encoding",
        metavar="NAME",
        help=say("of the names in a zip that does not say, as gbk"),
    )

    add = parser.add_argument_group(say("what was set")).add_argument
    add(
        "--exercises",
        metavar="LIST",
        help=say("such as 07 or lm_head,softmax (default: each notebook's own chapter)"),
    )
    add("--course", type=Path, metavar="FILE", help=say("your own choice of exercises and points"))
    add(
        "--seed",
        type=int,
        default=0,
        metavar="n",
        help=say("of the inputs (default: 0, as t2l.check)"),
    )

    add = parser.add_argument_group(say("students")).add_argument
    add(
        "--roster",
        type=Path,
        metavar="FILE",
        help=say("a CSV from Canvas or Moodle, or a plain list"),
    )
    add("--column", metavar="NAME", help=say("for the marks in gradebook.csv (default: score)"))
    add("--roster-encoding", metavar="NAME", help=say("if it is not Unicode, as cp1252 or gbk"))

    add = parser.add_argument_group(say("limits")).add_argument
    add(
        "--jobs",
        type=count,
        metavar="n",
        help=say("notebooks at once (default: one for each core)"),
    )
    add(
        "--seconds",
        type=float,
        default=Limits.seconds,
        metavar="n",
        help=say(
            "processor time for a statement or a check (default: {default})",
            default=f"{Limits.seconds:g}",
        ),
    )
    add(
        "--memory",
        type=count,
        default=Limits.memory_mib,
        metavar="MiB",
        help=say("memory for each notebook (default: {default})", default=Limits.memory_mib),
    )


def _refuse_bad_options(args: argparse.Namespace) -> None:
    for option, (low, high) in _RANGES.items():
        if (value := getattr(args, option)) is not None and not low <= value <= high:
            raise Refusal(
                say(
                    "--{option} must be from {low} to {high}, not {value}.",
                    option=option,
                    low=low,
                    high=high,
                    value=value,
                )
            )
    for option, other in _NEEDS.items():
        if getattr(args, option) and not getattr(args, other):
            flag = option.replace("_", "-")
            raise Refusal(say("--{option} needs --{other}.", option=flag, other=other))
    if args.roster and not args.paths:
        raise Refusal(say("Name the zip or the folder that holds the class's notebooks."))
    for encoding in filter(None, (args.zip_encoding, args.roster_encoding)):
        try:
            "a".encode(encoding)
        except (LookupError, UnicodeError):
            raise Refusal(
                say("There is no encoding {name}. Try gbk or cp1252.", name=quote(encoding))
            ) from None


def _refuse_bad_targets(args: argparse.Namespace) -> None:
    if args.gradescope and os.path.lexists(args.gradescope):
        raise Refusal(
            say("{file} exists already, and is kept. Name a new file.", file=args.gradescope)
        )
    for target in filter(None, (args.out, args.gradescope)):
        nearest = next(p for p in (target.absolute(), *target.absolute().parents) if p.exists())
        if nearest != target.absolute() and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise Refusal(
                say(
                    "{path} cannot be written: {folder} is not a writable folder.",
                    path=target,
                    folder=nearest,
                )
            )


def run(args: argparse.Namespace) -> None:
    try:
        _refuse_bad_options(args)
        _refuse_bad_targets(args)
        from t2l.cli.grading_run import grade  # so that no other command waits for its imports

        grade(args)
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.filename:
            raise Refusal(f"{error.filename}: {error.strerror}.") from None
        raise Refusal(say("Grading failed: {error}.", error=error.strerror)) from None
