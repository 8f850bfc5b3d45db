"""Markdown is translated passage by passage, and nothing else in it moves."""

import re

import pytest

from t2l.translation import prose
from tests.translated_book import markdown_of_the_book

PAGE = """\
## 1. A heading

A paragraph
of two lines.

- An item
  that wraps.
  1. A step within it.

> A quotation.

| Name | `S` |
|---|--:|
| A cell with `a \\| b` | 12 |

<details><summary>Hint</summary>

$$x = \\text{some maths}$$

```python
words = "in code"
```

</details>
"""
PASSAGES = [
    "1. A heading",
    "A paragraph of two lines.",
    "An item that wraps.",
    "A step within it.",
    "A quotation.",
    "Name",
    "A cell with `a | b`",
    "Hint",
]


def as_html(text):
    return re.sub(r"\s+", " ", prose.parser().render(text))


def test_a_passage_is_a_run_of_words_and_never_code_or_maths():
    assert prose.passages(PAGE) == PASSAGES


def test_each_translation_takes_the_place_of_its_passage():
    entries = {passage: f"译文{'一二三四五六七八'[n]}" for n, passage in enumerate(PASSAGES)}
    entries["A cell with `a | b`"] = "译文 `a | b`"
    html = as_html(prose.translate(PAGE, entries))
    assert html.startswith(
        "<h2>译文一</h2> <p>译文二</p> <ul> <li>译文三 <ol> <li>译文四</li> </ol> </li> </ul> "
        "<blockquote> <p>译文五</p> </blockquote>"
    )
    for part in (
        "<th>译文六</th>",
        "<td>译文 <code>a | b</code></td>",
        "<summary>译文八</summary>",
    ):
        assert part in html
    assert "some maths" in html and "in code" in html and "untranslated" not in html


def test_a_passage_whose_english_has_changed_shows_in_english_and_says_so():
    entries = {"It takes two steps.": "需要两步。", "So it goes.": "就是这样。"}
    html = as_html(prose.translate("It takes **three** steps.\n\nSo it\ngoes.", entries))
    assert '<span lang="en" class="t2l-untranslated">It takes <strong>three</strong> steps.' in html
    assert html.count("尚未翻译") == 1 and "需要两步" not in html and "<p>就是这样。</p>" in html


def test_the_glossary_keeps_its_terms_in_both_languages():
    table = "| Term | 中文 | Meaning |\n|---|---|---|\n| **AdamW** | AdamW 优化器 | It steps. |"
    assert prose.passages(table) == ["Term", "Meaning", "It steps."]


@pytest.mark.parametrize("text", ["", "\n", "- \n", "`code`", "# \n"])
def test_text_with_no_words_is_left_alone(text):
    assert prose.translate(text, {}) == text


def test_putting_each_passage_of_the_book_back_changes_no_page():
    for _, text in markdown_of_the_book():
        assert as_html(prose.rewrite(text, str)) == as_html(text)
