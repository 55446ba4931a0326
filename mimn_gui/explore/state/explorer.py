"""All of the Explore tab's state, for handing to its widgets."""

from PySide6.QtCore import QObject

from mimn_gui.explore.state.distances import Distances
from mimn_gui.explore.state.drawing import Drawing
from mimn_gui.explore.state.pins import Pins
from mimn_gui.explore.state.session import Session
from mimn_gui.lessons.state import Lessons


class Explorer(QObject):
    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.session = Session(self)
        self.pins = Pins(self.session)
        self.drawing = Drawing(self.session)
        self.distances = Distances(self)
        self.lessons = Lessons(self.session, self.pins)
        self.session.data_changed.connect(self.distances.clear)
        for runner in (self.pins.runner, self.distances.link_runner):
            runner.failed.connect(self.session.report_failure)
