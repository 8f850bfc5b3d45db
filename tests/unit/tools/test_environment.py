import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.books import TOOLING, copy_of
from tools import ROOT, Stop, environment


@pytest.mark.parametrize(
    ("system", "machine", "gpu", "build"),
    [
        ("Linux", "x86_64", False, "cpu"),
        ("Linux", "x86_64", True, None),
        ("Windows", "AMD64", False, None),
        ("Windows", "AMD64", True, "cu130"),
        ("Darwin", "arm64", False, None),
    ],
)
def test_torchs_build_fits_the_machine(system, machine, gpu, build):
    assert environment.torch_build(system, machine, gpu) == build


def test_an_intel_mac_is_told_what_to_do():
    with pytest.raises(Stop, match="Colab"):
        environment.torch_build("Darwin", "x86_64", False)


@pytest.fixture
def installs(tmp_path, monkeypatch):
    """A set-up in a scratch folder, whose commands are recorded. `outcomes` scripts pip's."""

    class Record:
        def __init__(self):
            self.commands, self.outcomes = [], []

    def pip(*command):
        record.commands.append("pip")
        outcome = record.outcomes.pop(0) if record.outcomes else 0
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def venv(command):
        record.commands.append("venv")
        environment.PYTHON.touch()
        return subprocess.CompletedProcess(command, 0)

    record = Record()
    for name in ("PYTHON", "READY", "STARTED", "LOCK", "VENV"):
        monkeypatch.setattr(environment, name, tmp_path / name)
    monkeypatch.setattr(environment, "has_nvidia_gpu", lambda: False)
    monkeypatch.setattr(environment, "torch_build", lambda *_: None)
    monkeypatch.setattr(environment, "_pip_works", environment.PYTHON.exists)
    monkeypatch.setattr(environment, "run", pip)
    monkeypatch.setattr(subprocess, "run", venv)
    return record


def test_an_interrupted_set_up_starts_afresh_and_a_finished_one_is_kept(installs):
    installs.outcomes = [KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        environment.set_up()
    environment.set_up()
    environment.set_up()
    assert installs.commands == ["venv", "pip", "venv", "pip"]


def test_a_failed_download_keeps_what_was_installed_and_is_tried_again(installs):
    installs.outcomes = [1]
    with pytest.raises(Stop, match="again"):
        environment.set_up()
    environment.set_up()
    assert installs.commands == ["venv", "pip", "pip"]


def test_two_set_ups_at_once_install_once(installs):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: environment.set_up(), range(4)))
    assert installs.commands == ["venv", "pip"]


def test_the_package_is_found_from_a_chinese_folder_in_any_encoding(tmp_path):
    book = tmp_path / "我的 书"
    pointer = book / ".venv" / "Lib" / "site-packages" / "_tokens_to_logits.pth"
    pointer.parent.mkdir(parents=True)
    pointer.write_text(str(book / "src"), encoding="utf-8")
    environment.point_at_source(book / ".venv", book / "src")
    assert (
        pointer.parent / pointer.read_text(encoding="ascii")
    ).resolve() == book.resolve() / "src"


def test_the_gpu_tests_fail_at_once_with_no_gpu_and_need_no_package_to_say_so(tmp_path):
    command = [sys.executable, "-S", ROOT / "run.py", "test", "--device", "cuda"]
    done = subprocess.run(command, env={**os.environ, "PATH": str(tmp_path)}, capture_output=True)
    assert done.returncode == 2
    assert b"needs an NVIDIA GPU" in done.stderr
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows has no read-only folders of this kind")
@pytest.mark.parametrize("command", [[], ["lab"], ["setup"]])
def test_a_read_only_folder_gets_one_line(tmp_path, command):
    copy_of(tmp_path, *TOOLING).chmod(0o555)
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = subprocess.run(
        [*as_a_user, sys.executable, "run.py", *command], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert b"is read-only" in line
