"""From the named arrays of a .mat, .npz or HDF5 file to a data set."""

import re

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.questions import NoBags, listed, quoted
from mimn_engine.data.readers.cell_arrays import bags_from_cells
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.rows import as_floats, dataset_from_rows
from mimn_engine.errors import MimnError

# What each kind of array may be called, in lower case and without signs; earlier names are preferred.
NAMES = {
    "features": "features feats feature embeddings instances x data d bags",
    "bag_ids": "bagids bagid milbag bagidx bagindex bagnames bag bags ids",
    "sizes": "bagsizes sizes",
    "labels": "baglabels baglabel labels label y l classes class targets target",
    "truth": "instancelabels instancelabel truth",
    "groups": "groups patients patientids",
    "instance_ids": "instanceids",
    "coordinates": "coords coordinates",
    "feature_names": "featurenames",
    "class_names": "classnames",
    "positive_class": "positiveclass",
}
_FEWEST_ROWS_OF_A_TABLE = 4


def by_kind(names: list[str]) -> dict[str, str]:
    """For each kind of array in `NAMES` that is among these, its name."""
    keys = {re.sub(r"[\W_]+", "", name.rpartition("/")[2].casefold()): name for name in reversed(names)}
    found: dict[str, str] = {}
    for kind, spellings in NAMES.items():
        if key := next((key for key in spellings.split() if key in keys), None):
            found[kind] = keys.pop(key)
    return found


def dataset_from_arrays(arrays: dict[str, np.ndarray], reading: Reading, name: str = "1") -> Dataset:
    """An object array stands for a cell array of bags. A lone matrix is a table, or else one bag."""
    names = by_kind(list(arrays))
    for key in names.values():
        leaf = key.rpartition("/")[2]
        if len(twins := [other for other in arrays if other.rpartition("/")[2] == leaf]) > 1:
            raise MimnError(
                f"There are several data sets in it ({listed(twins)}). Save each to its own file."
            )
    if "features" not in names:
        matrices = [key for key, array in arrays.items() if key not in names.values() and _holds_bags(array)]
        if len(matrices) != 1:
            raise MimnError(
                f"No array clearly holds the features among {listed(map(quoted, arrays)) or 'none'}. "
                "Save them as `features` (one row per instance), with `bag_ids` and `labels`."
            )
        names["features"] = matrices[0]
    known = {kind: arrays[key] for kind, key in names.items()}
    features = known.pop("features")
    if features.dtype == object:
        features = _unpack_cells(features, known, reading)
    elif features.ndim == 3 and len(features) > 1:
        known["sizes"] = np.full(len(features), features.shape[1])
    if features.ndim == 3:
        features = features.reshape(-1, features.shape[2])
    if features.ndim != 2 or features.dtype.kind not in "fiub" or not features.size:
        raise MimnError(
            f"{quoted(names['features'])} must be a matrix of real numbers, one row per instance."
        )
    if "sizes" in known or "bag_ids" in known:
        return dataset_from_rows(features, known, reading)
    if np.size(known.get("labels", ())) > 1:
        raise MimnError("No array groups the rows into bags. Add `bag_ids`, with one id for each row.")
    if not known and (table := _as_table(features, reading)):
        return table
    known |= {"sizes": np.array([len(features)]), "bag_ids": np.array([name])}
    return dataset_from_rows(features, known, reading)


def _holds_bags(array: np.ndarray) -> bool:
    return array.dtype == object or (array.dtype.kind in "fiub" and np.squeeze(array).ndim >= 2)


def _unpack_cells(cells: np.ndarray, known: dict[str, np.ndarray], reading: Reading) -> np.ndarray:
    bags, found = bags_from_cells(cells, reading)
    known |= {**found, **known, "sizes": bags.sizes}
    return bags.instances


def _as_table(matrix: np.ndarray, reading: Reading) -> Dataset | None:
    """A matrix may carry its bags and labels as columns of whole numbers."""
    edges = matrix[:, [0, 1, -2, -1]] if matrix.shape[1] > 1 else matrix
    has_ids = len(matrix) >= _FEWEST_ROWS_OF_A_TABLE and (edges == edges.round()).all(axis=0).any()
    if not (has_ids or reading.options.roles or reading.options.bag_column is not None):
        return None
    from mimn_engine.data.readers.tables.assembly import dataset_from_table
    from mimn_engine.data.readers.tables.table import Table  # pandas is slow to import

    try:
        return dataset_from_table(Table.of_numbers(as_floats(matrix)), reading)
    except NoBags:
        reading.notices.append("No column groups the rows, so they are all one bag.")
        return None
