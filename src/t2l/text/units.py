"""Large numbers for people to read: four significant digits, and bytes in powers of 1024."""

import math
import re
from decimal import Decimal
from typing import Any

from t2l.errors import Refusal, quote
from t2l.text.languages import CHINESE, language
from t2l.text.messages import say, to_say

DTYPES = {"fp64": 8, "fp32": 4, "bf16": 2, "fp16": 2, "fp8": 1}
_LONG_NAMES = {"float64": "fp64", "float32": "fp32", "bfloat16": "bf16", "float16": "fp16"}
_PREFIXES = "KMGTPEZY"
_LARGE_COUNTS = {  # by power of 1000; spelled out, since in this book B is the batch axis
    1: to_say("{n} thousand"),
    2: to_say("{n} million"),
    3: to_say("{n} billion"),
    4: to_say("{n} trillion"),
}
_MYRIADS = ("", "万", "亿", "万亿")  # Chinese counts in powers of 10,000


def _scale(n: float, base: int, steps: int) -> tuple[str, int]:
    """n as four significant digits, and the power of `base` that they stand before."""
    value, power = float(n), 0
    while power < steps and float(f"{abs(value):.4g}") >= base:
        value, power = value / base, power + 1
    return f"{value:.4g}", power


def in_myriads(n: float) -> str:
    digits, power = _scale(n, 10_000, len(_MYRIADS) - 1)
    return f"{digits} {_MYRIADS[power]}"


def format_count(n: float) -> str:
    """A count to four significant digits; below ten thousand, the number itself.

    >>> t2l.text.format_count(124_439_808)
    '124.4 million'
    """
    if abs(n) < 10_000 or math.isnan(n):
        return f"{n:,.0f}"
    if language() == CHINESE:
        return in_myriads(n)
    digits, power = _scale(n, 1000, len(_LARGE_COUNTS))
    return say(_LARGE_COUNTS[power], n=digits)


def format_flops(n: float) -> str:
    """FLOPs to four significant digits, in powers of 1000.

    >>> t2l.text.format_flops(32_228_179_968)
    '32.23 GFLOPs'
    """
    digits, power = _scale(n, 1000, len(_PREFIXES))
    return f"{digits} {('', 'k', *_PREFIXES[1:])[power]}FLOPs"


def format_bytes(n: float) -> str:
    """Bytes to four significant digits, in powers of 1024.

    >>> t2l.text.format_bytes(8 * 8192 * 128_256 * 2)
    '15.66 GiB'
    """
    digits, power = _scale(n, 1024, len(_PREFIXES))
    if power:
        return f"{digits} {_PREFIXES[power - 1]}iB"
    return say("1 byte") if digits == "1" else say("{n} bytes", n=digits)


def dtype_name(dtype: Any) -> str:
    """The short name of a number format, given by either of its names or as a torch dtype."""
    name = str(dtype).lower().removeprefix("torch.")
    name = "fp8" if name.startswith("float8") else _LONG_NAMES.get(name, name)
    if name not in DTYPES:
        value, known = quote(dtype), ", ".join(sorted(DTYPES))
        raise Refusal(
            say("dtype {value} is not known. Choose from {known}.", value=value, known=known)
        )
    return name


def parse_bytes(amount: Any) -> int:
    """Bytes, from a number of them or from text with a unit. `80GB` and `80GiB` differ by 7%."""
    found = re.fullmatch(
        r"(\d{1,18}(?:\.\d{1,18})?) ?(?:([KMGT])(I?))?B", str(amount).strip().upper()
    )
    n = amount
    if found:
        power = _PREFIXES.index(found[2]) + 1 if found[2] else 0
        n = Decimal(found[1]) * (1024 if found[3] else 1000) ** power
    if type(n) not in (int, float, Decimal) or not 1 <= n <= 2**70:
        raise Refusal(
            say(
                "memory is {value}. Give a positive amount with its unit, such as 80GiB.",
                value=quote(amount),
            )
        )
    return int(n)
