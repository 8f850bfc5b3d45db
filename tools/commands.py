"""The commands of `run.py`."""

import argparse
import contextlib
import functools
import http.server
import sys
import webbrowser

from tools import ROOT, Stop, checks, environment
from tools.environment import run
from tools.lab import lab

SITE = ROOT / "_build" / "html"
MAINTAINER_TOOLS = {
    "refresh": "run notebooks and store their outputs",
    "exercises": "generate exercises/ from solutions/",
    "look": "build some pages, check them and take screenshots",
}


def build() -> None:
    if run("tools.site"):
        raise Stop("the site did not build; the messages above say why.")
    print(f"The book is in {SITE / 'index.html'}")


class _QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def serve(port: int, open_browser: bool) -> None:
    handler = functools.partial(_QuietHandler, directory=str(SITE))
    try:
        server = http.server.ThreadingHTTPServer(("127.0.0.1", port), handler)
    except (OSError, OverflowError):
        print(f"Port {port} is not free, so another is used.")
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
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
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    commands.add_parser("lab", help="open chapter 1 in JupyterLab, which gets any further options")
    commands.add_parser("build", help="build the site into _build/html")
    commands.add_parser("setup", help="make .venv and download GPT-2")
    test = commands.add_parser("test", help="run every check")
    test.add_argument("--only", choices=list(checks.PARTS), help="one part of the checks")
    test.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="for the notebooks")
    for name, job in MAINTAINER_TOOLS.items():
        commands.add_parser(name, help=job, add_help=False)
    return parser


def _dispatch(args: argparse.Namespace, rest: list[str]) -> int:
    if args.command == "test" and args.device == "cuda" and not environment.has_nvidia_gpu():
        raise Stop("--device cuda needs an NVIDIA GPU, and nvidia-smi finds none on this machine.")
    environment.set_up()
    if args.command in MAINTAINER_TOOLS:
        return run(f"tools.{args.command}", *rest)
    if args.command == "test":
        return checks.run_parts(args.only, args.device)
    if args.command == "lab":
        return lab(rest + ["--no-browser"] * args.no_browser)
    if args.command == "setup":
        return run("tools.reference")
    build()
    if args.command is None:
        serve(args.port, open_browser=not args.no_browser)
    return 0


def main() -> int:
    parser = _parser()
    args, rest = parser.parse_known_args()
    if rest and args.command not in ("lab", *MAINTAINER_TOOLS):
        parser.error(f"unrecognised arguments: {' '.join(rest)}")
    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    try:
        return _dispatch(args, rest)
    except Stop as stop:
        print(f"run.py: {stop}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
