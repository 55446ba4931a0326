"""A page of bags laid out side by side in one raster, with the instance behind each pixel."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.numerics.patches import patch_step
from mimn_engine.stains import looks_stained

MOST_TITLES = 30  # a page of more bags has no room for their names
_MOST_ROWS = 15
_PICTURES = 24  # on the pages of all panes together
_LEAST_TILE = 32  # pixels, so that the gaps between tiles can be in proportion
_PAGE_PIXELS = 280_000  # of screen, in the smallest window
_PAGE_CELLS = 1_000_000  # however far apart the patches lie
_MOST_CELLS_ACROSS_A_PATCH = 8
_PICTURE_PIXELS = 750_000  # on a page; more would take too long to paint


@dataclass(frozen=True, eq=False)
class Sheet:
    bags: np.ndarray
    boxes: np.ndarray  # per bag: left, top, right, bottom
    gap: int
    rows: np.ndarray  # the instances on the page
    place: np.ndarray  # height × width: an index into `rows`, or −1
    picture: np.ndarray | None  # height × width × 3, for bags that are pictures
    pixel: np.ndarray | None  # for patches: the flat pixels that they cover, of which several may share one
    instance_boxes: np.ndarray  # as `boxes`, for each of `rows`
    covered_by: np.ndarray | None = None  # for each of `pixel`, an index into `rows`
    cell_sizes: np.ndarray | None = None  # per slide, a pixel's side in the units of its coordinates

    @cached_property
    def is_stained(self) -> bool:
        return self.picture is not None and looks_stained(self.picture)

    @cached_property
    def grey(self) -> np.ndarray:
        """`picture` without its colours."""
        assert self.picture is not None
        lightness = (self.picture @ np.array([0.3, 0.59, 0.11], np.float32)).astype(np.uint8)
        return np.broadcast_to(lightness[..., None], self.picture.shape)


def bags_per_page(dataset: Dataset, patches: bool, panes: int = 1) -> int:
    """Few enough pictures to be looked at one by one, or as many maps as leave each patch a few pixels."""
    if not patches and dataset.pictures is not None:
        return _PICTURES // panes
    area = 20 * dataset.bags.n_instances / len(dataset.bags)
    down = int(np.clip(math.sqrt(_PAGE_PIXELS / panes / area) - 0.3, 2, _MOST_ROWS / panes**0.5))
    return down * (down + 1)


def lay_out(dataset: Dataset, bags: np.ndarray, patches: bool, aspect: float) -> Sheet:
    if patches or dataset.pictures is None:
        return _lay_out_patches(dataset, bags, aspect)
    rows = dataset.bags.rows_of(bags)
    on_page = np.repeat(np.arange(len(bags)), dataset.bags.sizes[bags])
    images = [dataset.pictures.images[bag] for bag in bags]
    step = math.ceil(math.sqrt(sum(image.size // 3 for image in images) / _PICTURE_PIXELS))
    images = [image[::step, ::step] for image in images]
    boxes, gap, shape = _grid(np.array([image.shape[1::-1] for image in images]), aspect)
    picture, place = np.zeros((*shape, 3), np.uint8), np.full(shape, -1, np.intp)
    for image, (left, top, right, bottom) in zip(images, boxes, strict=True):
        picture[top:bottom, left:right] = image
    cuts = dataset.pictures.boxes[rows].astype(np.intp)
    starts, ends = -(-cuts[:, :2] // step), -(-(cuts[:, :2] + cuts[:, 2:]) // step)
    (left, top), (width, height) = starts.T, (ends - starts).T
    left, top = left + boxes[on_page, 0], top + boxes[on_page, 1]
    tile = np.repeat(np.arange(len(rows)), height)  # of each line of pixels
    firsts = _runs(top, height) * shape[1] + left[tile]
    place.ravel()[_runs(firsts, width[tile])] = tile.repeat(width[tile])
    tiles = np.column_stack([left, top, left + width, top + height])
    return Sheet(bags, boxes, gap, rows, place, picture, None, tiles)


def _lay_out_patches(dataset: Dataset, bags: np.ndarray, aspect: float) -> Sheet:
    assert dataset.coordinates is not None
    most_side, stated = math.isqrt(_PAGE_CELLS // len(bags)), dataset.patch_sizes_or_nan
    slides = [
        _patch_cells(dataset.coordinates[dataset.bags.span(bag)], stated[bag], most_side) for bag in bags
    ]
    boxes, gap, shape = _grid(np.array([cells.max(axis=0) + span for cells, span, _ in slides]), aspect)
    tiles, pixels, owners, first = [], [], [], 0
    for (cells, span, _), box in zip(slides, boxes, strict=True):
        corners = cells + box[:2]
        tiles.append(np.hstack([corners, corners + span]))
        # From a patch's rim to its middle, so that a click finds the patch that is centred nearest.
        offsets = np.argwhere(np.ones((span, span), bool))
        offsets = offsets[np.argsort(-np.square(offsets - (span - 1) / 2).sum(axis=1), kind="stable")]
        pixels.append(((offsets[:, None] + corners) @ [1, shape[1]]).ravel())
        owners.append(np.tile(np.arange(first, first := first + len(cells)), len(offsets)))
    place, pixel, covered_by = np.full(shape, -1, np.intp), np.concatenate(pixels), np.concatenate(owners)
    place.ravel()[pixel] = covered_by
    rows, cell_sizes = dataset.bags.rows_of(bags), np.array([size for _, _, size in slides])
    return Sheet(bags, boxes, gap, rows, place, None, pixel, np.concatenate(tiles), covered_by, cell_sizes)


def lay_out_tiles(dataset: Dataset, rows: np.ndarray, bags: np.ndarray, aspect: float) -> Sheet:
    """These instances, each cut from the picture of its bag and stretched to one size."""
    assert dataset.pictures is not None
    cuts = dataset.pictures.boxes[rows].astype(np.intp)
    size = cuts[:, 2:].max(axis=0) * math.ceil(_LEAST_TILE / cuts[:, 2:].max())
    cuttings = []
    for bag, cut in zip(bags, cuts, strict=True):
        x, y = (cut[axis] + np.arange(size[axis]) * cut[2 + axis] // size[axis] for axis in range(2))
        cuttings.append(dataset.pictures.images[bag][y[:, None], x])
    return lay_out_cuttings(np.array(cuttings), rows, bags, aspect)


def lay_out_cuttings(cuttings: np.ndarray, rows: np.ndarray, bags: np.ndarray, aspect: float) -> Sheet:
    """These instances, with an RGB picture for each."""
    boxes, gap, shape = _grid(np.tile(cuttings.shape[2:0:-1], (len(rows), 1)), aspect)
    picture, place = np.zeros((*shape, 3), np.uint8), np.full(shape, -1, np.intp)
    for index, (left, top, right, bottom) in enumerate(boxes):
        picture[top:bottom, left:right] = cuttings[index]
        place[top:bottom, left:right] = index
    return Sheet(bags, boxes, gap, rows, place, picture, None, boxes)


def _runs(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Runs of whole numbers with these starts and lengths, one after another."""
    numbers = np.repeat(firsts - np.cumsum(lengths) + lengths, lengths)
    numbers += np.arange(len(numbers))
    return numbers


def _grid(sizes: np.ndarray, aspect: float) -> tuple[np.ndarray, int, tuple[int, int]]:
    """Centre each size in a cell of the grid that fills a view of this aspect best."""
    gap = max(3, round((0.16 if len(sizes) > MOST_TITLES or len(sizes) < 7 else 0.26) * sizes.max()))
    cell, count = sizes.max(axis=0) + gap, len(sizes)
    across = min(range(1, count + 1), key=lambda n: max(n * cell[0] / aspect, math.ceil(count / n) * cell[1]))
    corners = np.column_stack(np.divmod(np.arange(count), across)[::-1]) * cell + (cell - sizes + 1) // 2
    return np.hstack([corners, corners + sizes]), gap, (math.ceil(count / across) * cell[1], across * cell[0])


def _patch_cells(
    coordinates: np.ndarray, patch_size: float = math.nan, most_side: int = 500
) -> tuple[np.ndarray, int, float]:
    """Each patch's top left cell, how many cells wide a patch is, and a cell's side.

    A cell is as large as shows the patches' size and spacing, with at most about `most_side` across.
    """
    points = coordinates.astype(np.float64) - coordinates.min(axis=0)
    step = patch_step(points)
    side = cell = step if math.isnan(patch_size) else patch_size
    if step:
        choices = side / np.arange(1, _MOST_CELLS_ACROSS_A_PATCH + 1)
        misfits = np.abs(step / choices - np.maximum(1, np.round(step / choices)))
        cell = float(choices[np.argmax(misfits <= max(misfits.min(), 0.01))])
    cell = max(cell, points.max() / most_side) or 1
    return np.round(points / cell).astype(np.intp), max(1, round(side / cell)), cell


def blended(sheet: Sheet, values: np.ndarray) -> np.ndarray:
    """Per pixel, from a byte per instance: each at its tile's centre, and in between a mixture."""
    from PIL import Image, ImageFilter

    pixels = np.append(values, np.uint8(0))[sheet.place]
    tile = float(np.median(sheet.instance_boxes[:, 2:] - sheet.instance_boxes[:, :2]))
    for left, top, right, bottom in sheet.boxes:
        picture = Image.fromarray(pixels[top:bottom, left:right])
        pixels[top:bottom, left:right] = picture.filter(ImageFilter.BoxBlur(max(0, tile - 1) / 2))
    return pixels


def with_opacity(colours: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    """RGBA from a picture or one colour. NumPy copies whole channels much faster than pixels."""
    image = np.empty((*opacity.shape, 4), np.uint8)
    for channel, values in enumerate((*np.moveaxis(colours, -1, 0), opacity)):
        image[..., channel] = values
    return image


def outline(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of the straight lines round the true pixels."""
    starts, ends = [], []
    for flip in (1, -1):
        padded = np.pad(mask if flip == 1 else mask.T, 1)
        edges = padded[1:] != padded[:-1]
        line, place = np.divmod(np.flatnonzero(edges[:, 1:] != edges[:, :-1]), edges.shape[1] - 1)
        points = np.column_stack([place, line])[:, ::flip]
        starts.append(points[::2])
        ends.append(points[1::2])
    return np.concatenate(starts), np.concatenate(ends)
