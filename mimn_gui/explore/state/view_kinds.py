"""The main views of the data. Each is declared once: its title, its canvas, and the data that it suits."""

from collections.abc import Callable
from dataclasses import dataclass

from mimn_engine.data.dataset import Dataset


@dataclass(frozen=True)
class ViewKind:
    title: str
    canvas: str  # "module:Class" under `explore.views`; a name, so that the first paint imports only its own
    applies_to: Callable[[Dataset], bool] = lambda dataset: True
    has_instances: bool = True  # that can be selected with a lasso, and marked
    title_for: Callable[[Dataset], str] = lambda dataset: ""  # where some data calls for another title
    tissue_canvas: str = ""  # in place of `canvas`, where the slides' files are at hand


def _has_tiles(dataset: Dataset) -> bool:
    """Single pixels show nothing by themselves."""
    if dataset.pictures is None:
        return dataset.tissue is not None
    return bool(dataset.pictures.boxes[0, 2:].max() > 1)


def _is_text(dataset: Dataset) -> bool:
    return dataset.sentences is not None


def _has_several_labels(dataset: Dataset) -> bool:
    return dataset.labels is not None and (dataset.target.is_many_classes or dataset.target.is_label_sets)


# Data opens in the first that applies to it.
VIEWS = {
    "pictures": ViewKind("Images", "mosaic:Mosaic", lambda dataset: dataset.pictures is not None),
    "patches": ViewKind("Patch map", "mosaic:Mosaic", lambda dataset: dataset.coordinates is not None),
    "slide": ViewKind(
        "One slide",
        "one_slide:OneSlide",
        lambda dataset: dataset.has_places,
        title_for=lambda dataset: "One image" if dataset.pictures else "",
        tissue_canvas="tissue_slide:TissueSlide",
    ),
    "gallery": ViewKind(
        "Top instances", "gallery:Gallery", _has_tiles, tissue_canvas="patch_gallery:PatchGallery"
    ),
    "reading": ViewKind("Reading", "reading:Reading", _is_text),
    "quotes": ViewKind("Top instances", "reading:TopSentences", _is_text),
    "instances": ViewKind("Instances", "scatter:Scatter"),
    "categories": ViewKind(
        "By category",
        "category_bars:CategoryBars",
        lambda dataset: bool(dataset.cells and dataset.cells.categories),
        has_instances=False,
    ),
    "bags": ViewKind(
        "Bags by score",
        "bag_strips:BagStrips",
        title_for=lambda dataset: "Bags by number" if dataset.target.is_numbers else "",
    ),
    "confusion": ViewKind(
        "Confusion matrix", "confusion:Confusion", _has_several_labels, has_instances=False
    ),
    "agreement": ViewKind(
        "Predicted against true",
        "agreement:Agreement",
        lambda dataset: dataset.labels is not None and dataset.target.is_numbers,
    ),
    "matrix": ViewKind("Dissimilarities", "bag_distances:MatrixView", has_instances=False),
    "map": ViewKind("Map of bags", "bag_distances:MapView", has_instances=False),
}


def views_of(dataset: Dataset) -> dict[str, str]:
    """The titles of the views that apply to it, by name. Those that show its tissue come first."""
    names = sorted(VIEWS, key=lambda name: canvas_of(name, dataset) == VIEWS[name].canvas)
    return {
        name: VIEWS[name].title_for(dataset) or VIEWS[name].title
        for name in names
        if VIEWS[name].applies_to(dataset)
    }


def canvas_of(view: str, dataset: Dataset) -> str:
    kind = VIEWS[view]
    return kind.tissue_canvas if kind.tissue_canvas and dataset.tissue else kind.canvas
