"""Read the code of one notebook that was handed in, or say why it cannot be read."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from t2l.errors import Refusal
from t2l.grading.judge.limits import CODE_BYTES, MIB, NOTEBOOK_BYTES
from t2l.text.messages import say

_NEW_LINE = re.compile(r"\r\n?")


@dataclass(frozen=True)
class Submission:
    file: str
    sha256: str = ""
    code: dict[int, str] = field(default_factory=dict)  # by the cell's place, counted from 1
    headings: tuple[str, ...] = ()
    untouched: bool = False  # exactly as it was generated
    for_reading: bool = False  # a workspace's copy of a chapter or of the solutions
    problem: str = ""  # why it cannot be read
    no_notebook: bool = False  # the problem is that it is another kind of file
    modified: float = 0.0  # in seconds, by the file system or the zip
    counts: dict[int, int] = field(default_factory=dict)  # when each cell of `code` was last run


def fingerprint(sources: Iterable[str]) -> str:
    """A hash of what is typed in a notebook. Running it, or an empty cell, changes nothing."""
    typed = [source for source in sources if source.strip()]
    return hashlib.sha256(json.dumps(typed).encode()).hexdigest()[:16]


def translated_from(english: str, translation: str) -> dict[str, str]:
    """What a translated cell keeps in its metadata, under `t2l`."""
    return {"english": english, "generated": fingerprint([translation])}


def _english(cell: dict[str, Any]) -> str | None:
    with contextlib.suppress(KeyError, TypeError):
        if cell["cell_type"] == "markdown":
            return "".join(cell["metadata"]["t2l"]["english"])
    return None


def in_english(cell: dict[str, Any]) -> str:
    """A cell's text, or the English that it renders if nobody has typed in it since.

    So a notebook has one fingerprint in every language.
    """
    source, english = "".join(cell["source"] or ""), _english(cell)
    if english is not None and cell["metadata"]["t2l"] == translated_from(english, source):
        return english
    return source


def _json(data: bytes) -> Any:
    if not data.strip():
        raise Refusal(say("The file is empty."))
    try:
        return json.loads(data, strict=False)
    except UnicodeDecodeError:
        if data.lstrip().startswith(b"{"):
            raise Refusal(say("The file is cut short, or was not saved as UTF-8.")) from None
    except json.JSONDecodeError as error:
        if error.doc.lstrip().startswith("{"):
            raise Refusal(
                say("The file is cut short or damaged, at line {line}.", line=error.lineno)
            ) from None
    except (RecursionError, ValueError):
        pass
    raise Refusal(say("The file is not a Jupyter notebook. Hand in the .ipynb file itself."))


def _cells(notebook: Any) -> list[tuple[str, str]]:
    """Each cell's type and source. The kernel's name, the outputs and all else are not read."""
    try:
        cells = [(cell["cell_type"], "".join(cell["source"] or "")) for cell in notebook["cells"]]
    except (KeyError, TypeError):
        raise Refusal(
            say("The file is JSON, but lacks the cells of a notebook in format 4.")
        ) from None
    for number, (kind, _) in enumerate(cells, 1):
        if kind not in ("code", "markdown", "raw"):  # passing over it could lose an answer
            raise Refusal(
                say("Cell {cell} has the unknown type {type}.", cell=number, type=repr(kind)[:40])
            )
    return [(kind, _NEW_LINE.sub("\n", source)) for kind, source in cells]


def read(name: str, data: bytes) -> Submission:
    if len(data) > NOTEBOOK_BYTES:
        limit = NOTEBOOK_BYTES // MIB
        too_large = say(
            "The file is over the limit of {limit} MiB. Clear its outputs.", limit=limit
        )
        return Submission(name, problem=too_large)
    digest = hashlib.sha256(data).hexdigest()
    try:
        notebook = _json(data)
        cells = _cells(notebook)
    except Refusal as problem:
        return Submission(name, digest, problem=str(problem))
    code = {n: source for n, (kind, source) in enumerate(cells, 1) if kind == "code"}
    if sum(map(len, code.values())) > CODE_BYTES:
        too_large = say("Its code is over {limit} KiB.", limit=CODE_BYTES // 1024)
        return Submission(name, digest, problem=too_large)
    originals = [_english(cell) or "" for cell in notebook["cells"]]  # with the title in English
    prose = "\n".join([*(source for kind, source in cells if kind == "markdown"), *originals])
    untouched = for_reading = False
    with contextlib.suppress(KeyError, TypeError):
        stamp = notebook["metadata"]["t2l"]
        typed = (_NEW_LINE.sub("\n", in_english(cell)) for cell in notebook["cells"])
        untouched = stamp["generated"] == fingerprint(typed)
        for_reading = stamp["for_reading"] is True
    headings = tuple(re.findall(r"(?m)^#+ .{0,200}", prose))
    runs = {n: notebook["cells"][n - 1].get("execution_count") for n in code}
    counts = {n: count for n, count in runs.items() if isinstance(count, int)}
    return Submission(name, digest, code, headings, untouched, for_reading, counts=counts)
