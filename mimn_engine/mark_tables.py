"""Marks as tables under the user's own ids, and marks from the data's own instance labels."""

from pathlib import Path

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.marks import NEEDS_TWO_CLASSES, NO_MARK, NOT_FOR_NUMBERS
from mimn_engine.errors import MimnError
from mimn_engine.methods import METHODS, find_method
from mimn_engine.predictions import instance_keys


def save_marks(data: Dataset, path: str | Path) -> None:
    """Write a CSV with a row for each marked instance, which `load_marks` reads."""
    from mimn_engine.data.readers.second_tables.mark_table import mark_columns  # pandas is slow to import
    from mimn_engine.data.writing import write_csv

    if not data.n_marks:
        raise MimnError("There are no marks to save. Mark an instance first.")
    if Path(path).suffix.lower() != ".csv":
        raise MimnError(f"Marks are saved as CSV, so end {Path(path).name} in .csv.")
    write_csv(path, mark_columns(data, instance_keys(data)))


def load_marks(data: Dataset, path: str | Path) -> Dataset:
    """The data with the marks of a .csv or .xlsx table, in place of any that it had.

    The table has the columns `bag`, `instance` and `mark`. Instances are named as in exported predictions:
    by their ids, or else by their numbers within the bag, or by `x` and `y`, or by `left` and `top`.
    Numbers that could count from 0 or from 1 need the heading `instance_from_0` or `instance_from_1`.
    A mark is 1 or 0, yes or no, or a class's name. An empty cell is no mark.

    Returns
    -------
    A new `Dataset`, whose `marks` has 1, 0 or -1 for each instance.
    """
    from mimn_engine.data.readers.file_errors import errors_named
    from mimn_engine.data.readers.second_tables.mark_table import read_marks  # pandas is slow to import

    _require_two_classes(data)
    path = Path(path).expanduser()
    with errors_named(path.name):
        return data.with_marks(read_marks(path, data, instance_keys(data)))


def marks_from_truth(data: Dataset) -> Dataset:
    """The data with each of its known instance labels as a mark, in place of any marks that it had.

    Returns
    -------
    A new `Dataset`, whose `marks` has 1, 0 or -1 for each instance.
    """
    _require_two_classes(data)
    name = data.name or "The data"
    if data.truth is None or (truth := np.asarray(data.truth)).max() < 0:
        raise MimnError(f"{name} has no instance labels to use as marks. Give a table of marks instead.")
    try:
        return data.with_marks(np.where(truth < 0, NO_MARK, truth > 0))
    except MimnError as error:
        raise MimnError(f"The instance labels of {name} cannot be used as marks. {error}") from error


def require_marks_ability(method: str) -> None:
    if find_method(method).predicts_numbers:
        raise MimnError(NOT_FOR_NUMBERS)
    if not find_method(method).learns_from_marks:
        able = ", ".join(name for name, each in METHODS.items() if each.learns_from_marks)
        raise MimnError(
            f"{method} cannot learn from marked instances. Leave them out, or use one of: {able}."
        )


def _require_two_classes(data: Dataset) -> None:
    data.required_labels()
    if not data.target.is_two_classes:
        raise MimnError(NOT_FOR_NUMBERS if data.target.is_numbers else NEEDS_TWO_CLASSES)
