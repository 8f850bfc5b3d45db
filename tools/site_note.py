"""The note on the Chinese edition's first page: how it was made, and how to correct it."""

from functools import partial
from typing import Any
from urllib.parse import quote

from sphinx.application import Sphinx

from t2l.text.languages import ENGLISH, language
from t2l.text.messages import say
from tools.repository import Repository

CATALOGUES, GUIDE = "src/t2l/locale/zh/", "docs/translating.md"
_FILES_AT = {"github.com": "tree", "gitlab.com": "-/tree"}  # each redirects a file to its own page


def _path(repository: Repository | None, path: str) -> str:
    code = f'<code class="literal">{path}</code>'
    if not repository or repository.host not in _FILES_AT:
        return code
    url = f"{repository.url}/{_FILES_AT[repository.host]}/{quote(repository.branch)}/{path}"
    return f'<a href="{url}">{code}</a>'


def note(repository: Repository | None) -> str:
    """Without a repository, the files are in the zip of the book."""
    text = say(
        "This edition is model-translated, and the English is right where they differ. To correct "
        "a sentence, find it under {catalogues} in <a {source}>the book's source</a>, and edit its "
        ".po file. {guide} has the steps.",
        source=f'href="{repository.url}"' if repository else 'data-download="book"',
        catalogues=_path(repository, CATALOGUES),
        guide=_path(repository, GUIDE),
    )
    return f'<p class="t2l-edition-note">{text}</p>'


def _page(
    repository: Repository | None, _app: Sphinx, page: str, _: str, context: dict[str, Any], __: Any
) -> None:
    if page == "index" and language() != ENGLISH:
        context["body"] = context["body"].replace("</h1>", f"</h1>{note(repository)}", 1)


def connect(app: Sphinx, repository: Repository | None) -> None:
    app.connect("html-page-context", partial(_page, repository))
