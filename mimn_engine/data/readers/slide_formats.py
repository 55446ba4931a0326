"""Which files are whole slides. This needs no extra, so a slide is never taken for a picture without it."""

import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from mimn_engine.progress import in_chunks

SLIDE_SUFFIXES = (".svs", ".ndpi", ".scn", ".bif", ".mrxs", ".vms", ".vmu", ".svslide")
_TIFF_SUFFIXES = (".tif", ".tiff")
_WIDTH, _HEIGHT, _BITS, _DESCRIPTION, _TILE_WIDTH, _SUB_PAGES = 256, 257, 258, 270, 322, 330  # TIFF's tags
_MOST_PAGES = 8  # that are looked at; a thumbnail or a label may come before the second level
_MOST_PICTURE_PIXELS = 50e6


def slides_among(files: list[Path]) -> list[Path]:
    return [file for part in in_chunks(len(files), 100) for file in files[part] if is_whole_slide(file)]


def is_whole_slide(file: Path, tiffs_too: bool = True) -> bool:
    """A scanner's own format; or a tiled TIFF of 8-bit colour that is a pyramid, huge, or from a scanner."""
    suffix = file.suffix.lower()
    return suffix in SLIDE_SUFFIXES or (tiffs_too and suffix in _TIFF_SUFFIXES and _is_slide_tiff(file))


def without_parts_of_slides(files: list[Path]) -> list[Path]:
    """A MIRAX slide keeps its pixels in a folder of its own name."""
    folders = {file.with_suffix("") for file in files if file.suffix.lower() == ".mrxs"}
    return [file for file in files if file.parent not in folders] if folders else files


def _is_slide_tiff(path: Path) -> bool:
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            pages = _pages(file)
            first = next(pages)
            if _TILE_WIDTH not in first or first[_BITS] not in ((8, 8, 8), (8, 8, 8, 8)):
                return False
            later = islice(pages, _MOST_PAGES)
            return (
                first[_WIDTH] * first[_HEIGHT] > _MOST_PICTURE_PIXELS
                or str(first.get(_DESCRIPTION)).startswith("Aperio")
                or _SUB_PAGES in first  # where OME-TIFF keeps its levels
                or any(_TILE_WIDTH in page and page[_WIDTH] < first[_WIDTH] for page in later)
            )
    except Exception:  # damage sets off nearly any type, and the reader of pictures reports it
        return False


def _pages(file: IO[bytes]) -> Iterator[Any]:
    """Each page's tags. `Image.open` would refuse a slide's size, and JPEG 2000."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    header = file.read(16)
    header = header if header[2:3] == b"+" else header[:8]  # BigTIFF's is longer
    place = ImageFileDirectory_v2(header).next
    while place:
        file.seek(place)
        (page := ImageFileDirectory_v2(header)).load(file)
        yield page
        place = page.next
