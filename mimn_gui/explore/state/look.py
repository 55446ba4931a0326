"""How the user wants to see things, and the choices that there are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mimn_engine.data.marks import NO_MARK
from mimn_engine.schema import Fields, migration, saved

DISTANCE_VIEWS = ("matrix", "map")
AXES = {"score": "Score", "features": "Two features", "pca": "PCA", "tsne": "t-SNE"}
STORED_AXES = "stored "  # and then a name: a further value of `axes`, for a map that the file holds
COLOURS = {
    "bag": "Bag label",
    "inferred": "Inferred label",
    "given": "Inferred, given bag label",
    "score": "Score",
    "sure": "How sure",
    "attention": "Attention",
    "predicted": "Predicted bag label",
    "truth": "True label",
    "errors": "Errors",
}
# Where the labels are numbers, these are the only colourings.
NUMBER_COLOURS = {
    "bag": "Bag's number",
    "score": "Value",
    "sure": "How sure",
    "attention": "Attention",
    "predicted": "Predicted number",
    "truth": "True value",
    "errors": "Errors",
}
PARTS = {"all": "All bags", "train": "Training", "test": "Held out"}
DETAILS = {
    "bag": "Bag",
    "weights": "Weights",
    "bags": "Bags",
    "instances": "Instances",
    "scores": "Scores",
    "nearest": "Nearest",
}
# Further values of `details`, each of which takes all the room beside the main view.
DIAGRAMS = {"network": "Network", "landscape": "Landscape", "formulas": "Formulas"}
NO_DETAILS = "none"  # the side panels are folded away
BRUSHES = {"mark_positive": 1, "mark_negative": 0, "unmark": NO_MARK}  # tools, with the mark that each gives
CLOCKS = {"iterations": "Iterations", "seconds": "Seconds"}


@saved("marked")
@dataclass(frozen=True, eq=False)
class Selection:
    """Instances picked out with the lasso or the confusion matrix. Every view fades the others."""

    mask: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, n_instances: int) -> "Selection | None":
        mask = np.zeros(n_instances, bool)
        mask[rows] = True
        return cls(mask) if len(rows) else None

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.mask)


@saved("look", version=3)
@dataclass(frozen=True)
class Look:
    """Where a wish cannot be met, `Shown` has what is drawn instead."""

    view: str = "pictures"
    colour: str = "inferred"
    part: str = "all"
    details: str = "bag"
    clock: str = "iterations"
    metric: str = "meanmin"
    selected: int = 0
    partner: int | None = None  # a second bag, whose links to the selected one are drawn
    tool: str = "select"
    truth_hidden: bool = False
    axes: str = "score"  # for more than two features
    features: tuple[int, int] = (0, 1)  # for the axes of that name
    focus: int | None = 0  # of label sets or of more than two classes, the one shown against the rest
    instance: int | None = None  # a row of the selected bag
    selection: Selection | None = None
    cross_validated: bool = False
    marking: bool = False  # the controls for marks are on show
    highlight: bool = True  # the views pick the selected bag out
    totals: bool = False  # the Bag tab also plots a Markov network's total at each count of positives
    category: str = ""  # by which cells are summed up

    def check(self) -> None:
        """Raise `ValueError` if a look that was read from a file makes no sense."""
        indices = (self.selected, self.partner, self.instance, self.focus, *self.features)
        if any(isinstance(index, bool) or (index or 0) < 0 for index in indices):
            raise ValueError("its selection is no bag, instance, class or feature")
        if self.selection and not (self.selection.mask.dtype == bool and self.selection.mask.any()):
            raise ValueError("its selection holds no instances")


@migration("look", to_version=3)
def _tell_the_selection_from_marks(fields: Fields) -> Fields:
    fields = dict(fields)
    selection = fields.pop("marked", None)
    whole_bag_tab = {"highlight": True, "totals": True}
    return fields | whole_bag_tab | {"selection": selection, "marking": False, "category": ""}
