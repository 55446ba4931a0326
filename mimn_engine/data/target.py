"""What a bag's label is: a class, a set of labels or a number."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from mimn_engine.schema import saved

Kind = Literal["classes", "label sets", "numbers", "none"]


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


NO_TARGET = Target("none", ())
