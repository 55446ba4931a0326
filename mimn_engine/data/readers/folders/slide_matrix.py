"""The slides' features as one matrix: in memory if they fit, and else in a store on disk."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.memory import fits
from mimn_engine.data.packed_matrix import PackedMatrix
from mimn_engine.data.readers.file_errors import errors_named
from mimn_engine.data.readers.folders.slide_files import Content
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.rows import float_type
from mimn_engine.data.store import stored
from mimn_engine.progress import report

WIDENED_BYTES = 1 << 29  # up to which half precision is widened at once, as passes are then quicker


def gathered(
    files: list[Path], slides: list[Content], reading: Reading
) -> tuple[Bags, list[np.ndarray | None]]:
    """The slides as bags, and the coordinates that each file holds beside its features."""
    sizes, width = [slide.shape[-2] for slide in slides], slides[0].shape[-1]
    shape, dtype = (sum(sizes), width), np.result_type(*{float_type(slide.dtype) for slide in slides})
    n_bytes = sum(sizes) * width * dtype.itemsize
    are_halves = all(slide.dtype.kind == "f" and slide.dtype.itemsize == 2 for slide in slides)
    # A table's numbers depend on how it is read, and are in memory already.
    stays = fits(n_bytes) or any(slide.table for slide in slides)
    kept_as = np.dtype(np.float16) if are_halves and (n_bytes > WIDENED_BYTES or not stays) else dtype
    places: list[np.ndarray | None] = []

    def read_next(out: np.ndarray | None) -> None:
        at = len(places)
        report(at / len(files), "Reading the slides")
        with errors_named(files[at].name):
            places.append(slides[at].fill(out))

    def blocks() -> Iterator[np.ndarray]:
        for size in sizes:
            read_next(block := np.empty((size, width), kept_as))
            yield block

    matrix: Any
    if stays:
        matrix = np.empty(shape, kept_as)
        for patches in Bags.from_sizes(matrix, sizes):
            read_next(patches)
        matrix = matrix if kept_as == dtype else PackedMatrix(matrix)
    else:
        matrix = stored(files, shape, kept_as, blocks())
        while len(places) < len(files):  # the store was there already
            read_next(None)
        reading.note("The features do not fit in memory, so they are read from a copy on disk, in the cache.")
    return Bags.from_sizes(matrix, sizes), places
