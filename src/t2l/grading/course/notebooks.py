"""Make a blank notebook from a solved one, and tell whether anyone has typed into it since."""

import copy
import json
import re
from pathlib import Path
from typing import Any

from t2l.errors import Refusal
from t2l.grading.classroom import submissions
from t2l.text.messages import say

Notebook = dict[str, Any]

# The words of the cell that installs the package: its comments, and the message of its assert.
IN_THE_NOTE = re.compile(r'(?m)(?<=^# ).*|(?<=assert wheels, ").*(?=")')

_BLOCK = re.compile(r"^( *)# BEGIN SOLUTION *\n(.*?)^ *# END SOLUTION *$", re.MULTILINE | re.DOTALL)
_VALUE = re.compile(r'^( *(?:"[^"\n]*": |\w+ = |return )).*?(,?)  # SOLUTION *$', re.MULTILINE)
_MARKER = re.compile(r".*(#\s*SOLUTION|(?i:\b(BEGIN|END)[ _]SOLUTION\b)).*")
_TELLING = 20  # a shorter line of an answer, such as `y = x.T`, gives little away


def read(path: Path) -> Notebook:
    return json.loads(path.read_bytes())


def sources(notebook: Notebook) -> list[str]:
    return ["".join(cell["source"]) for cell in notebook["cells"]]


def fingerprint(notebook: Notebook) -> str:
    return submissions.fingerprint(map(submissions.in_english, notebook["cells"]))


def is_solution(cell: dict[str, Any]) -> bool:
    tags = cell.get("metadata", {}).get("tags", [])
    return any(tag.lower() in ("solution", "solutions") for tag in tags)


def blank(solutions: Notebook) -> Notebook:
    """The notebook without its answers, their explanations, or any output."""
    notebook = copy.deepcopy(solutions)
    notebook["cells"] = [cell for cell in notebook["cells"] if not is_solution(cell)]
    for cell, source in zip(notebook["cells"], sources(notebook), strict=True):
        if cell["cell_type"] == "code":
            source = source.replace("\r\n", "\n")
            source = _BLOCK.sub(r"\1raise NotImplementedError  # your code goes here", source)
            source = _VALUE.sub(r"\1...\2", source)
            cell.update(outputs=[], execution_count=None)
        if marker := _MARKER.search(source):
            raise Refusal(
                say(
                    "This marker is misspelt, has no partner, or is not in a cell of code: {line}",
                    line=marker[0].strip(),
                )
            )
        cell["source"] = re.sub(r"\A# Solutions\b", "# Exercises", source)
    return notebook


def leaks(solutions: Notebook) -> list[str]:
    """Each answer's longest line, if the blank notebook still shows it somewhere, as in a hint."""
    shown = "\n".join(sources(blank(solutions)))
    found = []
    for block in _BLOCK.finditer("\n".join(sources(solutions)).replace("\r\n", "\n")):
        lines = [
            line.split("#")[0].strip().removeprefix("return ") for line in block[2].split("\n")
        ]
        if len(longest := max(lines, key=len)) >= _TELLING and longest in shown:
            found.append(longest)
    return found


def holds_answers(path: Path) -> bool:
    """Whether anything was typed into a generated notebook since it was generated."""
    try:
        notebook = read(path)
        return fingerprint(notebook) != notebook["metadata"].get("t2l", {}).get("generated")
    except (ValueError, KeyError, TypeError):
        return True
