"""The cells of an experiment, methods down and data sets across: all that tables and exports read."""

from collections.abc import Iterable, Sequence
from typing import Self

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import distinct
from mimn_engine.data.summary import counted
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.cells import Cell, Column
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.publication import Publication
from mimn_engine.evaluation.ranks import FEWEST
from mimn_engine.evaluation.versions import versions
from mimn_engine.numerics.measures import FOLD_MEASURES, Measure, leading_measure_for


def common_target(datasets: Iterable[Dataset]) -> Target:
    """One that stands for all in the choice of methods, since no method predicts both numbers and classes."""
    labelled = {data.target.is_numbers: data for data in datasets if data.labels is not None}
    if len(labelled) > 1:
        raise MimnError(
            f"The labels of {labelled[True].name or 'one data set'} are numbers, and those of "
            f"{labelled[False].name or 'another'} are not, so they share no method or measure. "
            "Compare them in turn."
        )
    return next((data.target for data in labelled.values()), Target.classes())


class Results:
    """`results["Markov network", "musk1"]` and `results[0, 0]` give a `Cell`."""

    def __init__(
        self, columns: Sequence[Column], entries: Sequence[Entry], preset: Publication | None = None
    ) -> None:
        if not (columns and entries):
            raise MimnError("A comparison needs at least one data set and one method.")
        if all(column.error for column in columns):
            raise MimnError(columns[0].error)
        target = common_target(column.dataset for column in columns)
        entries = [entry.for_target(target) for entry in entries]
        self.columns, self.entries, self.preset = list(columns), list(entries), preset
        self.protocol = columns[0].protocol
        self.columns_run = self.columns  # other ones where the columns on show are their labels
        self.row_names = distinct([entry.title for entry in entries])
        self.rows = [
            [preset.cell(column, entry, name) if preset else Cell(column, entry, name) for column in columns]
            for entry, name in zip(entries, self.row_names, strict=True)
        ]

    @property
    def cells(self) -> list[Cell]:
        """All cells, in the order in which they run: data set by data set."""
        return [cell for column in zip(*self.rows, strict=True) for cell in column]

    @property
    def measures(self) -> dict[str, Measure]:
        """The measures that apply to any of the comparison's data."""
        kinds = {column.kind for column in self.columns}
        return {name: measure for name, measure in FOLD_MEASURES.items() if kinds & set(measure.kinds)}

    @property
    def leading_measure(self) -> str:
        """What a table shows unless it is told otherwise."""
        leading = {
            leading_measure_for(column.kind, labels)
            for column in self.columns
            if (labels := column.dataset.labels) is not None
        }
        if len(leading) == 1:
            return leading.pop()
        return "auc" if "ranking_average_precision" in leading else "balanced_accuracy"

    @property
    def finished(self) -> bool:
        return all(cell.complete or cell.error for cell in self.cells)

    @property
    def obstacle_to_ranks(self) -> str:
        """Why its methods are not ranked over its columns; empty if they are."""
        if self.columns != self.columns_run:
            return "Labels share their bags, so they cannot be ranked over as data sets are."
        if self.preset and self.preset.swept:
            return "The rows of a sweep are not ranked."
        if min(len(self.rows), len(self.columns)) < FEWEST:
            return f"Ranks need at least {FEWEST} methods and {FEWEST} data sets."
        return ""

    @property
    def versions(self) -> dict[str, str]:
        """The library versions that the folds were run with.

        A run that was carried on may have two of one.
        """
        used = [fold.versions or versions() for cell in self.cells for fold in cell.folds if fold] or [
            versions()
        ]
        used = list({id(each): each for each in used}.values())
        names = dict.fromkeys(name for each in used for name in each)
        return {
            name: " and ".join(dict.fromkeys(each[name] for each in used if name in each)) for name in names
        }

    @property
    def description(self) -> str:
        """The protocol in words, for each data set where they differ."""
        columns: dict[str, list[str]] = {}
        for column in self.columns:
            columns.setdefault(column.plan.description, []).append(column.name)
        if len(columns) == 1:
            return next(iter(columns))
        return " and ".join(f"{text} ({', '.join(names)})" for text, names in columns.items())

    @property
    def has_marks(self) -> bool:
        """Whether any of its data has marks, be they used or not."""
        return any(column.marks for column in self.columns)

    @property
    def n_marks(self) -> int:
        """The marks that its results rest on, over all data sets."""
        return sum(max(cell.n_marks for cell in column) for column in zip(*self.rows, strict=True))

    @property
    def marks_note(self) -> str:
        """Which rows learn from how many marks, in sentences; empty if the data has none."""
        if not self.has_marks:
            return ""
        if not any(column.n_marks for column in self.columns):
            return "No marks are used, since none is in a training bag."
        pairs = list(zip(self.row_names, self.entries, strict=True))
        unable = "; ".join(name for name, entry in pairs if not entry.learns_from_marks)
        if not self.n_marks:
            return "No marks are used, since none of these methods can learn from them."
        counts = ", ".join(
            counted(column.n_marks, "marked instance") + f" on {column.name}" * (len(self.columns) > 1)
            for column in self.columns
        )
        note = f"With {counts}; each fit has only those of its training bags."
        return note + (f" Without marks, which they cannot learn from: {unable}." if unable else "")

    def lone_column_notices(self) -> list[str]:
        """A sentence for each data set on which one column alone explains nearly all of the best score."""
        from mimn_engine.evaluation.lone_column import judged_measure, lone_column_notice  # imports SciPy

        notices = []
        for column, cells in zip(self.columns, zip(*self.rows, strict=True), strict=True):
            estimates = (cell.estimate(judged_measure(column.dataset)) for cell in cells if cell.complete)
            best = max((estimate.mean for estimate in estimates if estimate), default=None)
            if text := lone_column_notice(column.dataset, column.splits, best):
                notices.append(f"{column.name}: {text}")
        return notices

    def copy(self) -> Self:
        """A copy with the folds so far, which goes on independently."""
        twin = type(self)(self.columns, self.entries, self.preset)
        twin.columns_run = self.columns_run
        for cell, original in zip(twin.cells, self.cells, strict=True):
            cell.folds = list(original.folds)
        return twin

    def __getitem__(self, place: tuple[int | str, int | str]) -> Cell:
        return self.rows[self.row_of(place[0])][_find(place[1], [c.name for c in self.columns], "data set")]

    def row_of(self, method: int | str) -> int:
        """From a row's index or title, or from a method's name if only one row has that method."""
        rows = [row for row, entry in enumerate(self.entries) if method in entry.method_names]
        return (
            rows[0]
            if len(rows) == 1 and method not in self.row_names
            else _find(method, self.row_names, "method")
        )


def _find(wanted: int | str, names: list[str], kind: str) -> int:
    if wanted in names:
        return names.index(str(wanted))
    if isinstance(wanted, int) and 0 <= wanted < len(names):
        return wanted
    raise MimnError(f"{wanted!r} does not name one {kind} of this comparison. They are: {'; '.join(names)}.")
