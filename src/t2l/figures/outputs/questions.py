"""The three questions with which a chapter ends, answered from the ledger."""

from collections.abc import Sequence

from t2l.ledger.costs import Cost
from t2l.ledger.records import Row
from t2l.ledger.report import format_formula
from t2l.ledger.symbols import L
from t2l.text.richtext import Rich, with_code
from t2l.text.units import format_bytes, format_flops

QUESTIONS = ("Do the shapes match?", "How many FLOPs and bytes?", "What goes wrong in practice?")


def _shapes(row: Row) -> str:
    return f"{row.title}: `{row.signature}`, here `{list(row.result.sizes)}`."


def _work(row: Row) -> str:
    in_layers = row.repeat > 1
    formula = format_formula(row.formulas.flops * (L if in_layers else 1))
    flops = f"`{formula}` = {format_flops(row.flops)}" if row.flops else "no FLOPs"
    result = "Each layer's result" if in_layers else "The result"
    return f"{row.title}: {flops}. {result} takes {format_bytes(row.result_bytes)}."


def three_questions(
    cost: Cost, *rows: str, shapes: str = "", work: str = "", risks: Sequence[str]
) -> Rich:
    """The answers for the named rows of a ledger. `shapes` and `work` each add a line of text."""
    chosen = [cost[name] for name in rows]
    answers = (
        [*map(_shapes, chosen), shapes],
        [*map(_work, chosen), work],
        [risks] if isinstance(risks, str) else risks,
    )
    sizes = ", ".join(f"{axis}={cost.sizes[axis]}" for axis in "BSHV")
    caption = f"{cost.architecture.title} in {cost.dtype}, with `[{sizes}]`"
    text, html = [caption], []
    for question, lines in zip(QUESTIONS, answers, strict=True):
        text += [question, *(f"  {line}" for line in lines if line)]
        answer = "".join(f"<p>{with_code(line)}</p>" for line in lines if line)
        side = 'style="text-align:left;vertical-align:top"'
        html.append(f'<tr><th scope="row" {side}>{question}</th><td {side}>{answer}</td></tr>')
    table = f'<table class="t2l-questions">{"".join(html)}</table>'
    return Rich("\n".join(text).replace("`", ""), f"<p>{with_code(caption)}</p>{table}")
