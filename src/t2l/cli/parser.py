"""Reads a command line, and refuses it in one line that says where to look."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, NoReturn

from t2l.errors import Refusal
from t2l.text.messages import labelled, say, to_say
from t2l.text.wrapping import wrapped

_IN_A_PLAN = to_say("{option} belongs to `t2l plan serve`, which says what fits on a GPU.")
# Options that people bring along from a neighbouring command.
_MISPLACED = {
    "t2l cost": dict.fromkeys(["--gpu", "--tp", "--weights", "--kv-dtype"], _IN_A_PLAN),
    "t2l plan serve": {
        "--gpus": to_say("A server has no --gpus. Use --tp for the GPUs that share the model."),
        "--dtype": to_say("A server has no --dtype. Use --weights, and --kv-dtype for the cache."),
    },
    "t2l plan train": {
        "--tp": to_say("Training with --tp is not planned. Use --gpus, with --zero 3 for room."),
        "--weights": to_say("Training on quantised weights is not planned. Use --dtype."),
        "--bandwidth": to_say(
            "Training needs no --bandwidth. Its time comes from --mfu and --flops."
        ),
    },
}


def about(command: ModuleType) -> str:
    """A command's help is its module's docstring."""
    return say(command.__doc__ or "")


def _argparse_says(english: str) -> str:
    """Stands in for argparse's gettext, for which Python ships no catalogue."""
    return {
        "usage: ": labelled(say("usage"), ""),
        "positional arguments": say("positional arguments"),
        "options": say("options"),
        "show this help message and exit": say("show this help message and exit"),
        "expected one argument": say("expected one argument"),
        "the following arguments are required: %s": say(
            "the following arguments are required: {names}", names="%s"
        ),
        "argument %(argument_name)s: %(message)s": say(
            "argument {name}: {fault}", name="%(argument_name)s", fault="%(message)s"
        ),
        "ambiguous option: %(option)s could match %(matches)s": say(
            "ambiguous option: {option} could match {known}",
            option="%(option)s",
            known="%(matches)s",
        ),
        "ignored explicit argument %r": say("ignored explicit argument {value}", value="%r"),
        "invalid %(type)s value: %(value)r": say(
            "invalid {type} value: {value}", type="%(type)s", value="%(value)r"
        ),
        "invalid choice: %(value)r (choose from %(choices)s)": say(
            "invalid choice: {value} (choose from {known})", value="%(value)r", known="%(choices)s"
        ),
    }.get(english, english)


@contextmanager
def argparse_translated() -> Iterator[None]:
    """Only for a while, since a program that calls `main` may have parsers of its own."""
    names = vars(argparse)
    gettext, names["_"] = names["_"], _argparse_says
    try:
        yield
    finally:
        names["_"] = gettext


class _Help(argparse.HelpFormatter):
    """Breaks lines of Chinese too, and takes a % in a message for a plain sign."""

    def _get_help_string(self, action: argparse.Action) -> str:
        return (action.help or "").replace("%", "%%")

    def _split_lines(self, text: str, width: int) -> list[str]:
        return wrapped(text, width).splitlines()

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        return wrapped(text, width, indent, indent)


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=_Help, **settings)

    def error(self, message: str) -> NoReturn:
        raise Refusal(say("{fault}. See `{command} --help`.", fault=message, command=self.prog))

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Each subcommand refuses what it does not know, so that the refusal names its help."""
        known, unknown = super().parse_known_args(args, namespace)
        for option in (word.partition("=")[0] for word in unknown):
            if message := _MISPLACED.get(self.prog, {}).get(option):
                raise Refusal(say(message, option=option))
        if unknown:
            self.error(say("unrecognized arguments: {words}", words=" ".join(unknown)))
        return known, unknown
