"""Tune the method in Explore on its training bags, and watch the curves grow."""

from collections.abc import Iterator
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialog, QGridLayout, QProgressBar, QWidget

from mimn_engine.data.dataset import Dataset
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.metrics import MEASURES
from mimn_engine.evaluation.search import shown
from mimn_engine.evaluation.tuning import Tuning
from mimn_engine.methods import find_method
from mimn_gui.kit import theme
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.widgets import STRETCH, Banner, Line, button, column, framed, label, row
from mimn_gui.tuning.form import SearchForm
from mimn_gui.tuning.plot import SweepPlot

_REDRAW_MS = 120
_START, _STOP = "▶ Search", "■ Stop"


class TuneDialog(QDialog):
    """The search starts at once. On acceptance, `best_settings` is `settings` with the best values."""

    def __init__(
        self, training_data: Dataset, method: str, settings: dict[str, Any], parent: QWidget | None = None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Tune {find_method(method).title}")
        self.best_settings = dict(settings)
        self.tuning: Tuning | None = None
        self.plots: dict[str, SweepPlot] = {}
        self._data, self._method, self._settings = training_data, method, dict(settings)
        self.runner = Runner(self)
        self._redraw = QTimer(self, singleShot=True, interval=_REDRAW_MS)
        self._redraw.timeout.connect(self._draw)
        self._build()
        self.runner.busy_changed.connect(self._show_activity)
        self.runner.progress.connect(self._show_progress)
        theme.changes.changed.connect(self._draw)
        self.form.show_search(method, settings)
        self.form.changed.connect(self._forget)
        self.finished.connect(self.runner.cancel)
        self._toggle()

    def _build(self) -> None:
        self.banner, self.form = Banner(), SearchForm(single_fold=True)
        self.form.rejected.connect(self.banner.show_error)
        self.start = button(_START, "Start or stop the search", self._toggle)
        self.use = button("Use Best Settings", "Put the ringed values into the model", self.accept, "primary")
        self.use.setDefault(True)
        self._progress, self.verdict = QProgressBar(maximum=1000), Line(role="strong")
        self._plot_grid = QGridLayout()
        note = label(
            f"Only the {len(self._data.bags):,} training bags take part, so the held-out score stays honest. "
            "Bars show one standard deviation over the folds.", "muted", wrap=True,
        )  # fmt: skip
        side = framed(
            column(label("SETTINGS TO TRY", "section"), self.form, self.start, self._progress, STRETCH, note)
        )
        side.setFixedWidth(round(380 * theme.current().scale))
        plots = column(self.banner, framed(column(self._plot_grid, margin=8), "card"), grow=1)
        foot = row(
            self.verdict, button("Cancel", "Keep the settings as they were", self.reject), self.use, grow=0
        )
        self.setLayout(column(row(side, plots, spacing=12, grow=1), foot, margin=12, spacing=10, grow=0))
        self.resize(1000, 480)

    def _toggle(self) -> None:
        if self.runner.busy:
            self.runner.cancel()
            return
        self._forget()
        try:
            search = self.form.search()
            self._lay_out(search.grid(self._method, self._settings))
        except MimnError as error:
            self.banner.show_error(str(error))
            return
        data, method, settings = self._data, self._method, self._settings

        def job() -> Iterator[Tuning]:
            tuning = Tuning(data, method, settings, search, settings.get("random_state") or 0)
            yield tuning
            for _ in tuning.steps():
                yield tuning

        self.runner.start(
            job, self._finished, lambda error: self.banner.show_error(str(error)), self._arrived
        )

    def _forget(self) -> None:
        """The curves of another search must not pass for those of the one in the form."""
        self.tuning = None
        self.runner.cancel()
        self.banner.clear()
        self.use.setEnabled(False)
        self.verdict.setText("Press Search to try these values.")
        for plot in self.plots.values():
            plot.wipe()

    def _lay_out(self, grid: dict[str, Any]) -> None:
        for plot in self.plots.values():
            self._plot_grid.removeWidget(plot)
            plot.hide()
            plot.deleteLater()
        parameters = find_method(self._method).parameters
        self.plots = {name: SweepPlot(f"Tuning of {parameters[name].label}") for name in grid}
        for place, plot in enumerate(self.plots.values()):
            self._plot_grid.addWidget(plot, *divmod(place, 2))

    def _arrived(self, items: list[Tuning]) -> None:
        first, self.tuning = self.tuning is None, items[-1]
        if first:
            self._draw()
        elif not self._redraw.isActive():
            self._redraw.start()

    def _finished(self, _: object) -> None:
        assert self.tuning is not None
        self.use.setFocus()
        if failed := [trial.error for trial in self.tuning.trials if trial.error]:
            self.banner.show_error(f"{len(failed)} of the settings failed and were left out. {failed[0]}")

    def _show_activity(self, busy: bool) -> None:
        self.start.setText(_STOP if busy else _START)
        self._progress.setValue(0)
        self._progress.setVisible(busy)
        self._draw()

    def _show_progress(self, fraction: float | None, _: str) -> None:
        if fraction is not None:
            self._progress.setValue(round(1000 * fraction))

    def _draw(self) -> None:
        if (tuning := self.tuning) is None:
            return
        best, measure = tuning.best, MEASURES[tuning.measure]
        for name, plot in self.plots.items():
            plot.show_curves([tuning.curve(name)], f"{measure}, %", [best.values[name]] if best else [])
        estimate = best.estimate(tuning.measure) if best else None
        self.use.setEnabled(estimate is not None and not self.runner.busy)
        if self.runner.busy or not (best and estimate):
            self.verdict.setText("Searching…" if self.runner.busy else "No result yet.")
            return
        values = ", ".join(
            f"{tuning.parameters[name].label} = {shown(value)}" for name, value in best.values.items()
        )
        self.verdict.setText(f"Best: {values}  ·  {measure} {estimate.percent()} %")

    def accept(self) -> None:
        if self.tuning is not None and self.tuning.best is not None:
            self.best_settings = self._settings | self.tuning.best.values
            super().accept()
