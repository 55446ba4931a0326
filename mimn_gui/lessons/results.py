"""A student's best or handed-in result on each goal, with the settings and the picture that gave it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from mimn_engine.errors import MimnError
from mimn_engine.hand_ins import HandIn
from mimn_engine.schema import Fields, migration, saved
from mimn_gui.explore.recording import photograph
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.kit import preferences
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.runner import Runner
from mimn_gui.lessons.lesson import Lesson
from mimn_gui.lessons.scene import Scene, checked_data
from mimn_gui.lessons.sealing import own_data
from mimn_gui.lessons.staging import in_words
from mimn_gui.lessons.state import Lessons

_REST_MS = 300  # the steps that a playback or a slider passes through are no results
_PICTURE_WIDTH = 900


@saved("attempt", version=2)
@dataclass(frozen=True, eq=False)
class Attempt:
    value: float  # the best so far
    settings: tuple[str, ...]  # that gave it, or else that were handed in
    picture: np.ndarray  # of the same; rows × columns × RGB
    student: str = ""  # for a sealed goal
    hand_in: HandIn | None = None

    def check(self) -> None:
        picture = self.picture
        if not (picture.dtype == np.uint8 and picture.shape[2:] == (3,) and picture.size):
            raise ValueError("a result's picture is no picture")


@migration("attempt", to_version=2)
def _hand_nothing_in(fields: Fields) -> Fields:
    return fields | {"student": "", "hand_in": None}


class Results(QObject):
    changed = Signal()

    def __init__(self, lessons: Lessons, explorer: Explorer) -> None:
        super().__init__(lessons)
        self._lessons, self._explorer = lessons, explorer
        self.attempts: dict[str, Attempt] = {}  # by the task that they answer
        self.unsaved: set[Attempt] = set()  # those that met their goals or were handed in, until in a file
        self._task: str | None = None  # of the scene on show
        lessons.changed.connect(self._find_task)

    def watch(self, tab: QWidget) -> None:
        """Note the results that come to rest in this tab."""
        self._tab, timer = tab, QTimer(self, singleShot=True, interval=_REST_MS)
        timer.timeout.connect(self.note)
        Follower(tab, timer.start, self._explorer.panes.shown_changed, self._lessons.validation.ended)
        self._lessons.leaving.connect(self.note)

    @property
    def current(self) -> Attempt | None:
        """The attempt at the scene on show."""
        return self.attempts.get(self._task or "")

    @property
    def can_hand_in(self) -> bool:
        standing, attempt = self._lessons.standing, self.current
        is_scored = standing is not None and standing.value is not None
        return is_scored and self._lessons.sealed is not None and not (attempt and attempt.hand_in)

    def of(self, lesson: Lesson) -> dict[int, Attempt]:
        """The student's attempts at a lesson, by scene."""
        student = self._lessons.student
        tasks = {index: _task(lesson, each, student) for index, each in enumerate(lesson.scenes) if each.goal}
        return {index: self.attempts[task] for index, task in tasks.items() if task in self.attempts}

    def restore(self, attempts: dict[str, Attempt]) -> None:
        """Take the attempts of a workspace, whose student then carries on."""
        self.attempts, self.unsaved = attempts, set()
        for attempt in attempts.values():
            self._lessons.student = attempt.student or self._lessons.student

    def note(self) -> None:
        """Keep the result on show if it is the best so far. A hand-in is final."""
        standing, best = self._lessons.standing, self.current
        if not (standing and self._task and self._tab.isVisible()) or standing.value is None:
            return
        lead = standing.goal.lead
        if best is None or (best.hand_in is None and lead(standing.value) > lead(best.value)):
            self._keep(self._task, self._attempt(standing.value), standing.met)

    def hand_in(self, reason: str, runner: Runner, then: Callable[[], object]) -> None:
        """Score the model on show on the sealed bags, unless the runner is cancelled first."""
        self.note()
        task, best, sealed, standing = self._task, self.current, self._lessons.sealed, self._lessons.standing
        run = self._explorer.model.current_run
        if not (self.can_hand_in and task and best and sealed and standing and run):
            return
        attempt, measure, validated = self._attempt(best.value), standing.goal.measure, standing.value or 0.0

        def score() -> tuple[float, float | None]:
            scores = sealed.scores(run)
            if scores is None or (value := getattr(scores, measure)) is None:
                raise MimnError("This goal's measure cannot be worked out on the sealed bags.")
            return float(value), scores.baseline(measure)

        def scored(found: tuple[float, float | None]) -> None:
            hand_in = HandIn(float(validated), *found, reason, _count_opening(task))
            self._keep(task, replace(attempt, hand_in=hand_in), True)
            then()

        runner.start(score, scored)

    def _attempt(self, value: float) -> Attempt:
        from mimn_gui.export.conversions import pixels_of  # not needed for the first paint

        lessons = self._lessons
        assert lessons.scene is not None
        picture = pixels_of(photograph(self._tab, _PICTURE_WIDTH, plots_alone=True, enlarge=False))[..., :3]
        settings = in_words(self._explorer, lessons.scene.controls)
        return Attempt(float(value), settings, picture, lessons.student * lessons.scene.is_sealed)

    def _keep(self, task: str, attempt: Attempt, is_worth_saving: bool) -> None:
        self.unsaved = self.unsaved - {self.attempts.get(task)} | ({attempt} if is_worth_saving else set())
        others = {each: kept for each, kept in self.attempts.items() if each != task}
        self.attempts = others | {task: attempt}  # the newest comes last
        self.changed.emit()

    def _find_task(self) -> None:
        lessons, lesson, scene = self._lessons, self._lessons.lesson, self._lessons.scene
        is_set = lesson and scene and scene.goal and not lessons.editing
        self._task = _task(lesson, scene, lessons.student) if lesson and scene and is_set else None


def _count_opening(task: str) -> int:
    """Kept outside the workspace, so that starting afresh for another try shows in the hand-out."""
    key = f"hand-ins/{hashlib.sha256(task.encode(errors='replace')).hexdigest()[:16]}"
    before = preferences.recall(key)
    preferences.remember(key, str(count := int(before) + 1 if before.isdecimal() else 1))
    return count


def _task(lesson: Lesson, scene: Scene, student: str) -> str:
    """The same when the lesson is opened again, and different once the scene asks for something else."""
    data = checked_data(own_data(scene.data, student) if scene.is_sealed else scene.data)
    source = data.source and (data.source.location, sorted(data.source.options.items()))
    bags = data.drawing.checksum() if data.drawing else scene.checksum or source
    return repr((lesson.title, scene.caption, scene.goal, bags, data.test_share, data.seed, data.test_bags))
