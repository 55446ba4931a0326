"""How good the model is: its measures, and its confusion matrix."""

from typing import Any

import numpy as np
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from mimn_engine.numerics.measures import MEASURES
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.confusion import Confusion
from mimn_gui.kit.column_table import Column, ColumnTable
from mimn_gui.kit.follow import PatientFollower
from mimn_gui.kit.widgets import column, label, tooltip

_OF_INSTANCES = [name for name, measure in MEASURES.items() if measure.needs == "instance labels"]
_BASELINES = (
    "The baseline is what a trivial answer gets on the bags of the column before it: always naming the "
    "largest class for accuracy, copying each bag's predicted label for instance F1, and else guessing."
)


class ScoreTables(QWidget):
    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__()
        self._model = model
        self.measures, self.confusion = (
            ColumnTable("Measures", padding=2),
            Confusion(explorer, model, at_side=True),
        )
        self.measures.setToolTip(tooltip(_BASELINES))
        self.measures.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.confusion.hovered.connect(lambda text: self.confusion.setToolTip(tooltip(text)))
        self.message = label("Scores need a trained model and labelled bags.", "muted", wrap=True)
        self._matrix_box = self.confusion.with_legend()
        layout = column(self.message, self.measures, self._matrix_box, spacing=4, grow=2)
        layout.setStretch(1, 100)  # up to the height of its rows; where there is less room, it scrolls
        self.setLayout(layout)
        PatientFollower(self, self.draw, self._model.details_changed)

    def draw(self) -> None:
        shown = self._model.shown
        parts = {"training": shown.frame.train, shown.test_name: shown.frame.test} if shown.frame else {}
        scores = {name: each for name, each in parts.items() if each is not None}
        self.message.setVisible(not scores)
        self.measures.setVisible(bool(scores))
        self._matrix_box.setVisible(bool(scores))
        names = [
            name
            for name in dict.fromkeys([shown.data.leading_measure, *_OF_INSTANCES, *MEASURES])
            if any(getattr(each, name) is not None for each in scores.values())
            and (name not in _OF_INSTANCES or shown.truth is not None)
        ]
        columns = [Column("", np.array([MEASURES[name].title for name in names]))] + [
            Column(part.capitalize(), np.array([getattr(each, name) for name in names]), _three_places)
            for part, each in scores.items()
        ]
        for last in list(scores.values())[-1:]:
            columns.append(
                Column("Baseline", np.array([last.baseline(name) for name in names]), _three_places)
            )
        self.measures.show_columns(columns, np.arange(len(names)))
        self.measures.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        self.measures.setMaximumHeight(
            self.measures.horizontalHeader().sizeHint().height() + self.measures.verticalHeader().length() + 4
        )


def _three_places(value: Any) -> str:
    return "–" if value is None else f"{value:.3f}"
