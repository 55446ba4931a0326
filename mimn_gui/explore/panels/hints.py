"""What the line under the view says, while there is nothing else to report."""

from mimn_gui.explore.state.look import BRUSHES, DISTANCE_VIEWS
from mimn_gui.explore.state.shown import Shown

TOOLS = {  # name: (title, how to use it)
    "select": (
        "Select",
        "Click to select, Shift-click for a second bag, Shift-drag to lasso. Scroll to zoom.",
    ),
    "lasso": ("Lasso", "Draw round some instances to select them in every view."),
    "positive": ("+ Bag", "One stroke draws one positive bag."),
    "negative": ("− Bag", "One stroke draws one negative bag."),
    "paint": ("Paint", "Drag over an image to paint green, positive pixels."),
    "move": ("Move", "Drag a point."),
    "erase": ("Erase", "Drag over what should go."),
    "flip": ("Flip", "Click a bag to flip its label."),
    "line": ("Boundary", "Drag a handle to turn the boundary, or anywhere else to slide it."),
}
_LABELS = {"numbers": "one number", "label sets": "any number of labels"}


def hint(shown: Shown, at_end: bool) -> str:
    if shown.tool not in ("select", *BRUSHES):
        return TOOLS[shown.tool][1]
    if shown.stale:
        marks = ", the marks" * bool(shown.marks or shown.look.marking)
        return f"The data{marks} or the settings have changed since training. Press Train."
    if shown.tool in BRUSHES:
        return "Click an instance, or drag over several. Scroll to zoom."
    if shown.view in DISTANCE_VIEWS:
        return (
            "Click a cell to link its two bags."
            if shown.view == "matrix"
            else "Click a bag, then Shift-click another to link them."
        )
    if shown.view == "categories" and shown.frame is not None:
        return "Click a bar to select its cells in every view."
    if shown.view == "confusion" and shown.frame is not None:
        return "Click a cell to select its bags."
    if shown.view == "agreement" and shown.frame is not None:
        return "Each point is a bag. Click to select it; on the diagonal, its prediction is exact."
    if shown.frame is not None and (unseen := shown.frame.request.unseen):
        return f"Each bag is painted by the one of {len(unseen.models)} models that never saw it."
    if shown.run is None:
        unlabelled = shown.data.dataset.labels is None
        label = _LABELS.get(shown.target.kind, "one label")
        return (
            "These bags have no labels. Use File > Open Model to predict them."
            if unlabelled
            else f"A bag is a set of instances with {label}. Press Train."
        )
    if at_end and shown.run.finished and shown.run.steps:
        return shown.run.outcome
    snapshot = shown.run.steps[shown.frame.request.index].snapshot if shown.frame else None
    return snapshot.stage if snapshot and snapshot.stage else TOOLS["select"][1]
