"""What students get. Every file in it is made here by name: no folder is ever copied."""

import contextlib
import json
import os
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from t2l.errors import Refusal
from t2l.grading.course import examples
from t2l.grading.course.assignment import RECORD, RECORD_FORMAT, Assignment
from t2l.grading.course.declaration import Course
from t2l.grading.course.pages import Translate, as_written, pages
from t2l.text.messages import say


def _wheel(book: Path) -> tuple[str, bytes]:
    try:
        from hatchling.builders.wheel import WheelBuilder
    except ImportError:
        raise Refusal(say("Building the package needs hatchling: pip install hatchling")) from None
    with tempfile.TemporaryDirectory() as folder:
        (built,) = map(Path, WheelBuilder(str(book)).build(directory=folder, versions=["standard"]))
        return built.name, built.read_bytes()


def _record(course: Course, assignment: Assignment) -> bytes:
    recorded = {}
    for exercise in course.own.exercises:
        if exercise.name not in course.without_examples:
            with contextlib.suppress(examples.Withheld):  # `verify` says why
                recorded[exercise.name] = examples.record(exercise)
    record = {
        "format": RECORD_FORMAT,
        "title": assignment.title,
        "notebook": assignment.own_notebook,
        "exercises": [entry._asdict() for entry in assignment.entries],
        "examples": recorded,
    }
    return (json.dumps(record, indent=1) + "\n").encode()


def _read_me(assignment: Assignment, wheel: str) -> bytes:
    header = [say("Notebook"), say("Exercise"), say("Points to earn")]
    rows = [[assignment.notebook(e.chapter), f"`{e.name}`", e.points] for e in assignment.entries]
    lines: list[list[Any]] = [header, ["---"] * 3, *rows]
    parts = [
        f"# {assignment.title}",
        say(
            "You need Python 3.11 or newer. In this folder, install the package and start Jupyter:"
        ),
        f'```bash\npip install "./{wheel}[reference]" jupyterlab\njupyter lab\n```',
        say(
            "In Colab, upload a notebook. Then, under Files, upload `{wheel}` and `{record}`.",
            wheel=wheel,
            record=RECORD,
        ),
        say("Answer these exercises, and hand in their notebooks."),
        "\n".join(f"| {' | '.join(map(str, row))} |" for row in lines),
        say("To see your points so far, run `t2l grade` in this folder."),
    ]
    return ("\n\n".join(parts) + "\n").encode()


def files(
    course: Course, assignment: Assignment, book: Path, translate: Translate = as_written
) -> dict[str, bytes]:
    if assignment.path and assignment.path.is_relative_to(book.resolve() / "src"):
        raise Refusal(say("Move {file} out of src/, which students get.", file=assignment.path))
    notebooks = pages(assignment, book, translate)
    wheel, package = _wheel(book)
    about = {"README.md": _read_me(assignment, wheel), RECORD: _record(course, assignment)}
    return notebooks | about | {wheel: package}


def refuse_existing(out: Path) -> None:
    if os.path.lexists(out):
        raise Refusal(say("{path} exists already, and is kept. Choose a new name.", path=out))


def write(contents: Mapping[str, bytes], out: Path) -> None:
    """A new folder, or a zip of one if `out` ends in .zip: all of it, or nothing."""
    refuse_existing(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".t2l-", dir=out.parent) as beside:
        draft = Path(beside, out.name)
        if out.suffix.lower() == ".zip":
            with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, data in contents.items():
                    archive.writestr(f"{out.stem}/{name}", data)
        else:
            for name, data in contents.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(data)
        refuse_existing(out)
        draft.rename(out)
