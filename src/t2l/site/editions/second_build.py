"""Run the Chinese build while the English one runs, and then put its pages into the site."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.errors import SphinxError

from t2l.site.editions.sharing import publish
from t2l.text.languages import CHINESE, VARIABLE

SPHINX_LANGUAGE = "zh_CN"


def _staged(app: Sphinx) -> Path:
    """Where the second build writes. Its doctrees lie beside that, and are kept between builds."""
    return Path(app.doctreedir, CHINESE, "html")


class _SecondBuild:
    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None

    def start(self, app: Sphinx, *_: object) -> None:
        if app.builder.name != "html":
            return
        overrides = {
            "language": SPHINX_LANGUAGE,
            "external_toc_path": app.config.external_toc_path,
            "latex_individualpages": False,  # Jupyter Book requires it
            "t2l_english_site": app.outdir,
        }
        settings = {
            "sourcedir": app.srcdir,
            "outputdir": _staged(app),
            "path_config": Path(app.srcdir, "_config.yml"),
            "confoverrides": overrides,
            "freshenv": app.fresh_env_used,
            "warningiserror": app.warningiserror or app.keep_going,
            "keep_going": True,
        }
        shutil.rmtree(_staged(app), ignore_errors=True)
        command = [sys.executable, "-m", __package__, json.dumps(settings, default=str)]
        self.process = subprocess.Popen(command, env=os.environ | {VARIABLE: CHINESE})

    def finish(self, app: Sphinx, error: Exception | None) -> None:
        if not self.process:
            return
        if error:
            self.process.terminate()
            self.process.wait()
        elif self.process.wait():
            raise SphinxError("The Chinese edition did not build. The messages above say why.")
        else:
            publish(_staged(app), Path(app.outdir))
            shutil.rmtree(_staged(app))


def setup(app: Sphinx) -> None:
    second = _SecondBuild()
    app.connect("env-before-read-docs", second.start)
    app.connect("build-finished", second.finish, priority=900)  # when every shared file is there
