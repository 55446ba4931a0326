"""Methods against data sets, on shared folds."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from mimn_engine.data.source import Data, open_data
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.cells import Cell, columns_of
from mimn_engine.evaluation.estimator_entry import as_entry
from mimn_engine.evaluation.exports import check_suffix, export, export_predictions
from mimn_engine.evaluation.instance_export import export_instance_predictions
from mimn_engine.evaluation.journal import Journal
from mimn_engine.evaluation.per_label import split_by_label
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.evaluation.rank_export import export_ranks
from mimn_engine.evaluation.results import Results, common_target
from mimn_engine.evaluation.separate_test import with_test_set
from mimn_engine.evaluation.table import ResultTable
from mimn_engine.evaluation.tasks import Task
from mimn_engine.evaluation.workers import start_workers
from mimn_engine.parameters import check_settings, parameters_of
from mimn_engine.progress import report


class Comparison(Results):
    """The table of an experiment, which `steps` fills in.

    `comparison["Markov network", "musk1"]` and `comparison[0, 0]` give a `Cell`.
    """

    @classmethod
    def of(
        cls,
        datasets: Data | Sequence[Data] | Mapping[str, Data],
        methods: Any,
        protocol: Protocol | None = None,
        test: Data | None = None,
    ) -> "Comparison":
        """A comparison that has not run yet. The arguments are those of `compare`."""
        for each in _listed(methods):
            as_entry(each)  # a wrong setting should not wait for a large file
        opened = [open_data(each) for each in _listed(datasets)]
        target = common_target(dataset for _, dataset in opened)
        entries = [as_entry(each, target) for each in _listed(methods)]
        if isinstance(methods, Mapping):
            entries = [replace(entry, name=str(name)) for entry, name in zip(entries, methods, strict=True)]
        if test is not None:
            opened = [with_test_set(each, test) for each in opened]
        names = (
            list(map(str, datasets)) if isinstance(datasets, Mapping) else [each.name for _, each in opened]
        )
        return cls(columns_of(list(zip(names, opened, strict=True)), protocol or Protocol()), entries)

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
            Task((number, index), cell.entry.catalogued, self.columns.index(cell.column), split,
                 cell.trainer)
            for number, cell in enumerate(cells)
            for index, split in enumerate(cell.column.splits)
            if cell.folds[index] is None and not cell.error
        )  # fmt: skip
        total = sum(len(cell.folds) for cell in cells)
        left = {cell: len(cell.folds) - cell.n_done for cell in cells}
        report(1 - sum(left.values()) / total)
        datasets = [column.grouped for column in self.columns]
        with start_workers(datasets, n_jobs, scheduler, isolated, reuse) as workers:
            slow = {
                cell: count * cell.entry.seconds(cell.column.grouped.bags, cell.column.splits[0])
                for cell, count in left.items()
                if count and not cell.error
            }
            if any(slow.values()):
                slowest = max(slow, key=slow.__getitem__)
                job = f"This comparison, above all {slowest.name} on {slowest.column.name},"
                workers.confirm_if_long(job, sum(slow.values()))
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
        self,
        measure: str | None = None,
        baseline: int | str | None = 0,
        spread: str = "folds",
        per_label: bool = False,
    ) -> ResultTable:
        """One measure for every cell, tested against the baseline row. Print it, or export it.

        `per_label` gives each label of label sets a column, in place of the mean over them.
        """
        return ResultTable(split_by_label(self) if per_label else self, measure, baseline, spread)

    def export(self, path: str | Path, **table: Any) -> None:
        """Write .csv, .md, .tex or .json; `table` takes the arguments of `table`."""
        is_whole_run = check_suffix(path) == ".json"
        export(self.table() if is_whole_run else self.table(**table), path)

    def export_ranks(self, path: str | Path, measure: str | None = None) -> None:
        """Write the critical-difference plot as .png, .svg or .pdf, or the ranks and their tests as .csv."""
        export_ranks(self.table(measure), path)

    def export_predictions(self, path: str | Path) -> None:
        """Write as CSV what each method said of each bag, in the folds that did not train on it."""
        export_predictions(self.table(), path)

    def export_instance_predictions(self, path: str | Path) -> None:
        """Likewise for each instance, from the methods that label them."""
        export_instance_predictions(self.table(), path)

    def __repr__(self) -> str:
        return repr(self.table())


def compare(
    datasets: Data | Sequence[Data] | Mapping[str, Data],
    methods: Any,
    protocol: Protocol | None = None,
    *,
    test: Data | None = None,
    n_jobs: int = 1,
    scheduler: str | None = None,
    resume: str | Path | None = None,
    **protocol_settings: Any,
) -> Comparison:
    """Run every method on every data set.

    A data set is a `Dataset`, a path, or a generator's or benchmark's name. Its own test part or folds are
    followed, and `test` is a separate test set. A method is a name, a text such as
    "mimn:potential=rmimn,tune", an `Entry`, or any scikit-learn estimator or pipeline whose samples are
    bags. A dict of data sets or of methods names them. `resume` names a folder that keeps finished folds,
    which the same call then does not run again. Other keywords are the fields of `Protocol`.

    Returns
    -------
    The finished `Comparison`: `table()` prints it, `[method, data]` is a cell, and `export` writes it.

    >>> result = compare("gaussian", ["mimn", "mean-lda"], folds=3)
    >>> result["mimn", 0].estimate("accuracy").mean > 0.9
    True
    """
    check_settings(parameters_of(Protocol), protocol_settings, "compare")
    if protocol is not None and protocol_settings:
        raise MimnError("Give a Protocol or its settings, not both.")
    if protocol is not None and not isinstance(protocol, Protocol):
        raise MimnError(
            f"protocol must be a Protocol, such as Protocol('holdout', repeats=5); got {protocol!r}."
        )
    return Comparison.of(datasets, methods, protocol or Protocol(**protocol_settings), test).run(
        n_jobs, scheduler, resume
    )


def _listed(given: Any) -> list[Any]:
    if isinstance(given, Mapping):
        return list(given.values())
    return list(given) if isinstance(given, list | tuple) else [given]
