"""Matrices that do not fit in memory, as files in the cache that every process maps and none copies."""

import hashlib
import math
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from mimn_engine.data.lazy_matrix import LazyMatrix
from mimn_engine.data.memory import in_gigabytes
from mimn_engine.data.packed_matrix import PackedMatrix
from mimn_engine.errors import MimnError
from mimn_engine.outputs import atomic_write, clear_strays
from mimn_engine.user_folders import cache_folder

MOST_BYTES = 200e9  # of all stores together
_SPARED_BYTES = 1e9  # of the disk, which is left to other programs
_SUFFIX = ".rows"
_FINISHED = f"[!.]*{_SUFFIX}"  # one that is being written is hidden

_in_use: weakref.WeakValueDictionary[int, "StoredMatrix"] = weakref.WeakValueDictionary()


class StoredMatrix(PackedMatrix):
    """It is pickled as its path, so a worker maps the same file."""

    def __init__(self, path: Path, shape: tuple[int, int], kept_as: np.dtype) -> None:
        LazyMatrix.__init__(self, shape, np.result_type(kept_as, np.float32))
        self.path, self._kept_as = path, kept_as
        _in_use[id(self)] = self

    @cached_property
    def values(self) -> np.ndarray:  # type: ignore[override]
        try:
            return np.asarray(np.memmap(self.path, self._kept_as, "r", shape=self.shape))
        except (OSError, ValueError) as error:
            raise MimnError(
                f"The slides' copy in {self.path.parent} has gone, or this computer cannot see it. "
                "Open the data again; a cluster's workers need that folder too."
            ) from error

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "values"}


def store_folder() -> Path:
    return cache_folder() / "slides"


def stored(
    files: Sequence[Path],
    shape: tuple[int, int],
    dtype: np.dtype,
    blocks: Iterable[np.ndarray],
    made_by: str = "",
) -> StoredMatrix:
    """The matrix of these files' `blocks`, which are read only if a file has changed since the last time.

    `made_by` stands for all else that the values depend on, such as an encoder.
    """
    size, source = math.prod(shape) * dtype.itemsize, _hashed([file.resolve() for file in files])
    stamps = [(found.st_size, found.st_mtime_ns, found.st_ctime_ns) for found in map(Path.stat, files)]
    path = store_folder() / f"{source}-{_hashed([stamps, shape, dtype.str, made_by])}{_SUFFIX}"
    if not (path.is_file() and path.stat().st_size == size):
        _make_room(size, outdated=source)
        with atomic_write(path) as scratch, _disk_errors_reported(size), scratch.open("wb") as file:
            _write(blocks, file)
    with suppress(OSError):
        os.utime(path)
    matrix = StoredMatrix(path, shape, dtype)
    _ = matrix.values  # once mapped, it outlasts another program's clearing of the cache
    return matrix


def spilled(shape: tuple[int, int], dtype: np.dtype, blocks: Iterable[np.ndarray]) -> PackedMatrix:
    """The matrix of these blocks, in a nameless file that goes with it, even if the process is killed."""
    size = math.prod(shape) * dtype.itemsize
    _make_room(size)
    with _disk_errors_reported(size), tempfile.TemporaryFile(dir=store_folder()) as file:
        _write(blocks, file)
        return PackedMatrix(np.asarray(np.memmap(file, dtype, "r", shape=shape)))


def stored_bytes() -> int:
    """The size of all stores, with any that are unfinished."""
    return sum(size for _, size in _files("*"))


def clear_stores() -> None:
    """Delete them all. One that is mapped stays readable, and gives up its space when it is closed."""
    _clear_leftovers()
    for path, _ in _files(_FINISHED):
        _delete(path)


def _clear_leftovers() -> None:
    clear_strays.__wrapped__(store_folder())  # these are large, so once for each process is not enough


def _hashed(values: list) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:24]


def _write(blocks: Iterable[np.ndarray], file: IO[bytes]) -> None:
    for block in blocks:
        file.write(np.ascontiguousarray(block).data)
    file.flush()


def _files(pattern: str) -> list[tuple[Path, int]]:
    """The cache's files that match, with their sizes. Those unused for longest come first."""
    found = []
    for path in store_folder().glob(pattern):
        with suppress(OSError):
            found.append((path.stat(), path))
    return [(path, each.st_size) for each, path in sorted(found, key=lambda file: file[0].st_mtime_ns)]


def _stores(in_use: bool) -> list[tuple[Path, int]]:
    """`_files`, for the stores that this process uses, or else for the others."""
    used = {matrix.path for matrix in list(_in_use.values())}
    return [(path, size) for path, size in _files(_FINISHED) if (path in used) == in_use]


def _delete(path: Path) -> None:
    with suppress(OSError):  # Windows keeps a file that another program has mapped
        path.unlink()


def _make_room(size: int, outdated: str | None = None) -> None:
    """Delete the stores of the `outdated` source, and then the oldest, as far as that makes enough room."""
    with _disk_errors_reported(size):
        store_folder().mkdir(parents=True, exist_ok=True)
        _clear_leftovers()
        for path, _ in _stores(in_use=False):
            if path.name.partition("-")[0] == outdated:
                _delete(path)
        free = shutil.disk_usage(store_folder()).free - _SPARED_BYTES
    others = _stores(in_use=False)
    clearable, allowed = sum(each for _, each in others), MOST_BYTES - sum(each for _, each in _stores(True))
    if size > allowed:
        raise _no_room(size, f"all such copies may take {in_gigabytes(MOST_BYTES)}", "Open fewer slides")
    if size > free + clearable:
        raise _no_room(size, f"its disk has room for {in_gigabytes(max(0, free + clearable))}")
    lacking = size - min(free, allowed - clearable)
    for path, each in others:
        if lacking > 0:
            _delete(path)
            lacking -= each


@contextmanager
def _disk_errors_reported(size: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _no_room(size, f"it could not be written ({error.strerror or error})") from error


def _no_room(size: int, cause: str, remedy: str = "Free some space there") -> MimnError:
    return MimnError(
        f"The features do not fit in memory, so they need a copy of {in_gigabytes(size)} in "
        f"{store_folder()}, but {cause}. {remedy}."
    )
