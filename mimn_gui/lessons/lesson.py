"""A lesson: a few scenes with captions, and the file that a teacher saves them in."""

from dataclasses import dataclass, replace
from pathlib import Path

from mimn_engine.saving.documents import write_document
from mimn_engine.schema import Fields, migration, restore, saved
from mimn_gui.kit.documents import read_saved
from mimn_gui.lessons.scene import Scene

LESSON_SUFFIX = ".mimn-lesson"


@saved("lesson", version=2)
@dataclass(frozen=True)
class Lesson:
    title: str
    scenes: tuple[Scene, ...]

    def checked(self) -> "Lesson":
        if not self.scenes:
            raise ValueError("it has no scenes")
        return replace(self, scenes=tuple(scene.checked() for scene in self.scenes))


@migration("lesson", to_version=2)
def _give_the_scenes_their_kind(fields: Fields) -> Fields:
    return fields | {"scenes": tuple(restore(Scene, {}, flat) for flat in fields["scenes"])}


def read_lesson(path: str) -> Lesson:
    return read_saved(path, "lesson", Lesson)


def write_lesson(path: str, scenes: list[Scene]) -> None:
    write_document(path, "lesson", Lesson(Path(path).stem, tuple(scenes)))
