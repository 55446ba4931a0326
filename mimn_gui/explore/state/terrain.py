"""The loss over the plane of a linear model's two weights, and the runs' paths across it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mimn_engine.errors import MimnError
from mimn_gui.explore.state.on_request import OnRequest
from mimn_gui.explore.state.panes import Panes
from mimn_gui.explore.state.pins import Pin, Pins
from mimn_gui.explore.state.run import Run
from mimn_gui.explore.state.shown import Shown

if TYPE_CHECKING:
    from mimn_engine.markov.landscape import Landscape


@dataclass(frozen=True, eq=False)
class Survey:
    run: Run
    landscape: "Landscape"
    path: np.ndarray  # steps × 2
    pinned: dict[Pin, np.ndarray]  # those whose weights lie in the same plane


def why_no_landscape(shown: Shown) -> str:
    """Empty if there can be one."""
    dataset = shown.data.dataset
    if dataset.bags.n_features != 2 or shown.can_focus or shown.target.is_numbers:
        return "The loss landscape needs two features and two classes."
    if shown.run is None or shown.frame is None:
        return "Training…" if shown.run else "Train a model to see its loss over the plane of its weights."
    if shown.run.marks:
        return "The loss landscape is that of the bag labels alone. Clear the marks to see it."
    if not hasattr(shown.frame.model, "loss_landscape"):
        return f"{shown.model.abilities.title} has no loss over a plane of weights."
    if not hasattr(shown.frame.model, "coef_"):
        return "This boundary is curved, so it has more than two weights. Choose the linear kernel."
    if getattr(shown.run.model_at(-1), "has_two_networks", False):
        return "This fit trained two networks, each with its own loss. Set Count weights to Restrained."
    return "" if shown.run.has_curve else "This model was trained earlier, so it took no path on these bags."


class Terrain(OnRequest):
    """Works out the chosen model's loss landscape."""

    def __init__(self, panes: Panes, pins: Pins) -> None:
        super().__init__(panes)
        self._panes, self._pins = panes, pins
        self._asked: object = None
        self._survey: Survey | None = None
        pins.changed.connect(self._timer.start)

    @property
    def behind(self) -> bool:
        return super().behind or self.runner.busy

    def survey(self, shown: Shown) -> Survey | None:
        return self._survey if self._survey and self._survey.run is shown.run else None

    def stop(self) -> None:
        if self.runner.busy:
            self.runner.cancel()
            self._set_status("Stopped. Open the landscape again to map it.")

    def _catch_up(self) -> None:
        shown, pins = self._panes.chosen.shown, list(self._pins.pins)
        run = shown.run if shown.look.details == "landscape" and not why_no_landscape(shown) else None
        asked = (run, pins) if run and (run.finished or run.interrupted) else None
        if asked != self._asked:
            self._asked = asked
            self.runner.cancel()
            if run and asked:
                self.runner.start(lambda: _surveys(run, pins), on_error=self._fail, on_items=self._arrived)
            self._set_status("")

    def _arrived(self, surveys: list[Survey]) -> None:
        self._survey = surveys[-1]
        self.changed.emit()

    def _fail(self, error: MimnError) -> None:
        self._set_status(str(error))


def _surveys(run: Run, pins: list[Pin]) -> Iterator[Survey]:
    assert run.latest is not None
    model: Any = run.model_at(-1)
    own, train = Pin.of(run), run.data.parts["train"].bags
    # Weights are kept for scaled features, so they only compare under one scaling.
    alike = [pin for pin in (own, *pins) if _units(pin) == _units(own)]
    paths = {pin: model.path_of([step.snapshot for step in pin.steps]) for pin in alike}
    pinned = {pin: path for pin, path in paths.items() if path is not None and pin is not own}
    bags, labels = run.latest.embedded[train], run.data.dataset.required_labels()[train]
    for landscape in model.loss_landscape(bags, labels, [paths[own], *pinned.values()]):
        yield Survey(run, landscape, paths[own], pinned)


def _units(pin: Pin) -> tuple[str, str]:
    return pin.choice.method, pin.choice.settings["scaling"]
