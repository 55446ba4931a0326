"""Has the app make the README's pictures: `python -m docs.images.make`, on a display."""

import tempfile
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

from mimn_engine.data.source import Source
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.export import write_gif
from mimn_gui.launch import open_window
from tests.gui.driving import Driver

FOLDER = Path(__file__).parent

with tempfile.TemporaryDirectory() as scratch:
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, scratch)
    app = Driver(open_window(QApplication([])))
    window = app.window
    window.set_theme("light")
    window.resize(1280, 660)
    app.data.open(DataChoice(Source("musk1")))  # as File > Open Benchmark does; it is downloaded once
    app.settle()
    app.train()
    app.choose(app.transport.speed, "1")
    window.exporting.recorder.record(window, lambda frames: write_gif(FOLDER / "training.gif", frames, 0.09))
    app.settle()
    window.set_theme("dark")
    app.generate("digits")
    app.click(app.transport.reset)
    app.train(kernel="linear")
    app.details("weights")
    window.grab().save(str(FOLDER / "digits.png"))
    window.shutdown()
