"""The sweep on show. Outcomes are looked up by all that decides them, so none is ever stale."""

import math
from dataclasses import replace
from itertools import chain

from PySide6.QtCore import QObject, Signal

from mimn_engine.numerics.measures import measures_for
from mimn_engine.parameters import Real
from mimn_gui.explore.state.panes import Panes
from mimn_gui.explore.state.sweep import Outcome, Side, SweepChoice, Trial, outcomes, sliders, trials
from mimn_gui.kit.fields import slider_stops
from mimn_gui.kit.runner import Runner

_MOST_VALUES = 11


def swept_values(parameter: Real) -> list[float]:
    stops = [stop for stop in slider_stops(parameter) if stop is not None]
    stride = max(1, math.ceil((len(stops) - 1) / (_MOST_VALUES - 1)))
    return stops[::-stride][::-1]  # counted from the top, which is the rounder end


class Sweep(QObject):
    changed = Signal()

    def __init__(self, panes: Panes) -> None:
        super().__init__(panes)
        self._panes, self.runner = panes, Runner(self)
        self.choice: SweepChoice | None = None
        self.last_moved: tuple[Side, str] | None = None
        self._known: list[tuple[Trial, Outcome]] = []
        self._started_for: list[list[Trial]] = []
        self.runner.busy_changed.connect(self.changed)
        for signal in (panes.choice_changed, panes.data.changed, panes.data.training_marks_changed):
            signal.connect(self._settings_changed)

    @property
    def sliders(self) -> dict[tuple[Side, str], Real]:
        return sliders(self._panes.data.current.choice, self._panes.choices)

    @property
    def parameter(self) -> Real | None:
        """None too if the data or the models no longer have that slider."""
        return self.sliders.get((self.choice.side, self.choice.name)) if self.choice else None

    @property
    def values(self) -> list[float]:
        return swept_values(each) if (each := self.parameter) else []

    @property
    def results(self) -> list[list[Outcome | None]]:
        """The outcomes by model and value; None where one is not yet known for the settings as they stand."""
        return [[self._outcome(trial) for trial in row] for row in self._trials()]

    def toggle(self) -> None:
        """Sweep the slider that was moved last, or close the sweep."""
        offered = self.sliders
        slider = self.last_moved if self.last_moved in offered else next(iter(offered), None)
        measure = self._panes.data.current.leading_measure
        self.choose(SweepChoice(*slider, measure) if slider and self.choice is None else None)

    def choose(self, choice: SweepChoice | None) -> None:
        self.choice = choice
        self.start()

    def set_measure(self, measure: str) -> None:
        self.choice = self.choice and replace(self.choice, measure=measure)
        self.changed.emit()

    def start(self) -> None:
        """Work out what is missing."""
        self.runner.cancel()
        self._started_for, data = self._trials(), self._panes.data.current
        wanted: list[Trial] = []
        for trial in chain(*zip(*self._started_for, strict=True)):  # value by value, so that all lines grow
            wanted += [trial] * (trial not in wanted)
        self._known = [(trial, outcome) for trial, outcome in self._known if trial in wanted]
        if missing := [trial for trial in wanted if self._outcome(trial) is None]:
            self.runner.start(lambda: outcomes(missing, data), on_items=self._arrived, delivery_ms=100)
        self.changed.emit()

    def _trials(self) -> list[list[Trial]]:
        if self.choice is None or not (values := self.values):
            return []
        data = self._panes.data
        return [
            trials(self.choice, values, data.current, each, data.training_marks)
            for each in self._panes.choices
        ]

    def _outcome(self, trial: Trial) -> Outcome | None:
        return next((outcome for known, outcome in self._known if known == trial), None)

    def _arrived(self, found: list[tuple[Trial, Outcome]]) -> None:
        self._known += found
        self.changed.emit()

    def _settings_changed(self) -> None:
        if self.choice is not None:
            data = self._panes.data.current
            if data.dataset.labels is not None and self.choice.measure not in measures_for(
                data.dataset.target.kind
            ):
                self.choice = replace(self.choice, measure=data.leading_measure)
            if self.runner.busy and self._trials() != self._started_for:
                self.runner.cancel()
            self.changed.emit()
