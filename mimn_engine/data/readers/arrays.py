"""From the named arrays of a .mat, .npz or HDF5 file to a data set."""

import re

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.classes import natural_order
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.questions import NoBags, listed, quoted
from mimn_engine.data.readers.array_parts import in_parts, joined_parts, split_by_indices
from mimn_engine.data.readers.bag_facts.given_split import PART_WORDS
from mimn_engine.data.readers.cell_arrays import bags_from_cells
from mimn_engine.data.readers.padding import padding_of, without_rows
from mimn_engine.data.readers.patch_sizes import SIZE_FIELDS, stated_patch_size
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.rows import as_floats, dataset_from_rows
from mimn_engine.errors import MimnError

# What each kind of array may be called, in lower case and without signs; earlier names are preferred.
NAMES = {
    "features": "features feats feature embeddings instances x data d bags",
    "bag_ids": "bagids bagid milbag bagidx bagindex bagnames bag bags ids",
    "sizes": "bagsizes sizes baglengths lengths",
    "mask": "mask masks",
    "labels": "baglabels baglabel labels label y l classes class targets target",
    "truth": "instancelabels instancelabel truth",
    "groups": "groups patients patientids",
    "split": "split splits fold folds",
    "instance_ids": "instanceids",
    "coordinates": "coords coordinates",
    "patch_sizes": "patchsizes",
    "feature_names": "featurenames",
    "class_names": "classnames classname labelnames",
    "target_kind": "targetkind",
    "positive_class": "positiveclass",
    "kept_features": "keptfeatures",
}
_FOR_ALL_PARTS = ("feature_names", "class_names", "positive_class", "target_kind")
_OF_NO_ROWS = (*_FOR_ALL_PARTS, "kept_features")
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
    named = in_parts(arrays, lambda rest: bool(by_kind([rest])))
    plain = named.get("", {})
    parts = {part: each for part, each in named.items() if part and any(map(_holds_bags, each.values()))}
    unused = plain
    if parts and "train" not in parts and any(map(_holds_bags, plain.values())):
        parts["train"], unused = plain | named.get("train", {}), {}
    if len(parts) < 2:
        dataset = _one_part(arrays, reading, name)
        if split := split_by_indices(named, len(dataset.bags)):
            reading.found.facts["indices"] = split
        return dataset
    _note_unused(unused, reading)
    shared = {key: plain[key] for kind, key in by_kind(list(plain)).items() if kind in _FOR_ALL_PARTS}
    read = {}
    for part in filter(parts.__contains__, PART_WORDS):
        reading.found.facts = {}
        read[part] = _one_part(shared | parts[part], reading, name), reading.found.facts
    return joined_parts(read, reading)


def _note_unused(arrays: dict[str, np.ndarray], reading: Reading) -> None:
    if unused := [key for key, array in arrays.items() if _holds_bags(array)]:
        reading.note(f"Not used, though they may hold bags: {listed(map(quoted, unused))}.")


def _one_part(arrays: dict[str, np.ndarray], reading: Reading, name: str) -> Dataset:
    names = by_kind(list(arrays))
    if "bag_ids" in names and _holds_bags(arrays[names["bag_ids"]]):
        names["features"] = names.pop("bag_ids")  # `bags` may name either, and is surer than `X` or `data`
    for key in names.values():
        leaf = key.rpartition("/")[2]
        if len(twins := [other for other in arrays if other.rpartition("/")[2] == leaf]) > 1:
            raise MimnError(
                f"There are several data sets in it ({listed(twins)}). Save each to its own file."
            )
    if "features" not in names:
        matrices = [key for key, array in arrays.items() if key not in names.values() and _holds_bags(array)]
        if _are_bags(matrices, arrays):
            names |= {"features": "features", "bag_ids": "bag_ids"}
            arrays = _as_cells(matrices, arrays)
        elif len(matrices) == 1:
            names["features"] = matrices[0]
        else:
            raise MimnError(
                f"No array clearly holds the features among {listed(map(quoted, arrays)) or 'none'}. "
                "Save them as `features` (one row per instance), with `bag_ids` and `labels`."
            )
    known = {kind: arrays[key] for kind, key in names.items()}
    features, is_cube = known.pop("features"), False
    known.pop("mask", None)
    spare = {key: array for key, array in arrays.items() if key not in names.values()}
    if "coordinates" in known and (size := stated_patch_size(spare)) is not None:
        known.setdefault("patch_sizes", np.array([size]))
        spare = {key: array for key, array in spare.items() if key not in SIZE_FIELDS}
    sizes = None  # of the bags as they are stored, where they may be padded
    if features.dtype == object:
        features = _unpack_cells(features, known, reading)
        for key in spare:
            if re.fullmatch(r"(.*[/_])?names?", key) and spare[key].size == len(known["sizes"]):
                known.setdefault("bag_ids", spare[key])
        sizes = known["sizes"] if known["sizes"].all() else None
    elif features.ndim == 3 and features.size:
        sizes, is_cube = np.full(len(features), features.shape[1]), True
        features = features.reshape(-1, features.shape[2])
        if len(sizes) == 1 and _has_several_bags(known, len(features)):  # a flat matrix, as a batch of one
            sizes, is_cube = None, False
        else:
            known["sizes"] = sizes
    if features.ndim != 2 or features.dtype.kind not in "fiub" or not features.size:
        raise MimnError(
            f"{quoted(names['features'])} must be a matrix of real numbers, one row per instance."
        )
    if is_cube and len(known["sizes"]) == 1:
        known.setdefault("bag_ids", np.array([name]))
    if not {"sizes", "bag_ids"} & known.keys() and np.size(known.get("groups", ())) == len(features) > 1:
        known["bag_ids"] = known.pop("groups")  # as scikit-learn calls them
    if not {"sizes", "bag_ids"} & known.keys():
        may_group = not known and any(_repeats(array, len(features)) for array in spare.values())
        has_mask = any(array.dtype == bool and array.size == len(features) for array in spare.values())
        if (may_group and not has_mask) or np.size(known.get("labels", ())) > 1:
            raise MimnError(
                "No array is named as the rows' bags. Save one as `bag_ids`, with an id for each row."
            )
        if not (known or has_mask or "mask" in names) and (table := _as_table(features, reading)):
            _note_unused(spare, reading)
            return table
        known |= {"sizes": np.array([len(features)]), "bag_ids": np.array([name])}
    if (sizes := _stored_sizes(known, len(features)) if sizes is None else sizes) is not None:
        stating = {names[kind]: arrays[names[kind]] for kind in ("sizes", "mask") if kind in names}
        padding, told_by = padding_of(
            Bags.from_sizes(features, sizes), stating | spare, names, reading, is_cube
        )
        spare = {key: without_rows(array, padding) for key, array in spare.items() if key != told_by}
        known = _without_padding(known, sizes, padding)
        features = features[~padding] if padding.any() else features
    _note_unused(spare, reading)
    if "labels" not in known:
        _find_labels(spare, known, reading)
    spare = {key: array for key, array in spare.items() if array is not known.get("labels")}
    return dataset_from_rows(features, known, reading, spare)


def _holds_bags(array: np.ndarray) -> bool:
    if array.dtype == object:  # unless its cells are names or single numbers
        return any(np.size(cell) > 1 and np.asarray(cell).dtype.kind in "fiub" for cell in array.flat)
    return array.dtype.kind in "fiub" and np.squeeze(array).ndim >= 2


def _are_bags(keys: list[str], arrays: dict[str, np.ndarray]) -> bool:
    """Whether each of these matrices is a bag, as `np.savez(path, *bags)` writes them."""
    alike = len({arrays[key].shape[1:] for key in keys}) == 1 and arrays[keys[0]].ndim == 2
    return len(keys) > 3 and alike


def _as_cells(matrices: list[str], arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    shape = arrays[matrices[0]].shape[1:]
    keys = sorted((key for key in arrays if arrays[key].shape[1:] == shape), key=natural_order)
    rest = {key: array for key, array in arrays.items() if key not in keys}
    cells = np.fromiter((arrays[key] for key in keys), object)
    return rest | {"features": cells, "bag_ids": np.array(keys)}


def _has_several_bags(known: dict[str, np.ndarray], n_rows: int) -> bool:
    return np.size(known.get("sizes", ())) > 1 or np.size(known.get("bag_ids", ())) == n_rows > 1


def _stored_sizes(known: dict[str, np.ndarray], n_rows: int) -> np.ndarray | None:
    """The bags' sizes in a matrix that may be padded; None if its sizes leave no room for that."""
    if (sizes := known.get("sizes")) is not None:
        is_one_bag = sizes.size == 1 and sizes.dtype.kind in "fiu" and sizes.item() <= n_rows
        return np.array([n_rows]) if is_one_bag else None
    ids = known["bag_ids"].ravel()
    if len(ids) != n_rows or ids.dtype.kind not in "fiubUS":
        return None
    starts = np.flatnonzero(np.r_[True, ids[1:] != ids[:-1]])
    return np.diff(starts, append=n_rows) if len(starts) == len(np.unique(ids)) else None


def _without_padding(
    known: dict[str, np.ndarray], sizes: np.ndarray, padding: np.ndarray
) -> dict[str, np.ndarray]:
    kept = {
        kind: array if kind in _OF_NO_ROWS else without_rows(array, padding) for kind, array in known.items()
    }
    if "sizes" in known:
        kept["sizes"] = np.add.reduceat(~padding, np.cumsum(sizes) - sizes, dtype=np.int64)
    return kept


def _repeats(array: np.ndarray, length: int) -> bool:
    """Whether it could be this many ids or labels."""
    return array.size == length and array.dtype.kind in "fiubUS" and 1 < len(np.unique(array)) <= length / 2


def _find_labels(spare: dict[str, np.ndarray], known: dict[str, np.ndarray], reading: Reading) -> None:
    """Labels under a longer name, such as `train_labels`; any other name may be anything."""
    named = [key for key in spare if re.search(r"(?i)(?<![a-z])(y|labels?|targets?)$", key)]
    if len(named) == 1:
        known["labels"] = spare[named[0]]
        reading.note(f"The labels come from {quoted(named[0])}.")
    elif spare and reading.options.labels is None:
        reading.note(f"No array is called `labels`. There are {listed(map(quoted, spare))}.")


def _unpack_cells(cells: np.ndarray, known: dict[str, np.ndarray], reading: Reading) -> np.ndarray:
    bags, found = bags_from_cells(cells, reading, known.get("labels"))
    known |= {**found, **known, "sizes": bags.sizes}
    return bags.instances


def _as_table(matrix: np.ndarray, reading: Reading) -> Dataset | None:
    """A matrix may carry its bags and labels as columns of whole numbers."""
    edges = matrix[:, [0, 1, -2, -1]] if matrix.shape[1] > 1 else matrix
    has_ids = len(matrix) >= _FEWEST_ROWS_OF_A_TABLE and (edges == edges.round()).all(axis=0).any()
    if not (has_ids or reading.options.roles or reading.options.bag_column is not None):
        return None
    from mimn_engine.data.readers.tables.assembly import dataset_from_table
    from mimn_engine.data.readers.tables.table import RawTable  # pandas is slow to import

    try:
        return dataset_from_table(RawTable.of_numbers(as_floats(matrix)), reading)
    except NoBags:
        reading.note("No column groups the rows, so they are all one bag.")
        return None
