"""A comparison's out-of-fold predictions for single instances, as one table."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mimn_engine.errors import MimnError
from mimn_engine.evaluation.absent import AbsentData
from mimn_engine.evaluation.cells import Cell
from mimn_engine.evaluation.exports import marks_column
from mimn_engine.evaluation.table import ResultTable
from mimn_engine.evaluation.tasks import Task, run_task
from mimn_engine.predictions import Columns, instance_table
from mimn_engine.results import Prediction


def export_instance_predictions(table: ResultTable, path: str | Path) -> None:
    """A row for each method that labels instances and each instance that a fold tested.

    Folds that were resumed or read from a file are fitted again, since no file keeps their instances.
    """
    from mimn_engine.data.writing import write_csv  # pandas is slow to import

    parts = [part for cell in table.comparison.cells for part in _tables(cell)]
    if not parts:
        raise MimnError("There are no instance predictions to write. Run a method that labels instances.")
    names = dict.fromkeys(name for part in parts for name in part)
    write_csv(path, {name: np.concatenate([_column(part, name) for part in parts]) for name in names})


def _column(part: Columns, name: str) -> np.ndarray:
    return part[name] if name in part else np.full(len(part["bag"]), None)


def _tables(cell: Cell) -> Iterator[Columns]:
    dataset, plan = cell.column.dataset, cell.column.plan
    for index, test, prediction in cell.predictions():
        if (instances := _instances(cell, index)) is None:
            return
        found = Prediction(prediction.decision, *instances, kind=prediction.kind)
        columns = instance_table(dataset.subset(test), found, dataset.class_names, np.zeros(len(test), bool))
        repeat = index // plan.per_repeat + 1
        about = {"data": cell.column.name, "method": cell.name, "repeat": repeat, "fold": plan.names[index]}
        about |= marks_column(cell, index)
        yield {name: np.full(len(instances[0]), value, object) for name, value in about.items()} | columns


def _instances(cell: Cell, index: int) -> tuple[np.ndarray, np.ndarray | None] | None:
    fold, method = cell.folds[index], cell.entry.catalogued
    assert fold is not None
    if fold.instances is not None or method is None or not method.labels_instances:
        return fold.instances
    if isinstance(dataset := cell.column.dataset, AbsentData):
        raise MimnError(f"{dataset.reason} Instance predictions need the data.")
    again = run_task(
        cell.column.grouped, Task((0, index), method, 0, cell.column.splits[index], cell.trainer)
    )
    if again.error or not np.allclose(again.decision, fold.decision, rtol=1e-3, atol=1e-4):
        raise MimnError(
            f"{cell.name} no longer gives its recorded results on {cell.column.name}, so its instance "
            "predictions would not be theirs. Run the comparison afresh."
        )
    return again.instances
