"""The instance labels that the user gives a model to learn from. No Qt."""

from dataclasses import dataclass, replace

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.marks import NO_MARK
from mimn_engine.errors import MimnError
from mimn_engine.schema import saved


@saved("marks")
@dataclass(frozen=True, eq=False)
class Marks:
    """Two are equal if they give the same rows the same labels."""

    rows: np.ndarray  # in rising order
    labels: np.ndarray  # for each of them, 1 or 0
    checksum: str = ""  # of the bags that they were made on; empty where those are not in doubt

    @classmethod
    def of(cls, per_instance: np.ndarray | None, checksum: str = "") -> "Marks":
        """From one value for each instance, as in `Dataset.marks`."""
        values = np.empty(0) if per_instance is None else per_instance
        rows = np.flatnonzero(values != NO_MARK)
        return cls(rows, values[rows].astype(np.int8), checksum)

    def __len__(self) -> int:
        return len(self.rows)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Marks)
            and np.array_equal(self.rows, other.rows)
            and np.array_equal(self.labels, other.labels)
        )

    def __hash__(self) -> int:
        return len(self)

    def label_of(self, row: int) -> int:
        """`NO_MARK` where it has none."""
        place = self.rows.searchsorted(row)
        return int(self.labels[place]) if row in self.rows[place : place + 1] else NO_MARK

    def where(self, kept: np.ndarray) -> "Marks":
        return replace(self, rows=self.rows[kept], labels=self.labels[kept])

    def per_instance(self, n_instances: int) -> np.ndarray:
        values = np.full(n_instances, NO_MARK, np.int8)
        values[self.rows] = self.labels
        return values

    def on(self, dataset: Dataset) -> Dataset:
        """The data with these marks in place of any of its own."""
        if not self and dataset.marks is None:
            return dataset
        return replace(dataset, marks=self.per_instance(dataset.bags.n_instances) if self else None)

    def check(self) -> None:
        """Raise `ValueError` if marks that were read from a file make no sense."""
        rows, labels = self.rows, self.labels
        are_lists = (
            rows.ndim == 1 and rows.shape == labels.shape and rows.dtype.kind == labels.dtype.kind == "i"
        )
        if not (are_lists and (np.diff(rows, prepend=-1) > 0).all() and np.isin(labels, (0, 1)).all()):
            raise ValueError("its marks are not labels of instances")

    def check_against(self, dataset: Dataset) -> None:
        if self and self.rows[-1] >= dataset.bags.n_instances:
            raise MimnError("They are of instances that these bags do not have.")
        dataset.with_marks(self.on(dataset).marks)


NO_MARKS = Marks.of(None)
