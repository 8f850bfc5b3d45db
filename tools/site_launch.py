"""The ways to run a page of the site: its Colab and Binder buttons, and the exercises' box."""

from functools import partial
from typing import Any
from urllib.parse import quote

from sphinx.application import Sphinx
from sphinx.config import Config

from t2l.text.languages import ENGLISH, language
from t2l.text.messages import say, to_say
from tools.repository import Repository

_LOGOS = {"Colab": "_static/images/logo_colab.png", "Binder": "_static/images/logo_binder.svg"}
_IN_BROWSER = to_say(
    "<strong>In your browser:</strong> open them in {services}. "
    "Download your answers before you leave."
)
# Colab and Binder read the repository, which holds the English notebooks alone.
_IN_BROWSER_IN_ENGLISH = to_say(
    "<strong>In your browser, in English:</strong> open the English exercises in {services}. "
    "Download your answers before you leave."
)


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


def _service_button(service: str, url: str) -> dict[str, str]:
    label = service if language() == ENGLISH else say("{service} (in English)", service=service)
    return link(label, url, _LOGOS[service], say("Open in {service}", service=service))


def _box(page: str, urls: dict[str, str], context: dict[str, Any]) -> str:
    """In these messages, a slot within a tag holds the link's attributes."""
    is_english = language() == ENGLISH
    command = "python run.py lab" + ("" if is_english else f" --lang {language()}")
    on_your_machine = say(
        "<strong>On your machine:</strong> download <a {book}>the book</a>, unzip it, and run "
        "{command} in its folder. In JupyterLab, open this page from the folder "
        "<em>exercises</em>. <a {setup}>Set-up</a> has the details.",
        book='data-download="book"',
        command=f'<code class="literal t2l-short">{command}</code>',
        setup=f'href="{context["pathto"]("chapters/setup")}"',
    )
    ways = [on_your_machine]
    if not (urls and is_english):
        notebook = context["pathto"](f"_sources/{page}.ipynb", 1)
        in_any_jupyter = say(
            "<strong>In Colab or any Jupyter:</strong> open <a {notebook}>this notebook</a> there, "
            "put <a {package}>the package</a> beside it, and run the cells from the top.",
            notebook=f'href="{notebook}" download',
            package='data-download="package"',
        )
        ways.append(in_any_jupyter)
    if urls:
        first, *others = (f'<a href="{url}">{name}</a>' for name, url in urls.items())
        links = say("{one} or {other}", one=first, other=others[0]) if others else first
        message = _IN_BROWSER if is_english else _IN_BROWSER_IN_ENGLISH
        ways.append(say(message, services=links))
    title = say("To answer these exercises, run them as a notebook")
    return (
        f'<div class="admonition tip t2l-how-to-run"><p class="admonition-title">{title}</p>'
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
        button = link("", repository.url, "fas fa-code-branch", say("The book's repository"))
        context["header_buttons"].insert(0, button)
    if urls:
        buttons = [_service_button(name, url) for name, url in urls.items()]
        menu = {"type": "group", "icon": "fas fa-rocket", "label": "launch-buttons"}
        context["header_buttons"].insert(
            0, {**menu, "tooltip": say("Run this page"), "buttons": buttons}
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
