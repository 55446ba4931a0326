"""Further fits of a finished run's settings, which are only made once the look calls for them."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from mimn_engine.methods import make_method
from mimn_gui.explore.state.run import Run
from mimn_gui.kit.runner import Runner

if TYPE_CHECKING:
    from mimn_engine.evaluation.out_of_fold import OutOfFold


class Refits(QObject):
    """The result is kept in a field of its run, and so never outlives a change of the data or a setting."""

    ended = Signal()

    def __init__(self, parent: QObject, field: str, job: Callable[[Run], Any]) -> None:
        super().__init__(parent)
        self.runner, self._field, self._job = Runner(self), field, job
        self._run: Run | None = None

    def follow(self, run: Run | None) -> None:
        """`run` is the one whose result is wanted now, if any is."""
        if run is None or not (run.finished and run.can_refit) or getattr(run, self._field) is not None:
            self._run = None
            self.runner.cancel()
        elif run is not self._run:
            self._run = run

            def ended(result: Any) -> None:
                setattr(run, self._field, result)
                self.ended.emit()

            self.runner.start(lambda: self._job(run), ended)


def cross_validated(run: Run) -> "OutOfFold":
    """Every bag predicted by a fold that did not see it."""
    from mimn_engine.evaluation.out_of_fold import out_of_fold

    entry = run.choice.as_entry()
    seeded = replace(entry, settings={**entry.settings, "random_state": run.choice.settings["random_state"]})
    return out_of_fold(run.marks.on(run.data.dataset), seeded, run.data.choice.seed)


def resampled(run: Run) -> np.ndarray:
    """How the instances are painted by refits on some of the training bags. See `painting_stability`."""
    from mimn_engine.evaluation.stability import painting_stability

    data, model = run.data, make_method(run.choice.method, **run.choice.settings)
    training = run.marks.on(data.dataset).subset(data.parts["train"].bags)
    return painting_stability(model, training, data.dataset.bags, random_state=data.choice.seed)
