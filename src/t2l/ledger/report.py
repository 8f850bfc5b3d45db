"""A cost as tables and sentences, for a terminal and for a notebook."""

from collections.abc import Sequence

import sympy

from t2l.ledger.families import LIMITS
from t2l.ledger.fit import Fit
from t2l.ledger.records import Counts, Row
from t2l.ledger.symbols import MEANINGS
from t2l.ledger.wording import said
from t2l.text.messages import labelled, listed, punctuation, say, to_say, together
from t2l.text.richtext import Rich, table, with_axes
from t2l.text.units import format_bytes, format_count, format_flops

LABELS = {
    "parameters": to_say("Parameters"),
    "active_parameters": to_say("Active per token"),
    "forward_flops": to_say("Forward pass"),
    "training_flops": to_say("Forward and backward"),
    "weights_bytes": to_say("Weights"),
    "kv_cache_bytes": to_say("KV cache"),
    "logits_bytes": to_say("Logits"),
    "scores_bytes": to_say("Scores of one layer"),
}
_STORED = to_say("Weights, as stored")
_TIED = to_say("The LM head shares the token embedding's weight, which counts once.")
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
    window = "Wc" if cost.sizes["chunked"] else "W"
    used = _axes_in(cost.rows) | ({window} if cost.sizes["Lw"] else set())
    usual = ["B", "S", "H", "V", "L", "Nh", "Nkv", "Dh"]
    return usual + [axis for axis in ("F", *MEANINGS) if axis in used]


def row_table(cost: Counts, rows: Sequence[Row]) -> Rich:
    """One line per row. Parameters and FLOPs cover all repeats; the result is one tensor."""
    used = _axes_in(rows) | {"L"}
    sizes = ", ".join(f"{axis}={cost.sizes[axis]}" for axis in axes_of(cost) if axis in used)
    header = [
        say("Operation"),
        say("Shapes"),
        say("Times"),
        say("Parameters"),
        say("FLOPs"),
        say("One result"),
    ]
    lines = [
        (say(r.title), r.signature, r.repeat, r.parameters, r.flops, format_bytes(r.result_bytes))
        for r in rows
    ]
    model = said(cost.architecture.title)
    caption = say("{model} in {dtype}: [{sizes}]", model=model, dtype=cost.dtype, sizes=sizes)
    return table(header, lines, caption)


def _totals(cost: Counts) -> Rich:
    formats = {"parameters": format_count, "flops": format_flops, "bytes": format_bytes}
    labels = list(LABELS.items())
    if cost.stored_bytes is not None:
        labels.insert(list(LABELS).index("weights_bytes") + 1, ("stored_bytes", _STORED))
    return table(
        [say("In total"), say("About"), say("Exactly")],
        [
            (say(label), formats[key.split("_")[-1]](getattr(cost, key)), getattr(cost, key))
            for key, label in labels
            if not (key == "training_flops" and cost.sizes["decode"])
        ],
    )


def _largest_B(cost: Counts, fit: Fit) -> str:
    B, S = f"{fit.largest_B:,}", cost.sizes["S"]
    if not fit.largest_B:
        return say("Largest B at S={S}: none.", S=S)
    return say("Largest B at S={S}: {B}.", S=S, B=B)


def _largest_S(cost: Counts, fit: Fit) -> str:
    B, P, context = (cost.sizes[name] for name in ("B", "P", "context"))
    S, declared = f"{fit.largest_S:,}", f"{context:,}"
    if not fit.largest_S:
        return say("Largest S at B={B}: none.", B=B)
    if fit.largest_S == P:
        return say("Largest S at B={B}: {S}, the end of the position table.", B=B, S=S)
    if fit.largest_S == LIMITS["size"]:
        return say("Largest S at B={B}: memory sets no limit.", B=B)
    if not P and fit.largest_S > context:
        return say(
            "Largest S at B={B}: {S}, though the configuration declares {context} positions.",
            B=B,
            S=S,
            context=declared,
        )
    return say("Largest S at B={B}: {S}.", B=B, S=S)


def _fit_sentences(cost: Counts, fit: Fit) -> list[str]:
    amounts = {"needed": format_bytes(fit.needed_bytes), "memory": format_bytes(fit.memory_bytes)}
    if fit.fits:
        verdict = say("This pass needs about {needed} of {memory}: it fits.", **amounts)
    else:
        verdict = say("This pass needs about {needed} of {memory}: it does not fit.", **amounts)
    if fit.weights_bytes > fit.memory_bytes:
        cause = say("The weights alone are too large.")
        return [together(verdict, cause), say(fit.leaves_out)]
    return [verdict, together(_largest_B(cost, fit), _largest_S(cost, fit)), say(fit.leaves_out)]


def whole_report(cost: Counts) -> Rich:
    """Every row, the totals, and what the reader should know about them."""
    tables = [row_table(cost, cost.rows), _totals(cost)]
    rare = [labelled(axis, say(MEANINGS[axis])) for axis in axes_of(cost) if axis in MEANINGS]
    sentences = [
        *([listed(rare, ";") + punctuation(".")] if rare else []),
        *([say(_TIED)] if cost.sizes["tied"] else []),
        *map(said, cost.notes),
        *(_fit_sentences(cost, cost.fit) if cost.fit else []),
    ]
    text = "\n\n".join(filter(None, [*(t.text for t in tables), "\n".join(sentences)]))
    html = "".join([*(t.html for t in tables), *(f"<p>{with_axes(s)}</p>" for s in sentences)])
    return Rich(text, html)
