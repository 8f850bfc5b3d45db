import json
import math

import pytest
import torch

from t2l.figures import NumberFormats
from t2l.figures.kit.bundle import KIT, join

PAGE = "chapters/12-number-formats"
DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


@pytest.fixture
def formats(open_figure):
    return open_figure(PAGE, "NumberFormats")


def fates(figure):
    panels = figure.root.locator("[data-format]").all()
    return [panel.get_attribute("data-fate") for panel in panels]


def hard_cases(dtype):
    """In fp32: all numbers of a 16-bit format, the ties between them, and their neighbours."""
    patterns = torch.arange(2**15, dtype=torch.int16).view(dtype)
    numbers = patterns[patterns.isfinite()].double()
    beyond = 2 * numbers[-1:] - numbers[-2:-1]
    ties = ((numbers + torch.cat([numbers[1:], beyond])) / 2).float()
    around = [ties.nextafter(torch.tensor(side)) for side in (0.0, math.inf)]
    return torch.cat([numbers.float(), ties, -ties, *around])


def test_rounding_is_pytorchs_at_every_number_and_every_tie(chromium):
    script, (module,) = join(KIT.parent / "number_formats" / "rounding.js")
    powers = torch.linspace(-160, 130, 5000, dtype=torch.float64)
    wide = torch.cat([2**powers, -(2**powers)])
    page = chromium.new_page()
    for format_ in NumberFormats._constants()["formats"]:
        dtype = DTYPES[format_["name"]]
        values = wide if dtype == torch.float32 else torch.cat([wide, hard_cases(dtype)])
        rounded = page.evaluate(
            f"([format, text]) => {{ {script}\n"
            f"return JSON.parse(text).map((x) => {module}.store(format, x)).join(); }}",
            [format_, json.dumps(values.tolist())],
        )
        assert list(map(float, rounded.split(","))) == values.float().to(dtype).tolist()
    page.close()


@pytest.mark.parametrize("stable", [False, True])
def test_every_step_on_show_is_pytorchs(formats, stable):
    offsets = json.loads(formats.root.get_attribute("data-measured"))["offsets"]
    formats.choose("stable", stable)
    for best in (-200, -76.8, -14, 2, 11, 12, 37.3, 89, 3000, 70_000, 1e7):
        formats.type(best=best)
        shown = formats.root.locator("[data-number]").evaluate_all(
            "(all) => Object.fromEntries(all.map((e) => [e.dataset.number, e.dataset.exact]))"
        )
        for name, dtype in DTYPES.items():
            z = torch.tensor([best + offset for offset in offsets]).to(dtype)
            terms = (z - z.max() if stable else z).exp()
            for step, expected in {"stored": z, "exp": terms, "p": terms / terms.sum()}.items():
                found = torch.tensor([float(shown[f"{name}-{step}{i}"]) for i in range(len(z))])
                slack = 1e-6 if name == "fp32" and step != "stored" else 0
                torch.testing.assert_close(
                    found, expected.float(), rtol=slack, atol=0, equal_nan=True
                )


def test_subtracting_the_maximum_cures_the_range_and_not_the_rounding(formats):
    assert fates(formats) == ["right", "right", "right"]
    formats.type(best=-76.8)
    assert fates(formats) == ["right", "nan", "wrong"]
    assert "fp16 underflows" in formats.text()
    formats.type(best=100)
    assert fates(formats) == ["nan", "nan", "nan"]
    formats.choose("stable", True)
    assert fates(formats) == ["right", "right", "wrong"]
    assert "bf16 has rounded the logits to steps of 0.5" in formats.text()
    formats.type(best=1e7)
    assert fates(formats) == ["wrong", "nan", "wrong"]


def test_a_number_pasted_from_the_text_keeps_its_sign_and_its_digits(formats):
    for text, number in {"−76.8": -76.8, "－７６．５": -76.5, " 8,192 ": 8192}.items():
        formats.paste(best=text)
        assert formats.number("fp32-stored0") == pytest.approx(number)
    formats.page.keyboard.press("ArrowDown")
    assert formats.number("fp32-stored0") == 8191
    formats.paste(best="7 or 8")
    assert "it is 7 or 8" in formats.message()


def test_the_keyboard_and_the_map_move_the_logits(formats):
    formats.slide("best")
    assert formats.number("fp32-stored0") > 2
    strips = formats.stage.locator(".t2l-map")
    strips.click(position={"x": strips.bounding_box()["width"] - 7, "y": 30})
    assert formats.number("fp32-stored0") == 1e7


def test_it_fits_a_phone_at_both_ends_and_refuses_what_lies_beyond(open_figure):
    formats = open_figure(PAGE, "NumberFormats", "narrow")
    for best in (-1000, -100, 88, 1e7):
        formats.type(best=best)
        assert formats.layout_faults() == []
    formats.type(best=1e8)
    assert "to 10,000,000" in formats.message()
    assert formats.text() == ""
