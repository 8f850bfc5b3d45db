"""Real JupyterLab on loopback, with settings of its own, used through real keys and clicks."""

import json
import os
import secrets
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from tools import browser

PATIENCE = 180_000  # milliseconds
OPTIONS = [
    *("--no-browser", "--ip=127.0.0.1", "--port=0"),
    *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]


@contextmanager
def running(chromium, home, folder, *command):
    """Start `python -m command` in `folder`, and give `open(path)`. A script's error fails."""
    token, pages, faults = secrets.token_hex(), [], []
    places = {f"JUPYTER_{kind}_DIR": str(home) for kind in ("CONFIG", "DATA", "RUNTIME")}
    server = psutil.Popen(
        [sys.executable, "-m", *command, *OPTIONS],
        cwd=folder,
        env={**os.environ, **places, "JUPYTER_TOKEN": token},
    )

    def opener(path=""):
        deadline = time.monotonic() + PATIENCE / 1000
        while not any(home.glob("jpserver-*.html")):  # written after the .json
            assert server.poll() is None and time.monotonic() < deadline, "Lab did not start"
            time.sleep(0.2)
        address = json.loads(next(home.glob("jpserver-*.json")).read_text(encoding="utf-8"))["url"]
        page = browser.new_page(chromium, "light", faults)
        pages.append(page)
        page.add_init_script(browser.TRANSPARENT)
        page.set_default_timeout(PATIENCE)
        page.set_viewport_size({"width": 1280, "height": 6000 if path else 1400})
        page.goto(f"{address}{path}?token={token}")
        return page

    try:
        yield opener
    finally:
        for page in pages:
            page.close()
        # Asked politely, the server can wait for ever on a kernel that is still starting.
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait()
    assert [fault for fault in faults if not fault.startswith("console:")] == []
