"""HDF5 files: a slide's patch features, a whole data set, or a MATLAB file of version 7.3."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.questions import quoted
from mimn_engine.data.readers.arrays import by_kind, dataset_from_arrays
from mimn_engine.data.readers.file_errors import damage_reported
from mimn_engine.data.readers.hdf5_text import read_text
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.mat5 import rows_of_text
from mimn_engine.data.readers.patch_sizes import SIZE_FIELDS, stated_patch_size
from mimn_engine.data.readers.reading import Reading
from mimn_engine.errors import MimnError
from mimn_engine.progress import in_chunks

_VALUES_PER_STEP = 1 << 21
_FEW_TEXTS = 12


def read_hdf5(path: Path, reading: Reading) -> Dataset:
    with opened(path) as members:
        if {"obs", "var"} <= set(
            next(iter(members.values())).file if members else ()
        ):  # under another suffix
            from mimn_engine.data.readers.single_cell.reader import read_h5ad

            return read_h5ad(path, reading)
        names = by_kind(list(members))
        if "features" not in names and "coordinates" in names:
            raise MimnError(
                "It has coordinates but no `features`, so it is not a bag. Open the slide's feature file."
            )
        check_size(sum(member.nbytes for member in members.values()))
        # Each array of text takes a process, so many are read only if their names say what they are.
        texts = {name for name, member in members.items() if member.dtype.kind == "O" and _is_plain(member)}
        skipped = texts if len(texts) > _FEW_TEXTS else set()
        arrays = {
            name: _contents(member)
            for name, member in members.items()
            if name in names.values()
            or h5py.check_ref_dtype(member.dtype)
            or (_is_plain(member) and member.ndim and name not in skipped)
            or (member.dtype.kind in "iu" and member.id.get_storage_size())  # such as a bag's length
        }
        if "coordinates" in names and (size := patch_size_in(members, names)) is not None:
            arrays.setdefault("patch_sizes", np.array([size]))
    return dataset_from_arrays(arrays, reading, path.stem)


def patch_size_in(members: dict[str, h5py.Dataset], names: dict[str, str]) -> float | None:
    """`stated_patch_size` of a file: by the attributes of its coordinates, features or self, or by arrays."""
    main = [members[names[kind]] for kind in ("coordinates", "features") if kind in names]
    fields = {
        name: read_array(member)
        for name in SIZE_FIELDS
        if (member := members.get(name)) is not None and member.dtype.kind in "fiu" and member.size <= 2
    }
    for holder in (main[0].file, main[0].parent, *reversed(main)):
        for name in filter(holder.attrs.__contains__, SIZE_FIELDS):
            # Text of variable length is never read here, as a damaged file could then hang the library.
            is_plain = holder.attrs.get_id(name).dtype.kind in "fiuS"
            fields[name] = holder.attrs[name] if is_plain else np.array(np.nan)
    return stated_patch_size(fields)


@contextmanager
def opened(path: Path) -> Iterator[dict[str, h5py.Dataset]]:
    """The arrays at the top of the file and one group down. Links to other files are not followed."""
    with damage_reported("HDF5 file"), h5py.File(path, "r", locking=False) as file:
        members = _members(file)
        for name, group in list(members.items()):
            if isinstance(group, h5py.Group) and not name.startswith("#"):
                members |= {f"{name}/{inner}": member for inner, member in _members(group).items()}
        yield {
            name: member
            for name, member in members.items()
            if isinstance(member, h5py.Dataset) and member.shape is not None
        }


def _members(group: h5py.Group) -> dict[str, h5py.HLObject]:
    return {name: group[name] for name in group if isinstance(group.get(name, getlink=True), h5py.HardLink)}


def read_array(member: h5py.Dataset, out: np.ndarray | None = None) -> np.ndarray:
    """Read an HDF5 array in steps, so that Cancel is heard; into `out`, if that is given."""
    if not (_is_plain(member) or h5py.check_ref_dtype(member.dtype)):
        raise MimnError(f"{quoted(member.name)} must hold numbers or text.")
    if member.external or member.is_virtual:
        raise MimnError(f"{quoted(member.name)} is stored in other files. Save it into this one.")
    check_size(member.nbytes + member.dtype.itemsize * math.prod(member.chunks or ()))
    if member.size and not member.id.get_storage_size():
        raise MimnError(f"{quoted(member.name)} was never written. Save the file again.")
    if member.dtype.kind == "O" and _is_plain(member):
        return read_text(member)
    if not member.ndim or not member.size or member.dtype.kind in "OS":
        return np.asarray(member[()])
    _check_written(member)
    out = np.empty(member.shape, member.dtype) if out is None else out.reshape(member.shape)
    rows = member.chunks[0] if member.chunks else 1
    rows *= max(1, _VALUES_PER_STEP * len(member) // (member.size * rows))
    for chunk in in_chunks(len(member), rows):
        member.read_direct(out, chunk, chunk)
    return out


def _is_plain(member: h5py.Dataset) -> bool:
    return member.dtype.kind in "fiub" or h5py.check_string_dtype(member.dtype) is not None


def _check_written(member: h5py.Dataset) -> None:
    """HDF5 gives zeros for whatever a stopped job did not write."""
    if member.chunks:
        needed = math.prod(-(-size // chunk) for size, chunk in zip(member.shape, member.chunks, strict=True))
        if member.id.get_num_chunks() < needed:
            raise MimnError(f"Part of {quoted(member.name)} was never written. Save the file again.")


def _contents(member: h5py.Dataset, may_be_cells: bool = True) -> np.ndarray:
    array = read_array(member)
    if "MATLAB_class" not in member.attrs or member.attrs.get_id("MATLAB_class").dtype.kind != "S":
        return array
    array = array.T  # MATLAB's axes are in the opposite order
    if "MATLAB_empty" in member.attrs:
        return np.empty((0, 0))
    if member.attrs["MATLAB_class"] == b"char":
        return rows_of_text(array)
    if array.dtype == object and may_be_cells:
        for at in np.ndindex(array.shape):
            cell = member.file[array[at]]  # a struct is a group
            array[at] = _contents(cell, may_be_cells=False) if isinstance(cell, h5py.Dataset) else None
    return array
