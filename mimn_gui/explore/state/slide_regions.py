"""Squares of slides, read off the GUI thread as they come into sight, and kept for a while."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal

from mimn_engine.data.readers.file_errors import errors_named
from mimn_engine.data.whole_slide import WholeSlide
from mimn_engine.errors import MimnError
from mimn_gui.explore.state.data import Data
from mimn_gui.kit.runner import Runner

_MOST_BYTES = 100e6
_AT_ONCE = 4  # regions, after which the wishes are looked at again


class Region(NamedTuple):
    file: str
    left: float
    top: float
    side: float  # at full resolution
    pixels: int  # the side that it is scaled to


def patch_region(data: Data, row: int, pixels: int) -> Region | None:
    """None if the instance has no slide file."""
    dataset, bag = data.dataset, int(data.owner[row])
    if dataset.tissue is None or dataset.coordinates is None or not dataset.tissue.files[bag]:
        return None
    left, top = dataset.coordinates[row].tolist()
    return Region(dataset.tissue.files[bag], left, top, data.patch_side(bag), pixels)


class SlideRegions(QObject):
    arrived = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.runner = Runner(self)
        self._held: OrderedDict[Region, np.ndarray] = OrderedDict()  # the last used last
        self._failed: dict[Region, str] = {}
        self._wanted: Sequence[Region] = ()
        self._reading: list[Region] = []

    def get(self, region: Region) -> np.ndarray | None:
        """A region's RGB pixels, if they have been read."""
        if region in self._held:
            self._held.move_to_end(region)
        return self._held.get(region)

    def want(self, regions: Sequence[Region]) -> None:
        """Read these, the first first, in place of those that were wanted before."""
        self._wanted = regions
        self._failed = {region: why for region, why in self._failed.items() if region in regions}
        if not {region.file for region in regions} & {region.file for region in self._reading}:
            self.runner.cancel()  # a slide without coarse levels can take minutes
        self._read_on()

    @property
    def problem(self) -> str:
        """Why some of the wanted regions cannot be read, if that is so."""
        return next(iter(self._failed.values()), "")

    def _read_on(self) -> None:
        if self.runner.busy:
            return
        missing = (each for each in self._wanted if each not in self._held and each not in self._failed)
        self._reading = regions = list(missing)[:_AT_ONCE]
        if regions:
            self.runner.start(lambda: _read(regions), lambda _: self._read_on(), on_items=self._take)

    def _take(self, results: list[tuple[Region, np.ndarray | str]]) -> None:
        for region, result in results:
            if isinstance(result, str):
                self._failed[region] = result
            else:
                self._held[region] = result
        excess = sum(pixels.nbytes for pixels in self._held.values()) - _MOST_BYTES
        for region in list(self._held):
            if excess > 0 and region not in self._wanted:
                excess -= self._held.pop(region).nbytes
        self.arrived.emit()


@lru_cache(maxsize=8)
def _opened(path: Path, modified: int) -> WholeSlide:
    return WholeSlide(path)


def _read(regions: list[Region]) -> Iterator[tuple[Region, np.ndarray | str]]:
    for region in regions:
        file, left, top, side, pixels = region
        try:
            with errors_named((path := Path(file)).name):
                slide = _opened(path, path.stat().st_mtime_ns)
                yield region, slide.read((left, top, side, side), (pixels, pixels))
        except MimnError as error:
            _opened.cache_clear()  # after one failure, OpenSlide refuses all that is asked of that handle
            yield region, str(error)
