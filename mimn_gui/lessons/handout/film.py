"""The pictures of a lesson's scenes, which `studio` makes in a process of its own.

There they are light and of one size whatever the user's theme and screen, the window stays the user's, and
Cancel takes effect at once.
"""

import subprocess
import sys
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mimn_engine.errors import MimnError
from mimn_engine.processes import start_module
from mimn_engine.progress import report
from mimn_engine.saving.documents import read_document
from mimn_engine.schema import saved
from mimn_gui.lessons.lesson import Lesson, write_lesson

SIZE = (1040, 540)
SHARPNESS = 1.5
LESSON, FILM = "lesson", "film"  # the kinds, and the names, of the files that pass between the processes


@saved("film")
@dataclass(frozen=True)
class Film:
    still: str = ""  # as a data URI
    animation: str = ""
    settings: tuple[str, ...] = ()
    problem: str = ""


def film(lesson: Lesson, unwanted: Collection[int] = ()) -> list[Film]:
    """One for each scene, which is empty for an `unwanted` index."""
    films = {index: Film() for index in unwanted}
    for index, scene in enumerate(lesson.scenes):
        if not all(each.abilities.is_built_in for each in (*scene.models, *scene.pinned)):
            # The other process knows no others.
            films.setdefault(index, Film(problem="It uses a method that is not built in."))
    if rest := {index: scene for index, scene in enumerate(lesson.scenes) if index not in films}:
        films |= zip(rest, _film_all(replace(lesson, scenes=tuple(rest.values()))), strict=True)
    return [films[index] for index in range(len(lesson.scenes))]


def _film_all(lesson: Lesson) -> list[Film]:
    with TemporaryDirectory(prefix="mimn-") as scratch:
        folder, count = Path(scratch), len(lesson.scenes)
        write_lesson(str(folder / LESSON), replace(lesson, carries_data=True))
        paths = [folder / f"{FILM}{index}" for index in range(count)]
        with (folder / "errors").open("wb") as errors, _studio(folder, errors.fileno()) as studio:
            try:
                while studio.poll() is None:
                    done = sum(path.exists() for path in paths)
                    report(done / count, f"Scene {min(done + 1, count)} of {count}")
                    time.sleep(0.03)
            finally:
                studio.kill()
        if not paths[-1].exists():
            cause = (folder / "errors").read_text(errors="replace").strip().rpartition("\n")[2]
            raise MimnError(f"The scenes could not be drawn ({cause or 'perhaps for lack of memory'}).")
        return [read_document(path, FILM) for path in paths]


def _studio(folder: Path, errors: int) -> subprocess.Popen[bytes]:
    environment = {"QT_SCALE_FACTOR": str(SHARPNESS)}
    if sys.platform != "win32":  # where this platform has no fonts
        environment["QT_QPA_PLATFORM"] = "offscreen"
    studio = f"{__package__}.studio"
    return start_module(studio, str(folder), stdout=errors, stderr=errors, environment=environment)
