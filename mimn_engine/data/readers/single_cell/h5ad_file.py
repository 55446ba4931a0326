"""What one .h5ad file holds. anndata reads it in a helper process, since damaged text can hang HDF5."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from mimn_engine.data.readers.file_errors import damage_reported, errors_named
from mimn_engine.data.readers.helper_process import HelperProcess
from mimn_engine.data.readers.limits import check_size
from mimn_engine.errors import MimnError
from mimn_engine.extras import has_extra, how_to_add

T = TypeVar("T")

MAIN = "X"
MOST_AXES = 3  # of an entry that is a map to look at, and no embedding to learn from
_PATIENCE, _BYTES_PER_SECOND = 60, 2e6
_process = HelperProcess("This .h5ad file is damaged, or memory ran out. Copy or save it again.")


@dataclass(frozen=True)
class H5adFile:
    path: Path
    obs: pd.DataFrame  # a row for each cell, under its barcode
    genes: list[str]
    widths: dict[str, int]  # of X and of each matrix in obsm
    layouts: dict[str, np.ndarray]  # cells × 2

    @classmethod
    def read(cls, path: Path) -> "H5adFile":
        """All but the large matrices."""
        if not has_extra("cells"):
            raise MimnError(f"To read .h5ad files, anndata is needed. {how_to_add('cells')}")
        return _in_helper(_overview, path)

    def matrix(self, entry: str) -> np.ndarray:
        """Cells × the entry's width, dense and in single precision."""
        found = _in_helper(
            partial(_matrix, entry=entry, shape=(len(self.obs), self.widths[entry])), self.path
        )
        return found.toarray() if sparse.issparse(found) else found


def _in_helper(function: Callable[[Path], T], path: Path) -> T:
    with errors_named(path.name):
        patience = _PATIENCE + path.stat().st_size / _BYTES_PER_SECOND
        return _process.run(partial(function, path), patience)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    def leads_elsewhere(name: str, link: Any) -> bool | None:
        if not isinstance(link, h5py.HardLink):
            return True
        return (
            isinstance(held := file[name], h5py.Dataset) and bool(held.external or held.is_virtual)
        ) or None

    with (
        damage_reported(".h5ad file"),
        h5py.File(path, "r", locking=False) as file,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # of older layouts, which are read all the same
        if file.visititems_links(leads_elsewhere):
            raise MimnError("Parts of it are stored in other places. Save it anew with write_h5ad.")
        yield file


def _read(member: h5py.Dataset | h5py.Group) -> Any:
    from anndata.io import read_elem

    sizes = [member.nbytes] if isinstance(member, h5py.Dataset) else []
    if not sizes:
        member.visititems(lambda _, inner: sizes.append(getattr(inner, "nbytes", 0)))
    check_size(2 * sum(sizes), f"Its {member.name.lstrip('/')} would take")
    return read_elem(member)


def _entries(file: h5py.File) -> dict[str, h5py.Dataset | h5py.Group]:
    return ({MAIN: file[MAIN]} if MAIN in file else {}) | dict(file.get("obsm", {}))


def _overview(path: Path) -> H5adFile:
    with _opened(path) as file:
        obs, var = _read(file["obs"]), _read(file["var"])
        if not isinstance(obs, pd.DataFrame):
            raise MimnError(
                "It has the layout of anndata 0.6 or older. Read it with anndata, and write it anew."
            )
        if obs.index.empty:
            raise MimnError("It holds no cells.")
        widths, layouts = {}, {}
        for name, member in _entries(file).items():
            is_dense = isinstance(member, h5py.Dataset)
            shape = member.shape if is_dense else member.attrs.get("shape", ())
            if np.shape(shape) == (2,) and shape[1] and (not is_dense or member.dtype.kind in "fiub"):
                widths[name] = int(shape[1])
            if name != MAIN and is_dense and 2 <= widths.get(name, 0) <= MOST_AXES:
                layouts[name] = _matrix(path, name, (len(obs), widths[name]))[:, :2]
        if widths.get(MAIN, len(var)) != len(var):
            raise ValueError("X and var differ in their number of genes")
        return H5adFile(path, obs, list(map(str, var.index)), widths, layouts)


def _matrix(path: Path, entry: str, shape: tuple[int, int]) -> Any:
    with _opened(path) as file:
        matrix = _read(_entries(file)[entry])
        if matrix.shape != shape:
            raise ValueError(f"{entry} lacks a row for each cell")
        if sparse.issparse(matrix):
            matrix.check_format()  # an index out of range would be written past the dense matrix
        return matrix.astype(np.float32, copy=False)
