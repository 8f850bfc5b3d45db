"""The errors that the library raises for input that it will not take."""

import json
from typing import Any

__all__ = ["Refusal", "Unavailable"]


class Refusal(ValueError):
    """Bad input. The message is one line that names the cause and, where it can, the cure."""


class Unavailable(Refusal):
    """The model could not be fetched: there is no network, or the Hub will not give it."""


def quote(value: Any) -> str:
    """A user's value as short JSON in ASCII, so that it cannot steer a terminal."""
    text = json.dumps(value, default=str, separators=(",", ":"))
    return text if len(text) <= 60 else text[:57] + "..."
