"""Runs kept for comparison on one objective."""

from collections.abc import Iterator
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from mimn_engine.schema import Fields, migration, saved
from mimn_gui.explore.state.data import Data
from mimn_gui.explore.state.marks import Marks
from mimn_gui.explore.state.panes import Panes
from mimn_gui.explore.state.run import ModelChoice, Run, Step, training_steps
from mimn_gui.kit.runner import Runner

MOST_PINS = 6


@saved("pin", version=2)
@dataclass(frozen=True, eq=False)
class Pin:
    choice: ModelChoice
    steps: list[Step]
    cost: float | None  # the C that the run used, where the method has a penalty on its weights
    of_other_bags: bool = False  # it came in a workspace whose data did not open

    @classmethod
    def of(cls, run: Run) -> "Pin":
        terms = run.model_at(-1).penalty_terms()
        return cls(run.choice, list(run.steps), float(terms[1]) if terms else None)

    def title(self, others: "list[Pin]") -> str:
        return self.choice.title([other.choice for other in others])

    def loss_at(self, step: Step, shared_cost: float | None) -> float:
        """Runs with a penalty on their weights are all given the same one."""
        assert step.snapshot is not None
        if self.cost is None or shared_cost is None:
            return step.snapshot.loss
        return step.snapshot.data_loss + step.squared_norm / (2 * shared_cost)


@migration("pin", to_version=2)
def _be_of_the_bags_on_show(fields: Fields) -> Fields:
    return fields | {"of_other_bags": False}


def why_not_comparable(pins: list[Pin]) -> list[str]:
    """What differs among the runs and alters the meaning of their losses."""
    if any(pin.of_other_bags for pin in pins):
        return ["their bags"]
    if len({pin.choice.method for pin in pins}) > 1:
        return ["method"]
    shaping = [name for name, each in pins[0].choice.abilities.parameters.items() if each.shapes_loss]
    return [name for name in shaping if len({pin.choice.settings[name] for pin in pins}) > 1]


def can_pin(run: Run | None) -> bool:
    return run is not None and run.has_curve


class Pins(QObject):
    changed = Signal()

    def __init__(self, panes: Panes) -> None:
        super().__init__(panes)
        self._panes = panes
        self.pins: list[Pin] = []
        self.runner = Runner(self)
        self._panes.data.changed.connect(self.clear)  # a loss on other bags compares with nothing
        self._panes.data.training_marks_changed.connect(self.clear)

    def pin_current(self) -> None:
        run = self._panes.chosen.current_run
        if run is not None and can_pin(run):
            self.add([Pin.of(run)])

    def add(self, pins: list[Pin]) -> None:
        choices = [pin.choice for pin in pins]
        self.pins = ([pin for pin in self.pins if pin.choice not in choices] + pins)[-MOST_PINS:]
        self.changed.emit()

    def train(self, choices: list[ModelChoice]) -> None:
        data, marks = self._panes.data.current, self._panes.data.training_marks
        self.runner.start(lambda: _pinned_runs(data, choices, marks), on_items=self.add)

    def clear(self) -> None:
        self.runner.cancel()
        if self.pins:
            self.pins = []
            self.changed.emit()


def _pinned_runs(data: Data, choices: list[ModelChoice], marks: Marks) -> Iterator[Pin]:
    for choice in choices:
        run = Run(data, choice)
        run.extend(list(training_steps(data, choice, marks)))
        yield Pin.of(run)
