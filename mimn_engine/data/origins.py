"""Where a data set was read from, so that a run on it can be repeated."""

from typing import Any
from weakref import WeakKeyDictionary

from mimn_engine.data.dataset import Dataset

# A location and options, as in `Source`. Not a field, since a subset or a changed copy has no such origin.
ORIGINS: WeakKeyDictionary[Dataset, tuple[str, dict[str, Any]]] = WeakKeyDictionary()
