"""The configuration that a preset, a path, a Hub name or a model stands for."""

import difflib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from t2l import hub
from t2l.errors import Refusal
from t2l.json_files import read_object
from t2l.ledger.families import LIMITS
from t2l.ledger.presets import PRESETS
from t2l.ledger.wording import Filled, said
from t2l.text.messages import say, to_say, together

CONFIG = "config.json"

_ALL_PRESETS = to_say("`t2l cost --help` lists the presets.")


def find(model: Any) -> dict[str, Any]:
    """The `config` that `model` stands for, with what else is known: a `title`, the `folder`, and
    `notes` in place of those on the configuration or `more_notes` after them."""
    if not isinstance(model, str | os.PathLike):
        config = getattr(model, "config", model)
        config = config.to_dict() if hasattr(config, "to_dict") else config
        if not isinstance(config, Mapping):
            raise Refusal(
                say(
                    "A value of type {type} has no configuration. "
                    "Give a preset, a config.json, a folder, a hub name or a model.",
                    type=type(model).__name__,
                )
            )
        return {"config": config, "more_notes": _adapters(model)}

    name = os.fspath(model)
    if name == "tiny":
        return {"title": name, **_read(hub.find(name, CONFIG))}
    path = os.path.expanduser(name)  # noqa: PTH111 (pathlib raises on an unknown user)
    if name not in PRESETS and os.path.exists(path):  # noqa: PTH110 (... and on a long name)
        return _read(hub.find(name, CONFIG) if Path(path).is_dir() else Path(path))
    for key, preset in PRESETS.items():
        if name and name.lower() in (key, preset["source"].lower()):
            return {"notes": [], **preset}
    # A name with no owner is far more often a mistyped preset than a model on the Hub.
    if "/" not in name or name.lower().endswith(".json") or not hub.HUB_NAME.fullmatch(name):
        close = difflib.get_close_matches(name.lower()[:60], PRESETS, n=1)
        cure = say("Did you mean {preset}?", preset=close[0]) if close else say(_ALL_PRESETS)
        fault = say(
            "{name} is not a preset, a file, a folder or a hub name (owner/model).", name=repr(name)
        )
        raise Refusal(together(fault, cure))
    return {"title": name, **_read(hub.find(name, CONFIG, otherwise=_instead_of(name)))}


def _instead_of(name: str) -> str:
    """The preset whose name stands in a Hub name, as llama-3.1-8b in Llama-3.1-8B-Instruct."""
    own = name.lower().rpartition("/")[2]
    within = [key for key in PRESETS if re.search(rf"(?<![^-_]){re.escape(key)}(?![^-_])", own)]
    if not within:
        return say(_ALL_PRESETS)
    nearest = max(within, key=len)
    return say(
        "If its sizes are those of {model}, the preset {preset} needs no download.",
        model=said(PRESETS[nearest]["title"]),
        preset=nearest,
    )


def _read(path: Path) -> dict[str, Any]:
    folder = path.parent if path.name == CONFIG else None  # another name may be another model's
    return {"config": read_object(path, LIMITS["file_bytes"]), "folder": folder}


def _adapters(model: Any) -> list[str]:
    """A note on PEFT's adapters, which the configuration does not show."""
    adapters = set(getattr(model, "peft_config", None) or ())
    if not adapters:
        return []
    # PEFT puts an adapter's name in the path of each of its parameters.
    added = sum(p.numel() for path, p in model.named_parameters() if adapters & {*path.split(".")})
    note = to_say("Only the base model is counted. Parameters in its PEFT adapters: {count}.")
    return [Filled.of(note, count=f"{added:,}")]
