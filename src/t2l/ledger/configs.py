"""Read the keys of a config.json by its family's schema. `js/configs.js` is its twin."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from t2l.errors import Refusal, quote
from t2l.ledger.checks import whole
from t2l.ledger.families import LIMITS, SCHEMA

_SCOPE = "The ledger counts decoder-only language models."


@dataclass(frozen=True)
class Reading:
    """A configuration reduced to what changes a shape."""

    family: str
    keys: dict[str, int]
    sliding: list[bool]  # layer by layer, if the file lists them
    dense: list[int]  # layers that the file exempts from the mixture of experts
    notes: list[str]


def read_keys(outer: Mapping[str, Any]) -> Reading:
    """Check a configuration, and fill in its family's defaults."""
    nested = isinstance(outer.get("text_config"), Mapping)
    config = outer
    if nested:
        inherited = {
            key: outer[key] for key in ("model_type", "tie_word_embeddings") if key in outer
        }
        config = {**inherited, **outer["text_config"]}
    name = _family_of(config.get("model_type"))
    family = SCHEMA["family"][name]
    _refuse_unsupported(outer)
    _refuse_unsupported(config)

    # Inside text_config, transformers writes only the keys that differ from their defaults.
    required = [] if nested else family.get("required", SCHEMA["required"])
    keys, assumed = dict.fromkeys(SCHEMA["all_keys"], 0), []
    for key, default in sorted({**SCHEMA["keys"], **family["keys"]}.items()):
        spellings = family.get("names", {}).get(key, [key])
        given = {s: _value(s, config[s], key, default) for s in spellings if s in config}
        if len(set(given.values())) > 1:
            raise Refusal(f"{' and '.join(given)} name the same size, but differ. Keep one.")
        if not given and default and type(default) is int:
            if key in required:
                raise Refusal(
                    f"{spellings[0]} is missing. A {family['title']} configuration must state it."
                )
            if key not in SCHEMA["quiet"]:
                assumed.append(f"{spellings[0]}={default}")
        keys[key] = next(iter(given.values()), int(default))

    notes = ["Only the text model is counted."] if nested else []
    notes += [
        note for key, note in sorted(SCHEMA["notes"].items()) if outer.get(key) or config.get(key)
    ]
    if assumed:
        notes.append(
            f"Not in the file, so taken from {family['title']}'s defaults: {', '.join(assumed)}."
        )
    sliding = _sliding_layers(config.get("layer_types"), keys["num_hidden_layers"])
    return Reading(name, keys, sliding, _dense_layers(config, family.get("dense_layers")), notes)


def _family_of(model_type: Any) -> str:
    for name, family in SCHEMA["family"].items():
        if model_type in (name, family.get("also", name)):
            return str(name)
    for kind, types in SCHEMA["others"].items():
        if model_type in types:
            raise Refusal(f"model_type {quote(model_type)} is {kind}. {_SCOPE}")
    fault = "is missing" if model_type is None else f"{quote(model_type)} is not a known family"
    raise Refusal(f"model_type {fault}. The ledger knows {', '.join(sorted(SCHEMA['family']))}.")


def _refuse_unsupported(config: Mapping[str, Any]) -> None:
    for key, reason in sorted(SCHEMA["unsupported"].items()):
        if config.get(key):
            raise Refusal(f"{key} is set: {reason}. The ledger does not count such models.")
    if config.get("is_causal") is False:
        raise Refusal(f"is_causal is false: this is an encoder. {_SCOPE}")
    for key, (pattern, reason) in sorted(SCHEMA["patterns"].items()):
        values = config[key] if isinstance(config.get(key), list) else [config.get(key)]
        for value in values:
            if isinstance(value, str) and re.search(pattern, value):
                raise Refusal(
                    f"{key} names {quote(value)}: {reason}. The ledger does not count such models."
                )


def _value(spelling: str, value: Any, key: str, default: int) -> int:
    """One key's value as an integer. The default's type says whether it is a flag or a size."""
    if isinstance(default, bool):
        if not (isinstance(value, bool) or (value is None and not default)):
            raise Refusal(f"{spelling} is {quote(value)}. It must be true or false.")
        return int(bool(value))
    if value is None and (not default or key in SCHEMA["may_be_null"]):
        return 0
    high = LIMITS["layers" if key == "num_hidden_layers" else "size"]
    return whole(spelling, value, 0 if key in SCHEMA["may_be_zero"] else 1, high)


def _sliding_layers(types: Any, L: int) -> list[bool]:
    if types is None:
        return []
    if not isinstance(types, list | tuple) or len(types) != L:
        raise Refusal(f"layer_types must be a list with one entry for each of the {L} layers.")
    for kind in types:
        if kind not in ("full_attention", "sliding_attention"):
            raise Refusal(
                f"layer_types holds {quote(kind)}. "
                "The ledger knows full_attention and sliding_attention."
            )
    return [kind == "sliding_attention" for kind in types]


def _dense_layers(config: Mapping[str, Any], key: str | None) -> list[int]:
    layers = config.get(key) if key else None
    if layers is None:
        return []
    if not isinstance(layers, list | tuple):
        raise Refusal(f"{key} is {quote(layers)}. It must be a list of layer numbers.")
    return [whole(f"An entry of {key}", layer, 0) for layer in layers]
