"""A notebook and the wheel from the site, with the dependencies that pip would pick today.

They can be newer than the book's own, which transformers holds back. Only torch is there before.
"""

import json
import re
import subprocess
import sys
import zipfile
from email import message_from_bytes
from importlib.metadata import version

import nbformat
import pytest

from tests.downloads import WIDGET, download_menu, outputs, save, verdicts
from tests.environments import cached
from tools import ROOT
from tools.address import addressed, stored_form
from tools.exercises import read
from tools.site import build_pages

PAGE = "solutions/07-logits"


@pytest.fixture(scope="module")
def menu(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    assert build_pages(folder, [PAGE]) == 0
    return download_menu(folder / "_build" / "html" / f"{PAGE}.html")


@pytest.fixture(scope="module")
def reader(menu, tmp_path_factory):
    """Someone with a Jupyter of their own, who does what the notebook's first cell says."""
    home = tmp_path_factory.mktemp("reader")
    torch = cached([f"torch=={version('torch').split('+')[0]}"])
    environment = torch.layer(home / "environment")
    environment.run("-m", "pip", "install", "ipykernel", "nbclient")
    notebook = save(menu[".ipynb"], home / "装 here")
    if "git+" in notebook.read_text(encoding="utf-8"):  # test_colab.py tries that on a local clone
        notebook.write_text(stored_form(addressed(read(notebook), None)), encoding="utf-8")
    with pytest.raises(AssertionError, match="whl file is not beside this notebook"):
        environment.run_all(notebook)
    words = next(c for c in nbformat.read(notebook, 4).cells if c.cell_type == "code").source
    (choice,) = re.findall(r'choose "(.*)" in the download menu', words)
    save(menu[choice], notebook.parent)
    environment.cells = environment.run_all(notebook)
    return environment


def test_a_downloaded_notebook_installs_its_package_and_runs(reader):
    assert all("✓" in verdict for verdict in verdicts(reader.cells))
    assert "transformers" not in reader.versions()


def test_the_base_install_brings_no_build_tools(menu):
    with zipfile.ZipFile(menu["Package (.whl)"]) as files:
        (name,) = [name for name in files.namelist() if name.endswith("/METADATA")]
        every = message_from_bytes(files.read(name)).get_all("Requires-Dist")
    base = " ".join(need for need in every if "extra ==" not in need)
    assert "torch>=" in base
    assert not any(tool in base for tool in ("jupyter-book", "sphinx", "jupyterlab", "pytest"))


def test_the_source_distribution_makes_a_wheel_of_the_same_files(menu, tmp_path):
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(command, check=True)
    offered = menu["Package (.whl)"]
    with zipfile.ZipFile(offered) as ours, zipfile.ZipFile(tmp_path / offered.name) as built:
        assert sorted(built.namelist()) == sorted(ours.namelist())


def test_the_commands_work(reader, tmp_path):
    def t2l(*arguments):
        return json.loads(reader.run("-m", "t2l", *arguments, "--json", cwd=tmp_path).stdout)

    assert t2l("cost", "gpt2")["parameters"] == 124_439_808
    trace = t2l("trace", "for x in", "--model", "tiny")
    assert trace["stages"][-1]["shape"] == [1, len(trace["ids"]), 1024]
    (graded,) = t2l("grade", reader.folder.parent / "装 here")
    assert graded["score"] == graded["max_score"] > 0
    assert graded["notes"] == []


def test_a_figure_shows_in_a_notebook(reader, tmp_path):
    cells = ["import t2l; print(t2l.__file__)", "t2l.figures.FlowExplorer(B=3)"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbformat.write(notebook, tmp_path / "figure.ipynb")
    place, figure = reader.run_all(tmp_path / "figure.ipynb")
    assert "".join(place["outputs"][0]["text"]).startswith(str(reader.packages))
    assert len(outputs([figure], WIDGET)) == 1
