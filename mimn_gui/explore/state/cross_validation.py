"""Every bag predicted by a fold that did not see it, worked out once the look calls for that."""

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from mimn_gui.explore.state.run import Run
from mimn_gui.kit.runner import Runner

if TYPE_CHECKING:
    from mimn_engine.evaluation.out_of_fold import OutOfFold


def can_cross_validate(run: Run | None) -> bool:
    return run is not None and not run.applied and run.data.dataset.labels is not None


class CrossValidation(QObject):
    """The result is kept with its run, and so can never outlive a change of the data or a setting."""

    ended = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.runner = Runner(self)
        self._run: Run | None = None

    def follow(self, run: Run | None) -> None:
        """`run` is the one whose result is wanted now, if any is."""
        if run is None or not (run.finished and can_cross_validate(run)) or run.unseen is not None:
            self._run = None
            self.runner.cancel()
        elif run is not self._run:
            self._run = run

            def ended(unseen: "OutOfFold") -> None:
                run.unseen = unseen
                self.ended.emit()

            self.runner.start(lambda: _cross_validate(run), ended)


def _cross_validate(run: Run) -> "OutOfFold":
    from mimn_engine.evaluation.out_of_fold import out_of_fold

    entry = run.choice.as_entry()
    seeded = replace(entry, settings={**entry.settings, "random_state": run.choice.settings["random_state"]})
    return out_of_fold(run.data.dataset, seeded, run.data.choice.seed)
