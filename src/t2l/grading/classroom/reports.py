"""Results as files: JSON, CSV, a page of feedback for each student, and Gradescope's format."""

import hashlib
import json
import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from t2l.grading.classroom import whole_files
from t2l.grading.classroom.marking import (
    FAILED,
    GRADED,
    UNREADABLE,
    UNRECOGNISED,
    Result,
    Settings,
    best_marks,
)
from t2l.grading.classroom.sheets import as_csv
from t2l.grading.judge.verdict import NOT_STARTED, WRONG, Mark
from t2l.text import messages
from t2l.text.messages import labelled, say, say_count, to_say, together

FORMAT = 1  # goes up when a key or a column changes its meaning or is removed
OF_ONE = ("feedback.html", "results.json")  # in each submission's folder

_NOT_GRADED = {
    UNREADABLE: to_say("Not graded: unreadable"),
    UNRECOGNISED: to_say("Not graded: unrecognised"),
    FAILED: to_say("Not graded: failed"),
}
_PAGE = """<!doctype html>
<html lang="{language}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="t2l-format" content="{format}">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark }}
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 46em; margin: 2em auto; padding: 0 1em;
  overflow-wrap: anywhere }}
main > div {{ margin: 1em 0 }}
</style>
<main>
<h1>{outcome}</h1>
<p>{subject}</p>
{marks}
{notes}
<p><small>{provenance}</small></p>
</main>
</html>
"""


@cache
def grader_version() -> str:
    """The package's version, and a hash of the grader and its checks, which one may have edited."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    digest = hashlib.sha256("".join(p.read_text(encoding="utf-8") for p in sources).encode())
    return f"{version('tokens-to-logits')}+{digest.hexdigest()[:8]}"


def language() -> str:
    return messages.catalogue.info().get("language", "en").replace("_", "-")


def outcome(result: Result) -> str:
    if result.status == GRADED:
        return say_count(
            "{score} of {n} point",
            "{score} of {n} points",
            result.max_score or 0,
            score=result.score,
        )
    return say(_NOT_GRADED[result.status])


def record(result: Result, settings: Settings) -> dict[str, Any]:
    """All that is known of one submission, and all that it takes to grade it again."""
    exercises = [
        {
            "name": mark.name,
            "chapter": mark.chapter,
            "status": mark.verdict.status,
            "score": mark.score,
            "max_score": mark.points,
            "message": mark.message,
            "misconception": mark.verdict.misconception or None,
            "misconception_id": mark.verdict.misconception_id or None,
        }
        for mark in result.marks
    ]
    return {
        "file": result.file,
        "status": result.status,
        "score": result.score,
        "max_score": result.max_score,
        "exercises": exercises,
        "notes": list(result.notes),
        "sha256": result.sha256 or None,
        **provenance(settings),
    }


def provenance(settings: Settings) -> dict[str, Any]:
    return {
        "seed": settings.seed,
        "limits": asdict(settings.limits),
        "version": grader_version(),
        "torch": version("torch"),
        "format": FORMAT,
        **({"course": settings.course.fingerprint} if settings.course.fingerprint else {}),
    }


class Tally(NamedTuple):
    """How many answers to an exercise had one misconception, out of how many were graded."""

    exercise: str
    answers: int
    graded: int
    message: str
    id: str  # empty for the wrong answers that match no known misconception


def misconceptions(marks: Sequence[Mark]) -> list[Tally]:
    """Each exercise's misconceptions, counted by ID, the commonest first."""
    graded = Counter(mark.name for mark in marks)
    counts: Counter[tuple[str, str]] = Counter()
    texts = {}
    for mark in marks:
        if mark.verdict.status == WRONG:
            key = mark.name, mark.verdict.misconception_id
            counts[key] += 1
            texts[key] = mark.verdict.misconception or say("(no known misconception)")
    tallies = [
        Tally(name, count, graded[name], texts[name, id], id)
        for (name, id), count in counts.items()
    ]
    return sorted(tallies, key=lambda tally: (-tally.answers, tally.exercise, tally.message))


def gradescope(results: Sequence[Result], settings: Settings) -> dict[str, Any]:
    """One student's results.json. Among several notebooks, an exercise's best mark counts.

    The format: https://gradescope-autograders.readthedocs.io/en/latest/specs/
    """
    best = best_marks(results)
    marks = [best[name][1] for name in dict.fromkeys(m.name for r in results for m in r.marks)]
    lines = [line for r in results for line in (labelled(r.file, outcome(r)), *r.notes)]
    return {
        "score": sum(mark.score for mark in marks),
        "output": "\n".join(lines),
        "tests": [
            {"name": m.name, "score": m.score, "max_score": m.points, "output": m.message}
            for m in marks
        ],
        "extra_data": {"sha256": {r.file: r.sha256 for r in results}, **provenance(settings)},
    }


def graded_by(settings: Settings) -> str:
    return say(
        "Graded by t2l {version} with seed {seed}.", version=grader_version(), seed=settings.seed
    )


def _elsewhere(result: Result) -> list[str]:
    """A set may span several notebooks, and each is marked out of the whole set."""
    chapters = {mark.chapter for mark in result.marks}
    started = {mark.chapter for mark in result.marks if mark.verdict.status != NOT_STARTED}
    if len(chapters) < 2 or started == chapters:
        return []
    return [
        say(
            "These are the points of this file alone. If you handed in other exercises in another "
            "notebook, it has a page of its own."
        )
    ]


def feedback_page(result: Result, settings: Settings) -> str:
    notes = "".join(f"<li>{escape(note)}</li>" for note in (*_elsewhere(result), *result.notes))
    heading, subject = escape(say("Notes")), escape(say("Feedback on {file}"))
    origin = [graded_by(settings)]
    if result.sha256:
        origin.append(say("SHA-256 of the file: {digest}", digest=result.sha256))
    return _PAGE.format(
        language=escape(language()),
        format=FORMAT,
        title=subject.format(file=escape(result.file)),
        subject=subject.format(file=f"<b>{escape(result.file)}</b>"),
        outcome=escape(outcome(result)),
        marks="\n".join(mark.render(link=False).html for mark in result.marks),
        notes=f"<h2>{heading}</h2><ul>{notes}</ul>" if notes else "",
        provenance=escape(together(*origin)),
    )


def _grades_csv(results: Sequence[Result], settings: Settings) -> str:
    marks = sorted((mark for r in results for mark in r.marks), key=lambda mark: mark.chapter)
    names = list(dict.fromkeys(mark.name for mark in marks))
    first, last = ["file", "status", "score", "max_score"], ["sha256", "seed", "version", "format"]
    rows: list[list[object]] = [[*first, *names, "notes", "feedback", *last]]
    folder = folders([result.file for result in results])
    for result in results:
        facts, scores = record(result, settings), {m.name: m.score for m in result.marks}
        feedback = f"{folder[result.file]}/feedback.html"
        middle = [*map(scores.get, names), " | ".join(result.notes), feedback]
        rows.append([*map(facts.get, first), *middle, *map(facts.get, last)])
    return as_csv(rows)


def as_json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


def folders(files: Sequence[str]) -> dict[str, str]:
    """The number keeps apart names that differ only in case, or in what no file system allows."""
    encoding, found = sys.getfilesystemencoding(), {}
    for number, file in enumerate(files, 1):
        name = file.removesuffix(".ipynb").encode(encoding, "replace").decode(encoding)
        found[file] = "students/" + re.sub(r"\W+", "-", f"{number:03} {name}")[:50].rstrip("-")
    return found


def of_one(folder: str, result: Result, settings: Settings) -> dict[str, str]:
    """The text of each file about one submission, by its path."""
    texts = feedback_page(result, settings), as_json(gradescope([result], settings))
    return {f"{folder}/{name}": text for name, text in zip(OF_ONE, texts, strict=True)}


def of_all(results: Sequence[Result], settings: Settings) -> dict[str, str]:
    """The text of every file about submissions, by its path."""
    texts: dict[str, str] = {}
    folder = folders([result.file for result in results])
    for result in results:
        texts |= of_one(folder[result.file], result, settings)
    header = ("exercise", "count", "graded", "misconception", "format", "misconception_id")
    tallies = misconceptions([mark for result in results for mark in result.marks])
    counts = [(t.exercise, t.answers, t.graded, t.message, FORMAT, t.id) for t in tallies]
    return texts | {
        "grades.csv": _grades_csv(results, settings),
        "grades.json": as_json([record(result, settings) for result in results]),
        "misconceptions.csv": as_csv([header, *counts]),
    }


def write(out: Path, results: Sequence[Result], settings: Settings) -> None:
    """Write the files of `of_all` at once, for a script that has its results already."""
    for name, text in of_all(results, settings).items():
        whole_files.create(out / name, text)
