"""Films a training run by stepping the playback and photographing the window."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QObject, QPoint, QRect, QTimer
from PySide6.QtGui import QImage, QRegion
from PySide6.QtWidgets import QWidget

from mimn_gui.explore.panels.class_legend import ClassLegend
from mimn_gui.explore.panels.pane_grid import PaneGrid
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.kit import theme
from mimn_gui.kit.follow import due_in

_FRAMES = 48


def photograph(tab: QWidget, width: int, plots_alone: bool = False, enlarge: bool = True) -> QImage:
    """Drawn afresh at this width, and so sharp at any size."""
    from mimn_gui.explore.panels.diagrams import Diagrams  # not needed for the first paint

    while due := due_in(tab):
        for follower in due:
            follower.catch_up()
    area = QRect()
    if plots_alone:
        for box in (box for kind in (PaneGrid, ClassLegend, Diagrams) for box in tab.findChildren(kind)):
            if box.isVisible():
                area |= QRect(box.mapTo(tab, QPoint()), box.size())
    area = tab.rect() if area.isEmpty() else area
    width = width if enlarge else min(width, round(area.width() * tab.devicePixelRatioF()))
    ratio = width / area.width()
    image = QImage(width, max(1, round(area.height() * ratio)), QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(ratio)
    image.fill(theme.current().window)
    tab.render(image, QPoint(), QRegion(area))
    image.setDevicePixelRatio(1)
    return image


class Recorder(QObject):
    def __init__(self, explorer: Explorer, parent: QObject) -> None:
        super().__init__(parent)
        self._explorer = explorer
        self._timer = QTimer(self, interval=5)
        self._timer.timeout.connect(self._shoot)

    @property
    def busy(self) -> bool:
        return self._timer.isActive()

    def record(
        self,
        filmed: QWidget,
        then: Callable[[list[QImage]], object],
        width: int,
        plots_alone: bool = False,
        count: int = _FRAMES,
    ) -> None:
        self._width, self._plots_alone = width, plots_alone
        self._run, self._filmed, self._then = self._explorer.model.current_run, filmed, then
        self._frames: list[QImage] = []
        last = self._explorer.model.playback.length - 1
        # As in the playback, the early steps get most of the time. Short runs repeat their steps.
        self._indices = (
            np.round(last * np.linspace(0, 1, count) ** (2 if last > 20 else 1)).astype(int).tolist()
        )
        self._timer.start()

    def stop(self) -> None:
        self._timer.stop()
        self._run, self._frames = None, []

    def _shoot(self) -> None:
        model, index = self._explorer.model, self._indices[len(self._frames)]
        if self._run is None or model.current_run is not self._run or not self._filmed.isVisible():
            self.stop()
            self._explorer.report_failure(
                "The run or the view changed while it was being filmed, so no animation was saved."
            )
            return
        model.playback.seek(index)
        for each in self._explorer.models:
            frame = each.shown.frame
            if each.current_run and (not frame or frame.request.index != each.index or each.pacer.pending):
                return
        self._frames.append(photograph(self._filmed, self._width, self._plots_alone))
        self._frames += self._frames[-1:] * (self._indices.count(index) - 1)
        if len(self._frames) == len(self._indices):
            frames = self._frames
            self.stop()
            self._then(frames)
