"""`python run.py lab`: update the workspace, then start JupyterLab in it."""

import argparse
import os
import shlex
import sys
import sysconfig
from pathlib import Path
from typing import NoReturn

from jupyterlab.labapp import main as start_lab

from t2l.errors import Refusal
from t2l.text.languages import ENGLISH, VARIABLE
from t2l.text.messages import say
from tools import ROOT
from tools.workspace import copies, language, notices
from tools.workspace.update import update

WORK = ROOT / "work"
SETTINGS = Path(__file__).parent / "settings"  # a link to a Markdown page shows it, not its source


def _in_workspace(option: str) -> str:
    """A notebook named on the command line means the learner's copy of it."""
    path = ROOT / option
    if path.suffix == ".ipynb" and path.parent in [ROOT / folder for folder in copies.FOLDERS]:
        return str(WORK / path.relative_to(ROOT))
    if path.suffix == ".ipynb" and path.parent == WORK and not path.exists():
        return str(WORK / "exercises" / path.name)
    return option


def _chooses_a_folder(option: str) -> bool:
    return option.startswith(("--notebook-dir", "--ServerApp.root_dir")) or (
        not option.startswith("-") and os.path.isdir(option)  # noqa: PTH112 (it never raises)
    )


def lab_options(given: list[str], first_page: str, code: str = ENGLISH) -> list[str]:
    """Our settings are only defaults, so a language chosen in JupyterLab's own menu stands."""
    options = [f"--LabApp.app_settings_dir={SETTINGS if code == ENGLISH else SETTINGS / code}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.append("--allow-root")
    if os.name != "nt":  # Jupyter may choose a login shell, which can reset PATH and lose `t2l`
        shell = shlex.quote(os.environ.get("SHELL") or "sh")
        options.append(f"--ServerApp.terminado_settings=shell_command={shell}")
    if any(map(_chooses_a_folder, given)):
        return [*options, *given]
    start = [f"--ServerApp.root_dir={WORK}", f"--LabApp.default_url=/lab/tree/{first_page}"]
    return [*options, *start, *map(_in_workspace, given)]


def _stop(reason: str) -> NoReturn:
    print(f"run.py: {reason}", file=sys.stderr)
    sys.exit(2)


def main() -> None:
    parser = argparse.ArgumentParser("python run.py lab", add_help=False, allow_abbrev=False)
    parser.add_argument("--lang")
    ours, for_jupyter = parser.parse_known_args()
    try:
        code = os.environ[VARIABLE] = language.chosen(ours.lang, WORK)  # for kernels and terminals
        language.remember(code, WORK)
        has_news = notices.publish(update(ROOT), WORK)
    except Refusal as refusal:
        _stop(str(refusal))
    except OSError as error:
        _stop(say("{folder} could not be updated: {error}.", folder=WORK, error=error.strerror))
    first_page = notices.PAGE if has_news else "chapters/01-the-whole-trip.ipynb"
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    sys.stdout.flush()
    start_lab(lab_options(for_jupyter, first_page, code))


if __name__ == "__main__":
    main()
