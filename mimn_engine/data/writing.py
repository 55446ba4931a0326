"""Tables and data sets written for other programs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from mimn_engine.data.classes import meant_positive
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.readers.bag_facts.bag_features import features_of_whole_bags
from mimn_engine.data.readers.bag_facts.near_copies import telling_features
from mimn_engine.data.readers.bag_facts.targets import class_views, guess_kind
from mimn_engine.data.readers.cells import FORMULA
from mimn_engine.data.readers.column_names import FEATURE_PREFIX, hint_of
from mimn_engine.data.readers.facts import Fact
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.outputs import atomic_write
from mimn_engine.progress import in_chunks

_TARGET_KINDS = {
    "classes": ["classes"],
    "numbers": ["numbers"],
    "label sets": ["labels"],
}  # as `load` has them
_CELLS_PER_STEP = 100_000
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n|]|^[#%]')


def write_csv(path: str | Path, columns: Mapping[str, Sequence | np.ndarray]) -> None:
    """Write equally long columns. Numbers keep every digit, and NaN and None leave their cell empty.

    Text that a spreadsheet would run as a formula gets an apostrophe in front, which `load` takes off.
    """
    arrays = [_as_array(values) for values in columns.values()]
    if len({len(array) for array in arrays}) > 1:
        raise ValueError("The columns differ in length.")
    _write_table(path, list(columns), arrays)


def save_dataset(dataset: Dataset, path: str | Path) -> None:
    """Write .csv (one row per instance) or .npz, such that `load` gives the data set back.

    Marks are left to `save_marks`, so that no one who opens the file trains on them unasked.
    """
    writer = {".csv": _save_csv, ".npz": _save_npz}.get(Path(path).suffix.lower())
    if writer is None:
        raise MimnError(f"A data set is saved as .csv or .npz, so end {Path(path).name} in one of those.")
    writer(dataset, path)


def _save_npz(dataset: Dataset, path: str | Path) -> None:
    is_labelled = dataset.labels is not None
    known: dict[str, Any] = {
        "features": dataset.bags.instances,
        "bag_sizes": dataset.bags.sizes,
        "bag_ids": dataset.bag_ids,
        "labels": dataset.labels,
        "class_names": dataset.target.names if is_labelled else None,
        "target_kind": _TARGET_KINDS.get(dataset.target.kind) if is_labelled else None,
        "positive_class": dataset.class_names[1] if is_labelled and dataset.target.is_two_classes else None,
        "feature_names": dataset.feature_names,
        "kept_features": sorted(_suspect_features(dataset)) or None,
        "groups": dataset.groups,
        "split": dataset.split,
        "instance_labels": dataset.truth_or_nan,
        "instance_ids": dataset.instance_ids,
        "coordinates": dataset.coordinates,
        "patch_sizes": dataset.patch_sizes,
    }
    arrays = {name: np.asarray(value) for name, value in known.items() if value is not None}
    plain: dict[str, Any] = {name: a.astype(str) if a.dtype == object else a for name, a in arrays.items()}
    with atomic_write(path, holds_data=True) as scratch, scratch.open("wb") as file:
        np.savez(file, **plain)


def _save_csv(dataset: Dataset, path: str | Path) -> None:
    bags = dataset.bags
    columns: dict[str, Any] = {"bag": bags.spread(np.array(dataset.bag_ids, object))}
    if dataset.labels is not None:
        for heading, values in _label_columns(dataset.target, dataset.labels).items():
            columns[heading] = bags.spread(values)
    if dataset.groups is not None:
        columns["group_id"] = bags.spread(dataset.groups.astype(object))
    if dataset.split is not None:
        columns["split"] = bags.spread(dataset.split.astype(object))
    columns |= {"instance": dataset.instance_ids, "instance_label": dataset.truth_or_nan}
    columns["text"] = dataset.sentences
    if dataset.coordinates is not None:
        columns["coord_x"], columns["coord_y"] = dataset.coordinates.T
    columns = {name: values for name, values in columns.items() if values is not None}
    _write_table(
        path, [*columns, *_feature_headings(dataset)], [*columns.values(), bags.instances], holds_data=True
    )


def _label_columns(target: Target, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Under headings that leave `load` nothing to guess."""
    names = target.names
    if target.is_numbers:
        return {f"label (number: {names[0]})": labels}
    if target.is_label_sets:
        return {f"label: {name}": column for name, column in zip(names, labels.T, strict=True)}
    texts = np.array(names, object)[labels]
    if len(names) == 2 and not meant_positive(names):
        return {f"label (positive: {names[1]})": texts}
    return {"label" if guess_kind(Fact.of("", list(texts)))[0] == "classes" else "label (classes)": texts}


def _suspect_features(dataset: Dataset) -> set[int]:
    """Those that `load` might take for an id or a copy of the label."""
    views = [] if dataset.labels is None else class_views(dataset)
    telling = (telling_features(dataset.bags, classes, None) for classes in views)
    return set(features_of_whole_bags(dataset.bags)).union(*telling)


def _feature_headings(dataset: Dataset) -> Iterator[str]:
    """A feature is marked as one wherever `load` could take it for an id or a label."""
    suspects = _suspect_features(dataset)
    if dataset.feature_names is None:
        yield from (
            FEATURE_PREFIX * (at in suspects) + f"feature_{at + 1}" for at in range(dataset.bags.n_features)
        )
        return
    top, first = dataset.bags.instances[:500], dataset.bags[0][:500]
    is_whole = (~(top % 1 > 0)).all(axis=0)
    for at, name in enumerate(dataset.feature_names):
        kind = hint_of(name).kind
        may_count_rows = is_whole[at] and len(set(first[:, at].tolist())) == len(first)
        is_doubtful = at in suspects or kind not in ("", "numbered") or (not kind and may_count_rows)
        yield FEATURE_PREFIX * bool(is_doubtful) + name


def _as_array(values: Sequence | np.ndarray) -> np.ndarray:
    is_text = not isinstance(values, np.ndarray) and len(values) and isinstance(next(iter(values)), str)
    return np.asarray(values, object if is_text else None)


def _write_table(
    path: str | Path, headings: list[str], arrays: list[np.ndarray], holds_data: bool = False
) -> None:
    """Each array is one column, or a matrix of several."""
    n_rows = len(arrays[0]) if arrays else 0
    step = max(1, _CELLS_PER_STEP // max(1, len(headings)))
    with atomic_write(path, holds_data) as scratch, scratch.open("wb") as file:
        header = b",".join(map(_cell, headings)) + b"\n"
        # Excel takes UTF-8 for what it is only after a byte order mark; other programs are best without.
        file.write(b"" if header.isascii() and all(map(_is_ascii, arrays)) else b"\xef\xbb\xbf")
        file.write(header)
        for rows in in_chunks(n_rows, step, "Writing"):
            runs = groupby((array[rows] for array in arrays), key=lambda part: part.dtype)
            parts = [cells for _, run in runs for cells in _run_of_cells(list(run))]
            file.write(b"\n".join(map(b",".join, zip(*parts, strict=True))) + b"\n")


def _is_ascii(array: np.ndarray) -> bool:
    if array.dtype.kind not in "OU":
        return True
    for cells in in_chunks(len(array), _CELLS_PER_STEP):
        if not "".join(map(str, set(array[cells].tolist()))).isascii():
            return False
    return True


def _run_of_cells(columns: list[np.ndarray]) -> list[list[bytes]]:
    """The CSV text of neighbouring columns of one type, as lists with an item for each row."""
    if columns[0].dtype.kind not in "fiu":
        return [_text_cells(column.tolist()) for column in columns]
    matrix = np.ascontiguousarray(np.column_stack(columns), columns[0].dtype.newbyteorder("="))
    if np.isinf(matrix).any():  # JSON has no word for it
        return [_text_cells(column.tolist()) for column in matrix.T]
    # orjson prints the shortest exact digits some twenty times as fast as Python and pandas do.
    text = orjson.dumps(matrix, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
    return [text.replace(b"null", b"").split(b"],[")]


def _text_cells(values: list) -> list[bytes]:
    if set(map(type, values)) != {str}:
        return list(map(_cell, values))
    cells = {value: _cell(value) for value in set(values)}
    return list(map(cells.__getitem__, values))


def _cell(value: Any) -> bytes:
    if not isinstance(value, str):
        if value is None or value != value:
            return b""
        if isinstance(value, int | float | np.number):
            return str(value).encode()
        value = str(value)
    if FORMULA.match(value.lstrip(" ")):
        value = "'" + value
    if _NEEDS_QUOTES.search(value):
        value = '"' + value.replace('"', '""') + '"'
    return value.encode(errors="replace")
