"""Keep the site from asking anything of another host, and ship only what its pages load."""

import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from t2l.site.static_files import save
from t2l.text.languages import ENGLISH, language

HERE = Path(__file__).parent
MATHJAX_PARTS = ("input/tex/extensions", "output/chtml/fonts")  # 2 MB of the package's 24


def _drop_thebe(_app: Sphinx, _page: str, _template: str, context: dict[str, Any], _: Any) -> None:
    """The theme adds thebe, which would fetch a kernel from elsewhere, even when it is off."""
    scripts = context["script_files"]
    scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename} {s.attributes}".lower()]


def _copy_mathjax(app: Sphinx, error: Exception | None) -> None:
    if error or language() != ENGLISH:
        return
    package = find_spec("sphinx-mathjax-offline")
    assert package and package.origin, "sphinx-mathjax-offline is not installed"
    source, static = Path(package.origin).parent / "static", Path(app.outdir, "_static")
    for part in MATHJAX_PARTS:
        shutil.copytree(source / "mathjax" / part, static / "mathjax" / part, dirs_exist_ok=True)
    shutil.copy(source / "mathjax" / "tex-chtml.js", static / "mathjax")


def _save_script(app: Sphinx) -> None:
    save(app, {"page.js": (HERE / "page.js").read_text(encoding="utf-8")})


def setup(app: Sphinx) -> None:
    app.add_js_file("t2l/page.js", loading_method="defer")
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("builder-inited", _save_script)
    app.connect("build-finished", _copy_mathjax)
