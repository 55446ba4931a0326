"""NumPy's .npy and .npz files."""

import io
import math
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.readers.archives import check_unpacked_size
from mimn_engine.data.readers.arrays import dataset_from_arrays
from mimn_engine.data.readers.file_errors import damage_reported
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.reading import Reading
from mimn_engine.errors import MimnError
from mimn_engine.progress import in_chunks

_BYTES_PER_STEP = 1 << 22
_LONGEST_HEADER = 10_240


def read_npy(path: Path, reading: Reading) -> Dataset:
    array = npy_array(path)
    if array.dtype.names:
        raise MimnError("It holds a structured array. Save it as a CSV file, or as a plain matrix.")
    return dataset_from_arrays({"features": array}, reading, path.stem)


def read_npz(path: Path, reading: Reading) -> Dataset:
    return dataset_from_arrays(npz_arrays(path), reading, path.stem)


def npy_array(path: Path, out: np.ndarray | None = None) -> np.ndarray:
    with damage_reported("NumPy file"), path.open("rb") as file:
        return _array(file, path.stat().st_size, out)


def npy_header(path: Path) -> tuple[tuple[int, ...], np.dtype]:
    with damage_reported("NumPy file"), path.open("rb") as file:
        shape, _, dtype = _header(file, path.stat().st_size)
    return shape, dtype


def npz_arrays(path: Path, wanted: Mapping[str, np.ndarray | None] | None = None) -> dict[str, np.ndarray]:
    """All its arrays, or those `wanted`, each of which is also written into the array that it maps to."""
    check_unpacked_size(path)
    arrays = {}
    with damage_reported("NumPy file"), zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if (name := member.filename.removesuffix(".npy")) in (wanted or ()) or wanted is None:
                with archive.open(member) as file:
                    arrays[name] = _array(file, member.file_size, (wanted or {}).get(name))
    return arrays


def npz_outlines(path: Path) -> dict[str, np.ndarray]:
    """For each array, one of its shape and type that takes no memory."""
    check_unpacked_size(path)
    outlines = {}
    with damage_reported("NumPy file"), zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                shape, _, dtype = _header(file, member.file_size)
            outlines[member.filename.removesuffix(".npy")] = np.broadcast_to(np.zeros((), dtype), shape)
    return outlines


def _header(file: IO[bytes], length: int) -> tuple[tuple[int, ...], bool, np.dtype]:
    head = io.BytesIO(file.read(_LONGEST_HEADER))  # NumPy would make room for any length that is stated
    is_first_version = np.lib.format.read_magic(head) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    with warnings.catch_warnings(action="ignore"):  # the header is Python source, and may be odd
        shape, is_fortran, dtype = read(head)
    file.seek(head.tell())
    if dtype.hasobject:
        raise MimnError(
            "It holds pickled Python objects, which can run code and so are never opened. If you trust it, "
            "load it in Python and save plain arrays: np.savez('data.npz', features=np.vstack(bags), "
            "bag_sizes=[len(bag) for bag in bags], labels=labels). Text needs .astype(str)."
        )
    check_size(size := math.prod(shape) * max(1, dtype.itemsize))
    if size > length:
        raise ValueError("an array ends early")
    return shape, is_fortran, dtype


def _array(file: IO[bytes], length: int, out: np.ndarray | None = None) -> np.ndarray:
    """Unlike `np.load`, this checks the size first, hears Cancel, and can fill part of a larger array."""
    shape, is_fortran, dtype = _header(file, length)
    is_direct = out is not None and out.dtype == dtype and not is_fortran
    flat = out.reshape(-1) if is_direct and out is not None else np.empty(math.prod(shape), dtype)
    raw = flat.view(np.uint8)
    for chunk in in_chunks(len(raw), _BYTES_PER_STEP, "" if out is None else None):
        if file.readinto(part := raw[chunk]) != len(part):  # type: ignore[attr-defined]
            raise ValueError("an array ends early")
    array = flat.reshape(shape, order="F" if is_fortran else "C")
    if out is not None and not is_direct:
        out[:] = array.reshape(out.shape)
    return array
