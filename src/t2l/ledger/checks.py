"""Checks on sizes, with the messages that refuse them."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

from t2l.errors import Refusal, quote
from t2l.ledger.families import LIMITS


def whole(name: str, value: Any, low: int = 1, high: int = LIMITS["size"]) -> int:
    """The value as an integer, if it is a whole number within the limits."""
    number: Any = value if isinstance(value, numbers.Real) and type(value) is not bool else math.nan
    if not (low <= number <= high and number == int(number)):
        raise Refusal(
            f"{name} is {quote(value)}. It must be a whole number from {low} to {high:,}."
        )
    return int(number)


def divisors_near(n: int, wish: int) -> list[int]:
    """The divisors of n nearest to `wish` on either side."""
    small = [d for d in range(1, math.isqrt(n) + 1) if n % d == 0]
    divisors = sorted({*small, *(n // d for d in small)})
    return [d for d in divisors if d <= wish][-1:] + [d for d in divisors if d > wish][:1]


def check_heads(H: int, Nh: int, may_set_head_dim: bool = True) -> None:
    """Refuse a width that cannot be cut into equal heads."""
    if H % Nh:
        options = " or ".join(map(str, divisors_near(H, Nh)))
        cure = f"Try {options} heads" + (", or set head_dim" if may_set_head_dim else "")
        raise Refusal(f"H={H} does not divide into Nh={Nh} heads. {cure}.")


def check_sizes(sizes: Mapping[str, int]) -> None:
    """Refuse sizes that no model could have together."""
    Nh, Nkv, E, K = (sizes[name] for name in ("Nh", "Nkv", "E", "K"))
    if Nh % Nkv:
        options = " or ".join(map(str, divisors_near(Nh, Nkv)))
        raise Refusal(
            f"Nh={Nh} heads cannot share Nkv={Nkv} key/value heads evenly. Try Nkv={options}."
        )
    if K > E:
        raise Refusal(f"num_experts_per_tok is {K}, but there are only {E} experts.")
    if sizes["Lw"] and not sizes["W"]:
        raise Refusal("Some layers use sliding attention, but no sliding_window is in force.")
