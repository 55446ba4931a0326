"""Marking the instances under a click or a stroke."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from mimn_gui.kit import theme
from mimn_gui.kit.plot import Plot, pen

_HALF_WIDTH_PIXELS = 4
_MOST_PROBES = 12  # along one move of the pointer


class MarkBrush:
    def __init__(
        self,
        plot: Plot,
        row_at: Callable[[np.ndarray], int | None],
        rows_inside: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self._row_at, self._rows_inside = row_at, rows_inside
        self._trail = plot.add_curve(20)
        self._trail.exported = False
        self._stroke: list[np.ndarray] = []
        self._rows: set[int] = set()

    @property
    def is_down(self) -> bool:
        return bool(self._stroke)

    def move_to(self, point: np.ndarray, pixel_size: np.ndarray) -> None:
        """`pixel_size` is across and up, in the data's units."""
        probes = point[None]
        if self._stroke:
            start = self._stroke[-1]
            along = (point - start) / pixel_size
            if (
                length := float(np.hypot(*along))
            ) < _HALF_WIDTH_PIXELS:  # so a shaky click marks one instance
                return
            side = along[::-1] * (1, -1) * pixel_size * _HALF_WIDTH_PIXELS / length
            band = np.array([start + side, point + side, point - side, start - side])
            self._rows.update(self._rows_inside(band).tolist())
            # The band catches centres, which a stroke across a large tile may miss.
            probes = np.linspace(point, start, min(_MOST_PROBES, int(length / _HALF_WIDTH_PIXELS)), False)
        self._rows.update(row for probe in probes if (row := self._row_at(probe)) is not None)
        self._stroke.append(point)
        ink, colour = pen(theme.current().accent, 2 * _HALF_WIDTH_PIXELS), QColor(theme.current().accent)
        colour.setAlphaF(0.6)
        ink.setColor(colour)
        ink.setCapStyle(Qt.PenCapStyle.FlatCap)
        self._trail.setData(*np.array(self._stroke).T, pen=ink)

    def lift(self) -> np.ndarray:
        """The rows that the stroke touched."""
        rows, self._rows, self._stroke = np.array(sorted(self._rows), np.intp), set(), []
        self._trail.setData([], [])
        return rows
