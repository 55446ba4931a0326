"""The features of slides' patches, made in batches that are each kept on disk as soon as they are done."""

import hashlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine import consent
from mimn_engine.data.memory import fits
from mimn_engine.data.readers.encoders.cache import FeatureCache
from mimn_engine.data.readers.file_errors import errors_named
from mimn_engine.data.readers.threads import in_parallel
from mimn_engine.data.store import stored
from mimn_engine.data.whole_slide import WholeSlide
from mimn_engine.errors import MimnError
from mimn_engine.progress import duration_in_words, report, stage

_BATCH = 64  # patches; at most so many are lost to Cancel or a kill
_TIMED = 8  # patches, from which the wait is estimated
_LONG_SECONDS = 60
_METHOD = 1  # of cutting patches; raising it empties the cache


@dataclass(frozen=True, eq=False)
class CutSlide:
    """A slide with the patches that hold its tissue."""

    file: Path
    fingerprint: str
    bounds: tuple[int, int, int, int]
    microns: float
    side: int  # of a patch, at full resolution
    corners: np.ndarray


@dataclass(frozen=True, eq=False)
class _Batch:
    slide: CutSlide
    corners: np.ndarray
    key: str


class PatchFeatures:
    """`describe` turns patches × `pixels` × `pixels` × 3 into features, in the way that `about` names."""

    def __init__(
        self,
        slides: list[CutSlide],
        pixels: int,
        describe: Callable[[np.ndarray], np.ndarray],
        about: object,
        cache: FeatureCache,
    ) -> None:
        self._slides, self._pixels, self._describe, self._cache = slides, pixels, describe, cache
        self._opened = lru_cache(1)(WholeSlide)
        self._batches = [batch for slide in slides for batch in _batches(slide, (about, pixels))]
        self._seconds_a_patch = 0.0

    @property
    def origin(self) -> bytes:
        """A digest of what the features are made from."""
        return hashlib.sha256("".join(batch.key for batch in self._batches).encode()).digest()

    def matrix(self) -> Any:
        """All the features: in memory if they fit, and else in a store on disk."""
        missing = [batch for batch in self._batches if not self._cache.has(batch.key)]
        if missing:
            self._ask_to_wait(missing)
        with stage(None, "Encoding the slides"):
            first = self._features(self._batches[0])
        shape = sum(len(slide.corners) for slide in self._slides), first.shape[1]
        blocks = self._blocks(set(missing) - {self._batches[0]})
        if not fits(4 * shape[0] * shape[1]):
            files = [slide.file for slide in self._slides]
            return stored(files, shape, first.dtype, blocks, made_by=self.origin.hex())
        matrix, end = np.empty(shape, np.float32), 0
        for block in blocks:
            matrix[end : (end := end + len(block))] = block
        return matrix

    def _ask_to_wait(self, missing: list[_Batch]) -> None:
        n_patches, batch = (
            sum(len(each.corners) for each in missing),
            max(missing, key=lambda b: len(b.corners)),
        )
        if n_patches <= _BATCH:
            return
        with stage(None, "Timing the encoder"):
            self._encoded(batch.slide, batch.corners[:1])  # the first call also loads the network
            began = time.monotonic()
            timed = self._encoded(batch.slide, batch.corners[-_TIMED:])
            self._seconds_a_patch = (time.monotonic() - began) / len(timed)
        if (seconds := n_patches * self._seconds_a_patch) >= _LONG_SECONDS:
            notice = (
                f"Encoding {n_patches:,} patches will take {duration_in_words(seconds)}. You can stop at any "
                "time, and what is done is kept. Twice the microns_per_pixel would take a quarter as long."
            )
            if not consent.will_wait(notice):
                raise MimnError(f"Not started. {notice}")

    def _blocks(self, missing: set[_Batch]) -> Iterator[np.ndarray]:
        numbers = {slide: number for number, slide in enumerate(self._slides, 1)}
        to_do, n_done, spent = sum(len(batch.corners) for batch in missing), 0, 0.0
        for index, batch in enumerate(self._batches):
            place, began = f"slide {numbers[batch.slide]:,} of {len(numbers):,}", time.monotonic()
            message = f"Reading the features of {place}"
            if batch in missing:
                seconds = (to_do - n_done) * (spent / n_done if n_done > _BATCH else self._seconds_a_patch)
                message = f"Encoding {place}" + f", {duration_in_words(seconds)} left" * (seconds >= 2)
            with stage(index / len(self._batches), message):
                report()
                block = self._features(batch)
            if batch in missing:
                n_done, spent = n_done + len(block), spent + time.monotonic() - began
            yield block

    def _features(self, batch: _Batch) -> np.ndarray:
        if (features := self._cache.get(batch.key)) is None:
            self._cache.put(batch.key, features := self._encoded(batch.slide, batch.corners))
        return features

    def _encoded(self, slide: CutSlide, corners: np.ndarray) -> np.ndarray:
        boxes = [(x, y, slide.side, slide.side) for x, y in corners.tolist()]
        with errors_named(slide.file.name):
            opened, size = self._opened(slide.file), (self._pixels, self._pixels)
            patches = np.stack(list(in_parallel(lambda box: opened.read(box, size), boxes)))
        return self._describe(patches)


def _batches(slide: CutSlide, about: object) -> Iterator[_Batch]:
    """Saved work knows its data by their keys, so the form of those must stay."""
    for first in range(0, len(slide.corners), _BATCH):
        corners = slide.corners[first : first + _BATCH]
        made_from = _METHOD, about, slide.fingerprint, slide.side, corners.tolist()
        yield _Batch(slide, corners, hashlib.sha256(repr(made_from).encode()).hexdigest())
