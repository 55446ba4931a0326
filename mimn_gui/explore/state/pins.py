"""Runs kept for comparison on one objective."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QObject, Signal

from mimn_engine.methods import find_method
from mimn_engine.parameters import Choice
from mimn_gui.explore.state.data import Data
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.run import ModelChoice, Run, Step, training_steps
from mimn_gui.kit.runner import Runner

MOST_PINS = 6


@dataclass(frozen=True, eq=False)
class Pin:
    choice: ModelChoice
    steps: list[Step]
    cost: float  # the C that the run used

    @classmethod
    def of(cls, run: Run) -> "Pin":
        model: Any = run.model_at(-1)
        return cls(run.choice, list(run.steps), float(model.C_))

    def title(self, others: "list[Pin]") -> str:
        """The optimizer, and whatever else sets this run apart from the others."""
        settings, parameters = self.choice.settings, find_method(self.choice.method).parameters
        words = []
        for name, value in settings.items():
            parameter = parameters[name]
            differs = any(other.choice.settings[name] != value for other in others)
            if (differs or name == "optimizer") and parameter.applies(settings):
                number = f"{parameter.label} {'auto' if value is None else value}"
                words.append(
                    parameter.titles[value].partition(":")[0] if isinstance(parameter, Choice) else number
                )
        return ", ".join(words)


def can_pin(run: Run | None) -> bool:
    return run is not None and run.choice.method == "mimn" and run.has_curve


class Pins(QObject):
    changed = Signal()

    def __init__(self, model: ModelState) -> None:
        super().__init__(model)
        self._model = model
        self.pins: list[Pin] = []
        self.runner = Runner(self)
        self._model.data.changed.connect(self.clear)  # a loss on other bags compares with nothing

    def pin_current(self) -> None:
        run = self._model.current_run
        if run is not None and can_pin(run):
            self.add([Pin.of(run)])

    def add(self, pins: list[Pin]) -> None:
        choices = [pin.choice for pin in pins]
        self.pins = ([pin for pin in self.pins if pin.choice not in choices] + pins)[-MOST_PINS:]
        self.changed.emit()

    def train(self, choices: list[ModelChoice]) -> None:
        data = self._model.data.current
        self.runner.start(lambda: _pinned_runs(data, choices), on_items=self.add)

    def clear(self) -> None:
        self.runner.cancel()
        if self.pins:
            self.pins = []
            self.changed.emit()


def _pinned_runs(data: Data, choices: list[ModelChoice]) -> Iterator[Pin]:
    for choice in choices:
        run = Run(data, choice)
        run.extend(list(training_steps(data, choice)))
        yield Pin.of(run)
