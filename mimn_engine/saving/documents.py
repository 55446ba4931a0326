"""Plain data and `saved` objects, to and from the container."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.container import ArrayReader, open_container, write_container
from mimn_engine.data.lazy_matrix import whole
from mimn_engine.errors import MimnError
from mimn_engine.methods import METHOD_TAG, all_methods
from mimn_engine.saving.migrations import FORMAT_1_TAGS
from mimn_engine.schema import KINDS, fields_of, kind_of, restore, versions_of

# Each with its place, by its id: an array that several objects share is saved once.
_Arrays = dict[int, tuple[int, np.ndarray]]


def write_document(path: str | Path, kind: str, content: Any) -> None:
    """Save numbers, text, arrays, lists, tuples, dicts with text keys and `saved` objects."""
    arrays: _Arrays = {}
    try:
        encoded = _encode(content, arrays)
    except ValueError as error:
        raise MimnError(
            f"The {kind} cannot be saved: {error}. A file holds numbers, text, arrays, lists, tuples, dicts "
            "with text keys, and classes marked @saved."
        ) from error
    write_container(path, kind, encoded, [array for _, array in arrays.values()])


def read_document(path: str | Path, kind: str) -> Any:
    """The content that `write_document` saved, with each object migrated and checked."""
    with open_container(path, kind) as (content, read_array):
        return _decode(content, cache(read_array), Path(path).name)


def _encode(value: Any, arrays: _Arrays) -> Any:
    value = whole(value)
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": _encode(value.tolist(), arrays)}
    if isinstance(value, np.ndarray | np.generic):
        array = value if isinstance(value, np.ndarray) else np.asarray(value)
        place, _ = arrays.setdefault(id(array), (len(arrays), array))
        return {"array" if isinstance(value, np.ndarray) else "scalar": place}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    if kind := kind_of(type(value)):
        return {"tag": kind.tag, "versions": versions_of(kind.cls), **_encode(fields_of(value), arrays)}
    raise ValueError(f"it holds a {type(value).__name__}")


def _decode(value: Any, read_array: ArrayReader, name: str) -> Any:
    def decode(part: Any) -> Any:
        return _decode(part, read_array, name)

    if isinstance(value, list):
        return list(map(decode, value))
    if not isinstance(value, dict):
        return value
    if "float" in value:
        return float(value["float"])
    if "tuple" in value:
        return tuple(decode(value["tuple"]))
    if "objects" in value:
        return np.array(decode(value["objects"]), dtype=object)
    if "dict" not in value:
        return read_array(value["array"]) if "array" in value else read_array(value["scalar"])[()]
    if "tag" not in value and "class" not in value:
        return {key: decode(item) for key, item in value["dict"].items()}
    tag, versions = (
        (value["tag"], value["versions"]) if "tag" in value else (FORMAT_1_TAGS[value["class"]], {})
    )
    cls = _class_tagged(tag, name)
    if any(versions.get(each, 1) > current for each, current in versions_of(cls).items()):
        raise MimnError(f"{name} was saved by a newer version of {tag}. Upgrade to open it.")
    return restore(cls, versions, decode({"dict": value["dict"]}))


def _class_tagged(tag: str, name: str) -> type:
    """A method's module, and with it the kinds of its state, is imported when first needed."""
    if tag.startswith(METHOD_TAG):
        if (method := tag.removeprefix(METHOD_TAG)) not in all_methods():
            raise MimnError(
                f"{name} holds the method {method!r}, which is not known here. If it is your own, call "
                "register_method first, or install the package that has it; otherwise upgrade MIMN Explorer."
            )
        return all_methods()[method].estimator
    for each in all_methods().values():
        if tag not in KINDS:
            _ = each.estimator
    return KINDS[tag].cls
