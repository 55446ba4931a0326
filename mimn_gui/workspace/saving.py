"""Saving and reopening work, and making sure that none is dropped unasked."""

import os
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
from mimn_gui.kit.documents import Stamp, path_to_save, stamp_of
from mimn_gui.kit.runner import Runner
from mimn_gui.kit.widgets import Banner
from mimn_gui.kit.writer import Writer
from mimn_gui.lessons.draft import Draft
from mimn_gui.lessons.lesson import Lesson, read_lesson
from mimn_gui.lessons.results import Results
from mimn_gui.lessons.staging import scene_of
from mimn_gui.lessons.state import Lessons
from mimn_gui.workspace.comparing import Comparing
from mimn_gui.workspace.file import (
    KEPT_GENERATED_BYTES,
    WORKSPACE_SUFFIX,
    KeptRun,
    Workspace,
    read_workspace,
    write_workspace,
)


class Saving(QObject):
    path_changed = Signal()

    def __init__(
        self,
        explorer: Explorer,
        lessons: Lessons,
        results: Results,
        comparing: Comparing,
        banner: Banner,
        writer: Writer,
        window: QWidget,
    ) -> None:
        super().__init__(window)
        self._explorer, self._lessons, self._comparing = explorer, lessons, comparing
        self._results, self._banner, self._writer, self._window = results, banner, writer, window
        self.runner = Runner(self)
        self.runner.failed.connect(self._explorer.report_failure)
        self.path = ""  # of the workspace
        self._saved: tuple[object, ...] = ()
        self._on_disk: Stamp = None  # the workspace's file, as this window last read or wrote it
        self._recovered = False

    @property
    def _runs(self) -> list[Run | None]:
        return [model.training.kept for model in self._explorer.models]

    @property
    def _model_unsaved(self) -> bool:
        return any(run and run.unsaved for run in self._runs)

    @property
    def _workspace_changed(self) -> bool:
        return bool(self.path) and self._saved != self._state()

    def unsaved_work(self) -> list[str]:
        work = {
            "your drawing": self._explorer.drawing.unsaved,
            "your marks": self._explorer.data.book.unsaved,
            "the scenes of your lesson": self._lessons.draft.unsaved or self._lessons.unrecorded,
            "the goals that you met": self._results.unsaved,
            "the trained model": self._model_unsaved,
            "the comparison's results": self._comparing.unsaved,
            "the recovered work": self._recovered,
            f"the changes to {Path(self.path).name}": self._workspace_changed,
        }
        return [name for name, unsaved in work.items() if unsaved]

    @property
    def revision(self) -> tuple[object, ...]:
        """Changes whenever a workspace would keep something else. A job counts once it has ended."""
        runs, (*explored, compared) = self._runs, self._state()
        return (*explored, runs, [run and run.finished for run in runs], self._comparing.running or compared)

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
        on_disk = stamp_of(self.path) if self._writer.busy else self._on_disk
        kinds = {WORKSPACE_SUFFIX: "Workspace"}
        if not (path := path_to_save(self._window, "" if ask else self.path, on_disk, self._name(), kinds)):
            return
        explorer, write, state = self._explorer, self.writing_job(path), self._state()
        runs, mark_comparison_saved = self._runs, self._comparing.saved_as_it_is()
        draft, lesson, attempts = self._lessons.draft, self._lessons.draft.lesson, self._results.attempts

        def saved() -> None:
            self._name_workspace(path, state, stamp_of(path))
            mark_comparison_saved()
            if state == self._state():
                explorer.drawing.unsaved = False
                explorer.data.book.note_saved()
            draft.kept = lesson
            self._results.unsaved -= set(attempts.values())
            for run in runs:
                if run is not None and run.finished:
                    run.known_unsaved = False
            if then is not None:
                then()

        self._writer.write(path, write, saved)

    def open_workspace(self, path: str, recovered: Callable[[], object] | None = None) -> None:
        """An autosave comes with `recovered`, which is called once it is back. Its work stays unsaved."""

        def read() -> None:
            stamp = stamp_of(path)

            def opened() -> None:
                if recovered is None:
                    self._name_workspace(path, self._state(), stamp)
                else:
                    self._recovered = True
                    recovered()

            self.runner.start(lambda: read_workspace(path), lambda found: self._restore(path, found, opened))

        self.unless_unsaved(read)

    def save_model(self, run: Run) -> None:
        if path := prompts.file_to_save(self._window, "Save model", self._name(), {MODEL_SUFFIX: "Model"}):
            model = run.trained_model()
            self._writer.write(
                path, lambda: save_model(model, path), lambda: setattr(run, "known_unsaved", not run.finished)
            )

    def open_lesson(self, path: str) -> None:
        def read() -> Draft:
            on_disk = stamp_of(path)
            return Draft(read_lesson(path), str(Path(path).absolute()), on_disk)

        def opened(draft: Draft) -> None:
            preferences.remember_file(Source(draft.path))
            self.start_lesson(lambda: self._lessons.start(draft))

        self.runner.start(read, opened)

    def start_lesson(self, show_it: Callable[[], object]) -> None:
        def start() -> None:
            self._name_workspace("", ())
            show_it()

        if self._lessons.may_move_on():
            # Drawings and marks stay within reach of Undo, and the draft and the results are kept.
            at_risk = self._model_unsaved or self._workspace_changed or self._recovered
            self.unless_unsaved(start) if at_risk else start()

    def _name(self) -> str:
        return Path(self.path or self._explorer.data.current.dataset.name).stem

    def _state(self) -> tuple[object, ...]:
        explorer = self._explorer
        pinned = [pin.choice for pin in explorer.pins.pins]
        return (
            explorer.data.current.choice,
            explorer.data.marks,
            explorer.panes.choices,
            [model.run is None for model in explorer.models],
            explorer.sweep.choice,
            pinned,
            self._lessons.draft.lesson,
            self._results.attempts,
            self._comparing.state,
        )

    def _name_workspace(self, path: str, state: tuple[object, ...], stamp: Stamp = None) -> None:
        self.path, self._saved, self._on_disk, self._recovered = path, state, stamp, False
        if path:
            preferences.remember_file(Source(str(Path(path).absolute())))
        self.path_changed.emit()

    def writing_job(self, path: str) -> Callable[[], None]:
        """The job that writes the work as it is now."""
        workspace, comparison = self._workspace(), self._comparing.packing_job()
        return lambda: write_workspace(path, replace(workspace, comparison=comparison()))

    def _workspace(self) -> Workspace:
        explorer, data, book = self._explorer, self._explorer.data.current, self._explorer.data.book
        source, scene, draft = data.choice.source, self._lessons.scene, self._lessons.draft.lesson
        # The bags that a lesson carries may be in no file on this machine.
        carried = (
            source
            and source.is_path
            and ((scene and scene.carried is data.original) or not os.path.lexists(source.location))
        )
        generated = (
            carried or (source and source.is_generated)
        ) and data.dataset.bags.instances.nbytes <= KEPT_GENERATED_BYTES
        # Drawn again from its seed, the split could differ, and pass training bags off as held out.
        fixed_split = replace(data.full_choice, test_bags=tuple(data.parts["test"].bags.tolist()))
        return Workspace(
            replace(scene_of(explorer), data=fixed_split),
            data.checksum,
            data.original if generated else None,
            [
                _kept(run, run.is_for(data, run.choice, explorer.data.training_marks)) if run else None
                for run in self._runs
            ],
            pins=list(explorer.pins.pins),
            draft=draft if draft.scenes else None,
            attempts=self._results.attempts,
            left_drawings=list(map(book.written_into, explorer.drawing.left_behind())),
            left_marks=book.left_behind(data),
        )

    def _restore(self, path: str, workspace: Workspace, opened: Callable[[], object]) -> None:
        explorer, scene, runs = self._explorer, workspace.scene, workspace.runs

        def restore_the_rest(has_data: bool) -> None:
            """All that does not need the data."""
            self._name_workspace("", ())  # so that saving a part cannot replace the whole
            for model in explorer.models:  # or they would follow the marks
                model.forget_run()
            explorer.marking.start_with(
                workspace.left_marks if has_data else [*workspace.left_marks, scene.marks]
            )
            if has_data:
                explorer.marking.restore(scene.marks)
            explorer.panes.arrange(scene.models, scene.chosen)
            for model, choice, run in zip(explorer.models, scene.models, runs, strict=True):
                if run is not None and run.fits and has_data:
                    model.adopt(run.model, run.steps, choice)
                elif run is not None:
                    model.set_aside(run.model)
            explorer.sweep.choose(scene.sweep if has_data else None)
            explorer.drawing.start_history(workspace.left_drawings)
            draft = Draft(workspace.draft or Lesson())
            draft.filed, draft.kept = None, draft.lesson
            self._lessons.hold(draft)
            self._results.restore(workspace.attempts)

        def arrived() -> None:
            restore_the_rest(True)
            explorer.look.restore(scene.look)
            explorer.pins.add(workspace.pins)
            self._comparing.restore(workspace, Path(path), opened)

        def refused(error: MimnError) -> None:
            source, cause, remedy = scene.data.source, str(error), None
            if source is not None and source.is_path:
                remedy = ("Locate Data…", lambda: locate(source))
                if not Path(source.location).exists():
                    cause = f"That was at {source.location}, which has been moved or deleted."
            restore_the_rest(False)
            explorer.pins.clear()
            explorer.pins.add([replace(pin, of_other_bags=True) for pin in workspace.pins])
            self._comparing.restore(workspace, Path(path), lambda: None)
            reachable = {
                "its model is under File > Apply Model and Save Model": any(runs),
                "its marks come back with their bags": scene.marks,
                "Undo brings back its drawing": workspace.left_drawings,
                "its scenes are under Lessons > Write": workspace.draft,
                "its comparison is in Compare": workspace.comparison,
            }
            rest = "; ".join(
                ["Its settings are restored", *(text for text, kept in reachable.items() if kept)]
            )
            self._banner.show_error(f"{Path(path).name} was opened without its data. {cause} {rest}.", remedy)

        def locate(source: Source) -> None:
            if found := prompts.locate(self._window, source.location):
                self._restore(path, workspace.with_source(replace(source, location=found)), opened)

        explorer.data.open(
            scene.data,
            arrived,
            refused,
            workspace.generated,
            workspace.checksum,
            next((run.model for run in runs if run and run.fits), None),
        )


def _kept(run: Run, fits: bool) -> KeptRun:
    return KeptRun(run.trained_model(), list(run.steps) if fits and not run.applied else None, fits)
