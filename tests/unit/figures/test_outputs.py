import pytest
import torch

import t2l
from t2l.errors import Refusal
from t2l.figures import show, source, three_questions
from t2l.text.palette import AXES, HUES, colour
from t2l.text.richtext import is_formula, table, with_code


def test_show_prints_every_number_under_its_named_shape():
    x = torch.arange(12).view(2, 3, 2).transpose(1, 2)
    assert str(show(x, "B,H,S", "x")).splitlines() == [
        *("x [B=2, H=2, S=3]", "x[0]", "0  2  4", "1  3  5"),
        *("x[1]", " 6   8  10", " 7   9  11"),
    ]
    with pytest.raises(Refusal, match="names 2 axes"):
        show(x, "B,S")


def test_source_can_leave_out_docstrings():
    text = str(source(torch.nn.Linear, docstrings=False))
    assert "F.linear(input, self.weight, self.bias)" in text
    assert '"""' not in text


def test_the_three_questions_come_from_the_ledger():
    text = str(three_questions(t2l.cost("llama-3.1-8b", B=8, S=8192), "lm_head", risks=["Big."]))
    assert "[B,S,H] × [H,V] → [B,S,V], here [8, 8192, 128256]" in text
    assert f"2·B·S·H·V = {2 * 8 * 8192 * 4096 * 128256 / 1e12:.2f} TFLOPs" in text
    assert "15.66 GiB" in text


def test_a_table_keeps_markup_as_text_and_lines_up_chinese():
    shown = table(["token", "ID"], [("<b>", 1), ("我们", 1000)])
    assert "&lt;b&gt;" in shown.html
    assert shown.text.splitlines() == ["token     ID", "<b>        1", "我们   1,000"]


def test_axes_are_coloured_in_formulas_but_not_in_python():
    assert all(map(is_formula, ["Nh", "[BS,H] × [H,V]", "2·B·S²·H", "Dh = H/Nh"]))
    assert not any(map(is_formula, ["F.linear", "HF_HOME", "Linear(8,16)"]))
    assert colour("S") in with_code("`S²`")
    assert colour("F") not in with_code("`F.linear`")


def luminance(code):
    """As WCAG 2 defines it."""
    parts = [int(code[i : i + 2], 16) / 255 for i in (1, 3, 5)]
    r, g, b = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
    return 0.2126 * r + 0.7152 * g + 0.0722 * b


@pytest.mark.parametrize("axis", AXES)
def test_an_axis_is_readable_on_the_light_and_the_dark_code_background(axis):
    light, dark = map(luminance, HUES[AXES[axis]])
    assert (luminance("#f3f4f5") + 0.05) / (light + 0.05) >= 4.5
    assert (dark + 0.05) / (luminance("#29313d") + 0.05) >= 4.5
