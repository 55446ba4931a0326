"""The user's marks and the instance in question, over any view of instances."""

import numpy as np
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols
from PySide6.QtGui import QPainterPath

from mimn_gui.explore.state.shown import Shown
from mimn_gui.kit import theme
from mimn_gui.kit.items import Points, Style
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import Plot

MOST_DRAWN = 2000  # more would hide the picture
_MOST_LARGE = 60


def _bar(width: float, height: float) -> QPainterPath:
    path = QPainterPath()
    path.addRect(-width / 2, -height / 2, width, height)
    return path


# pyqtgraph's own signs are too thin to stand out from the instances.
Symbols.update(minus=_bar(1, 0.4), plus=_bar(1, 0.36).united(_bar(0.36, 1)))


def mark_styles() -> tuple[Style, ...]:
    """The marks' styles by label, and then those on held-out bags. No colouring uses these shapes or inks."""
    colours = theme.current()
    inks = (colours.text, colours.tint(colours.muted, 0.6))
    return tuple(Style("", ink, symbol) for ink in inks for symbol in ("minus", "plus"))


def mark_legend(shown: Shown, n_in_view: int) -> list[LegendEntry]:
    """It is there before the first mark, which then does not move the picture."""
    if not (shown.marks or (shown.look.marking and not shown.data.why_not_markable)):
        return []
    if n_in_view > MOST_DRAWN:
        return [LegendEntry("too many marks to show", symbol="")]
    ink = theme.current().text
    return [LegendEntry("marked positive", ink, "plus"), LegendEntry("marked negative", ink, "minus")]


class MarkLayer:
    def __init__(self, plot: Plot) -> None:
        self.marks, self.question = plot.add(Points(), 14), plot.add(Points(), 15)
        self.question.exported = False

    def draw(
        self, shown: Shown, found: np.ndarray, places: np.ndarray, question: np.ndarray, room: float
    ) -> None:
        """`found` are the indices of the marks that have `places` in this view, each with `room` pixels."""
        colours, marks = theme.current(), shown.marks
        if len(found) or len(self.marks.data):
            if len(found) > MOST_DRAWN:
                found, places = found[:0], places[:0]
            codes = marks.labels[found] + 2 * ~shown.data.trained_on[shown.data.owner[marks.rows[found]]]
            size = round(min(max(8, room), 16 if len(found) <= _MOST_LARGE else 10))
            self.marks.show_points(places, codes, mark_styles(), size, edge=colours.surface)
        if len(question) or len(self.question.data):
            rings = tuple(Style("", colours.accent, size=size) for size in (1, 0.94, 0.88))
            codes = np.tile(np.arange(len(rings)), len(question))
            self.question.show_points(question.repeat(len(rings), 0), codes, rings, 40, 0.06, colours.accent)
