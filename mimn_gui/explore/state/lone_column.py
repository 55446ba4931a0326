"""Whether one column alone explains the chosen model's score, worked out once that score is on show."""

import numpy as np

from mimn_gui.explore.state.frame import Frame
from mimn_gui.explore.state.on_request import OnRequest
from mimn_gui.explore.state.panes import Panes
from mimn_gui.explore.state.shown import Shown


class LoneColumn(OnRequest):
    def __init__(self, panes: Panes) -> None:
        super().__init__(panes)
        self._subject: object = None  # the result that `_sentence` is about
        self._sentence = ""

    @property
    def behind(self) -> bool:
        return super().behind or self.runner.busy

    def sentence(self, shown: Shown) -> str:
        """Empty unless it is known to hold for this result, which `changed` announces."""
        return self._sentence if shown.frame and _subject_of(shown.frame) == self._subject else ""

    def _catch_up(self) -> None:
        frame = self._model.shown.frame
        if frame is not None and _subject_of(frame) == self._subject:
            return
        self.runner.cancel()
        self._subject, self._sentence = None, ""
        if frame is not None and _is_final_score_on_a_file(frame):
            self._subject = _subject_of(frame)
            self.runner.start(lambda: _notice(frame), self._found)

    def _found(self, sentence: str) -> None:
        self._sentence = sentence
        self.changed.emit()


def _subject_of(frame: Frame) -> object:
    return frame.request.run, frame.request.unseen


def _is_final_score_on_a_file(frame: Frame) -> bool:
    request, run = frame.request, frame.request.run
    is_last = request.finished and request.index == len(run.steps) - 1 and request.line is None
    return is_last and run.can_refit and run.data.choice.is_file


def _notice(frame: Frame) -> str:
    from mimn_engine.evaluation.lone_column import judged_measure, lone_column_notice  # imports SciPy

    data, unseen, scores = frame.request.run.data, frame.request.unseen, frame.test
    if scores is None:
        return ""
    splits = [(data.parts["train"].bags, data.parts["test"].bags)]
    if unseen is not None:
        tested = (unseen.fold_of == fold for fold in range(len(unseen.models)))
        splits = [(np.flatnonzero(~is_test), np.flatnonzero(is_test)) for is_test in tested]
    return lone_column_notice(data.dataset, splits, getattr(scores, judged_measure(data.dataset)))
