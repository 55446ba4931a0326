"""The tabs of details about the selected bag and the model."""

from functools import partial
from pkgutil import resolve_name

from PySide6.QtWidgets import QFrame, QMenu, QStackedWidget, QTabBar, QToolButton, QWidget

from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.look import DETAILS
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.widgets import column, framed, named, row, tool_button

_FOLDED = ("instances", "nearest")  # under More, unless they are open


class Details(QFrame):
    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._explorer, self._look = explorer, explorer.look
        # By name, so that the first paint imports only its own.
        self._recipes: dict[str, tuple[str, list[object]]] = {
            "bag": ("inspector:Inspector", [explorer, model]),
            "weights": ("weights:Weights", [explorer, model]),
            "bags": ("tables:BagList", [model]),
            "instances": ("instance_list:InstanceList", [model]),
            "scores": ("scores:ScoreTables", [explorer, model]),
            "nearest": ("tables:NearestBags", [model, explorer.distances_of[model]]),
        }
        self.pages: dict[str, QWidget] = {}  # each is built when first shown
        self.tabs, self._stack = (
            named(QTabBar(drawBase=False, expanding=True), "Details"),
            QStackedWidget(),
        )
        self.tabs.setProperty("role", "tight")
        for title in DETAILS.values():
            self.tabs.addTab(title)
        self.tabs.currentChanged.connect(lambda index: explorer.look.change(details=list(DETAILS)[index]))
        self.more = tool_button("More ▾", "The list of instances, and the nearest bags", lambda: None, "flat")
        self.more.setMenu(menu := QMenu(self))
        self.more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        for name in _FOLDED:
            menu.addAction(DETAILS[name], partial(explorer.look.change, details=name))
        self._header = framed(row(self.tabs, self.more, spacing=2, grow=0))
        layout = column(self._header, self._stack, spacing=4, grow=1)
        layout.setContentsMargins(8, 2, 8, 6)
        self.setLayout(layout)
        Follower(self, self.draw, model.shown_changed, explorer.controls_changed)

    def draw(self) -> None:
        name = self._look.current.details
        name = name if name in DETAILS else "bag"
        if name not in self.pages:
            kind, arguments = self._recipes[name]
            self.pages[name] = resolve_name(f"mimn_gui.explore.views.{kind}")(*arguments)
            self._stack.addWidget(self.pages[name])
        self._header.setVisible(not self._explorer.spotlight)
        self.tabs.blockSignals(True)
        for each in _FOLDED:
            if self.tabs.isTabVisible(place := list(DETAILS).index(each)) != (each == name):
                self.tabs.setTabVisible(place, each == name)
        self.tabs.setCurrentIndex(list(DETAILS).index(name))
        self.tabs.blockSignals(False)
        self._stack.setCurrentWidget(self.pages[name])
