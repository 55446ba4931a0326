"""MATLAB files: plain arrays, cell arrays of bags, and PRTools data sets."""

from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.readers.arrays import by_kind, dataset_from_arrays
from mimn_engine.data.readers.file_errors import damage_reported
from mimn_engine.data.readers.mat5 import Opaque, read_variables
from mimn_engine.data.readers.reading import Reading
from mimn_engine.errors import MimnError


def read_matlab(path: Path, reading: Reading) -> Dataset:
    with damage_reported("MATLAB file"):
        variables = _flattened(read_variables(path))
    arrays = {name: value for name, value in variables.items() if isinstance(value, np.ndarray)}
    objects = [(name, value) for name, value in variables.items() if isinstance(value, Opaque)]
    if objects and "features" not in by_kind(list(arrays)):
        raise MimnError(
            f"The variable {objects[0][0]} is an object of MATLAB class {objects[0][1].class_name}, which "
            "only MATLAB can unpack. There, copy its contents to plain arrays, one row per instance, and "
            "save('data.mat', 'features', 'bag_ids', 'labels')."
        )
    return dataset_from_arrays(arrays, reading, path.stem)


def _flattened(variables: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """With the fields of structs as variables of their own."""
    flat: dict[str, Any] = {}
    for name, value in variables.items():
        if not isinstance(value, dict):
            flat[prefix + name] = value
        elif {"data", "nlab", "lablist"} <= value.keys():
            flat |= _flattened(_prtools(value), f"{prefix}{name}/")
        else:
            flat |= _flattened(value, f"{prefix}{name}/")
    return flat


def _prtools(fields: dict[str, Any]) -> dict[str, Any]:
    ident = fields.get("ident")
    if not isinstance(ident, dict) or "milbag" not in ident:
        raise MimnError("This PRTools data set has no bags. Make them with genmil, from the MIL toolbox.")
    arrays = {"features": fields["data"], "bag_ids": ident["milbag"]}
    classes, numbers, current = fields["lablist"], fields["nlab"], 0
    if classes.dtype == object:  # one row for each labelling, and a last row that names the one in use
        current = int(classes[-1, 1].item()) - 1
        classes = classes[current, 0]
    numbers = numbers[:, current].astype(np.int64)
    if numbers.any():  # 0 means unlabelled
        names = np.append(
            "", classes.astype(str) if classes.dtype != object else np.concatenate(classes.ravel())
        )
        arrays["labels"] = names[numbers.clip(min=0)]
    return arrays
