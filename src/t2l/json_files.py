"""The one reader of a model's JSON files."""

import json
from pathlib import Path
from typing import Any

from t2l.errors import Refusal, quote
from t2l.text.messages import say


def read_object(path: Path, limit: int | None = None) -> dict[str, Any]:
    """The JSON object in a file of at most `limit` bytes, saved as UTF-8, UTF-16 or UTF-32."""
    name = repr(str(path))
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1 if limit else -1)
    except OSError as error:
        raise Refusal(
            say("{file} cannot be read: {error}.", file=name, error=error.strerror)
        ) from error
    if limit and len(data) > limit:
        raise Refusal(
            say(
                "{file} is larger than {limit} MiB, the limit for such a file.",
                file=name,
                limit=limit // 2**20,
            )
        )
    try:
        value = json.loads(data)
    except UnicodeDecodeError as error:
        raise Refusal(say("{file} is not Unicode text. Save it as UTF-8.", file=name)) from error
    except json.JSONDecodeError as error:
        raise Refusal(_fault(name, error)) from error
    except (RecursionError, ValueError) as error:
        raise Refusal(
            say("{file} nests too deeply, or holds an endless number.", file=name)
        ) from error
    if not isinstance(value, dict):
        raise Refusal(
            say("{file} must hold one JSON object, not {value}.", file=name, value=quote(value))
        )
    return value


def _fault(name: str, error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return say("{file} is empty.", file=name)
    slots = {"file": name, "cause": error.msg, "line": error.lineno, "column": error.colno}
    if rest := error.doc[error.pos : error.pos + 24].splitlines():
        return say(
            "{file} is not valid JSON. {cause}: line {line}, column {column}, at {text}.",
            text=quote(rest[0]),
            **slots,
        )
    return say(
        "{file} is not valid JSON. {cause}: line {line}, column {column}, where the file ends.",
        **slots,
    )
