"""The process that stages each scene in an Explore tab that nobody sees, and photographs it."""

import gc
import os
import sys
from dataclasses import replace
from pathlib import Path

import psutil
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget

from mimn_engine.methods import METHODS
from mimn_engine.saving.documents import read_document, write_document
from mimn_gui.explore.recording import Recorder, photograph
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.spotlight import Spotlight
from mimn_gui.explore.tab import ExploreTab
from mimn_gui.export.conversions import pixels_of
from mimn_gui.export.web import webp_uri
from mimn_gui.kit import theme
from mimn_gui.kit.follow import due_in
from mimn_gui.kit.runner import Runner, end_all_threads
from mimn_gui.lessons.handout.film import FILM, LESSON, SHARPNESS, SIZE, Film
from mimn_gui.lessons.scene import Scene, subjects_of
from mimn_gui.lessons.staging import has_its_data, in_words, stage

_FRAMES, _SECONDS = 24, 4


class Studio:
    def __init__(self) -> None:
        self._explorer, no_caption = Explorer(), QWidget()
        self._tab = ExploreTab(self._explorer, no_caption)
        self._recorder = Recorder(self._explorer, self._tab)
        self._problems: list[str] = []
        self._window = psutil.Process().parent()
        self._explorer.failed.connect(self._problems.append)
        no_caption.hide()
        self._tab.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        self._tab.resize(*SIZE)
        self._tab.show()

    def film(self, scene: Scene) -> Film:
        explorer, problems, width = self._explorer, self._problems, round(SHARPNESS * SIZE[0])
        problems.clear()
        if benchmark := scene.missing_benchmark:
            return Film(problem=f"It needs {benchmark.title}, which has not been downloaded.")
        # As on the stage, less the playback: a page must not show controls that do nothing.
        explorer.offer_controls((), Spotlight(scene.subject or tuple(subjects_of(scene))))
        still = replace(scene, training="end") if scene.training == "play" else scene
        # The cause would name a folder of the teacher's.
        refused = lambda _: problems.append("Its data did not open.")  # noqa: E731
        explorer.data.open(scene.data, lambda: stage(explorer, still), refused, scene.carried)
        self._settle()
        if not (problems or has_its_data(scene, explorer.data.current)):
            problems.append("Its data file has changed since it was recorded.")
        if problems:
            return Film(problem=problems[0])
        made = Film(_uri([photograph(self._tab, width)]), settings=in_words(explorer, scene.controls))
        frames: list[QImage] = []
        if scene.training != "no" and explorer.playback.length > 1 and not scene.look.cross_validated:
            self._recorder.record(self._tab, frames.extend, width, count=_FRAMES)
            self._settle()
        return replace(made, animation=_uri(frames, SIZE[0])) if frames else made

    def _settle(self) -> None:
        calm, loop = 0, QEventLoop()
        while calm < 3:  # drawing can start another job
            QTimer.singleShot(10, loop.quit)
            loop.exec()
            runners = (*self._explorer.findChildren(Runner), *self._tab.findChildren(Runner))
            busy = not self._explorer.settled or self._recorder.busy or any(each.busy for each in runners)
            calm = 0 if busy or due_in(self._tab) else calm + 1
            if self._problems:
                self._recorder.stop()
            if self._window and not self._window.is_running():
                os._exit(1)
        gc.collect()


def _uri(frames: list[QImage], width: int | None = None) -> str:
    return webp_uri([pixels_of(frame)[..., :3] for frame in frames], _SECONDS, width)


def main(folder: Path) -> None:
    gc.disable()  # as in the window
    _app = QApplication([])
    theme.apply("light")
    for method in METHODS.values():  # or the threads of several panes would import one package at once
        _ = method.estimator
    studio = Studio()
    for index, scene in enumerate(read_document(folder / LESSON, LESSON).scenes):
        write_document(folder / f"{FILM}{index}", FILM, studio.film(scene))
    end_all_threads()
    os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
