"""The main window: its two tabs, presenting, and opening and closing."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QDialog, QMainWindow, QStackedWidget, QTabBar

from mimn_engine.errors import MimnError
from mimn_engine.trained_model import MODEL_SUFFIX
from mimn_gui.explore.exporting import Exporting
from mimn_gui.explore.opening import Opening
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.explore.tab import ExploreTab
from mimn_gui.kit import preferences, prompts, theme
from mimn_gui.kit.assets import asset
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.widgets import Line, button, column, framed, named, row
from mimn_gui.kit.writer import Writer
from mimn_gui.lessons.scene_dialog import SceneDialog
from mimn_gui.lessons.state import LESSON_SUFFIX
from mimn_gui.shell.help import HelpDialog
from mimn_gui.shell.menus import Menus
from mimn_gui.workspace.file import WORKSPACE_SUFFIX
from mimn_gui.workspace.saving import Keeping

SMALLEST = (1280, 660)
_PRESENTING_SCALE = 1.2  # on the smallest screen; larger screens show the same layout enlarged


class MainWindow(QMainWindow):
    mode_changed = Signal()  # the tab, or presenting

    def __init__(self) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.explorer = Explorer(self)
        self.session = self.explorer.session
        self.explore = ExploreTab(self.explorer)
        self.banner = self.explore.stage.banner
        self.writer = Writer(self)
        self.opening = Opening(self.session, self.banner, self)
        self.keeping = Keeping(self.explorer, self.banner, self.writer, self)
        self.exporting = Exporting(self.session, self.writer, self)
        self.presenting = False
        self._compare: Any = None
        self._may_close = False
        self._state_before = self.windowState()
        self._build_frame()
        self.menus = Menus(self)
        self.export_button.setMenu(self.menus.export)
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
        self.setCentralWidget(framed(column(top, self._pages, spacing=0, grow=1)))

    def _connect(self) -> None:
        self.tabs.currentChanged.connect(self._show_tab)
        self.explore.setup.data.open_requested.connect(self.ask_to_open)
        self.explore.setup.model.tune_requested.connect(self.tune)
        self.writer.said.connect(self._say)
        self.writer.idle.connect(self._close_if_allowed)  # files being written are finished before closing
        self.writer.runner.failed.connect(self._write_failed)
        self._notice_timer.timeout.connect(self.notice.clear)
        self.keeping.path_changed.connect(self._set_title)
        self.session.data_changed.connect(self._set_title)
        self.session.shown_changed.connect(self._show_reveal_button)
        for signal in (self.session.loader.busy_changed, self.session.failed):
            signal.connect(self._show_explore)

    @property
    def exploring(self) -> bool:
        return self.tabs.currentIndex() == 0

    @property
    def settled(self) -> bool:
        """Nothing is loading, training, playing, being drawn or being written."""
        busy = (
            self.writer.busy
            or self.exporting.recorder.busy
            or any(each.busy for each in self.findChildren(Runner))
        )
        return self.session.settled and not busy

    def compare_tab(self) -> Any:
        if self._compare is None:
            from mimn_gui.compare.tab import CompareTab  # imports scikit-learn

            self._compare = CompareTab()
            self._compare.explore_requested.connect(
                lambda case: self.keeping.unless_model_unsaved(lambda: self.opening.show_fold(case))
            )
            self._pages.addWidget(self._compare)
        return self._compare

    def ask_to_open(self, kinds: str = "All files (*)") -> None:
        if path := prompts.file_to_open(self, "Open", kinds):
            self.open_path(path)

    def open_path(self, path: str, options: dict[str, Any] | None = None) -> None:
        """Data, a model, a workspace or a lesson."""
        saved = {
            MODEL_SUFFIX: lambda path: self.keeping.unless_model_unsaved(
                lambda: self.opening.open_model(path)
            ),
            WORKSPACE_SUFFIX: self.keeping.open_workspace,
            LESSON_SUFFIX: self.keeping.open_lesson,
        }
        if opener := saved.get(Path(path).suffix.lower()):
            opener(path)
        else:
            self.opening.open_data(path, options)

    def tune(self) -> None:
        from mimn_gui.tuning.dialog import TuneDialog  # imports scikit-learn

        data, model = self.session.data, self.session.model_choice
        try:
            data.dataset.required_labels()
        except MimnError as error:
            self.session.report_failure(str(error))
            return
        dialog = TuneDialog(
            data.original.subset(data.parts["train"].bags), model.method, model.settings, self
        )

        def adopt() -> None:
            self.session.choose_model(ModelChoice.of(model.method, **model.settings | dialog.best_settings))
            self.session.train()

        _open(dialog, adopt)

    def add_scene(self) -> None:
        lessons = self.explorer.lessons
        dialog = SceneDialog(lessons.current_scene(), len(lessons.collected) + 1, self)

        def add() -> None:
            lessons.collect(dialog.caption.toPlainText().strip(), dialog.controls)
            self._say(f"Scene {len(lessons.collected)} added. Lessons > Save My Lesson keeps them.")

        _open(dialog, add)

    def show_help(self, page: int) -> None:
        dialog = HelpDialog(self.session.model_choice, self.menus.actions.values(), self)
        dialog.tabs.setCurrentIndex(page)
        _open(dialog, lambda: None)

    def set_theme(self, name: str) -> None:
        preferences.remember("theme", name)
        theme.apply(name, theme.current().scale)

    def toggle_presenting(self) -> None:
        self.presenting = not self.presenting
        screen = self.screen().size()
        enlarged = _PRESENTING_SCALE * max(
            1, min(screen.width() / SMALLEST[0], screen.height() / SMALLEST[1])
        )
        theme.apply(theme.current().name, enlarged if self.presenting else 1.0)
        if self.presenting:
            self._state_before = self.windowState()
        self.setWindowState(Qt.WindowState.WindowFullScreen if self.presenting else self._state_before)
        self.menuBar().setVisible(not self.presenting)
        self.present_button.setText("End Presenting" if self.presenting else "Present")
        self.session.look_at(truth_hidden=self.presenting)
        self.mode_changed.emit()

    def toggle_truth(self) -> None:
        hidden, colour = self.session.look.truth_hidden, self.session.look.colour
        if colour != "errors":  # which shows the truth in its own way
            colour = "truth" if hidden else "inferred" if colour == "truth" else colour
        self.session.look_at(truth_hidden=not hidden, colour=colour)

    def escape(self) -> None:
        """Stop whatever is under way; with nothing to stop, end presenting."""
        idle = self.settled
        self.session.stop()
        self.explorer.distances.stop()
        self.exporting.recorder.stop()
        if idle and self.presenting:
            self.toggle_presenting()

    def _show_tab(self, index: int) -> None:
        if index == 1:
            data, model = self.session.data, self.session.model_choice
            self.compare_tab().set_current(
                data.choice.seeded_source, data.original, model.method, model.changed_settings
            )
        self._pages.setCurrentIndex(index)
        self.mode_changed.emit()

    def _show_explore(self, cause: object) -> None:
        if cause:
            self.tabs.setCurrentIndex(0)

    def _show_reveal_button(self) -> None:
        hidden = self.session.look.truth_hidden
        self.reveal_button.setVisible(
            (self.presenting or hidden) and self.session.data.dataset.truth is not None
        )
        self.reveal_button.setText("Reveal True Labels" if hidden else "Hide True Labels")

    def _say(self, text: str) -> None:
        self.notice.setText(text)
        self._notice_timer.start()

    def _write_failed(self, message: str) -> None:
        self.notice.clear()
        self._may_close = False
        self.session.report_failure(message)

    def _set_title(self) -> None:
        self.setWindowTitle(
            f"{Path(self.keeping.path).stem or self.session.data.dataset.name} – MIMN Explorer"
        )

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    @guarded
    def dropEvent(self, event: QDropEvent) -> None:
        paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        if not self.exploring:
            self.compare_tab().add_files(paths)
        elif len(paths) > 1:
            self.session.report_failure("Drop one file or folder at a time. The Compare tab takes several.")
        else:
            QTimer.singleShot(0, self, lambda: self.open_path(paths[0]))  # a dialog must not hold up the drag
        event.acceptProposedAction()

    @guarded
    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_close and self.isVisible() and self._compare_may_go():
            self.keeping.unless_unsaved(self._allow_closing)
        if self.isVisible() and (not self._may_close or self.writer.busy):
            event.ignore()
            return
        self.shutdown()
        event.accept()

    def _compare_may_go(self) -> bool:
        if self._compare is None or not self._compare.has_unsaved_results():
            return True
        answer = prompts.ask(self, "The comparison's results have not been exported.", "Export…", "Discard")
        if answer == "Export…":
            self._compare.export()
        return answer == "Discard"

    def _allow_closing(self) -> None:
        self._may_close = True

    def _close_if_allowed(self) -> None:
        if self._may_close:
            self.close()

    def shutdown(self) -> None:
        self.hide()  # a library call that cannot be interrupted may take a moment more
        self.exporting.recorder.stop()
        self.session.stop()
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        if self._compare is not None:
            self._compare.shutdown()
        runners = self.findChildren(Runner)
        for runner in runners:
            runner.cancel()
        runners[0].shutdown()


def _open(dialog: QDialog, accepted: Callable[[], object]) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.accepted.connect(accepted)
    dialog.open()
