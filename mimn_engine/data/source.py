"""Where a data set comes from, as plain data that can be saved and opened again."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.options import checked_options
from mimn_engine.errors import MimnError
from mimn_engine.schema import saved


@saved("source")
@dataclass(frozen=True)
class Source:
    """A generator's name with its settings, or a path with the options of `load`."""

    location: str
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def is_generated(self) -> bool:
        return self.location in GENERATORS

    def open(self, features: Iterable[str] = ()) -> Dataset:
        """Columns that are among a trained model's `features` get no other role."""
        if self.is_generated:
            return GENERATORS[self.location].make(**self.options)
        from mimn_engine.data.loading import read  # pandas is slow to import
        from mimn_engine.data.readers.reading import Reading

        return read(self.location, Reading(checked_options(self.options), model_features=frozenset(features)))


Opened = tuple[Source | None, Dataset]
Data = Dataset | Source | Opened | str | os.PathLike[str]


def open_data(data: object) -> Opened:
    if isinstance(data, tuple) and isinstance(data[-1], Dataset):
        return data
    if isinstance(data, Dataset):
        return None, data.checked()
    if not isinstance(data, Source | str | os.PathLike):
        raise MimnError(
            f"A data set is a Dataset, a path or a generator's name; got a {type(data).__name__}."
        )
    source = data if isinstance(data, Source) else Source(os.fspath(data))
    return source, source.open()
