"""Imports run one way, and notebooks use the public names alone."""

import ast
import json
from importlib import import_module
from pathlib import Path

import pytest

import t2l
from tools import ROOT

PACKAGE = Path(t2l.__file__).parent
LAYERS = [  # each may import from those below it
    {"__init__", "__main__"},
    {"cli", "course", "site"},
    {"translation"},
    {"figures", "grading"},
    {"book", "distributed", "losses", "measure"},
    {"model"},
    {"ledger"},
    {"devices", "hub", "json_files"},
    {"text"},
    {"errors", "imports"},
]
LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts}

PUBLIC = {
    "t2l": "causal_lm_loss check cost figures linear_cross_entropy load_model "
    "load_tokenizer plan_serve plan_train trace",
    "t2l.book": "SENTENCE TOY_IDS TOY_TABLE TOY_WORDS UNSEEN can_check device encode free_bytes "
    "is_gpt2 load",
    "t2l.course": "AtMost Case Course Draw Near Unusable",
    "t2l.distributed": "RankFailed Traffic launch",
    "t2l.errors": "Refusal Unavailable",
    "t2l.figures.roofline": "Device PUBLISHED Roofline",
    "t2l.ledger": "PRESETS",
    "t2l.measure": "Footprint attention_maps count_flops flop_counter hidden_states median_seconds "
    "swapped",
    "t2l.model": "Decoder bpe documentation fetch generation load_merges next_tokens "
    "positions_from_mask",
    "t2l.text": "format_bytes format_count format_flops table",
}
# With these, `t2l.figures` offers the class of each figure's folder.
OUTPUTS = (
    "Grid Question Series Stack plain_labels show sketch source three_questions use_style where"
)


def imports(code):
    """Each `(module, name)` of t2l that this code imports, at its top or in a function."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "t2l":
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (a.name.rpartition(".")[::2] for a in node.names if a.name[:4] == "t2l.")


def test_imports_run_one_way():
    against = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for module, name in imports(path.read_bytes()):
            other = f"{module}.{name}".split(".")[1]
            if other != own and LEVELS[other] <= LEVELS[own]:
                against.append(f"{path.relative_to(PACKAGE)} imports {module}.{name}")
    assert against == []


@pytest.mark.parametrize("name", PUBLIC)
def test_the_public_names_are_these_and_no_others(name):
    module = import_module(name)
    assert sorted(module.__all__) == PUBLIC[name].split()
    assert all(hasattr(module, one) for one in module.__all__)


def test_each_figure_is_the_class_of_its_own_folder():
    for name in set(t2l.figures.__all__) - set(OUTPUTS.split()):
        folder = getattr(t2l.figures, name).__module__.removeprefix("t2l.figures.")
        assert folder.replace("_", "") == name.lower()
    assert all(hasattr(t2l.figures, name) for name in OUTPUTS.split())


def test_notebooks_import_public_names_alone():
    public = {(module, name) for module, names in PUBLIC.items() for name in names.split()}
    public |= {("t2l", "book"), *(("t2l.figures", name) for name in t2l.figures.__all__)}
    used = {
        found
        for folder in ("chapters", "exercises", "solutions")
        for path in (ROOT / folder).glob("*.ipynb")
        for cell in json.loads(path.read_bytes())["cells"]
        if cell["cell_type"] == "code"
        for found in imports("".join(cell["source"]))
    }
    assert len(used) > 40 and used - public == set()
