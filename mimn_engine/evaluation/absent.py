"""What stands in for the data or a method of a recorded run, where that has gone or changed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.estimator_entry import EstimatorEntry
from mimn_engine.evaluation.recorded_marks import RecordedMarks, marks_per_bag


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AbsentData(Dataset):
    """It has the bags' names and labels, so that results can be read. Nothing can be trained on it."""

    recorded_checksum: str
    recorded_marks: RecordedMarks
    reason: str

    @classmethod
    def of(
        cls, name: str, bags: dict[str, Any], checksum: str, marks: RecordedMarks, reason: str
    ) -> "AbsentData":
        count, labels = len(bags["ids"]), bags["labels"]
        target = Target(bags.get("target_kind", "classes"), tuple(map(str, bags["class_names"])))
        if labels is None:
            target, labels = Target.classes(), [0] * count
        return cls(
            Bags.from_sizes(np.arange(count, dtype=float)[:, None], np.ones(count, np.int64)),
            target.checked_labels(np.array(labels), count),
            list(map(str, bags["ids"])),
            target,
            name,
            notices=(reason,),
            recorded_checksum=checksum,
            recorded_marks=marks,
            reason=reason,
        )

    @property
    def marks_per_bag(self) -> np.ndarray:
        return marks_per_bag(self.recorded_marks, len(self.bags))

    def subset(self, chosen: np.ndarray) -> Dataset:
        raise MimnError(self.reason)

    def checksum(self) -> str:
        return self.recorded_checksum


@dataclass(frozen=True, kw_only=True)
class AbsentEntry(Entry):
    """A row whose code is not here. It describes itself as it was recorded, and cannot be trained."""

    recorded: dict[str, Any]  # as `as_dict` gave it
    reason: str
    took_marks: bool = False

    refittable = False

    def __post_init__(self) -> None:
        """There is no method to check its settings against."""

    @property
    def catalogued(self) -> None:
        return None

    @property
    def learns_from_marks(self) -> bool:
        return self.took_marks

    @property
    def title(self) -> str:
        return self.name or self.method

    @property
    def grid(self) -> dict[str, tuple[Any, ...]]:
        tried = self.recorded["tune"]["parameters"] if self.tune else {}
        return {name: tuple(values) for name, values in tried.items()}

    def train(self, data: Dataset, random_state: int) -> tuple[Any, dict[str, Any]]:
        raise MimnError(self.reason)

    def as_dict(self, random_state: int) -> dict[str, Any]:
        return self.recorded

    def as_text(self) -> str:
        is_estimator = self.recorded["kind"] == EstimatorEntry.kind
        return str(self.settings["estimator"]) if is_estimator else super().as_text()
