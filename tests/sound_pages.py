"""The audit of one whole page, in light on a laptop and in dark on a phone."""

import gzip
import re
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from tools import audit

PASSED = set()  # the sorts of element in which axe has found no fault on an earlier page


@cache
def compressed_size(path):
    return len(gzip.compress(Path(path).read_bytes(), compresslevel=6))


def assert_sound(page):
    """`page` is what the fixture `open_page` has just opened."""
    page.evaluate("() => window.MathJax?.startup?.promise")
    text = page.evaluate("document.querySelector('article').innerText")
    assert not re.search(r"\$\$|```|:::|\ufffd|VBox\(", text)
    assert audit.layout_faults(page) + audit.contrast_faults(page, PASSED) == []

    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 375, "height": 800})
    page.wait_for_function(
        "() => document.querySelector('html[data-theme=dark]')"
        " && !document.querySelector('.t2l-figure:not(.t2l-narrow)')"
    )
    # A figure's drawing begins on the same screen as its controls, on a phone 667 px high too.
    heights = "[...document.querySelectorAll('.t2l-controls')].map((el) => el.offsetHeight)"
    assert max(page.evaluate(heights), default=0) < 500
    assert audit.layout_faults(page) + audit.contrast_faults(page, PASSED) == []
    assert audit.markup_faults(page, PASSED) == []

    files = {url2pathname(urlsplit(url).path) for url in page.requested if url.startswith("file:")}
    assert sum(map(compressed_size, files)) < 1_500_000
