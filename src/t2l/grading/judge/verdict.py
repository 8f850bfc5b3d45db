"""What was found about one answer, and how it reads as text and as HTML. Needs no torch."""

from dataclasses import dataclass
from html import escape
from urllib.parse import quote

from t2l.text.palette import HUES
from t2l.text.richtext import Rich, with_code

PASSED, WRONG, NOT_STARTED = "passed", "wrong", "not started"
MARKS = {PASSED: "✓", WRONG: "✗", NOT_STARTED: "○"}
TOO_LARGE = "asked for more memory than it may have"

_HUES = {PASSED: "green", WRONG: "red", NOT_STARTED: "grey"}
_SHOWN_AS_CODE = ("Input", "Expected", "Received", "It printed")


@dataclass(frozen=True)
class Verdict:
    status: str
    headline: str
    section: str = ""  # the heading to read again
    misconception: str = ""  # its message
    evidence: tuple[tuple[str, str], ...] = ()  # labelled lines: the input, expected, received
    printed: str = ""
    misconception_id: str = ""

    @property
    def lines(self) -> list[str]:
        facts = [f"{label}: {text}" for label, text in self.evidence]
        return [line for line in (self.headline, self.misconception, *facts) if line]


@dataclass(frozen=True)
class Mark:
    """A verdict, with the exercise that it is about."""

    chapter: str
    name: str
    points: int
    verdict: Verdict

    @property
    def score(self) -> int:
        return self.points if self.verdict.status == PASSED else 0

    @property
    def message(self) -> str:
        return "\n".join(text for text, _ in self._lines(link=False))

    def render(self, link: bool) -> Rich:
        """With `link`, it is for a folder beside chapters/, and links to the section."""
        status = self.verdict.status
        colour = "light-dark({},{})".format(*HUES[_HUES[status]])
        lines = self._lines(link)
        text, html = [text for text, _ in lines], [html for _, html in lines]
        text[0] = f"{self.name}  {MARKS[status]}  {text[0]}"
        html[0] = f'<b style="color:{colour}">{MARKS[status]} {self.name}</b> &nbsp;{html[0]}'
        style = f"border-left:4px solid {colour};padding:.3em .8em;overflow-wrap:anywhere"
        body = "".join(f'<div style="margin:.2em 0">{line}</div>' for line in html)
        return Rich("\n  ".join(text), f'<div style="{style}">{body}</div>')

    def _lines(self, link: bool) -> list[tuple[str, str]]:
        """Each line, as text and as HTML."""
        verdict = self.verdict
        headline = verdict.headline
        if verdict.status == PASSED:
            headline = "Passed: 1 point." if self.points == 1 else f"Passed: {self.points} points."
        lines = [(headline, with_code(headline))]
        if verdict.misconception:
            lines.append((verdict.misconception, f"<b>{with_code(verdict.misconception)}</b>"))
        for label, fact in (*verdict.evidence, ("It printed", verdict.printed)):
            if not fact:
                continue
            literal = f'<code style="white-space:pre-wrap">{escape(fact)}</code>'
            shown = literal if label in _SHOWN_AS_CODE else with_code(fact)
            lines.append((f"{label}: {fact}", f"{escape(label)}: {shown}"))
        if verdict.section:
            title, where = verdict.section.replace("`", ""), f"in chapter {int(self.chapter[:2])}."
            address = (
                f"../chapters/{self.chapter}.ipynb#{quote(title.replace(' ', '-'), safe=',?:')}"
            )
            shown = f'<a href="{address}">{escape(title)}</a>' if link else f"“{escape(title)}”"
            lines.append((f'See "{title}" {where}', f"See {shown} {where}"))
        return lines
