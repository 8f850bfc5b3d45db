"""Read the keys of a config.json by its family's schema. `js/configs.js` is its twin."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from t2l.errors import Refusal, quote
from t2l.ledger.checks import not_counted, untraced, whole
from t2l.ledger.families import LIMITS, SCHEMA
from t2l.ledger.layer_lists import read_lists, read_overrides
from t2l.ledger.wording import Filled
from t2l.text.messages import say, to_say, together


@dataclass(frozen=True)
class Reading:
    """A configuration reduced to what changes a shape."""

    family: str
    keys: dict[str, int]
    lists: dict[str, list[bool]]  # the features that the file gives layer by layer
    notes: list[str]


def text_config(outer: Mapping[str, Any]) -> Mapping[str, Any]:
    """The configuration of the text model, with what a wrapper around it decides."""
    inner, tie = outer.get("text_config"), "tie_word_embeddings"
    if not isinstance(inner, Mapping):
        return outer
    wrapper, wrappers = outer.get("model_type"), SCHEMA["wrappers"]
    config = {"model_type": wrapper, **inner}
    text_decides = tie in inner and wrapper in wrappers["text_ties"]
    either_does = inner.get(tie) is True and wrapper in wrappers["either_ties"]
    if outer.get(tie) is not None and not text_decides and not either_does:
        config[tie] = outer[tie]
    if wrapper in wrappers["neither_ties"]:
        config[tie] = False
    return config


def read_keys(outer: Mapping[str, Any]) -> Reading:
    """Check a configuration, and fill in its family's defaults."""
    nested, config = isinstance(outer.get("text_config"), Mapping), text_config(outer)
    name = _family_of(config.get("model_type"))
    family = SCHEMA["family"][name]
    _refuse_unsupported(outer, family)
    _refuse_unsupported(config, family)

    # Inside text_config, transformers writes only the keys that differ from their defaults.
    required = [] if nested else family.get("required", SCHEMA["required"])
    keys, assumed = dict.fromkeys(SCHEMA["all_keys"], 0), []
    for key, default in sorted({**SCHEMA["keys"], **family["keys"]}.items()):
        spellings = family["names"].get(key, [key])
        given = {s: _value(s, config[s], key, default) for s in spellings if s in config}
        _refuse_differing(given)
        if not given and default and type(default) is int:
            if key in required:
                raise Refusal(
                    say(
                        "{key} is missing. A {family} configuration must state it.",
                        key=spellings[0],
                        family=family["title"],
                    )
                )
            if key not in SCHEMA["quiet"]:
                assumed.append(f"{spellings[0]}={default}")
        keys[key] = next(iter(given.values()), int(default))

    notes = [to_say("Only the text model is counted.")] if nested else []
    for key, note in sorted(SCHEMA["notes"].items()):
        if (outer.get(key) or config.get(key)) and note not in notes:
            notes.append(note)
    if assumed:
        note = to_say("Not in the file, so taken from {family}'s defaults: {values}.")
        notes.append(Filled.of(note, family=family["title"], values=", ".join(assumed)))
    L, overrides = keys["num_hidden_layers"], config.get("per_layer_config")
    lists = read_lists(config, family["lists"], L)
    if family["per_layer"] and overrides is not None:
        sizes, lists["wide"] = read_overrides(overrides, family["per_layer"], L)
        keys |= {"per_layer_config": 1, **sizes}
    return Reading(name, keys, lists, notes)


def _out_of_scope(fault: str) -> Refusal:
    scope = say("The ledger counts decoder-only language models.")
    return Refusal(together(fault, scope))


def _family_of(model_type: Any) -> str:
    for name, family in SCHEMA["family"].items():
        if model_type in (name, *family["also"]):
            return str(name)
    value, known = quote(model_type), ", ".join(sorted(SCHEMA["family"]))
    for kind in SCHEMA["others"].values():
        if model_type in kind["types"]:
            refusal = kind["refusal"]
            raise (not_counted if kind["is_decoder"] else _out_of_scope)(say(refusal, value=value))
    if model_type is None:
        raise Refusal(say("model_type is missing. The ledger knows {known}.", known=known))
    raise untraced(
        say(
            "model_type {value} is not a known family. The ledger knows {known}.",
            value=value,
            known=known,
        )
    )


def _refuse_unsupported(config: Mapping[str, Any], family: Mapping[str, Any]) -> None:
    def refusal(key: str, fault: str) -> Refusal:
        return _out_of_scope(fault) if key in SCHEMA["not_decoders"] else not_counted(fault)

    for key, fault in sorted(SCHEMA["unsupported"].items()):
        if config.get(key) and key not in family["allows"]:
            raise refusal(key, say(fault, key=key))
    if config.get("is_causal") is False:
        raise _out_of_scope(say("is_causal is false: this is an encoder."))
    for key, (pattern, fault) in sorted(SCHEMA["patterns"].items()):
        values = config[key] if isinstance(config.get(key), list) else [config.get(key)]
        for value in values:
            if isinstance(value, str) and re.search(pattern, value):
                raise refusal(key, say(fault, key=key, value=quote(value)))


def _refuse_differing(given: Mapping[str, int]) -> None:
    """`given` has the value under each spelling of one key."""
    for one, other in pairwise(given):
        if given[one] != given[other]:
            raise Refusal(
                say(
                    "{one} and {other} name the same size, but differ. Keep one.",
                    one=one,
                    other=other,
                )
            )


def _value(spelling: str, value: Any, key: str, default: int) -> int:
    """One key's value as an integer. The default's type says whether it is a flag or a size."""
    if isinstance(default, bool):
        if not (isinstance(value, bool) or (value is None and not default)):
            raise Refusal(
                say("{key} is {value}. It must be true or false.", key=spelling, value=quote(value))
            )
        return int(bool(value))
    if value is None and (not default or key in SCHEMA["may_be_null"]):
        return 0
    high = LIMITS["layers" if key == "num_hidden_layers" else "size"]
    return whole(spelling, value, 0 if key in SCHEMA["may_be_zero"] else 1, high)
