"""Lessons: a few scenes with captions. The shipped ones are JSON; teachers' are saved documents."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from mimn_engine.errors import MimnError
from mimn_engine.saving.documents import read_document, write_document
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.kit.assets import asset
from mimn_gui.lessons.scene import Scene

LESSON_SUFFIX = ".mimn-lesson"


@dataclass(frozen=True)
class Lesson:
    title: str
    scenes: tuple[Scene, ...]

    @classmethod
    def from_plain(cls, plain: Any) -> "Lesson":
        """Each scene starts from the lesson's "common" entries; options, settings and look are merged."""
        if not isinstance(plain, dict) or not isinstance(plain.get("scenes"), list) or not plain["scenes"]:
            raise MimnError("That lesson has no scenes.")
        common = plain.get("common")
        scenes = [_merged(common, scene) if common else scene for scene in plain["scenes"]]
        return cls(str(plain.get("title", "Lesson")), tuple(map(Scene.from_plain, scenes)))


def _merged(common: dict[str, Any], scene: dict[str, Any]) -> dict[str, Any]:
    return (
        common
        | scene
        | {key: common.get(key, {}) | scene.get(key, {}) for key in ("options", "settings", "look")}
    )


def shipped_lessons() -> dict[str, dict[str, Any]]:
    """Each one's plain data by its file's stem, in teaching order."""
    return {path.stem: json.loads(path.read_bytes()) for path in sorted(asset("lessons").glob("*.json"))}


def read_lesson(path: str) -> Lesson:
    return Lesson.from_plain(read_document(path, "lesson"))


def write_lesson(path: str, scenes: list[Scene]) -> None:
    write_document(
        path, "lesson", {"title": Path(path).stem, "scenes": [scene.to_plain() for scene in scenes]}
    )


class Lessons(QObject):
    """The lesson in progress, and the scenes that a teacher has collected for a new one."""

    changed = Signal()

    def __init__(self, explorer: Explorer) -> None:
        super().__init__(explorer)
        self._explorer, self._pins = explorer, explorer.pins
        self.lesson: Lesson | None = None
        self.index = 0
        self.collected: list[Scene] = []
        self.unsaved = False
        explorer.data.opened.connect(self.leave)  # a scene takes its lesson up again straight away

    def start(self, lesson: Lesson, index: int = 0) -> None:
        """The caption changes only once its scene's data has opened."""
        scene, explorer = lesson.scenes[index], self._explorer

        def set_stage() -> None:
            self.lesson, self.index = lesson, index
            explorer.reset()
            explorer.model.choose(scene.model)
            if scene.training != "no":
                explorer.model.train(scene.training)
            explorer.look.restore(scene.look)
            if scene.pinned:
                self._pins.train(list(scene.pinned))
            explorer.offer_controls(scene.controls)
            self.changed.emit()

        explorer.data.open(scene.data, set_stage)

    def leave(self) -> None:
        self.lesson = None
        self._explorer.offer_controls(None)
        self.changed.emit()

    def turn(self, by: int) -> None:
        if self.lesson and 0 <= self.index + by < len(self.lesson.scenes):
            self.start(self.lesson, self.index + by)

    def current_scene(self, caption: str = "") -> Scene:
        explorer = self._explorer
        trained_here = explorer.model.current_run is not None and not explorer.model.current_run.applied
        training = "no" if not trained_here else "end" if explorer.model.playback.at_end else "start"
        pinned = tuple(pin.choice for pin in self._pins.pins)
        return Scene(
            explorer.data.current.choice,
            explorer.model.choice,
            explorer.look.current,
            caption,
            training,
            None,
            pinned,
        )

    def collect(self, caption: str, controls: tuple[str, ...] | None) -> None:
        self.collected.append(replace(self.current_scene(caption), controls=controls))
        self.unsaved = True
        self.changed.emit()

    def drop_last(self) -> None:
        self.collected = self.collected[:-1]
        self.unsaved = bool(self.collected)
        self.changed.emit()
