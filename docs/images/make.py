"""Has the app make the manual's pictures: `python -m docs.images.make`, on a display."""

import contextlib
import os
import tempfile
from pathlib import Path

from PIL import Image, ImageQt
from PySide6.QtWidgets import QApplication, QWidget

from mimn_engine import fetch_benchmark, save_dataset
from mimn_gui.export import write_gif
from mimn_gui.launch import open_window
from tests.gui.driving import Driver
from tests.own_folders import own_folders

FOLDER = Path(__file__).parent.absolute()


def photograph(widget: QWidget, name: str) -> None:
    """With a palette, which makes the file less than half the size."""
    picture = ImageQt.fromqpixmap(widget.grab()).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(FOLDER / f"{name}.png", optimize=True)


def readme(app: Driver) -> None:
    window = app.window
    app.generate("digits")
    app.train(init="auto")
    app.choose(app.stage.part, "test")
    app.details("weights")
    app.choose(app.transport.speed, "1")
    gif = FOLDER / "training.gif"
    window.exporting.recorder.record(window, lambda frames: write_gif(gif, frames, 0.09), window.width())
    app.settle()


def walk_through(app: Driver) -> None:
    window = app.window
    save_dataset(fetch_benchmark("musk2"), "molecules.csv")
    window.opening.import_data("molecules.csv")
    dialog = window.opening.dialog
    app.until(dialog.open_button.isEnabled)
    app.settle()
    photograph(dialog, "import")
    app.click(dialog.open_button)
    app.train()
    app.choose(app.stage.view, "bags")
    app.menu("Cross-validate")
    app.details("bags")
    photograph(window, "bags")
    app.menu("Compare")
    tab = window.compare_tab()
    tab.panel.add_method("attention", {})
    app.settle()
    tab.run_button.click()
    app.until(lambda: tab.status.text().startswith("Finished"), 600)
    app.choose(tab.measure, "auc")
    tab.results.setCurrentIndex(tab.results.model().index(0, 0))
    app.settle()
    photograph(window, "compare")
    tab.export_to("comparison.tex")
    app.settle()
    assert Path("comparison.tex").exists()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        folders = own_folders(scratch)  # but for the cache, which holds the downloaded sets
        os.environ.update({name: folders[name] for name in ("XDG_CONFIG_HOME", "WIN_PD_OVERRIDE_APPDATA")})
        application = QApplication([])
        for make in (readme, walk_through):
            app = Driver(open_window(application))
            app.window.set_theme("light")
            app.window.resize(1280, 660)
            app.settle()
            make(app)
            app.window.shutdown()
            app.window.hide()
