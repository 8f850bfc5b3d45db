"""Extract every message of the package into a gettext template, for translators."""

import argparse
import ast
import sys
from collections.abc import Container, Iterator
from functools import cache
from pathlib import Path
from typing import IO, Any

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import write_po

from t2l import figures
from t2l.cli import COMMANDS
from t2l.cli.plan import PLANS
from t2l.figures.kit.live import LiveFigure, description
from t2l.ledger.wording import messages_in_data
from tools import ROOT, package_note

PACKAGE = ROOT / "src" / "t2l"
# For each function, which of its arguments are messages, counted from 1.
KEYWORDS = {
    "say": (1,),
    "say_count": (1, 2),
    "to_say": (1,),
    "sayCount": (1, 2),
    "toSay": (1,),
    "mistake": (1,),
    "wrong_entry": (3,),
    "Unusable": (1,),
}


def python_calls(file: IO[bytes], keywords: Container[str], *_: Any, **__: Any) -> Iterator[Any]:
    """Babel's own reader overlooks a call inside an f-string, and warns of one in a slot."""
    calls = [node for node in ast.walk(ast.parse(file.read())) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        name = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
        if name not in keywords:
            continue
        messages = [call.args[n - 1] for n in KEYWORDS[name] if n <= len(call.args)]
        if any(isinstance(one, ast.JoinedStr | ast.BinOp) for one in messages):
            print(f"{file.name}:{call.lineno}: a message must be a plain literal.", file=sys.stderr)
        elif messages and all(isinstance(one, ast.Constant) for one in messages):
            yield (
                call.lineno,
                name,
                tuple(one.value if isinstance(one, ast.Constant) else None for one in call.args),
                [],
            )


def _help_texts() -> list[str]:
    return [module.__doc__ or "" for module in (*COMMANDS.values(), *PLANS.values())]


def _alt_texts() -> Iterator[str]:
    for name in figures.__all__:
        figure = getattr(figures, name)
        if isinstance(figure, type) and issubclass(figure, LiveFigure):
            yield description(figure)


@cache
def template() -> Catalog:
    """The messages in the code, in the ledger's tables, in docstrings and in the install cell."""
    found = Catalog(project="tokens-to-logits", header_comment="# From Tokens to Logits")
    methods: list[Any] = [("**.py", python_calls), ("**.js", "javascript")]
    for file, line, message, *_ in extract_from_dir(PACKAGE, methods, keywords=KEYWORDS):
        found.add(message, locations=[(file, line)])
    methods = [("site*.py", python_calls), ("workspace/*.py", python_calls)]
    for file, line, message, *_ in extract_from_dir(ROOT / "tools", methods, keywords=KEYWORDS):
        found.add(message, locations=[(f"tools/{file}", line)])
    elsewhere = {
        "ledger": messages_in_data(),
        "figures": _alt_texts(),
        "cli": _help_texts(),
        "tools": package_note.words(),
    }
    for folder, more in elsewhere.items():
        for text in more:
            found.add(text, locations=[(folder, 0)])
    return found


def texts() -> set[str]:
    """Each message's English, singular and plural."""
    ids = [message.id for message in template() if message.id]
    return {text for one in ids for text in ([one] if isinstance(one, str) else one)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python run.py messages", description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=ROOT / "_build" / "t2l.pot")
    path = parser.parse_args().file
    with path.open("wb") as file:
        write_po(file, template())
    print(f"Wrote {len(template()):,} messages to {path}")


if __name__ == "__main__":
    main()
