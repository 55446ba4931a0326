"""Editing the bags by hand, with undo and redo."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QObject, Signal

from mimn_engine.data import editing
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.panes import Panes

_MOST_UNDOS = 200


class Drawing(QObject):
    changed = Signal()
    marks_lost = Signal(str)
    failed = Signal(str)

    def __init__(self, panes: Panes) -> None:
        super().__init__(panes)
        self._panes, self._data = panes, panes.data
        self._undone: list[DataChoice] = []
        self._done: list[DataChoice] = []
        self._left: list[DataChoice] = []
        self._shown = self._data.current.choice
        self._stepping: DataChoice | None = None
        self._edited: DataChoice | None = None
        self.unsaved = False
        self._data.changed.connect(self._data_changed)

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def start_blank(self) -> None:
        def take_up_the_pen() -> None:
            self._panes.look.change(tool="positive")
            # So that the models follow from the first stroke.
            panes = self._panes
            panes.train("end", [each for each in panes.models if not (each.run and each.run.unsaved)])

        self._data.open(DataChoice(None, editing.first_strokes(), test_share=0.0), take_up_the_pen)

    def edit(self, change: Callable[[Dataset], Dataset], continues: bool = False) -> None:
        """Apply a change. One that `continues` a drag is undone together with the drag's start."""
        choice = self._data.choice
        if choice != self._data.current.choice and choice is not self._edited:
            return  # other data is on its way
        if not (self._data.current.drawable or self._data.current.paintable):
            return  # the stroke was made on the picture of earlier data
        before = choice.drawing or self._data.current.dataset
        if choice == self._data.current.choice:  # or else the edit that is on its way carries the marks
            before = self._data.marks.on(before)
        held_out = (
            np.flatnonzero(self._data.current.held_out) if choice.test_bags is None else choice.test_bags
        )
        try:
            after = change(before)
        except MimnError as error:
            self.failed.emit(str(error))
            return
        # Bags keep their side of the split, and new ones are for training.
        test_ids = {before.bag_ids[bag] for bag in held_out}
        test_bags = tuple(bag for bag, name in enumerate(after.bag_ids) if name in test_ids)
        if not continues:
            self._remember(choice)
        self.unsaved = True
        drawing = replace(after, name="Drawn bags", notices=())
        self._edited = replace(choice, source=None, drawing=drawing, test_bags=test_bags)
        self._go_to(self._edited)
        if lost := before.n_marks - after.n_marks:
            self.marks_lost.emit(f"That edit took off {counted(lost, 'mark')}. Edit > Undo takes it back.")

    def flip_selected(self) -> None:
        bag = self._panes.shown.selected
        self.edit(lambda dataset: editing.flip_label(dataset, min(bag, len(dataset.bags) - 1)))

    def delete_selected(self) -> None:
        bag = self._panes.shown.selected
        self.edit(
            lambda dataset: editing.remove_instances(
                dataset, dataset.bags.rows_of(np.array([min(bag, len(dataset.bags) - 1)]))
            )
        )

    def left_behind(self) -> list[DataChoice]:
        """The drawings that other data has replaced, which Undo would bring back."""
        return [choice for choice in self._done if choice in self._left]

    def undo(self) -> None:
        self._step(self._done, self._undone)

    def redo(self) -> None:
        self._step(self._undone, self._done)

    def start_history(self, left: list[DataChoice]) -> None:
        self._done, self._undone, self._left, self.unsaved = list(left), [], list(left), False
        self._shown = self._data.current.choice
        self.changed.emit()

    def _step(self, source: list[DataChoice], target: list[DataChoice]) -> None:
        if source:
            target.append(self._data.choice)
            self.unsaved = True
            self._go_to(source.pop())

    def _go_to(self, choice: DataChoice) -> None:
        self._stepping = choice
        self._data.adjust(choice)
        self.changed.emit()

    def _remember(self, choice: DataChoice) -> None:
        self._done, self._undone = [*self._done, choice][-_MOST_UNDOS:], []

    def _data_changed(self) -> None:
        """Leaving a drawing for other data can be undone, so the drawing is not lost."""
        left, self._shown = self._shown, self._data.current.choice
        own_step = self._data.choice is self._stepping
        if left.drawing is not None and self._shown.drawing is not left.drawing and not own_step:
            self._remember(left)
            self._left = [*self.left_behind(), left]
            self.changed.emit()
