import json
import random

import pytest

import t2l
from t2l.errors import Refusal
from t2l.figures import Calculator
from t2l.ledger.costs import OPTIONS
from t2l.ledger.presets import PRESETS
from t2l.ledger.report import LABELS
from tests.random_configs import FAMILIES, random_config

PAGE = "chapters/calculator"
CONFIG = random_config("gemma2", 1) | {"_name_or_path": "/home/someone/我的模型"}
TEXT = json.dumps(CONFIG, indent=2, ensure_ascii=False)
NUMBERS = "(all) => Object.fromEntries(all.map((e) => [e.dataset.number, e.dataset.exact]))"
UNFOLD = """(stage) => Promise.all([...stage.querySelectorAll("details:not([open])")].map((fold) =>
  new Promise((done) => {
    fold.addEventListener("toggle", done);
    fold.firstChild.click();
  })))"""


@pytest.fixture
def calculator(open_figure):
    return open_figure(PAGE, "Calculator")


def assert_shows(figure, cost, prefix=""):
    """The totals, the largest sizes and every row on the page are Python's."""
    expected = {key: getattr(cost, key) for key in LABELS}
    if cost.sizes["decode"]:
        del expected["training_flops"]
    if cost.stored_bytes:
        expected["stored_bytes"] = cost.stored_bytes
    if cost.fit:
        keys = ("needed_bytes", "largest_B", "largest_S")
        expected |= {key: getattr(cost.fit, key) for key in keys}
    for row in cost.rows:
        for key in ("parameters", "flops", "result_bytes"):
            if getattr(row, key):
                expected[f"{row.name}.{key}"] = getattr(row, key)
    figure.stage.evaluate(UNFOLD)
    shown = figure.root.locator("[data-number]").evaluate_all(NUMBERS)
    assert {key: int(shown[prefix + key]) for key in expected} == expected


def drop(target, path):
    """Drag a file from the desktop, and let go of it over `target`."""
    target.scroll_into_view_if_needed()
    box, browser = target.bounding_box(), target.page.context.new_cdp_session(target.page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        place = {"x": box["x"] + 5, "y": box["y"] + 5}
        browser.send("Input.dispatchDragEvent", {"type": step, "data": data, **place})


def paste_model(figure, label, text):
    figure.press(f"{label}: paste a config.json")
    figure.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    figure.page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    figure.page.keyboard.press("ControlOrMeta+v")


def open_file(figure, data, slot="model", name="config.json"):
    """Choose a file, and wait until the figure has read it."""
    before = figure.root.locator(".t2l-message, .t2l-stage").all_text_contents()
    file = {"name": name, "mimeType": "application/json", "buffer": data}
    figure.root.locator(f'[name="{slot}_file"]').set_input_files(file)
    figure.page.wait_for_function(
        """(before) => [...document.querySelectorAll(".t2l-message, .t2l-stage")]
            .some((part, i) => part.textContent !== before[i])""",
        arg=before,
    )


def test_the_page_and_python_agree_on_every_family(calculator):
    rng = random.Random(0)
    calculator.choose("model", "custom")
    calculator.type(B=3, S=13, memory=0.5)
    options = dict.fromkeys(OPTIONS, False)
    for seed, family in enumerate(FAMILIES):
        config, option = random_config(family, seed), rng.choice(OPTIONS)
        options[option] = on = not options[option]
        calculator.choose(option, str(on).lower() if option == "decode" else on)
        calculator.type(config=json.dumps(config))
        assert_shows(calculator, t2l.cost(config, 3, 13, memory=2**29, **options))


def test_two_models_are_compared_exactly_past_what_a_float_holds(calculator):
    before = calculator.drawing()
    state = {"model": "llama-3.1-405b", "other": "deepseek-v3", "dtype": "fp8"}
    sizes = {"B": 999, "S": 131_071, "memory": 2560}
    for name, value in state.items():
        calculator.choose(name, value)
    calculator.type(**sizes)
    in_python = Calculator(**state, **sizes)
    assert in_python.cost().forward_flops > 2**64
    assert_shows(calculator, in_python.cost())
    assert_shows(calculator, in_python.cost(other=True), "other.")
    assert calculator.drawing() != before
    assert "It does not fit." in calculator.text()


def test_the_parts_add_up_and_the_curve_reads_the_largest_batch(calculator):
    calculator.choose("model", "gpt-oss-20b")
    shown = calculator.root.locator("td [data-number]").evaluate_all(NUMBERS)
    parts = {key: int(value) for key, value in shown.items() if "." not in key}
    cost = t2l.cost("gpt-oss-20b", 4, 4096)
    assert sum(n for key, n in parts.items() if key.endswith("flops")) == cost.forward_flops
    assert sum(n for key, n in parts.items() if key.endswith("parameters")) == cost.parameters
    assert parts["idle_parameters"] == cost.parameters - cost.active_parameters

    calculator.stage.locator(".t2l-chart > svg").press("ArrowRight")  # to the shortest S
    fit = t2l.cost("gpt-oss-20b", S=16, memory="80GiB").fit
    assert calculator.number("frontier") == fit.largest_B


def test_files_as_people_save_them_and_files_that_are_refused(calculator, tmp_path):
    endless = TEXT.replace("{", '{"limit": [Infinity, "NaN"],', 1)
    nested = json.dumps({"model_type": "paligemma", "text_config": CONFIG})
    good_and_bad = [
        (TEXT.encode("utf-8-sig"), b"\xef\xbb\xbf\n", "config.json is empty"),
        (TEXT.replace("\n", "\r\n").encode("utf-16"), TEXT.encode()[:-9], "not valid JSON"),
        (TEXT.encode("utf-16-be"), b" " * 2**22 + b"{}", "larger than 4 MiB"),
        (endless.encode("gbk"), b'{"model_type": "bert"}', "is an encoder"),
        (nested.encode(), b'{"model_type": "<img src=x>"}', '"<img src=x>" is not a known'),
    ]
    for good, bad, words in good_and_bad:
        open_file(calculator, good)
        assert_shows(calculator, t2l.cost(CONFIG, 4, 4096))
        open_file(calculator, bad)
        assert words in calculator.message()
        assert calculator.text() == ""

    (tmp_path / "config.json").write_text(TEXT, encoding="utf-8")
    drop(calculator.root.locator(".t2l-message"), tmp_path / "config.json")
    calculator.stage.locator(".t2l-verdict").wait_for()
    assert_shows(calculator, t2l.cost(CONFIG, 4, 4096))


def test_a_link_restores_a_pasted_and_a_dropped_configuration(calculator, open_figure, tmp_path):
    second, requests = random_config("qwen3_moe", 2), []
    calculator.page.on("request", lambda request: requests.append(request.url))
    paste_model(calculator, "Model", TEXT)
    (tmp_path / "config.json").write_text(json.dumps(second), encoding="utf-8")
    drop(calculator.root.locator('[data-slot="other"]'), tmp_path / "config.json")
    calculator.root.locator('[name="other_config"]').wait_for()
    calculator.type(B=7)
    calculator.choose("decode", "true")
    calculator.press("Copy link")
    link = calculator.root.locator('[name="link"]').input_value()
    assert "someone" not in link
    assert requests == []

    restored = open_figure(PAGE, "Calculator", fragment=link[link.index("#") :])
    assert_shows(restored, t2l.cost(CONFIG, 7, 4096, decode=True))
    assert_shows(restored, t2l.cost(second, 7, 4096, decode=True), "other.")


def test_arrowing_through_the_models_keeps_S_and_the_readers_own_model(calculator):
    calculator.type(S=8192)
    paste_model(calculator, "Model", TEXT)
    menu = calculator.root.locator('[name="model"]')
    for name in PRESETS:
        menu.press("ArrowDown")
        assert menu.input_value() == name
        assert calculator.root.locator('[name="S"]').input_value() == "8192"
        if name == "toy":
            assert "S=8192 is past the position table" in calculator.message()
    menu.press("Home")
    assert_shows(calculator, t2l.cost(CONFIG, 4, 8192))


def test_paste_takes_the_readers_model_and_a_preset_keeps_its_name_until_it_changes(calculator):
    calculator.press("Model: paste a config.json")
    assert calculator.text().startswith("Llama 3.1 8B needs")
    calculator.choose("model", "custom")
    assert calculator.text().startswith("Llama 3.1 8B needs")
    for config in (CONFIG, random_config("llama", 3)):  # the second replaces the first
        paste_model(calculator, "Model", json.dumps(config))
        assert_shows(calculator, t2l.cost(config, 4, 4096))
    assert calculator.text().startswith("Your Llama model needs")


@pytest.mark.parametrize(
    ("bad", "cause"), [(b"{oops", "is not valid JSON"), (b'{"model_type": "bert"}', "an encoder")]
)
def test_a_bad_file_beside_a_good_one_is_named_and_so_after_a_reload(calculator, bad, cause):
    second = random_config("qwen2", 4)
    open_file(calculator, TEXT.encode(), name="good.json")
    open_file(calculator, json.dumps(second).encode(), "other")
    open_file(calculator, bad, "other", "bad.json")
    message = calculator.message()
    assert message.startswith("Under “Compare with”: bad.json") and cause in message
    calculator.page.wait_for_url("**bad.json**")
    calculator.page.reload()
    assert (calculator.message(), calculator.text()) == (message, "")
    calculator.press("Go back to the last good one")
    assert_shows(calculator, t2l.cost(CONFIG, 4, 4096))
    assert_shows(calculator, t2l.cost(second, 4, 4096), "other.")


def test_python_does_not_count_the_last_good_model_while_a_file_is_refused():
    calculator = Calculator(model=CONFIG)
    calculator.config = CONFIG | {"_refused": "bad.json is empty."}
    with pytest.raises(Refusal, match="json is empty"):
        calculator.cost()


def test_a_suggested_size_is_written_into_the_readers_configuration(calculator):
    gpt2 = {"model_type": "gpt2", "n_embd": 1024, "n_head": 12, "n_layer": 3, "vocab_size": 11}
    gpt2["n_positions"] = 4096
    llama = random_config("llama", 3) | {"hidden_size": 96, "head_dim": 8}
    llama |= {"num_attention_heads": 12, "num_key_value_heads": 5}
    for config, key, size in [(gpt2, "n_head", 16), (llama, "num_key_value_heads", 6)]:
        paste_model(calculator, "Model", json.dumps(config))
        calculator.press(f"Set {key} to {size}")
        assert_shows(calculator, t2l.cost(config | {key: size}, 4, 4096))


def test_bad_values_get_a_message_and_extremes_fit_a_phone(open_figure):
    calculator = open_figure(PAGE, "Calculator", "narrow", "#Calculator?model=custom&config=[1]")
    assert "one JSON object" in calculator.message()
    calculator.choose("model", "gpt2")
    calculator.press("Set S to 1,024")
    assert_shows(calculator, t2l.cost("gpt2", 4, 1024))
    calculator.type(S=1025)
    assert "past the position table of GPT-2" in calculator.message()
    assert calculator.text() == ""
    calculator.type(S=1, memory=-1)
    assert "“GiB of device memory” must be a number" in calculator.message()

    calculator.type(memory=0.001)
    calculator.choose("model", "deepseek-v3")
    calculator.choose("other", "gemma-3-27b")
    calculator.stage.evaluate(UNFOLD)
    assert calculator.layout_faults() == []
    calculator.type(B=2**20, S=2**24, memory=10**6)
    assert calculator.layout_faults() == []
