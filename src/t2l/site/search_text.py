"""The text of each section, which the Chinese edition's search reads whole.

Sphinx's index is one of words, and Chinese has no spaces by which to find them.
"""

import re
from collections.abc import Iterator
from html import unescape

from docutils import nodes
from sphinx.search.en import SearchEnglish

from t2l.site import glossary
from t2l.site.search_places import Place, place_of

_TAG = re.compile(r"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
_UNREAD = (nodes.section, nodes.title, nodes.math_block, nodes.image, nodes.comment)


class Section(Place):
    """Its `about` is its prose, less that of the sections within it."""

    code: str  # with what the code shows


class NoWords(SearchEnglish):
    """Leaves Sphinx's index all but empty. The theme loads that on every page."""

    lang = "zh"

    def split(self, input: str) -> list[str]:
        return []


def _texts(node: nodes.Node) -> Iterator[tuple[bool, str]]:
    """Each piece of text, and whether it is code."""
    if isinstance(node, nodes.raw):
        yield isinstance(node.parent, nodes.container), unescape(_TAG.sub(" ", node.astext()))
    elif isinstance(node, nodes.literal_block):
        yield True, f"{node.astext()} "
    elif isinstance(node, nodes.Text):
        yield False, node.astext()
    elif not isinstance(node, _UNREAD):
        for child in node.children:
            yield from _texts(child)
        if isinstance(node, nodes.paragraph):
            yield False, " "


def _section(page: str, section: nodes.section) -> Section:
    texts = [piece for child in section.children for piece in _texts(child)]
    prose, code = ("".join(text for kind, text in texts if kind == one) for one in (False, True))
    return Section(**place_of(page, section, " ".join(prose.split())), code=" ".join(code.split()))


def sections_of(page: str, tree: nodes.document) -> Iterator[Section]:
    """In the glossary, each term is one."""
    terms = list(glossary.terms(tree)) if page == glossary.PAGE else []
    for term in terms:
        title = f"{next(tree.findall(nodes.title)).astext()} > {' / '.join(term.names)}"
        yield Section(page=page, anchor=term.anchor, title=title, about=term.meaning, code="")
    for section in tree.findall(nodes.section):
        if not (terms and terms[0].row.parent.parent.parent.parent is section):
            yield _section(page, section)
