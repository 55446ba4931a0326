"""What stands in for the data of a recorded run, where that has gone or changed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.errors import MimnError


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AbsentData(Dataset):
    """It has the bags' names and labels, so that results can be read. Nothing can be trained on it."""

    recorded_checksum: str
    reason: str

    @classmethod
    def of(cls, name: str, bags: dict[str, Any], checksum: str, reason: str) -> "AbsentData":
        count = len(bags["ids"])
        return cls(
            Bags.from_sizes(np.arange(count, dtype=float)[:, None], np.ones(count, np.int64)),
            np.array(bags["labels"] or [0] * count, np.int64).reshape(count),
            list(map(str, bags["ids"])),
            tuple(map(str, bags["class_names"])),
            name,
            notices=(reason,),
            recorded_checksum=checksum,
            reason=reason,
        )

    def subset(self, chosen: np.ndarray) -> Dataset:
        raise MimnError(self.reason)

    def checksum(self) -> str:
        return self.recorded_checksum
