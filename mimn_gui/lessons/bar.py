"""The caption of the lesson's scene and its goal, with the way to the next."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QToolButton

from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.widgets import Line, button, column, describe, framed, label, row, tool_button
from mimn_gui.lessons.caption_view import CaptionView
from mimn_gui.lessons.goal_box import GoalBox
from mimn_gui.lessons.results import Results
from mimn_gui.lessons.scene_list import SceneList
from mimn_gui.lessons.staging import fixed_settings
from mimn_gui.lessons.state import Lessons


class ScenePanel(QFrame):
    """The parts that the bar across the window and the column on the stage share. Each lays them out."""

    def __init__(
        self, lessons: Lessons, explorer: Explorer, results: Results, caption: CaptionView, is_narrow: bool
    ) -> None:
        super().__init__()
        self.setProperty("role", "info")
        self._lessons, self._explorer, self.caption = lessons, explorer, caption
        self.title = label(role="section", wrap=True) if is_narrow else Line(role="section")
        self._separator = "\n" if is_narrow else "  ·  "
        self.problem, self.settings = label(role="error", wrap=True), label(role="muted", wrap=True)
        self.back = button("Back", "The previous scene (Page Up or ←)", lambda: lessons.turn(-1))
        self.next = button("Next", "", lambda: lessons.turn(1))
        self.scenes = tool_button("Scenes", "Go to any scene (G)", lambda: None, "flat")
        self.scenes.setMenu(SceneList(lessons, results, self))
        self.scenes.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.reveal_settings = tool_button(
            "Settings",
            "Show or hide the settings that the scene rests on (Shift+S)",
            lessons.toggle_settings,
            "flat",
        )
        self.reveal_settings.setCheckable(True)
        self.goal_box = GoalBox(lessons, explorer, results, wrap=is_narrow)
        self.goal, self.standing = self.goal_box.goal, self.goal_box.standing
        Follower(
            self,
            self._show_settings,
            lessons.changed,
            explorer.controls_changed,
            explorer.panes.choice_changed,
            explorer.panes.busy_changed,
            explorer.data.choice_changed,
        )
        Follower(self, self.goal_box.draw, *self.goal_box.signals)

    def show_scene(self) -> None:
        lessons = self._lessons
        self.title.setText(self._separator.join(lessons.heading))
        self.problem.setText(lessons.problem)
        self.problem.setVisible(bool(lessons.problem))
        self.back.setEnabled(lessons.can_turn(-1))
        self.next.setEnabled(lessons.can_turn(1))
        following = lessons.neighbour(1)
        leads_to = "The next scene" if following is None else lessons.course[following]["title"]
        describe(self.next, "Next" if following is None else "Next Lesson", f"{leads_to} (Page Down or →)")

    def _show_settings(self) -> None:
        explorer, lessons = self._explorer, self._lessons
        has_hidden = explorer.controls is not None and lessons.has_picture
        self.reveal_settings.setEnabled(has_hidden)
        self.reveal_settings.setChecked(lessons.shows_settings)
        self.settings.setVisible(has_hidden and lessons.shows_settings)
        if explorer.controls is not None:
            models = [model.choice for model in explorer.models if model.run or model.busy]
            data, chosen = explorer.data.choice, explorer.model.choice
            self.settings.setText(fixed_settings(data, models, chosen, explorer.controls))


class LessonBar(ScenePanel):
    def __init__(self, lessons: Lessons, explorer: Explorer, results: Results) -> None:
        super().__init__(lessons, explorer, results, CaptionView(), is_narrow=False)
        leave = tool_button("✕", "Leave the lesson, and get all the controls back", lessons.leave, "flat")
        words = column(self.title, self.caption, self.problem, spacing=1)
        self._buttons = framed(
            column(row(self.back, self.next), row(self.scenes, self.reveal_settings), spacing=0)
        )
        upper = row(words, self.goal_box, self._buttons, leave, grow=0)
        upper.setAlignment(self.goal_box, Qt.AlignmentFlag.AlignVCenter)
        upper.setAlignment(leave, Qt.AlignmentFlag.AlignTop)
        self.setLayout(column(upper, self.settings, margin=7, spacing=1))
        # Between a scene's loading and its showing, there is an instant that looks like a failure.
        lessons.changed.connect(self.draw, Qt.ConnectionType.QueuedConnection)
        self.hide()

    def draw(self) -> None:
        lessons, scene = self._lessons, self._lessons.scene
        self.setVisible(scene is not None and not self._explorer.spotlight)
        if scene is not None:
            self.show_scene()
            self.caption.show_caption(scene.caption, 0.13 if lessons.editing else 0.25)
            self.next.setText(self.next.accessibleName())
            for part in (self.title, self._buttons):  # the editor has its own
                part.setVisible(not lessons.editing)
