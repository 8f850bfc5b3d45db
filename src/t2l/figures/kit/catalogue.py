"""Pick from the catalogue the messages that a script can say, so that it travels with no others.

A message stands whole in the script or in its data, as a string literal. Both are cut at every
quotation mark, which needs no parser and at worst picks a message too many.
"""

import json
import re
from functools import cache

from t2l.text.languages import translations

_JOINT = re.compile(r"""["'`]\s*\+\s*["'`]""")  # of a literal that goes on in the next line
_QUOTE = re.compile(r"""\\?["'`]""")


def _pieces(text: str) -> set[str]:
    return set(_QUOTE.split(_JOINT.sub("", text)))


@cache
def _spellings(language: str) -> list[tuple[str, set[str]]]:
    """Each message's pieces, as JSON writes them with and without escapes for all but ASCII."""
    return [
        (message, _pieces(json.dumps(message, ensure_ascii=only_ascii)) - {""})
        for message in translations(language, "messages/*")
        for only_ascii in (False, True)
    ]


def messages_of(script: str, language: str) -> dict[str, str]:
    """From English to `language`. `script` is JavaScript, with the JSON of the data it says."""
    found, known = _pieces(script), translations(language, "messages/*")
    return {message: known[message] for message, pieces in _spellings(language) if pieces <= found}
