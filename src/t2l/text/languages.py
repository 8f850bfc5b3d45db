"""The reader's language, and the gettext catalogues that hold it.

`locale/zh/` has three folders of them: `messages/` for what the package says, `captions/` for the
words that a notebook's code gives to a figure, and `pages/` for the book's prose.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from t2l.errors import Refusal, quote

if TYPE_CHECKING:
    from babel.messages.catalog import Catalog

VARIABLE = "T2L_LANG"
ENGLISH, CHINESE = "en", "zh"
LANGUAGES = (ENGLISH, CHINESE)
LOCALE = Path(__file__).parents[1] / "locale"

_held: list[str] = []


def language_named(name: str) -> str:
    """`zh` for `zh`, `zh-CN` or `zh_CN.UTF-8`. No name at all means English."""
    code = name.strip().lower().replace("-", "_").partition("_")[0] or ENGLISH
    if code not in LANGUAGES:
        raise Refusal(f"{VARIABLE} is {quote(name)}. It takes en (English) or zh (中文).")
    return code


def language() -> str:
    """Read at each use, so that a notebook can set the variable after importing the package."""
    return _held[-1] if _held else language_named(os.environ.get(VARIABLE, ""))


@contextmanager
def in_language(code: str) -> Iterator[None]:
    """Inside the block this is the language, whatever the variable is or becomes."""
    _held.append(code)
    try:
        yield
    finally:
        _held.pop()


def read_catalogue(path: Path) -> "Catalog":
    from babel.messages.pofile import read_po

    try:
        with path.open(encoding="utf-8-sig") as file:
            return read_po(file, abort_invalid=True)
    except Exception as error:  # Babel raises several kinds
        raise Refusal(f"The catalogue {path} cannot be read: {error}") from None


@cache
def translations(language: str, files: str) -> dict[str, str]:
    """From English to `language`, in such files as `pages/07-logits` or `messages/*`.

    Chinese has no plural, so both English forms of a message lead to its one translation. A fuzzy
    entry is left out: it translates an earlier wording.
    """
    found: dict[str, str] = {}
    for path in sorted((LOCALE / language).glob(f"{files}.po")):
        for entry in read_catalogue(path):
            forms = [entry.id] if isinstance(entry.id, str) else entry.id
            text = entry.string if isinstance(entry.string, str) else (entry.string or [""])[0]
            if entry.id and text and not entry.fuzzy:
                found |= dict.fromkeys(forms, text)
    return found
