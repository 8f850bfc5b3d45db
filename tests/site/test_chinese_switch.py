"""The link between the editions keeps the place, the figures and the model."""

import pytest

from tests.served_site import READY, visit

LOGITS = "chapters/07-logits"
SETTLED = """async () => {
  await Promise.all([globalThis.MathJax?.startup?.promise, document.fonts.ready]);
  await new Promise(requestAnimationFrame);
}"""
TOP = "(el) => el.getBoundingClientRect().top"


def switch(page, key=None):
    """With the pointer where the link is, since Playwright's own click may scroll first."""
    link = page.locator(".t2l-switch")
    was_chinese = "/zh/" in page.url  # a figure too changes the address, a moment after its use
    with page.expect_navigation(url=lambda url: ("/zh/" in url) != was_chinese):
        if key:
            link.press(key)
        else:
            box = link.bounding_box()
            page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.evaluate(SETTLED)


def scroll_to(page, element, top=80):
    page.evaluate(SETTLED)
    element.evaluate(f"(el) => scrollBy({{ top: ({TOP})(el) - {top}, behavior: 'instant' }})")


@pytest.mark.parametrize(("view", "key"), [("light", "Enter"), ("narrow", None)])
def test_it_keeps_the_paragraph_and_a_figure_there_and_back(open_page, figure_at, site, view, key):
    page = open_page(LOGITS, view)
    figure = figure_at(page, page.locator('[data-t2l-figure="Temperature"]'))
    figure.type(T=1.7)
    paragraph = page.locator("#counting-the-flops > p").nth(1)
    scroll_to(page, paragraph)
    for folder in (site / "zh", site):
        switch(page, key)
        assert page.url.startswith((folder / f"{LOGITS}.html").as_uri())
        assert paragraph.evaluate(TOP) == pytest.approx(80, abs=3)
        assert figure.root.locator('[name="T"]').input_value() == "1.7"


def test_it_keeps_an_open_hint_and_the_top_of_a_page(open_page):
    page = open_page("zh/exercises/07-logits")
    page.locator("article summary").nth(1).click()
    page.evaluate("scrollTo({ top: 0, behavior: 'instant' })")
    switch(page)
    assert page.evaluate("scrollY") == 0
    opened = page.locator("article details").evaluate_all("(all) => all.map((one) => one.open)")
    assert [n for n, is_open in enumerate(opened) if is_open] == [1]


def test_its_address_names_the_term_in_view_for_a_new_tab(open_page):
    page = open_page("chapters/glossary")
    scroll_to(page, page.locator("#term-kv-cache"), top=75)
    page.locator(".t2l-switch").focus()
    address = page.locator(".t2l-switch").get_attribute("href")
    assert address.endswith("/zh/chapters/glossary.html#term-kv-cache")


def test_it_keeps_an_answer_to_a_quick_question(open_page):
    page = open_page(LOGITS)
    box = page.locator('.t2l-Quiz [name="answer1"]')
    box.press_sequentially("400,512\n")
    result = page.locator(".t2l-Quiz [data-result]")
    mark = result.get_attribute("data-result")
    switch(page)
    assert box.input_value() == "400,512" and result.get_attribute("data-result") == mark


def test_it_keeps_a_search(open_page):
    page = open_page("search", fragment="?q=KV+cache")
    switch(page)
    first = page.locator("ul.search li").first
    assert first.locator("a").get_attribute("href") == "chapters/glossary.html#term-kv-cache"
    assert "/zh/search.html?q=KV+cache" in page.url and "KV 缓存" in first.inner_text()


def test_in_a_sub_folder_one_download_and_one_sentence_serve_both_editions(
    chromium, site, figure_at
):
    with visit(chromium, site.parent, f"{site.name}/{LOGITS}") as page:
        figure = figure_at(page, page.locator('[data-t2l-figure="Temperature"]'))
        figure.root.locator('[name="follow"]').click()
        figure.root.locator('[name="tiny"]').click()
        figure.type(text="for x in")

        def bars():
            figure.root.locator(READY).wait_for()
            figure.root.locator('[data-current="true"]').wait_for()
            return figure.root.locator("[data-exact]").evaluate_all(
                "(all) => all.map((one) => one.dataset.exact)"
            )

        english = bars()
        assert english and any(path.endswith(".bin") for path in page.server.asked)
        page.server.asked.clear()
        switch(page)
        assert bars() == english
        assert figure.root.locator('[name="text"]').input_value() == "for x in"
        assert [path for path in page.server.asked if path.endswith(".bin")] == []
