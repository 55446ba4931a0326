"""All of the Explore tab's state, for handing to its widgets."""

from PySide6.QtCore import QObject, Signal

from mimn_gui.explore.state.data_state import DataState
from mimn_gui.explore.state.distances import Distances
from mimn_gui.explore.state.drawing import Drawing
from mimn_gui.explore.state.look_state import LookState
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.pins import Pins
from mimn_gui.explore.state.tsne_layout import TsneLayout


class Explorer(QObject):
    failed = Signal(str)  # something that the user can mend
    controls_changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.data = DataState(self)
        self.look = LookState(self.data)
        self.models: list[ModelState] = []
        self.model = self.add_model()  # the one that the panels and the menus act on
        self.pins, self.drawing, self.distances = Pins(self.model), Drawing(self.model), Distances(self.model)
        self.tsne = TsneLayout(self.model)
        self.controls: tuple[str, ...] | None = None  # the only ones on offer, or None for all
        for source in (
            self.data,
            self.drawing,
            self.pins.runner,
            self.distances.link_runner,
            self.tsne.runner,
        ):
            source.failed.connect(self.failed)

    @property
    def settled(self) -> bool:
        return all(model.settled for model in self.models) and not (self.distances.behind or self.tsne.behind)

    def add_model(self) -> ModelState:
        self.models.append(model := ModelState(self.data, self.look))
        model.failed.connect(self.failed)
        return model

    def offer_controls(self, controls: tuple[str, ...] | None) -> None:
        self.controls = controls
        self.controls_changed.emit()

    def report_failure(self, message: str) -> None:
        self.failed.emit(message)

    def stop(self) -> None:
        self.data.stop()
        self.tsne.stop()
        for model in self.models:
            model.stop()

    def reset(self) -> None:
        self.data.stop()
        for model in self.models:
            model.forget_run()
        self.data.restore_original()
