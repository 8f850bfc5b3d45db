import json
import random
import re
import subprocess
from pathlib import Path

import deno
import pytest
import torch
from torch import nn

from t2l import figures

PAGE = "chapters/10-when-it-breaks"
OPERATIONS = {
    "linear": lambda a, b: nn.Linear(*b)(torch.zeros(a)),
    "matmul": lambda a, b: torch.zeros(a) @ torch.zeros(b),
    "add": lambda a, b: torch.zeros(a) + torch.zeros(b),
}
RULES = (Path(figures.__file__).parent / "shape_clash" / "rules.js").as_uri()


def outcome(mode, a, b):
    try:
        return f"Result: {list(OPERATIONS[mode](a, b).shape)}"
    except RuntimeError as error:
        # Later torch puts the kernel's name in front, as in "addmm: mat1 and mat2 …".
        return "RuntimeError: " + re.sub(r"^\w+: ", "", str(error))


def by_the_rules(mode, pairs):
    """What the figure's rules say of each pair of shapes, with no browser."""
    script = f"""import {{ RULES }} from "{RULES}";
    console.log(JSON.stringify({json.dumps(pairs)}.map((pair) => RULES.{mode}(...pair))));"""
    command = [deno.find_deno_bin(), "run", "--no-config", "--allow-read", "--ext=js", "-"]
    run = subprocess.run(command, input=script, stdout=subprocess.PIPE, text=True, check=True)
    return [
        f"RuntimeError: {found['error']}" if "error" in found else f"Result: {found['result']}"
        for found in json.loads(run.stdout)
    ]


@pytest.fixture
def clash(open_figure):
    return open_figure(PAGE, "ShapeClash")


def numbers(clash, *names):
    return [clash.number(name) for name in names]


def test_any_two_shapes_get_pytorchs_own_result_or_error(clash):
    draw = random.Random(0)

    def shape(fewest, most):
        return draw.choices([1, 2, 3, 11], k=draw.randint(fewest, most))

    for mode, left, right in [("linear", 1, (2, 2)), ("matmul", 2, (2, 4)), ("add", 1, (1, 4))]:
        pairs = [(shape(left, 4), shape(*right)) for _ in range(120)]
        clash.choose("mode", mode)
        expected = [outcome(mode, *pair) for pair in pairs]
        assert by_the_rules(mode, pairs) == expected
        assert {text.split(":")[0] for text in expected} == {"Result", "RuntimeError"}
        # One pair for each form of answer is typed into the figure.
        forms = {re.sub(r"[\d, ]", "", text): i for i, text in enumerate(expected)}
        for i in forms.values():
            clash.type(left=str(pairs[i][0])[1:-1], right=str(pairs[i][1])[1:-1])
            assert clash.stage.locator(".t2l-outcome").text_content() == expected[i]


def test_pasted_errors_are_read_number_by_number(clash):
    assert numbers(clash, "rows", "features", "takes", "gives") == [4, 8, 7, 16]
    before = clash.drawing()
    wrapped = outcome("linear", [2, 8, 3], [8, 16]).replace(" be ", "\n  be ")
    clash.type(message=f"Traceback (most recent call last):\n  line 12\n{wrapped}")
    assert numbers(clash, "rows", "features", "takes", "gives") == [16, 3, 8, 16]
    assert clash.drawing() != before
    clash.type(input_shape="torch.Size([2, 8, 3])")
    assert "were flattened: 2×8" in clash.text() and "movedim(1, -1)" in clash.text()
    clash.type(input_shape="2, 5, 3")
    assert "does not flatten to 16x3" in clash.text()

    clash.type(message=outcome("linear", [5, 3], [8, 16]).replace("mat1", "addmm: mat1"))
    clash.type(input_shape="")
    assert numbers(clash, "rows", "features", "takes", "gives") == [5, 3, 8, 16]

    clash.type(message=outcome("matmul", [2, 3, 5, 7], [2, 3, 5, 7]))
    assert numbers(clash, "stacks left", "features", "stacks right", "takes") == [6, 7, 6, 5]
    clash.type(message=outcome("add", [2, 3, 4], [5]))
    assert "Axis 2 is 4 in a and 5 in b" in clash.text()


def test_bad_text_gets_a_message_and_stays_text(clash):
    markup = "<img src=x onerror=alert(1)>"
    sizes = "mat1 and mat2 shapes cannot be multiplied ({}x8 and {}x16)".format
    for message, words in [(markup, "Paste an"), (sizes(4, 8), "fit"), (sizes(10**18, 7), "up to")]:
        clash.type(message=message)
        assert words in clash.message() and clash.text() == ""
    clash.choose("mode", "linear")
    for left in (markup, "2, -3", "2.5", "0", "1 2 3 4 5 6"):
        clash.type(left=left)
        assert clash.message().endswith(f"it is {left}.") and clash.text() == ""
        assert clash.root.locator("img").count() == 0


def test_extreme_sizes_fit_a_phone(open_figure):
    clash, big = open_figure(PAGE, "ShapeClash", "narrow"), 2**31
    for mode, left, right in [
        ("linear", "1", "1, 1"),
        ("linear", f"{big}, 1", f"{big}, {big}"),
        ("linear", f"1, {big}", "1, 1"),
        ("matmul", f"{big}, 1, 768", "1, 767, 4"),
        ("add", f"1, 1, 1, 1, {big}", f"{big}, 1, 1, 1, 1"),
    ]:
        clash.choose("mode", mode)
        clash.type(left=left, right=right)
        assert (clash.message(), clash.layout_faults()) == ("", [])
