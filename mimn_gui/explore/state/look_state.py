"""The view, colouring, tool and selection. All models share them, so a bag selected in one is in all."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from mimn_gui.explore.state.data_state import DataState
from mimn_gui.explore.state.shown import Look


class LookState(QObject):
    changed = Signal()

    def __init__(self, data: DataState) -> None:
        super().__init__(data)
        self.current = Look()
        data.opened.connect(self._start_afresh)

    def change(self, **changes: Any) -> None:
        self.current = replace(self.current, **changes)
        self.changed.emit()

    def restore(self, look: Look) -> None:
        """A saved look, which has no say in whether the true labels are hidden."""
        self.change(**vars(look) | {"truth_hidden": self.current.truth_hidden})

    def _start_afresh(self) -> None:
        self.change(view="pictures", selected=0, partner=None, tool="select")
