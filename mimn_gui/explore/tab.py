"""The Explore tab: its panels and views, laid out."""

from itertools import chain, pairwise
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QBoxLayout, QLayout, QSplitter, QWidget

from mimn_gui.explore.panels.details import Details
from mimn_gui.explore.panels.setup import SetupPanel
from mimn_gui.explore.panels.stage import Stage
from mimn_gui.explore.panels.transport import Transport
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.look import DIAGRAMS, NO_DETAILS
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.curves import Curves
from mimn_gui.kit import theme
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.widgets import column, framed

if TYPE_CHECKING:
    from mimn_gui.explore.panels.diagrams import Diagrams
    from mimn_gui.explore.views.sweep_plot import SweepPanel

_SIDE_WIDTH = 266


@guarded
class ExploreTab(QWidget):
    def __init__(self, explorer: Explorer, caption_bar: QWidget) -> None:
        """`caption_bar` goes across the top."""
        super().__init__()
        self._explorer, self._caption_bar = explorer, caption_bar
        self.setup, self.stage, self.transport = SetupPanel(explorer), Stage(explorer), Transport(explorer)
        self._sides: dict[ModelState, tuple[Curves, Details]] = {}
        self._diagrams: dict[ModelState, Diagrams] = {}
        self._upper, self._lower, self._beside = (framed(column()) for _ in range(3))
        self.sweep: SweepPanel | None = None  # it takes the place of the curves
        self._right = _splitter(Qt.Orientation.Vertical, (self._upper, 2), (self._lower, 3))
        self._columns = _splitter(
            Qt.Orientation.Horizontal, (self.setup, 0), (self.stage, 3), (self._beside, 3), (self._right, 2)
        )
        self._banner_place = column()
        layout = column(self._caption_bar, self._banner_place, self._columns, self.transport, grow=2)
        layout.setContentsMargins(8, 6, 8, 8)
        self.setLayout(layout)
        self._shared: object = None
        self._cover: QWidget | None = None
        self._beside.hide()
        self._presenting = self._trained = False
        self._share_out()
        theme.changes.changed.connect(self._share_out)
        Follower(self, self._show_setup, explorer.controls_changed, explorer.panes.shown_changed)
        self._follower = Follower(
            self,
            self._show_sides,
            explorer.panes.shown_changed,
            explorer.pins.changed,
            explorer.sweep.changed,
            explorer.panes.busy_changed,
            explorer.controls_changed,
        )

    @property
    def curves(self) -> Curves:
        return self._side_panels()[0]

    @property
    def details(self) -> Details:
        return self._side_panels()[1]

    @property
    def diagrams(self) -> "Diagrams":
        from mimn_gui.explore.panels.diagrams import Diagrams  # not needed for the first paint

        if (model := self._explorer.model) not in self._diagrams:
            self._diagrams[model] = Diagrams(self._explorer, model)
            cast(QLayout, self._beside.layout()).addWidget(self._diagrams[model])
        return self._diagrams[model]

    def set_presenting(self, presenting: bool) -> None:
        self._presenting = presenting
        self._show_sides()

    def cover_with(self, cover: QWidget | None) -> None:
        """Show this under the caption, in place of all else. None takes it away."""
        if cover is self._cover:
            return
        if self._cover is not None:
            self._cover.hide()
        self._cover = cover
        self._columns.setVisible(cover is None)
        self._show_setup()
        if cover is not None:
            cast(QBoxLayout, self.layout()).addWidget(cover, 1)
            cover.show()

    def _with_content(self) -> tuple[bool, bool]:
        """Whether the curves and the details have content. In Present, an empty one gives up its room."""
        explorer, model = self._explorer, self._explorer.model
        if not self._presenting and explorer.controls is None:
            return True, True
        shown, method = model.shown, model.choice.abilities
        if not (shown.stale and model.busy):  # or they would come and go at every refit
            self._trained = shown.run is not None
        needs = {"bag": method.labels_instances, "weights": method.labels_instances, "scores": True}
        details = shown.look.details not in needs or (self._trained and needs[shown.look.details])
        summary = shown.frame is not None and bool(shown.frame.model.remarks())
        return self._trained and (method.has_loss_curve or (summary and details)), details

    def _wanted_parts(self) -> tuple[bool, bool, bool, bool, bool]:
        """Whether to show the view, the curves, the sweep, the details and a diagram."""
        explorer, details = self._explorer, self._explorer.look.current.details
        lights, has_diagram = explorer.spotlight.lights, details in DIAGRAMS
        unfolded, sweeping = details != NO_DETAILS and not has_diagram, explorer.sweep.choice is not None
        if not explorer.spotlight:
            curves, lower = (unfolded and each for each in self._with_content())
            return True, curves or bool(explorer.pins.pins and not has_diagram), sweeping, lower, has_diagram
        lower = unfolded and (lights("details") or (details == "weights" and lights("bins")))
        beside = (
            lights("loss", "accuracy"),
            sweeping and lights("sweep"),
            lower,
            has_diagram and lights("details"),
        )
        return lights("view") or not any(beside), *beside

    def _side_panels(self) -> tuple[Curves, Details]:
        """The chosen model's."""
        explorer, model = self._explorer, self._explorer.model
        if model not in self._sides:
            self._sides[model] = (Curves(explorer, model), Details(explorer, model))
            for box, panel in zip((self._upper, self._lower), self._sides[model], strict=True):
                cast(QLayout, box.layout()).addWidget(panel)
        return self._sides[model]

    def _show_sides(self) -> None:
        explorer = self._explorer
        has_view, curves, sweeping, lower, has_diagram = self._wanted_parts()
        drawn, upper = self.diagrams if has_diagram else None, curves or sweeping
        for diagrams in sorted(self._diagrams.values(), key=lambda each: each is drawn):
            diagrams.setVisible(diagrams is drawn)
        if sweeping and self.sweep is None:
            from mimn_gui.explore.views.sweep_plot import SweepPanel  # not needed for the first paint

            self.sweep = SweepPanel(explorer)
            cast(QLayout, self._upper.layout()).addWidget(self.sweep)
            self.sweep.hide()
            self._follower.invalidate()  # making room for it takes a turn of its own
            return
        wanted = [self.sweep if sweeping else upper and self.curves, lower and self.details]
        for panel in sorted(
            filter(None, chain(*self._sides.values(), [self.sweep])), key=wanted.__contains__
        ):
            panel.setVisible(panel in wanted)
        boxes: dict[QWidget, bool] = {
            self.stage: has_view,
            self._upper: upper,
            self._lower: lower,
            self._right: upper or lower,
            self._beside: bool(drawn),
        }
        for box in sorted(boxes, key=boxes.__getitem__):  # those that go make room first
            box.setVisible(boxes[box])
        self._share_out()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Qt tabs in order of creation, and most controls are only made when first shown."""
        # The first control keeps its place, so Tab still comes in and goes out at the ends.
        stops: list[QWidget] = [*self._caption_bar.findChildren(QAbstractButton)[:1]]
        for panel in (
            self._caption_bar,
            self.setup,
            self.stage,
            self._beside,
            self._upper,
            self._lower,
            self.transport,
        ):
            stops += [each for each in _tab_stops(panel) if each not in stops[:1]]
        for first, second in pairwise(stops):
            QWidget.setTabOrder(first, second)
        return super().focusNextPrevChild(forward)

    def _show_setup(self) -> None:
        explorer, spotlight = self._explorer, self._explorer.spotlight
        self.setup.setVisible(self.setup.has_controls and not spotlight)
        # Several panes have their scores in their headings.
        has_scores = not (explorer.panes.several or explorer.has_sealed_bags)
        needs_it = [bool(each.run) and (each.shown.stale or has_scores) for each in explorer.models]
        has_transport = not spotlight or spotlight.has_playback or any(needs_it)
        self.transport.setVisible(has_transport and self._cover is None)
        # A message must be seen on a stage that has no view, too.
        place = self._banner_place if spotlight else self.stage.banner_place
        if place.indexOf(self.stage.banner) < 0:
            place.addWidget(self.stage.banner)

    def _share_out(self) -> None:
        """Share the width among the columns, also when a diagram comes or goes and so upsets their shares."""
        scale = theme.current().scale
        if self._shared != (
            shared := (scale, self._beside.isHidden(), spotlight := self._explorer.spotlight)
        ):
            self._shared = shared
            side = round(_SIDE_WIDTH * scale)
            self.setup.setMinimumWidth(round(0.98 * side))
            # Text that is large for the screen needs the room on the right more than the settings do.
            tight = [self.setup.minimumWidth(), 5250, 7500, 4750]
            sizes = [0, 4300, 5700, 4300] if spotlight else tight if scale != 1 else [side, 6000, 7500, 4000]
            self._columns.setSizes(sizes)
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
