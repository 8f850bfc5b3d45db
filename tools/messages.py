"""Extract every message of the package into a gettext template, for translators."""

import argparse
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import write_po

from t2l import figures
from t2l.figures.kit.live import LiveFigure, description
from t2l.ledger.wording import messages_in_data
from tools import ROOT

PACKAGE = ROOT / "src" / "t2l"
METHODS = [("**.py", "python"), ("**.js", "javascript")]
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


def _alt_texts() -> Iterator[str]:
    for name in figures.__all__:
        figure = getattr(figures, name)
        if isinstance(figure, type) and issubclass(figure, LiveFigure):
            yield description(figure)


@cache
def template() -> Catalog:
    """The messages in the code, in the ledger's tables, and in the figures' docstrings."""
    found = Catalog(project="tokens-to-logits", header_comment="# From Tokens to Logits")
    for file, line, message, *_ in extract_from_dir(PACKAGE, METHODS, keywords=KEYWORDS):
        found.add(message, locations=[(file, line)])
    for folder, more in (("ledger", messages_in_data()), ("figures", _alt_texts())):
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
