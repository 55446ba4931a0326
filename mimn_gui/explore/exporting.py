"""Getting results out: plots, an animation, predictions, the data and a script."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget

from mimn_engine.outputs import write_text
from mimn_engine.results import Prediction
from mimn_engine.saving.trained_model import TrainedModel
from mimn_gui.explore.panels.pane_grid import PaneGrid
from mimn_gui.explore.recording import Recorder
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.run import Run
from mimn_gui.kit import prompts
from mimn_gui.kit.plot import Plot, requests
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.writer import Writer

_TABLE = {".csv": "CSV table"}
_PREDICTED, _EVERY = "The Predicted", "All"


class Exporting(QObject):
    """The modules that do the writing are imported when first used, which keeps the launch quick."""

    def __init__(self, explorer: Explorer, writer: Writer, window: QWidget) -> None:
        super().__init__(window)
        self._explorer, self._writer, self._window = explorer, writer, window
        self.runner, self.recorder = Runner(self), Recorder(explorer, self)
        self.runner.failed.connect(explorer.report_failure)
        requests.export.connect(self.plot)
        requests.copy.connect(self.copy_plot)

    def plot(self, plot: Plot | PaneGrid) -> None:
        from mimn_gui.export import FORMATS, capture, render

        figure = capture(plot) if isinstance(plot, Plot) else plot.figure()
        self._save(
            "Export plot",
            plot.caption,
            {f".{suffix}": kind for suffix, kind in FORMATS.items()},
            lambda path: render(figure, path),
            plot,
        )

    def copy_plot(self, plot: Plot | PaneGrid) -> None:
        from mimn_gui.export import capture, png_bytes

        def copy(image: QImage) -> None:
            QApplication.clipboard().setImage(image)
            self._writer.status_changed.emit("Copied the plot.")

        figure = capture(plot) if isinstance(plot, Plot) else plot.figure()
        self.runner.start(lambda: QImage.fromData(png_bytes(figure)), copy)

    def animation(self, filmed: QWidget) -> None:
        from mimn_gui.export import write_gif
        from mimn_gui.export.gif_dialog import GifDialog

        dialog = GifDialog(self._window)

        def film() -> None:
            plots_alone, width, seconds = dialog.choices()

            def write(frames: list[QImage]) -> None:
                self._writer.write(path, lambda: write_gif(path, frames, seconds / len(frames)))

            if path := prompts.file_to_save(
                self._window, "Export animation", "training", {".gif": "Animated GIF"}
            ):
                self.recorder.record(filmed, write, width, plots_alone)

        prompts.open_dialog(dialog, film)

    def predictions(self, run: Run, of_instances: bool) -> None:
        """Of the finished model, wherever the playback stands, or of the folds while those are on show."""
        model, dataset, unseen = run.trained_model(), run.data.dataset, self._unseen(run)

        def write(path: str) -> None:
            from mimn_engine.predictions import export_bag_predictions, export_instance_predictions

            prediction, names = unseen or model.predict(dataset), model.target.names
            seen = _trained_on(run, model) if unseen is None else np.zeros(len(dataset.bags), bool)
            if of_instances:
                export_instance_predictions(path, dataset, prediction, names, seen)
            else:
                chances, cut = (None, None) if unseen else (model.probabilities(dataset), model.threshold)
                export_bag_predictions(path, dataset, prediction, names, chances, seen, cut)

        self._save(
            "Export predictions", "instance predictions" if of_instances else "bag predictions", _TABLE, write
        )

    def heat_maps(self, run: Run) -> None:
        model, dataset, unseen = run.trained_model(), run.data.dataset, self._unseen(run)

        def write(folder: str) -> None:
            from mimn_engine.heat_maps import export_heat_maps

            prediction = unseen or model.predict(dataset)
            export_heat_maps(folder, dataset, prediction, model.target.names, wanted == _EVERY)

        wanted = _PREDICTED
        if model.target.is_many_classes or model.target.is_label_sets:
            question = (
                f"Write maps for what each bag is predicted to be, or for all {len(model.target.names)}?"
            )
            wanted = prompts.ask(self._window, question, _PREDICTED, _EVERY)
        if not wanted:
            return
        if folder := prompts.folder_to_open(self._window, "Choose a folder for the heat maps"):
            self._writer.write(folder, lambda: write(folder), may_stop=True)

    def _unseen(self, run: Run) -> Prediction | None:
        return run.unseen.prediction if run.unseen and self._explorer.model.shown.cross_validated else None

    def dataset(self) -> None:
        dataset = self._explorer.data.current.original

        def write(path: str) -> None:
            from mimn_engine.data.writing import save_dataset

            save_dataset(dataset, path)

        self._save("Export data", "bags", _TABLE | {".npz": "NumPy archive"}, write)

    def script(self) -> None:
        data, model = self._explorer.data.current, self._explorer.model.choice
        marks = self._explorer.data.training_marks.on(data.dataset).marks

        def write(path: str) -> None:
            from mimn_engine.data.source import Source
            from mimn_engine.data.writing import save_dataset
            from mimn_engine.evaluation.script import python_script

            choice = data.choice
            source = choice.seeded_source
            if source is None:  # drawn bags go beside the script, under a name that is free
                beside = (
                    Path(path).absolute().with_name(f"{Path(path).stem}-{data.dataset.checksum()[:8]}.npz")
                )
                save_dataset(data.dataset, beside)
                source = Source(str(beside))
            text = python_script(
                source,
                model.method,
                model.changed_settings,
                choice.test_share,
                choice.seed,
                choice.test_bags,
                marks,
            )
            write_text(path, text)

        self._save("Export script", "experiment", {".py": "Python script"}, write)

    def _save(
        self,
        title: str,
        name: str,
        kinds: Mapping[str, str],
        write: Callable[[str], object],
        over: QWidget | None = None,
    ) -> None:
        if path := prompts.file_to_save(over or self._window, title, name, kinds):
            self._writer.write(path, lambda: write(path))


def _trained_on(run: Run, model: TrainedModel) -> np.ndarray | None:
    known = model.trained_on(run.data.dataset)
    if run.applied:
        return known
    # A workspace of format 1 knew no given split, and trained on every bag that it did not hold out.
    return ~run.data.held_out if known is None else run.data.trained_on
