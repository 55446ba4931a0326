"""A scanned slide, of which any region can be read at any resolution, through OpenSlide."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from PIL import Image

from mimn_engine.errors import MimnError
from mimn_engine.extras import has_extra, how_to_add
from mimn_engine.progress import report

Box = tuple[float, float, float, float]  # left, top, width and height, in pixels at full resolution

_LARGEST_READ = 2048  # pixels along a side, so that a slide without coarse levels still fits in memory
_LEVEL_TOLERANCE = 1.02  # levels are rounded to whole pixels, so one that is 4 times smaller says 4.0003
_MICRONS_AT_1X = 10
_PLAUSIBLE_MICRONS = (0.05, 20)  # others are a TIFF writer's default, such as 72 dots an inch
_SAMPLES, _SAMPLE_BYTES = 64, 1 << 12


def require_openslide() -> None:
    if not has_extra("slides"):
        raise MimnError(f"Whole slides are read with OpenSlide. {how_to_add('slides')}")


class WholeSlide:
    """Places count from the top left of the whole slide, as in CLAM and TRIDENT. Threads may share one.

    Attributes
    ----------
    bounds
        The box that was scanned: the whole slide, unless its format stores only a part.
    microns
        The side of a pixel at full resolution; NaN if the file does not state it.
    """

    def __init__(self, path: Path) -> None:
        require_openslide()
        import openslide

        self.path = path
        path.open("rb").close()  # OpenSlide calls a missing or protected file unsupported
        with _failure_explained():
            self._slide = openslide.OpenSlide(path)
            self._properties = properties = dict(self._slide.properties)
            stated = [properties.get(f"openslide.bounds-{side}") for side in ("x", "y", "width", "height")]
            whole = (0, 0, *self._slide.dimensions)
            left, top, width, height = whole if None in stated else map(int, map(str, stated))
        self.bounds = left, top, width, height
        self.microns = _microns(properties)
        self._background = "#" + properties.get("openslide.background-color", "ffffff")

    def read(self, box: Box, size: tuple[int, int]) -> np.ndarray:
        """The box scaled to this width and height, as RGB bytes. What was not scanned is background."""
        left, top, width, height = box
        step = width / size[0], height / size[1]
        with _failure_explained():
            level = self._slide.get_best_level_for_downsample(min(step) * _LEVEL_TOLERANCE)
            most = max(1, int(_LARGEST_READ * self._slide.level_downsamples[level] / max(step)))
            pixels = np.empty((size[1], size[0], 3), np.uint8)
            for (x0, x1), (y0, y1) in product(*(pairwise([*range(0, side, most), side]) for side in size)):
                report()
                part = left + x0 * step[0], top + y0 * step[1], (x1 - x0) * step[0], (y1 - y0) * step[1]
                pixels[y0:y1, x0:x1] = np.asarray(self._scaled(part, level, (x1 - x0, y1 - y0)))
        return pixels

    def _scaled(self, box: Box, level: int, size: tuple[int, int]) -> Image.Image:
        shrinking = self._slide.level_downsamples[level]
        width, height = box[2] / shrinking, box[3] / shrinking
        corner = round(box[0]), round(box[1])
        region = self._slide.read_region(corner, level, (math.ceil(width), math.ceil(height)))
        image = Image.new("RGB", region.size, self._background)
        image.paste(region, mask=region)
        return image.resize(size, Image.Resampling.BILINEAR, (0, 0, width, height))

    def fingerprint(self) -> str:
        """Tells slides apart wherever they lie, without reading their gigabytes."""
        size = self.path.stat().st_size
        digest = hashlib.sha256(f"{size} {self._properties.get('openslide.quickhash-1')}".encode())
        with self.path.open("rb") as file:
            for sample in range(_SAMPLES):
                file.seek(size * sample // _SAMPLES)
                digest.update(file.read(_SAMPLE_BYTES))
        return digest.hexdigest()


def _microns(properties: dict[str, str]) -> float:
    """A pixel's side in micrometres: as stated, else as is usual for the objective, else NaN."""
    stated, power = (float(properties.get(f"openslide.{key}", "nan")) for key in ("mpp-x", "objective-power"))
    low, high = _PLAUSIBLE_MICRONS
    guesses = (stated, _MICRONS_AT_1X / (power or math.nan))
    return next((each for each in guesses if low <= each <= high), math.nan)


@contextmanager
def _failure_explained() -> Iterator[None]:
    import openslide

    try:
        yield
    except openslide.OpenSlideError as error:
        raise MimnError(
            f"OpenSlide cannot read it ({str(error)[:120]}). Copy it again, or convert it to a tiled TIFF."
        ) from error
