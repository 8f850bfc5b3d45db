"""A page of the book in another language. Its code is untouched."""

import copy
from pathlib import PurePath
from typing import Any

from t2l.text.languages import ENGLISH, translations
from t2l.translation import outputs, prose

Notebook = dict[str, Any]


def translate_markdown(text: str, page: str, language: str) -> str:
    """`page` is its path or its name, such as `chapters/setup.md`."""
    if language == ENGLISH:
        return text
    return prose.translate(text, translations(language, f"pages/{PurePath(page).stem}"))


def translate_notebook(notebook: Notebook, page: str, language: str) -> Notebook:
    """A copy with its prose and its stored outputs translated, and the same cells in order."""
    if language == ENGLISH:
        return notebook
    name, notebook = PurePath(page).stem, copy.deepcopy(notebook)
    known = translations(language, "messages/*") | translations(language, f"captions/{name}")
    phrasebook = outputs.StoredPhrases(known)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            cell["source"] = translate_markdown("".join(cell["source"]), page, language)
        if image := cell["metadata"].get("mystnb", {}).get("image"):
            image["alt"] = translations(language, f"pages/{name}").get(image["alt"], image["alt"])
        for output in cell.get("outputs", []):
            if html := "".join(output.get("data", {}).get("text/html", "")):
                output["data"]["text/html"] = outputs.rewrite(html, phrasebook.translate)
    return notebook
