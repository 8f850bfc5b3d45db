"""The mirrors that the set-up page names are asked. test_downloads.py does so for the Hub."""

import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from t2l.errors import Unavailable
from t2l.site.page_model.runtime import fetch_runtime
from tools import environment


class Empty(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_error(404)


@pytest.fixture
def mirror(monkeypatch):
    for name in [name for name in os.environ if name.upper().startswith(("PIP_", "NPM_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Empty) as server:
        server.asked, server.address = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_torch_comes_from_its_mirror(mirror, monkeypatch):
    monkeypatch.setattr(environment, "run", environment.Python(Path(sys.executable)).run)
    monkeypatch.setenv("T2L_TORCH_INDEX", f"{mirror.address}/whl/")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    for option in ("DRY_RUN", "IGNORE_INSTALLED", "DISABLE_PIP_VERSION_CHECK"):
        monkeypatch.setenv(f"PIP_{option}", "1")
    environment._install_torch("cpu")
    assert mirror.asked == ["/whl/cpu/torch/"]


def test_the_pages_runtime_comes_from_its_mirror(mirror, monkeypatch, tmp_path):
    for folder in ("DENO_DIR", "HOME", "USERPROFILE"):
        monkeypatch.setenv(folder, str(tmp_path))
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", f"{mirror.address}/npm/")
    with pytest.raises(Unavailable):
        fetch_runtime(tmp_path)
    assert mirror.asked and all(path.startswith("/npm/") for path in mirror.asked)
