"""`./run` among stand-ins for Python, apt-get and sudo, which only write down how they were called."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="./run is for Unix shells")

STAND_INS = {
    ".venv/bin/python": 'case $1 in -I) echo "$LACKING";; -c) ;; *) echo "python $*" >> "$LOG";; esac',
    ".venv/bin/pip": "",
    "bin/Xvfb": "",
    "bin/id": 'echo "$USER_ID"',
    "bin/sudo": "exit 1",
    "bin/apt-get": 'echo "apt-get $*" >> "$LOG"',
}


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "a checkout"
    for name, body in STAND_INS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    for name in ("run", "pyproject.toml"):
        shutil.copy(Path(__file__).parents[1] / name, folder)
    return folder


def run(checkout, *arguments, lacking="", user_id="1000"):
    log = checkout / "log"
    log.write_text("")
    path = f"{checkout / 'bin'}:{os.environ['PATH']}"
    environment = {"PATH": path, "LOG": str(log), "LACKING": lacking, "USER_ID": user_id}
    done = subprocess.run([checkout / "run", *arguments], env=environment, capture_output=True, text=True)
    return done, log.read_text()


def test_it_installs_once_and_again_when_the_project_changes(checkout):
    assert "pip install" in run(checkout)[1]
    assert run(checkout, "my bags.csv")[1] == "python -P -m mimn_gui my bags.csv\n"
    assert ".[dev]" in run(checkout, "test")[1]
    assert run(checkout, "test", "-x")[1] == "python -m pytest -n auto --maxprocesses 8 -x\n"
    with (checkout / "pyproject.toml").open("a") as file:
        file.write("# changed\n")
    assert "pip install" in run(checkout)[1]


def test_root_gets_the_missing_libraries_installed(checkout):
    done, log = run(checkout, lacking="libxcb-cursor0 libegl1", user_id="0")
    assert done.returncode == 0
    assert "apt-get install -y --no-install-recommends libxcb-cursor0 libegl1\n" in log


def test_others_get_the_command(checkout):
    done, log = run(checkout, lacking="libxcb-cursor0")
    assert (done.returncode, log) == (1, "")
    assert "sudo apt-get install -y --no-install-recommends libxcb-cursor0\n" in done.stderr
