"""The `t2l` command. Each subcommand is a module with `add_arguments(parser)` and `run(args)`."""

import io
import os
import sys
from collections.abc import Sequence

from t2l.cli import cost, grade, hand_out, plan, trace, verify
from t2l.cli.parser import Parser, about, argparse_translated
from t2l.errors import Refusal
from t2l.text.languages import ENGLISH, in_language, language
from t2l.text.messages import say

COMMANDS = {"trace": trace, "cost": cost, "plan": plan, "grade": grade}
COMMANDS |= {"verify": verify, "hand-out": hand_out}  # for instructors


def _parser() -> Parser:
    parser = Parser(
        prog="t2l", description=say("From tokens to logits: trace, cost, plan and grade.")
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=about(module), description=about(module))
        )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None and sys.getfilesystemencoding() == "ascii":
        # Under the C locale, torch cannot even be imported from a folder with a Chinese name.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # the same output under any locale
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with argparse_translated():
            args = _parser().parse_args(argv)
        # JSON is for programs, and so the same in every language. A grade's holds the feedback.
        for_a_program = getattr(args, "json", False) and args.command != "grade"
        with in_language(ENGLISH if for_a_program else language()):
            COMMANDS[args.command].run(args)
    except Refusal as refusal:
        print("t2l:", " ".join(str(refusal).splitlines()), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # `t2l cost gpt2 | head`
        sys.stdout = io.StringIO()
    return 0
