"""Has the app make the README's pictures: `python -m docs.images.make`, on a display."""

import tempfile
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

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
    app.set(app.data_panel, layout="xor", n_bags=120)
    app.train(kernel="rbf", init="random")
    app.click(app.model_panel.form.more)
    app.choose(app.transport.speed, "1")
    window.exporting.recorder.record(window, lambda frames: write_gif(FOLDER / "training.gif", frames, 0.09))
    app.settle()
    window.set_theme("dark")
    app.generate("digits")
    app.click(app.transport.reset)
    app.set(app.model_panel, kernel="linear", init="data")
    app.click(app.model_panel.form.more)
    app.train()
    window.grab().save(str(FOLDER / "digits.png"))
    window.shutdown()
