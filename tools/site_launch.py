"""The ways to run a page of the site: its Colab and Binder buttons, and the exercises' box."""

from functools import partial
from typing import Any
from urllib.parse import quote

from sphinx.application import Sphinx
from sphinx.config import Config

from tools.repository import Repository

_LOGOS = {"Colab": "_static/images/logo_colab.png", "Binder": "_static/images/logo_binder.svg"}


def link(text: str, url: str, icon: str, tooltip: str) -> dict[str, str]:
    """A button, as the theme describes one."""
    return {"type": "link", "text": text, "url": url, "icon": icon, "tooltip": tooltip}


def services(repository: Repository | None, page: str, no_binder: list[str]) -> dict[str, str]:
    """Where this notebook opens. Colab reads from GitHub alone, and Binder from GitLab too."""
    if not repository:
        return {}
    path, branch, file = repository.path, repository.branch, f"{page}.ipynb"
    found = {}
    if repository.host == "github.com":
        found["Colab"] = f"https://colab.research.google.com/github/{path}/blob/{branch}/{file}"
    sources = {"github.com": f"gh/{path}", "gitlab.com": f"gl/{quote(path, safe='')}"}
    if repository.host in sources and page not in no_binder:
        source = f"{sources[repository.host]}/{quote(branch, safe='')}"
        found["Binder"] = f"https://mybinder.org/v2/{source}?urlpath=lab/tree/{file}"
    return found


def _box(page: str, urls: dict[str, str], context: dict[str, Any]) -> str:
    notebook = context["pathto"](f"_sources/{page}.ipynb", 1)
    ways = [
        '<strong>On your machine:</strong> download <a data-download="book">the book</a>, unzip '
        'it, and run <code class="literal t2l-short">python run.py lab</code> in its folder. '
        "In JupyterLab, open this page from the folder <em>exercises</em>. "
        f'<a href="{context["pathto"]("chapters/setup")}">Set-up</a> has the details.'
    ]
    if urls:
        links = " or ".join(f'<a href="{url}">{name}</a>' for name, url in urls.items())
        ways.append(
            f"<strong>In your browser:</strong> open them in {links}. "
            "Download your answers before you leave."
        )
    else:
        ways.append(
            f'<strong>In Colab or any Jupyter:</strong> open <a href="{notebook}" download>this '
            'notebook</a> there, put <a data-download="package">the package</a> beside it, '
            "and run the cells from the top."
        )
    return (
        '<div class="admonition tip t2l-how-to-run">'
        '<p class="admonition-title">To answer these exercises, run them as a notebook</p>'
        f"{''.join(f'<p>{way}</p>' for way in ways)}</div>"
    )


def _page(
    repository: Repository | None,
    app: Sphinx,
    page: str,
    _template: str,
    context: dict[str, Any],
    _tree: Any,
) -> None:
    is_notebook = context.get("page_source_suffix") == ".ipynb"
    urls = services(repository, page, app.config.t2l_no_binder) if is_notebook else {}
    if repository:
        button = link("", repository.url, "fas fa-code-branch", "The book's repository")
        context["header_buttons"].insert(0, button)
    if urls:
        buttons = [link(name, url, _LOGOS[name], f"Open in {name}") for name, url in urls.items()]
        menu = {"type": "group", "icon": "fas fa-rocket", "label": "launch-buttons"}
        context["header_buttons"].insert(
            0, {**menu, "tooltip": "Run this page", "buttons": buttons}
        )
    if page.startswith("exercises/"):
        box = _box(page, urls, context)
        context["body"] = context["body"].replace("</h1>", f"</h1>{box}", 1)


def _drop_the_themes_buttons(_app: Sphinx, config: Config) -> None:
    """They are the same on every page, and a host that the theme does not know stops the build."""
    config.html_theme_options.update(repository_url="", launch_buttons={})


def connect(app: Sphinx, repository: Repository | None) -> None:
    app.add_config_value("t2l_no_binder", [], "html")
    app.connect("config-inited", _drop_the_themes_buttons, priority=100)
    app.connect("html-page-context", partial(_page, repository), priority=600)  # after the theme
