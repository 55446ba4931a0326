"""The lesson's scenes as a menu, with the course's other lessons below them."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QWidget

from mimn_gui.lessons.captions import plain_words
from mimn_gui.lessons.goal import Standing
from mimn_gui.lessons.results import Results
from mimn_gui.lessons.state import Lessons

_LETTERS = 44  # about so many of a caption name its scene


class SceneList(QMenu):
    def __init__(self, lessons: Lessons, results: Results, parent: QWidget) -> None:
        super().__init__(parent)
        self._lessons, self._results, self.course = lessons, results, QMenu("Lessons", self)
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        lessons, metrics = self._lessons, self.fontMetrics()
        self.clear()
        self.course.clear()
        attempts = self._results.of(lessons.lesson) if lessons.lesson else {}
        for index, scene in enumerate(lessons.lesson.scenes if lessons.lesson else ()):
            words = metrics.elidedText(
                plain_words(scene.caption),
                Qt.TextElideMode.ElideRight,
                _LETTERS * metrics.horizontalAdvance("x"),
            )
            if scene.goal and (attempt := attempts.get(index)):
                states = ["met"] * Standing(scene.goal, attempt.value).met + ["handed in"] * bool(
                    attempt.hand_in
                )
                words += f"\t{', '.join(states)}"
            action = self.addAction(_numbered(index, words), partial(lessons.go_to, index))
            action.setCheckable(True)
            action.setChecked(index == lessons.index)
        if lessons.place is not None:
            for place, plain in enumerate(lessons.course):
                self.course.addAction(_numbered(place, plain["title"]), partial(lessons.start_course, place))
            self.addSeparator()
            self.addMenu(self.course)


def _numbered(index: int, text: str) -> str:
    """The first nine can be chosen by their digit."""
    return f"{'&' * (index < 9)}{index + 1}  {text.replace('&', '&&')}"
