"""Saving and reopening work, and making sure that none is dropped unasked."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from mimn_engine.data.source import Source
from mimn_engine.errors import MimnError
from mimn_engine.saving.trained_model import MODEL_SUFFIX, save_model
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.run import Run
from mimn_gui.kit import preferences, prompts
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.widgets import Banner
from mimn_gui.kit.writer import Writer
from mimn_gui.lessons.lesson import LESSON_SUFFIX, Lesson, read_lesson, write_lesson
from mimn_gui.lessons.state import Lessons
from mimn_gui.workspace.file import (
    KEPT_GENERATED_BYTES,
    WORKSPACE_SUFFIX,
    Workspace,
    read_workspace,
    write_workspace,
)


class Saving(QObject):
    path_changed = Signal()

    def __init__(
        self, explorer: Explorer, lessons: Lessons, banner: Banner, writer: Writer, window: QWidget
    ) -> None:
        super().__init__(window)
        self._explorer, self._lessons = explorer, lessons
        self._banner, self._writer, self._window = banner, writer, window
        self.runner = Runner(self)
        self.runner.failed.connect(self._explorer.report_failure)
        self.path = ""  # of the workspace
        self._saved: tuple[object, ...] = ()

    @property
    def _model_unsaved(self) -> bool:
        run = self._explorer.model.training.kept
        return run is not None and run.unsaved

    @property
    def _workspace_changed(self) -> bool:
        return bool(self.path) and self._saved != self._state()

    def unsaved_work(self) -> list[str]:
        work = {
            "your drawing": self._explorer.drawing.unsaved,
            "the scenes of your lesson": self._lessons.unsaved,
            "the trained model": self._model_unsaved,
            f"the changes to {Path(self.path).name}": self._workspace_changed,
        }
        return [name for name, unsaved in work.items() if unsaved]

    def unless_unsaved(self, proceed: Callable[[], object]) -> None:
        """Go on once the work is saved or the user has given it up."""
        if not (work := self.unsaved_work()):
            proceed()
            return
        answer = prompts.ask(
            self._window, f"Not saved yet: {' and '.join(work)}.", "Save Workspace", "Discard"
        )
        if answer == "Discard":
            proceed()
        elif answer:
            self.save_workspace(then=proceed)

    def unless_model_unsaved(self, proceed: Callable[[], object]) -> None:
        self.unless_unsaved(proceed) if self._model_unsaved else proceed()

    def save_workspace(self, ask: bool = False, then: Callable[[], object] | None = None) -> None:
        path = self.path
        if ask or not path:
            path = prompts.file_to_save(
                self._window, "Save workspace", self._name(), {WORKSPACE_SUFFIX: "Workspace"}
            )
        if not path:
            return
        explorer, workspace, state, run = (
            self._explorer,
            self._workspace(),
            self._state(),
            self._explorer.model.training.kept,
        )

        def saved() -> None:
            self._name_workspace(path, state)
            if state == self._state():
                explorer.drawing.unsaved = self._lessons.unsaved = False
            if run is not None and run.finished:
                run.known_unsaved = False
            if then is not None:
                then()

        self._writer.write(path, lambda: write_workspace(path, workspace), saved)

    def open_workspace(self, path: str) -> None:
        self.unless_unsaved(
            lambda: self.runner.start(
                lambda: read_workspace(path), lambda workspace: self._restore(path, workspace)
            )
        )

    def save_model(self, run: Run) -> None:
        if path := prompts.file_to_save(self._window, "Save model", self._name(), {MODEL_SUFFIX: "Model"}):
            model = run.trained_model()
            self._writer.write(
                path, lambda: save_model(model, path), lambda: setattr(run, "known_unsaved", not run.finished)
            )

    def open_lesson(self, path: str) -> None:
        self.runner.start(lambda: read_lesson(path), self.start_lesson)

    def start_lesson(self, lesson: Lesson) -> None:
        def start() -> None:
            self._name_workspace("", ())
            self._lessons.start(lesson)

        # Drawings stay within reach of Undo, and collected scenes stay collected.
        self.unless_unsaved(start) if self._model_unsaved or self._workspace_changed else start()

    def save_lesson(self) -> None:
        lessons = self._lessons
        if path := prompts.file_to_save(self._window, "Save lesson", "My lesson", {LESSON_SUFFIX: "Lesson"}):
            scenes = list(lessons.collected)
            self._writer.write(
                path,
                lambda: write_lesson(path, scenes),
                lambda: setattr(lessons, "unsaved", scenes != lessons.collected),
            )

    def _name(self) -> str:
        return Path(self.path or self._explorer.data.current.dataset.name).stem

    def _state(self) -> tuple[object, ...]:
        explorer = self._explorer
        pinned = [pin.choice for pin in explorer.pins.pins]
        return (
            explorer.data.current.choice,
            explorer.model.choice,
            explorer.model.run is None,
            pinned,
            len(self._lessons.collected),
        )

    def _name_workspace(self, path: str, state: tuple[object, ...]) -> None:
        self.path, self._saved = path, state
        if path:
            preferences.remember_file(Source(str(Path(path).absolute())))
        self.path_changed.emit()

    def _workspace(self) -> Workspace:
        explorer, data, run = self._explorer, self._explorer.data.current, self._explorer.model.training.kept
        generated = (
            data.choice.source is not None
            and not data.choice.is_file
            and data.dataset.bags.instances.nbytes <= KEPT_GENERATED_BYTES
        )
        # Drawn again from its seed, the split could differ, and pass training bags off as held out.
        fixed_split = replace(data.full_choice, test_bags=tuple(data.parts["test"].bags.tolist()))
        workspace = Workspace(
            replace(self._lessons.current_scene(), data=fixed_split),
            data.checksum,
            data.original if generated else None,
            pins=list(explorer.pins.pins),
            collected=list(self._lessons.collected),
            left_drawings=explorer.drawing.left_behind(),
        )
        if run is None:
            return workspace
        steps = list(run.steps) if run.data is data and not run.applied else None
        return replace(workspace, model=run.trained_model(), steps=steps, model_fits=run.data is data)

    def _restore(self, path: str, workspace: Workspace) -> None:
        explorer, scene, model = self._explorer, workspace.scene, workspace.model

        def arrived() -> None:
            explorer.model.training.hold(None)
            if model is not None:
                explorer.model.adopt(
                    model, workspace.steps, scene.model
                ) if workspace.model_fits else explorer.model.set_aside(model)
            if not workspace.model_fits:
                explorer.model.choose(scene.model)
            explorer.look.restore(scene.look)
            explorer.pins.add(workspace.pins)
            explorer.drawing.start_history(workspace.left_drawings)
            self._lessons.collected, self._lessons.unsaved = workspace.collected, False
            self._name_workspace(path, self._state())

        def refused(error: MimnError) -> None:
            source = scene.data.source
            if source is None or not source.is_path:
                explorer.report_failure(str(error))
                return
            missing = not Path(source.location).exists()
            cause = (
                f"Its data was at {source.location}, which has been moved or deleted."
                if missing
                else str(error)
            )
            self._banner.show_error(
                f"{Path(path).name} could not be opened. {cause}", ("Locate Data…", lambda: locate(source))
            )

        def locate(source: Source) -> None:
            ask = prompts.file_to_open if Path(source.location).suffix else prompts.folder_to_open
            if found := ask(self._window, f"Locate {Path(source.location).name}"):
                self._restore(path, workspace.with_source(replace(source, location=found)))

        explorer.data.open(
            scene.data,
            arrived,
            refused,
            workspace.generated,
            workspace.checksum,
            model if workspace.model_fits else None,
        )
