"""What each catalogue has to translate, extracted from the English of today."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from babel.messages.catalog import Catalog

from t2l.ledger.rows import ROWS
from t2l.text.captions import SLOT, Phrasebook
from t2l.translation import outputs, prose
from tools import ROOT, messages
from tools.site import toc_pages

CONTENTS = "pages/contents"  # the book's title, and the names in `_toc.yml`

# The catalogue of a message, by the start of the path at which it first stands.
_PARTS = {
    "figures/calculator": "calculator",
    "figures": "figures",
    "grading": "grading",
    "ledger": "ledger",
    "cli": "commands",
    "site": "site",
    "tools/site": "site",
    "": "library",
}


def page_file(page: str) -> Path:
    notebook = ROOT / f"{page}.ipynb"
    return notebook if notebook.exists() else notebook.with_suffix(".md")


def has_words(text: str) -> bool:
    """Whether there is more to it than code, shapes, numbers and slots."""
    return bool(re.search("[A-Za-z]{2}", re.sub(r"`.*?`|\[.*?\]", "", SLOT.sub("", text))))


def _pattern(text: ast.JoinedStr) -> str:
    """An f-string as a message. A slot is named after the last name in its expression."""
    pattern = ""
    for part in text.values:
        if isinstance(part, ast.FormattedValue):
            name = ["value", *re.findall(r"\b[A-Za-z]\w*", ast.unparse(part.value))][-1]
            while f"{{{name}}}" in pattern:
                name += "_"
            pattern += f"{{{name}}}"
        elif isinstance(part, ast.Constant):
            pattern += str(part.value)
    return pattern


def _literals(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.JoinedStr):
        yield _pattern(node)
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                yield from _literals(part.value)
    else:
        for child in ast.iter_child_nodes(node):
            yield from _literals(child)


def shown_phrases(cell: dict[str, Any]) -> Iterator[str]:
    for output in cell.get("outputs", []):
        yield from outputs.phrases("".join(output.get("data", {}).get("text/html", "")))


def _captions(cells: list[dict[str, Any]]) -> Iterator[tuple[str, int]]:
    """The strings of a notebook's code that its figures and tables show, and in which cell."""
    code = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    written = {text.strip(): "" for one in code for text in _literals(ast.parse(one))}
    if any(".title" in "".join(cell["source"]) for cell in cells):  # the ledger's, which are data
        written |= {row["title"]: "" for row in ROWS}
    worded = Phrasebook({text: "" for text in written if has_words(text)})
    any_text = Phrasebook({text: "" for text in written if has_words(text) or SLOT.search(text)})
    for number, cell in enumerate(cells):
        for phrase in filter(has_words, shown_phrases(cell)):
            if found := worded.source_of(phrase):
                entry, slots = found
                yield entry, number
                yield from ((v, number) for v in slots.values() if v in written and has_words(v))
            elif (found := any_text.source_of(phrase)) and any(map(has_words, found[1].values())):
                yield phrase, number  # "{name}: {size}" as a pattern would fit tokens too


def _passages(cells: list[dict[str, Any]]) -> Iterator[tuple[str, int]]:
    for number, cell in enumerate(cells):
        if cell["cell_type"] == "markdown":
            yield from ((passage, number) for passage in prose.passages("".join(cell["source"])))
        if image := cell["metadata"].get("mystnb", {}).get("image"):
            yield image["alt"], number


def _contents() -> Iterator[str]:
    config = yaml.safe_load((ROOT / "_config.yml").read_bytes())
    yield from (config["title"], config["author"])
    toc = (ROOT / "_toc.yml").read_text(encoding="utf-8")
    yield from re.findall(r"(?:caption|title): (.*?)(?: })?$", toc, re.MULTILINE)


def _part_of(file: str) -> str:
    if chapter := re.match(r"grading/checks/ch(\d\d_\w+)", file):
        return chapter[1].replace("_", "-")
    return next(part for start, part in _PARTS.items() if file.startswith(start))


@cache
def templates() -> dict[str, Catalog]:
    """By name, such as `pages/07-logits`. A chapter shares one with its exercises."""
    found: defaultdict[str, Catalog] = defaultdict(Catalog)
    for path in map(page_file, toc_pages()):
        file, text = path.relative_to(ROOT).as_posix(), path.read_text(encoding="utf-8")
        is_notebook = path.suffix == ".ipynb"
        whole = {"cell_type": "markdown", "source": text, "metadata": {}}
        cells = json.loads(text)["cells"] if is_notebook else [whole]
        for folder, entries in (("pages", _passages(cells)), ("captions", _captions(cells))):
            for entry, cell in entries:
                found[f"{folder}/{path.stem}"].add(entry, locations=[(file, cell)])
    for name in _contents():
        found[CONTENTS].add(name)
    for message in messages.template():
        if message.id:
            file = message.locations[0][0].replace("\\", "/")
            found[f"messages/{_part_of(file)}"].add(message.id, locations=message.locations)
    return dict(found)
