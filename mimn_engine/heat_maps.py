"""Instance scores in their places: a picture for each slide or picture, and GeoJSON for QuPath."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson

from mimn_engine.data.appearance import Tissue
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import HEAT_MAP, file_stems, one_line
from mimn_engine.data.readers.file_errors import errors_named
from mimn_engine.data.whole_slide import Box, WholeSlide
from mimn_engine.errors import MimnError
from mimn_engine.numerics.patches import patch_boxes
from mimn_engine.outputs import atomic_write, check_output
from mimn_engine.progress import report
from mimn_engine.results import Prediction
from mimn_engine.stains import OVERLAY, OVERLAY_OUTLINE, looks_stained

_COLOURS = "PuOr_r"  # safe for colour-blind eyes, and neither red nor green, which are data in pictures
_BELOW_ZERO = ("#4d5a66", "#f2f4f5")  # beside `OVERLAY` on tissue, where purple would pass for the stain
_VALUE_COLOURS = "viridis"  # for values, which have no two sides
_NO_PATCH, _OUTLINE = "0.82", "#ffb000"
_PICTURE_SHOWS_THROUGH = 0.6
_TITLE_LETTERS = 70
_TISSUE_PIXELS = 1200  # along the longer side
_PICTURES_JUDGED = 9


@dataclass(frozen=True, eq=False)
class _Map:
    title: str
    class_name: str  # whose score it shows
    quantity: str  # what its colours stand for
    corners: np.ndarray  # instances × 5 × 2: each one's outline, closed
    scores: np.ndarray
    positive: np.ndarray
    image: np.ndarray | None
    image_box: Box  # where it lies
    is_stained: bool
    origin: np.ndarray  # where QuPath has its 0, 0


def export_heat_maps(
    folder: str | Path,
    dataset: Dataset,
    prediction: Prediction,
    class_names: Sequence[str],
    every_class: bool = False,
) -> list[Path]:
    """Write NAME_scores.png for each bag, and NAME_scores.geojson too for a slide. Returns the files.

    With two classes a map shows the positive one's score, and with more that of its bag's predicted class.
    For label sets there is NAME_LABEL_scores.png for each label that the bag is given, or else for its best.
    With `every_class`, each bag has such a map for every label, or for every one of more than two classes.
    For numbers it shows the instances' values, and `class_names` may hold the name of the number.
    All share one colour scale. On a picture, the positive tiles are outlined.
    """
    if not dataset.has_places:
        raise MimnError("Heat maps need pictures, or patches with coordinates. This data has neither.")
    prediction.required_scores()
    views = list(_views(dataset, prediction, class_names, every_class))
    painters = {id(view.prediction): view.prediction for view in views}.values()
    scores = np.concatenate(
        [each.required_scores() for each in painters if every_class] or [prediction.required_scores()]
    )
    boxes = dataset.pictures.boxes if dataset.coordinates is None and dataset.pictures else None
    stems = file_stems([view.stem for view in views])
    files = _prepared(Path(folder), stems, (".png",) if boxes is not None else (".png", ".geojson"))
    if dataset.coordinates is not None:
        boxes = patch_boxes(dataset.bags.split(dataset.coordinates), dataset.patch_sizes_or_nan)
    assert boxes is not None
    is_stained = dataset.pictures is None or _are_stained(dataset.pictures.images)
    colours = _colour_scale(scores, prediction.kind == "numbers", is_stained)
    image_of, sheet_for = lru_cache(1)(_image_of), lru_cache(1)(_Sheet)
    for done, (view, paths) in enumerate(zip(views, files, strict=True)):
        report(done / len(views), "Drawing heat maps")
        rows, labels = dataset.bags.span(view.bag), view.prediction.instance_labels
        values, name = view.prediction.required_scores()[rows], one_line(view.name)
        corners = _outlines(boxes[rows])
        low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
        image, image_box = image_of(dataset, view.bag, (*low.tolist(), *(high - low).tolist()))
        if image is not None and labels is None:  # with no outlines, the tint alone must be readable
            image = np.repeat(image.mean(axis=2, keepdims=True).astype(np.uint8), 3, axis=2)
        shown = _Map(
            f"{one_line(dataset.bag_ids[view.bag])[:_TITLE_LETTERS]}\npredicted {one_line(view.verdict)}",
            name,
            f"{'Value' if labels is None else 'Score'} for {name}",
            corners,
            values,
            np.zeros(len(values), bool) if labels is None else labels[rows] > 0,
            image,
            image_box,
            is_stained,
            tissue.bounds[view.bag, :2] if isinstance(tissue := dataset.appearance, Tissue) else np.zeros(2),
        )
        with atomic_write(paths[0]) as scratch:
            sheet_for(tuple(low), tuple(high), image is not None, colours).write(scratch, shown)
        for path in paths[1:]:
            with atomic_write(path) as scratch:
                _write_geojson(scratch, shown, colours)
    return [path for paths in files for path in paths]


class _View(NamedTuple):
    """One bag under one class, label or number."""

    bag: int
    stem: str
    verdict: str
    name: str
    prediction: Prediction


def _are_stained(images: Sequence[np.ndarray] | np.ndarray) -> bool:
    sample = images[:: 1 + len(images) // _PICTURES_JUDGED]
    return 2 * sum(map(looks_stained, sample)) > len(sample)


def _colour_scale(scores: np.ndarray, are_values: bool, is_stained: bool) -> Any:
    """A few extreme scores must not leave all the others pale."""
    from matplotlib import colormaps
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize

    if are_values:
        span, name = Normalize(*np.quantile(scores, [0.005, 0.995])), _VALUE_COLOURS
        stops = list(zip((0, 0.3, 0.65, 1), (_BELOW_ZERO[0], *OVERLAY), strict=True))
    else:
        limit = float(np.quantile(np.abs(scores), 0.995)) or 1.0
        span, name = Normalize(-limit, limit), _COLOURS
        stops = list(zip((0, 0.5, 0.5, 0.75, 1), (*_BELOW_ZERO, *OVERLAY), strict=True))
    return ScalarMappable(
        span, LinearSegmentedColormap.from_list("", stops) if is_stained else colormaps[name]
    )


def _image_of(dataset: Dataset, bag: int, box: Box) -> tuple[np.ndarray | None, Box]:
    """The bag's picture, or the tissue in the box that its patches fill; and where that lies."""
    if dataset.pictures and dataset.coordinates is None:
        image = dataset.pictures.images[bag]
        return image, (0, 0, image.shape[1], image.shape[0])
    if dataset.tissue is None or not dataset.tissue.files[bag]:
        return None, box
    width, height = (max(1, round(side * _TISSUE_PIXELS / max(box[2:]))) for side in box[2:])
    with errors_named((file := Path(dataset.tissue.files[bag])).name):
        return WholeSlide(file).read(box, (width, height)), box


def _views(dataset: Dataset, prediction: Prediction, names: Sequence[str], every: bool) -> Iterator[_View]:
    is_set = prediction.kind == "label sets"
    is_split = is_set or (every and prediction.decision.ndim == 2)
    if is_split and prediction.class_scores is None:
        raise MimnError("This method has no score for each class. For those, use the default method.")
    by_label = list(map(prediction.for_class, range(len(names)))) if is_split else []
    for bag, (stem, predicted) in enumerate(zip(dataset.bag_ids, prediction.labels, strict=True)):
        if prediction.kind == "numbers":
            name = names[0] if names else "the number"
            yield _View(bag, stem, f"{predicted:.4g}", name, prediction)
        elif by_label:
            given = np.flatnonzero(predicted).tolist() if is_set else [predicted]
            for k in range(len(names)) if every else given or [int(prediction.ranking_scores[bag].argmax())]:
                verdict = names[k] if k in given else " & ".join(names[each] for each in given) or "no label"
                yield _View(bag, f"{stem}_{names[k]}", verdict, names[k], by_label[k])
        else:
            yield _View(bag, stem, names[predicted], names[1 if len(names) == 2 else predicted], prediction)


def _prepared(folder: Path, stems: list[str], suffixes: tuple[str, ...]) -> list[list[Path]]:
    """Each bag's files, all checked before any is written."""
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise MimnError(f"Could not make the folder {folder}: {error.strerror}. Choose another.") from error
    # Under its bare name, a file could replace the slide's own thumbnail or annotations.
    files = [[folder / f"{stem}{HEAT_MAP}{suffix}" for suffix in suffixes] for stem in stems]
    for paths in files:
        for path in paths:
            check_output(path)
    return files


def _outlines(boxes: np.ndarray) -> np.ndarray:
    steps = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
    return boxes[:, None, :2].astype(np.float64) + steps * boxes[:, None, 2:]


class _Sheet:
    """A figure for maps of one extent. It is laid out once, since that takes longer than drawing a map."""

    def __init__(
        self, low: tuple[float, ...], high: tuple[float, ...], has_image: bool, colours: Any
    ) -> None:
        from matplotlib.figure import Figure

        self._colours, self._figure = colours, Figure(figsize=(7, 6), layout="compressed")
        self._axes = self._figure.add_subplot(aspect="equal", facecolor=_NO_PATCH)
        self._axes.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]))
        self._bar = self._figure.colorbar(colours, ax=self._axes, extend="both")
        if has_image:
            self._axes.set_axis_off()

    def write(self, path: Path, shown: _Map) -> None:
        from matplotlib.collections import PolyCollection

        axes = self._axes
        for earlier in [*axes.images, *axes.collections]:
            earlier.remove()
        rising = np.argsort(shown.scores)  # where patches overlap, the highest score shows
        faces = self._colours.to_rgba(shown.scores[rising])
        if shown.image is not None:
            x, y, width, height = shown.image_box
            axes.imshow(shown.image, extent=(x, x + width, y + height, y))
            faces[:, 3] -= _PICTURE_SHOWS_THROUGH
        outlines: Any = shown.corners  # an array is many times quicker than the list that the stubs ask for
        patches = PolyCollection(outlines[rising], facecolors=faces, linewidths=0, antialiased=False)
        axes.add_collection(patches, autolim=False)
        if shown.image is not None:  # a faint tint could hide the tile that decided
            ink = OVERLAY_OUTLINE if shown.is_stained else _OUTLINE
            width = min(1, 30 / len(shown.scores) ** 0.5)  # in points; thicker lines would fill small patches
            found = PolyCollection(
                outlines[shown.positive], facecolors="none", edgecolors=ink, linewidths=width, clip_on=False
            )
            axes.add_collection(found, autolim=False)
        axes.set_title(shown.title, fontsize=10, parse_math=False)
        self._bar.set_label(shown.quantity, parse_math=False)
        self._figure.savefig(path, dpi=150)
        self._figure.set_layout_engine("none")


def _write_geojson(path: Path, shown: _Map, colours: Any) -> None:
    """Write the tiles, each with a measurement, as QuPath 0.4 and later read them.

    QuPath crops a slide to its bounds, and counts pixels from their top left (see its OpenslideImageServer).
    """
    painted = colours.to_rgba(shown.scores, bytes=True)[:, :3]
    # QuPath refuses a class without a colour. It splits a name at its colons, and refuses a blank part.
    name = ":".join(part for part in shown.class_name.split(":") if part.strip()) or "Positive"
    classification = {"name": name, "color": list(bytes.fromhex(OVERLAY[0].removeprefix("#")))}
    outlines = shown.corners - shown.origin
    columns = (outlines.tolist(), shown.scores.tolist(), shown.positive.tolist(), painted.tolist())
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [outline]},
            "properties": {
                "objectType": "tile",
                "color": colour,
                "measurements": {shown.quantity: score},
                **({"classification": classification} if positive else {}),
            },
        }
        for outline, score, positive, colour in zip(*columns, strict=True)
    ]
    path.write_bytes(orjson.dumps({"type": "FeatureCollection", "features": features}))
