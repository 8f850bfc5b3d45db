"""Compare two results, by type, then shape, then value, and find where they first differ."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from t2l.grading.judge.display import axes, is_whole, kind, show

_WINDOW = 8  # how many elements of a long row are shown


@dataclass(frozen=True)
class Near:
    """A statistic of a random result. Two are equal when they lie `within` of each other."""

    value: float
    within: float


@dataclass(frozen=True)
class AtMost:
    """A measurement with a budget. Two are equal when they lie on the same side of the limit."""

    value: float
    limit: float


@dataclass(frozen=True)
class Difference:
    """One sentence about it, and both sides of it, written so that they never read the same."""

    sentence: str
    expected: str
    received: str
    part: str = ""  # of the results, if the two sides show no more than that

    def inside(self, place: str, *, named: bool = False) -> "Difference":
        """The same, seen from the list or dict that holds it. A `named` place needs no label."""
        sentence = f"In {place}: {self.sentence[0].lower()}{self.sentence[1:]}"
        part = "" if named and not self.part else ", ".join(filter(None, [place, self.part]))
        return replace(self, sentence=sentence, part=part)


def _expected_and_received(expected: str, received: str) -> Difference:
    return Difference(f"Expected {expected}, received {received}.", expected, received)


def _labelled(value: Any, label: object) -> str:
    """For two values whose numbers alone may not tell them apart."""
    text = show(value)
    if value is None or isinstance(value, bool):
        return text
    return f"{text} ({label})" if is_whole(text) and text != str(label) else str(label)


def _different_kinds(expected: Any, received: Any) -> Difference:
    sentence = _expected_and_received(kind(expected), kind(received)).sentence
    return Difference(sentence, *(_labelled(x, kind(x)) for x in (expected, received)))


def _layouts(expected: Tensor, received: Tensor) -> Difference | None:
    pair = expected, received
    if expected.shape != received.shape:
        found = _different_kinds(*pair)
        shapes = _expected_and_received(
            *(f"shape {axes(x.shape)}" if x.ndim else kind(x) for x in pair)
        )
        return replace(found, sentence=shapes.sentence)
    if expected.dtype != received.dtype:
        sentence = f"Right shape, but expected dtype {expected.dtype}, received {received.dtype}."
        return Difference(sentence, *(_labelled(x, x.dtype) for x in pair))
    if expected.device != received.device:
        sentence = (
            f"Expected a tensor on the input's device, {expected.device}, not {received.device}."
        )
        return Difference(sentence, *(_labelled(x, f"on {x.device}") for x in pair))
    return None


def _contents(expected: Tensor, received: Tensor, wrong: Tensor) -> Difference:
    """Tensors that are too large to read are shown along the row of the first wrong element."""
    at = tuple(wrong.nonzero()[0].tolist())
    values = f"should be {show(expected[at])}; yours is {show(received[at])}."
    sentence = f"Right shape, wrong contents: element {axes(at)} {values}"
    sides = show(expected), show(received)
    if not at:
        return _expected_and_received(*sides)
    if all(map(is_whole, sides)):
        return Difference(sentence, *sides)
    *row, start = at
    length = expected.shape[-1]
    start = max(0, min(start, length - _WINDOW))
    window = (*row, slice(start, start + _WINDOW))
    index = axes([*row, ":" if length <= _WINDOW else f"{start}:{start + _WINDOW}"])
    part = f"elements {index}. In all, {int(wrong.sum()):,} of {wrong.numel():,} differ"
    return Difference(sentence, show(expected[window]), show(received[window]), part)


def _tensors(expected: Tensor, received: Tensor, tolerance: float) -> Difference | None:
    if found := _layouts(expected, received):
        return found
    expected, received = expected.detach(), received.detach().to_dense()
    if torch.equal(expected, received):
        return None
    same = _close(expected, received, tolerance)
    return None if same.all() else _contents(expected, received, ~same)


def _close(expected: Tensor, received: Tensor, tolerance: float) -> Tensor:
    if not expected.is_floating_point():
        return expected == received
    if tolerance:  # 16-bit results cannot be closer than their own rounding
        tolerance = max(tolerance, 2 * torch.finfo(expected.dtype).eps)
    expected, received = expected.double(), received.double()
    # Sums cancel, so an element near zero is allowed the error of its larger neighbours.
    scale = min(max(expected.nan_to_num(0, 0, 0).abs().max().item(), 0.01), 1.0)
    return torch.isclose(received, expected, tolerance, tolerance * scale, equal_nan=True)


def _numbers(expected: Any, received: Any, tolerance: float) -> Difference | None:
    if abs(received) > 1e300:  # infinite, or an integer that no float can hold
        same = (expected.item() if isinstance(expected, Tensor) else expected) == received
    elif isinstance(expected, Tensor):
        same = bool(_close(expected, torch.tensor(float(received), dtype=torch.float64), tolerance))
    elif not isinstance(expected, float):
        same = bool(expected == received)
    else:
        both_nan = math.isnan(expected) and math.isnan(received)
        same = both_nan or math.isclose(
            expected, received, rel_tol=tolerance, abs_tol=1e-9 * tolerance
        )
    if same:
        return None
    sides = show(expected), show(received)
    return (
        _expected_and_received(*sides)
        if sides[0] != sides[1]
        else _expected_and_received(str(expected), str(received))
    )


def _near(expected: Near, received: Near) -> Difference | None:
    if abs(expected.value - received.value) <= expected.within:
        return None
    places = 1 - math.floor(math.log10(expected.within or 1))  # further digits are noise
    centre, within = (show(round(x, places)) for x in (expected.value, expected.within))
    return _measured(f"about {centre} (± {within})", show(received.value))


def _at_most(expected: AtMost, received: AtMost) -> Difference | None:
    if (expected.value <= expected.limit) == (received.value <= expected.limit):
        return None
    return _measured(f"at most {expected.limit:,}", f"{received.value:,}")


def _measured(allowed: str, measured: str) -> Difference:
    return Difference(f"Expected {allowed}, measured {measured}.", allowed, measured)


def _entries(expected: Mapping, received: Mapping, tolerance: float) -> Difference | None:
    def about_keys(sentence: str) -> Difference:
        return Difference(sentence, *(f"the keys {show(list(x))}" for x in (expected, received)))

    for key, value in expected.items():
        if key not in received:
            return about_keys(f"The entry {show(key)} is missing.")
        if found := difference(value, received[key], tolerance):
            return found.inside(show(key), named=True)
    extra = [key for key in received if key not in expected]
    return about_keys(f"The entry {show(extra[0])} should not be there.") if extra else None


def _items(expected: Sequence, received: Sequence, tolerance: float) -> Difference | None:
    """Short lists are shown whole, where that makes the difference plain to see."""
    if len(expected) != len(received):
        found = _expected_and_received(
            f"a length of {len(expected)}", f"a length of {len(received)}"
        )
        return _in_full(found, expected, received)
    for index, pair in enumerate(zip(expected, received, strict=True)):
        if inner := difference(*pair, tolerance):
            found = inner.inside(f"item {index}")
            plain = (inner.expected, inner.received) == tuple(map(show, pair))
            return _in_full(found, expected, received) if plain else found
    return None


def _in_full(found: Difference, expected: Any, received: Any) -> Difference:
    sides = show(expected), show(received)
    return Difference(found.sentence, *sides) if all(map(is_whole, sides)) else found


def _has_no_axes(value: Any) -> bool:
    return isinstance(value, Tensor | np.generic | np.ndarray) and value.ndim == 0


def difference(expected: Any, received: Any, tolerance: float) -> Difference | None:
    """The first way in which the two differ, or None. Nothing is ever broadcast.

    Spellings of one value are equal: a list, a tuple and a `torch.Size`; a dict and a `Counter`;
    a Python number, a NumPy number and a tensor with no axes.
    """
    if isinstance(expected, Tensor) and isinstance(received, Tensor):
        return _tensors(expected, received, tolerance)
    if isinstance(expected, Near) and isinstance(received, Near):
        return _near(expected, received)
    if isinstance(expected, AtMost) and isinstance(received, AtMost):
        return _at_most(expected, received)
    if isinstance(expected, Mapping) and isinstance(received, Mapping):
        return _entries(expected, received, tolerance)
    if isinstance(expected, list | tuple) and isinstance(received, list | tuple | range):
        return _items(expected, received, tolerance)
    if isinstance(expected, numbers.Real) or _has_no_axes(expected):
        number = received.item() if _has_no_axes(received) else received
        if isinstance(number, numbers.Real):
            return _numbers(expected, number, tolerance)
    elif isinstance(received, type(expected)) or {type(expected), type(received)} in (
        {bytes, bytearray},
        {set, frozenset},
    ):
        return (
            None if expected == received else _expected_and_received(show(expected), show(received))
        )
    return _different_kinds(expected, received)
