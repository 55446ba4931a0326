"""Methods against data sets, on shared folds."""

import os
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import distinct
from mimn_engine.data.source import Source, open_data
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.cells import Cell, Column
from mimn_engine.evaluation.entries import Entry, as_entry
from mimn_engine.evaluation.journal import Journal
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.evaluation.workers import Task, start_workers
from mimn_engine.parameters import check_settings, parameters_of
from mimn_engine.progress import report

if TYPE_CHECKING:
    from mimn_engine.evaluation.presets import Preset
    from mimn_engine.evaluation.table import Table

Opened = tuple[Source | None, Dataset]
Data = Dataset | Source | Opened | str | os.PathLike[str]


class Comparison:
    """The table of an experiment, which `steps` fills in. Another thread may read it meanwhile.

    `comparison["Markov network", "musk1"]` and `comparison[0, 0]` give a `Cell`.
    """

    def __init__(
        self, columns: Sequence[Column], entries: Sequence[Entry], preset: "Preset | None" = None
    ) -> None:
        if not (columns and entries):
            raise MimnError("A comparison needs at least one data set and one method.")
        if all(column.error for column in columns):
            raise MimnError(columns[0].error)
        self.columns, self.entries, self.preset = list(columns), list(entries), preset
        self.protocol = columns[0].protocol
        self.row_names = distinct([entry.title for entry in entries])
        self.rows = [
            [preset.cell(column, entry, name) if preset else Cell(column, entry, name) for column in columns]
            for entry, name in zip(entries, self.row_names, strict=True)
        ]

    @classmethod
    def of(
        cls,
        datasets: Data | Sequence[Data] | Mapping[str, Data],
        methods: Any,
        protocol: Protocol | None = None,
    ) -> "Comparison":
        """A comparison that has not run yet. The arguments are those of `compare`."""
        entries = [as_entry(each) for each in _listed(methods)]
        opened = [open_data(each) for each in _listed(datasets)]
        names = (
            list(map(str, datasets)) if isinstance(datasets, Mapping) else [each.name for _, each in opened]
        )
        return cls(columns_of(list(zip(names, opened, strict=True)), protocol or Protocol()), entries)

    @property
    def cells(self) -> list[Cell]:
        """In the order in which they run: data set by data set."""
        return [cell for column in zip(*self.rows, strict=True) for cell in column]

    @property
    def finished(self) -> bool:
        return all(cell.complete or cell.error for cell in self.cells)

    def __getitem__(self, place: tuple[int | str, int | str]) -> Cell:
        return self.rows[self.row_of(place[0])][_find(place[1], [c.name for c in self.columns], "data set")]

    def row_of(self, method: int | str) -> int:
        """From a row's index or title, or from a method's name if only one row has that method."""
        rows = [row for row, entry in enumerate(self.entries) if entry.method == method]
        return (
            rows[0]
            if len(rows) == 1 and method not in self.row_names
            else _find(method, self.row_names, "method")
        )

    def steps(
        self,
        n_jobs: int | None = 1,
        scheduler: str | None = None,
        journal: Journal | None = None,
        isolated: bool = False,
    ) -> Generator[tuple[Cell, int], None, None]:
        """Run the missing and failed folds, and yield each one's cell and split as it finishes.

        Closing the generator, or a `Cancelled` from the watcher, ends the workers and keeps what is done.
        """
        cells = self.cells
        for cell in cells:
            cell.folds[:] = [None if fold and fold.error else fold for fold in cell.folds]
            if journal:
                journal.restore(cell)
        # Shared matrices would make later methods look quicker than they are, so only presets ask for them.
        reuse = self.preset is not None and self.preset.shares_distances
        if reuse:
            cells.sort(
                key=lambda cell: (self.columns.index(cell.column), cell.entry.settings.get("metric", ""))
            )
        tasks = (
            Task((number, index), cell.entry.method, self.columns.index(cell.column), split,
                 partial(cell.entry.train, random_state=self.protocol.random_state))
            for number, cell in enumerate(cells)
            for index, split in enumerate(cell.column.splits)
            if cell.folds[index] is None and not cell.error
        )  # fmt: skip
        total = sum(len(cell.folds) for cell in cells)
        left = {cell: len(cell.folds) - cell.n_done for cell in cells}
        report(1 - sum(left.values()) / total)
        datasets = [column.grouped for column in self.columns]
        with start_workers(datasets, n_jobs, scheduler, isolated, reuse) as workers:
            for (number, index), result in workers.run(tasks):
                cell = cells[number]
                cell.folds[index] = result
                if journal:
                    journal.add(cell, index, result)
                left[cell] = 0 if cell.error else left[cell] - 1
                yield cell, index
                report(1 - sum(left.values()) / total, f"{cell.name} on {cell.column.name}")

    def run(
        self, n_jobs: int | None = 1, scheduler: str | None = None, resume: str | Path | None = None
    ) -> "Comparison":
        with closing(self.steps(n_jobs, scheduler, None if resume is None else Journal(resume))) as steps:
            for _ in steps:
                pass
        return self

    def table(
        self, measure: str | None = None, baseline: int | str | None = 0, spread: str = "folds"
    ) -> "Table":
        """One measure for every cell, tested against the baseline row. Print it, or export it."""
        from mimn_engine.evaluation.table import Table

        return Table(self, measure, baseline, spread)

    def export(self, path: str | Path, **table: Any) -> None:
        """Write .csv, .md, .tex or .json; `table` takes the arguments of `table`."""
        from mimn_engine.evaluation.exports import export

        export(self.table(**table), path)

    def __repr__(self) -> str:
        return repr(self.table())


def compare(
    datasets: Data | Sequence[Data] | Mapping[str, Data],
    methods: Any,
    protocol: Protocol | None = None,
    *,
    n_jobs: int = 1,
    scheduler: str | None = None,
    resume: str | Path | None = None,
    **protocol_settings: Any,
) -> Comparison:
    """Run every method on every data set.

    A data set is a `Dataset`, a path or a generator's name. A method is a name, a text such as
    "mimn:potential=rmimn,tune", an `Entry` or an estimator from `make_method`. `resume` names a folder that
    keeps finished folds, which the same call then does not run again.

    >>> print(compare(["clean1.data"], ["mimn", "miles"], folds=10, repeats=5, n_jobs=-1))  # doctest: +SKIP
    """
    check_settings(parameters_of(Protocol), protocol_settings, "compare")
    if protocol is not None and protocol_settings:
        raise MimnError("Give a Protocol or its settings, not both.")
    if protocol is not None and not isinstance(protocol, Protocol):
        raise MimnError(
            f"protocol must be a Protocol, such as Protocol('holdout', repeats=5); got {protocol!r}."
        )
    return Comparison.of(datasets, methods, protocol or Protocol(**protocol_settings)).run(
        n_jobs, scheduler, resume
    )


def columns_of(named: Sequence[tuple[str, Opened]], protocol: Protocol) -> list[Column]:
    names = distinct([name or "Data" for name, _ in named])
    return [
        Column(data, name, protocol, source) for name, (_, (source, data)) in zip(names, named, strict=True)
    ]


def _listed(given: Any) -> list[Any]:
    if isinstance(given, Mapping):
        return list(given.values())
    return list(given) if isinstance(given, list | tuple) else [given]


def _find(wanted: int | str, names: list[str], kind: str) -> int:
    if wanted in names:
        return names.index(str(wanted))
    if isinstance(wanted, int) and 0 <= wanted < len(names):
        return wanted
    raise MimnError(f"{wanted!r} does not name one {kind} of this comparison. They are: {'; '.join(names)}.")
