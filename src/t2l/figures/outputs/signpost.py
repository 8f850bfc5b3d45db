"""The strip at the top of a chapter that shows where in the flow it stands."""

from t2l.errors import Refusal
from t2l.text.richtext import Rich, with_axes

STEPS = {  # name: (what it makes, its chapter)
    "tokenizer": ("[S]", "02-tokenizer"),
    "embedding": ("[S,H]", "03-embedding"),
    "batch": ("[B,S,H]", "04-batch"),
    "layers": ("[B,S,H]", "05-hidden-states"),
    "heads": ("[B,Nh,S,Dh]", "06-attention-heads"),
    "logits": ("[B,S,V]", "07-logits"),
}


def where(*here: str) -> Rich:
    """The steps of the flow, each a link to its chapter, with the named ones marked."""
    if unknown := [step for step in here if step not in STEPS]:
        raise Refusal(f"{unknown[0]!r} is not a step. The steps are {', '.join(STEPS)}.")

    def box(step: str) -> str:
        shape, chapter = STEPS[step]
        border = "2px solid" if step in here else "1px solid #8886"
        name = f"<b>{step}</b>" if step in here else step
        current = ' aria-current="step"' if step in here else ""
        style = f"display:inline-block;padding:3px 9px;margin:2px;border:{border};border-radius:6px"
        return (
            f'<span style="{style};text-align:center;vertical-align:middle"{current}>'
            f'<a href="../chapters/{chapter}.ipynb">{name}</a><br>'
            f"<small>{with_axes(shape)}</small></span>"
        )

    text = " → ".join(step.upper() if step in here else step for step in STEPS)
    return Rich(
        f"text → {text}", f'<div class="t2l-where">text → {" → ".join(map(box, STEPS))}</div>'
    )
