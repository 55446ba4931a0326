"""Pictures as bags of tiles, each described by its colour and texture."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset, Pictures
from mimn_engine.data.options import DEFAULT_TILES
from mimn_engine.data.questions import listed, quoted
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.reading import Reading, damage_reported, errors_named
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
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP")
_OPPONENT_COLOURS = np.array([[0.299, 0.587, 0.114], [1, -1, 0], [0.5, 0.5, -1]], np.float32) / 255
_TEXTURE_STEPS = (1, 4)

_Tiled = tuple[np.ndarray, np.ndarray, np.ndarray]  # the image, and its tiles' features and boxes


class PictureFiles:
    def __init__(self, files: list[Path], reading: Reading) -> None:
        reading.applicable.add("tiles")
        tiles = reading.options.tiles or DEFAULT_TILES
        side = max(_SIDE, _SMALLEST_TILE * tiles)
        check_size(len(files) * (3 * side**2 + 16 * len(FEATURE_NAMES) * tiles**2), "The pictures would take")

        def attempt(file: Path) -> _Tiled | MimnError:
            try:
                with errors_named(file.name):
                    return _tiled(_scaled(file, side), tiles)
            except MimnError as error:
                return error

        self.files: list[Path] = []
        self.tiled: list[_Tiled] = []
        failures = {}
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", module="PIL"
            )  # about broken metadata, and pictures that are big
            for done, (file, result) in enumerate(zip(files, in_parallel(attempt, files), strict=True)):
                report(done / len(files), "Reading the pictures")
                if isinstance(result, MimnError):
                    failures[file.name] = result
                else:
                    self.files.append(file)
                    self.tiled.append(result)
        if not self.files:
            raise next(iter(failures.values()))
        if failures:
            reading.notices.append(
                f"Left out, being damaged or too big: {listed(map(quoted, failures), 20)}."
            )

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


def _scaled(file: Path, side: int) -> np.ndarray:
    with damage_reported("picture"):
        try:
            opened = Image.open(file, formats=_FORMATS)
        except Image.DecompressionBombError as error:
            raise MimnError(
                f"It has too many pixels ({error}) Scale it down, or extract patch features."
            ) from error
        with opened:
            opened.draft(None, _fitted(opened, side))  # JPEG then decodes at a fraction of its size
            ImageOps.exif_transpose(opened, in_place=True)
            image = _in_eight_bits(opened).resize(
                _fitted(opened, side), Image.Resampling.BILINEAR, reducing_gap=2
            )
    return np.asarray(image)


def _fitted(image: Image.Image, side: int) -> tuple[int, int]:
    scale = side / max(image.size)
    return max(1, round(scale * image.width)), max(1, round(scale * image.height))


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """RGB on white. Pillow's own conversion would clip deeper pixels and drop transparency."""
    if image.mode.startswith(("I", "F")):
        pixels = np.nan_to_num(np.asarray(image, np.float32))
        scale = 1 / 257 if image.mode != "F" else 255 if pixels.max() <= 1 else 1
        image = Image.fromarray((pixels * scale).clip(0, 255).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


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
