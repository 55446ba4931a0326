"""Asks a teacher for a scene's caption, and for the controls that it should offer."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QPlainTextEdit, QWidget

from mimn_engine.data.generators import GENERATORS
from mimn_engine.methods import find_method
from mimn_gui.state.scene import Scene
from mimn_gui.widgets import STRETCH, button, column, label, named, row


class SceneDialog(QDialog):
    def __init__(self, scene: Scene, number: int, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Add scene {number}")
        self.caption = named(QPlainTextEdit(tabChangesFocus=True), "Caption")
        self.offered = named(QListWidget(), "Controls to offer")
        titles = {"tools": "Drawing tools", "method": "Method"}
        owners = [(find_method(scene.model.method), scene.model.settings, "Model")]
        source = scene.data.source
        if source is not None and source.is_generated:
            generator = GENERATORS[source.location]
            owners.append((generator, generator.defaults | source.options, "Data"))  # type: ignore[arg-type]
        for owner, settings, side in owners:
            titles |= {
                name: f"{side}: {each.label}"
                for name, each in owner.parameters.items()
                if each.applies(settings) and name not in titles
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
        self.resize(440, 440)

    @property
    def controls(self) -> tuple[str, ...]:
        items = map(self.offered.item, range(self.offered.count()))
        return tuple(
            item.data(Qt.ItemDataRole.UserRole)
            for item in items
            if item.checkState() == Qt.CheckState.Checked
        )
