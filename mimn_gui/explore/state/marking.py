"""Marking instances, and what the user is told about it."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QObject, Signal

from mimn_engine.data.marks import NO_MARK, contradicted_bags
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError
from mimn_gui.explore.state.marks import NO_MARKS, Marks
from mimn_gui.explore.state.panes import Panes


class Marking(QObject):
    changed = Signal()  # the marks, their history or `refusal`
    set_aside = Signal(str)  # a notice
    failed = Signal(str)

    def __init__(self, panes: Panes) -> None:
        super().__init__(panes)
        self._panes, self._data, self._look = panes, panes.data, panes.look
        self.refusal = ""  # what the last marking left out, and why
        self._page = self._data.book.find(self._data.current)  # of the bags on show
        self._data.changed.connect(self._data_changed)

    @property
    def can_undo(self) -> bool:
        return bool(self._page and self._page.done)

    @property
    def can_redo(self) -> bool:
        return bool(self._page and self._page.undone)

    @property
    def selected_rows(self) -> np.ndarray:
        """The lasso's instances, or else the one that was clicked."""
        shown = self._panes.shown
        if shown.data is not self._data.current:  # the old picture stays up during a refit
            return np.empty(0, np.intp)
        if shown.selection is not None:
            return shown.selection.rows
        return np.array([] if shown.instance is None else [shown.instance], np.intp)

    def mark(self, rows: np.ndarray, labels: np.ndarray | int) -> bool:
        """Give these instances 1, 0 or `NO_MARK`, where their bags' labels allow. Says whether all did."""
        data = self._data.current
        if not len(rows) or self._data.choice != data.choice:
            return False
        if data.why_not_markable:
            self.failed.emit(data.why_not_markable)
            return False
        before = self._data.marks.per_instance(len(data.owner))
        after = before.copy()
        after[rows] = labels
        bag_labels = data.dataset.required_labels()
        wrong = contradicted_bags(after, data.dataset.bags, bag_labels)
        refused = wrong[data.owner] & (after != before) & (after == 1 - bag_labels[data.owner])
        after[refused] = before[refused]
        self.refusal = self._refusal(wrong, int(np.count_nonzero(refused)))
        self._write(Marks.of(after))
        if not self._look.current.marking:
            self._look.change(marking=True)
        return not self.refusal

    def mark_selection(self, label: int) -> None:
        """The selection then goes, since it fades the painting that is to follow."""
        before = self._data.marks
        if self.mark(self.selected_rows, label) or self._data.marks != before:
            self._look.change(selection=None, instance=None)

    def clear(self) -> None:
        self.mark(self._data.marks.rows, NO_MARK)

    def undo(self) -> None:
        if self._page is not None:
            self._page.step(self._page.done, self._page.undone)
            self._announce()

    def redo(self) -> None:
        if self._page is not None:
            self._page.step(self._page.undone, self._page.done)
            self._announce()

    def restore(self, marks: Marks) -> None:
        """Take the marks of a saved set-up. If they replace other marks, Undo brings those back."""
        data, book = self._data.current, self._data.book
        try:
            if marks and marks.checksum not in ("", data.content_checksum):
                raise MimnError("They were made on other bags.")
            marks.check_against(data.original)
        except MimnError as error:
            self.failed.emit(f"The {counted(len(marks), 'saved mark')} cannot be used. {error}")
            marks = NO_MARKS
        if marks != book.for_saving(data):
            page = book.page(data)
            if page.marks and page.unsaved:
                self.set_aside.emit(f"{counted(len(page.marks), 'mark')} set aside, until you press Undo.")
            history = [*page.done, page.marks] if page.marks or page.done else []
            page.marks, page.done, page.undone = marks, history, []
            page.unsaved = False
        self._announce()

    def start_with(self, kept: Iterable[Marks]) -> None:
        """Replace all marks with those of a workspace."""
        self._data.book.start_with(kept)
        self.set_aside.emit("")  # those will not come back after all
        self._announce()

    def _write(self, marks: Marks) -> None:
        if marks != self._data.marks:
            self._data.book.page(self._data.current).write(marks)
        self._announce(self.refusal)

    def _announce(self, refusal: str = "") -> None:
        self.refusal, self._page = refusal, self._data.book.find(self._data.current)
        self._data.follow_book()
        self.changed.emit()

    def _refusal(self, wrong: np.ndarray, count: int) -> str:
        dataset, bags = self._data.current.dataset, np.flatnonzero(wrong)
        if not count:
            return ""
        positive = dataset.required_labels()[bags]
        if positive.any() != positive.all():
            return f"{count:,} not marked: that would contradict the labels of {len(bags):,} bags."
        kind, rule = ("positive", "at least one") if positive[0] else ("negative", "no")
        which = f"bag {dataset.bag_ids[bags[0]]} is" if len(bags) == 1 else f"{len(bags):,} bags are"
        return f"{count:,} not marked: {which} {kind}, and such a bag holds {rule} positive instance."

    def _data_changed(self) -> None:
        left, self._page, self.refusal = self._page, self._data.book.find(self._data.current), ""
        is_carried = self._data.current.choice.drawing is not None and self._data.marks
        if left and left is not self._page and left.marks and left.unsaved and not is_carried:
            self.set_aside.emit(
                f"{counted(len(left.marks), 'mark')} set aside, until the bags that had them are back."
            )
        self.changed.emit()
