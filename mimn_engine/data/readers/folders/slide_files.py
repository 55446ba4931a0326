"""What one file in a folder of slides holds. Its size is known before its numbers are read."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.readers import hdf5
from mimn_engine.data.readers.arrays import by_kind
from mimn_engine.data.readers.delimited import read_delimited
from mimn_engine.data.readers.folders.listing import SUFFIXES
from mimn_engine.data.readers.formats import format_of
from mimn_engine.data.readers.numpy_files import npy_array, npy_header, npz_arrays, npz_outlines
from mimn_engine.data.readers.patch_sizes import SIZE_FIELDS, stated_patch_size
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.tables.assembly import SEVERAL_BAGS, dataset_from_table
from mimn_engine.errors import MimnError

TABLE_SUFFIXES = SUFFIXES["tables"] + SUFFIXES["texts"]


@dataclass
class Content:
    shape: tuple[int, ...]
    dtype: np.dtype
    # Writes the array into any given one, and returns the coordinates that the file holds beside it, if any.
    fill: Callable[[np.ndarray | None], np.ndarray | None]
    kind: str = ""  # of `arrays.NAMES`, if the file itself names its array
    held: int = 0  # bytes that stay in memory until the slides are gathered
    table: Dataset | None = None  # the rest of what a table knows
    patch_size: float | None = None  # as `stated_patch_size` gives it
    # By name, its single numbers and those for each patch, of which one may be a length or a mask.
    vectors: dict[str, np.ndarray] = field(default_factory=dict)

    def array(self) -> np.ndarray:
        self.fill(out := np.empty(self.shape, self.dtype))
        return out


def content_of(file: Path, reading: Reading) -> Content | None:
    """None if it holds neither features nor coordinates. `reading` is for tables."""
    kind = format_of(file)
    if kind == "hdf5":
        return _hdf5_content(file)
    if kind == "npy":
        return _npy_content(file)
    if kind == "npz":
        return _npz_content(file)
    if kind == "delimited" and file.suffix.lower() in TABLE_SUFFIXES:
        table = dataset_from_table(read_delimited(file, reading), reading, bag_name=file.stem)
        return replace(held_content(table.bags.instances, table.coordinates), table=table)
    raise MimnError("It is damaged, or not the kind of file that its name says. Copy it again.")


def _vector_names(arrays: Mapping[str, Any], names: dict[str, str]) -> list[str]:
    """Those of `Content.vectors`, among NumPy's or HDF5's arrays."""
    if "features" not in names:
        return []
    lengths = (1, *arrays[names["features"]].shape[-2:-1])
    taken = {*SIZE_FIELDS, *(name for kind, name in names.items() if kind not in ("sizes", "mask"))}
    return [
        name
        for name, array in arrays.items()
        if name not in taken and array.dtype.kind in "fiub" and array.size in lengths
    ]


def _main_kind(arrays: Mapping[str, Any], names: dict[str, str]) -> str:
    has_several_sizes = "sizes" in names and arrays[names["sizes"]].size != 1
    if "features" in names and (has_several_sizes or "bag" in names.get("bag_ids", "")):
        raise MimnError(SEVERAL_BAGS)
    return next((kind for kind in ("features", "coordinates") if kind in names), "")


def _hdf5_content(file: Path) -> Content | None:
    with hdf5.opened(file) as members:
        names = by_kind(list(members))
        if not (kind := _main_kind(members, names)):
            return None
        shape, dtype = members[names[kind]].shape, members[names[kind]].dtype
        patch_size = hdf5.patch_size_in(members, names)
        vectors = {}
        for name in _vector_names(members, names):
            with suppress(*() if name in names.values() else (MimnError,)):  # the others are not needed
                vectors[name] = hdf5.read_array(members[name])

    def fill(out: np.ndarray | None) -> np.ndarray | None:
        with hdf5.opened(file) as members:
            if out is not None:
                hdf5.read_array(members[names[kind]], out)
            return hdf5.read_array(members[names["coordinates"]]) if "coordinates" in names else None

    return Content(shape, dtype, fill, kind, patch_size=patch_size, vectors=vectors)


def _npy_content(file: Path) -> Content:
    def fill(out: np.ndarray | None) -> None:
        if out is not None:
            npy_array(file, out)

    return Content(*npy_header(file), fill)


def _npz_content(file: Path) -> Content | None:
    outlines = npz_outlines(file)
    names = by_kind(list(outlines))
    if not (kind := _main_kind(outlines, names)) and len(outlines) != 1:
        return None
    main, places = names[kind] if kind else next(iter(outlines)), names.get("coordinates", "")

    def fill(out: np.ndarray | None) -> np.ndarray | None:
        wanted: dict[str, np.ndarray | None] = {places: None} if places else {}
        return npz_arrays(file, wanted if out is None else wanted | {main: out}).get(places)

    vector_names, size_name = _vector_names(outlines, names), names.get("patch_sizes", "")
    small = [name for name in (*vector_names, *SIZE_FIELDS, size_name) if kind and name in outlines]
    arrays = npz_arrays(file, dict.fromkeys(small)) if small else {}
    own = {"patch_size_level0": arrays[size_name]} if size_name in arrays else {}
    return Content(
        outlines[main].shape,
        outlines[main].dtype,
        fill,
        kind,
        patch_size=stated_patch_size(arrays | own),
        vectors={name: arrays[name] for name in vector_names},
    )


def held_content(array: np.ndarray, coordinates: np.ndarray | None) -> Content:
    def fill(out: np.ndarray | None) -> np.ndarray | None:
        if out is not None:
            out[...] = array.reshape(out.shape)
        return coordinates

    return Content(array.shape, array.dtype, fill, held=array.nbytes)
