"""On every page, a link to the same page in the other edition. `switch.js` keeps the place."""

from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config

from t2l.site.static_files import save
from t2l.text.languages import CHINESE, language

HERE = Path(__file__).parent


def _add_to_header(_app: Sphinx, config: Config) -> None:
    config.html_theme_options["article_header_end"] = ["switch", "article-header-buttons"]


def _add_script(app: Sphinx) -> None:
    save(app, {"switch.js": (HERE / "switch.js").read_text(encoding="utf-8")})
    app.add_js_file("t2l/switch.js", priority=400, loading_method="defer")  # before any figure


def _link(app: Sphinx, page: str, _template: str, context: dict[str, Any], _: Any) -> None:
    """An edition is named in its own language, for a reader who cannot read this one."""
    if app.builder.name != "html":
        return
    up, own = "../" * page.count("/"), f"{page.rpartition('/')[2]}.html"
    if language() == CHINESE:
        tag, other = "zh-CN", {"tag": "en", "name": "English", "url": f"../{up}{page}.html"}
    else:
        tag, other = "en", {"tag": "zh-CN", "name": "中文", "url": f"{up}{CHINESE}/{page}.html"}
    context["other_edition"] = other
    context["metatags"] = context.get("metatags", "") + "".join(
        f'<link rel="alternate" hreflang="{hreflang}" href="{url}" />\n'
        for hreflang, url in ((tag, own), (other["tag"], other["url"]))
    )


def setup(app: Sphinx) -> None:
    app.connect("config-inited", _add_to_header)
    app.connect("builder-inited", _add_script)
    app.connect("html-page-context", _link)
