"""The tables of bags: all of them, and those nearest to the selected one."""

from typing import Any

import numpy as np
from PySide6.QtWidgets import QWidget

from mimn_engine.dissimilarity.metrics import METRIC
from mimn_engine.results import Prediction
from mimn_gui.explore.state.distances import Distances
from mimn_gui.explore.state.frame import explains_bags
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.score_planes import margins_of
from mimn_gui.explore.state.shown import Shown
from mimn_gui.kit import theme
from mimn_gui.kit.column_table import Column, ColumnTable
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.widgets import Line, button, column, describe

_NEAREST = 30
_BY_MARGIN, _BY_ERROR = ("Margin", False), ("Error", True)
_SETS = ("not used", "train", "held out")  # a patient's other bags are not used where one is a given test bag


def label_column(title: str, shown: Shown, labels: np.ndarray) -> Column:
    """A column of bag labels of any kind. Label sets are sorted with the equal ones together."""
    if labels.ndim == 1:
        return Column(title, labels, shown.label_text)
    sets, codes = np.unique(labels, axis=0, return_inverse=True)
    return Column(title, codes.ravel(), lambda code: shown.label_text(sets[code]), is_long=True)


def _predicted_columns(shown: Shown, prediction: Prediction, bags: np.ndarray) -> list[Column]:
    labels, columns = shown.data.dataset.labels, [label_column("Predicted", shown, prediction.labels[bags])]
    if shown.target.is_numbers:
        if labels is not None:
            columns.append(Column("Error", np.abs(prediction.decision - labels)[bags], shown.label_text))
    elif labels is None:
        decision = prediction.decision.reshape(len(prediction.decision), -1).max(axis=1)
        columns.append(Column("Decision", decision[bags], "{:+.2f}".format))
    else:
        margins = margins_of(prediction, labels)[bags]
        columns.append(Column("Margin", margins, "{:+.2f}".format))
        is_paid = shown.part_name == "train" and shown.target.is_two_classes
        if is_paid and shown.run is not None and explains_bags(shown.run):
            columns.append(Column("Hinge", np.maximum(0, 1 - margins), "{:.2f}".format))
    return columns


def _bag_columns(shown: Shown, bags: np.ndarray, of_any_set: bool) -> list[Column]:
    dataset = shown.data.dataset
    columns = [Column("Bag", bags, dataset.bag_ids.__getitem__)]
    if dataset.labels is not None:
        columns.append(label_column("Label", shown, dataset.labels[bags]))
    if len(shown.parts) > 1 and of_any_set:
        columns.append(
            Column("Set", (shown.data.trained_on + 2 * shown.data.held_out)[bags], _SETS.__getitem__)
        )
    return columns


class BagList(ColumnTable):
    """The selection's bags or else all on show, the worst first unless another column is clicked."""

    def __init__(self, model: ModelState) -> None:
        super().__init__("All bags")
        self._model = model
        self._listed: Any = None
        self._bags = np.empty(0, np.intp)
        self.picked.connect(lambda item: self._model.look.change(selected=int(self._bags[item])))
        follower = Follower(self, self.draw, self._model.details_changed)
        self.offer_sorting(*_BY_MARGIN, follower.invalidate)

    def draw(self) -> None:
        shown = self._model.shown
        # Whatever the target, the list opens with the worst bags on top.
        worst, other = (_BY_ERROR, _BY_MARGIN) if shown.target.is_numbers else (_BY_MARGIN, _BY_ERROR)
        self.sorting = worst if self.sorting[0] == other[0] else self.sorting
        key = (
            shown.part,
            shown.selection,
            shown.frame and shown.frame.prediction,
            shown.focus,
            self.sorting,
            theme.current(),
        )
        if key != self._listed:
            self._listed = key
            self._list(shown)
        place = np.flatnonzero(self._bags == shown.selected)
        self.show_columns(self._columns, self._order, int(place[0]) if len(place) else None)

    def _list(self, shown: Shown) -> None:
        colours = theme.current()
        self._bags = bags = shown.listed_bags
        columns = _bag_columns(shown, bags, shown.part_name == "all" or shown.selection is not None)
        wrong = np.zeros(len(bags), bool)
        if shown.frame is None:
            columns.append(Column("Size", shown.data.dataset.bags.sizes[bags], "{:,}".format))
        else:
            columns += _predicted_columns(shown, shown.frame.prediction, bags)
        if (misclassified := shown.misclassified) is not None:
            wrong = misclassified[bags]
        self.rows.colour = lambda item, _: colours.tint(colours.error, 0.16) if wrong[item] else None
        by, descending = self.sorted_column(columns)
        order = np.argsort(by.values, kind="quicksort" if by.values.dtype.kind == "f" else "stable")
        self._columns, self._order = columns, order[:: -1 if descending else 1]


class NearestBags(QWidget):
    def __init__(self, model: ModelState, distances: Distances) -> None:
        super().__init__()
        self._model, self._distances = model, distances
        self.title, self.table = Line(role="strong"), ColumnTable("Nearest bags")
        describe(self.table, "Nearest bags", "Choose a row to draw the links that make its distance.")
        self._bags = np.empty(0, np.intp)
        self.table.picked.connect(lambda item: self._model.look.change(partner=int(self._bags[item])))
        self.compute = button(
            "Compute", "Compute the dissimilarities, however long it takes", self._distances.compute_anyway
        )
        self.setLayout(column(self.title, self.compute, self.table, spacing=4, grow=2))
        Follower(self, self.draw, self._model.details_changed, self._distances.changed)

    def draw(self) -> None:
        shown = self._model.shown
        matrix = self._distances.matrix(shown)
        self.compute.setVisible(self._distances.awaits_consent)
        row = None if matrix is None else matrix.row_of(shown.selected)
        if matrix is None or row is None:
            self.title.setText(self._distances.status or "This bag is not in the sample of bags.")
            self.table.show_columns([], np.empty(0, np.intp))
            return
        near = matrix.nearest(shown.selected, _NEAREST)
        self._bags, groups = matrix.bags[near], shown.data.dataset.groups
        self.title.setText(
            f"Nearest to bag {shown.data.dataset.bag_ids[shown.selected]}, by {METRIC.titles[shown.metric]}"
        )
        columns = [
            *_bag_columns(shown, self._bags, True),
            *([] if groups is None else [Column("Group", groups[self._bags])]),
            Column("Distance", matrix.values[row, near], "{:.4g}".format),
        ]
        place = np.flatnonzero(self._bags == shown.partner)
        self.table.show_columns(columns, np.arange(len(near)), int(place[0]) if len(place) else None)
