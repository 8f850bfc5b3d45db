"""Give each term of the glossary an anchor, such as `glossary.html#term-peak-memory`.

The page itself is a plain table, which reads well in JupyterLab too.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from docutils import nodes
from sphinx.application import Sphinx

PAGE = "chapters/glossary"


class Term(NamedTuple):
    row: nodes.row
    title: str  # all of the first cell: "KV cache", or "Layer, block"
    names: list[str]  # in English and in Chinese
    meaning: str

    @property
    def anchor(self) -> str:
        """From the first name alone, so that a term can gain another and keep its address."""
        return nodes.make_id(f"term-{self.names[0]}")


def terms(tree: nodes.document) -> Iterator[Term]:
    """The rows of the page's last table."""
    *_, body = tree.findall(nodes.tbody)
    for row in body.findall(nodes.row):
        english, chinese, meaning = (cell.astext() for cell in row.children)
        names = re.split(r", |[，；]", f"{english}, {chinese}")  # "HBM" is one in both
        yield Term(row, english, list(dict.fromkeys(names)), meaning)


def _add_anchors(app: Sphinx, tree: nodes.document) -> None:
    if app.env.docname != PAGE:
        return
    for term in list(terms(tree)):
        term.row["ids"].append(term.anchor)
        name = next(term.row.findall(nodes.strong))
        name[:] = [nodes.reference("", "", *name.children, refid=term.anchor, classes=["t2l-term"])]


def _add_style(app: Sphinx, page: str, *_: object) -> None:
    if page == PAGE:
        folder = Path(app.outdir, "_static", "t2l")
        (folder / "glossary.css").write_bytes(Path(__file__).with_suffix(".css").read_bytes())
        app.add_css_file("t2l/glossary.css", priority=901)


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", _add_anchors)
    app.connect("html-page-context", _add_style)
