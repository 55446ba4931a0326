"""Offscreen tests pass even where Qt cannot talk to an X server, so one test uses a real one."""

import os
import shutil
import subprocess
import sys

import pytest

SCRIPT = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
import numpy as np
from mimn_gui import app, launch
from tests.gui.driving import Driver

def open_window(qt, opened=launch.open_window):
    window = opened(qt)
    def orange():
        image = window.screen().grabWindow(window.winId()).toImage().convertToFormat(QImage.Format_RGBA8888)
        red, green, blue, _ = np.frombuffer(image.constBits(), np.uint8).reshape(-1, 4).T.astype(int)
        return int(((red > 200) & (green < 180) & (blue < 90)).sum())
    def use():
        try:
            driver = Driver(window)
            driver.until(lambda: orange() > 0)
            before = orange()
            driver.train()
            driver.until(lambda: orange() < before)
            print(qt.platformName(), "trained", driver.shown.frame.test.accuracy > 0.9)
        finally:
            window.close()
    QTimer.singleShot(0, use)
    return window

launch.open_window = open_window
sys.exit(app.main([]))
"""


@pytest.fixture
def display():
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x660x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield ":" + server.stdout.readline().strip()
        server.terminate()


def test_the_command_paints_and_trains_on_an_x_server(display, pytestconfig):
    environment = os.environ | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        env=environment,
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (result.returncode, result.stdout.strip()) == (0, "xcb trained True"), result.stderr
    assert "Traceback" not in result.stderr


def test_the_first_paint_needs_no_heavy_library():
    script = (
        "import sys; from PySide6.QtWidgets import QApplication; from mimn_gui.launch import MainWindow\n"
        "app = QApplication([]); window = MainWindow(); window.show(); window.grab(); window.shutdown()\n"
        "print(sorted({'sklearn', 'scipy', 'pandas', 'matplotlib'} & set(sys.modules)))"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        == "[]\n"
    )
