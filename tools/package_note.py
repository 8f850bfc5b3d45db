"""The cell with which a notebook that is opened on its own installs the book's package.

It is plain Python, with no magic, so that any tool can parse it.
"""

import re
from typing import Any

from t2l.grading.course.notebooks import IN_THE_NOTE
from tools.repository import Repository

Notebook = dict[str, Any]

TAG = "package-note"

_IMPORTS_TRANSFORMERS = re.compile(r"^\s*(import|from) transformers\b", re.MULTILINE)
_FROM_WHEEL = """\
# This cell installs the book's package if it is missing, as it is in Colab.
# First get the package: on the book's site, choose "Package (.whl)" in the download menu.
# Put that file beside this notebook. In Colab, upload it under Files, on the left.
import importlib.util
import pathlib

if not importlib.util.find_spec("t2l"):
    wheels = sorted(pathlib.Path().glob("tokens_to_logits-*-any.whl"))
    assert wheels, "The package's .whl file is not beside this notebook. See the top of this cell."
    package = f"{{wheels[-1]}}{extra}"
    get_ipython().run_line_magic("pip", f'install --quiet "{{package}}"')  # %pip install"""
_FROM_REPOSITORY = """\
# This cell installs the book's package if it is missing, as it is in Colab. It needs git.
import importlib.util

if not importlib.util.find_spec("t2l"):
    address = "git+{url}@{branch}"
    package = f"tokens-to-logits{extra} @ {{address}}"
    get_ipython().run_line_magic("pip", f'install --quiet "{{package}}"')  # %pip install"""


def words() -> list[str]:
    """What the cell says to its reader, in either form."""
    return IN_THE_NOTE.findall(f"{_FROM_WHEEL}\n{_FROM_REPOSITORY}")


def other_cells(notebook: Notebook) -> list[Any]:
    return [cell for cell in notebook["cells"] if TAG not in cell["metadata"].get("tags", [])]


def with_note(notebook: Notebook, repository: Repository | None) -> Notebook:
    """The notebook with the note above its first code cell. The site's pages leave it out."""
    cells = other_cells(notebook)
    code = {n: "".join(c["source"]) for n, c in enumerate(cells) if c["cell_type"] == "code"}
    if not code:
        return notebook
    extra = "[reference]" if any(map(_IMPORTS_TRANSFORMERS.search, code.values())) else ""
    if repository:
        source = _FROM_REPOSITORY.format(extra=extra, url=repository.url, branch=repository.branch)
    else:
        source = _FROM_WHEEL.format(extra=extra)
    note: dict[str, Any] = {
        "cell_type": "code",
        "execution_count": None,
        "id": TAG,
        "metadata": {"tags": [TAG, "remove-cell"]},
        "outputs": [],
        "source": source,
    }
    cells.insert(min(code), note)
    return {**notebook, "cells": cells}
