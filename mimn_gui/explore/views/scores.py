"""How good the model is: its measures, and under them where it goes wrong."""

from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from mimn_engine.numerics.measures import MEASURES
from mimn_engine.numerics.scores import LabelSetScores, Scores
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.views.agreement import Agreement
from mimn_gui.explore.views.confusion import Confusion
from mimn_gui.kit.column_table import Column, ColumnTable
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.plot import OnDemand
from mimn_gui.kit.widgets import column, label, tooltip

_OF_INSTANCES = [name for name, measure in MEASURES.items() if measure.needs == "instance labels"]
_BASELINES = (
    "The baseline is what a trivial answer gets on the bags of the column before it: always naming the "
    "largest class for accuracy, the training bags' mean for a number, ranking labels by their frequency, "
    "copying each bag's prediction to its instances, and else guessing."
)
_OF_EACH_LABEL = {"auc": "AUC", "average_precision": "Avg. prec.", "instance_f1": "Inst. F1"}


class ScoreTables(QWidget):
    """Under the measures stands the confusion matrix, predicted against true, or a row for each label."""

    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__()
        self._explorer, self._model = explorer, model
        self.measures, self.labels = ColumnTable("Measures", padding=2), ColumnTable("Each label", padding=2)
        self.measures.setToolTip(tooltip(_BASELINES))
        self.measures.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.labels.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.labels.picked.connect(lambda k: model.look.change(focus=k))
        self.confusion = OnDemand(lambda: self._at_side(Confusion))
        self.agreement = OnDemand(lambda: self._at_side(Agreement))
        self._by_kind = {"classes": self.confusion, "numbers": self.agreement, "label sets": self.labels}
        self.message = label("Scores need a trained model and labelled bags.", "muted", wrap=True)
        self._column = column(self.message, self.measures, *self._by_kind.values(), spacing=4)
        self.setLayout(self._column)
        Follower(self, self.draw, self._model.details_changed)

    def _at_side(self, kind: type[Confusion | Agreement]) -> Any:
        plot = kind(self._explorer, self._model, at_side=True)
        plot.hovered.connect(lambda text: plot.setToolTip(tooltip(text)))
        return plot

    def draw(self) -> None:
        shown = self._model.shown
        parts = {"training": shown.frame.train, shown.test_name: shown.frame.test} if shown.frame else {}
        scores = {name: each for name, each in parts.items() if each is not None}
        below = self._by_kind.get(shown.target.kind) if scores else None
        self.message.setVisible(not scores)
        self.measures.setVisible(bool(scores))
        for box in sorted(self._by_kind.values(), key=lambda box: box is below):
            box.setVisible(box is below)
            self._column.setStretchFactor(box, 100 if box is self.labels else 1)
        # Up to the height of its rows; where there is less room, it scrolls.
        self._column.setStretchFactor(self.measures, 100)
        self._show_measures(shown, scores)
        if isinstance(below, OnDemand):
            below.plot.show()
        elif below is not None:
            self._show_labels(shown, *list(scores.items())[-1])

    def _show_measures(self, shown: Shown, scores: dict[str, Scores]) -> None:
        # What users of numbers and label sets look for first is of the bags.
        first = _OF_INSTANCES if shown.target.is_classes else ["auc", "instance_f1"]
        names = [
            name
            for name in dict.fromkeys([shown.data.leading_measure, *first, *MEASURES])
            if any(getattr(each, name) is not None for each in scores.values())
            and (name not in _OF_INSTANCES or shown.truth is not None)
        ]
        titles = [_title(name, shown) for name in names]
        columns = [Column("", np.array(titles))] + [
            Column(part.capitalize(), np.array([_text(name, getattr(each, name), each) for name in names]))
            for part, each in scores.items()
        ]
        for last in list(scores.values())[-1:]:
            baselines = [_text(name, last.baseline(name), last) for name in names]
            columns.append(Column("Baseline", np.array(baselines)))
        self.measures.show_columns(columns, np.arange(len(names)))
        self.measures.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        self.measures.setMaximumHeight(
            self.measures.horizontalHeader().sizeHint().height() + self.measures.verticalHeader().length() + 4
        )

    def _show_labels(self, shown: Shown, part: str, scores: Scores) -> None:
        assert isinstance(scores, LabelSetScores)
        columns = [
            Column("Label", np.array(shown.target.names), is_long=True),
            Column("Bags", scores.labels.sum(axis=0)),
        ]
        for name, title in _OF_EACH_LABEL.items():
            values = [getattr(each, name) for each in scores.per_label]
            if name not in _OF_INSTANCES or (shown.truth is not None and shown.scores is not None):
                columns.append(Column(title, np.array([_text(name, value, scores) for value in values])))
        self.labels.show_columns(columns, np.arange(len(scores.per_label)), shown.focus)
        header = self.labels.horizontalHeader()  # the names get what room the figures leave
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.labels.setToolTip(tooltip(f"Each label's measures: {part}. Choose a row to put it in focus."))


def _title(name: str, shown: Shown) -> str:
    measure = MEASURES[name]
    is_mean = shown.target.is_label_sets and "classes" in measure.kinds
    return measure.title + ", mean" * is_mean


def _text(name: str, value: float | None, scores: Scores) -> str:
    measure = MEASURES[name]
    beside = scores.baseline(name) if measure.unit == "target" else None
    return "–" if value is None else measure.plain_text(value, beside)
