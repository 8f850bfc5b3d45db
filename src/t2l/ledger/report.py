"""A cost as tables and sentences, for a terminal and for a notebook."""

from collections.abc import Sequence

import sympy

from t2l.ledger.families import LIMITS
from t2l.ledger.fit import Fit
from t2l.ledger.records import Counts, Row
from t2l.ledger.symbols import MEANINGS
from t2l.text.richtext import Rich, table, with_axes
from t2l.text.units import format_bytes, format_count, format_flops

LABELS = {
    "parameters": "Parameters",
    "active_parameters": "Active per token",
    "forward_flops": "Forward pass",
    "training_flops": "Forward and backward",
    "weights_bytes": "Weights",
    "kv_cache_bytes": "KV cache",
    "logits_bytes": "Logits",
    "scores_bytes": "Scores of one layer",
}
_TIED = "The LM head shares the token embedding's weight, which counts once."
_FACTOR_ORDER = ("L", "B", "S", "Nh", "Nkv", "Dh", "H", "F", "V", "b")


def format_formula(formula: sympy.Expr) -> str:
    """`2·B·S·H·V`: the factors in the order in which the book writes them."""

    def place(factor: str) -> int:
        axis = factor.split("*")[0]
        return _FACTOR_ORDER.index(axis) if axis in _FACTOR_ORDER else -1

    factors = sorted(map(str, sympy.Mul.make_args(formula)), key=place)
    return "·".join(f"({f})" if " " in f else f for f in factors).replace("**2", "²")


def _axes_in(rows: Sequence[Row]) -> set[str]:
    shapes = [shape for row in rows for shape in (*row.operands, row.result, row.weight) if shape]
    return {factor for shape in shapes for axis in shape.axes for factor in axis.split("·")}


def axes_of(cost: Counts) -> list[str]:
    """The sizes that this model's shapes are made of, in the book's order."""
    used = _axes_in(cost.rows) | ({"W"} if cost.sizes["Lw"] else set())
    usual = ["B", "S", "H", "V", "L", "Nh", "Nkv", "Dh"]
    return usual + [axis for axis in ("F", *MEANINGS) if axis in used]


def row_table(cost: Counts, rows: Sequence[Row]) -> Rich:
    """One line per row. Parameters and FLOPs cover all repeats; the result is one tensor."""
    used = _axes_in(rows) | {"L"}
    sizes = ", ".join(f"{axis}={cost.sizes[axis]}" for axis in axes_of(cost) if axis in used)
    return table(
        ["Operation", "Shapes", "Times", "Parameters", "FLOPs", "One result"],
        [
            (r.title, r.signature, r.repeat, r.parameters, r.flops, format_bytes(r.result_bytes))
            for r in rows
        ],
        f"{cost.architecture.title} in {cost.dtype}: [{sizes}]",
    )


def _totals(cost: Counts) -> Rich:
    formats = {"parameters": format_count, "flops": format_flops, "bytes": format_bytes}
    return table(
        ["In total", "About", "Exactly"],
        [
            (label, formats[key.split("_")[-1]](getattr(cost, key)), getattr(cost, key))
            for key, label in LABELS.items()
            if not (key == "training_flops" and cost.sizes["decode"])
        ],
    )


def _fit_sentences(cost: Counts, fit: Fit) -> list[str]:
    B, S, P, context = (cost.sizes[name] for name in ("B", "S", "P", "context"))
    needed, memory = format_bytes(fit.needed_bytes), format_bytes(fit.memory_bytes)
    verdict = (
        f"This pass needs about {needed} of {memory}: it {'fits' if fit.fits else 'does not fit'}."
    )
    if cost.weights_bytes > fit.memory_bytes:
        return [f"{verdict} The weights alone are too large.", fit.leaves_out]
    longest = f"{fit.largest_S:,}" if fit.largest_S else "none"
    if P and fit.largest_S == P:
        longest += ", the end of the position table"
    elif fit.largest_S == LIMITS["size"]:
        longest = "memory sets no limit"
    elif not P and fit.largest_S > context:
        longest += f", though the configuration declares {context:,} positions"
    widest = f"{fit.largest_B:,}" if fit.largest_B else "none"
    return [
        verdict,
        f"Largest B at S={S}: {widest}. Largest S at B={B}: {longest}.",
        fit.leaves_out,
    ]


def whole_report(cost: Counts) -> Rich:
    """Every row, the totals, and what the reader should know about them."""
    tables = [row_table(cost, cost.rows), _totals(cost)]
    rare = [f"{axis}: {MEANINGS[axis]}" for axis in axes_of(cost) if axis in MEANINGS]
    sentences = [
        *(["; ".join(rare) + "."] if rare else []),
        *([_TIED] if cost.sizes["tied"] else []),
        *cost.notes,
        *(_fit_sentences(cost, cost.fit) if cost.fit else []),
    ]
    text = "\n\n".join(filter(None, [*(t.text for t in tables), "\n".join(sentences)]))
    html = "".join([*(t.html for t in tables), *(f"<p>{with_axes(s)}</p>" for s in sentences)])
    return Rich(text, html)
