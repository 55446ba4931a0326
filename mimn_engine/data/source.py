"""Where a data set comes from, as plain data that can be saved and opened again."""

from dataclasses import dataclass, field
from typing import Any

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators import GENERATORS
from mimn_engine.storage import storable


@storable
@dataclass(frozen=True)
class Source:
    """A generator's name with its settings, or a path with the options of `load`."""

    location: str
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def is_generated(self) -> bool:
        return self.location in GENERATORS

    def open(self) -> Dataset:
        if self.is_generated:
            return GENERATORS[self.location].make(**self.options)
        from mimn_engine.data.loading import load  # pandas is slow to import

        return load(self.location, **self.options)
