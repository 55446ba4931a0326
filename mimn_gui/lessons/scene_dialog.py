"""Asks a teacher for a scene's caption, and for the controls that it should offer."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QPlainTextEdit, QWidget

from mimn_engine.data.generators import GENERATORS
from mimn_engine.methods import find_method
from mimn_engine.parameters import parameters_of
from mimn_gui.kit import theme
from mimn_gui.kit.widgets import STRETCH, button, column, label, named, row
from mimn_gui.lessons.scene import Scene


class SceneDialog(QDialog):
    def __init__(self, scene: Scene, number: int, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Add scene {number}")
        self.caption = named(QPlainTextEdit(tabChangesFocus=True), "Caption")
        self.offered = named(QListWidget(), "Controls to offer")
        self.offered.setSpacing(2)
        titles = {"tools": "Drawing tools", "method": "Method"}
        offers = [("Model", find_method(scene.model.method).parameters, scene.model.settings)]
        source = scene.data.source
        if source is not None and source.is_generated:
            generator = GENERATORS[source.location]
            own = {name: each for name, each in generator.parameters.items() if name != "random_state"}
            offers.append(("Data", own, generator.defaults | source.options))
        offers.append(("Data", parameters_of(type(scene.data)), {}))
        for advanced in (False, True):  # the settings that a class would try come first
            for side, parameters, settings in offers:
                titles |= {
                    name: f"{side}: {each.label}"
                    for name, each in parameters.items()
                    if each.advanced == advanced and each.applies(settings) and name not in titles
                }
        for name, title in titles.items():
            item = QListWidgetItem(title, self.offered)
            item.setData(Qt.ItemDataRole.UserRole, name)
            item.setCheckState(Qt.CheckState.Unchecked)
        self.add = button("Add Scene", "Add the window as it stands to your lesson", self.accept, "primary")
        buttons = row(STRETCH, button("Cancel", "Add nothing", self.reject), self.add)
        layout = column(
            label("Caption", "strong"),
            self.caption,
            label("Controls to offer", "strong"),
            self.offered,
            buttons,
            margin=12,
            grow=3,
        )
        self.caption.setMaximumHeight(5 * self.fontMetrics().height())
        self.setLayout(layout)
        self.resize(round(440 * theme.current().scale), round(480 * theme.current().scale))

    @property
    def controls(self) -> tuple[str, ...]:
        items = map(self.offered.item, range(self.offered.count()))
        return tuple(
            item.data(Qt.ItemDataRole.UserRole)
            for item in items
            if item.checkState() == Qt.CheckState.Checked
        )
