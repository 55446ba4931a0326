"""What a bag's label is: a class, a set of labels or a number."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from mimn_engine.errors import MimnError
from mimn_engine.results import Kind
from mimn_engine.schema import saved


@saved("target")
@dataclass(frozen=True)
class Target:
    """The kind of a data set's labels, with their names.

    Attributes
    ----------
    kind
        "classes": each bag has one index into `names`; of two classes, 1 is the positive one.
        "label sets": each bag has a row of 0 and 1, with a column for each of `names`.
        "numbers": each bag has one float, and `names` holds the name of that quantity.
        "none": the bags are unlabelled, and there are no names.
    """

    kind: Kind
    names: tuple[str, ...]

    @classmethod
    def classes(cls, names: Iterable[Any] = ("negative", "positive")) -> "Target":
        return cls("classes", tuple(map(str, names)))

    @classmethod
    def label_sets(cls, names: Iterable[Any]) -> "Target":
        return cls("label sets", tuple(map(str, names)))

    @classmethod
    def numbers(cls, name: str = "value") -> "Target":
        return cls("numbers", (name,))

    @classmethod
    def of_labels(cls, labels: Any) -> "Target":
        """The target of nameless labels: label sets for a matrix, numbers for fractions, else classes."""
        values = np.asarray(labels)
        if values.ndim == 2 and values.shape[1] > 1:
            return cls.label_sets(f"label {k + 1}" for k in range(values.shape[1]))
        return cls.numbers() if values.dtype.kind == "f" and (values % 1 > 0).any() else cls.classes()

    @property
    def is_classes(self) -> bool:
        return self.kind == "classes"

    @property
    def is_two_classes(self) -> bool:
        return self.is_classes and len(self.names) == 2

    @property
    def is_many_classes(self) -> bool:
        """Whether there are more than two classes."""
        return self.is_classes and len(self.names) > 2

    @property
    def is_label_sets(self) -> bool:
        return self.kind == "label sets"

    @property
    def is_numbers(self) -> bool:
        return self.kind == "numbers"

    @property
    def class_names(self) -> tuple[str, ...]:
        """The names of the classes, or of the labels that a set may hold. Numbers have none."""
        return () if self.is_numbers else self.names

    def named(self, labels: np.ndarray) -> list[Any]:
        """Each bag's label as users know it: a class's name, a tuple of names, or a number."""
        if self.is_label_sets:
            return [tuple(compress(self.names, row)) for row in labels.tolist()]
        return labels.tolist() if self.is_numbers else [self.names[label] for label in labels.tolist()]

    def checked_labels(self, labels: np.ndarray, n_bags: int) -> np.ndarray:
        """The labels of so many bags in the type that this kind has, if they are of this kind."""
        count = len(self.names)
        if self.is_numbers:
            if labels.shape == (n_bags,) and labels.dtype.kind in "biuf" and np.isfinite(labels).all():
                return labels.astype(np.float64, copy=False)
            raise MimnError("A Dataset of numbers needs one finite number per bag.")
        if self.is_label_sets:
            if labels.shape == (n_bags, count) and np.isin(labels, (0, 1)).all():
                return labels.astype(np.int64, copy=False)
            raise MimnError(
                f"A Dataset of label sets needs a matrix of {n_bags:,} bags × {count} of 0 and 1."
            )
        if labels.shape == (n_bags,) and np.isin(labels, range(count)).all():
            return labels.astype(np.int64, copy=False)
        raise MimnError(
            f"A Dataset needs one label per bag, from 0 to {count - 1}: an index into its class_names. "
            "For numbers, give target=Target.numbers()."
        )


NO_TARGET = Target("none", ())
