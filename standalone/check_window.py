"""The part of check.py that runs inside the built app: it starts the window, and drives it."""

import os
import runpy
import sys
import traceback
from pathlib import Path

import psutil
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFileDialog

from mimn_gui import app, launch
from mimn_gui.lessons.shipped import lesson_from

Driver = runpy.run_path(str(Path(__file__).parents[1] / "tests/gui/driving.py"))["Driver"]
FORMULAS = {
    "title": "Formulas",
    "common": {"source": "gaussian", "options": {"n_bags": 24}, "controls": []},
    "scenes": [{"caption": r"The sum $\sum_i h_i$", "training": "play"}],
}


def save_as(name):
    QFileDialog.getSaveFileName = lambda *_: (str(Path(name).resolve()), "")


def train_and_export(user):
    user.train()
    assert user.shown.frame.test.accuracy > 0.7
    for kind in ("png", "svg", "pdf"):
        save_as(f"plot.{kind}")
        user.menu("Main View")
    save_as("training.gif")
    user.export("Training as GIF")


def play_lessons(user):
    lessons = user.window.lessons
    lessons.start_course(0)
    user.settle()
    for index in range(1, len(lessons.lesson.scenes)):
        user.menu("Next Scene")
        assert lessons.index == index
    lessons.start(lesson_from(FORMULAS))
    user.settle()
    assert "<img" in user.window.lesson_bar.caption.toHtml()
    save_as("hand-out.html")
    user.export("Export Hand-out")
    user.menu("Leave Lesson")


def compare(user):
    user.menu("Compare")
    tab = user.window.compare_tab()
    tab.state.set_protocol("folds", 2)
    user.settle()
    earlier = set(psutil.Process().children())
    tab.run_button.click()
    user.until(lambda: set(psutil.Process().children()) - earlier)
    user.until(lambda: not tab.state.running, 600)
    assert all(cell.complete and not cell.error for cell in tab.state.comparison.cells)


def drive(window):
    sys.excepthook = fail  # in place of the crash dialog, which would wait for ever
    user = Driver(window)
    user.settle()
    for job in (train_and_export, play_lessons, compare):
        job(user)
    window.shutdown()
    launch.QApplication.exit()


def fail(*error):
    traceback.print_exception(*error)
    os._exit(1)


def open_and_drive(qt, open_window=launch.open_window):
    window = open_window(qt)
    QTimer.singleShot(0, lambda: drive(window))
    return window


if __name__ == "__main__":
    assert sys.frozen
    launch.open_window = open_and_drive
    sys.exit(app.main([]))
