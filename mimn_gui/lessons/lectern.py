"""The column beside a scene's subject in Present: its caption, its goal and its own controls."""

from collections.abc import Iterable

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QToolButton

from mimn_gui.explore.panels.setup import SetupPanel
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.kit import theme
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.widgets import STRETCH, Progress, column, row, tool_button
from mimn_gui.lessons.bar import ScenePanel
from mimn_gui.lessons.caption_view import FillingCaption
from mimn_gui.lessons.results import Results
from mimn_gui.lessons.state import Lessons

_WIDTH = 238  # before the theme's scale
_MOST_FOR_CONTROLS = 0.45  # of its height; more of them scroll


@guarded
class Lectern(ScenePanel):
    def __init__(
        self, lessons: Lessons, explorer: Explorer, results: Results, commands: Iterable[QAction]
    ) -> None:
        """`commands` go in a menu, since the window's own are hidden."""
        super().__init__(lessons, explorer, results, FillingCaption(), is_narrow=True)
        self.setup, self.progress = SetupPanel(explorer), Progress()
        self._form = self.setup.widget()
        self.back.setText("‹")
        self.next.setText("›")
        self.more = tool_button("⋯", "Speaker notes, the whole window, and more", lambda: None, "flat")
        self.more.setMenu(menu := QMenu(self))
        self.more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        menu.addActions(list(commands))
        buttons = row(self.back, self.next, STRETCH, self.scenes, self.reveal_settings, self.more, spacing=3)
        parts = (self.problem, self.settings, self.goal_box, self.setup, self.progress, buttons)
        self.setLayout(column(self.title, self.caption, *parts, margin=12, spacing=8, grow=1))
        policy = self.progress.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.progress.setSizePolicy(policy)
        self.installEventFilter(self)
        self.setup.viewport().installEventFilter(self)
        explorer.panes.progress.connect(lambda share, _: self.progress.show_share(share))
        Follower(self, self.draw, lessons.changed, explorer.controls_changed)
        Follower(self, self._show_progress, explorer.panes.busy_changed, explorer.sweep.changed)

    def draw(self) -> None:
        lessons = self._lessons
        self.setFixedWidth(round(_WIDTH * theme.current().scale))
        if lessons.scene is not None:
            self.show_scene()
            self.caption.show_caption(lessons.scene.caption, 1)
            self.setup.setVisible(self.setup.has_controls and lessons.has_picture)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The controls take the height that they need, and the caption has the rest."""
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize) and self._form is not None:
            wanted = max(self._form.heightForWidth(self.setup.width()), self._form.minimumSizeHint().height())
            self.setup.setFixedHeight(min(wanted, round(_MOST_FOR_CONTROLS * self.height())))
        return False

    def _show_progress(self) -> None:
        working = any(model.busy and not model.is_refitting for model in self._explorer.models)
        self.progress.setVisible(working and self._lessons.has_picture)
