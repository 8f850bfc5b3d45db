"""A notebook as Jupyter opens it: in the workspace, as a download, or in a hand-out."""

import json
import re
from typing import Any

from t2l.grading.classroom.submissions import translated_from
from t2l.grading.course.notebooks import IN_THE_NOTE, fingerprint, sources
from t2l.text.languages import ENGLISH, VARIABLE, in_language
from t2l.text.messages import say
from t2l.translation import prose
from t2l.translation.notebooks import Notebook, translate_markdown, translate_notebook

_INSTALLS = "package-note"
_IS_A_TASK = re.compile(r"\(\d+ points?\)$")
# JupyterLab names a heading after its text, and finds no other anchor in a cell that it has not
# drawn yet. So the English heading stays, with no height, and out of the table of contents.
_ANCHOR = (
    '<h6 class="jp-toc-ignore" aria-hidden="true" style="height:0;margin:0;overflow:hidden">{}</h6>'
)


def _with_anchors(english: str, translated: str) -> str:
    """A link needs none to reach the title, and none leads to a task."""
    lines, tokens = translated.split("\n"), prose.parser().parse(translated)
    headings = [token for token in tokens if token.type == "heading_open"]
    for token, heading in zip(headings, prose.headings(english), strict=True):
        if token.map and token.tag != "h1" and not _IS_A_TASK.search(heading):
            anchor = _ANCHOR.format(prose.parser().renderInline(heading))
            lines[token.map[0]] = f"{anchor}\n\n{lines[token.map[0]]}"
    return "\n".join(lines)


def page_for_jupyter(text: str, page: str, language: str) -> str:
    return _with_anchors(text, translate_markdown(text, page, language))


def for_jupyter(notebook: Notebook, page: str, language: str) -> Notebook:
    """Links still land on its headings, and each cell of prose keeps its English in metadata."""
    if language == ENGLISH:
        return notebook
    translated = translate_notebook(notebook, page, language)
    for cell, english in zip(translated["cells"], sources(notebook), strict=True):
        if cell["cell_type"] == "markdown":
            cell["source"] = _with_anchors(english, cell["source"])
            cell["metadata"]["t2l"] = translated_from(english, cell["source"])
    return translated


def _in_the_note(words: re.Match[str]) -> str:
    is_a_string = words.string[words.start() - 1] == '"'
    return json.dumps(say(words[0]), ensure_ascii=False)[1:-1] if is_a_string else say(words[0])


def _language_cell(language: str) -> dict[str, Any]:
    comment = say("This cell chooses the language of the figures and of the feedback.")
    return {
        "cell_type": "code",
        "execution_count": None,
        "id": "language",
        "metadata": {"tags": [_INSTALLS, "remove-cell"]},
        "outputs": [],
        "source": f'# {comment}\nimport os\n\nos.environ["{VARIABLE}"] = "{language}"',
    }


def standalone(notebook: Notebook, page: str | None, language: str) -> Notebook:
    """An English notebook as one in `language` that needs no variable set.

    `page` is None for a notebook that is not the book's, whose prose stays as it is.
    """
    if language == ENGLISH:
        return notebook
    notebook = for_jupyter(notebook, page, language) if page else notebook
    cells, metadata = list(notebook["cells"]), dict(notebook["metadata"])
    code = [n for n, cell in enumerate(cells) if cell["cell_type"] == "code"]
    with in_language(language):
        for n in (n for n in code if _INSTALLS in cells[n]["metadata"].get("tags", [])):
            source = IN_THE_NOTE.sub(_in_the_note, "".join(cells[n]["source"]))
            cells[n] = cells[n] | {"source": source}
        if code:
            cells.insert(code[0], _language_cell(language))
    notebook = notebook | {"cells": cells, "metadata": metadata}
    if "generated" in metadata.get("t2l", {}):
        metadata["t2l"] = metadata["t2l"] | {"generated": fingerprint(notebook)}
    return notebook
