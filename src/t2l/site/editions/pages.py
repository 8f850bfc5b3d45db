"""The Chinese pages: the English source, translated as Sphinx reads it, under the same anchors."""

import json
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from docutils.utils import new_document
from myst_parser.mdit_to_docutils.base import DocutilsRenderer
from myst_parser.parsers.mdit import create_md_parser
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.transforms import SphinxTransform

from t2l.site.static_files import save
from t2l.text.languages import CHINESE, translations
from t2l.translation import prose
from t2l.translation.notebooks import translate_markdown, translate_notebook

_HEADINGS = "t2l_english_headings"  # of the page that is being read


def _translate_contents(_app: Sphinx, config: Config) -> None:
    """The names in `_config.yml` and `_toc.yml`."""
    known = translations(CHINESE, "pages/contents")
    for name in ("html_title", "author"):
        config[name] = known.get(config[name], config[name])
    for page in config.external_site_map.values():
        page.title = known.get(page.title, page.title)
        for part in page.subtrees:
            part.caption = known.get(part.caption, part.caption)


def _translate_source(app: Sphinx, page: str, source: list[str]) -> None:
    if Path(app.env.doc2path(page)).suffix == ".ipynb":
        notebook = json.loads(source[0])
        cells = (cell for cell in notebook["cells"] if cell["cell_type"] == "markdown")
        shown = (cell for cell in cells if "remove-cell" not in cell["metadata"].get("tags", []))
        texts = ["".join(cell["source"]) for cell in shown]
        source[0] = json.dumps(translate_notebook(notebook, page, CHINESE))
    else:
        texts = source.copy()
        source[0] = translate_markdown(source[0], page, CHINESE)
    app.env.temp_data[_HEADINGS] = [heading for text in texts for heading in prose.headings(text)]


class _EnglishAnchors(SphinxTransform):
    """MyST parses the English headings alone, and each section takes its twin's anchors."""

    default_priority = 200  # before Sphinx or MyST reads any of them

    def apply(self, **_: Any) -> None:
        page = self.document
        english = new_document(page["source"], page.settings)
        parser = create_md_parser(self.env.myst_config, DocutilsRenderer)  # type: ignore[attr-defined]
        parser.options["document"] = english
        parser.render("\n".join(f"# {heading}" for heading in self.env.temp_data[_HEADINGS]))
        for section, twin in zip(page.findall(nodes.section), english.children, strict=True):
            section["ids"], section["names"] = twin["ids"], twin["names"]
            page.ids[twin["ids"][0]] = section
        page.myst_slugs = english.myst_slugs


def _caption_pictures(_app: Sphinx, tree: nodes.document) -> None:
    """A matplotlib picture has the English labels of its code, so its alt text is shown too."""
    for image in list(tree.findall(nodes.image)):
        caption = f'<p class="t2l-caption" aria-hidden="true">{escape(image["alt"])}</p>'
        image.parent.insert(image.parent.index(image) + 1, nodes.raw("", caption, format="html"))


def _add_style(app: Sphinx) -> None:
    save(app, {"chinese.css": Path(__file__).with_name("chinese.css").read_text(encoding="utf-8")})
    app.add_css_file("t2l/chinese.css", priority=902)


def _translate_downloads(app: Sphinx, error: Exception | None) -> None:
    for path in () if error else Path(app.outdir, "_sources").rglob("*.md"):
        text = translate_markdown(path.read_text(encoding="utf-8"), path.name, CHINESE)
        path.write_text(text, encoding="utf-8")


def setup(app: Sphinx) -> None:
    app.add_transform(_EnglishAnchors)
    app.connect("config-inited", _translate_contents, priority=901)  # after `_toc.yml` is read
    app.connect("builder-inited", _add_style)
    app.connect("source-read", _translate_source, priority=600)  # after answers are taken out
    app.connect("doctree-read", _caption_pictures)
    app.connect("build-finished", _translate_downloads)
