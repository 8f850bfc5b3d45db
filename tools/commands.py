"""The commands of `run.py`."""

import argparse
import contextlib
import importlib.util
import os
import sys
import tempfile
import webbrowser
from pathlib import Path

from tools import ROOT, Stop, checks, environment, wheels
from tools.environment import run
from tools.serving import server_of

SITE = ROOT / "_build" / "html"
NOTEBOOKS_NEED = ("nbval", "ipykernel", "anywidget", "matplotlib", "psutil", "transformers")
MAINTAINER_TOOLS = {
    "refresh": "run notebooks and store their outputs",
    "exercises": "generate exercises/ from solutions/",
    "address": "set the repository's address, in the site and in every notebook",
    "api": "write docs/reference.md from the docstrings",
    "messages": "extract the package's messages into a gettext template",
    "translations": "list what the Chinese edition lacks, and check what it has",
    "look": "build some pages, check them and take screenshots",
}


def build(no_model: bool) -> None:
    if run("tools.site", **({"T2L_NO_MODEL": "1"} if no_model else {})):
        raise Stop("the site did not build; the messages above say why.")
    print(f"The book is in {SITE / 'index.html'}")


def serve(port: int, open_browser: bool) -> None:
    try:
        server = server_of(SITE, port)
    except (OSError, OverflowError):
        print(f"Port {port} is not free, so another is used.")
        server = server_of(SITE)
    address = f"http://127.0.0.1:{server.server_port}/"
    print(f"Serving the book at {address} (Ctrl+C stops it)", flush=True)
    if open_browser:
        webbrowser.open(address)
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


def _parser() -> argparse.ArgumentParser:
    about = "With no command: set up if needed, build the site and serve it on this machine."
    parser = argparse.ArgumentParser(prog="python run.py", description=about)
    parser.add_argument("--port", type=int, default=8000, help="where to serve (default 8000)")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    no_model = "leave the model that runs in the page out of the site, and download nothing for it"
    parser.add_argument("--no-model", action="store_true", help=no_model)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    lab = commands.add_parser(
        "lab", help="open your copies in JupyterLab, which gets any further options"
    )
    lab.add_argument("--lang", metavar="en|zh", help="English or 中文 (default: as last time)")
    site = commands.add_parser("build", help="build the site into _build/html")
    site.add_argument("--no-model", action="store_true", default=argparse.SUPPRESS, help=no_model)
    commands.add_parser("setup", help="make .venv, and download all that the book needs")
    test = commands.add_parser("test", help="run every check")
    test.add_argument("--only", choices=list(checks.PARTS), help="one part of the checks")
    test.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="for the notebooks")
    test.add_argument("--current-env", action="store_true", help="in this Python, with no .venv")
    test.add_argument(
        "--wheels", type=Path, metavar="DIR", help="what --current-env lacks (default: wheels/)"
    )
    collect = commands.add_parser("wheels", help="collect wheels for a machine with no network")
    collect.add_argument("folder", nargs="?", type=Path, default=wheels.FOLDER, metavar="DIR")
    collect.add_argument(
        "--python",
        default=f"{sys.version_info.major}.{sys.version_info.minor}",
        help="that machine's version (default: %(default)s)",
    )
    collect.add_argument("--machine", choices=["x86_64", "aarch64"], default="x86_64")
    collect.add_argument("--have", type=Path, metavar="FILE", help="its `pip list`, to leave out")
    for name, job in MAINTAINER_TOOLS.items():
        commands.add_parser(name, help=job, add_help=False)
    return parser


def _test_in_this_python(args: argparse.Namespace) -> int:
    if not importlib.util.find_spec("torch"):
        raise Stop(f"--current-env needs a Python that has torch, and {sys.executable} has none.")
    with tempfile.TemporaryDirectory(prefix="t2l-wheels-") as unpacked:
        if args.wheels or wheels.FOLDER.is_dir():
            wheels.unpack_missing((args.wheels or wheels.FOLDER).resolve(), Path(unpacked))
        elif missing := [n for n in NOTEBOOKS_NEED if not importlib.util.find_spec(n)]:
            raise Stop(
                f"this Python lacks {', '.join(missing)}. Run `python run.py wheels` on a "
                "machine with a network, and bring its folder wheels/ here."
            )
        # Kernels start in other folders, so these paths are absolute.
        python = environment.Python(Path(sys.executable), (ROOT / "src", Path(unpacked)))
        return checks.Checks(python, args.device).run(args.only)


def _test(args: argparse.Namespace) -> int:
    if args.wheels and not args.current_env:
        raise Stop("--wheels goes with --current-env.")
    if args.current_env:
        return _test_in_this_python(args)
    if args.device == "cuda" and not environment.has_nvidia_gpu():
        raise Stop("--device cuda needs an NVIDIA GPU, and nvidia-smi finds none on this machine.")
    environment.set_up()
    return checks.Checks(environment.OURS, args.device).run(args.only)


def _dispatch(args: argparse.Namespace, rest: list[str]) -> int:
    if args.command != "lab":  # what is stored, built and tested is the same for every reader
        os.environ.pop("T2L_LANG", None)
    if args.command == "wheels":
        wheels.collect(args.folder, args.python, args.machine, args.have)
        return 0
    if args.command != "setup":
        environment.require_writable()
    if args.command == "test":
        return _test(args)
    environment.set_up()
    if args.command in MAINTAINER_TOOLS:
        return run(f"tools.{args.command}", *rest)
    if args.command == "lab":
        run("tools.reference", T2L_LANG="")
        rest += [] if args.lang is None else [f"--lang={args.lang}"]
        return run("tools.workspace", *rest, *(["--no-browser"] if args.no_browser else []))
    if args.command == "setup":
        return run("tools.reference") or run("tools.site", "--model-only")
    build(args.no_model)
    if args.command is None:
        serve(args.port, open_browser=not args.no_browser)
    return 0


def main() -> int:
    parser = _parser()
    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    args, rest = parser.parse_known_args()
    if rest and args.command not in ("lab", *MAINTAINER_TOOLS):
        parser.error(f"unrecognised arguments: {' '.join(rest)}")
    try:
        return _dispatch(args, rest)
    except Stop as stop:
        print(f"run.py: {stop}", file=sys.stderr)
        return 2
    except OSError as error:  # such as a folder that is read-only, or a full disk
        print(f"run.py: {error.filename or ROOT}: {error.strerror}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
