"""Compare two results, by type, then shape, then value, and find where they first differ."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from t2l.grading.exercise.observed import Observed
from t2l.grading.judge.display import axes, is_whole, show
from t2l.grading.judge.kinds import kind_label, kinds_differ
from t2l.text.messages import say, together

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


class Stages(dict[str, Tensor]):
    """Tensors in the order of their making. A fault spoils all after it, so the first is named."""


@dataclass(frozen=True)
class Difference:
    """One sentence about it, and both sides of it, written so that they never read the same."""

    sentence: str
    expected: str
    received: str
    part: str = ""  # a sentence that says so, if the two sides show only a part of the results

    def in_item(self, index: int) -> "Difference":
        """The same, seen from the list that holds it."""
        sentence = say("In item {index}: {sentence}", index=index, sentence=self.sentence)
        return replace(self, sentence=sentence, part=self.part or say("Only that item is shown."))

    def in_entry(self, key: Any) -> "Difference":
        """The same, seen from the dict that holds it."""
        if isinstance(key, Observed):
            sentence = say("{label}: {sentence}", label=show(key), sentence=self.sentence)
        else:
            sentence = say("In {key}: {sentence}", key=show(key), sentence=self.sentence)
        return replace(self, sentence=sentence)

    def at_stage(self, key: str) -> "Difference":
        """The same, seen from the `Stages` in which it comes first."""
        first = say("The first stage that departs is {stage}.", stage=show(key))
        return replace(self, sentence=together(first, self.sentence))


def _expected_and_received(expected: str, received: str) -> Difference:
    sentence = say(
        "Expected {expected}, received {received}.", expected=expected, received=received
    )
    return Difference(sentence, expected, received)


def _labelled(value: Any, label: object) -> str:
    """For two values whose numbers alone may not tell them apart."""
    text = show(value)
    if value is None or value is Ellipsis or isinstance(value, bool):
        return text
    return f"{text} ({label})" if is_whole(text) else str(label)


def _different_kinds(expected: Any, received: Any) -> Difference:
    sides = (_labelled(x, kind_label(x)) for x in (expected, received))
    return Difference(kinds_differ(expected, received), *sides)


def _layouts(expected: Tensor, received: Tensor) -> Difference | None:
    pair = expected, received
    if expected.shape != received.shape:
        found = _different_kinds(*pair)
        if not (expected.ndim and received.ndim):
            return found
        sentence = say(
            "Expected shape {expected}, received shape {received}.",
            expected=axes(expected.shape),
            received=axes(received.shape),
        )
        return replace(found, sentence=sentence)
    if expected.dtype != received.dtype:
        sentence = say(
            "Right shape, but expected dtype {expected}, received {received}.",
            expected=expected.dtype,
            received=received.dtype,
        )
        return Difference(sentence, *(_labelled(x, x.dtype) for x in pair))
    if expected.device != received.device:
        sentence = say(
            "Expected a tensor on the input's device, {expected}, not {received}.",
            expected=expected.device,
            received=received.device,
        )
        return Difference(sentence, *(_labelled(x, f"device={x.device}") for x in pair))
    return None


def _contents(expected: Tensor, received: Tensor, wrong: Tensor) -> Difference:
    """Tensors that are too large to read are shown along the row of the first wrong element."""
    at = tuple(wrong.nonzero()[0].tolist())
    sides = show(expected), show(received)
    if not at:
        return _expected_and_received(*sides)
    sentence = say(
        "Right shape, wrong contents: element {index} should be {expected}; yours is {received}.",
        index=axes(at),
        expected=show(expected[at]),
        received=show(received[at]),
    )
    if all(map(is_whole, sides)):
        return Difference(sentence, *sides)
    *row, start = at
    length = expected.shape[-1]
    start = max(0, min(start, length - _WINDOW))
    window = (*row, slice(start, start + _WINDOW))
    part = say(
        "Only elements {index} are shown. Wrong elements in all: {wrong} of {total}.",
        index=axes([*row, ":" if length <= _WINDOW else f"{start}:{start + _WINDOW}"]),
        wrong=f"{int(wrong.sum()):,}",
        total=f"{wrong.numel():,}",
    )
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
    slots = {"centre": centre, "within": within, "measured": show(received.value)}
    return Difference(
        say("Expected about {centre} (± {within}), measured {measured}.", **slots),
        say("about {centre} (± {within})", **slots),
        slots["measured"],
    )


def _at_most(expected: AtMost, received: AtMost) -> Difference | None:
    if (expected.value <= expected.limit) == (received.value <= expected.limit):
        return None
    limit, measured = f"{expected.limit:,}", f"{received.value:,}"
    return Difference(
        say("Expected at most {limit}, measured {measured}.", limit=limit, measured=measured),
        say("at most {limit}", limit=limit),
        measured,
    )


def _entries(expected: Mapping, received: Mapping, tolerance: float) -> Difference | None:
    def about_keys(sentence: str, key: Any) -> Difference:
        sides = [say("the keys {keys}", keys=show(list(x))) for x in (expected, received)]
        if not all(map(is_whole, sides)):  # too many to list
            sides = [
                say("an entry {key}", key=show(key)) if key in x else say("no such entry")
                for x in (expected, received)
            ]
        return Difference(sentence, *sides)

    for key, value in expected.items():
        if key not in received:
            return about_keys(say("The entry {key} is missing.", key=show(key)), key)
        if found := difference(value, received[key], tolerance):
            return found.at_stage(key) if isinstance(expected, Stages) else found.in_entry(key)
    if extra := [key for key in received if key not in expected]:
        return about_keys(say("The entry {key} should not be there.", key=show(extra[0])), extra[0])
    return None


def _items(expected: Sequence, received: Sequence, tolerance: float) -> Difference | None:
    """Short lists are shown whole, where that makes the difference plain to see."""
    if len(expected) != len(received):
        sentence = say(
            "Expected a length of {expected}, received a length of {received}.",
            expected=len(expected),
            received=len(received),
        )
        sides = (say("a length of {length}", length=len(x)) for x in (expected, received))
        return _in_full(Difference(sentence, *sides), expected, received)
    for index, pair in enumerate(zip(expected, received, strict=True)):
        if inner := difference(*pair, tolerance):
            found = inner.in_item(index)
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
