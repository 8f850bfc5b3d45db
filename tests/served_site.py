"""A built site on loopback, as a static host serves it, with faults that a test can turn on."""

import threading
from contextlib import contextmanager
from pathlib import Path

from tools import browser
from tools.serving import QuietHandler, running, server_of

READY = '.t2l-model[data-phase="ready"]'
PATIENCE = 180_000  # milliseconds


class Handler(QuietHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        fault = self.server.fault if self.path.endswith(".bin") else None
        if not fault:
            return super().do_GET()
        if fault == "missing":
            return self.send_error(404)
        data = Path(self.translate_path(self.path)).read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[::-1] if fault == "garbled" else data[: len(data) // 2])
        if fault == "stalled":
            self.server.ending.wait()


@contextmanager
def served(site):
    """Its `fault` may be "missing", "garbled", "cut" or "stalled", and `asked` lists the paths."""
    server = server_of(site, handler=Handler)
    server.asked, server.fault, server.ending = [], None, threading.Event()
    with running(server) as address:
        server.address = address.rstrip("/")
        try:
            yield server
        finally:
            server.ending.set()


@contextmanager
def visit(chromium, site, name="index", view="light"):
    """One tab on a page of the served site. A script's error or an outside request fails."""
    faults = []
    with served(site) as server:
        page = browser.new_page(chromium, view, faults)
        page.add_init_script(browser.TRANSPARENT)
        page.set_default_timeout(PATIENCE)
        page.server = server
        page.goto(f"{server.address}/{name}.html")
        try:
            yield page
        finally:
            page.close()
    assert [fault for fault in faults if "Failed to load resource" not in fault] == []
