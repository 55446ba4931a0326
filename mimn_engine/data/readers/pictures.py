"""Pictures as bags of tiles, each described by its colour and texture."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset, Pictures
from mimn_engine.data.options import ALL, DEFAULT_TILES
from mimn_engine.data.questions import listed, quoted
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.pixels import full_range, in_eight_bits, read_pages
from mimn_engine.data.readers.reading import Reading, errors_named
from mimn_engine.data.readers.threads import in_parallel
from mimn_engine.errors import MimnError
from mimn_engine.progress import report

FEATURE_NAMES = (
    "brightness", "red-green", "yellow-blue",
    "brightness spread", "red-green spread", "yellow-blue spread",
    "fine texture across", "fine texture down", "fine texture diagonal",
    "coarse texture across", "coarse texture down", "coarse texture diagonal",
)  # fmt: skip
_SIDE = 192  # every picture is scaled to this longer side, so that texture is measured alike in all
_SMALLEST_TILE = 8
_OPPONENT_COLOURS = np.array([[0.299, 0.587, 0.114], [1, -1, 0], [0.5, 0.5, -1]], np.float32) / 255
_TEXTURE_STEPS = (1, 4)

_Tiled = tuple[np.ndarray, np.ndarray, np.ndarray]  # the image, and its tiles' features and boxes


@dataclass
class _Decoded:
    n_pages: int
    n_skipped: int
    size: int
    depth: str = ""
    pages: np.ndarray | None = None  # deep pixels wait here until the scale of the whole folder is known
    tiled: _Tiled | None = None


class PictureFiles:
    def __init__(self, files: list[Path], reading: Reading) -> None:
        self.reading = reading
        self.tiles = reading.settle("tiles", DEFAULT_TILES)
        self.side = max(_SIDE, _SMALLEST_TILE * self.tiles)
        self.only_first = reading.settle("pages", ALL) != ALL
        self.cut = bool((reading.model_recipe or {}).get("cut_to_8_bits")) and reading.options.white is None
        page_size = 3 * self.side**2 + 16 * len(FEATURE_NAMES) * self.tiles**2
        check_size(len(files) * page_size, "The pictures would take")
        found: dict[Path, _Decoded] = {}
        failures, held = {}, 0
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")  # about broken metadata, and big pictures
            for done, (file, result) in enumerate(zip(files, in_parallel(self._decode, files), strict=True)):
                report(done / len(files), "Reading the pictures")
                if isinstance(result, MimnError):
                    failures[file.name] = result
                else:
                    found[file] = result
                    check_size(held := held + result.size, "The pictures would take more than")
        if not found:
            raise next(iter(failures.values()))
        if failures:
            reading.notices.append(
                f"Left out, being damaged or too big: {listed(map(quoted, failures), 20)}."
            )
        self._note_pages(found)
        if self.cut or any(picture.depth for picture in found.values()):
            reading.recipe["cut_to_8_bits"] = self.cut
        for depth in ("whole", "real"):
            if deep := [picture for picture in found.values() if picture.depth == depth]:
                self._tile_on_one_scale(deep, depth)
        self.files = list(found)
        self.tiled = [picture.tiled for picture in found.values() if picture.tiled]

    def _decode(self, file: Path) -> _Decoded | MimnError:
        try:
            with errors_named(file.name):
                pages, depth, skipped = read_pages(file, self.side, self.only_first, self.cut)
        except MimnError as error:
            return error
        if depth:
            return _Decoded(len(pages), skipped, pages.nbytes, depth, pages=pages)
        return _Decoded(len(pages), skipped, pages.nbytes, tiled=_tiled_pages(pages, self.tiles))

    def _tile_on_one_scale(self, pictures: list[_Decoded], depth: str) -> None:
        stacks = [picture.pages for picture in pictures if picture.pages is not None]
        reading, key = self.reading, f"{depth}_range"
        black, white = (reading.model_recipe or {}).get(key) or full_range(stacks)
        white = reading.decided["white"] = float(reading.options.white or white)
        reading.recipe[key] = [black, white]
        reading.applicable.add("white")
        reading.notices.append(f"In pictures of more than 8 bits, {black:g} is black and {white:g} is white.")
        tiled = in_parallel(
            lambda stack: _tiled_pages(in_eight_bits(stack, black, white), self.tiles), stacks
        )
        for picture, result in zip(pictures, tiled, strict=True):
            picture.tiled, picture.pages = result, None

    def _note_pages(self, found: dict[Path, _Decoded]) -> None:
        several = [quoted(file.name) for file, picture in found.items() if picture.n_pages > 1]
        in_part = [quoted(file.name) for file, picture in found.items() if picture.n_skipped]
        if several:
            self.reading.notices.append(f"The tiles of all pages make one bag in {listed(several)}.")
        if in_part:
            which = "after the first" if self.only_first else "of another size or depth than the first"
            self.reading.notices.append(f"Pages {which} are left out of {listed(in_part)}.")
        if not (several or in_part):
            self.reading.applicable.discard("pages")

    def read(self, chosen: np.ndarray) -> Dataset:
        images, features, boxes = zip(*(self.tiled[index] for index in chosen), strict=True)
        return Dataset(
            Bags.from_sizes(np.concatenate(features), [len(tiles) for tiles in features]),
            None,
            [self.files[index].stem for index in chosen],
            feature_names=FEATURE_NAMES,
            pictures=Pictures(list(images), np.concatenate(boxes)),
        )


def read_picture(path: Path, reading: Reading) -> Dataset:
    return PictureFiles([path], reading).read(np.array([0]))


def _tiled_pages(pages: np.ndarray, tiles: int) -> _Tiled:
    """Several pages are shown side by side, in rows."""
    if len(pages) == 1:
        return _tiled(pages[0], tiles)
    count, height, width = pages.shape[:3]
    across = math.ceil(math.sqrt(count))
    sheet = np.full((math.ceil(count / across) * height, across * width, 3), 255, np.uint8)
    features, boxes = [], []
    for number, page in enumerate(pages):
        top, left = number // across * height, number % across * width
        sheet[top : top + height, left : left + width], its_features, its_boxes = _tiled(page, tiles)
        features.append(its_features)
        boxes.append(its_boxes + np.array([left, top, 0, 0], np.int32))
    return sheet, np.concatenate(features), np.concatenate(boxes)


def _tiled(image: np.ndarray, tiles: int) -> _Tiled:
    shape = image.shape[:2]
    counts = [max(1, round(tiles * length / max(shape))) for length in shape]
    tops, lefts = (
        np.arange(count + 1) * length // count for count, length in zip(counts, shape, strict=True)
    )
    planes = np.empty((len(FEATURE_NAMES), *shape), np.float32)
    planes[:3] = (_OPPONENT_COLOURS @ image.reshape(-1, 3).T.astype(np.float32)).reshape(3, *shape)
    np.square(planes[:3], out=planes[3:6])
    for at, step in zip((6, 9), _TEXTURE_STEPS, strict=True):
        padded = np.pad(planes[0], ((0, step), (0, step)), mode="edge")
        across = padded[:, step:] - padded[:, :-step]
        planes[at], planes[at + 1] = across[:-step], padded[step:, :-step] - planes[0]
        planes[at + 2] = across[step:] - across[:-step]
    np.abs(planes[6:], out=planes[6:])
    means = (_averaging(tops) @ planes @ _averaging(lefts).T).reshape(len(planes), -1).T.astype(np.float64)
    means[:, 3:6] = np.sqrt(np.maximum(means[:, 3:6] - means[:, :3] ** 2, 0))
    left, top = np.meshgrid(lefts[:-1], tops[:-1])
    width, height = np.meshgrid(np.diff(lefts), np.diff(tops))
    return image, means, np.stack([left, top, width, height], axis=-1).reshape(-1, 4).astype(np.int32)


def _averaging(edges: np.ndarray) -> np.ndarray:
    """The matrix whose rows average the pixels between neighbouring edges."""
    pixels = np.arange(edges[-1])
    inside = (edges[:-1, None] <= pixels) & (pixels < edges[1:, None])
    return (inside / np.diff(edges)[:, None]).astype(np.float32)
