"""Writes slide files that OpenSlide reads: Aperio's, Leica's with bounds, and plain tiled TIFF."""

import io
import math
import struct
import zlib

import numpy as np
from PIL import Image

TILE = 256
GLASS, NORMAL, TUMOUR = (242, 241, 244), (232, 160, 200), (110, 60, 160)
_SHORT, _LONG, _TEXT = 3, 4, 2


def write_tiles(path, levels, description="", jpeg=False):
    """Each level is its width, its height, and a function from a tile's column and row to its pixels.

    A tile that is given again as the same object is stored once, so a huge slide can be a small file.
    """
    with path.open("wb") as file:
        file.write(b"II*\0\0\0\0\0")
        link, places = 4, {}
        for number, (width, height, tile_at) in enumerate(levels):
            spans = []
            for row, column in np.ndindex(math.ceil(height / TILE), math.ceil(width / TILE)):
                if id(tile := tile_at(column, row)) not in places:
                    start = file.tell()
                    places[id(tile)] = start, file.write(_packed(tile, jpeg)), tile
                spans.append(places[id(tile)][:2])
            starts, sizes = zip(*spans, strict=True)
            tags = {
                254: (_LONG, [int(number > 0)]), 256: (_LONG, [width]), 257: (_LONG, [height]),
                258: (_SHORT, [8] * 3), 259: (_SHORT, [7 if jpeg else 8]), 262: (_SHORT, [6 if jpeg else 2]),
                270: (_TEXT, description.encode() + b"\0"), 277: (_SHORT, [3]), 284: (_SHORT, [1]),
                322: (_LONG, [TILE]), 323: (_LONG, [TILE]), 324: (_LONG, starts), 325: (_LONG, sizes),
            }  # fmt: skip
            link = _write_tags(file, tags, link)
    return path


def _packed(tile, jpeg):
    whole = np.pad(tile, ((0, TILE - tile.shape[0]), (0, TILE - tile.shape[1]), (0, 0)), "edge")
    if not jpeg:
        return zlib.compress(whole.tobytes(), 1)
    Image.fromarray(whole).save(buffer := io.BytesIO(), "JPEG", quality=85)
    return buffer.getvalue()


def _write_tags(file, tags, link):
    """Gives the place of the link to the next page."""
    entries = b""
    for tag, (kind, values) in tags.items():
        data = np.array(list(values), {_TEXT: "u1", _SHORT: "<u2", _LONG: "<u4"}[kind]).tobytes()
        file.write(b"\0" * (file.tell() % 2))
        entries += struct.pack("<HHI", tag, kind, len(values))
        entries += data.ljust(4, b"\0") if len(data) <= 4 else struct.pack("<I", file.tell())
        file.write(data)
    file.write(b"\0" * (file.tell() % 2))
    start = file.tell()
    file.write(struct.pack("<H", len(tags)) + entries + b"\0\0\0\0")
    end = file.tell()
    file.seek(link)
    file.write(struct.pack("<I", start))
    file.seek(end)
    return end - 4


def level_of(image):
    return *image.shape[1::-1], lambda x, y: image[y * TILE : (y + 1) * TILE, x * TILE : (x + 1) * TILE]


def write_pyramid(path, image, microns=0.5, offset=(0, 0), shrinkings=(1, 4), jpeg=False):
    """The suffix decides the format. Only `.scn` has an `offset`, and only `.svs` states its `microns`."""
    levels = [level_of(np.asarray(Image.fromarray(image).reduce(each))) for each in shrinkings]
    descriptions = {".svs": aperio(microns), ".scn": _leica(levels, offset)}
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_tiles(path, levels, descriptions.get(path.suffix, ""), jpeg)


def aperio(microns):
    return f"Aperio Image Library\n|MPP = {microns}"


def _leica(levels, offset):
    """Lengths are in nanometres, of which a pixel has 500."""
    (width, height), (left, top) = 500 * np.array([levels[0][:2], offset])
    sizes = (f'<dimension sizeX="{x}" sizeY="{y}" r="{k}" ifd="{k}"/>' for k, (x, y, _) in enumerate(levels))
    return (
        '<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        f'<collection sizeX="{2 * left + width}" sizeY="{2 * top + height}"><image>'
        f"<pixels>{''.join(sizes)}</pixels>"
        f'<view sizeX="{width}" sizeY="{height}" offsetX="{left}" offsetY="{top}"/><scanSettings>'
        "<objectiveSettings><objective>20</objective></objectiveSettings><illuminationSettings>"
        "<illuminationSource>brightfield</illuminationSource></illuminationSettings></scanSettings>"
        "</image></collection></scn>"
    )


def section(plan, side, seed=0):
    """A picture with a square for each entry of the plan: 0 for glass, 1 for normal tissue, 2 for tumour."""
    image = np.array([GLASS, NORMAL, TUMOUR])[plan].repeat(side, 0).repeat(side, 1)
    noise = np.random.default_rng(seed).integers(-3, 4, (*image.shape[:2], 1))
    return (image + noise).astype(np.uint8)


def write_cohort(folder, count=8, side=32, suffix=".svs", **options):
    """Slides and their table of labels. Every second one has a tumour. Gives each one's plan by name."""
    plans, rng = {}, np.random.default_rng(0)
    for number in range(count):
        plans[f"s{number}"] = plan = np.pad(np.ones((5, 7 + number % 3), int), ((2, 1), (1, 3)))
        row, column = rng.integers(2, 6), rng.integers(1, 6)
        plan[row : row + 2, column : column + 2] += number % 2
        write_pyramid(folder / f"s{number}{suffix}", section(plan, side, number), **options)
    rows = (f"{name}{suffix},{'tumour' if plan.max() == 2 else 'normal'}\n" for name, plan in plans.items())
    (folder / "labels.csv").write_text("slide_id,label\n" + "".join(rows))
    return plans
