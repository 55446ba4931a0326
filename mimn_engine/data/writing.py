"""Tables and data sets written for other programs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mimn_engine.storage import atomic_write


def write_csv(path: str | Path, columns: Mapping[str, Sequence | np.ndarray]) -> None:
    with atomic_write(path) as scratch:
        pd.DataFrame(columns).to_csv(scratch, index=False)
