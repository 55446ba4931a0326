"""The container of saved files: a zip of one JSON document and its arrays. Never a pickle."""

import json
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.errors import MimnError
from mimn_engine.outputs import atomic_write

FORMAT_VERSION = 2
_DOCUMENT = "document.json"

ArrayReader = Callable[[int], np.ndarray]


def write_container(path: str | Path, kind: str, content: Any, arrays: Sequence[np.ndarray]) -> None:
    """`content` is JSON data, which refers to the arrays by their places."""
    document = {"kind": kind, "version": FORMAT_VERSION, "content": content}
    with atomic_write(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(_DOCUMENT, json.dumps(document, indent=1))
        for index, array in enumerate(arrays):
            with archive.open(f"{index}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


@contextmanager
def open_container(path: str | Path, kind: str) -> Iterator[tuple[Any, ArrayReader]]:
    """Give the content, and a reader of its arrays. Errors inside the block are reported as damage."""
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
            yield document["content"], partial(_read_array, archive)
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


def is_container(path: str | Path) -> bool:
    """Whether it is a saved model, workspace or lesson, whatever its name."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _DOCUMENT in archive.namelist()
    except (OSError, ValueError, RuntimeError, zipfile.BadZipFile):
        return False


def _read_array(archive: zipfile.ZipFile, place: int) -> np.ndarray:
    with archive.open(f"{place}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # zipfile checks a member's CRC only on reaching its end
            raise ValueError("an array is longer than its header says")
    return array
