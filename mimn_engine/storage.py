"""Saved files: a zip of one JSON document and its arrays. Plain data only, and never a pickle."""

import json
import math
import os
import secrets
import shutil
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mimn_engine.errors import MimnError
from mimn_engine.methods import METHODS

FORMAT_VERSION = 1
_DOCUMENT = "document.json"
_STORABLE: dict[str, type] = {}

T = TypeVar("T", bound=type)


def storable(cls: T) -> T:
    """Allow a class in saved files. Its name and its attributes' names become part of the format."""
    _STORABLE[cls.__name__] = cls
    return cls


@contextmanager
def atomic_write(path: str | Path) -> Iterator[Path]:
    """Give a scratch path that replaces `path` only once the block has written it whole."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{secrets.token_hex(6)}.part{target.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise MimnError(
            f"Could not write {path}: {error.strerror or error}. Any earlier file is unchanged; "
            "choose another folder or free some space."
        ) from error
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def write_document(path: str | Path, kind: str, content: Any) -> None:
    """Save numbers, text, arrays, lists, tuples, dicts with text keys and `storable` objects."""
    arrays: list[np.ndarray] = []
    document = {"kind": kind, "version": FORMAT_VERSION, "content": _encode(content, arrays)}
    with atomic_write(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(_DOCUMENT, json.dumps(document, indent=1))
        for index, array in enumerate(arrays):
            with archive.open(f"{index}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_document(path: str | Path, kind: str) -> Any:
    """The content that `write_document` saved."""
    name = Path(path).name
    try:
        with zipfile.ZipFile(path) as archive:
            # Members are written uncompressed, so a file can never unpack to more than its own size.
            if sum(member.file_size for member in archive.infolist()) > Path(path).stat().st_size:
                raise ValueError("it has been repacked")
            document = json.loads(archive.read(_DOCUMENT))
            if document["kind"] != kind:
                raise MimnError(f"{name} holds a {document['kind']}, not a {kind}.")
            if document["version"] > FORMAT_VERSION:
                raise MimnError(
                    f"{name} was saved by a newer MIMN Explorer (format {document['version']}; this one "
                    f"reads up to {FORMAT_VERSION}). Upgrade to open it."
                )
            return _decode(document["content"], archive)
    except MimnError:
        raise
    except OSError as error:
        raise MimnError(f"Could not read {path}: {error.strerror or error}.") from error
    except (
        zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, TypeError, ValueError,
        AttributeError, MemoryError, OverflowError, SyntaxError, tokenize.TokenError,
    ) as error:  # fmt: skip
        raise MimnError(
            f"{name} is cut short, damaged or not a MIMN Explorer {kind} ({error}). "
            "Restore it from a copy, or save it again."
        ) from error


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": _encode(value.tolist(), arrays)}
    if isinstance(value, np.ndarray | np.generic):
        arrays.append(np.asarray(value))
        return {"array" if isinstance(value, np.ndarray) else "scalar": len(arrays) - 1}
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
    if _STORABLE.get(type(value).__name__) is type(value):
        # Names that start with an underscore are caches, which are rebuilt on use.
        state = {key: item for key, item in vars(value).items() if not key.startswith("_")}
        return {"class": type(value).__name__, **_encode(state, arrays)}
    raise TypeError(f"{type(value).__name__} is not plain data")


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_decode(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    if "float" in value:
        return float(value["float"])
    if "tuple" in value:
        return tuple(_decode(value["tuple"], archive))
    if "objects" in value:
        return np.array(_decode(value["objects"], archive), dtype=object)
    if "dict" not in value:
        with archive.open(f"{value.get('array', value.get('scalar'))}.npy") as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # zipfile checks a member's CRC only on reaching its end
                raise ValueError("an array is longer than its header says")
        return array if "array" in value else array[()]
    cls = _class_named(value["class"]) if "class" in value else None
    state = {key: _decode(item, archive) for key, item in value["dict"].items()}
    if cls is None:
        return state
    restored: Any = object.__new__(cls)
    vars(restored).update(state)
    return restored


def _class_named(name: str) -> type:
    """An estimator's module, and with it the classes of its state, is imported when first needed."""
    estimators = (method.estimator for method in METHODS.values() if method.location.endswith(f":{name}"))
    return next(estimators, None) or _STORABLE[name]
