"""Instance scores in their places: a picture for each slide or picture, and GeoJSON for QuPath."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import HEAT_MAP, file_stems, one_line
from mimn_engine.errors import MimnError
from mimn_engine.numerics.patches import patch_boxes
from mimn_engine.outputs import atomic_write, check_output
from mimn_engine.progress import report
from mimn_engine.results import Prediction

_COLOURS = "PuOr_r"  # safe for colour-blind eyes, and neither red nor green, which are data in pictures
_VALUE_COLOURS = "viridis"  # for values, which have no two sides
_NO_PATCH, _OUTLINE = "0.82", "#ffb000"
_PICTURE_SHOWS_THROUGH = 0.6
_TITLE_LETTERS = 70


@dataclass(frozen=True, eq=False)
class _Map:
    title: str
    class_name: str  # whose score it shows
    quantity: str  # what its colours stand for
    corners: np.ndarray  # instances × 5 × 2: each one's outline, closed
    scores: np.ndarray
    positive: np.ndarray
    image: np.ndarray | None


def export_heat_maps(
    folder: str | Path, dataset: Dataset, prediction: Prediction, class_names: Sequence[str]
) -> list[Path]:
    """Write NAME_scores.png for each bag, and NAME_scores.geojson too for a slide. Returns the files.

    With two classes a map shows the positive one's score, and with more that of its bag's predicted class.
    For label sets there is NAME_LABEL_scores.png for each label that the bag is given, or else for its best.
    For numbers it shows the instances' values, and `class_names` may hold the name of the number.
    All share one colour scale. On a picture, the positive tiles are outlined.
    """
    from matplotlib import colormaps
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    if not dataset.has_places:
        raise MimnError("Heat maps need pictures, or patches with coordinates. This data has neither.")
    scores, views = prediction.required_scores(), list(_views(dataset, prediction, class_names))
    boxes = dataset.pictures.boxes if dataset.coordinates is None and dataset.pictures else None
    stems = file_stems([view.stem for view in views])
    files = _prepared(Path(folder), stems, (".png",) if boxes is not None else (".png", ".geojson"))
    if dataset.coordinates is not None:
        boxes = patch_boxes(dataset.bags.split(dataset.coordinates), dataset.patch_sizes_or_nan)
    assert boxes is not None
    # A few extreme scores must not leave all the others pale.
    if prediction.kind == "numbers":
        colours = ScalarMappable(Normalize(*np.quantile(scores, [0.005, 0.995])), colormaps[_VALUE_COLOURS])
    else:
        limit = float(np.quantile(np.abs(scores), 0.995)) or 1.0
        colours = ScalarMappable(Normalize(-limit, limit), colormaps[_COLOURS])
    for done, (view, paths) in enumerate(zip(views, files, strict=True)):
        report(done / len(views), "Drawing heat maps")
        rows, labels = dataset.bags.span(view.bag), view.prediction.instance_labels
        values, name = view.prediction.required_scores()[rows], one_line(view.name)
        image = (
            dataset.pictures.images[view.bag] if dataset.pictures and dataset.coordinates is None else None
        )
        if image is not None and labels is None:  # with no outlines, the tint alone must be readable
            image = np.repeat(image.mean(axis=2, keepdims=True).astype(np.uint8), 3, axis=2)
        shown = _Map(
            f"{one_line(dataset.bag_ids[view.bag])[:_TITLE_LETTERS]}\npredicted {one_line(view.verdict)}",
            name,
            f"{'Value' if labels is None else 'Score'} for {name}",
            _outlines(boxes[rows]),
            values,
            np.zeros(len(values), bool) if labels is None else labels[rows] > 0,
            image,
        )
        for path, write in zip(paths, (_write_picture, _write_geojson), strict=False):
            with atomic_write(path) as scratch:
                write(scratch, shown, colours)
    return [path for paths in files for path in paths]


class _View(NamedTuple):
    """One bag under one class, label or number."""

    bag: int
    stem: str
    verdict: str
    name: str
    prediction: Prediction


def _views(dataset: Dataset, prediction: Prediction, names: Sequence[str]) -> Iterator[_View]:
    by_label = list(map(prediction.for_class, range(len(names)))) if prediction.kind == "label sets" else []
    for bag, (stem, predicted) in enumerate(zip(dataset.bag_ids, prediction.labels, strict=True)):
        if prediction.kind == "numbers":
            name = names[0] if names else "the number"
            yield _View(bag, stem, f"{predicted:.4g}", name, prediction)
        elif by_label:
            for k in np.flatnonzero(predicted).tolist() or [int(prediction.ranking_scores[bag].argmax())]:
                verdict = names[k] if predicted[k] else "no label"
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


def _write_picture(path: Path, shown: _Map, colours: Any) -> None:
    from matplotlib.collections import PolyCollection
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 6), layout="compressed")
    axes = figure.add_subplot(aspect="equal", facecolor=_NO_PATCH)
    opacity = 1.0
    if shown.image is not None:
        height, width = shown.image.shape[:2]
        axes.imshow(shown.image, extent=(0, width, height, 0))
        axes.set_axis_off()
        opacity -= _PICTURE_SHOWS_THROUGH
    rising = np.argsort(shown.scores)  # where patches overlap, the highest score shows
    faces = colours.to_rgba(shown.scores[rising], opacity)
    axes.add_collection(
        PolyCollection(list(shown.corners[rising]), facecolors=faces, linewidths=0, antialiased=False)
    )
    if shown.image is not None:  # a faint tint could hide the tile that decided
        found = list(shown.corners[shown.positive])
        axes.add_collection(PolyCollection(found, facecolors="none", edgecolors=_OUTLINE, clip_on=False))
    (left, top), (right, bottom) = shown.corners.min(axis=(0, 1)), shown.corners.max(axis=(0, 1))
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.set_title(shown.title, fontsize=10, parse_math=False)
    bar = figure.colorbar(colours, ax=axes, extend="both")
    bar.set_label(shown.quantity, parse_math=False)
    figure.savefig(path, dpi=150)


def _write_geojson(path: Path, shown: _Map, colours: Any) -> None:
    """As QuPath 0.4 and later read it: tiles in pixels from the slide's top left, each with a measurement."""
    painted = colours.to_rgba(shown.scores, bytes=True)[:, :3]
    # QuPath refuses a class without a colour. It splits a name at its colons, and refuses a blank part.
    name = ":".join(part for part in shown.class_name.split(":") if part.strip()) or "Positive"
    classification = {"name": name, "color": list(bytes.fromhex(_OUTLINE.removeprefix("#")))}
    columns = (shown.corners.tolist(), shown.scores.tolist(), shown.positive.tolist(), painted.tolist())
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
