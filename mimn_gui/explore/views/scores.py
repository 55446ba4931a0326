"""How good the model is: its measures, and its confusion matrix."""

from typing import Any

import numpy as np
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from mimn_engine.numerics.measures import MEASURES
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.confusion import Confusion
from mimn_gui.kit.column_table import Column, ColumnTable
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.widgets import column, label, tooltip

_SHORT_TITLES = {"balanced_accuracy": "Balanced", "instance_f1": "Inst. F1"}


class ScoreTables(QWidget):
    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__()
        self._model = model
        self.measures, self.confusion = ColumnTable("Measures"), Confusion(explorer, model, at_side=True)
        self.measures.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.confusion.hovered.connect(lambda text: self.confusion.setToolTip(tooltip(text)))
        self.message = label("Scores need a trained model and labelled bags.", "muted", wrap=True)
        self._matrix_box = self.confusion.with_legend()
        self.setLayout(column(self.message, self.measures, self._matrix_box, spacing=4, grow=2))
        Follower(self, self.draw, self._model.details_changed)

    def draw(self) -> None:
        shown = self._model.shown
        parts = {"training": shown.frame.train, shown.test_name: shown.frame.test} if shown.frame else {}
        scores = {name: each for name, each in parts.items() if each is not None}
        self.message.setVisible(not scores)
        self.measures.setVisible(bool(scores))
        self._matrix_box.setVisible(bool(scores))
        columns = [Column("", np.array([part.capitalize() for part in scores]))]
        for name, title in (MEASURES | _SHORT_TITLES).items():
            values = [getattr(each, name) for each in scores.values()]
            if any(value is not None for value in values) and (
                name != "instance_f1" or shown.truth is not None
            ):
                columns.append(Column(title, np.array(values), _three_places))
        self.measures.show_columns(columns, np.arange(len(scores)))
        self.measures.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        self.measures.setFixedHeight(
            self.measures.horizontalHeader().sizeHint().height() + self.measures.verticalHeader().length() + 4
        )


def _three_places(value: Any) -> str:
    return "–" if value is None else f"{value:.3f}"
