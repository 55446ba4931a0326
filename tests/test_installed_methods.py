"""Methods that a package announces as entry points, in fresh processes that find it on their path."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FILES = {
    "lab_methods.py": """
from mimn_engine import register_method
from tests.own_methods import Cut

register_method("cut", Cut, "Our cut")
""",
    "lab_broken.py": "raise RuntimeError('no licence')",
    "lab_silent.py": "",
    "lab-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n",
    "lab-1.0.dist-info/entry_points.txt": """
[mimn_explorer.methods]
broken = lab_broken
cut = lab_methods
silent = lab_silent
""",
}
IN_THE_WINDOW = """
import sys
from PySide6.QtWidgets import QApplication
from mimn_gui.launch import open_window
from tests.gui.driving import Driver

app, told = Driver(open_window(QApplication([]))), []
assert "lab_methods" not in sys.modules, "the first paint waited for the package"
app.explorer.failed.connect(told.append)
app.until(lambda: told)
app.model_panel.method.about_to_open.emit()
app.train("cut", shift=0.25)
menu = app.window.compare_tab().panel.method_menu
menu.aboutToShow.emit()
print(type(app.shown.frame.model).__name__, menu.actions()[-1].text(), *told)
app.window.shutdown()
"""


@pytest.fixture
def python(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    path = os.pathsep.join(filter(None, [str(tmp_path), str(ROOT), os.environ.get("PYTHONPATH")]))

    def run(*words, status=0):
        done = subprocess.run(
            [sys.executable, *words],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": path, "QT_QPA_PLATFORM": "offscreen"},
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def test_the_command_line_trains_reopens_and_compares_it(python):
    python(
        "-m", "mimn_engine", "train", "gaussian", "--method", "cut", "--shift", "0.25", "--out", "cut.mimn"
    )
    opened = "import mimn_engine; print(mimn_engine.load_model('cut.mimn').estimator.shift)"
    assert python("-c", opened) == "0.25\n"
    printed = python("-m", "mimn_engine", *"compare gaussian -m cut --folds 2 --jobs 2 --json".split())
    assert [(row["method"], row["folds_done"]) for row in json.loads(printed)["summary"]] == [("Our cut", 2)]


def test_one_that_did_not_load_says_why(python):
    said = python("-m", "mimn_engine", "run", "gaussian", "--method", "broken", status=1)
    assert "RuntimeError: no licence" in said and "does not call register_method('silent'" in said
    assert "Traceback" not in said


def test_a_programs_own_method_of_that_name_stays(python):
    program = """
from mimn_engine import make_method, method_names, register_method
from tests.own_methods import CutWithoutShift

register_method("cut", CutWithoutShift)
print(method_names().count("cut"), type(make_method("cut")).__name__)
"""
    assert python("-c", program) == "1 CutWithoutShift\n"


def test_the_window_offers_it_after_the_first_paint(python):
    assert python("-c", IN_THE_WINDOW).startswith(
        "Cut Our cut The method broken from lab_broken did not load"
    )
