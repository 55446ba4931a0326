"""All of the Explore tab's state, for handing to its widgets."""

from PySide6.QtCore import QObject, Signal

from mimn_gui.explore.state.asking import Asking
from mimn_gui.explore.state.data_state import DataState
from mimn_gui.explore.state.distances import Distances
from mimn_gui.explore.state.drawing import Drawing
from mimn_gui.explore.state.layouts import Layouts
from mimn_gui.explore.state.lone_column import LoneColumn
from mimn_gui.explore.state.look import BRUSHES
from mimn_gui.explore.state.look_state import LookState
from mimn_gui.explore.state.marking import Marking
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.panes import Panes
from mimn_gui.explore.state.pins import Pins
from mimn_gui.explore.state.spotlight import Spotlight
from mimn_gui.explore.state.sweep_state import Sweep
from mimn_gui.explore.state.terrain import Terrain


class Explorer(QObject):
    failed = Signal(str)  # something that the user can mend
    controls_changed = Signal()  # or the spotlight
    distances_changed = Signal()  # of any model

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.data = DataState(self)
        self.look = LookState(self.data)
        self.panes = panes = Panes(self.data, self.look)
        self.playback = panes.playback
        self.pins, self.drawing, self.layouts = Pins(panes), Drawing(panes), Layouts(panes)
        self.sweep, self.marking = Sweep(panes), Marking(panes)
        self.asking = Asking(panes, self.marking)
        self.terrain, self.lone_column = Terrain(panes, self.pins), LoneColumn(panes)
        self.distances_of: dict[ModelState, Distances] = {}
        self._add_distances(self.model)
        panes.made.connect(self._add_distances)
        panes.changed.connect(self._drop_distances)
        self.controls: tuple[str, ...] | None = None  # the only ones on offer, or None for all
        self.methods: tuple[str, ...] = ()  # likewise, but none stands for all
        self.spotlight = Spotlight()
        self.has_sealed_bags = False  # its own scores are then all of training bags, and are not shown
        for source in (
            self.data,
            panes,
            self.drawing,
            self.pins.runner,
            self.sweep.runner,
            self.layouts.runner,
        ):
            source.failed.connect(self.failed)
        self.marking.failed.connect(self.failed)
        self.look.changed.connect(self._put_down_hidden_tools)
        # A scene's sweep is its picture, and follows the scene's controls unasked.
        self.data.adjusted.connect(lambda: None if self.controls is None else self.sweep.start())

    @property
    def models(self) -> list[ModelState]:
        return self.panes.models

    @property
    def model(self) -> ModelState:
        """The chosen one. It changes, so only a view that is built for one model may hold on to it."""
        return self.panes.chosen

    @property
    def distances(self) -> Distances:
        return self.distances_of[self.model]

    @property
    def settled(self) -> bool:
        on_request = (self.layouts, self.terrain, self.asking, self.lone_column, *self.distances_of.values())
        behind = any(each.behind for each in on_request)
        return all(model.settled for model in self.models) and not (behind or self.sweep.runner.busy)

    @property
    def offers_marks(self) -> bool:
        """A lesson's scene may keep them from the student, and some data can take none."""
        return self.offers("marks") and not self.data.current.why_not_markable

    def offers(self, control: str) -> bool:
        return self.controls is None or control in self.controls

    @property
    def offers_model(self) -> bool:
        """Whether the user may change anything of any model."""
        return any(self.offers(name) for model in self.models for name in ("method", *model.choice.settings))

    def offers_tool(self, tool: str) -> bool:
        """A scene offers all the drawing tools as "tools", or single ones by their names."""
        if tool in BRUSHES:
            return self.offers("marks")
        is_tried_on_the_landscape = tool == "line" and self.look.current.details == "landscape"
        return (
            tool in ("select", "lasso")
            or is_tried_on_the_landscape
            or self.offers("tools")
            or self.offers(tool)
        )

    @property
    def may_edit_bags(self) -> bool:
        return any(map(self.offers_tool, ("positive", "negative", "paint", "move", "erase", "flip")))

    @property
    def can_undo(self) -> bool:
        return (self.marking.can_undo and self.offers("marks")) or (
            self.drawing.can_undo and self.may_edit_bags
        )

    @property
    def can_redo(self) -> bool:
        return (self.marking.can_redo and self.offers("marks")) or (
            self.drawing.can_redo and self.may_edit_bags
        )

    def undo(self) -> None:
        """Every edit gives other bags, so the marks made on those on show are newer than the last edit."""
        self.marking.undo() if self.marking.can_undo and self.offers("marks") else self.drawing.undo()

    def redo(self) -> None:
        self.marking.redo() if self.marking.can_redo and self.offers("marks") else self.drawing.redo()

    def offer_controls(
        self,
        controls: tuple[str, ...] | None,
        spotlight: Spotlight | None = None,
        methods: tuple[str, ...] = (),
        has_sealed_bags: bool = False,
    ) -> None:
        self.controls, self.spotlight = controls, spotlight or Spotlight()
        self.methods, self.has_sealed_bags = methods, has_sealed_bags
        self._put_down_hidden_tools()
        self.controls_changed.emit()

    def report_failure(self, message: str) -> None:
        self.failed.emit(message)

    def stop(self) -> None:
        self.data.stop()
        self.asking.stop()
        self.layouts.stop()
        self.terrain.stop()
        self.sweep.runner.cancel()
        for model in self.models:
            model.stop()
        self.playback.pause()

    def reset(self) -> None:
        self.asking.stop()
        self.data.stop()
        for model in self.models:
            model.forget_run()
        self.playback.pause()
        self.data.restore_original()

    def _put_down_hidden_tools(self) -> None:
        """A tool that has no button must not act on a click."""
        look = self.look.current
        tool = look.tool if self.offers_tool(look.tool) else "select"
        if (tool, marking := look.marking and self.offers("marks")) != (look.tool, look.marking):
            self.look.change(tool=tool, marking=marking)

    def _add_distances(self, model: ModelState) -> None:
        self.distances_of[model] = distances = Distances(model)
        distances.changed.connect(self.distances_changed)
        distances.link_runner.failed.connect(self.failed)

    def _drop_distances(self) -> None:
        for model, distances in self.distances_of.items():
            if model not in self.models:
                distances.forget()
