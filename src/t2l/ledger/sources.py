"""Find a model's configuration, and read it however it was saved."""

import difflib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from t2l.errors import Refusal, quote
from t2l.ledger.families import LIMITS
from t2l.ledger.presets import PRESETS

_TINY = Path(__file__).parents[1] / "model" / "tiny" / "config.json"


def find(model: Any) -> dict[str, Any]:
    """The `config` that `model` stands for, with a `title` and `notes` where they are known."""
    if not isinstance(model, str | os.PathLike):
        config = getattr(model, "config", model)
        config = config.to_dict() if hasattr(config, "to_dict") else config
        if not isinstance(config, Mapping):
            raise Refusal(
                f"A value of type {type(model).__name__} has no configuration. "
                "Give a preset, a config.json, a folder, a hub name or a model."
            )
        return {"config": config}

    name = os.fspath(model)
    if name == "tiny":
        return {"title": name, "config": read_file(_TINY)}
    path = os.path.expanduser(name)  # noqa: PTH111 (pathlib raises on an unknown user)
    if name in PRESETS or not os.path.exists(path):  # noqa: PTH110 (... and on a long name)
        for key, preset in PRESETS.items():
            if name and name.lower() in (key, preset["source"].lower()):
                return {"notes": [], **preset}
        return {"title": name, "config": read_file(_download(name))}
    return {"config": read_file(Path(path, "config.json") if Path(path).is_dir() else Path(path))}


def _download(name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII) or name.lower().endswith(".json"):
        close = difflib.get_close_matches(name.lower()[:60], PRESETS, n=1)
        cure = f"Did you mean {close[0]}?" if close else "`t2l cost --help` lists the presets."
        raise Refusal(
            f"{name!r} is not a preset, a file, a folder or a hub name (owner/model). {cure}"
        )

    from huggingface_hub import hf_hub_download  # slow to import, and seldom needed

    try:
        return Path(hf_hub_download(name, "config.json"))
    except Exception as error:  # the hub's client raises many kinds, which vary with its version
        raise Refusal(
            f"{name!r} is no file here, and its config.json could not be fetched from the hub "
            f"({type(error).__name__}). Check the name and the network. "
            "A gated model needs a login."
        ) from error


def read_file(path: Path) -> dict[str, Any]:
    """The JSON object in a file: UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    name, limit = repr(str(path)), LIMITS["file_bytes"]
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise Refusal(f"{name} cannot be read: {error.strerror}.") from error
    if len(data) > limit:
        raise Refusal(f"{name} is larger than {limit // 2**20} MiB, the limit for a config.json.")
    # Every key and value that counts is ASCII, so a legacy encoding elsewhere does no harm.
    text = data.decode(json.detect_encoding(data), errors="replace")
    if not text.strip():
        raise Refusal(f"{name} is empty.")
    try:
        config = json.loads(text)
    except json.JSONDecodeError as error:
        rest = text[error.pos : error.pos + 24].splitlines()
        found = f"at {quote(rest[0])}" if rest else "where the file ends"
        place = f"line {error.lineno}, column {error.colno}, {found}"
        raise Refusal(f"{name} is not valid JSON. {error.msg}: {place}.") from error
    except (RecursionError, ValueError) as error:
        raise Refusal(f"{name} nests too deeply, or holds an endless number.") from error
    if not isinstance(config, dict):
        raise Refusal(f"A config.json holds one JSON object, not {quote(config)}.")
    return config
