"""The words for which Sphinx, the themes and their extensions have no Chinese, or a poor one.

Several pass through no catalogue, so they are replaced in the finished pages.
"""

import re
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config

from t2l.text.messages import say, to_say

# From a label as the theme writes it to the message that replaces it.
LABELS = {
    "Color mode": to_say("Light or dark"),
    "System Settings": to_say("As the system is set"),
    "Search this book...": to_say("Search this book"),
    "Toggle primary sidebar": to_say("Show or hide the list of chapters"),
    "Toggle secondary sidebar": to_say("Show or hide this page's contents"),
    "Toggle hidden content": to_say("Show or hide the code"),
    "Main": to_say("The book's chapters"),
    "Page": to_say("This page's contents"),
    "Link to this heading": to_say("Link to this heading"),
    "列印成 PDF": to_say("Print, or save as PDF"),
    "上一条": to_say("Previous page"),
    "下一条": to_say("Next page"),
}

_LABEL = re.compile(r'((?:title|aria-label|placeholder)="|"prev-next-subtitle">)([^"<]+)')
_NEEDLESS = re.compile("(?<=© )Copyright |(?<=作者：) ")


def _label(found: re.Match[str]) -> str:
    before, label = found.groups()
    return before + say(LABELS[label]) if label in LABELS else found[0]


def _replace(app: Sphinx, error: Exception | None) -> None:
    for page in () if error else Path(app.outdir).rglob("*.html"):
        if "_static" not in page.relative_to(app.outdir).parts:
            html = _LABEL.sub(_label, page.read_text(encoding="utf-8"))
            page.write_text(_NEEDLESS.sub("", html), encoding="utf-8")


def _settings(_app: Sphinx, config: Config) -> None:
    config.nb_code_prompt_show = config.togglebutton_hint = say("Show the code")
    config.nb_code_prompt_hide = config.togglebutton_hint_hide = say("Hide the code")


def setup(app: Sphinx) -> None:
    app.connect("config-inited", _settings, priority=100)
    app.connect("build-finished", _replace)
