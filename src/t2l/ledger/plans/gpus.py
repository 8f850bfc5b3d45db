"""The device of a plan: a published one, the reader's own numbers, or one changed by the other."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from t2l.errors import Refusal, quote
from t2l.text.messages import say
from t2l.text.units import parse_bytes

_RATE = r"(\d{1,18}(?:\.\d{1,18})?(?:E\+?\d{1,2})?) ?"
_BANDWIDTH = re.compile(_RATE + r"(?:([GT])(I?)B(?:/S|PS)?)?", re.ASCII)
_IN_BITS = re.compile("[GT]i?b")  # in gb/s, all small, the case says nothing
_FLOPS = re.compile(_RATE + r"([GTP]?)()(?:FLOP(?:S|/S|S/S)?)?", re.ASCII)
_POWERS = {"G": 3, "T": 4, "P": 5}
RATES = (10**8, 10**20)  # below these lies a figure that has lost its unit


@dataclass(frozen=True)
class Gpu:
    """One device. What is not known is None, and `flops` holds dense FLOP/s by number format."""

    name: str = ""
    memory_bytes: int | None = None
    bandwidth: int | None = None
    flops: Mapping[str, int] = field(default_factory=dict)
    source: str = ""

    def peak(self, dtype: str = "bf16") -> int | None:
        """FLOP/s in that format, or in 16 bits if the device has no figure for it."""
        return self.flops.get(dtype) or self.flops.get("bf16") or self.flops.get("fp16")


def _spelling(name: str) -> str:
    return re.sub("nvidia|geforce|tesla|amd|instinct|[ _-]", "", name.lower())


_TABLE = tomllib.loads(Path(__file__).with_name("gpus.toml").read_text(encoding="utf-8"))
GPUS = {
    name: Gpu(
        name,
        row["memory_MiB"] * 2**20,
        row["GB_per_second"] * 10**9,
        {dtype: round(n * 1000) * 10**9 for dtype, n in row["TFLOPS"].items()},
        row["source"],
    )
    for name, row in _TABLE.items()
}
SPELLINGS = {
    _spelling(one): name for name, row in _TABLE.items() for one in (name, *row.get("also", []))
}


def _rate(value: Any, pattern: re.Pattern[str], refusal: str) -> int:
    if found := pattern.fullmatch(str(value).strip().upper()):
        rate = int(Decimal(found[1]) * (1024 if found[3] else 1000) ** _POWERS.get(found[2], 0))
        if RATES[0] <= rate <= RATES[1]:
            return rate
    raise Refusal(refusal)


def choose_gpu(
    gpu: str | None = None,
    memory: int | str | None = None,
    bandwidth: float | str | None = None,
    flops: float | str | None = None,
) -> Gpu:
    """The device of that name, with any of the reader's own figures in place of its own."""
    chosen = Gpu()
    if gpu is not None:
        if _spelling(str(gpu)) not in SPELLINGS:
            raise Refusal(
                say(
                    "The GPU {value} is not known. Choose from {known}, or give its own figures, "
                    "such as its memory.",
                    value=quote(gpu),
                    known=", ".join(GPUS),
                )
            )
        chosen = GPUS[SPELLINGS[_spelling(str(gpu))]]
    if memory is not None:
        chosen = replace(chosen, memory_bytes=parse_bytes(memory))
    if bandwidth is not None:
        if _IN_BITS.search(str(bandwidth)):
            raise Refusal(
                say(
                    "bandwidth is {value}, and a small b means bits. Divide by 8 and give bytes, "
                    "such as 3.35TB/s.",
                    value=quote(bandwidth),
                )
            )
        refusal = say(
            "bandwidth is {value}. Give it with its unit, such as 3.35TB/s.", value=quote(bandwidth)
        )
        chosen = replace(chosen, bandwidth=_rate(bandwidth, _BANDWIDTH, refusal))
    if flops is not None:
        refusal = say(
            "flops is {value}. Give it with its unit, such as 989TFLOP/s.", value=quote(flops)
        )
        chosen = replace(chosen, flops={"bf16": _rate(flops, _FLOPS, refusal)})
    return chosen
