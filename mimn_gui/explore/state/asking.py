"""The chosen model's questions: instances worth marking, one at a time."""

from collections.abc import Set

import numpy as np

from mimn_engine.errors import MimnError
from mimn_gui.explore.state.data import Data
from mimn_gui.explore.state.marking import Marking
from mimn_gui.explore.state.marks import Marks
from mimn_gui.explore.state.on_request import OnRequest
from mimn_gui.explore.state.panes import Panes
from mimn_gui.explore.state.run import Run


class Asking(OnRequest):
    def __init__(self, panes: Panes, marking: Marking) -> None:
        super().__init__(panes)
        self._panes, self._marking = panes, marking
        self.active = False
        self.row: int | None = None  # the instance in question
        self._skipped: set[int] = set()
        self._asked_of: tuple[Run, Marks] | None = None
        self._first = False
        for signal in (panes.busy_changed, marking.changed):
            signal.connect(self._timer.start)
        marking.changed.connect(self._forget_status)
        panes.data.changed.connect(self.stop)

    @property
    def behind(self) -> bool:
        return super().behind or self.runner.busy

    @property
    def possible(self) -> bool:
        model = self._panes.chosen
        return model.choice.abilities.learns_from_marks and not (
            model.data.current.why_not_markable or model.shown.applied
        )

    def start(self) -> None:
        model = self._panes.chosen
        if self.possible and not self.active:
            self.active, self._skipped, self._first = True, set(), True
            model.look.change(marking=True, tool="select", cross_validated=False)
            if model.current_run is None:
                model.train("end")
            self._set_status("")

    def stop(self, why: str = "") -> None:
        self.runner.cancel()
        self.active, self.row, self._asked_of = False, None, None
        self._set_status(why)

    def answer(self, label: int) -> None:
        if self.row is not None:
            self._marking.mark(np.array([self.row]), label)
            self._catch_up()

    def skip(self) -> None:
        if self.row is not None:
            self._skipped.add(self.row)
            self._catch_up()

    def _forget_status(self) -> None:
        self._set_status("")

    def _catch_up(self) -> None:
        if not self.active:
            return
        model, data = self._panes.chosen, self._panes.data
        if not (self.possible and model.look.current.marking):
            self.stop()
            return
        if self.row is not None:
            if self.row not in self._skipped and self.row not in data.marks.rows:
                return
            self.row = self._asked_of = None
            self.changed.emit()
        # A model that is too slow to follow each mark still asks, from its last fit.
        run, marks, skipped = model.run, data.training_marks, frozenset(self._skipped)
        if model.trainer.busy or model.is_refitting:
            self.runner.cancel()
            self._asked_of = None
        elif run is None or run.data is not data.current or run.choice != model.choice or run.applied:
            self.stop()
        elif (run, marks) != self._asked_of:
            self._asked_of = run, marks
            self.runner.start(lambda: next_question(run, marks, skipped), self._ask, self._fail)

    def _ask(self, row: int | None) -> None:
        if row is None:
            self.stop("There is nothing left to ask.")
            return
        shown, self.row = self._panes.shown, row
        view = _view_for(shown.data, shown.view, self._first)
        part = "all" if shown.part_name == "test" else shown.look.part
        self._first = False
        self._panes.look.change(
            view=view,
            part=part,
            selected=int(shown.data.owner[row]),
            instance=row,
            selection=None,
            partner=None,
        )
        self.changed.emit()

    def _fail(self, error: MimnError) -> None:
        self.stop(str(error))


def _view_for(data: Data, view: str, first: bool) -> str:
    """One in which the instance can be seen. After the first question, the user's choice stands."""
    if data.dataset.sentences is not None and (first or view not in ("instances", "bags")):
        return "reading"
    if data.dataset.has_places and (first or view not in ("instances", "bags", "pictures", "patches")):
        return "slide"
    return view if view in ("instances", "bags", "pictures", "patches") else "instances"


def next_question(run: Run, marks: Marks, skipped: Set[int]) -> int | None:
    """The row of the best suggestion that has not been skipped."""
    dataset, train = run.data.dataset, run.data.parts["train"].bags
    per_bag = marks.on(dataset).instance_marks
    pairs = run.model_at(-1).suggest_instances(
        dataset.bags[train],
        dataset.required_labels()[train],
        len(skipped) + 1,
        instance_labels=per_bag and [per_bag[bag] for bag in train],
    )
    rows = (int(dataset.bags.starts[train[bag]]) + instance for bag, instance in pairs)
    return next((row for row in rows if row not in skipped), None)
