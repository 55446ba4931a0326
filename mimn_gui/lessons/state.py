"""The lesson on show, which may be the draft that a teacher is editing."""

from collections.abc import Callable
from dataclasses import fields, replace

from PySide6.QtCore import QObject, QTimer, Signal

from mimn_engine.data.benchmarks.catalogue import Benchmark
from mimn_engine.errors import MimnError
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.marks import NO_MARKS
from mimn_gui.explore.state.refits import Refits, cross_validated
from mimn_gui.explore.state.spotlight import Spotlight
from mimn_gui.lessons.draft import Draft
from mimn_gui.lessons.goal import Standing, standing
from mimn_gui.lessons.lesson import Lesson
from mimn_gui.lessons.own_setup import OwnSetup
from mimn_gui.lessons.scene import WRITTEN, Scene
from mimn_gui.lessons.sealing import Sealed
from mimn_gui.lessons.shipped import lesson_from, shipped_lessons
from mimn_gui.lessons.staging import has_its_data, scene_of, stage

_NOT_RECORDED = {*WRITTEN, "checksum", "carried"}  # nobody chooses the last two


class Lessons(QObject):
    changed = Signal()
    leaving = Signal()  # the scene, which is still on show
    refused = Signal(str)  # why the scene's data did not open

    def __init__(self, explorer: Explorer) -> None:
        super().__init__(explorer)
        self._explorer = explorer
        self.course = list(shipped_lessons().values())
        self.draft = Draft(Lesson())
        self.current: Draft | None = None  # a lesson that is only given is a draft that nothing changes
        self.index = 0
        self.editing = self.presenting = False
        self.shows_settings = self.shows_whole_window = False  # until the next scene
        self.may_move_on: Callable[[], bool] = lambda: True  # from a scene that is being edited
        self.problem = ""  # why the picture is not the scene's
        self.awaited: Benchmark | None = None  # the scene has no picture until the user has downloaded it
        self.download_failure = ""
        self.place: int | None = None  # in the course
        self.student = ""  # whose name decides the bags of sealed goals
        self.asks_for_name = False  # the scene has no picture until it is given
        self.sealed: Sealed | None = None  # once the open bags are on show
        self.validation = Refits(self, "unseen", cross_validated)
        self._opening: DataChoice | None = None
        self._data: DataChoice | None = None  # the scene's with all its options, once it is on show
        self._staged: Scene | None = None  # the window, before the user changed anything
        self._own = OwnSetup(explorer)
        self.validation.runner.failed.connect(explorer.failed)
        explorer.panes.shown_changed.connect(self._validate)
        explorer.data.opened.connect(self._data_opened)
        explorer.data.loader.busy_changed.connect(self._loading_changed)

    @property
    def lesson(self) -> Lesson | None:
        return self.current.lesson if self.current else None

    @property
    def scene(self) -> Scene | None:
        return self.lesson.scenes[self.index] if self.lesson and self.lesson.scenes else None

    @property
    def heading(self) -> tuple[str, str]:
        """The lesson's title, and the scene's place in it."""
        lesson = self.lesson or Lesson()
        return lesson.title, f"{self.index + 1} of {len(lesson.scenes)}"

    @property
    def standing(self) -> Standing | None:
        """How the scene's goal stands, if it has one."""
        scene, method = self.scene, self._explorer.model.choice.method
        if scene is None or scene.goal is None:
            return None
        if scene.is_sealed and self.editing:
            return Standing(scene.goal, obstacle="Press Done to try it as a student")
        if scene.methods and method not in (*scene.methods, *(each.method for each in scene.models)):
            return Standing(scene.goal, obstacle="Only the methods on offer count")
        return standing(
            scene.goal, self._explorer.model, self._data, scene.controls or (), self.validation.runner.busy
        )

    @property
    def unrecorded(self) -> bool:
        """Whether the user has changed the window from the scene that is being edited."""
        if not (self.editing and self.scene and self._staged):
            return False
        now, *known = map(_essentials, (scene_of(self._explorer), self.scene, self._staged))
        names = {field.name for field in fields(Scene)} - _NOT_RECORDED
        return any(getattr(now, name) not in [getattr(each, name) for each in known] for name in names)

    def start(self, lesson: Lesson | Draft, index: int = 0, editing: bool = False) -> None:
        if self.may_move_on():
            self.leaving.emit()
            self.current = lesson if isinstance(lesson, Draft) else Draft(lesson)
            self.editing, self.place = editing, None
            self.show(index)

    def start_course(self, place: int, index: int = 0) -> None:
        """A shipped lesson, which leads on to its neighbours."""
        draft = Draft(lesson_from(self.course[place]))
        self.start(draft, index % len(draft.lesson.scenes))
        if self.current is draft:
            self.place = place
            self.changed.emit()

    def edit(self, draft: Draft) -> None:
        """Take up a draft, and leave the window as it is."""
        self.leaving.emit()
        self.draft, self.editing, self.place = draft, True, None
        self._own.forget()  # the window is now the teacher's own work
        if draft is not self.current:
            self.current, self.index = draft, max(0, len(draft.lesson.scenes) - 1)
            self._forget_the_stage()
        elif self.scene and self.scene.is_sealed:  # the window has a student's bags, and not the scene's
            self.show(self.index)
        self.announce()

    def hold(self, draft: Draft) -> None:
        """Make this the draft, to be edited later."""
        self.draft = draft
        self._own.forget()
        self.close()

    def leave(self) -> None:
        if self.may_move_on():
            self.close()
            self._own.note_leaving()

    def close(self) -> None:
        self.leaving.emit()
        self.current, self.editing, self.place = None, False, None
        self._forget_the_stage()
        self.announce()

    def can_turn(self, by: int) -> bool:
        return self._has_scene(self.index + by) or self.neighbour(by) is not None

    def neighbour(self, by: int) -> int | None:
        """The place of the lesson that a turn would lead into."""
        if self.place is None or self._has_scene(self.index + by):
            return None
        return self.place + by if 0 <= self.place + by < len(self.course) else None

    def turn(self, by: int) -> None:
        if (place := self.neighbour(by)) is not None:
            self.start_course(place, min(by, 0))
        else:
            self.go_to(self.index + by)

    def go_to(self, index: int) -> None:
        if self._has_scene(index) and self.may_move_on():
            self.leaving.emit()
            self.show(index)

    def present(self, presenting: bool) -> None:
        self.presenting, self.shows_whole_window = presenting, False
        self._hide_the_truth()
        self._offer_controls()
        self.changed.emit()

    def toggle_settings(self) -> None:
        """They are hidden at first, since they may give a scene's answer away."""
        self.shows_settings = not self.shows_settings
        self.changed.emit()

    def toggle_whole_window(self) -> None:
        self.shows_whole_window = not self.shows_whole_window
        self.announce()

    def show(self, index: int) -> None:
        """The caption changes at once, so that data that is slow or missing holds up no other scene."""
        assert self.lesson is not None
        self.index = max(0, min(index, len(self.lesson.scenes) - 1))
        self.shows_settings = self.shows_whole_window = False
        self._forget_the_stage()
        if (scene := self.scene) is not None:
            if not self.editing:
                self._own.set_aside()
            self.asks_for_name = scene.is_sealed and not (self.editing or self.student)
            self.awaited = None if self.asks_for_name else scene.missing_benchmark
            self._explorer.reset() if self.awaited or self.asks_for_name else self._open(scene)
        self.announce()

    def ask_for_name(self) -> None:
        self.leaving.emit()
        self._forget_the_stage()
        self.asks_for_name = True
        self._explorer.reset()
        self.announce()

    def sign(self, student: str) -> None:
        self.student = " ".join(student.split())
        self.show(self.index)

    @property
    def has_picture(self) -> bool:
        """False while the scene waits for a name or a download."""
        return not (self.awaited or self.asks_for_name)

    def download(self) -> None:
        """The user agrees to the download that the scene waits for."""
        if self.scene and self.awaited:
            self.download_failure = ""
            self._open(self.scene)
            self.announce()

    def take_as_staged(self, sealed: Sealed | None = None) -> None:
        data = self._explorer.data.current
        self._forget_the_stage()
        if self.scene and has_its_data(self.scene, sealed.whole if sealed else data):
            self._data, self.sealed = data.full_choice, sealed
        else:
            self.problem = "The data file has changed since this scene was recorded."
        self.announce()

    def disregard_changes(self) -> None:
        self._staged = scene_of(self._explorer)

    def announce(self) -> None:
        if self._opening is None or self.problem or self.editing:
            self._offer_controls()
        self.changed.emit()

    def _open(self, scene: Scene) -> None:
        data, student = self._explorer.data, self.student

        def arrived(sealed: Sealed | None = None) -> None:
            self._offer_controls()  # first, or the last scene's would put this one's tool down
            if self.presenting:
                self._hide_the_truth()
            stage(self._explorer, replace(scene, marks=NO_MARKS) if sealed else scene)
            self.take_as_staged(sealed)

        def open_the_rest(sealed: Sealed) -> None:
            self._opening = sealed.open_bags
            data.open(sealed.open_bags, lambda: arrived(sealed), refused)

        def refused(error: MimnError) -> None:
            self._explorer.reset()
            if self.awaited:
                self.download_failure = str(error)
                self.changed.emit()
            else:
                self.refused.emit(str(error))

        if scene.is_sealed and not self.editing:
            data.stop()
            self._opening = data.choice  # which stays on show meanwhile
            data.loader.start(lambda: Sealed.of(scene, student), open_the_rest, refused)
        else:
            self._opening = scene.data
            data.open(scene.data, arrived, refused, scene.carried)

    def _validate(self) -> None:
        model = self._explorer.model
        self.validation.follow(model.current_run if self.sealed and not model.is_refitting else None)

    def _offer_controls(self) -> None:
        scene = None if self.editing else self.scene
        if scene is None or self.shows_whole_window:
            self._explorer.offer_controls(None)
        else:
            spotlight = Spotlight(scene.subject, scene.training in ("start", "play"))
            self._explorer.offer_controls(
                scene.controls, spotlight if self.presenting else None, scene.methods, scene.is_sealed
            )

    def _hide_the_truth(self) -> None:
        self._explorer.look.change(
            truth_hidden=self.presenting and not (self.scene and self.scene.shows_truth)
        )

    def _has_scene(self, index: int) -> bool:
        return self.lesson is not None and 0 <= index < len(self.lesson.scenes)

    def _forget_the_stage(self) -> None:
        if self._opening is self._explorer.data.choice and self._explorer.data.loader.busy:
            self._opening = None
            self._explorer.data.stop()
        self._opening, self._data, self.problem = None, None, ""
        self.awaited, self.download_failure = None, ""
        self.sealed, self.asks_for_name = None, False
        self._validate()
        self.disregard_changes()

    def _loading_changed(self) -> None:
        if self._opening is not None and self.awaited is None:  # until it has arrived, if it does
            busy = self._explorer.data.loader.busy
            self.problem = "" if busy else "This scene's data did not open, so the picture is of other bags."
            self.changed.emit()
            QTimer.singleShot(0, self, self._announce_problem)  # by then, data that did open has cleared it

    def _announce_problem(self) -> None:
        if self.problem:
            self.announce()

    def _data_opened(self) -> None:
        """Other data ends a lesson, unless it is for a new scene."""
        if self._explorer.data.current.choice is not self._opening and not self.editing:
            self.close()
            self._own.give_back()


def _essentials(scene: Scene) -> Scene:
    """Looking at other bags or other steps is no change."""
    look = replace(scene.look, selected=0, instance=None, partner=None, truth_hidden=False, highlight=True)
    return replace(scene, look=look, training="no" if scene.training == "no" else "end")
