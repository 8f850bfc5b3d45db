"""A built site in real Chromium, opened from file:// with every other host blocked."""

import os
from functools import cache
from pathlib import Path

import pytest

from t2l.errors import Unavailable
from t2l.model.loading import fetch
from tests.figure_pages import with_one_figure
from tools import audit, browser, reference
from tools import site as builder

NO_BROWSER = "BROWSER TESTS DID NOT RUN: no Chromium was found. Install it, or set T2L_CHROMIUM."
LONGEST_TYPED = 40


def pytest_terminal_summary(terminalreporter):
    if not browser.find_chromium():
        terminalreporter.section(NO_BROWSER, sep="!", red=True, bold=True)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The folder that T2L_SITE names, or else a fresh build."""
    if os.environ.get("T2L_SITE"):
        return Path(os.environ["T2L_SITE"]).resolve()
    folder = tmp_path_factory.mktemp("site")
    assert builder.build(folder, strict=True) == 0
    return folder / "_build" / "html"


@pytest.fixture(scope="session")
def chromium():
    if not browser.find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_BROWSER)
    with browser.launch() as running:
        yield running


@pytest.fixture(scope="session")
def gpt2_name():
    """For comparing a page's stored numbers with the model that made them."""
    try:
        fetch(reference.GPT2)
    except Unavailable as reason:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(reason))
    return reference.GPT2


@pytest.fixture(scope="session")
def kept_tab(chromium, tmp_path_factory):
    """An empty tab that keeps its process alive, so that a tab beside it opens quickly."""
    empty = tmp_path_factory.mktemp("tab") / "empty.html"
    empty.touch()
    with chromium.new_context(reduced_motion="reduce") as context:
        tab = context.new_page()
        tab.goto(empty.as_uri())
        yield tab


@pytest.fixture
def open_page(chromium, site, kept_tab):
    """`open_page("chapters/07-logits")`. An error or an outside request fails the test.

    Each page starts with no storage and no permissions, and shares none with another.
    """
    faults, pages = [], []

    def new_page(view, has_touch):
        if pages or has_touch:
            return browser.new_page(chromium, view, faults, has_touch)
        kept_tab.evaluate("localStorage.clear()")  # which all files share
        kept_tab.context.clear_permissions()
        page, (width, scheme) = kept_tab.context.new_page(), browser.VIEWS[view]
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(color_scheme=scheme)
        return browser.watched(page, faults)

    def opener(name, view="light", fragment="", has_touch=False):
        page = new_page(view, has_touch)
        pages.append(page)
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.goto((site / f"{name}.html").as_uri() + fragment)
        return page

    yield opener
    for page in pages:
        page.close()
    assert faults == []


class Figure:
    """A live figure, used as a reader uses it."""

    def __init__(self, page, root):
        self.page, self.root = page, root
        self.stage = root.locator(".t2l-stage")

    def type(self, **values):
        """Type over what is in number boxes or text boxes, key by key. A long text is pasted."""
        for name, value in values.items():
            box, text = self.root.locator(f'[name="{name}"]'), str(value)
            box.press("ControlOrMeta+a")
            if len(text) > LONGEST_TYPED:
                self.paste_here(text)
            elif text:
                self.page.keyboard.type(text)
            else:
                self.page.keyboard.press("Delete")
            box.blur()

    def paste(self, **values):
        """Paste over what is in number boxes or text boxes."""
        for name, value in values.items():
            self.root.locator(f'[name="{name}"]').press("ControlOrMeta+a")
            self.paste_here(str(value))

    def paste_here(self, text):
        """Put `text` on the clipboard, and press Ctrl+V."""
        self.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
        self.page.keyboard.press("ControlOrMeta+v")

    def choose(self, name, value):
        """Press one of a row of buttons, pick from a menu, or set a check box."""
        control = self.root.locator(f'[data-choice="{name}={value}"], [name="{name}"]')
        if isinstance(value, bool):
            control.set_checked(value)
        elif control.get_attribute("name"):
            control.select_option(str(value))
        else:
            control.click()

    def press(self, label):
        self.root.get_by_role("button", name=label, exact=True).click()

    def slide(self, name, key="ArrowRight"):
        self.root.locator(f'[data-slider="{name}"]').press(key)

    def number(self, name):
        """The exact value behind a number on show."""
        text = self.root.locator(f'[data-number="{name}"]').first.get_attribute("data-exact")
        return int(text) if text.lstrip("-").isdigit() else float(text)

    def drawing(self):
        return self.stage.inner_html()

    def text(self):
        return self.stage.inner_text()

    def message(self):
        return self.root.locator(".t2l-message").inner_text()

    def layout_faults(self):
        return audit.layout_faults(self.page)


@pytest.fixture
def figure_at():
    """`figure_at(page, locator)`, for a figure that is not on a page of the site."""
    return Figure


@pytest.fixture(scope="session")
def figure_page(site, tmp_path_factory):
    """For `open_page`: the name of a copy of a page, with one class of figure alone."""

    @cache
    def copy(page_name, name):
        path = tmp_path_factory.mktemp(name) / "page.html"
        path.write_text(with_one_figure(site / f"{page_name}.html", name), encoding="utf-8")
        return path.with_suffix("")

    return copy


@pytest.fixture
def open_figure(open_page, figure_page):
    """`open_figure("chapters/07-logits", "Temperature")`: alone, or else on the `whole` page."""

    def opener(page_name, name, view="light", fragment="", index=0, whole=False, has_touch=False):
        source = page_name if whole else figure_page(page_name, name)
        page = open_page(source, view, fragment, has_touch)
        return Figure(page, page.locator(f'[data-t2l-figure="{name}"]').nth(index))

    return opener
