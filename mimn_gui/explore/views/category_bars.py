"""The painting summed up by a category, such as cell type: a bar for each level, split by colour."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QBrush, QColor, QPainterPath, QPen

from mimn_engine.data.appearance import Category
from mimn_engine.data.summary import counted
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.explore.views.paint import paint_for
from mimn_gui.explore.views.palette import Paint
from mimn_gui.kit import theme
from mimn_gui.kit.labels import Label, Labels
from mimn_gui.kit.plot import line_height, pen
from mimn_gui.kit.sketch import Sketch, Stroked

_NAME_PIXELS = 170
_LEAST_PLACES = 6  # so that a few bars stay slim
_HALF_BAR = 0.38


class CategoryBars(Canvas):
    """Sums the instances on show up by category. Levels with most of the highest colours come first."""

    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__(explorer, model, "By category")
        self.view_box.invertY()
        self.view_box.setMouseEnabled(False, False)
        self.bars, self.totals = self.add(Sketch()), self.add(Labels(), 1)
        self.levels = np.empty(0, np.intp)  # those that have bars, from the top down
        self.counts = np.zeros((0, 0), np.int64)  # those levels × the paint's styles
        self._paint: Paint | None = None
        self.view_box.sigResized.connect(self.follower.invalidate)

    @property
    def space(self) -> object:
        return None

    @property
    def _category(self) -> Category:
        return self.shown.categories[self.shown.category]

    def fit(self) -> None:
        """Do nothing, since this view always shows everything."""

    def draw(self) -> None:
        shown = self.shown
        if shown.view != "categories":
            return
        self._paint = paint = replace(paint_for(shown), selection=None)
        category, rows, n_styles = self._category, shown.part.index, len(paint.styles)
        pairs = category.codes[rows] * np.int32(n_styles) + paint.codes(rows, shown.data.owner)
        counts = np.bincount(pairs, minlength=len(category.levels) * n_styles).reshape(-1, n_styles)
        present = np.flatnonzero(counts.any(axis=1))
        mean_style = counts[present] @ np.arange(n_styles) / counts[present].sum(axis=1)
        room = max(2, int(self.view_box.height() / line_height()))
        self.levels = present[np.argsort(-mean_style, kind="stable")][:room]
        self.counts = counts[self.levels]
        self.note = f"The first {room} of {len(present):,}" * (room < len(present))
        self.caption, self.qualifier = paint.title, f"by {shown.category}"
        self.set_axis_labels(f"share of the cells of each {shown.category}")
        self.bars.show_shapes([*self._stacks(paint), *self._selected_outlines()])
        sizes, muted = self.counts.sum(axis=1).tolist(), theme.current().muted
        self.totals.show_labels(
            [Label(f" {size:,}", 1, at, muted, (0, 0.5)) for at, size in enumerate(sizes)]
        )
        spare = (len(f"{max(sizes):,}") + 1) * line_height() / 2 / max(self.view_box.width(), 100)
        self.show_range((0, 1 + 1.2 * spare), (-0.6, max(len(sizes), _LEAST_PLACES) - 0.4))
        self.show_ticks("bottom", [(share, f"{share:.0%}") for share in (0, 0.25, 0.5, 0.75, 1)])
        self.show_ticks("left", list(enumerate(map(self._name, self.levels.tolist()))), _NAME_PIXELS)
        self.set_legend(paint.legend("s"))

    def _stacks(self, paint: Paint) -> list[Stroked]:
        """The highest style stands at the axis, where lengths are easiest to compare."""
        shares = (self.counts / self.counts.sum(axis=1, keepdims=True))[:, ::-1]
        shapes = []
        for style, widths, ends in zip(paint.styles[::-1], shares.T, shares.cumsum(axis=1).T, strict=True):
            path = QPainterPath()
            for at in np.flatnonzero(widths).tolist():
                path.addRect(ends[at] - widths[at], at - _HALF_BAR, widths[at], 2 * _HALF_BAR)
            shapes.append((path, QPen(Qt.PenStyle.NoPen), QBrush(QColor(style.colour))))
        return shapes

    def _selected_outlines(self) -> list[Stroked]:
        """Round the levels that hold a selected instance."""
        if (selection := self.shown.selection) is None:
            return []
        path = QPainterPath()
        for at in np.flatnonzero(np.isin(self.levels, self._category.codes[selection.rows])).tolist():
            path.addRect(0, at - _HALF_BAR, 1, 2 * _HALF_BAR)
        return [(path, pen(theme.current().text, 2), QBrush())]

    def _name(self, level: int) -> str:
        return self._category.levels[level] or "(none)"

    def _bar_at(self, point: np.ndarray) -> int | None:
        at = round(point[1])
        return at if 0 <= at < len(self.levels) and point[0] <= 1 else None

    def describe_at(self, point: np.ndarray) -> str:
        if (at := self._bar_at(point)) is None or self._paint is None:
            return ""
        counts, styles = self.counts[at], self._paint.styles
        named = [k for k in np.argsort(-counts)[:3] if counts[k] and styles[k].name]
        shares = "".join(
            f", {counts[k] / counts.sum():.0%} {styles[k].name}" for k in sorted(named, reverse=True)
        )
        return f"{self._name(self.levels[at])}: {counted(counts.sum(), 'cell')}{shares}. Click to select."

    def click(self, point: np.ndarray, second: bool) -> None:
        at, rows = self._bar_at(point), self.shown.part.rows
        self.explorer.look.select_instances(
            rows[:0] if at is None else rows[self._category.codes[rows] == self.levels[at]]
        )
