"""The instances with their ids and features, and which features make the selected one's score."""

from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtWidgets import QWidget

from mimn_engine.data.matrices import column_view, is_beyond_memory
from mimn_engine.data.summary import counted
from mimn_engine.numerics.decisions import highest
from mimn_gui.explore.state.data import Data
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.views.feature_plot import FeaturePlot
from mimn_gui.explore.views.tables import label_column
from mimn_gui.kit.column_table import Column, ColumnTable
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.widgets import Line, column, label

_QUOTED = 300  # characters
_MOST_ROWS = 10_000  # sorting more would hold up the playback


class InstanceList(QWidget):
    """The selection or else all on show, the highest score first unless another column is clicked."""

    def __init__(self, model: ModelState) -> None:
        super().__init__()
        self._model = model
        self.title, self.table = Line(role="muted"), ColumnTable("Instances")
        self.subject, self.why = label(role="strong", wrap=True), FeaturePlot("What makes the score")
        self._why_box = self.why.with_legend()
        self._features: tuple[Data, list[Column]] | None = None
        self._listed: Any = None
        self._followed: int | None = None
        self.table.picked.connect(model.look.select_instance)
        layout = column(self.title, self.table, self.subject, self._why_box, spacing=2)
        layout.setStretch(1, 4)
        layout.setStretch(3, 5)
        self.setLayout(layout)
        follower = Follower(self, self.draw, model.details_changed)
        self.table.offer_sorting("Score", True, follower.invalidate)

    def draw(self) -> None:
        shown = self._model.shown
        explained = shown.frame.contributions if shown.frame else None
        focused = shown.frame.focused if shown.frame else None
        if self.table.sorting[0] in ("Score", "Value"):
            self.table.sorting = shown.score_noun.capitalize(), self.table.sorting[1]
        slide = shown.selected if shown.view == "slide" else None
        key = (
            shown.part,
            shown.selection,
            shown.marks,
            slide,
            focused,
            shown.truth is None,
            self.table.sorting,
        )
        if key != self._listed:
            self._listed = key
            self._list(shown)
        row = explained.row if shown.instance is None and explained else shown.instance
        order = self._order if row is None or row in self._order else np.append(self._order, [row])
        self.table.show_columns(self._columns, order, row)
        if shown.instance not in (None, self._followed):
            self.table.scroll_to_current()
        self._followed = shown.instance
        is_encoded_text = shown.data.is_encoded_text
        self._why_box.setVisible(explained is not None and not is_encoded_text)
        if is_encoded_text:  # an encoder's dimensions would explain nothing
            self.subject.setText("" if row is None else shown.quoted_sentence(row, _QUOTED))
            return
        if explained is None or explained.row is None or shown.scores is None:
            self.subject.setText("" if shown.scores is not None else _why_no_scores(shown))
            return
        row, bag = explained.row, shown.data.dataset.bag_ids[shown.data.owner[explained.row]]
        self.why.qualifier = f"instance {shown.instance_name(row)} of bag {bag}"
        score, alone = shown.scores[row], explained.effects.alone
        # Under attention, an instance's score in its bag depends on the others.
        is_apart = abs(alone - score) > 0.01 and shown.score_text(alone) != shown.score_text(score)
        apart = f"{shown.score_text(alone)} on its own, which in its bag counts " * bool(is_apart)
        verb = "has the value" if shown.target.is_numbers else "scores"
        self.subject.setText(f"Why {self.why.qualifier} {verb} {apart}{shown.score_text(score)}")
        unit = f"added to a typical {shown.score_text(explained.effects.baseline)}"
        self.why.show_values(explained.effects.per_feature, shown.data.space, unit)

    def _list(self, shown: Shown) -> None:
        self._columns, rows = _own_columns(shown) + self._feature_columns(shown.data), shown.listed_rows
        by, descending = self.table.sorted_column(self._columns)
        values = by.values[rows].astype(np.float64) if len(rows) < len(by.values) else by.values[:]
        self._order = rows[highest(values if descending else np.negative(values, dtype=float), _MOST_ROWS)]
        which = counted(len(rows), "selected instance" if shown.selection else "instance")
        first = f"The first {_MOST_ROWS:,} of " * (len(rows) > _MOST_ROWS)
        which += " of this bag" * (shown.view == "slide")
        order = shown.score_name if by.values is shown.scores else by.title
        self.title.setText(f"{first}{which}, by {order}")

    def _feature_columns(self, data: Data) -> list[Column]:
        if self._features is None or self._features[0] is not data:
            instances = data.dataset.bags.instances
            can_sort = not is_beyond_memory(instances)  # or a click would read all of it from disk
            columns = [
                Column(data.space.name(k), column_view(instances, k), "{:.4g}".format, can_sort=can_sort)
                for k in range(0 if data.is_encoded_text else instances.shape[1])
            ]
            self._features = data, columns
        return self._features[1]


def _own_columns(shown: Shown) -> list[Column]:
    data, dataset = shown.data, shown.data.dataset
    columns = [
        Column("Bag", data.owner, dataset.bag_ids.__getitem__),
        Column("Instance", data.parts["all"].rows, shown.instance_name),
    ]
    if shown.scores is not None:
        columns.append(Column(shown.score_noun.capitalize(), shown.scores, shown.score_text))
    if (sentences := dataset.sentences) is not None:
        words = Column("Text", data.parts["all"].rows, sentences.__getitem__, is_long=True, is_prose=True)
        columns = [*columns[2:], words, *columns[:2]]
    columns += [
        Column(name, each.codes, each.levels.__getitem__, True) for name, each in shown.categories.items()
    ]
    if shown.target.is_label_sets and shown.inferred_labels is not None:
        columns.append(Column("Inferred", shown.inferred_labels, shown.truth_text))
    if shown.marks:
        columns.append(Column("Mark", shown.marks.per_instance(len(data.owner)), _sign))
    if dataset.labels is not None:
        of_bags = label_column("Bag label", shown, dataset.labels)
        columns.append(replace(of_bags, values=dataset.bags.spread(of_bags.values)))
    if shown.truth is not None:
        columns.append(Column("Truly", shown.truth, shown.truth_text))
    if dataset.coordinates is not None:
        columns += [Column(*each, "{:.7g}".format) for each in zip("xy", dataset.coordinates.T, strict=True)]
    return columns


def _sign(label: int) -> str:
    return {0: "−", 1: "+"}.get(int(label), "")


def _why_no_scores(shown: Shown) -> str:
    if shown.frame is None:
        return f"Train a model to see which features make an instance's {shown.score_noun}."
    return (
        f"{shown.model.abilities.title} judges whole bags, and gives single instances no {shown.score_noun}."
    )
