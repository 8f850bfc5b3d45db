"""The Sphinx extension for what a reader takes away: a notebook, the package and the whole book."""

import os
import re
import shutil
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.errors import ConfigError

from t2l.text.languages import language
from t2l.text.messages import say
from t2l.translation.standalone import standalone
from tools import ROOT, Stop, archives, site_launch, site_note
from tools.address import addressed, stored_form
from tools.repository import named_in, with_address

VARIABLE = "T2L_REPOSITORY"
FOLDER = "downloads"

_LINK = re.compile(r'<a data-download="(\w+)">')  # off the site, this is plain text


def _config() -> str:
    """The text of `_config.yml`. An address in the environment replaces the one there."""
    config = (ROOT / "_config.yml").read_text(encoding="utf-8")
    pasted = os.environ.get(VARIABLE)
    try:
        config = with_address(config, pasted) if pasted else config
        named_in(config)
    except Stop as reason:
        raise ConfigError(f"{VARIABLE if pasted else '_config.yml'}: {reason}") from None
    return config


class _Downloads:
    def __init__(self) -> None:
        self.config = _config()
        self.repository = named_in(self.config)
        self.files: dict[str, Path] = {}

    def pack(self, app: Sphinx) -> None:
        if english := app.config.t2l_english_site:  # whose build has packed them already
            (wheel,), (book,) = (Path(english, FOLDER).glob(kind) for kind in ("*.whl", "*.zip"))
            self.files = {"package": wheel, "book": book}
            return
        folder = Path(app.outdir, FOLDER)
        shutil.rmtree(folder, ignore_errors=True)  # with the wheel of any earlier version
        folder.mkdir(parents=True)
        self.files = {"package": archives.wheel(folder), "book": archives.book(folder, self.config)}

    def hide_answers(self, app: Sphinx, page: str, source: list[str]) -> None:
        if page.startswith("exercises/"):
            source[0] = stored_form(archives.unanswered(Path(app.env.doc2path(page))))

    def offer(self, _app: Sphinx, _page: str, _name: str, context: dict[str, Any], _: Any) -> None:
        urls = {
            kind: context["pathto"](f"{FOLDER}/{path.name}", 1) for kind, path in self.files.items()
        }
        needed, to_run = say("What a notebook needs to run"), say("To run on your machine")
        entries = [
            (say("Package (.whl)"), urls["package"], "fas fa-cube", needed),
            (say("Whole book (.zip)"), urls["book"], "fas fa-file-zipper", to_run),
        ]
        for menu in context["header_buttons"]:
            if menu.get("label") == "download-buttons":
                menu["buttons"] += [site_launch.link(*entry) for entry in entries]
        if "body" in context:
            context["body"] = _LINK.sub(
                lambda link: f'<a href="{urls[link[1]]}" download>', context["body"]
            )

    def complete_notebooks(self, app: Sphinx, error: Exception | None) -> None:
        if error:
            return
        for path in map(Path, map(app.env.doc2path, app.env.found_docs)):
            if path.suffix == ".ipynb":
                name = path.relative_to(app.srcdir)
                notebook = addressed(archives.unanswered(path), self.repository)
                text = stored_form(standalone(notebook, name.as_posix(), language()))
                Path(app.outdir, "_sources", name).write_text(text, encoding="utf-8", newline="\n")


def setup(app: Sphinx) -> dict[str, Any]:
    downloads = _Downloads()
    site_launch.connect(app, downloads.repository)
    site_note.connect(app, downloads.repository)
    app.connect("builder-inited", downloads.pack)
    app.connect("source-read", downloads.hide_answers)
    app.connect("html-page-context", downloads.offer, priority=610)  # after the exercises' box
    app.connect("build-finished", downloads.complete_notebooks)
    return {"parallel_read_safe": True}
