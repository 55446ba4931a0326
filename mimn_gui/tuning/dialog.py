"""Tune the method in Explore on its training bags, and watch the curves grow."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialog, QGridLayout, QWidget

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.search import Search, shown
from mimn_engine.evaluation.statistics import Curve, Estimate
from mimn_engine.evaluation.tuning import Tuning
from mimn_engine.methods import find_method
from mimn_engine.numerics.measures import MEASURES
from mimn_gui.kit import theme
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.widgets import STRETCH, Banner, Line, Progress, button, column, framed, label, row
from mimn_gui.tuning.form import SearchForm
from mimn_gui.tuning.plot import SweepPlot

_REDRAW_MS = 120
_START, _STOP = "▶ Search", "■ Stop"


@dataclass(frozen=True)
class Findings:
    """What a search has found so far. The search itself stays on its thread."""

    measure: str
    folds: int
    curves: dict[str, Curve]
    best: dict[str, Any] | None
    estimate: Estimate | None
    failures: list[str]
    baseline_note: str

    @classmethod
    def of(cls, tuning: Tuning) -> "Findings":
        best = tuning.best
        return cls(
            tuning.measure,
            len(tuning.plan.splits),
            {name: tuning.curve(name) for name in tuning.grid},
            best.values if best else None,
            best.estimate(tuning.measure) if best else None,
            [trial.error for trial in tuning.trials if trial.error],
            tuning.baseline_note,
        )


@guarded
class TuneDialog(QDialog):
    """The search starts at once. On acceptance, `best_settings` is `settings` with the best values."""

    def __init__(
        self, training_data: Dataset, method: str, settings: dict[str, Any], parent: QWidget | None = None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Tune {find_method(method).title}")
        self.best_settings = dict(settings)
        self.findings: Findings | None = None
        self.search: Search | None = None  # that `findings` are of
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
        self.banner, self.form = Banner(), SearchForm(self._data.target.kind, single_fold=True)
        self.form.rejected.connect(self.banner.show_error)
        self.start = button(_START, "Start or stop the search", self._toggle)
        self.use = button("Use Best Settings", "Put the ringed values into the model", self.accept, "primary")
        self.use.setDefault(True)
        self._progress, self.verdict = Progress(), Line(role="strong")
        self._plot_grid = QGridLayout()
        marks = f"Each fold learns from its own share of their {counted(self._data.n_marks, 'mark')}. "
        self.note = note = label(
            f"Only the {len(self._data.bags):,} training bags take part, so the held-out score stays honest. "
            f"{marks * bool(self._data.n_marks)}Bars show one standard deviation over the folds.",
            "muted",
            wrap=True,
        )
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
            self.search = search = self.form.search()
            self._lay_out(search.grid(self._method, self._settings))
        except MimnError as error:
            self.banner.show_error(str(error))
            return
        data, method, settings = self._data, self._method, self._settings

        def job() -> Generator[Findings, None, str]:
            tuning = Tuning(data, method, settings, search, settings.get("random_state") or 0)
            yield Findings.of(tuning)
            for _ in tuning.steps():
                yield Findings.of(tuning)
            yield Findings.of(tuning)  # the best is chosen after the last fold
            return tuning.lone_column_notice()

        self.runner.start(
            job, self._finished, lambda error: self.banner.show_error(str(error)), self._arrived
        )

    def _forget(self) -> None:
        """The curves of another search must not pass for those of the one in the form."""
        self.findings = None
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

    def _arrived(self, items: list[Findings]) -> None:
        first, self.findings = self.findings is None, items[-1]
        if first:
            self._draw()
        elif not self._redraw.isActive():
            self._redraw.start()

    def _finished(self, notice: str) -> None:
        assert self.findings is not None
        self.use.setFocus()
        if failed := self.findings.failures:
            self.banner.show_error(f"{len(failed)} of the settings failed and were left out. {failed[0]}")
        elif notice:
            self.banner.show_info(notice)

    def _show_activity(self, busy: bool) -> None:
        self.start.setText(_STOP if busy else _START)
        self._progress.show_share(0)
        self._progress.setVisible(busy)
        self._draw()

    def _show_progress(self, fraction: float | None, _: str) -> None:
        if fraction is not None:
            self._progress.show_share(fraction)

    def _draw(self) -> None:
        found = self.findings
        self.form.options.show_chosen({"measure": found.measure, "folds": found.folds} if found else {})
        if (findings := self.findings) is None:
            return
        best, estimate, measure = findings.best, findings.estimate, MEASURES[findings.measure]
        for name, plot in self.plots.items():
            plot.show_curves([findings.curves[name]], measure, [best[name]] if best else [])
        self.use.setEnabled(estimate is not None and not self.runner.busy)
        if self.runner.busy or best is None or estimate is None:
            self.verdict.setText("Searching…" if self.runner.busy else "No result yet.")
            return
        values = ", ".join(
            f"{findings.curves[name].parameter.label} = {shown(value)}" for name, value in best.items()
        )
        marks = f"  ·  with {counted(self._data.n_marks, 'mark')}" * bool(self._data.n_marks)
        score = measure.text(estimate.mean, estimate.spread) + " %" * (measure.unit == "%")
        self.verdict.setText(f"Best: {values}  ·  {measure.title} {score}{findings.baseline_note}{marks}")

    def accept(self) -> None:
        if self.findings is not None and self.findings.best is not None:
            self.best_settings = self._settings | self.findings.best
            super().accept()
