"""Above the view while the user marks: the brushes, the model's questions, and what becomes of the marks."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QFrame, QLabel

from mimn_engine.data.summary import counted
from mimn_gui.explore.state.data import Data
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.look import BRUSHES
from mimn_gui.explore.state.slide_regions import SlideRegions, patch_region
from mimn_gui.kit import theme
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.widgets import STRETCH, Line, column, label, named, row, set_role, tool_button

_BUTTONS = {  # by brush: (title, help)
    "mark_positive": ("+ Positive", "Mark the selection positive (+), or else take up the positive brush"),
    "mark_negative": ("− Negative", "Mark the selection negative (−), or else take up the negative brush"),
    "unmark": ("Unmark", "Take the marks off the selection (U), or else take up the brush that does"),
}
_TILE_PIXELS = 72
_QUOTED = 400  # characters


class MarkBar(QFrame):
    def __init__(self, explorer: Explorer) -> None:
        super().__init__()
        self.setProperty("role", "info")
        self._explorer, asking = explorer, explorer.asking
        self.heading, self.message = label(role="strong"), Line(role="muted")
        self.brushes = {
            name: tool_button(title, help, partial(self._use, name))
            for name, (title, help) in _BUTTONS.items()
        }
        for brush in self.brushes.values():
            brush.setCheckable(True)
        self.clear = tool_button("Clear", "Take off all the marks", explorer.marking.clear)
        self.ask = tool_button("What next?", "What should I look at next? (Q)", asking.start)
        self.yes = tool_button("Yes (Y)", "Mark it positive (Y)", partial(asking.answer, 1))
        self.no = tool_button("No (N)", "Mark it negative (N)", partial(asking.answer, 0))
        self.skip = tool_button("Skip (S)", "Ask about another instance (S)", asking.skip)
        self.stop = tool_button("Stop", "Stop asking (Esc)", asking.stop)
        self.tile = named(QLabel(), "The instance in question")
        self.tile.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._marking = (*self.brushes.values(), self.ask, self.clear)
        self._answers = (self.yes, self.no, self.skip)
        for each in (*self._answers, self.stop, self.tile):
            each.hide()
        buttons = row(
            self.heading,
            *self.brushes.values(),
            *self._answers,
            STRETCH,
            self.ask,
            self.clear,
            self.stop,
            spacing=3,
        )
        self.setLayout(row(self.tile, column(buttons, self.message, spacing=2), margin=4, grow=1))
        self._regions = SlideRegions(self)
        changes = (
            explorer.panes.shown_changed,
            explorer.marking.changed,
            asking.changed,
            self._regions.arrived,
        )
        Follower(self, self.draw, *changes)

    def draw(self) -> None:
        explorer = self._explorer
        asking, shown, count = explorer.asking, explorer.model.shown, len(explorer.marking.selected_rows)
        wanted = dict.fromkeys(self._marking, not asking.active)
        wanted |= dict.fromkeys((*self._answers, self.stop), asking.active)
        for control in sorted(wanted, key=wanted.__getitem__):  # those that go make room first
            control.setVisible(wanted[control])
        for answer in self._answers:
            answer.setEnabled(asking.row is not None)
        for name, brush in self.brushes.items():
            brush.setChecked(name == shown.tool)
            brush.setEnabled(bool(count) or name in shown.tools)
        self.ask.setEnabled(asking.possible)
        self.clear.setEnabled(bool(explorer.data.marks))
        if asking.active:
            self.heading.setText(f"Is the {'framed' if shown.view == 'reading' else 'ringed'} one positive? ")
        else:
            self.heading.setText(
                f"{count:,} selected: " if count and shown.tool not in BRUSHES else "Brush: "
            )
        problem = explorer.marking.refusal or asking.status
        words = "" if asking.row is None else shown.quoted_sentence(asking.row, _QUOTED)
        self.message.setText(problem or words or self._standing())
        set_role(self.message, "error" if explorer.marking.refusal else "muted")
        self._show_tile(explorer.data.current, asking.row)

    def _use(self, name: str) -> None:
        marking, look = self._explorer.marking, self._explorer.look
        if len(marking.selected_rows) and look.current.tool not in BRUSHES:
            marking.mark_selection(BRUSHES[name])
        else:
            look.change(tool="select" if look.current.tool == name else name, selection=None, instance=None)
        self.draw()  # a click on a button must not leave it checked

    def _standing(self) -> str:
        """How many marks there are, and which of them the chosen model does without."""
        data, model = self._explorer.data, self._explorer.model
        method, count = model.choice.abilities, counted(len(data.marks), "mark")
        if not method.learns_from_marks:
            return f"{method.title} cannot learn from marks, and ignores them. The Markov network can."
        if model.shown.applied:
            return "A model that was trained earlier ignores new marks. Press Reset, then Train."
        if unused := len(data.marks) - len(data.training_marks):
            return f"{count}. Never trained on, and grey: {unused:,} on held-out bags."
        if data.marks:
            return f"{count}."
        if self._explorer.asking.active:
            return "Each answer is a mark, from which the model learns."
        return "Show the model what you know: choose a brush, then click or drag over instances."

    def _show_tile(self, data: Data, instance: int | None) -> None:
        """The view may fade it, or show it as a point."""
        dataset, side = data.dataset, round(_TILE_PIXELS * theme.current().scale)
        self.tile.setVisible(self._explorer.asking.active and bool(dataset.pictures or dataset.tissue))
        self.tile.setFixedSize(side, side)
        if instance is None or (pixels := self._pixels_of(data, instance, side)) is None:
            self.tile.clear()
            return
        (height, width), pixels = pixels.shape[:2], np.ascontiguousarray(pixels)
        image = QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888).copy()
        self.tile.setPixmap(QPixmap.fromImage(image.scaled(side, side, Qt.AspectRatioMode.KeepAspectRatio)))

    def _pixels_of(self, data: Data, instance: int, side: int) -> np.ndarray | None:
        if region := patch_region(data, instance, side):
            self._regions.want([region])
            return self._regions.get(region)
        if (pictures := data.dataset.pictures) is None:
            return None
        left, top, width, height = pictures.boxes[instance].tolist()
        return pictures.images[data.owner[instance]][top : top + height, left : left + width]
