"""Give each page the scripts of the figures that it holds, and no others."""

import json
import re
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from t2l import figures
from t2l.figures.kit.bundle import shared_css
from t2l.figures.kit.live import host_html, site_files
from t2l.site import page_model
from t2l.site.static_files import save
from t2l.text.languages import ENGLISH, language

HERE = Path(__file__).parent
_HOST = re.compile(r'<div [^>]*?data-t2l-figure="(\w+)"')


class FigureDirective(SphinxDirective):
    """`{t2l-figure} Name` puts a figure on a Markdown page. Its body is the state, as JSON."""

    required_arguments = 1
    has_content = True
    option_spec: ClassVar[dict[str, Any]] = {}

    def run(self) -> list[nodes.Node]:
        state = json.loads("\n".join(self.content) or "{}")
        html = host_html(getattr(figures, self.arguments[0])(**state))
        return [nodes.raw("", html, format="html")]


class _Writer:
    """Writes each figure's files once in a build, when a page first needs them.

    Only the English build writes them. The Chinese pages load the same files.
    """

    def __init__(self) -> None:
        self.written: set[str] = set()
        self.has_model = False

    def start(self, app: Sphinx) -> None:
        site_css = (HERE / "site.css").read_text(encoding="utf-8")
        save(app, {"book.css": shared_css() + site_css})
        app.add_css_file("t2l/book.css", priority=900)

    def add_model(self, app: Sphinx, with_first_pass: bool) -> None:
        if not self.has_model and language() == ENGLISH:
            for reason in page_model.install(Path(app.outdir, "_static", "t2l")):
                logging.getLogger(__name__).info(reason)
            self.has_model = True
        app.add_js_file(f"t2l/{page_model.CLIENT}", loading_method="defer")
        if with_first_pass:
            app.add_js_file(f"t2l/{page_model.FIRST_PASS}", loading_method="defer")

    def page(
        self, app: Sphinx, _page: str, _template: str, context: dict[str, Any], _: Any
    ) -> None:
        names = dict.fromkeys(_HOST.findall(context.get("body", "")))
        if any(getattr(figures, name)._runs_model for name in names):
            self.add_model(app, with_first_pass="ForwardPass" in names)
        for name in names:
            figure = getattr(figures, name)
            if name not in self.written and language() == ENGLISH:
                save(app, site_files(figure, HERE / "host.js"))
                self.written.add(name)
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
