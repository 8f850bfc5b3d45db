"""The book's pages, in English and as the Chinese edition has them."""

import json
from functools import cache

from t2l.translation.notebooks import translate_notebook
from tools.site import toc_pages
from tools.translations.templates import page_file


@cache
def notebooks():
    """For each page's name: its English and its Chinese."""
    paths = {page: page_file(page) for page in toc_pages()}
    stored = {n: json.loads(path.read_bytes()) for n, path in paths.items() if path.suffix != ".md"}
    return {page: (one, translate_notebook(one, page, "zh")) for page, one in stored.items()}


def markdown_of_the_book():
    for page in toc_pages():
        text = page_file(page).read_text(encoding="utf-8")
        if page_file(page).suffix == ".md":
            yield page, text
            continue
        for cell in json.loads(text)["cells"]:
            if cell["cell_type"] == "markdown":
                yield page, "".join(cell["source"])


def shown(notebook):
    """The HTML of each stored output."""
    outputs = (output for cell in notebook["cells"] for output in cell.get("outputs", []))
    return [html for one in outputs if (html := "".join(one.get("data", {}).get("text/html", "")))]
