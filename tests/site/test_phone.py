"""The site on a small phone, used with a finger."""

import re

import pytest

WIDTH, HEIGHT = 375, 667
HEADER = 50  # the bar that stays at the top of the screen


class Phone:
    def __init__(self, page):
        self.page, self.browser = page, page.context.new_cdp_session(page)
        page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
        self.browser.send("Emulation.setTouchEmulationEnabled", {"enabled": True})

    def touch(self, target, by=None):
        """Tap the middle of `target`, or drag it `by` so many pixels right and down."""
        box = target.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        steps = [("touchStart", [{"x": x, "y": y}])]
        if by:
            steps += [("touchMove", [{"x": x + by[0] * t, "y": y + by[1] * t}]) for t in (0.5, 1)]
        for kind, points in [*steps, ("touchEnd", [])]:
            self.browser.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def scroll_to(self, target):
        """Bring `target` to the top of the screen."""
        top = target.bounding_box()["y"] - HEADER
        self.page.evaluate("(top) => scrollBy({ top, behavior: 'instant' })", top)

    def shows(self, target):
        box = target.bounding_box()
        return box["y"] >= 0 and box["y"] + box["height"] <= HEIGHT


@pytest.fixture
def open_phone(open_page):
    return lambda name: Phone(open_page(name, "narrow"))


def test_a_link_in_contents_closes_the_drawer_and_shows_its_section(open_phone):
    phone = open_phone("chapters/07-logits")
    drawer = phone.page.locator("#pst-secondary-sidebar-modal")
    phone.touch(phone.page.locator(".secondary-toggle:visible"))
    link = drawer.get_by_role("link", name="What to remember")
    link.click(trial=True)  # waits until the drawer has slid in
    phone.touch(link)
    drawer.wait_for(state="hidden")
    phone.page.wait_for_function(
        "() => Math.abs(document.querySelector(':target').getBoundingClientRect().top) < 150"
    )
    assert phone.shows(phone.page.get_by_role("heading", name="What to remember"))


def test_a_glossary_entry_has_the_width_of_the_screen_under_its_term(open_phone):
    entry = open_phone("chapters/glossary").page.locator("#terms tbody tr").first
    term, chinese, meaning = (cell.bounding_box() for cell in entry.locator("td").all())
    assert term["y"] == chinese["y"] < meaning["y"]
    assert meaning["width"] > 0.8 * WIDTH


def test_the_devices_limit_passes_through_no_label(open_phone):
    phone = open_phone("chapters/14-logits-you-never-store")
    figure = phone.page.locator(".t2l-PeakMemory")
    figure.locator('[name="B"]').press("ControlOrMeta+a")
    phone.page.keyboard.type("16")
    bars = figure.locator("svg[role=img]")
    lines = [line.bounding_box() for line in bars.locator("line").all()]
    labels = [text.bounding_box() for text in bars.get_by_text(re.compile("ward: ")).all()]
    assert lines and labels
    for label in labels:
        middle = label["y"] + label["height"] / 2
        assert not any(line["y"] < middle < line["y"] + line["height"] for line in lines)


def test_the_planes_result_is_on_the_screen_with_the_dots_and_with_relu(open_phone):
    phone = open_phone("chapters/08-inside-linear")
    plane = phone.page.locator(".t2l-LinearPlane")
    relu = plane.get_by_role("button", name="ReLU")
    pictures = plane.locator(".t2l-planes svg")
    phone.scroll_to(relu)
    phone.touch(relu)
    plane.get_by_text("3. After ReLU").wait_for()
    before = pictures.last.inner_html()
    phone.touch(plane.locator('[data-handle="b0"]'), by=(-50, 40))
    assert float(plane.locator('[name="b0"]').input_value()) < 0
    assert pictures.last.inner_html() != before
    assert [phone.shows(part) for part in (relu, *pictures.all())] == [True] * 4


def test_the_matmuls_rows_keep_their_words(open_phone):
    phone = open_phone("chapters/07-logits")
    cells = phone.page.locator(".t2l-MatmulCells")
    phone.scroll_to(cells)
    beside = cells.locator("svg > g > text:not([transform])", has_text=re.compile("[a-z]"))
    assert beside.all_text_contents() == ["the", "barista", "handed", "a", "cup", "of"]
    phone.touch(cells.locator(".t2l-cell").nth(24 + 40 + 12))  # after X and W: Y[1,2]
    cells.get_by_text("“handed” as the word after “barista”").wait_for()
    assert phone.shows(cells.locator(".t2l-verdict"))
