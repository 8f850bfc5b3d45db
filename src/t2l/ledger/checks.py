"""Checks on sizes, with the messages that refuse them."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

from t2l.errors import Refusal, quote
from t2l.ledger.families import LIMITS
from t2l.text.messages import say, say_count, together


def untraced(refusal: str) -> Refusal:
    """A refusal of a model that transformers may still be able to build."""
    cure = say("Try `t2l cost MODEL --traced`.")
    return Refusal(together(refusal, cure))


def not_counted(fault: str) -> Refusal:
    scope = say("The ledger has no formulas for such models.")
    return untraced(together(fault, scope))


def is_whole(value: Any, low: int, high: int) -> bool:
    number: Any = value if isinstance(value, numbers.Real) and type(value) is not bool else math.nan
    return bool(low <= number <= high and number == int(number))


def whole(name: str, value: Any, low: int = 1, high: int = LIMITS["size"]) -> int:
    """The value as an integer, if it is a whole number within the limits."""
    if not is_whole(value, low, high):
        slots = {"name": name, "value": quote(value), "low": low, "high": f"{high:,}"}
        raise Refusal(
            say("{name} is {value}. It must be a whole number from {low} to {high}.", **slots)
        )
    return int(value)


def divisors_near(n: int, wish: int) -> list[int]:
    """The divisors of n nearest to `wish` on either side."""
    small = [d for d in range(1, math.isqrt(n) + 1) if n % d == 0]
    divisors = sorted({*small, *(n // d for d in small)})
    return [d for d in divisors if d <= wish][-1:] + [d for d in divisors if d > wish][:1]


def _heads_to_try(heads: list[int], may_set_head_dim: bool) -> str:
    if len(heads) == 2:
        fewer, more = heads
        if may_set_head_dim:
            return say("Try {fewer} or {more} heads, or set head_dim.", fewer=fewer, more=more)
        return say("Try {fewer} or {more} heads.", fewer=fewer, more=more)
    if may_set_head_dim:
        return say_count(
            "Try {n} head, or set head_dim.", "Try {n} heads, or set head_dim.", heads[0]
        )
    return say_count("Try {n} head.", "Try {n} heads.", heads[0])


def check_heads(H: int, Nh: int, may_set_head_dim: bool = True) -> None:
    """Refuse a width that cannot be cut into equal heads."""
    if H % Nh:
        fault = say("H={H} does not divide into Nh={Nh} heads.", H=H, Nh=Nh)
        raise Refusal(together(fault, _heads_to_try(divisors_near(H, Nh), may_set_head_dim)))


def _shared_heads_to_try(heads: list[int]) -> str:
    if len(heads) == 2:
        return say("Try Nkv={fewer} or {more}.", fewer=heads[0], more=heads[1])
    return say("Try Nkv={Nkv}.", Nkv=heads[0])


def check_sizes(sizes: Mapping[str, int]) -> None:
    """Refuse sizes that no model could have together."""
    Nh, Nkv, E, K = (sizes[name] for name in ("Nh", "Nkv", "E", "K"))
    if Nh % Nkv:
        fault = say("Nh={Nh} heads cannot share Nkv={Nkv} key/value heads evenly.", Nh=Nh, Nkv=Nkv)
        raise Refusal(together(fault, _shared_heads_to_try(divisors_near(Nh, Nkv))))
    if K > E:
        raise Refusal(
            say_count(
                "num_experts_per_tok is {K}, but there is only {n} expert.",
                "num_experts_per_tok is {K}, but there are only {n} experts.",
                E,
                K=K,
            )
        )
    if sizes["Lw"] and not sizes["W"]:
        raise Refusal(say("Some layers use sliding attention, but no sliding_window is in force."))
