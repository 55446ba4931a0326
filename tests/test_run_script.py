"""`./run` among stand-ins for Python, apt-get and sudo, which only write down how they were called."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="./run is for Unix shells")

ROOT = Path(__file__).parents[1]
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
        shutil.copy(ROOT / name, folder)
    return folder


def run(checkout, *arguments, lacking="", user_id="1000", **variables):
    log = checkout / "log"
    log.write_text("")
    path = f"{checkout / 'bin'}:{os.environ['PATH']}"
    environment = {"PATH": path, "LOG": str(log), "LACKING": lacking, "USER_ID": user_id} | variables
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


def add_python(path, version):
    """A Python that runs `-c` as if it had this version, and writes down when it makes a venv."""
    path.write_text(f"""#!/bin/sh
case $1 in
    -c) exec "{sys.executable}" -Sc "import sys; sys.version_info = ({version.replace(".", ", ")}, 0); $2";;
    -m) echo "{version} $2" >> "$LOG";;
esac
""")
    path.chmod(0o755)


def among_pythons(checkout, default, *others):
    """Hide this computer's own Pythons, and leave the venv of a failed installation on 3.15."""
    for name in ("python", *(f"python3.{minor}" for minor in range(8, 20))):
        add_python(checkout / "bin" / name, "2.7")
    for version in others:
        add_python(checkout / f"bin/python{version}", version)
    add_python(checkout / "bin/python3", default)
    add_python(checkout / ".venv/bin/python", "3.15")


@pytest.mark.parametrize(
    ("present", "chosen"),
    [
        (("3.15", "3.15", "3.14", "3.11"), "3.14"),
        (("3.10", "3.11"), "3.11"),
        (("3.12", "3.14"), "3.12"),
    ],
)
def test_it_builds_from_a_python_that_works_in_place_of_one_that_does_not(checkout, present, chosen):
    among_pythons(checkout, *present)
    assert run(checkout, "setup")[1].startswith(f"{chosen} venv\n")


def test_without_a_python_that_works_it_names_those_that_do(checkout):
    among_pythons(checkout, "3.15", "3.10")
    done, log = run(checkout)
    assert (done.returncode, log) == (1, "") and "needs Python 3.11 to 3.14. Install" in done.stderr


def test_a_named_python_is_taken_or_refused(checkout):
    among_pythons(checkout, "3.12", "3.13", "3.15")
    assert run(checkout, "setup", PYTHON=str(checkout / "bin/python3.13"))[1].startswith("3.13 venv\n")
    assert "which python3.15 is not" in run(checkout, PYTHON="python3.15")[0].stderr


def test_every_file_states_the_same_pythons():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    versions = list(SpecifierSet(project["requires-python"]).filter(f"3.{minor}" for minor in range(99)))
    oldest, newest = versions[0], versions[-1]
    assert re.findall(r"Python :: (3\.\d+)", " ".join(project["classifiers"])) == versions
    assert re.findall(r"python(3\.\d+)", (ROOT / "run").read_text()) == versions[::-1]
    for file, words in {
        "run": [f"Python {oldest} to {newest}", f"<= ({newest.replace('.', ', ')})"],
        "docs/installing.md": [f"Python {oldest} to {newest}"],
        ".ci/run": [f"python{oldest}", f"python{newest}"],
        ".github/workflows/test-and-build.yml": [f'"{oldest}"', f'"{newest}"'],
    }.items():
        assert all(each in (ROOT / file).read_text("utf-8") for each in words), file


def test_root_gets_the_missing_libraries_installed(checkout):
    done, log = run(checkout, lacking="libxcb-cursor0 libegl1", user_id="0")
    assert done.returncode == 0
    assert "apt-get install -y --no-install-recommends libxcb-cursor0 libegl1\n" in log


def test_others_get_the_command(checkout):
    done, log = run(checkout, lacking="libxcb-cursor0")
    assert (done.returncode, log) == (1, "")
    assert "sudo apt-get install -y --no-install-recommends libxcb-cursor0\n" in done.stderr
