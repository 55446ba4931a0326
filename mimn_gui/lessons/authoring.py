"""A teacher's commands. Each can be undone, or asks before it drops anything."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.look import DIAGRAMS
from mimn_gui.kit import prompts
from mimn_gui.kit.documents import path_to_save, stamp_of
from mimn_gui.kit.widgets import Banner
from mimn_gui.kit.writer import Writer
from mimn_gui.lessons.draft import Draft
from mimn_gui.lessons.lesson import LESSON_SUFFIX, UNTITLED, Lesson, write_lesson
from mimn_gui.lessons.scene import WRITTEN, Scene
from mimn_gui.lessons.staging import recorded
from mimn_gui.lessons.state import Lessons


class Authoring(QObject):
    def __init__(
        self, lessons: Lessons, explorer: Explorer, banner: Banner, writer: Writer, window: QWidget
    ) -> None:
        super().__init__(window)
        self._lessons, self._explorer = lessons, explorer
        self._banner, self._writer, self._window = banner, writer, window
        lessons.may_move_on = self._settle_the_scene
        lessons.refused.connect(self._offer_to_locate)

    @property
    def _lesson(self) -> Lesson:
        return self._lessons.draft.lesson

    def edit(self, draft: Draft) -> None:
        """It takes the place of the teacher's draft, once that is saved or given up."""
        lessons = self._lessons
        if not self._settle_the_scene():
            return
        answer = "Discard"
        if draft is not lessons.draft and lessons.draft.unfiled:
            question = f"“{self._lesson.title}” has changes that are not in a lesson file."
            answer = prompts.ask(self._window, question, "Save Lesson", "Discard")
        if answer == "Discard":
            lessons.edit(draft)
        elif answer:
            self.save(then=lambda: self.edit(draft))

    def edit_current(self) -> None:
        if self._lessons.current is not None:
            self.edit(self._lessons.current)

    def add(self) -> None:
        """The window as it stands, after the scene that is being edited or else at the end."""
        lessons = self._lessons
        if not lessons.editing:
            lessons.edit(lessons.draft)
        place, scene = min(lessons.index + 1, len(self._lesson.scenes)), recorded(self._explorer)
        self._change(
            self._lesson.with_scenes(place, place, replace(scene, controls=(), subject=_usual_subject(scene)))
        )
        lessons.index = place
        lessons.take_as_staged()

    def record_again(self) -> None:
        if (old := self._lessons.scene) is not None:
            new = recorded(self._explorer)
            # A window cannot show that a scene is to play, and its playback may be anywhere by now.
            training = new.training if "no" in (old.training, new.training) else old.training
            written = {name: getattr(old, name) for name in WRITTEN}
            self.amend(**vars(new) | written | {"training": training})
            self._lessons.take_as_staged()

    def amend(self, typing: str | None = None, **changes: Any) -> None:
        index, scene = self._lessons.index, self._lessons.scene
        if scene is not None:
            self._change(
                self._lesson.with_scenes(index, index + 1, replace(scene, **changes)),
                typing and (typing, index),
            )

    def amend_lesson(self, typing: str | None = None, **changes: Any) -> None:
        self._change(replace(self._lesson, **changes), typing)

    def set_training(self, training: str) -> None:
        if self._settle_the_scene():
            self.amend(training=training)
            self._lessons.show(self._lessons.index)
        self._lessons.announce()

    def select(self, index: int) -> None:
        if self._settle_the_scene(adding=False):
            self._lessons.show(index)
        self._lessons.announce()

    def move(self, to: int) -> None:
        lessons, index = self._lessons, self._lessons.index
        if lessons.scene is not None and 0 <= to < len(self._lesson.scenes):
            self._change(
                self._lesson.with_scenes(index, index + 1).with_scenes(to, to, lessons.scene), index=to
            )

    def delete(self) -> None:
        index = self._lessons.index
        if self._lessons.scene is not None and self._settle_the_scene(adding=False):
            self._lessons.draft.change(self._lesson.with_scenes(index, index + 1), index)
            self._lessons.show(index)

    def step(self, back: bool) -> None:
        """Undo or redo."""
        lessons = self._lessons
        if self._settle_the_scene(adding=False, recording=False):
            lessons.show(lessons.draft.step(back, lessons.index))

    def finish(self) -> None:
        """Give the lesson as a class would see it."""
        lessons = self._lessons
        if not self._lesson.scenes:
            lessons.leave()
        elif self._settle_the_scene():
            lessons.editing = False
            lessons.show(lessons.index)

    def save(self, ask: bool = False, then: Callable[[], object] = lambda: None) -> None:
        draft = self._lessons.draft
        if not self._settle_the_scene():
            return
        on_disk = stamp_of(draft.path) if self._writer.busy else draft.on_disk
        kinds = {LESSON_SUFFIX: "Lesson"}
        if not (
            path := path_to_save(self._window, "" if ask else draft.path, on_disk, draft.lesson.title, kinds)
        ):
            return
        if draft.lesson.title.strip() in ("", UNTITLED):
            self.amend_lesson(title=Path(path).stem)
        lesson = draft.lesson

        def saved() -> None:
            draft.filed, draft.path, draft.on_disk = lesson, path, stamp_of(path)
            self._lessons.announce()
            then()

        self._writer.write(path, lambda: write_lesson(path, lesson), saved)

    def _change(self, lesson: Lesson, typing: object = None, index: int | None = None) -> None:
        lessons = self._lessons
        if lesson != self._lesson:
            lessons.draft.change(lesson, lessons.index, typing)
        lessons.index = lessons.index if index is None else index
        lessons.announce()

    def _settle_the_scene(self, adding: bool = True, recording: bool = True) -> bool:
        """False if the user would rather stay with the changes that they made to the window."""
        if not self._lessons.unrecorded:
            return True
        choices: dict[str, Callable[[], object]] = {"Re-record": self.record_again} if recording else {}
        choices |= {"Add as New Scene": self.add} if adding else {}
        choices["Leave Them Out"] = self._lessons.disregard_changes
        question = f"The window has changes that are not recorded in scene {self._lessons.index + 1}."
        if answer := prompts.ask(self._window, question, *choices):
            choices[answer]()
        return bool(answer)

    def _offer_to_locate(self, cause: str) -> None:
        lessons = self._lessons
        draft, source = lessons.current, lessons.scene and lessons.scene.data.source
        if draft is None or not source or not source.is_path:
            self._banner.show_error(cause)
            return

        def locate() -> None:
            found = prompts.locate(self._window, source.location)
            if not found or draft is not lessons.current or not self._settle_the_scene():
                return
            moved = draft.lesson.with_sources(
                lambda each: each.with_paths(lambda path: found if path == source.location else path)
            )
            draft.change(replace(moved, folder="").found_at(found), lessons.index)
            lessons.show(lessons.index)

        self._banner.show_error(
            f"{cause} Put the data beside the lesson, or locate it.", ("Locate Data…", locate)
        )


def _usual_subject(scene: Scene) -> tuple[str, ...]:
    """A teacher who has opened a sweep or a diagram means to show it."""
    return ("sweep",) if scene.sweep else ("view", "details") if scene.look.details in DIAGRAMS else ("view",)
