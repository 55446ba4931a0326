"""The Explore tab: its panels and views, laid out."""

from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QSplitter, QWidget

from mimn_gui.explore.panels.details import Details
from mimn_gui.explore.panels.setup import SetupPanel
from mimn_gui.explore.panels.stage import Stage
from mimn_gui.explore.panels.transport import Transport
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.views.curves import Curves
from mimn_gui.kit import theme
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.widgets import column

_SIDE_WIDTH = 266


@guarded
class ExploreTab(QWidget):
    def __init__(self, explorer: Explorer, caption_bar: QWidget) -> None:
        """`caption_bar` goes across the top."""
        super().__init__()
        self._explorer, self._caption_bar, model = explorer, caption_bar, explorer.model
        self.setup, self.stage = SetupPanel(explorer), Stage(explorer, model)
        self.curves, self.details = Curves(model, explorer.pins), Details(explorer, model)
        self.transport = Transport(explorer, model)
        self._right = _splitter(Qt.Orientation.Vertical, (self.curves, 2), (self.details, 3))
        self._columns = _splitter(
            Qt.Orientation.Horizontal, (self.setup, 0), (self.stage, 3), (self._right, 2)
        )
        layout = column(self._caption_bar, self._columns, self.transport, grow=1)
        layout.setContentsMargins(8, 6, 8, 8)
        self.setLayout(layout)
        self._scale = 0.0
        self._share_out()
        theme.changes.changed.connect(self._share_out)
        Follower(self, self._show_setup, explorer.controls_changed)

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Qt tabs in order of creation, and most controls are only made when first shown."""
        # The first control keeps its place, so Tab still comes in and goes out at the ends.
        stops: list[QWidget] = [*self._caption_bar.findChildren(QAbstractButton)[:1]]
        for panel in (self._caption_bar, self.setup, self.stage, self.curves, self.details, self.transport):
            stops += [each for each in _tab_stops(panel) if each not in stops[:1]]
        for first, second in pairwise(stops):
            QWidget.setTabOrder(first, second)
        return super().focusNextPrevChild(forward)

    def _show_setup(self) -> None:
        controls = self._explorer.controls
        self.setup.setVisible(controls is None or bool(set(controls) - {"tools"}))

    def _share_out(self) -> None:
        if self._scale != theme.current().scale:
            self._scale = theme.current().scale
            side = round(_SIDE_WIDTH * self._scale)
            self.setup.setMinimumWidth(round(0.92 * side))
            # Enlarged text needs the room on the right more than the settings do.
            enlarged = [self.setup.minimumWidth(), 5650, 4350]
            self._columns.setSizes(enlarged if self._scale > 1 else [side, 6000, 4000])
            self._right.setSizes([4000, 6000])


def _tab_stops(panel: QWidget) -> list[QWidget]:
    """The panel's controls in reading order."""

    def place(control: QWidget) -> tuple[int, int]:
        middle = control.mapTo(panel, control.rect().center())
        return middle.y(), middle.x()

    controls = [
        each
        for each in panel.findChildren(QWidget)
        if each.isVisible() and each.focusPolicy() & Qt.FocusPolicy.TabFocus and each.focusProxy() is None
    ]
    rows: list[list[QWidget]] = []
    for control in sorted(controls, key=place):
        if not rows or place(control)[0] - place(rows[-1][0])[0] > rows[-1][0].height() / 2:
            rows.append([])
        rows[-1].append(control)
    return [control for row in rows for control in sorted(row, key=lambda each: place(each)[1])]


def _splitter(orientation: Qt.Orientation, *parts: tuple[QWidget, int]) -> QSplitter:
    splitter = QSplitter(orientation, handleWidth=6, childrenCollapsible=False)
    for index, (widget, share) in enumerate(parts):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, min(share, 1))
    return splitter
