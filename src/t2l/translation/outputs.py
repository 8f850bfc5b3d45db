"""A notebook's stored outputs, phrase by phrase, so that nothing has to run a second time.

A phrase is a run of text in the output's HTML, or a trait of a live figure that holds words.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

from bs4 import BeautifulSoup, NavigableString, PageElement, Tag

from t2l import figures
from t2l.text.palette import AXES, colour
from t2l.text.richtext import with_code

Change = Callable[[str], str]

_AXIS_STYLES = {f"color:{colour(axis)}" for axis in AXES}


def _as_text(node: PageElement) -> str | None:
    """What `with_code` made this node from, or None if the node ends a phrase."""
    if isinstance(node, NavigableString):
        return str(node)
    assert isinstance(node, Tag)
    if node.name == "code":
        return f"`{node.get_text()}`"
    return node.get_text() if node.get("style") in _AXIS_STYLES else None


def _runs(element: Tag) -> Iterator[list[PageElement]]:
    run: list[PageElement] = []
    for node in list(element.children):
        if _as_text(node) is not None:
            run.append(node)
            continue
        yield run
        run = []
        if isinstance(node, Tag) and node.name != "pre" and not node.has_attr("data-t2l-figure"):
            yield from _runs(node)
    yield run


def _rewrite_run(run: list[PageElement], change: Change) -> None:
    text = "".join(_as_text(node) or "" for node in run)
    if (phrase := text.strip()) and (changed := change(phrase)) != phrase:
        run[0].insert_before(BeautifulSoup(with_code(text.replace(phrase, changed)), "html.parser"))
        for node in run:
            node.extract()


def _rewrite_figure(host: Tag, change: Change) -> None:
    figure = getattr(figures, str(host["data-t2l-figure"]))
    for attribute in ("data-state", "data-measured"):
        state: dict[str, Any] = json.loads(str(host[attribute]))
        changed = figure._reworded(state, change)
        host[attribute] = json.dumps(changed, ensure_ascii=False, separators=(",", ":"))


def rewrite(html: str, change: Change) -> str:
    """The output's HTML with `change` applied to each phrase."""
    soup = BeautifulSoup(html, "html.parser")
    for run in list(_runs(soup)):
        _rewrite_run(run, change)
    for host in soup.find_all(attrs={"data-t2l-figure": True}):
        _rewrite_figure(host, change)
    return str(soup)


def phrases(html: str) -> list[str]:
    found: list[str] = []

    def note(phrase: str) -> str:
        found.append(phrase)
        return phrase

    rewrite(html, note)
    return found
