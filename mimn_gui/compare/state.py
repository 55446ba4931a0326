"""The Compare tab's state: signals, and no widgets."""

import json
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from mimn_engine.data.questions import NeedsChoice
from mimn_engine.data.source import open_data
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.cells import Cell
from mimn_engine.evaluation.comparison import Comparison, Data, Opened
from mimn_engine.evaluation.entries import STARTING_METHODS, Entry
from mimn_engine.evaluation.folds import FoldResult
from mimn_engine.evaluation.journal import Journal, default_folder
from mimn_engine.evaluation.presets import find_preset
from mimn_engine.evaluation.records import read_setup, setup_of
from mimn_engine.evaluation.table import Table
from mimn_engine.storage import atomic_write
from mimn_gui.compare.setup import Setup
from mimn_gui.kit.runner import Runner

_REFRESH_MS = 200

Change = Callable[[Setup], Setup]


@dataclass(frozen=True)
class View:
    measure: str = "accuracy"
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
        self.table: Table | None = None
        self.obstacle = ""  # why the set-up gives no comparison
        self.n_jobs: int | None = None
        self.running = False
        self.runner, self._editor = Runner(self), Runner(self)
        self._changes: deque[Change] = deque()
        self._own: Setup | None = None  # the user's set-up, while a preset is shown
        self._files: list[Opened] = []  # every file opened so far, for presets to choose from
        self._results: dict[str, list[FoldResult | None]] = {}
        self._saved: dict[str, int] = {}  # how many folds of each cell have been exported
        self._journal_problem = ""
        self._refresh_timer = QTimer(self, singleShot=True, interval=_REFRESH_MS)
        self._refresh_timer.timeout.connect(self._refresh)
        for runner in (self.runner, self._editor):
            runner.busy_changed.connect(self._recover, Qt.ConnectionType.QueuedConnection)

    def _recover(self) -> None:
        """A job that dies of an unexpected error calls nobody back, and must not leave the tab waiting."""
        if not (self.editing or self.runner.busy) and (self.running or self._changes):
            self.stop()
            self._next_change()

    @property
    def editing(self) -> bool:
        return self._editor.busy

    def change(self, change: Change) -> None:
        """Changes may read files or import methods, so they are made in order on a thread."""
        self._changes.append(change)
        if not self.editing:
            self._next_change()

    def _next_change(self) -> None:
        if self._changes:
            self._editor.start(
                partial(_changed, self.setup, self._changes.popleft()), self._use, self._refused
            )
        elif self.running and not self.runner.busy:
            self._start_run()
        self.activity_changed.emit()

    def _refused(self, error: MimnError) -> None:
        self.problem.emit(str(error))
        self.setup_changed.emit()
        self._next_change()

    def _use(self, outcome: tuple[Setup, Comparison | None, str]) -> None:
        before, names = self.setup, self.comparison.row_names if self.comparison else []
        self.runner.cancel()  # a run goes on with the new set-up, once the changes are made
        self.setup, self.comparison, self.obstacle = outcome
        if self.setup.preset is not before.preset:
            self._own = before if before.preset is None else self._own
            self.view = View(self.setup.preset.measure if self.setup.preset else "accuracy")
        elif self.view.baseline and self.comparison:
            baseline, rows = names[self.view.baseline : self.view.baseline + 1], self.comparison.row_names
            self.view = replace(self.view, baseline=next((rows.index(n) for n in baseline if n in rows), 0))
        if self.setup.protocol.repeats == 1:
            self.view = replace(self.view, spread="folds")
        for cell in self._cells:
            cell.folds = self._results.setdefault(cell.key, cell.folds)
        self.setup_changed.emit()
        self._refresh()
        self._next_change()

    @property
    def _cells(self) -> list[Cell]:
        return self.comparison.cells if self.comparison else []

    def start_with(self, opened: Opened, method: str, settings: dict[str, Any]) -> None:
        """A first comparison that is one click from running: Explore's data and method, and some rivals."""

        def start(setup: Setup) -> Setup:
            rivals = (Entry(name) for name in STARTING_METHODS if name != method)
            setup = replace(setup, data=(), entries=(Entry(method, settings), *rivals))
            return setup if opened[1].labels is None else setup.with_data(opened)

        self.change(start)

    def add_data(self, given: Sequence[Data]) -> None:
        def add(data: Data, setup: Setup) -> Setup:
            try:
                source, dataset = opened = open_data(data)
            except NeedsChoice:
                self.needs_choice.emit(data)
                return setup
            if dataset.notices:
                self.notice.emit(f"{dataset.name}: {' '.join(dataset.notices)}")
            if source and not source.is_generated:
                self._files = [*(each for each in self._files if each[0] != source), opened]
            return setup.with_data(opened)

        for data in given:
            self.change(partial(add, data))

    def replace_item(self, field: str, old: object, new: Sequence[object]) -> None:
        """In the set-up's `data` or `entries`, put `new` in place of `old`; None is the end."""

        def change(setup: Setup) -> Setup:
            items = [kept for item in getattr(setup, field) for kept in (new if item is old else [item])]
            changed: dict[str, Any] = {field: (*items, *(new if old is None else ()))}
            return replace(setup, **changed)

        self.change(change)

    def set_protocol(self, name: str, value: Any) -> None:
        def change(setup: Setup) -> Setup:
            # One random split has no spread, and the thesis makes five.
            first = (name, value, setup.protocol.repeats) == ("kind", "holdout", 1)
            changes: dict[str, Any] = {name: value} | ({"repeats": 5} if first else {})
            return replace(setup, protocol=replace(setup.protocol, **changes))

        self.change(change)

    def choose_preset(self, name: str | None) -> None:
        """None returns to the user's own set-up."""

        def change(setup: Setup) -> Setup:
            if name is None:
                return setup if setup.preset is None else self._own or Setup()
            return Setup.of_preset(find_preset(name), [*self._files, *(opened for _, opened in setup.data)])

        self.stop()
        self.change(change)

    def open_setup(self, path: str | Path, then_run: bool = False) -> None:
        def change(_: Setup) -> Setup:
            comparison, notices = read_setup(path)
            self.running = then_run  # not if the reading fails, or the present set-up would run instead
            for text in notices:
                self.notice.emit(text)
            return Setup.of(comparison)

        self.change(change)

    def set_view(self, **changes: Any) -> None:
        self.view = replace(self.view, **changes)
        self._refresh()

    def _refresh(self) -> None:
        self._refresh_timer.stop()
        view = self.view
        self.table = (
            self.comparison.table(view.measure, view.baseline, view.spread) if self.comparison else None
        )
        self.table_changed.emit()

    def run(self) -> None:
        self.running = True
        if not self.editing:
            self._next_change()

    def _start_run(self) -> None:
        if self.comparison is None:
            self.running = False
            return
        job = partial(_run, self.comparison, self.n_jobs)
        self.runner.start(job, self._ended, lambda error: self._ended(str(error)), self._folds_finished)

    def _folds_finished(self, problems: list[str | None]) -> None:
        if problems[-1] and problems[-1] != self._journal_problem:
            self._journal_problem = problems[-1]
            self.notice.emit(problems[-1])
        if not self._refresh_timer.isActive():
            self._refresh_timer.start()

    def _ended(self, problem: str | None) -> None:
        if problem:
            self.problem.emit(problem)
        self.stop()

    def stop(self) -> None:
        self.running = False
        self.runner.cancel()
        self._refresh()
        self.activity_changed.emit()

    def has_unsaved_results(self) -> bool:
        return any(not cell.error and cell.n_done > self._saved.get(cell.key, 0) for cell in self._cells)

    def save(self, write: Callable[[], object], runner: Runner, message: str) -> None:
        counts = {cell.key: cell.n_done for cell in self._cells}

        def saved(_: object) -> None:
            self._saved.update(counts)
            self.notice.emit(message)

        runner.start(write, saved, lambda error: self.problem.emit(str(error)))

    def shutdown(self) -> None:
        self._changes.clear()
        self.running = False
        self._refresh_timer.stop()
        self._editor.cancel()
        self.runner.shutdown()


def _changed(setup: Setup, change: Change) -> tuple[Setup, Comparison | None, str]:
    setup = change(setup)
    try:
        comparison = setup.comparison()
    except MimnError as error:
        return setup, None, str(error)
    for cell in comparison.cells if comparison else ():
        _ = cell.key  # hashed here rather than on the GUI thread
    return setup, comparison, ""


def _run(comparison: Comparison, n_jobs: int | None) -> Iterator[str | None]:
    """For each finished fold, yield why it could not be kept on disk, or None."""
    import scipy.special  # noqa: F401  (the paired tests need it on the GUI thread)

    journal = Journal(default_folder())
    with suppress(OSError, MimnError):  # the journal reports a folder that cannot be written
        journal.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if all(column.source for column in comparison.columns):
            with atomic_write(unfinished_setup()) as scratch:
                scratch.write_text(json.dumps(setup_of(comparison), default=str), encoding="utf-8")
    with closing(comparison.steps(n_jobs, journal=journal, isolated=True)) as steps:
        for _ in steps:
            yield journal.problem
    journal.forget(comparison.cells)
    journal.forget_old()
    with suppress(OSError):
        unfinished_setup().unlink()
