"""Let the site's search find errors, shapes, terms and either spelling, also from a file."""

import json
import re
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from t2l.figures.kit.bundle import join
from t2l.measure.clashes import for_browser
from t2l.site import search_text
from t2l.site.search_places import places_in
from t2l.text.languages import ENGLISH, language

HERE = Path(__file__).parent
SCRIPT = "t2l/search.js"

_TWO_SPELLINGS = re.compile(r"\b([a-z]{3,}i)([sz])(e[dr]?s?|ing|ations?)\b")


def _add_other_spellings(_app: Sphinx, tree: nodes.document) -> None:
    """Sphinx indexes a page's keywords, so "quantization" finds a page on quantisation."""
    text = " ".join(paragraph.astext() for paragraph in tree.findall(nodes.paragraph)).lower()
    found = _TWO_SPELLINGS.findall(text)
    if others := {start + {"s": "z", "z": "s"}[letter] + end for start, letter, end in found}:
        tree.append(nodes.meta(name="keywords", content=", ".join(sorted(others))))


class _Index:
    """Collects places as the pages are written, and then writes the search page's script."""

    def __init__(self) -> None:
        self.pages: dict[str, dict[str, list[Any]]] = {}
        self.texts: dict[str, list[search_text.Section]] = {}  # of the Chinese edition alone

    def collect(self, _app: Sphinx, tree: nodes.document, page: str) -> None:
        if page.startswith("chapters/"):
            self.pages[page] = places_in(page, tree)
        if language() != ENGLISH:
            self.texts[page] = list(search_text.sections_of(page, tree))

    def write(self, app: Sphinx, error: Exception | None) -> None:
        if error:
            return
        places = {
            kind: [item for page in sorted(self.pages) for item in self.pages[page][kind]]
            for kind in ("terms", "names", "shapes", "errors")
        }
        data = json.dumps([places, for_browser()], ensure_ascii=False)
        if language() == ENGLISH:
            script, (module,) = join(HERE / "search.js")
            start = f"{module}.extendSearch(Search, DOCUMENTATION_OPTIONS, ...{data});"
        else:
            sections = [section for page in sorted(self.texts) for section in self.texts[page]]
            texts = json.dumps(sections, ensure_ascii=False)
            script, (module,) = join(HERE / "search_results.js")
            start = f"{module}.replaceSearch(Search, {texts}, ...{data});"
        text = f'(() => {{\n"use strict";\n{script}\n{start}\n}})();\n'
        Path(app.outdir, "_static", SCRIPT).write_text(text, encoding="utf-8")


def _add_script(app: Sphinx, page: str, *_: object) -> None:
    if page == "search":  # deferred, it runs after Sphinx's scripts and before the search starts
        app.add_js_file(SCRIPT, loading_method="defer")


def setup(app: Sphinx) -> None:
    index = _Index()
    app.add_js_file(None, body=(HERE / "search_box.js").read_text(encoding="utf-8"))
    app.add_search_language(search_text.NoWords)
    if language() == ENGLISH:
        app.connect("doctree-read", _add_other_spellings)
    app.connect("doctree-resolved", index.collect)
    app.connect("html-page-context", _add_script)
    app.connect("build-finished", index.write)
