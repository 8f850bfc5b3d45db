"""Quick questions: the reader types a shape or a number, and a wrong answer gets its diagnosis."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import traitlets

from t2l.errors import Refusal
from t2l.figures.kit.live import LiveFigure
from t2l.text.messages import punctuation, say
from t2l.text.richtext import with_code

Answer = int | float | str | tuple[int, ...]


def _spell(answer: Answer) -> str:
    """As text, since an integer above 2^53 would be rounded on its way to the browser."""
    if isinstance(answer, tuple):
        return f"[{', '.join(map(str, answer))}]"
    return f"{answer:.4g}" if isinstance(answer, float) else str(answer)


@dataclass(frozen=True)
class Question:
    """A question whose answer is a shape (a tuple), a number, or one of some choices (a string).

    `wrong` maps each likely wrong answer to its diagnosis. For a string answer its keys are the
    other choices. In all the texts, `backticks` mark code.

    `unit` is the unit in which `answer` and the keys of `wrong` are stated, such as "GFLOPs",
    "GiB", "ms" or "%". The reader may then answer in any unit of the same quantity. A float is
    right within 2%. If `about` says that the question asks for an estimate, any number is right
    within 5%.
    """

    text: str
    answer: Answer
    why: str
    wrong: Mapping[Any, str] = field(default_factory=dict)
    unit: str = field(default="", kw_only=True)
    about: bool = field(default=False, kw_only=True)

    def _as_json(self) -> dict[str, Any]:
        if self.answer in self.wrong:
            slots = {"answer": self.answer, "question": self.text}
            raise Refusal(say("The answer {answer} is also listed as wrong: {question}", **slots))
        kinds = {tuple: "shape", str: "choice", float: "float", int: "int"}
        return {
            "text": self.text,
            "kind": next(name for kind, name in kinds.items() if isinstance(self.answer, kind)),
            "answer": _spell(self.answer),
            "why": self.why,
            "wrong": [[_spell(answer), message] for answer, message in self.wrong.items()],
            **({"unit": self.unit} if self.unit else {}),
            **({"about": True} if self.about else {}),
        }


class Quiz(LiveFigure):
    """Quick questions that check your answers."""

    questions: traitlets.List[dict[str, Any]] = traitlets.List().tag(sync=True)

    def __init__(self, *questions: Question) -> None:
        super().__init__(questions=[question._as_json() for question in questions])

    @classmethod
    def _reworded(cls, state: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
        def reworded(question: dict[str, Any]) -> dict[str, Any]:
            answer = change if question["kind"] == "choice" else str
            return question | {
                "text": change(question["text"]),
                "answer": answer(question["answer"]),
                "why": change(question["why"]),
                "wrong": [[answer(wrong), change(why)] for wrong, why in question["wrong"]],
            }

        return {name: list(map(reworded, questions)) for name, questions in state.items()}

    def _fallback(self) -> str:
        def folded(question: Mapping[str, str]) -> str:
            right = with_code(question["answer"]) + punctuation(".")
            answer = f"<b>{right}</b> {with_code(question['why'])}"
            summary = escape(say("Answer"))
            details = f"<details><summary>{summary}</summary>{answer}</details>"
            return f"<li>{with_code(question['text'])}{details}</li>"

        items: Sequence[str] = [folded(question) for question in self.questions]
        return f"<ol>{''.join(items)}</ol>"
