"""Pictures as bags of tiles, each described by a pretrained encoder or by its colour and texture."""

import hashlib
import math
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mimn_engine.data.appearance import Pictures
from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import ALL, DEFAULT_TILES, ENCODER_TILES
from mimn_engine.data.provenance import Origin
from mimn_engine.data.questions import listed, quoted
from mimn_engine.data.readers.encoders.picture_encoder import choose_picture_encoder
from mimn_engine.data.readers.file_errors import errors_named
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.pixels import Page, full_range, in_eight_bits, read_pages
from mimn_engine.data.readers.reading import Reading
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


@dataclass
class _Decoded:
    n_skipped: int
    depth: str
    originals: list[Page]
    pages: np.ndarray  # deep pixels wait here until the scale of the whole folder is known
    features: np.ndarray | None = None  # the built-in ones; an encoder waits until the bags are chosen


class PictureFiles:
    def __init__(self, files: list[Path], reading: Reading) -> None:
        self.reading = reading
        self.encoder = encoder = choose_picture_encoder(reading)
        self.tiles = reading.settle("tiles", ENCODER_TILES if encoder else DEFAULT_TILES)
        self.side = max(_SIDE, _SMALLEST_TILE * self.tiles)
        if encoder:
            self.side = max(encoder.side, encoder.files.patch * self.tiles)
        self.only_first = reading.settle("pages", ALL) != ALL
        self.cut = bool(reading.asked.recipe.get("cut_to_8_bits")) and reading.options.white is None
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
                    check_size(held := held + result.pages.nbytes, "The pictures would take more than")
        if not found:
            raise next(iter(failures.values()))
        if failures:
            reading.note(f"Left out, being damaged or too big: {listed(map(quoted, failures), 20)}.")
        self._note_pages(found)
        if self.cut or any(picture.depth for picture in found.values()):
            reading.found.recipe["cut_to_8_bits"] = self.cut
        for depth in ("whole", "real"):
            if deep := [picture for picture in found.values() if picture.depth == depth]:
                self._put_on_one_scale(deep, depth)
        self.files, self.pictures = list(found), list(found.values())

    def _decode(self, file: Path) -> _Decoded | MimnError:
        try:
            with errors_named(file.name):
                pages, originals, depth, skipped = read_pages(file, self.side, self.only_first, self.cut)
        except MimnError as error:
            return error
        picture = _Decoded(skipped, depth, originals, pages)
        return picture if depth else self._described(picture)

    def _described(self, picture: _Decoded) -> _Decoded:
        if self.encoder is None:
            picture.features = np.concatenate(
                [colour_and_texture(page, self.tiles) for page in picture.pages]
            )
        return picture

    def _put_on_one_scale(self, pictures: list[_Decoded], depth: str) -> None:
        reading, key = self.reading, f"{depth}_range"
        black, white = reading.asked.recipe.get(key) or full_range([each.pages for each in pictures])
        white = reading.preview.taken["white"] = float(reading.options.white or white)
        reading.found.recipe[key] = [black, white]
        reading.preview.offer("white")
        reading.note(f"In pictures of more than 8 bits, {black:g} is black and {white:g} is white.")

        def convert(picture: _Decoded) -> _Decoded:
            picture.pages = in_eight_bits(picture.pages, black, white)
            return self._described(picture)

        list(in_parallel(convert, pictures))

    def _note_pages(self, found: dict[Path, _Decoded]) -> None:
        several = [quoted(file.name) for file, picture in found.items() if len(picture.pages) > 1]
        in_part = [quoted(file.name) for file, picture in found.items() if picture.n_skipped]
        if several:
            self.reading.note(f"The tiles of all pages make one bag in {listed(several)}.")
        if in_part:
            which = "after the first" if self.only_first else "of another size or depth than the first"
            self.reading.note(f"Pages {which} are left out of {listed(in_part)}.")
        if turned := [quoted(file.name) for file, picture in found.items() if picture.originals[0].is_turned]:
            self.reading.note(
                f"Turned upright by their EXIF orientation, as are their tiles' boxes: {listed(turned, 3)}."
            )
        if not (several or in_part):
            del self.reading.preview.offers["pages"]

    def read(self, chosen: np.ndarray) -> Dataset:
        pictures = [self.pictures[index] for index in chosen]
        images, boxes = zip(*(_sheet(picture.pages, self.tiles) for picture in pictures), strict=True)
        if self.encoder is None:
            features = np.concatenate([each.features for each in pictures if each.features is not None])
            names: tuple[str, ...] = FEATURE_NAMES
            made_from = None
        else:
            pages = [(page, _grid(page, self.tiles)) for picture in pictures for page in picture.pages]
            features, origin = self.encoder.features(pages)
            names = channel_names(features.shape[1])
            made_from = {hashlib.sha256(features.data).digest(): origin}
        return Dataset(
            Bags.from_sizes(features, [len(tiles) for tiles in boxes]),
            None,
            [self.files[index].stem for index in chosen],
            feature_names=names,
            appearance=Pictures(
                list(images), np.concatenate(boxes), np.concatenate(list(map(self._file_boxes, pictures)))
            ),
            origin=Origin(made_from=made_from),
        )

    def _file_boxes(self, picture: _Decoded) -> np.ndarray:
        """Per tile, its page and its box in that page's own pixels."""
        edges = _edges(picture.pages[0], self.tiles)
        # An encoder's tiles are equal, while the built-in ones end at whole pixels of the small copy.
        shares = [np.linspace(0, 1, len(each)) if self.encoder else each / each[-1] for each in edges]
        found = []
        for page in picture.originals:
            width, height = page.size
            boxes = _boxes(np.round(shares[0] * height), np.round(shares[1] * width))
            # A tiny picture has more tiles than pixels.
            corners, sides = np.minimum(boxes[:, :2], [width - 1, height - 1]), np.maximum(boxes[:, 2:], 1)
            found.append(np.column_stack([np.full(len(boxes), page.number), corners, sides]))
        return np.concatenate(found).astype(np.int32)


def read_picture(path: Path, reading: Reading) -> Dataset:
    return PictureFiles([path], reading).read(np.array([0]))


def _grid(page: np.ndarray, tiles: int) -> tuple[int, int]:
    """How many tiles go down and across."""
    down, across = (max(1, round(tiles * length / max(page.shape[:2]))) for length in page.shape[:2])
    return down, across


def _edges(page: np.ndarray, tiles: int) -> list[np.ndarray]:
    counts = _grid(page, tiles)
    return [np.arange(count + 1) * length // count for count, length in zip(counts, page.shape, strict=False)]


def _boxes(tops: np.ndarray, lefts: np.ndarray) -> np.ndarray:
    """Left, top, width and height of the tiles between these edges, row by row."""
    sides = [*np.meshgrid(lefts[:-1], tops[:-1]), *np.meshgrid(np.diff(lefts), np.diff(tops))]
    return np.stack(sides, axis=-1).reshape(-1, 4)


def _sheet(pages: np.ndarray, tiles: int) -> tuple[np.ndarray, np.ndarray]:
    """The image, and its tiles' boxes. Several pages are shown side by side, in rows."""
    on_page = _boxes(*_edges(pages[0], tiles)).astype(np.int32)
    if len(pages) == 1:
        return pages[0], on_page
    count, height, width = pages.shape[:3]
    across = math.ceil(math.sqrt(count))
    sheet = np.full((math.ceil(count / across) * height, across * width, 3), 255, np.uint8)
    boxes = []
    for number, page in enumerate(pages):
        top, left = number // across * height, number % across * width
        sheet[top : top + height, left : left + width] = page
        boxes.append(on_page + np.array([left, top, 0, 0], np.int32))
    return sheet, np.concatenate(boxes)


def channel_names(count: int) -> tuple[str, ...]:
    """The names of an encoder's features."""
    return tuple(f"channel {number + 1}" for number in range(count))


def colour_and_texture(image: np.ndarray, tiles: int) -> np.ndarray:
    """Tiles × `FEATURE_NAMES`."""
    shape, (tops, lefts) = image.shape[:2], _edges(image, tiles)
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
    return means


def _averaging(edges: np.ndarray) -> np.ndarray:
    """The matrix whose rows average the pixels between neighbouring edges."""
    pixels = np.arange(edges[-1])
    inside = (edges[:-1, None] <= pixels) & (pixels < edges[1:, None])
    return (inside / np.diff(edges)[:, None]).astype(np.float32)
