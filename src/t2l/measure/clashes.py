"""Find one of PyTorch's errors in a text, and explain it from the table in `advice.py`.

It needs no torch. `js/clashes.js` is the browser's twin.
"""

import re
from collections.abc import Callable, Sequence
from math import prod
from typing import Any, Literal, NamedTuple

from t2l.measure.advice import CLASHES, DTYPES
from t2l.text.messages import labelled, say

# What raised the error. "other" is anything but an nn.Linear, and "unknown" may be one.
Operation = Literal["linear", "matmul", "add", "other", "unknown"]
Values = dict[str, Any]
Choice = tuple[list[str], Values]  # the IDs of the advice that applies, and further slots

_SLOT = re.compile(r"\{(\w+)(?::(\w+))?\}")
_TYPES = {  # these must suit JavaScript as well
    "number": r"(-?\d{1,19})(?!\d)",
    "shape": r"\[([-*\d, ]{0,200})\]",
    "dtype": rf"(?:c10::|torch\.(?:cuda\.)?)?({'|'.join(DTYPES)})(?: int|Tensor)?",
    "device": r"(cpu|meta|[a-z]{3,4}:\d{1,3})",
}
_ANOTHER_ERROR = re.compile(r"(?:Error|Exception):")


class Pattern(NamedTuple):
    kind: str
    regex: str
    slots: list[tuple[str, str]]  # the name and type of each group


class Found(NamedTuple):
    kind: str
    values: Values


def _pattern(kind: str, wording: str) -> Pattern:
    """A space is optional, since a line's end may have stood there and been dropped in pasting."""
    slots = [(name, type_ or "number") for name, type_ in _SLOT.findall(wording)]
    words = [
        re.sub(r"[.()\[\]]", r"\\\g<0>", w).replace(" ", " ?") for w in _SLOT.split(wording)[::3]
    ]
    groups = [_TYPES[type_] for _, type_ in slots]
    return Pattern(kind, "".join(w + g for w, g in zip(words, [*groups, ""], strict=True)), slots)


PATTERNS = [_pattern(kind, words) for kind, clash in CLASHES.items() for words in clash["wordings"]]


def for_browser() -> dict[str, Any]:
    """The table, as `js/clashes.js` takes it."""
    return {"patterns": [p._asdict() for p in PATTERNS], "clashes": CLASHES, "dtypes": DTYPES}


def _value(type_: str, text: str) -> Any:
    if type_ == "number":
        return int(text)
    if type_ == "shape":
        return [int(size) for size in re.findall(r"-?\d+", text)]
    return DTYPES[text.lower()] if type_ == "dtype" else text


def last_error(message: str) -> Found | None:
    """The last error in a message or a traceback; None if that is not one in the table."""
    text = " ".join(message.split())
    matches = [(m, p) for p in PATTERNS for m in re.finditer(p.regex, text, re.I | re.ASCII)]
    if not matches:
        return None
    match, pattern = max(matches, key=lambda pair: pair[0].start())
    if _ANOTHER_ERROR.search(text, match.end()):
        return None
    groups = zip(pattern.slots, match.groups(), strict=True)
    return Found(pattern.kind, {name: _value(type_, group) for (name, type_), group in groups})


def _factor(a: int, b: int) -> int:
    """How many times the smaller goes into the larger; 0 if it does not go evenly."""
    few, many = sorted((a, b))
    return many // few if few > 0 and many % few == 0 else 0


def _matrices(v: Values, shape: list[int], operation: Operation) -> Choice:
    if v["features"] == v["takes"]:
        return [], {}
    if not shape or (prod(shape[:-1]), shape[-1]) != (v["rows"], v["features"]):
        shape = []  # some other tensor than the one that clashed
    slots: Values = {"shape": shape, "leading": "×".join(map(str, shape[:-1]))}
    if v["takes"] in shape[1:-1]:
        cure, slots["axis"] = "move", shape.index(v["takes"], 1)
    elif len(shape) > 2 and prod(shape[1:]) == v["takes"]:
        cure = "flatten"
    else:
        cure = "transpose" if v["gives"] == v["features"] else "resize"
    flattened = ["flattened"] if len(shape) > 2 else []
    assumed = ["assumed"] if operation == "unknown" else []
    return ["inner", *flattened, cure, *assumed], slots


def _vector(v: Values, *_: object) -> Choice:
    if v["features"] == v["takes"]:
        return [], {}
    return ["inner", "transpose" if v["rows"] == v["takes"] else "resize"], {}


def _batches(v: Values, *_: object) -> Choice:
    stacks = ["stacks"] if v["left_stack"] != v["right_stack"] else []
    inner = ["inner", "transpose"] if v["features"] != v["takes"] else []
    return stacks + inner, {}


def _broadcast(v: Values, shape: list[int], operation: Operation) -> Choice:
    a, b = v["a"], v["b"]
    if a == b or 1 in (a, b):
        return [], {}
    slots = {"many": max(a, b), "few": min(a, b), "group": _factor(a, b)}
    heads_axis = len(shape) - 3 if operation == "matmul" else 1
    heads = operation != "add" and slots["group"] > 0 and v["axis"] == heads_axis
    if operation == "matmul":
        return ["rule", "heads" if heads else "leading"], slots
    return ["rule", "heads" if heads else "missing", "lengths"], slots


def _view_count(v: Values, *_: object) -> Choice:
    product = prod(size for size in v["asked"] if size != -1)
    slots = {"product": product, "factor": _factor(product, v["count"])}
    if -1 in v["asked"]:
        return ([] if product > 0 and v["count"] % product == 0 else ["free", "cure"]), slots
    if product == v["count"]:
        return [], {}
    return ["product", "factor" if slots["factor"] else "cure"], slots


def _norm(v: Values, *_: object) -> Choice:
    asked, own = v["asked"], v["own"]
    if len(asked) == 1 and asked[0] in own[1:-1]:
        return ["move"], {"axis": own.index(asked[0], 1)}
    return ["resize"], {"last": own[-1] if own else 1}


def _target_rows(v: Values, *_: object) -> Choice:
    factor = _factor(v["wanted"], v["size"])
    return (["factor", "shift"] if factor > 1 else ["shift"]), {"factor": factor}


_RULES: dict[str, Callable[[Values, list[int], Operation], Choice]] = {
    "layer": _matrices,
    "matrices": _matrices,
    "vector": _vector,
    "batches": _batches,
    "broadcast": _broadcast,
    "view_count": _view_count,
    "norm": _norm,
    "target_rows": _target_rows,
}


def advise(message: str, shape: Sequence[int], operation: Operation) -> list[str]:
    """A line for each number of the last error, then the advice, with `backticks` round code.

    It is empty if the error is not in the table, or if its sizes do not clash.
    """
    found = last_error(message)
    if found is None:
        return []
    kind, values = found
    if kind == "layer" and operation not in ("linear", "unknown"):
        kind = "matrices"
    clash = CLASHES[kind]
    if kind in _RULES:
        chosen, slots = _RULES[kind](values, list(shape), operation)
    else:
        chosen, slots = list(clash["advice"]), {}
    if not chosen:
        return []
    meanings = [labelled(values[name], say(meaning)) for name, meaning in clash["meanings"]]
    return meanings + [say(clash["advice"][name], **values, **slots) for name in chosen]


def explain(message: str, input_shape: Sequence[int] | None = None) -> str | None:
    """What each number means and what to do, as plain text; None for any other message.

    `input_shape` is the left operand's shape before PyTorch flattened its leading axes.
    """
    return "\n".join(advise(message, input_shape or (), "unknown")).replace("`", "") or None
