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
    captions = translations(language, f"captions/{name}")
    of_sketches = outputs.StoredPhrases(captions)  # they say nothing of their own
    # Where a caption and a message fit a phrase equally well, the first in this order is taken.
    of_others = outputs.StoredPhrases(captions | translations(language, "messages/*") | captions)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            cell["source"] = translate_markdown("".join(cell["source"]), page, language)
        if image := cell["metadata"].get("mystnb", {}).get("image"):
            image["alt"] = translations(language, f"pages/{name}").get(image["alt"], image["alt"])
        for output in cell.get("outputs", []):
            if html := "".join(output.get("data", {}).get("text/html", "")):
                phrasebook = of_sketches if 'class="t2l-sketch"' in html else of_others
                output["data"]["text/html"] = outputs.rewrite(html, phrasebook)
    return notebook
