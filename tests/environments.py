"""Python environments other than the book's own, and notebooks run in them."""

import hashlib
import json
import os
import platform
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tools import environment
from tools.checks import QUICK_START

_VARIABLES = {
    "PYTHONPATH": str(QUICK_START),
    "PYTHONUTF8": "1",
    # Compile only the modules that are imported, and each of them once.
    "PIP_COMPILE": "false",
    "PYTHONDONTWRITEBYTECODE": "",
}
_VERSIONS = (  # of two with one name, the first on the path counts
    "import json; from importlib.metadata import distributions\n"
    "every = [d.metadata for d in distributions()]\n"
    "print(json.dumps({m['Name']: m['Version'] for m in reversed(every)}))"
)
_RUN = (
    "import sys, nbclient, nbformat\n"
    "notebook = nbformat.read(sys.argv[1], as_version=4)\n"
    "nbclient.execute(notebook, store_widget_state=False)\n"
    "nbformat.write(notebook, sys.argv[1])"
)


class Environment:
    def __init__(self, folder):
        paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
        self.folder, self.packages = folder, Path(paths["purelib"])
        self.scripts = Path(paths["scripts"])

    def create(self, with_pip):
        venv.create(self.folder, clear=True, with_pip=with_pip, symlinks=os.name != "nt")
        return self

    def run(self, *arguments, cwd=None, check=True):
        """Run its Python, as if the environment were active."""
        path = os.pathsep.join([str(self.scripts), os.environ["PATH"]])
        variables = os.environ | _VARIABLES | {"PATH": path}
        command = [self.scripts / "python", *arguments]
        done = subprocess.run(
            command, cwd=cwd, env=variables, capture_output=True, encoding="utf-8"
        )
        assert not (check and done.returncode), done.stdout[-2000:] + done.stderr[-6000:]
        return done

    def versions(self):
        found = json.loads(self.run("-c", _VERSIONS).stdout)
        return {name.lower().replace("-", "_"): version for name, version in found.items()}

    def run_all(self, notebook):
        """Run every cell, in the notebook's folder and under this environment's own Jupyter."""
        self.run("-c", _RUN, notebook.name, cwd=notebook.parent)
        return json.loads(notebook.read_text(encoding="utf-8"))["cells"]

    def layer(self, folder):
        """A new environment that has all these packages. What pip installs there stays there."""
        top = Environment(folder).create(with_pip=False)
        (top.packages / "below.pth").write_text(str(self.packages), encoding="locale")
        return top


def cached(pins):
    """An environment with these versions, which only the first run has to install."""
    key = hashlib.sha256(repr([sorted(pins), sys.version, sys.base_prefix]).encode()).hexdigest()
    folder = user_cache_path("tokens-to-logits", ensure_exists=True) / f"pins-{key[:12]}"
    made, ready = Environment(folder), folder / "ready"
    with FileLock(folder.with_suffix(".lock")):
        if not ready.exists():
            made.create(with_pip=True)
            if build := environment.torch_build(platform.system(), platform.machine(), gpu=False):
                (torch,) = [pin for pin in pins if pin.startswith("torch==")]
                index = ["--retries", "1", "--index-url", environment.TORCH_BUILDS + build]
                made.run("-m", "pip", "install", "--no-deps", *index, torch, check=False)
            made.run("-m", "pip", "install", *pins)
            ready.touch()
    return made
