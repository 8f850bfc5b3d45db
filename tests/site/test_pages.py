"""What must hold of every page of the site."""

import re
from functools import cache
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import pytest

from t2l import figures
from t2l.figures.kit.live import LiveFigure
from tests.sound_pages import assert_sound
from tools import ROOT, audit
from tools.site import toc_pages

PAGES = toc_pages()
# An exercise page is its solutions page with the answers taken out, so the first stands for all.
AUDITED = [name for name in PAGES if not re.match("exercises/(?!01)", name)]
PRIVATE_LETTER = re.compile("[\ue000-\uf8ff]")


class Links(HTMLParser):
    def __init__(self):
        super().__init__()
        self.ids, self.targets = set(), []

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.ids.add(attributes.get("id"))
        self.targets += [attributes[name] for name in ("href", "src") if attributes.get(name)]


@cache
def links_of(path):
    links = Links()
    links.feed(path.read_text(encoding="utf-8"))
    return links


def test_the_table_of_contents_lists_every_source_and_each_is_built(site):
    sources = [p for d in ("chapters", "exercises", "solutions") for p in (ROOT / d).glob("*.*")]
    assert {"index", *(f"{path.parent.name}/{path.stem}" for path in sources)} == set(PAGES)
    for name in PAGES:
        assert "<h1>" in (site / f"{name}.html").read_text(encoding="utf-8"), name


def test_every_link_within_the_site_leads_to_a_file_and_its_anchor(site):
    broken = []
    for name in PAGES:
        page = site / f"{name}.html"
        for url in map(urlsplit, links_of(page).targets):
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            anchor = (
                "" if "?" in url.fragment else unquote(url.fragment)
            )  # ? starts a figure's state
            if not url.scheme and not (
                target.is_file() and (not anchor or anchor in links_of(target).ids)
            ):
                broken.append((name, url.geturl()))
    assert broken == []


def test_every_figure_is_on_some_page(site):
    html = "".join((site / f"{name}.html").read_text(encoding="utf-8") for name in PAGES)
    exported = (getattr(figures, name) for name in figures.__all__)
    live = {f.__name__ for f in exported if isinstance(f, type) and issubclass(f, LiveFigure)}
    assert set(re.findall(r'data-t2l-figure="(\w+)"', html)) == live


def test_solutions_show_their_answers_without_the_generators_markers(site, open_page):
    for page in (site / "solutions").glob("*.html"):
        assert "SOLUTION" not in page.read_text(encoding="utf-8"), page.name
    answer = open_page("solutions/06-attention-heads").locator("pre", has_text="def split_heads")
    assert "transpose" in answer.inner_text() and answer.locator(".k").count() > 0
    assert "BEGIN SOLUTION" in open_page("chapters/own_exercises").locator("article").inner_text()


def test_short_code_is_not_broken_over_two_lines(open_page):
    codes = open_page("exercises/01-the-whole-trip", "narrow").locator("article p code")
    found = codes.evaluate_all(
        "all => all.map(c => [c.textContent, new Set([...c.getClientRects()].map(r => r.y)).size])"
    )
    assert ["V = 500", 1] in found
    assert [text for text, lines in found if len(text) <= 16 and lines > 1] == []


def test_a_picture_is_undimmed_in_the_dark_and_fits_a_phone(site, open_page):
    def has_picture(name):
        return 'src="../_images/' in (site / f"{name}.html").read_text(encoding="utf-8")

    chapters = (name for name in PAGES if name.startswith("chapters/"))
    page = open_page(next(filter(has_picture, chapters)), "dark")
    page.set_viewport_size({"width": 375, "height": 800})
    picture = page.locator(".cell_output img").first
    look = "(img) => ['filter', 'borderRadius'].map((name) => getComputedStyle(img)[name])"
    assert picture.evaluate(look) == ["none", "10px"]
    box = picture.bounding_box()
    assert box["x"] >= 0 and box["x"] + box["width"] <= 375


def test_the_menu_opens_on_a_phone_and_a_laptop_has_one_search_box(open_page):
    phone = open_page("index", "narrow")
    phone.locator(".primary-toggle:visible").click()
    phone.get_by_role("link", name="Glossary", exact=True).click()
    phone.wait_for_url("**/glossary.html")
    assert open_page("index").locator(".search-button__button:visible").count() == 1


@pytest.mark.parametrize("view", ["light", "narrow"])
def test_the_headers_icons_come_from_the_font_alone_and_are_not_read_as_letters(open_page, view):
    page = open_page("exercises/01-the-whole-trip", view)
    page.evaluate("() => document.fonts.ready.then(() => {})")
    fetched = [urlsplit(url).path.rpartition("/")[2] for url in page.requested]
    assert "fa-solid-900.woff2" in fetched and "fontawesome.js" not in fetched
    icons = page.locator(".bd-header-article [class*=fa-]:visible").evaluate_all(
        "all => all.map((icon) => getComputedStyle(icon, '::before')).map("
        "({ content, fontSize }) => [content, fontSize])"
    )
    letters, sizes = zip(*icons, strict=True)
    assert len(icons) >= 4 and all(map(PRIVATE_LETTER.search, letters)) and len(set(sizes)) == 1
    spoken = page.locator(".bd-header-article").aria_snapshot()
    assert 'img "System Settings"' in spoken
    assert not PRIVATE_LETTER.search(re.sub(r'(img ".*"):.*', r"\1", spoken))


@pytest.mark.parametrize("name", ["exercises/01-the-whole-trip", "search"])
def test_the_search_boxs_icon_stands_beside_the_text(open_page, name):
    page = open_page(name, "narrow")
    page.keyboard.press("ControlOrMeta+k")
    form = page.locator("form.bd-search:visible")
    icon, box = (form.locator(part).bounding_box() for part in (".fa-solid", "input"))
    assert icon["x"] + icon["width"] <= box["x"]


@pytest.mark.parametrize("turn", ["first", "second"])
def test_what_one_test_stores_is_not_there_for_the_next(open_page, figure_page, turn):
    page = open_page(figure_page("chapters/07-logits", "Temperature"))
    assert page.evaluate("localStorage.length") == 0
    page.evaluate("(turn) => localStorage.setItem('turn', turn)", turn)


@pytest.mark.parametrize("name", AUDITED)
def test_a_page_is_sound_in_light_in_dark_and_on_a_phone(open_page, name):
    assert_sound(open_page(name))


def test_the_audit_finds_one_faint_word_on_a_page_that_has_passed(open_page):
    page, passed = open_page("exercises/07-logits"), set()
    assert audit.contrast_faults(page, passed) == []
    page.locator("article p").first.evaluate("(p) => { p.style.background = '#444' }")
    (fault,) = audit.contrast_faults(page, passed)
    assert fault.startswith("color-contrast")


# Each is an element that has passed, but for one thing.
SPOILT = {
    "button-name": "<button></button>",
    "link-name": '<p>See <a class="reference internal" href="x.html"></a></p>',
    "link-in-text-block": '<p>See <a href="x" style="text-decoration:none;color:#000">x</a></p>',
    "list": "<ul><li><p>a</p></li><p>b</p></ul>",
    "aria-valid-attr-value": '<button aria-pressed="yes">a</button>',
    "label": '<label for="other">a</label><input id="box">',
    "aria-hidden-focus": '<div aria-hidden="true"><p><button>a</button></p></div>',
    "scrollable-region-focusable": f"<p style='overflow:auto;white-space:pre'>{'W' * 500}</p>",
}
SOUND = """<button aria-pressed="true">a</button><button>a</button><ul><li><p>a</p></li></ul>
<label for="own">a</label><input id="own"><div aria-hidden="true"><p>a</p></div>
<p style="overflow: auto">a</p><p>See <a href="x" style="color: #000">x</a></p>"""


def test_the_audit_finds_one_spoilt_element_on_a_page_that_has_passed(open_page):
    page, passed = open_page("exercises/07-logits"), set()
    add = "(p, html) => p.insertAdjacentHTML('afterend', `<div>${html}</div>`)"
    page.locator("article section > p").first.evaluate(add, SOUND)
    whole = page.locator("article").first.inner_html()
    assert audit.markup_faults(page, passed) == []
    assert page.locator("article").first.inner_html() == whole
    for place, html in enumerate(SPOILT.values()):
        page.locator("article section > p").nth(place + 1).evaluate(add, html)
    assert {fault.split()[0] for fault in audit.markup_faults(page, passed)} == set(SPOILT)
