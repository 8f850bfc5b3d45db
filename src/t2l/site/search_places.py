"""What Sphinx's index of words lacks: the section that teaches a term, a shape or an error."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, TypedDict

from docutils import nodes

from t2l.site import glossary

ERRORS_PAGE = "chapters/10-when-it-breaks"
LONGEST_NAME = 4  # words; anything longer in bold is a stressed phrase, not a name

_SHAPE = re.compile(r"\[([A-Z][\w·]*(?:, ?[\w·]+)*)\]", re.ASCII)


class Place(TypedDict):
    page: str
    anchor: str  # empty for the top of the page
    title: str
    about: str


def place_of(page: str, node: nodes.Element, about: str = "") -> Place:
    """The innermost section round a node."""
    sections: list[nodes.Element] = []
    while node.parent is not None:
        if isinstance(node, nodes.section):
            sections.append(node)
        node = node.parent
    title = sections[-1][0].astext()
    if len(sections) == 1:
        return Place(page=page, anchor="", title=title, about=about)
    inner = sections[0]
    return Place(
        page=page, anchor=inner["ids"][0], title=f"{title} > {inner[0].astext()}", about=about
    )


def _shapes(page: str, tree: nodes.document) -> Iterator[tuple[str, int, Place]]:
    """Each shape in the prose, how much the page says of it, and the section that says most."""
    weights: defaultdict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for code in tree.findall(nodes.literal):
        for shape in _SHAPE.findall(code.astext()):
            place = place_of(page, code)
            weight = 10 if isinstance(code.parent, nodes.title) else 1
            weights[shape.replace(" ", "").lower()][place["anchor"], place["title"]] += weight
    for shape, sections in weights.items():
        (anchor, title), _ = sections.most_common(1)[0]
        yield shape, sections.total(), Place(page=page, anchor=anchor, title=title, about="")


def _bold_names(page: str, tree: nodes.document) -> Iterator[tuple[list[str], Place]]:
    """A chapter sets a name in bold where it explains it."""
    for bold in tree.findall(nodes.strong):
        name = " ".join(bold.astext().split())
        if len(name.split()) <= LONGEST_NAME and name[-1:].isalpha():
            yield [name], place_of(page, bold)


def _terms(page: str, tree: nodes.document) -> Iterator[tuple[list[str], Place]]:
    for term in glossary.terms(tree):
        title = f"{next(tree.findall(nodes.title)).astext()} > {term.title}"
        yield term.names, Place(page=page, anchor=term.anchor, title=title, about=term.meaning)


def places_in(page: str, tree: nodes.document) -> dict[str, list[Any]]:
    """One page's part of each of the four lists that `search.js` looks through."""
    is_glossary = page == glossary.PAGE
    sections = tree.findall(nodes.section) if page == ERRORS_PAGE else ()
    return {
        "terms": list(_terms(page, tree)) if is_glossary else [],
        "names": [] if is_glossary else list(_bold_names(page, tree)),
        "shapes": list(_shapes(page, tree)),
        "errors": [place_of(page, section) for section in sections],
    }
