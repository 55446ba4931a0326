"""The panes, laid out to suit the room, under one legend and with one zoom."""

import math
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from mimn_gui.explore.panels.pane import Pane
from mimn_gui.explore.panels.score_lines import figures
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.legend import Legend
from mimn_gui.kit.plot import line_height
from mimn_gui.kit.widgets import column, framed

if TYPE_CHECKING:
    from mimn_gui.export import Figure, Panels


@guarded
class PaneGrid(QWidget):
    hovered = Signal(str)
    noted = Signal()  # it wants drawing again, and so does the note above it

    def __init__(self, explorer: Explorer) -> None:
        super().__init__()
        self._explorer = explorer
        self._built: dict[ModelState, Pane] = {}
        self._placed: list[Pane] = []
        self.columns = 1
        self.legend, self._grid = Legend(), QGridLayout()
        self._grid.setSpacing(4)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self.legend.hide()
        self._cells = framed(self._grid)
        # The panes make do with the room that there is, and never widen the window.
        self._cells.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setLayout(column(self.legend, self._cells, spacing=2, grow=1))
        self.setMinimumSize(120, 80)
        self._legends = Follower(self, self._share_legends, explorer.panes.changed)

    @property
    def panes(self) -> list[Pane]:
        return [self.pane(model) for model in self._explorer.models]

    @property
    def caption(self) -> str:
        return "Side by side" if self._explorer.panes.several else self.panes[0].canvas().caption

    def pane(self, model: ModelState) -> Pane:
        if model not in self._built:
            self._built[model] = pane = Pane(self._explorer, model)
            pane.setParent(self._cells)
            pane.hide()  # until it is laid out, or it would appear whenever its parent does
            pane.setSizePolicy(self._cells.sizePolicy())
            pane.built.connect(self._link)
        return self._built[model]

    def draw(self) -> None:
        """Building several canvases at once would be a pause, so each gets a turn, and then all are shown."""
        if (
            self._placed
            and len(self.panes) > 1
            and (lacking := [each for each in self.panes if not each.has_canvas])
        ):
            lacking[0].canvas()
            self.noted.emit()
            return
        for pane in self.panes:
            pane.draw()
        self._lay_out()

    def fit(self) -> None:
        for pane in self.panes:
            pane.canvas().fit()

    def figure(self) -> "Figure | Panels":
        """The main view of every pane under its heading, for exporting."""
        from mimn_gui.export import Panels, capture  # not needed for the first paint

        if len(panes := self.panes) == 1:
            return capture(panes[0].canvas())
        titled = [
            replace(
                capture(pane.canvas()), title=f"{pane.title.text()}\n{' · '.join(figures(pane.model.shown))}"
            )
            for pane in panes
        ]
        return Panels(titled, 3 if len(panes) == 3 else 2)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._placed == self.panes:  # or else they are about to be drawn
            self._lay_out()

    def _lay_out(self) -> None:
        panes, line = self.panes, line_height()
        pictures = max(1, len(panes[0].on_show))

        def picture_size(columns: int) -> float:
            """What is left beside the axes and under the heading. A little more width is not wasted."""
            height = (self.height() - line) / math.ceil(len(panes) / columns) - 4.5 * line
            return min(self.width() / columns / pictures - 2.5 * line, 1.15 * height)

        columns = max(sorted({1, min(2, len(panes)), len(panes)}, reverse=True), key=picture_size)
        if (panes, columns) == (self._placed, self.columns):
            return
        for pane in self._placed:
            self._grid.removeWidget(pane)
            pane.setVisible(pane in panes)
        for place in range(max(len(panes), len(self._placed))):
            self._grid.setColumnStretch(place, int(place < columns))
            self._grid.setRowStretch(place, int(place * columns < len(panes)))
        refit, self._placed, self.columns = panes != self._placed, panes, columns
        for place, pane in enumerate(panes):
            self._grid.addWidget(pane, *divmod(place, columns))
            pane.show()
        if refit:
            self.fit()

    def _link(self, canvas: Canvas) -> None:
        canvas.hovered.connect(self.hovered)
        canvas.noted.connect(self.noted)
        canvas.legend_changed.connect(self._legends.invalidate)
        canvas.view_box.sigRangeChangedManually.connect(lambda: self._zoom_like(canvas))
        canvas.view_box.sigResized.connect(self._legends.invalidate)
        canvas.refitted.connect(self.fit)
        self._legends.invalidate()

    def _zoom_like(self, leader: Canvas) -> None:
        for pane in self.panes:
            for canvas in pane.on_show:
                if canvas is not leader and type(canvas) is type(leader):
                    canvas.zoom_like(leader)

    def _share_legends(self) -> None:
        """What most panes have in their legends is said once, above them all."""
        panes = self.panes
        counts = Counter(
            entry
            for pane in panes
            for entry in dict.fromkeys(each for canvas in pane.on_show for each in canvas.legend_entries)
            if entry.pick is None
        )
        shared = [entry for entry, count in counts.items() if count > max(1, len(panes) / 2)]
        self.legend.setVisible(bool(shared))
        self.legend.show_entries(shared)
        for first in range(0, len(panes), self.columns):  # the plots of a row stay level, and of one size
            canvases = (canvas for pane in panes[first : first + self.columns] for canvas in pane.on_show)
            legends = [canvas.leave_out_of_legend(shared) for canvas in canvases]
            height = max((each.heightForWidth(each.width()) for each in legends), default=0)
            for legend in legends:
                legend.setMinimumHeight(height if len(panes) > 1 else 0)
