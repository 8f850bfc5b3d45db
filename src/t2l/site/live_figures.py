"""Give each page the scripts of the figures that it holds, and no others."""

import json
import re
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from t2l import figures
from t2l.figures.kit.bundle import join, shared_css
from t2l.figures.kit.live import LiveFigure

HERE = Path(__file__).parent
_HOST = re.compile(r'<div data-t2l-figure="(\w+)"')


class FigureDirective(SphinxDirective):
    """`{t2l-figure} Name` puts a figure on a Markdown page. Its body is the state, as JSON."""

    required_arguments = 1
    has_content = True
    option_spec: ClassVar[dict[str, Any]] = {}

    def run(self) -> list[nodes.Node]:
        state = json.loads("\n".join(self.content) or "{}")
        html = getattr(figures, self.arguments[0])(**state)._host_html()
        return [nodes.raw("", html, format="html")]


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _files(figure: type[LiveFigure]) -> dict[str, str]:
    """A figure's classic script, its style sheet, and a script for each of its assets."""
    name = figure.__name__
    script, (module, host) = join(figure._file("drawing.js"), HERE / "host.js")
    start = f"{host}.mount({module}.default, {_json(figure._describe())});"
    files = {
        f"{name}.js": f'(() => {{\n"use strict";\n{script}\n{start}\n}})();\n',
        f"{name}.css": figure._own_css(),
    }
    for asset in figure._assets:
        key = f"{name}.{asset}"
        files[f"{key}.js"] = f"t2lAssets[{_json(key)}] = {_json(figure._load_asset(asset))};\n"
    return files


class _Writer:
    """Writes each figure's files once in a build, when a page first needs them."""

    def __init__(self) -> None:
        self.done: set[str] = set()

    def save(self, app: Sphinx, files: dict[str, str]) -> None:
        folder = Path(app.outdir, "_static", "t2l")
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")

    def start(self, app: Sphinx) -> None:
        site_css = (HERE / "site.css").read_text(encoding="utf-8")
        self.save(app, {"book.css": shared_css() + site_css})
        app.add_css_file("t2l/book.css", priority=900)

    def page(
        self, app: Sphinx, _page: str, _template: str, context: dict[str, Any], _: Any
    ) -> None:
        for name in dict.fromkeys(_HOST.findall(context.get("body", ""))):
            figure = getattr(figures, name)
            if name not in self.done:
                self.save(app, _files(figure))
                self.done.add(name)
            app.add_js_file(f"t2l/{name}.js", loading_method="defer")
            if figure._own_css():
                app.add_css_file(f"t2l/{name}.css", priority=901)


def _every_page(_app: Sphinx, env: Any) -> list[str]:
    """Sphinx cannot see that a figure's code changed, so every build writes every page."""
    return list(env.found_docs)


def setup(app: Sphinx) -> None:
    writer = _Writer()
    app.add_directive("t2l-figure", FigureDirective)
    app.connect("builder-inited", writer.start)
    app.connect("env-updated", _every_page)
    app.connect("html-page-context", writer.page)
