"""Each model's held-out scores along one slider of the data or of the models. No Qt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from mimn_engine.data.generators import GENERATORS
from mimn_engine.errors import MimnError
from mimn_engine.long_jobs import Declined
from mimn_engine.methods import make_method
from mimn_engine.numerics.measures import MEASURES
from mimn_engine.numerics.scores import Scores, evaluate
from mimn_engine.parameters import Real
from mimn_engine.schema import saved
from mimn_gui.explore.state.data import Data, DataChoice, loading_job
from mimn_gui.explore.state.marks import NO_MARKS, Marks
from mimn_gui.explore.state.run import ModelChoice, training_set

Side = Literal["data", "model"]


@saved("sweep")
@dataclass(frozen=True)
class SweepChoice:
    side: Side
    name: str  # of a generator's option, or of the setting of every model that has it
    measure: str = "accuracy"

    def check(self) -> None:
        """Raise `ValueError` if a sweep that was read from a file makes no sense."""
        if self.measure not in MEASURES:
            raise ValueError(f"its sweep has the unknown measure {self.measure!r}")

    def moves(self, model: ModelChoice) -> bool:
        """Whether the model has a number of this name in use."""
        parameter = model.abilities.parameters.get(self.name)
        return isinstance(parameter, Real) and parameter.applies(model.settings)


@dataclass(frozen=True)
class Trial:
    """One fit: all that decides its scores."""

    data: DataChoice
    checksum: str
    model: ModelChoice
    marks: Marks = NO_MARKS


Outcome = Scores | str  # or why there are none


def sliders(data: DataChoice, models: Sequence[ModelChoice]) -> dict[tuple[Side, str], Real]:
    """All that apply. Where models share a name, the first one's range is swept."""
    owners: list[tuple[Side, dict, dict]] = [
        ("model", model.abilities.parameters, model.settings) for model in models
    ]
    if data.source is not None and data.source.is_generated:
        generator = GENERATORS[data.source.location]
        owners.append(("data", generator.parameters, generator.defaults | data.source.options))
    found: dict[tuple[Side, str], Real] = {}
    for side, parameters, settings in owners:
        for name, parameter in parameters.items():
            if isinstance(parameter, Real) and parameter.slider and parameter.applies(settings):
                found.setdefault((side, name), parameter)
    return found


def trials(
    sweep: SweepChoice, values: Sequence[float], data: Data, model: ModelChoice, marks: Marks = NO_MARKS
) -> list[Trial]:
    """What moving the slider to each value would train. A model that lacks the setting stays as it is.

    A slider of the data gives other instances, to which the marks do not apply.
    """
    choice, marks = data.full_choice, model.usable(marks)
    if sweep.side == "data":
        source = choice.source
        assert source is not None
        sources = (replace(source, options=source.options | {sweep.name: value}) for value in values)
        return [Trial(replace(choice, source=each, test_bags=None), "", model) for each in sources]
    if not sweep.moves(model):
        return [Trial(choice, data.checksum, model, marks)] * len(values)
    models = (replace(model, settings=model.settings | {sweep.name: value}) for value in values)
    return [Trial(choice, data.checksum, each, marks) for each in models]


def outcomes(wanted: Sequence[Trial], data: Data) -> Iterator[tuple[Trial, Outcome]]:
    """`data` is used for as long as the trials are on it."""
    declined: dict[str, str] = {}  # by method, so that the user is not asked about every value
    for trial in wanted:
        if trial.model.method in declined:
            yield trial, declined[trial.model.method]
            continue
        try:
            if trial.data != data.full_choice:
                data = loading_job(trial.data)()
            yield trial, _held_out_scores(data, trial.model, trial.marks)
        except MimnError as error:
            if isinstance(error, Declined):
                declined[trial.model.method] = str(error)
            yield trial, str(error)


def _held_out_scores(data: Data, choice: ModelChoice, marks: Marks) -> Outcome:
    training = training_set(data, marks)
    if not len(data.parts["test"].bags):
        return "No bags are held out. Set Held out, under More."
    model = make_method(choice.method, **choice.settings)
    model.fit(training.bags, training.labels, **model.fit_arguments(training))
    held_out = data.dataset.subset(data.parts["test"].bags)
    return evaluate(held_out, model.predict_all(held_out.bags))
