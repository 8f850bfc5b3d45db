"""Read PyTorch's messages about shapes that clash, and explain each number. Needs no torch."""

import re
from collections.abc import Sequence
from math import prod

_N = r"(\d{1,19})"
# The figure ShapeClash reads messages with these too, so they must suit JavaScript as well.
PATTERNS = {
    "matrices": rf"mat1 and mat2 shapes cannot be multiplied \({_N}x{_N} and {_N}x{_N}\)",
    "batches": rf"batch2 tensor to be: \[{_N}, {_N}\] but got: \[{_N}, {_N}\]",
    "broadcast": rf"tensor a \({_N}\) must match the size of tensor b \({_N}\) "
    rf"at non-singleton dimension {_N}",
}


def explain(message: str, input_shape: Sequence[int] | None = None) -> str | None:
    """What each number means, a sentence to a line; None for any other message.

    `input_shape` is the left operand's shape before PyTorch flattened its leading axes.
    """
    text = " ".join(message.split())  # however its lines were wrapped

    def numbers(kind: str) -> list[int]:
        match = re.search(PATTERNS[kind], text)
        return list(map(int, match.groups())) if match else []

    if found := numbers("matrices"):
        return "\n".join(_matrices(found, list(input_shape or ())))
    if found := numbers("batches"):
        return "\n".join(_batches(*found))
    if found := numbers("broadcast"):
        return "\n".join(_broadcast(*found))
    return None


def _matrices(numbers: list[int], shape: list[int]) -> list[str]:
    rows, features, expected, out = numbers
    if not shape or (prod(shape[:-1]), shape[-1]) != (rows, features):
        shape = []  # some other tensor than the one that clashed
    origin = ""
    if not shape:
        origin = " Any leading axes were flattened into the rows."
    elif len(shape) > 2:
        product = "×".join(map(str, shape[:-1]))
        origin = f" It arrived as {shape}, and its leading axes were flattened: {product} = {rows}."
    lines = [
        f"{rows}x{features} is the input: {rows} rows of {features} features.{origin}",
        f"{expected}x{out} is the right operand; in nn.Linear, the transposed weight. "
        f"It takes {expected} features and gives {out}.",
        f"The inner sizes, {features} and {expected}, must be equal.",
    ]
    if expected in shape[1:-1]:
        axis = shape.index(expected, 1)
        lines.append(
            f"Axis {axis} of the input has size {expected}. If the features are there, move them "
            f"last with x.movedim({axis}, -1); a reshape would scramble them."
        )
    elif len(shape) > 2 and prod(shape[1:]) == expected:
        lines.append(f"The axes after the first hold {expected} numbers: is x.flatten(1) missing?")
    elif out == features:
        lines.append(
            f"The right operand's other size is {out}: is a transpose missing, or are in_features "
            "and out_features swapped?"
        )
    else:
        lines.append(f"Give it {expected} features, or build it with in_features={features}.")
    return lines


def _batches(batch: int, features: int, other_batch: int, rows: int) -> list[str]:
    lines = [
        "This is a stack of matmuls; all axes but the last two were flattened into one batch axis.",
        f"[{batch}, {features}] comes from the left operand: {batch} matrices with "
        f"{features} columns each.",
        f"[{other_batch}, {rows}] is the right operand: {other_batch} matrices with "
        f"{rows} rows each.",
    ]
    if batch != other_batch:
        lines.append(f"The batch sizes, {batch} and {other_batch}, must be equal.")
    if features != rows:
        lines.append(
            f"The inner sizes, {features} and {rows}, must be equal. If this is q @ k, "
            "it should be q @ k.transpose(-2, -1)."
        )
    return lines


def _broadcast(a: int, b: int, axis: int) -> list[str]:
    return [
        "Two tensors were broadcast together, with their shapes lined up from the right.",
        f"At axis {axis} of the longer shape, the first has size {a} and the second {b}.",
        "They must be equal, or one of them 1. To add an axis of size 1, index with None.",
    ]
