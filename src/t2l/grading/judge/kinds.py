"""Sort values into the kinds that a learner thinks in, and say which kind was expected."""

import numbers
from collections.abc import Mapping
from enum import Enum, auto
from types import EllipsisType, NoneType
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from t2l.grading.judge.display import axes, type_name
from t2l.text.messages import say, to_say, together


class Kind(Enum):
    TENSOR = auto()
    SCALAR_TENSOR = auto()
    CONSTANT = auto()  # None or ...
    BOOL = auto()
    NUMBER = auto()
    ARRAY = auto()
    STRING = auto()
    BYTES = auto()
    TUPLE = auto()
    LIST = auto()
    DICT = auto()
    OTHER = auto()


class _Words(NamedTuple):
    label: str
    expected: str
    received: str


_TYPES: list[tuple[Any, Kind]] = [
    (NoneType | EllipsisType, Kind.CONSTANT),
    (bool | np.bool_, Kind.BOOL),
    (numbers.Real, Kind.NUMBER),
    (np.ndarray, Kind.ARRAY),
    (str, Kind.STRING),
    (bytes, Kind.BYTES),
    (tuple, Kind.TUPLE),
    (list, Kind.LIST),
    (Mapping, Kind.DICT),
]
_WORDS = {
    Kind.TENSOR: _Words(
        to_say("a tensor of shape {shape}"),
        to_say("Expected a tensor of shape {shape}."),
        to_say("Yours is a tensor of shape {shape}."),
    ),
    Kind.SCALAR_TENSOR: _Words(
        to_say("one number"), to_say("Expected one number."), to_say("Yours is one number.")
    ),
    Kind.CONSTANT: _Words(
        to_say("no value"), to_say("Expected `{type}`."), to_say("Yours is `{type}`.")
    ),
    Kind.BOOL: _Words(
        to_say("True or False"), to_say("Expected True or False."), to_say("Yours is a bool.")
    ),
    Kind.NUMBER: _Words(
        to_say("a number"), to_say("Expected a number."), to_say("Yours is a number.")
    ),
    Kind.ARRAY: _Words(
        to_say("a NumPy array"),
        to_say("Expected a NumPy array."),
        to_say("Yours is a NumPy array."),
    ),
    Kind.STRING: _Words(
        to_say("a string"), to_say("Expected a string."), to_say("Yours is a string.")
    ),
    Kind.BYTES: _Words(to_say("bytes"), to_say("Expected bytes."), to_say("Yours is bytes.")),
    Kind.TUPLE: _Words(to_say("a tuple"), to_say("Expected a tuple."), to_say("Yours is a tuple.")),
    Kind.LIST: _Words(to_say("a list"), to_say("Expected a list."), to_say("Yours is a list.")),
    Kind.DICT: _Words(to_say("a dict"), to_say("Expected a dict."), to_say("Yours is a dict.")),
    Kind.OTHER: _Words(
        to_say("of type {type}"),
        to_say("Expected the type `{type}`."),
        to_say("Yours has the type `{type}`."),
    ),
}


def kind(value: Any) -> Kind:
    if isinstance(value, Tensor):
        return Kind.TENSOR if value.ndim else Kind.SCALAR_TENSOR
    return next((found for types, found in _TYPES if isinstance(value, types)), Kind.OTHER)


def _about(message: str, value: Any) -> str:
    shape = axes(value.shape) if isinstance(value, Tensor) else ""
    return say(message, shape=shape, type=type_name(value))


def kind_label(value: Any) -> str:
    return _about(_WORDS[kind(value)].label, value)


def kinds_differ(expected: Any, received: Any) -> str:
    """Two sentences: the kind that was expected, and the kind that came."""
    first = _about(_WORDS[kind(expected)].expected, expected)
    second = _about(_WORDS[kind(received)].received, received)
    return together(first, second)
