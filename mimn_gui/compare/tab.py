"""The Compare tab: the set-up on the left, the table and its details on the right."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFileDialog, QSplitter, QStackedLayout, QWidget

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.source import Source
from mimn_engine.evaluation.comparison import Comparison
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.exports import export, export_predictions, export_summary
from mimn_engine.evaluation.instance_export import export_instance_predictions
from mimn_engine.evaluation.rank_export import export_ranks
from mimn_engine.evaluation.rerun import RecordedRun
from mimn_engine.evaluation.table import ResultTable
from mimn_gui.compare.details import CellDetails
from mimn_gui.compare.ranks import RankDetails
from mimn_gui.compare.setup_panel import SetupPanel
from mimn_gui.compare.state import CompareState, unfinished_setup
from mimn_gui.compare.table_view import ResultsView
from mimn_gui.kit import preferences, theme
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.widgets import STRETCH, Banner, Chooser, Line, Progress, button, column, framed, label, row

_RUN, _STOP, _NO_BASELINE = "▶ Run", "■ Stop", "none"
_FORMATS: dict[str, tuple[str, Callable[[ResultTable, str], None]]] = {
    "LaTeX table (*.tex)": ("tex", export),
    "Markdown table (*.md)": ("md", export),
    "CSV, a row for each fold (*.csv)": ("csv", export),
    "CSV, a row for each cell (*.csv)": ("csv", export_summary),
    "CSV, out-of-fold predictions (*.csv)": ("csv", export_predictions),
    "CSV, out-of-fold instance predictions (*.csv)": ("csv", export_instance_predictions),
    "CSV, mean ranks and their tests (*.csv)": ("csv", export_ranks),
    "JSON, to reopen or repeat the run (*.json)": ("json", export),
}
_OTHER_MARKS = "The marks in Explore have changed. This table is still for the earlier ones."


@guarded
class CompareTab(QWidget):
    explore_requested = Signal(object)  # a FoldCase

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.state, self.writer = CompareState(self), Runner(self)
        self._follows_explore = True  # until the user changes or runs something here
        self._followed: object = None
        self._offered_resume = False
        self._started = 0.0
        self.panel, self.results, self.details = SetupPanel(self.state), ResultsView(), CellDetails()
        self.banner, self.ranks = Banner(), RankDetails()
        self._build()
        self.panel.edited.connect(self._take_over)
        self.results.selectionModel().currentChanged.connect(self._show_details)
        self.results.activated.connect(lambda: self.details.explore())
        self.details.explore_requested.connect(self.explore_requested)
        self.state.table_changed.connect(self._show_table)
        self.state.activity_changed.connect(self._show_activity)
        self.state.problem.connect(self.banner.show_error)
        self.state.needs_choice.connect(self.panel.ask_how_to_read)
        self.state.notice.connect(self.banner.show_info)
        self.state.runner.progress.connect(self._show_progress)
        self.state.editor.progress.connect(self._show_reading)
        theme.changes.changed.connect(self._show_table)
        self._show_table()

    def _build(self) -> None:
        view = self.state.set_view
        self.measure = Chooser(
            "Measure",
            "What the table shows.",
            {},
            lambda name: view(measure=name),
        ).shrinkable(20)
        self.baseline = Chooser(
            "Baseline", "The method that the others are tested against, fold by fold.", {},
            lambda chosen: view(baseline=None if chosen == _NO_BASELINE else int(chosen)),
        ).shrinkable(18)  # fmt: skip
        self.spread = Chooser(
            "Spread", "What the standard deviation after ± is taken over.",
            {"folds": "over folds", "repeats": "over repeats"}, lambda name: view(spread=name),
        )  # fmt: skip
        self.by_label = button(
            "Each Label",
            "Give each label a column, in place of the mean over the labels",
            lambda: self.state.show_by_label(self.by_label.isChecked()),
        )
        self.by_label.setCheckable(True)
        self.by_rank = button(
            "Ranks", "Plot the mean ranks over the data sets, and which of them differ", self._show_details
        )
        self.by_rank.setCheckable(True)
        self.export_button = button("Export Table…", "Save as LaTeX, Markdown, CSV or JSON", self.export)
        self.run_button = button(_RUN, "Run the folds that are missing, or stop", self.toggle_run, "primary")
        self.run_button.setMinimumWidth(90)
        self.progress, self.status = Progress(), Line(role="muted")
        self.progress.setFixedWidth(190)
        self.caption, self.hint = label(role="muted", wrap=True), label(role="caption", wrap=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        choices = row(
            label("Show"), self.measure, label("  Baseline"), self.baseline, label("  Spread"), self.spread,
            self.by_label, self.by_rank, STRETCH, self.export_button,
        )  # fmt: skip
        outcome = _splitter(Qt.Orientation.Vertical)
        self._pages = QStackedLayout()
        self._pages.addWidget(framed(column(self.hint, margin=40), "card"))
        self._pages.addWidget(framed(column(choices, outcome, grow=1)))
        sides = _splitter(Qt.Orientation.Horizontal)
        self.setLayout(
            column(
                sides, row(self.run_button, self.progress, self.status, spacing=10, grow=2), margin=8, grow=0
            )
        )
        # From the outside in, since every new parent restyles all that is below it.
        sides.addWidget(self.panel)
        sides.addWidget(framed(column(self.banner, self._pages, grow=1)))
        sides.setStretchFactor(1, 1)
        sides.setSizes([285, 980])
        outcome.addWidget(framed(column(self.results, self.caption, margin=8, grow=0), "card"))
        outcome.addWidget(framed(column(self.details, self.ranks)))
        self.ranks.hide()
        outcome.setSizes([1000, 900])

    def set_current(self, source: Source | None, dataset: Dataset, entry: Entry) -> None:
        """What Explore holds. It is the first thing compared, and can be added later from the menus."""
        self.panel.current = (source, dataset), entry
        if self.isVisible():
            self._follow_explore()

    def add_files(self, paths: Sequence[str | Path]) -> None:
        self._follow_explore()
        self._take_over()
        for path in map(Path, paths):
            if path.suffix.lower() == ".json":
                self.state.open_results(partial(RecordedRun.read, path))
            else:
                self.state.add_data([Source(str(path.absolute()))])

    def open_results(self, run: RecordedRun, then: Callable[[], object]) -> None:
        self._take_over()
        self.state.open_results(lambda: run, then)

    @property
    def own_comparison(self) -> Comparison | None:
        """None while it only follows Explore."""
        return None if self._follows_explore else self.state.comparison

    def has_unsaved_results(self) -> bool:
        return self.state.has_unsaved_results()

    def shutdown(self) -> None:
        """A file that is being written is finished first."""
        self.writer.shutdown()
        self.state.shutdown()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._follow_explore()
        if not self._offered_resume:
            self._offered_resume = True
            with suppress(OSError):
                offered = unfinished_setup().replace(
                    unfinished_setup().with_name("offered.json")
                )  # only once
                remedy = ("Resume It", partial(self._resume, offered))
                self.banner.show_info("The last comparison did not finish.", remedy)

    def _follow_explore(self) -> None:
        current = self.panel.current
        if self._follows_explore and current and current != self._followed:
            self._followed = current
            self.state.start_with(*current)
        elif current and not self._follows_explore and self.state.setup.has_other_marks_on(current[0][1]):
            remedy = ("Use the New Marks", partial(self.state.add_data, [current[0]]))
            self.banner.show_info(_OTHER_MARKS, remedy)
        elif self.banner.text() == _OTHER_MARKS:
            self.banner.clear()

    def _take_over(self) -> None:
        self._follows_explore = False
        self.banner.clear()

    def _resume(self, path: Path) -> None:
        self.state.open_setup(path, then_run=True)
        self._take_over()

    def toggle_run(self) -> None:
        if self.run_button.text() == _STOP:
            self.state.cancel()
        else:
            self._take_over()
            if not self.state.setup.data:
                self.panel.fetch_missing()
            self.state.run()

    def export(self) -> QFileDialog | None:
        """Ask for a file, and write the table as it is shown."""
        if self.state.table is None:
            self.banner.show_info("There is no table to export yet.")
            return None
        dialog = QFileDialog(self, "Export the table", acceptMode=QFileDialog.AcceptMode.AcceptSave)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setNameFilters(list(_FORMATS))
        dialog.setDefaultSuffix("tex")
        dialog.setDirectory(preferences.recall("folder"))
        dialog.selectFile("comparison")
        dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(_FORMATS[chosen][0]))
        dialog.fileSelected.connect(lambda path: self.export_to(path, dialog.selectedNameFilter()))
        dialog.open()
        return dialog

    def export_to(self, path: str, chosen_format: str = "") -> None:
        """The name's ending decides the format; `chosen_format` only tells the kinds of CSV apart."""
        if (table := self.state.table) is None:
            return
        suffix, write = _FORMATS.get(chosen_format, ("", export))
        write = write if Path(path).suffix.lower() == f".{suffix}" else export
        is_of_the_run = write is export_instance_predictions or Path(path).suffix.lower() == ".json"
        if is_of_the_run and self.state.comparison:  # and not of its labels' columns
            table = self.state.table_of(self.state.comparison)
        self.state.save(partial(write, table, path), self.writer, f"Saved {Path(path).name}.")

    def _show_table(self) -> None:
        table, state = self.state.table, self.state
        self._pages.setCurrentIndex(table is not None)
        self.results.show_table(table)
        self._show_activity()
        if table is None:
            return
        names = {str(index): name for index, name in enumerate(table.comparison.row_names)}
        self.baseline.offer(names | {_NO_BASELINE: "No tests"})
        self.baseline.show_value(_NO_BASELINE if state.view.baseline is None else str(state.view.baseline))
        self.by_label.setVisible(state.has_label_sets)
        self.by_label.setChecked(state.by_label is not None)
        can_rank = not table.comparison.obstacle_to_ranks
        self.by_rank.setVisible(can_rank)
        self.by_rank.setChecked(can_rank and self.by_rank.isChecked())
        self.measure.offer({name: each.title for name, each in table.comparison.measures.items()})
        self.measure.show_value(table.measure)
        self.spread.show_value(table.spread)
        plans = [column.plan for column in table.comparison.columns]
        self.spread.setEnabled(any(1 < plan.per_repeat < len(plan.splits) for plan in plans))
        self.caption.setText(table.caption.replace("p < ", "p\N{NO-BREAK SPACE}<\N{NO-BREAK SPACE}"))
        self._show_details()

    def _show_details(self) -> None:
        index, table = self.results.currentIndex(), self.results.results.table
        self.details.setVisible(not self.by_rank.isChecked())
        self.ranks.setVisible(self.by_rank.isChecked())
        if table and self.by_rank.isChecked():
            self.ranks.show_ranks(table, index.row())
        if table and index.isValid():
            self.details.show_cell(table, index.row(), index.column(), can_explore=not self.state.by_label)

    def _show_activity(self) -> None:
        state = self.state
        cells = state.comparison.cells if state.comparison else []
        waiting = sum(len(cell.folds) - cell.n_done for cell in cells if not cell.error)
        downloads = [] if state.setup.data else state.setup.downloads
        failed = sum(bool(cell.error) for cell in cells)
        if state.running and (self.progress.isHidden() or state.editing):
            self._started = time.monotonic()
            self.progress.show_share(0)
            self.status.setText("Starting the workers…")
        self.progress.setVisible(state.running)
        self.run_button.setText(_STOP if state.running else _RUN)
        self.run_button.setEnabled(state.running or state.editing or bool(waiting or failed or downloads))
        self.by_label.setEnabled(any(cell.n_done for cell in cells) and not state.running)
        self.export_button.setEnabled(any(cell.n_done for cell in cells))
        missing = (
            "Add a data set on the left, or drop files here." if not state.setup.data else "Add a method."
        )
        if downloads:
            missing = "Run downloads this table's public data sets first. Or drop your own files here."
        self.hint.setText("Reading…" if state.editing else state.obstacle or missing)
        if not state.running:
            worst = "worst" if state.setup.target.is_numbers else "misclassified"
            done = f"Finished. Double-click a cell to see its {worst} bags." if cells else ""
            done = "Finished." if state.by_label else done
            text = f"{waiting:,} fold{'s' * (waiting != 1)} to run." if waiting else done
            failures = f" {failed} failed: select one to see why." if failed else ""
            self.status.setText("Reading…" if state.editing else text + failures)

    def _show_reading(self, fraction: float | None, message: str) -> None:
        """Only a long reading or a download reports, and it can be stopped."""
        self.progress.show_share(fraction or 0)
        self.progress.show()
        self.run_button.setText(_STOP)
        self.status.setText(f"{message or 'Reading'}…")

    def _show_progress(self, fraction: float | None, message: str) -> None:
        if fraction is not None:
            self.progress.show_share(fraction)
        if message:
            minutes, seconds = divmod(round(time.monotonic() - self._started), 60)
            self.status.setText(f"{self.progress.value() // 10} %  ·  {minutes}:{seconds:02}  ·  {message}")


def _splitter(orientation: Qt.Orientation) -> QSplitter:
    return QSplitter(orientation, childrenCollapsible=False, handleWidth=8)
