"""A notebook's stored outputs, phrase by phrase, so that nothing has to run a second time.

A phrase is a run of text in the output's HTML, a picture's description, or a trait of a live figure
that holds words.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from bs4 import BeautifulSoup, NavigableString, PageElement, Tag

from t2l import figures
from t2l.text.captions import Phrasebook
from t2l.text.palette import AXES, colour
from t2l.text.richtext import with_code
from t2l.text.units import in_myriads

Change = Callable[[str], str]

LINK = "\ufffc"  # stands in a phrase for a link, whose own text is another phrase

_AXIS_STYLES = {f"color:{colour(axis)}" for axis in AXES}
_ENDINGS = {".": "。", " →": " →"}  # what the package puts after a label
_AFTER_A_NAME = " \xa0"  # in the headline of an exercise's feedback
_AN_ANSWER = re.compile(r"-?\d[\d.e+-]*|\[[\d, ]+\]")  # to a quick question
_COUNT = re.compile(r"([\d.]+) (\w+)")  # as `format_count` writes one
_LARGE = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}


def _as_text(node: PageElement) -> str | None:
    """What `with_code` made this node from, or None if the node ends a phrase."""
    if isinstance(node, NavigableString):
        return str(node)
    assert isinstance(node, Tag)
    if node.name in ("code", "a"):
        return LINK if node.name == "a" else f"`{node.get_text()}`"
    return node.get_text() if node.get("style") in _AXIS_STYLES else None


def _runs(element: Tag) -> Iterator[list[PageElement]]:
    run: list[PageElement] = []
    for node in element.children:
        text = _as_text(node)
        if text is None:
            yield run
            run = []
        else:
            run.append(node)
        if text in (None, LINK) and isinstance(node, Tag) and node.name != "pre":
            yield from _runs(node)
    yield run


def _rewrite_run(run: list[PageElement], change: Change) -> None:
    text = "".join(_as_text(node) or "" for node in run)
    if (phrase := text.strip()) and (changed := change(phrase)) != phrase:
        html = with_code(text.replace(phrase, changed))
        for link in (node for node in run if _as_text(node) == LINK):
            html = html.replace(LINK, str(link), 1)
        run[0].insert_before(BeautifulSoup(html, "html.parser"))
        for node in run:
            node.extract()


def _rewrite_figure(host: Tag, change: Change) -> None:
    figure = getattr(figures, str(host["data-t2l-figure"]))
    states = {
        attribute: figure._reworded(json.loads(str(host[attribute])), change)
        for attribute in ("data-state", "data-measured")
    }
    for attribute, state in states.items():
        host[attribute] = json.dumps(state, ensure_ascii=False, separators=(",", ":"))
    if figure is figures.Plot:
        host["aria-label"] = figure._described(states["data-state"]["title"])
        for picture in host.find_all("img"):
            picture["alt"] = host["aria-label"]
    else:
        host["aria-label"] = change(str(host["aria-label"]))


def _lines_of_cells(soup: Tag) -> Iterator[Sequence[Tag]]:
    """What `table` and `Grid` give to `captions.each`: a header, a column, or cells of one kind."""
    for table in soup.find_all("table"):
        yield table.select("thead th")
        yield from zip(*(row.find_all("td") for row in table.select("tbody tr")), strict=False)
    for grid in soup.select('[style*="inline-grid"]'):
        for kind in ("text-align:center", "text-align:right", "background"):
            yield grid.select(f'span[style*="{kind}"]')


def _token_cells(soup: Tag, phrasebook: Phrasebook) -> set[int]:
    found: set[int] = set()
    for cells in _lines_of_cells(soup):
        tokens = phrasebook.tokens_among(cell.get_text() for cell in cells)
        found |= {id(cell) for cell in cells if cell.get_text() in tokens}
    return found


def _describe_sketch(picture: Tag) -> None:
    """As `sketch` does: each line's words, and its grids' titles."""
    lines = (line.select(":scope > div > div") for line in picture.find_all("div", recursive=False))
    texts = (" ".join((item.div or item).get_text() for item in line) for line in lines)
    picture["aria-label"] = ". ".join(texts)


def rewrite(html: str, phrasebook: Phrasebook) -> str:
    """The output's HTML with each phrase translated."""
    soup, change = BeautifulSoup(html, "html.parser"), phrasebook.translate
    tokens = _token_cells(soup, phrasebook)
    for run in list(_runs(soup)):  # a link's own text comes before the phrase round it
        if run and id(run[0].parent) not in tokens:
            _rewrite_run(run, change)
    for host in soup.select("[data-t2l-figure]"):
        _rewrite_figure(host, change)
    for picture in soup.find_all("div", role="img"):
        _describe_sketch(picture)
    return str(soup)


def phrases(html: str) -> list[str]:
    found: list[str] = []

    class Listener(Phrasebook):
        def tokens_among(self, texts: Iterable[str]) -> set[str]:
            return set()

        def translate(self, text: str) -> str:
            found.append(text)
            return text

    rewrite(html, Listener({}))
    return found


class StoredPhrases(Phrasebook):
    """Also finds a phrase that the package has put together from several messages."""

    def translate(self, text: str) -> str:
        if (count := _COUNT.fullmatch(text)) and count[2] in _LARGE:
            return in_myriads(float(count[1]) * _LARGE[count[2]])
        for english, chinese in _ENDINGS.items():
            label = text.removesuffix(english)
            is_known = label in self._entries or _AN_ANSWER.fullmatch(label)
            if is_known and label != text and text not in self._entries:
                return super().translate(label) + chinese
        if self.source_of(text):
            return super().translate(text)
        name, gap, verdict = text.partition(_AFTER_A_NAME)
        if gap:
            return name + gap + self.translate(verdict)
        for stop in re.finditer(r"(?<=\.) ", text):
            if self.source_of(first := text[: stop.start()]):
                return super().translate(first) + self.translate(text[stop.end() :])
        return text
