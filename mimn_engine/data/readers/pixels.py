"""A picture file's pages as small arrays, at the depth that the file has."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from mimn_engine.data.readers.file_errors import damage_reported
from mimn_engine.data.readers.limits import check_size
from mimn_engine.errors import MimnError

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP")
# Pillow keeps only the high byte of 16-bit colour. Told the opposite byte order, it keeps the low one.
_OTHER_BYTE_ORDER = {"RGB;16B": "RGB;16L", "RGB;16L": "RGB;16B", "RGB;16N": "RGB;16B"}
_TURNED, _SIDEWAYS = range(2, 9), range(5, 9)  # of EXIF's orientations


@dataclass(frozen=True)
class Page:
    """A page as it is in its file."""

    number: int  # from 1
    size: tuple[int, int]  # width and height, when upright
    is_turned: bool  # or mirrored, by its EXIF orientation


def read_pages(
    file: Path, side: int, only_first: bool, cut: bool = False
) -> tuple[np.ndarray, list[Page], str, int]:
    """The pages' pixels, the pages that these came from, their depth, and how many pages were left out.

    The pixels are pages × height × width × 3, upright and scaled to this longer side.
    The depth is "" for 8 bits, and else "whole" or "real" for pixels that keep their values as float32.
    Pages unlike the first are thumbnails or the levels of a pyramid. To `cut` each file to 8 bits by
    itself is how format 1 read them.
    """
    with damage_reported("picture"), _opened(file) as image:
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)  # MPO: a camera's previews
        check_size(12 * count * side**2, "Its pages would take")
        pages, first = [], None
        for number in range(1 if only_first else count):
            image.seek(number)
            kind = image.size, _depth(image)
            if kind == (first := first or kind):
                pages.append(_page(_cut(image) if cut and kind[1] else image, number, file, side))
        assert first is not None
        pixels, originals = zip(*pages, strict=True)
        return np.stack(pixels), list(originals), "" if cut else first[1], count - len(pages)


def full_range(stacks: list[np.ndarray]) -> list[float]:
    """Black and white for deep pixels: those of the fewest bits that hold them all, such as 0 and 4095."""
    low, high = min(float(stack.min()) for stack in stacks), max(float(stack.max()) for stack in stacks)
    return [-_ceiling(-low) if low < 0 else 0.0, _ceiling(high) if high > 0 else 1.0]


def in_eight_bits(stack: np.ndarray, black: float, white: float) -> np.ndarray:
    return ((stack - black) * (255 / (white - black))).clip(0, 255).round().astype(np.uint8)


def _ceiling(value: float) -> float:
    value *= 1 - 1e-6  # scaling rounds
    return 2.0 ** math.ceil(math.log2(value + 1)) - 1 if value > 1 else 2.0 ** math.ceil(math.log2(value))


def _opened(file: Path) -> Image.Image:
    try:
        return Image.open(file, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise MimnError(
            f"It has too many pixels ({error}) Scale it down, or extract patch features."
        ) from error


def _depth(image: Image.Image) -> str:
    if image.mode == "F":
        return "real"
    return "whole" if image.mode.startswith("I") or _low_byte_tiles(image) else ""


def _low_byte_tiles(image: Image.Image) -> list:
    """For 16-bit colour, how to decode the bytes that Pillow drops."""
    tiles = []
    for tile in getattr(image, "tile", None) or ():
        mode, *rest = tile[3] if isinstance(tile[3], tuple) else (tile[3],)
        if mode not in _OTHER_BYTE_ORDER:
            return []
        tiles.append(
            tile._replace(args=(_OTHER_BYTE_ORDER[mode], *rest) if rest else _OTHER_BYTE_ORDER[mode])
        )
    return tiles


def _cut(image: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(image)  # a copy, which has only the high bytes of 16-bit colour
    if not image.mode.startswith(("I", "F")):
        return image
    pixels = np.nan_to_num(np.asarray(image, np.float32))
    white = 65535 if image.mode != "F" else 1 if pixels.max() <= 1 else 255
    return Image.fromarray(in_eight_bits(pixels, 0, white))


def _page(image: Image.Image, index: int, file: Path, side: int) -> tuple[np.ndarray, Page]:
    depth, low_tiles, stored = _depth(image), _low_byte_tiles(image), image.size
    image.draft(None, _fitted(image, side))  # JPEG then decodes at a fraction of its size
    is_reduced, orientation = image.size != stored, image.getexif().get(ExifTags.Base.Orientation)
    ImageOps.exif_transpose(image, in_place=True)
    upright = (stored[1], stored[0]) if orientation in _SIDEWAYS else stored
    page = Page(index + 1, upright if is_reduced else image.size, orientation in _TURNED)
    return _deep_pixels(image, low_tiles, file, side) if depth else _scaled(_on_white(image), side), page


def _deep_pixels(image: Image.Image, low_tiles: list, file: Path, side: int) -> np.ndarray:
    pixels = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    if not low_tiles:
        return np.stack([_scaled(Image.fromarray(pixels), side)] * 3, axis=-1)
    with _opened(file) as low:
        low.seek(image.tell())
        low.tile = low_tiles  # type: ignore[attr-defined]
        pixels = 256 * pixels + np.asarray(ImageOps.exif_transpose(low))
    return np.stack([_scaled(Image.fromarray(pixels[..., colour]), side) for colour in range(3)], axis=-1)


def _scaled(image: Image.Image, side: int) -> np.ndarray:
    return np.asarray(image.resize(_fitted(image, side), Image.Resampling.BILINEAR, reducing_gap=2))


def _fitted(image: Image.Image, side: int) -> tuple[int, int]:
    scale = side / max(image.size)
    return max(1, round(scale * image.width)), max(1, round(scale * image.height))


def _on_white(image: Image.Image) -> Image.Image:
    """Pillow's own conversion to RGB would drop transparency."""
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
