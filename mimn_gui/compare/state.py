"""The Compare tab's state: signals, and no widgets."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from mimn_engine.data.source import Data, Opened, Source
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.cells import Cell
from mimn_engine.evaluation.comparison import Comparison
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.journal import Journal, default_folder
from mimn_engine.evaluation.per_label import split_by_label
from mimn_engine.evaluation.records import as_json, setup_of
from mimn_engine.evaluation.rerun import RecordedRun
from mimn_engine.evaluation.results import Results
from mimn_engine.evaluation.table import ResultTable
from mimn_engine.outputs import write_text
from mimn_gui.compare import changes
from mimn_gui.compare.changes import Change, Draft, Folds, folds_of
from mimn_gui.compare.setup import Setup
from mimn_gui.kit.runner import Runner

_REFRESH_MS = 200


@dataclass(frozen=True)
class View:
    measure: str | None = None  # the one that the preset or the data calls for
    baseline: int | None = 0
    spread: str = "folds"


def unfinished_setup() -> Path:
    return default_folder() / "window.json"


class CompareState(QObject):
    """The table always belongs to the present set-up. Results are kept, and return with their set-up."""

    setup_changed = Signal()
    table_changed = Signal()
    activity_changed = Signal()
    problem = Signal(str)
    notice = Signal(str)
    needs_choice = Signal(object)  # a source that only the import dialog can open

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.setup, self.view = Setup(), View()
        self.comparison: Comparison | None = None
        self.table: ResultTable | None = None
        self.by_label: Results | None = None  # a column for each label, while the table shows that
        self.obstacle = ""  # why the set-up gives no comparison
        self.n_jobs: int | None = None
        self.running = False
        self.runner, self.editor, self.splitter = Runner(self), Runner(self), Runner(self)
        self._changes: deque[Change] = deque()
        self._own: Setup | None = None
        self._files: tuple[Opened, ...] = ()
        self._results: Folds = {}
        self._saved: dict[str, int] = {}  # how many folds of each cell have been exported or saved
        self._journal_problem = ""
        self._refresh_timer = QTimer(self, singleShot=True, interval=_REFRESH_MS)
        self._refresh_timer.timeout.connect(self._refresh)
        for runner in (self.runner, self.editor):
            runner.busy_changed.connect(self._recover, Qt.ConnectionType.QueuedConnection)

    def _recover(self) -> None:
        """A job that dies of an unexpected error calls nobody back, and must not leave the tab waiting."""
        if not (self.editing or self.runner.busy) and (self.running or self._changes):
            self.stop()
            self._next_change()

    @property
    def editing(self) -> bool:
        return self.editor.busy

    def change(self, change: Change) -> None:
        """Changes are made in order, each on the outcome of the last."""
        self._changes.append(change)
        if not self.editing:
            self._next_change()

    def _next_change(self) -> None:
        if self._changes:
            draft = Draft(self.setup, self._own, self._files)
            job = partial(changes.carry_out, self._changes.popleft(), draft)
            self.editor.start(job, self._use, self._refused)
        elif self.running and not self.runner.busy:
            self._start_run()
        self.activity_changed.emit()

    def _refused(self, error: MimnError) -> None:
        self.problem.emit(str(error))
        self.setup_changed.emit()
        self._next_change()

    def _use(self, draft: Draft) -> None:
        before, names = self.setup, self.comparison.row_names if self.comparison else []
        self.runner.cancel()  # a run goes on with the new set-up, once the changes are made
        self.setup, self.comparison, self.obstacle = draft.setup, draft.comparison, draft.obstacle
        self._files, self.running = draft.files, self.running if draft.running is None else draft.running
        if draft.notices:
            self.notice.emit(" ".join(draft.notices))
        if draft.undecided is not None:
            self.needs_choice.emit(draft.undecided)
        if self.setup.preset is not before.preset:
            self._own = before if before.preset is None else self._own
            self.view = View()
        elif self.view.baseline and self.comparison:
            baseline, rows = names[self.view.baseline : self.view.baseline + 1], self.comparison.row_names
            self.view = replace(self.view, baseline=next((rows.index(n) for n in baseline if n in rows), 0))
        if self.setup.protocol.repeats == 1:
            self.view = replace(self.view, spread="folds")
        self._join_labels()
        self._results |= draft.results
        for cell in self._cells:
            cell.folds = self._results.setdefault(cell.key, cell.folds)
        if draft.results:
            self.mark_saved(self.fold_counts())
        self.setup_changed.emit()
        self._refresh()
        if draft.then is not None:
            draft.then()
        self._next_change()

    @property
    def _cells(self) -> list[Cell]:
        return self.comparison.cells if self.comparison else []

    def start_with(self, opened: Opened, entry: Entry) -> None:
        """A first comparison that is one click from running: Explore's data and method, and some rivals."""
        self.change(partial(changes.start_with, opened, entry))

    def add_data(self, given: Sequence[Data]) -> None:
        for data in given:
            self.change(partial(changes.add_data, data))

    def replace_item(self, field: str, old: object, new: Sequence[object]) -> None:
        """In the set-up's `data` or `entries`, put `new` in place of `old`; None is the end."""
        self.change(partial(changes.replace_item, field, old, new))

    def set_protocol(self, name: str, value: Any) -> None:
        self.change(partial(changes.set_protocol, name, value))

    def choose_preset(self, name: str | None) -> None:
        """None returns to the user's own set-up."""
        self.stop()
        self.change(partial(changes.choose_preset, name))

    def open_setup(self, path: str | Path, then_run: bool = False) -> None:
        self.change(partial(changes.open_setup, path, then_run))

    def open_results(self, read: Callable[[], RecordedRun], then: Callable[[], object] | None = None) -> None:
        self.change(partial(changes.open_results, read, then))

    def add_test_set(self, item: tuple[str, Opened], test: Source) -> None:
        self.change(partial(changes.add_test_set, item, test))

    def set_view(self, **choices: Any) -> None:
        self.view = replace(self.view, **choices)
        self._refresh()

    @property
    def has_label_sets(self) -> bool:
        return self.comparison is not None and all(
            each.kind == "label sets" for each in self.comparison.columns
        )

    def show_by_label(self, wanted: bool) -> None:
        """Give each label a column of the folds so far. Any change or run brings the means back."""

        def show(results: Results | None) -> None:
            self.by_label = results
            self._refresh()

        self._join_labels()
        if wanted and self.comparison and self.has_label_sets and not self.running:
            self.splitter.start(partial(split_by_label, self.comparison.copy()), show)
        else:
            show(None)

    def _join_labels(self) -> None:
        self.splitter.cancel()
        self.by_label = None

    def table_of(self, results: Results) -> ResultTable:
        """As the view asks, but with the leading measure if the chosen one does not apply."""
        view = self.view
        measure = view.measure if view.measure in results.measures else None
        return ResultTable(results, measure, view.baseline, view.spread)

    def _refresh(self) -> None:
        self._refresh_timer.stop()
        self.table = self.table_of(self.by_label or self.comparison) if self.comparison else None
        self.table_changed.emit()

    def run(self) -> None:
        self.running = True
        if self.by_label or self.splitter.busy:
            self.show_by_label(False)
        if not self.editing:
            self._next_change()

    def _start_run(self) -> None:
        if self.comparison is None:
            self.running = False
            return
        job = partial(_run, self.comparison.copy(), self.n_jobs)
        self.runner.start(job, self._ended, self._failed, self._folds_finished)

    def _folds_finished(self, news: list[tuple[Folds, str | None]]) -> None:
        for folds, problem in news:
            for key, results in folds.items():
                self._results[key][:] = results
            if problem and problem != self._journal_problem:
                self._journal_problem = problem
                self.notice.emit(problem)
        if not self._refresh_timer.isActive():
            self._refresh_timer.start()

    def _ended(self, notices: list[str]) -> None:
        if notices:
            self.notice.emit(" ".join(notices))
        self.stop()

    def _failed(self, error: MimnError) -> None:
        self.problem.emit(str(error))
        self.stop()

    def stop(self) -> None:
        self.running = False
        self.runner.cancel()
        self._refresh()
        self.activity_changed.emit()

    def cancel(self) -> None:
        """Stop the run, and any reading or download."""
        self._changes.clear()
        self.editor.cancel()
        self.setup_changed.emit()
        self.stop()

    def has_unsaved_results(self) -> bool:
        return any(not cell.error and cell.n_done > self._saved.get(cell.key, 0) for cell in self._cells)

    def fold_counts(self) -> dict[str, int]:
        return {cell.key: cell.n_done for cell in self._cells}

    def mark_saved(self, counts: dict[str, int]) -> None:
        self._saved.update(counts)

    def save(self, write: Callable[[], object], runner: Runner, message: str) -> None:
        counts = self.fold_counts()

        def saved(_: object) -> None:
            self.mark_saved(counts)
            self.notice.emit(message)

        runner.start(write, saved, lambda error: self.problem.emit(str(error)))

    def shutdown(self) -> None:
        self._changes.clear()
        self.running = False
        self._refresh_timer.stop()
        self.editor.cancel()
        self.splitter.cancel()
        self.runner.shutdown()


def _run(comparison: Comparison, n_jobs: int | None) -> Generator[tuple[Folds, str | None], None, list[str]]:
    """Fill in a copy of the shown comparison, and return the notices on its results.

    It yields the new folds, and why they could not be kept on disk.
    """
    import scipy.special  # noqa: F401  (the paired tests need it on the GUI thread)

    journal = Journal(default_folder())
    with suppress(OSError, MimnError):  # the journal reports a folder that cannot be written
        journal.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if all(column.source for column in comparison.columns):
            write_text(unfinished_setup(), as_json(setup_of(comparison)))
    with closing(comparison.steps(n_jobs, journal=journal, isolated=True)) as steps:
        for number, (cell, _) in enumerate(steps):  # before the first, the journal may restore any cell
            yield folds_of([cell] if number else comparison.cells), journal.problem
    yield folds_of(comparison.cells), journal.problem
    journal.forget(comparison.cells)
    journal.forget_old()
    with suppress(OSError):
        unfinished_setup().unlink()
    return comparison.lone_column_notices()
