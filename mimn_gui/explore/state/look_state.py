"""The view, colouring, tool and selection. All models share them, so a bag selected in one is in all."""

from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from mimn_gui.explore.state.data_state import DataState
from mimn_gui.explore.state.look import NO_DETAILS, Look, Selection

_OF_THE_DATA = (
    "view",
    "part",
    "selected",
    "partner",
    "tool",
    "axes",
    "features",
    "cross_validated",
    "marking",
)


class LookState(QObject):
    changed = Signal()
    hover_changed = Signal()

    def __init__(self, data: DataState) -> None:
        super().__init__(data)
        self.current = Look()
        self.hovered: int | None = None  # the instance under the pointer, which is too fleeting for a `Look`
        self._data, self._bags = data, data.current.dataset.bags
        self._target = data.current.dataset.target
        data.changed.connect(self._forget_instances)
        data.changed.connect(self._forget_focus)
        data.opened.connect(self._start_afresh)

    def change(self, **changes: Any) -> None:
        if "selected" in changes or changes.get("partner") is not None:
            changes = {"highlight": True} | changes
        self.current = replace(self.current, **changes)
        self.changed.emit()

    def hover(self, row: int | None) -> None:
        if row != self.hovered:
            self.hovered = row
            self.hover_changed.emit()

    def fold(self) -> None:
        """Fold the details away, or bring them back."""
        self.change(details=Look.details if self.current.details == NO_DETAILS else NO_DETAILS)

    def toggle_marking(self) -> None:
        self.change(marking=not self.current.marking, tool="select")

    def select_instance(self, row: int) -> None:
        self.change(selected=self._bags.bag_of(row), instance=row)

    def select_instances(self, rows: np.ndarray, **changes: Any) -> None:
        """The selected bag becomes one of theirs, so that the details are about what was picked."""
        selection = Selection.of(rows, self._bags.n_instances)
        bag = min(self.current.selected, len(self._bags) - 1)
        if selection and not selection.mask[self._bags.span(bag)].any():
            bag = self._bags.bag_of(rows[0])
        self.change(selection=selection, selected=bag, instance=None, **changes)

    def restore(self, look: Look) -> None:
        """A saved look, which has no say in whether the true labels are hidden."""
        self.change(**vars(look) | {"truth_hidden": self.current.truth_hidden})

    def _forget_instances(self) -> None:
        """Rows mean nothing in other bags. The models hear of the new data next, and publish this with it."""
        if (bags := self._data.current.dataset.bags) is not self._bags:
            self._bags, self.current = bags, replace(self.current, instance=None, selection=None)
            self.hover(None)

    def _forget_focus(self) -> None:
        if (target := self._data.current.dataset.target) != self._target:
            self._target = target
            self.current = replace(self.current, focus=self._first_focus)

    @property
    def _first_focus(self) -> int | None:
        """Label sets open with all their labels in colour."""
        return None if self._target.is_label_sets else Look.focus

    def _start_afresh(self) -> None:
        defaults = {name: getattr(Look, name) for name in _OF_THE_DATA}
        defaults["axes"] = next(iter(self._data.current.stored_layouts), Look.axes)
        self.change(**defaults, focus=self._first_focus, instance=None, selection=None)
