"""The window's two tabs, and the commands that join one feature to another."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QAction, QIcon, QScreen
from PySide6.QtWidgets import QLayout, QMainWindow, QStackedWidget, QTabBar

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.memory import in_gigabytes
from mimn_engine.data.store import clear_stores, store_folder, stored_bytes
from mimn_engine.errors import MimnError
from mimn_engine.saving.trained_model import MODEL_SUFFIX
from mimn_gui.explore.exporting import Exporting
from mimn_gui.explore.mark_files import MarkFiles
from mimn_gui.explore.opening import Opening
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.marks import Marks
from mimn_gui.explore.tab import ExploreTab
from mimn_gui.kit import preferences, prompts, theme
from mimn_gui.kit.assets import asset
from mimn_gui.kit.follow import due_in
from mimn_gui.kit.prompts import open_dialog
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.widgets import Banner, Line, button, column, framed, named, row
from mimn_gui.kit.writer import Writer
from mimn_gui.lessons.authoring import Authoring
from mimn_gui.lessons.bar import LessonBar, ScenePanel
from mimn_gui.lessons.clicker import Clicker
from mimn_gui.lessons.download_notice import DownloadNotice
from mimn_gui.lessons.lesson import LESSON_SUFFIX
from mimn_gui.lessons.name_notice import NameNotice
from mimn_gui.lessons.results import Results
from mimn_gui.lessons.state import Lessons
from mimn_gui.workspace.comparing import Comparing
from mimn_gui.workspace.file import WORKSPACE_SUFFIX
from mimn_gui.workspace.recovery import Recovery
from mimn_gui.workspace.saving import Saving

if TYPE_CHECKING:
    from mimn_gui.lessons.editor import Editor
    from mimn_gui.lessons.lectern import Lectern
    from mimn_gui.lessons.notes_window import NotesWindow

SMALLEST = (1280, 660)
_LEAST_SCALE = 0.8
_PRESENTING_SCALE = 1.2  # on the smallest screen; other screens show the same layout, to scale
_STAGE_SCALE = 1.6  # likewise: no text is then below a fortieth of a wide screen's height


def scale_on(screen: QScreen, presenting: bool, on_stage: bool = False) -> float:
    """The scale of text and markers. It is below 1 only where the screen has too little room."""
    size = screen.size()
    filling = min(size.width() / SMALLEST[0], size.height() / SMALLEST[1])
    least = min(1, max(_LEAST_SCALE, 1 / screen.devicePixelRatio()))
    enlarged = (_STAGE_SCALE if on_stage else _PRESENTING_SCALE) * filling
    return max(least, enlarged if presenting else min(1, filling))


class Workbench(QMainWindow):
    mode_changed = Signal()  # the tab, or presenting

    def __init__(self) -> None:
        super().__init__()
        self.explorer = Explorer(self)
        self.lessons = Lessons(self.explorer)
        self.results = Results(self.lessons, self.explorer)
        self.lesson_bar = LessonBar(self.lessons, self.explorer, self.results)
        self.explore = ExploreTab(self.explorer, self.lesson_bar)
        self.banner = self.explore.stage.banner
        self.writer = Writer(self)
        self.opening = Opening(self.explorer, self.banner, self)
        comparing = Comparing(lambda: self._compare, self.compare_tab)
        self.authoring = Authoring(self.lessons, self.explorer, self.banner, self.writer, self)
        self.results.watch(self.explore)
        self._on_stage = False
        self.stage_commands: list[QAction] = []  # for the menu on the stage; `Menus` fills these two
        self.clicker_commands: list[QAction] = []
        self._editor: Editor | None = None
        self.saving = Saving(
            self.explorer, self.lessons, self.results, comparing, self.banner, self.writer, self
        )
        self.recovery_banner = Banner()  # above both tabs, where no data's notices replace it
        self.recovery = Recovery(self.saving, self.recovery_banner)
        self.exporting = Exporting(self.explorer, self.writer, self)
        self.mark_files = MarkFiles(self.explorer, self.writer, self)
        self._clearing = Runner(self)
        self.presenting = False
        self._compare: Any = None
        self._compared: tuple[Dataset, Marks, Dataset] | None = None
        self._state_before = self.windowState()
        self._build_frame()
        self._connect()
        self._set_title()
        self.setWindowIcon(QIcon(str(asset("icon.svg"))))
        self.resize(*SMALLEST)
        self.explore.transport.play.setFocus()

    def _build_frame(self) -> None:
        self.tabs = named(QTabBar(drawBase=False, expanding=False), "Explore or Compare")
        for title in ("Explore", "Compare"):
            self.tabs.addTab(title)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.explore)
        self.notice = Line(role="muted")
        self.notice.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._notice_timer = QTimer(self, singleShot=True, interval=6000)
        self.reveal_button = button(
            "Reveal True Labels", "Show or hide the true instance labels (R)", self.toggle_truth
        )
        self.reveal_button.hide()
        self.present_button = button(
            "Present", "Full screen, with large text and the true labels hidden (F5)", self.toggle_presenting
        )
        self.export_button = button(
            "Export", "Plots, an animation, predictions, the data or a script", lambda: None
        )
        top = row(self.tabs, self.notice, self.reveal_button, self.present_button, self.export_button, grow=1)
        top.setContentsMargins(8, 2, 8, 0)
        above_tabs = column(self.recovery_banner)
        above_tabs.setContentsMargins(8, 0, 8, 0)
        self._top, self._lectern_box, self._editor_box = framed(top), framed(row()), framed(row())
        for box in (self._lectern_box, self._editor_box):
            cast(QLayout, box.layout()).setContentsMargins(8, 6, 0, 8)
            box.hide()
        pages = row(self._editor_box, self._lectern_box, self._pages, spacing=0, grow=2)
        self.setCentralWidget(framed(column(self._top, above_tabs, pages, spacing=0, grow=2)))
        Clicker(self.lessons, self.explore, self._lectern_box)

    def _connect(self) -> None:
        self.tabs.currentChanged.connect(self._show_tab)
        self.explore.setup.data.open_requested.connect(self.ask_to_open)
        self.explore.setup.data.options_requested.connect(self.opening.read_again)
        self.explore.stage.lesson_requested.connect(
            lambda: self.saving.start_lesson(lambda: self.lessons.start_course(0))
        )
        self.explore.setup.model.tune_requested.connect(self.tune)
        for told in (
            self.writer.status_changed,
            self.explorer.marking.set_aside,
            self.explorer.drawing.marks_lost,
        ):
            told.connect(self._show_notice)
        self.writer.runner.failed.connect(self._write_failed)
        self._notice_timer.timeout.connect(self.notice.clear)
        self.lessons.changed.connect(self._show_editor)
        self.lessons.changed.connect(self._show_cover)
        self.mode_changed.connect(self._show_editor)
        self.explorer.controls_changed.connect(self._show_stage)
        self.tabs.currentChanged.connect(self._show_stage)
        self.saving.path_changed.connect(self._set_title)
        self.explorer.data.changed.connect(self._set_title)
        self.explorer.panes.shown_changed.connect(self._show_reveal_button)
        for signal in (self.explorer.data.loader.busy_changed, self.explorer.failed):
            signal.connect(self._show_explore)

    @property
    def exploring(self) -> bool:
        return self.tabs.currentIndex() == 0

    @property
    def settled(self) -> bool:
        """Nothing is loading, training, playing, being drawn or being written."""
        return self.explorer.settled and not (
            self.writer.busy
            or self.exporting.recorder.busy
            or any(each.busy for each in self.findChildren(Runner))
            or due_in(self)
        )

    def compare_tab(self) -> Any:
        if self._compare is None:
            from mimn_gui.compare.tab import CompareTab  # imports scikit-learn

            self._compare = CompareTab(self._pages)
            self._compare.explore_requested.connect(
                lambda case: self.saving.unless_model_unsaved(lambda: self.opening.show_fold(case))
            )
            self._pages.addWidget(self._compare)
        return self._compare

    def ask_to_open(self, kinds: str = "All files (*)") -> None:
        if path := prompts.file_to_open(self, "Open", kinds):
            self.open_path(path)

    def clear_cached_slides(self) -> None:
        """Delete the copies on disk of slides that did not fit in memory."""
        question = (
            f"Delete the {in_gigabytes(stored_bytes())} of cached slides in {store_folder()}? Your own files "
            "stay, and are copied again when you next open them. Slides that are open now free their space "
            "when the app closes, and must be opened again before they are tuned or compared on."
        )
        if prompts.ask(self, question, "Delete"):
            self._clearing.start(
                clear_stores, lambda _: self.banner.show_info("The cached slides are deleted.")
            )

    def open_path(self, path: str, options: dict[str, Any] | None = None) -> None:
        """Data, a model, a workspace, a lesson or an exported comparison."""
        saved = {
            MODEL_SUFFIX: lambda path: self.saving.unless_model_unsaved(
                lambda: self.opening.open_model(path)
            ),
            WORKSPACE_SUFFIX: self.saving.open_workspace,
            LESSON_SUFFIX: self.saving.open_lesson,
            ".json": self._open_comparison,
        }
        if opener := saved.get(Path(path).suffix.lower()):
            opener(path)
        else:
            self.opening.open_data(path, options)

    def _open_comparison(self, path: str) -> None:
        def proceed() -> None:
            self.compare_tab().add_files([path])
            self.tabs.setCurrentIndex(1)

        self.saving.unless_unsaved(proceed) if self.compare_tab().has_unsaved_results() else proceed()

    def tune(self) -> None:
        from mimn_gui.tuning.dialog import TuneDialog  # imports scikit-learn

        data, model = self.explorer.data.current, self.explorer.model.choice
        try:
            data.dataset.required_labels()
        except MimnError as error:
            self.explorer.report_failure(str(error))
            return
        marks = model.usable(self.explorer.data.marks)
        dialog = TuneDialog(
            marks.on(data.original).subset(data.parts["train"].bags), model.method, model.settings, self
        )

        def adopt() -> None:
            assert dialog.search is not None
            self.explorer.model.choose(model.tuned_by(dialog.search, dialog.best_settings))
            self.explorer.model.train()

        open_dialog(dialog, adopt)

    @property
    def editor(self) -> "Editor":
        from mimn_gui.lessons.editor import Editor  # not needed for the first paint

        if self._editor is None:
            self._editor = Editor(self.lessons, self.authoring, self.explorer)
            self._editor.hide()
            cast(QLayout, self._editor_box.layout()).addWidget(self._editor)
        return self._editor

    @cached_property
    def download_notice(self) -> DownloadNotice:
        return DownloadNotice(self.lessons, self.explorer)

    @cached_property
    def name_notice(self) -> NameNotice:
        return NameNotice(self.lessons)

    def _show_cover(self) -> None:
        if self.lessons.has_picture:
            self.explore.cover_with(None)
        else:
            self.explore.cover_with(self.download_notice if self.lessons.awaited else self.name_notice)

    @cached_property
    def lectern(self) -> "Lectern":
        from mimn_gui.lessons.lectern import Lectern  # not needed for the first paint

        lectern = Lectern(self.lessons, self.explorer, self.results, self.stage_commands)
        cast(QLayout, self._lectern_box.layout()).addWidget(lectern)
        return lectern

    @cached_property
    def notes(self) -> "NotesWindow":
        from mimn_gui.lessons.notes_window import NotesWindow  # not needed for the first paint

        return NotesWindow(self.lessons, self.clicker_commands, self)

    @property
    def scene_panel(self) -> ScenePanel:
        """That which has the caption."""
        return self.lectern if self._on_stage else self.lesson_bar

    def _show_stage(self) -> None:
        """The parts that go do so before the text grows, or they would stretch the window."""
        on_stage = bool(self.explorer.spotlight) and self.exploring
        if on_stage == self._on_stage:
            return
        self._on_stage = on_stage
        if on_stage:
            self._top.hide()
            self.lesson_bar.hide()
            self.lectern.show()
            for follower in due_in(self.explore):
                follower.catch_up()
        self._apply_scale()
        self._lectern_box.setVisible(on_stage)
        self._top.setVisible(not on_stage)

    def _apply_scale(self) -> None:
        theme.apply(theme.current().name, scale_on(self.screen(), self.presenting, self._on_stage))

    def _show_editor(self) -> None:
        if self.lessons.editing and self.presenting:  # enlarged, the editor would leave no room
            self.toggle_presenting()
        if self.lessons.editing or self._editor:
            self.editor.setVisible(is_wanted := self.lessons.editing and self.exploring)
            self._editor_box.setVisible(is_wanted)
            self.explore.stage.set_narrow(is_wanted)

    def resume_editing(self) -> None:
        def resume() -> None:
            self.lessons.start(self.lessons.draft, editing=True)

        self.saving.unless_model_unsaved(resume)

    def list_scenes(self) -> None:
        button = self.scene_panel.scenes
        button.menu().popup(button.mapToGlobal(button.rect().bottomLeft()))

    def nudge(self, by: int) -> None:
        """Move the scene's control, or without one its playback."""
        if not (self.lectern.setup if self._on_stage else self.explore.setup).nudge(by):
            self.explorer.panes.step(by)

    def hand_out(self) -> None:
        from mimn_gui.lessons.handout.dialog import HandoutDialog  # not needed for the first paint

        if self.lessons.may_move_on():
            dialog = HandoutDialog((self.lessons.current or self.lessons.draft).lesson, self.results, self)
            dialog.written.connect(self._show_notice)
            dialog.show()  # and not modal, since a long lesson takes a while

    def set_theme(self, name: str) -> None:
        preferences.remember("theme", name)
        theme.apply(name, theme.current().scale)

    def toggle_presenting(self) -> None:
        if self.lessons.editing and not self.presenting:
            self.authoring.finish()
            if self.lessons.editing:
                return
        self.presenting = not self.presenting
        self.lessons.present(self.presenting)
        self._apply_scale()
        if self.presenting:
            self._state_before = self.windowState()
        self.setWindowState(Qt.WindowState.WindowFullScreen if self.presenting else self._state_before)
        self.explore.set_presenting(self.presenting)
        self.menuBar().setVisible(not self.presenting)
        self.present_button.setText("End Presenting" if self.presenting else "Present")
        self.mode_changed.emit()

    def toggle_truth(self) -> None:
        hidden, colour = self.explorer.look.current.truth_hidden, self.explorer.look.current.colour
        if colour != "errors":  # which shows the truth in its own way
            colour = "truth" if hidden else "inferred" if colour == "truth" else colour
        self.explorer.look.change(truth_hidden=not hidden, colour=colour)

    def escape(self) -> None:
        """Stop whatever is under way; with nothing to stop, end presenting."""
        idle = self.settled and not self.explorer.asking.active
        self.explorer.stop()
        for distances in self.explorer.distances_of.values():
            distances.stop()
        self.exporting.recorder.stop()
        self.writer.stop()
        if self._compare is not None and not self.exploring:
            self._compare.state.cancel()
        if idle and self.presenting:
            self.toggle_presenting()

    def _show_tab(self, index: int) -> None:
        if index == 1:
            data, model = self.explorer.data.current, self.explorer.model.own_choice
            self.compare_tab().set_current(data.choice.seeded_source, self._compared_data(), model.as_entry())
        self._pages.setCurrentIndex(index)
        self.mode_changed.emit()

    def _compared_data(self) -> Dataset:
        """The data with its training bags' marks, which stays the same object while nothing changes."""
        dataset, marks = self.explorer.data.current.original, self.explorer.data.training_marks
        if self._compared is None or self._compared[:2] != (dataset, marks):
            self._compared = dataset, marks, marks.on(dataset)
        return self._compared[2]

    def _show_explore(self, cause: object) -> None:
        if cause:
            self.tabs.setCurrentIndex(0)

    def _show_reveal_button(self) -> None:
        hidden = self.explorer.look.current.truth_hidden
        self.reveal_button.setVisible(
            (self.presenting or hidden) and self.explorer.data.current.dataset.truth is not None
        )
        self.reveal_button.setText("Reveal True Labels" if hidden else "Hide True Labels")

    def _show_notice(self, text: str) -> None:
        self.notice.setText(text)
        self._notice_timer.start()

    def _write_failed(self, message: str) -> None:
        self.notice.clear()
        self.explorer.report_failure(message)

    def _set_title(self) -> None:
        self.setWindowTitle(
            f"{Path(self.saving.path).stem or self.explorer.data.current.dataset.name} – MIMN Explorer"
        )
