"""The Chinese edition's search, from its box, as a reader uses it."""

import re

import pytest

ERRORS = "chapters/10-when-it-breaks.html"
RESULTS = """(all) => all.map((li) => ({
  address: li.querySelector("a").getAttribute("href"),
  text: li.querySelector(".context").textContent,
  marked: [...li.querySelectorAll(".highlighted")].map((mark) => mark.textContent),
}))"""


@pytest.fixture
def page(open_page):
    return open_page("zh/search")


def results(page):
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.locator(".search-summary:not(:empty)").wait_for()
    return page.locator("ul.search li").evaluate_all(RESULTS)


def search(page, text):
    """The text arrives whole, as from an input method or the clipboard."""
    page.locator('.bd-search-container input[name="q"]').press("ControlOrMeta+a")
    page.keyboard.insert_text(text)
    return results(page)


def addresses(found):
    return [result["address"] for result in found]


def first_chapter(found):
    return next(m[1] for m in map(re.compile(r"chapters/(\d\d)").match, addresses(found)) if m)


def test_a_term_leads_to_the_glossary_and_its_chapter_however_it_is_spaced(page):
    found = search(page, "KV缓存")
    assert found[0]["address"] == "chapters/glossary.html#term-kv-cache"
    assert first_chapter(found) in ("11", "19")
    assert addresses(search(page, "ＫＶ 缓存")) == addresses(found)
    assert addresses(search(page, "注意力"))[:3] == [
        "chapters/glossary.html#term-attention",
        "chapters/01-the-whole-trip.html#six-tensors",  # which introduces the word
        "chapters/06-attention-heads.html",
    ]
    assert first_chapter(search(page, "量化")) in ("12", "20")


def test_part_of_a_word_is_found_and_marked_and_leads_to_its_section(page):
    for part in ("词", "显存"):
        found = search(page, part)
        assert len(found) > 20 and all(part in "".join(one["marked"]) for one in found)
    page.locator('ul.search a[href^="chapters/21"]').first.click()
    assert "显存" in page.locator("article :target").inner_text()


def test_a_question_and_an_english_word_find_their_chapter(page):
    assert first_chapter(search(page, "温度怎么影响采样")) == "07"
    found = search(page, "quantization")
    assert found[0]["address"] == "chapters/glossary.html#term-quantisation"
    assert first_chapter(found) in ("12", "20")
    assert search(page, "火星探测器") == []


def test_an_error_gets_chinese_advice_and_a_shape_its_section(page):
    error = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (4096x25088 and 9216x1000)"
    first, *_ = search(page, f"<b id=mine>x</b> {error}")
    assert first["address"] == f"{ERRORS}#four-numbers"
    assert "25088" in first["text"] and re.search("[一-鿿]{4}", first["text"])
    assert page.locator("#mine").count() == 0
    assert addresses(search(page, "shapes cannot be multiplied (32x768"))[0].startswith(ERRORS)
    assert first_chapter(search(page, "［B，Nh，S，Dh］")) == "06"


def test_running_out_of_memory_is_found_by_any_of_its_names(page):
    error = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
    for query in (error, "OOM", "爆显存", "显存不足"):
        assert addresses(search(page, query))[0] == "chapters/glossary.html#term-out-of-memory"


def test_an_input_method_keeps_its_own_keys_in_the_search_box(open_page):
    page = open_page("zh/chapters/setup")
    page.keyboard.press("ControlOrMeta+k")
    browser = page.context.new_cdp_session(page)
    browser.send(
        "Input.imeSetComposition", {"text": "xian", "selectionStart": 4, "selectionEnd": 4}
    )
    # A real input method takes the key from the browser, and leaves the page only this event.
    page.locator(":focus").dispatch_event("keydown", {"key": "Escape", "isComposing": True})
    assert page.locator("#pst-search-dialog").is_visible()
    browser.send("Input.insertText", {"text": "显存"})
    assert "显存" in results(page)[0]["marked"]
