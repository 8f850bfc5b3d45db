"""A plan's sentences: chosen by rules, and set as paragraphs. See `js/plans/sentences.js`."""

from collections.abc import Mapping
from typing import Any

from t2l.ledger.expressions import evaluate
from t2l.ledger.wording import Filled
from t2l.text.richtext import Rich, with_code
from t2l.text.wrapping import wrapped

_WIDTH = 100


def sentences(rules: list[Any], facts: Mapping[str, int], slots: Mapping[str, Any]) -> list[str]:
    """The messages whose rules hold. A slot that is not given shows the fact of that name."""
    slots = {**{name: f"{n:,}" for name, n in facts.items()}, **slots}
    return [Filled.of(message, **slots) for rule, message in rules if evaluate(rule, facts)]


def paragraph(*said: str) -> Rich:
    lines = (wrapped(one, _WIDTH) for one in said)
    return Rich("\n".join(lines), f"<p>{'<br>'.join(map(with_code, said))}</p>")


def bullets(*said: str) -> Rich:
    items = "".join(f"<li>{with_code(one)}</li>" for one in said)
    return Rich("\n".join(wrapped(one, _WIDTH, "- ", "  ") for one in said), f"<ul>{items}</ul>")


def joined(*parts: Rich) -> Rich:
    shown = [part for part in parts if part.text]
    return Rich("\n\n".join(part.text for part in shown), "".join(part.html for part in shown))
