"""The notebooks of a hand-out: only its own chapters, with its own points, and no dead link."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from t2l.errors import Refusal
from t2l.grading.checks import OWN, reading
from t2l.grading.course.assignment import BOOK, Assignment
from t2l.grading.course.notebooks import Notebook, blank, fingerprint, holds_answers, read, sources
from t2l.text.messages import say, say_count

_MARKDOWN_LINK = re.compile(
    r"(?<![!\w\]])\[(?P<text>[^\[\]]+)\]\((?P<address>[^()\s]+\.(?:ipynb|md)(?:#[^()\s]*)?)\)"
)
_HTML_LINK = re.compile(r'<a href="(?P<address>[^"]+)">(?P<text>.*?)</a>')
_TASK = re.compile(r"^(#+ .*`\w+`.*)(?:\(\d+ points?\)|（\d+ 分）)", re.MULTILINE)
_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}

# From a notebook and its page, which is None for an instructor's own, to what students get.
Translate = Callable[[Notebook, str | None], Notebook]


def _from_book(book: Path, name: str) -> Notebook:
    path = book / name
    if not path.is_file():
        raise Refusal(say("There is no {file}.", file=path))
    if name.startswith("exercises/") and holds_answers(path):
        raise Refusal(say("{file} has been edited, and may hold answers.", file=name))
    return read(path)


def _own(solutions: Path, book: Path) -> Notebook:
    """Built from the cells' text alone, since metadata may hold anything, a widget's state too."""
    example = read(book / BOOK.notebook(BOOK.entries[0].chapter))["cells"]
    install = [cell for cell in example if "package-note" in cell["metadata"].get("tags", [])]
    kept = ("cell_type", "source", "outputs", "execution_count", "attachments")
    cells = [
        {key: cell[key] for key in kept if key in cell} | {"id": f"cell-{number}", "metadata": {}}
        for number, cell in enumerate(blank(read(solutions))["cells"])
    ]
    first_code = next((n for n, cell in enumerate(cells) if cell["cell_type"] == "code"), 0)
    cells[first_code:first_code] = install
    return {"cells": cells, "metadata": {"kernelspec": _KERNEL}, "nbformat": 4, "nbformat_minor": 5}


def _unlinked(text: str, link: re.Pattern[str], page: str, present: Collection[str]) -> str:
    """A link to a page that is not handed out keeps its words."""

    def kept(found: re.Match[str]) -> str:
        address = urlsplit(found["address"])
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), unquote(address.path)))
        return (
            found[0] if address.netloc or not address.path or target in present else found["text"]
        )

    return link.sub(kept, text)


def _repointed(text: str, points: Mapping[str, int]) -> str:
    def heading(task: re.Match[str]) -> str:
        names = [name for name in re.findall(r"`(\w+)`", task[1]) if name in points]
        if not names:
            return task[1] + say("(not graded)")
        return task[1] + say_count("({n} point)", "({n} points)", points[names[0]])

    return _TASK.sub(heading, text)


def _fitted(
    notebook: Notebook, page: str, present: Collection[str], points: Mapping[str, int]
) -> bytes:
    for cell, source in zip(notebook["cells"], sources(notebook), strict=True):
        if cell["cell_type"] == "markdown":
            cell["source"] = _unlinked(_repointed(source, points), _MARKDOWN_LINK, page, present)
        for data in (output.get("data", {}) for output in cell.get("outputs", [])):
            if "text/html" in data:
                data["text/html"] = _unlinked("".join(data["text/html"]), _HTML_LINK, page, present)
    # A chapter defines what its exercises ask for, and must earn no points if it is handed in.
    stamp: dict[str, Any] = {"for_reading": page.startswith("chapters/")}
    notebook["metadata"]["t2l"] = stamp | {"generated": fingerprint(notebook)}
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()


def as_written(notebook: Notebook, _page: str | None) -> Notebook:
    return notebook


def pages(
    assignment: Assignment, book: Path, translate: Translate = as_written
) -> dict[str, bytes]:
    """Each notebook, by its place in the hand-out."""
    found = {}
    for chapter in dict.fromkeys(entry.chapter for entry in assignment.entries):
        place = assignment.notebook(chapter)
        if chapter == OWN and assignment.path:
            if place in found:
                raise Refusal(say("The book has {file} too. Rename your two files.", file=place))
            found[place] = translate(_own(assignment.path.with_suffix(".ipynb"), book), None)
        else:
            for name in (reading(chapter), place):
                found[name] = translate(_from_book(book, name), name)
    points = {entry.name: entry.points for entry in assignment.entries}
    return {page: _fitted(notebook, page, found, points) for page, notebook in found.items()}
