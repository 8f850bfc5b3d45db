"""`python run.py lab`: update the workspace, then start JupyterLab in it."""

import os
import shlex
import sys
import sysconfig
from pathlib import Path

from jupyterlab.labapp import main as start_lab

from tools import ROOT
from tools.workspace import copies, notices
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


def lab_options(given: list[str], first_page: str) -> list[str]:
    options = [f"--LabApp.app_settings_dir={SETTINGS}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.append("--allow-root")
    if os.name != "nt":  # Jupyter may choose a login shell, which can reset PATH and lose `t2l`
        shell = shlex.quote(os.environ.get("SHELL") or "sh")
        options.append(f"--ServerApp.terminado_settings=shell_command={shell}")
    if any(map(_chooses_a_folder, given)):
        return [*options, *given]
    start = [f"--ServerApp.root_dir={WORK}", f"--LabApp.default_url=/lab/tree/{first_page}"]
    return [*options, *start, *map(_in_workspace, given)]


def main() -> None:
    try:
        has_news = notices.publish(update(ROOT), WORK)
    except OSError as error:
        print(f"run.py: {WORK} could not be updated: {error.strerror}.", file=sys.stderr)
        sys.exit(2)
    first_page = notices.PAGE if has_news else "chapters/01-the-whole-trip.ipynb"
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    sys.stdout.flush()
    start_lab(lab_options(sys.argv[1:], first_page))


if __name__ == "__main__":
    main()
