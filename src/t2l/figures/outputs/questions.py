"""The three questions with which a chapter ends, answered from the ledger."""

from collections.abc import Sequence
from html import escape

from t2l.ledger.costs import Cost
from t2l.ledger.records import Row
from t2l.ledger.report import format_formula
from t2l.ledger.symbols import L
from t2l.ledger.wording import said
from t2l.text import captions
from t2l.text.messages import say, to_say, together
from t2l.text.richtext import Rich, with_code
from t2l.text.units import format_bytes, format_flops

QUESTIONS = (
    to_say("Do the shapes match?"),
    to_say("How many FLOPs and bytes?"),
    to_say("What goes wrong in practice?"),
)


def _shapes(row: Row) -> str:
    return say(
        "{step}: `{signature}`, here `{sizes}`.",
        step=said(row.title),
        signature=row.signature,
        sizes=list(row.result.sizes),
    )


def _flops(row: Row) -> str:
    if not row.flops:
        return say("{step}: no FLOPs.", step=said(row.title))
    formula = format_formula(row.formulas.flops * (L if row.repeat > 1 else 1))
    flops = format_flops(row.flops)
    return say("{step}: `{formula}` = {flops}.", step=said(row.title), formula=formula, flops=flops)


def _bytes(row: Row) -> str:
    size = format_bytes(row.result_bytes)
    if row.repeat > 1:
        return say("Each layer's result takes {size}.", size=size)
    return say("The result takes {size}.", size=size)


def _work(row: Row) -> str:
    return together(_flops(row), _bytes(row))


def three_questions(
    cost: Cost, *rows: str, shapes: str = "", work: str = "", risks: Sequence[str]
) -> Rich:
    """The answers for the named rows of a ledger. `shapes` and `work` each add a line of text."""
    chosen = [cost[name] for name in rows]
    answers = (
        [*map(_shapes, chosen), captions.one(shapes)],
        [*map(_work, chosen), captions.one(work)],
        captions.each([risks] if isinstance(risks, str) else risks),
    )
    sizes = ", ".join(f"{axis}={cost.sizes[axis]}" for axis in "BSHV")
    caption = say(
        "{model} in {dtype}, with `[{sizes}]`",
        model=said(cost.architecture.title),
        dtype=cost.dtype,
        sizes=sizes,
    )
    text, html = [caption], []
    for question, lines in zip(map(say, QUESTIONS), answers, strict=True):
        text += [question, *(f"  {line}" for line in lines if line)]
        answer = "".join(f"<p>{with_code(line)}</p>" for line in lines if line)
        side = 'style="text-align:left;vertical-align:top"'
        heading = f'<th scope="row" {side}>{escape(question)}</th>'
        html.append(f"<tr>{heading}<td {side}>{answer}</td></tr>")
    table = f'<table class="t2l-questions">{"".join(html)}</table>'
    return Rich("\n".join(text).replace("`", ""), f"<p>{with_code(caption)}</p>{table}")
