"""The workspace's language: choose it, remember it, and reword the copies that hold answers."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from t2l.errors import Refusal, quote
from t2l.grading.classroom import whole_files
from t2l.grading.classroom.submissions import in_english
from t2l.text.languages import ENGLISH, LANGUAGES, VARIABLE, language, language_named
from t2l.text.messages import say
from tools.files import write_whole

RECORD = ".language"

Cell = dict[str, Any]


def remembered(work: Path) -> str:
    record = work / RECORD
    code = record.read_text("ascii", "replace").strip() if record.is_file() else ENGLISH
    return code if code in LANGUAGES else ENGLISH


def chosen(option: str | None, work: Path) -> str:
    """That of `--lang`, or else of the variable, or else the one that the workspace is in."""
    if option is None:
        return language() if os.environ.get(VARIABLE) else remembered(work)
    try:
        return language_named(option)
    except Refusal:  # in English, since no language is chosen yet
        raise Refusal(f"--lang is {quote(option)}. It takes en (English) or zh (中文).") from None


def _is_open(work: Path) -> bool:
    from jupyter_server.serverapp import list_running_servers

    return any(Path(one["root_dir"]).resolve() == work.resolve() for one in list_running_servers())


def remember(code: str, work: Path) -> None:
    """First of all, so that the next start finishes a switch that was cut off."""
    if code == remembered(work):
        return
    if _is_open(work):  # it would offer to drop unsaved answers for the reworded file
        raise Refusal(
            say(
                "JupyterLab is still running in {folder}. Save your notebooks and choose "
                "File → Shut Down. Then change the language.",
                folder=work,
            )
        )
    write_whole(work / RECORD, code.encode())


def prose_of(copy: bytes) -> dict[str, Cell]:
    """The cells of prose in a fresh copy, by their English."""
    cells = json.loads(copy)["cells"]
    return {in_english(cell): cell for cell in cells if cell["cell_type"] == "markdown"}


def _reword(cell: Cell, fresh: Mapping[str, Cell]) -> bool:
    """A cell that the learner wrote or edited is in no edition, and so stays."""
    english, source = in_english(cell), "".join(cell["source"])
    if language() == ENGLISH:
        wanted, stamp = english, None
    elif english in fresh:
        wanted, stamp = "".join(fresh[english]["source"]), fresh[english]["metadata"]["t2l"]
    else:
        return False
    if wanted == source:
        return False
    cell["source"] = wanted
    cell["metadata"].pop("t2l", None)
    cell["metadata"].update({"t2l": stamp} if stamp else {})
    return True


def reword(path: Path, fresh: Mapping[str, Cell]) -> None:
    """Put the book's own prose in a learner's notebook into the language, and nothing else."""
    if path.is_symlink() or not path.is_file() or not os.access(path, os.W_OK):
        return
    data = path.read_bytes()
    with suppress(ValueError, KeyError, TypeError, AttributeError):  # then it stays as it is
        notebook = json.loads(data)
        prose = [cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"]
        changed = [cell for cell in prose if _reword(cell, fresh)]
        text = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
        if changed and path.read_bytes() == data:  # unless Jupyter has saved it meanwhile
            whole_files.write(path, text)
