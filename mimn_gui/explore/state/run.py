"""One training run: the job that steps the estimator, and the record of its steps."""

import copy
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.methods import DEFAULT_METHOD, Method, find_method, make_method, method_for, methods_for
from mimn_engine.numerics.scores import Scores
from mimn_engine.parameters import Choice, parameters_of
from mimn_engine.progress import report
from mimn_engine.results import Prediction, Snapshot
from mimn_engine.saving.migrations import with_one_network
from mimn_engine.saving.trained_model import TrainedModel
from mimn_engine.schema import Fields, migration, saved
from mimn_gui.explore.state.data import Data
from mimn_gui.explore.state.marks import NO_MARKS, Marks

if TYPE_CHECKING:
    from mimn_engine.evaluation.entries import Entry
    from mimn_engine.evaluation.out_of_fold import OutOfFold
    from mimn_engine.evaluation.search import Search

_COSTLY_SECONDS = 5
_FREE_SCORING_SECONDS = 0.2


@saved("tuned")
@dataclass(frozen=True)
class Tuned:
    """How Tune chose some settings, so that a cross-validation can choose them again inside each fold."""

    tried: dict[str, tuple[Any, ...]]  # the values of each
    before: dict[str, Any]  # the value from which each started
    options: dict[str, Any]  # the other fields of the `Search`

    def without(self, name: str) -> "Tuned | None":
        """This record without a setting that has been changed by hand; None if no other is left."""
        tried = {each: values for each, values in self.tried.items() if each != name}
        return Tuned(tried, {each: self.before[each] for each in tried}, self.options) if tried else None


@saved("model-choice", version=2)
@dataclass(frozen=True)
class ModelChoice:
    method: str
    settings: dict[str, Any]  # all of them
    tuned: Tuned | None = field(default=None, compare=False)

    @classmethod
    def of(cls, method: str = DEFAULT_METHOD, **settings: Any) -> "ModelChoice":
        return cls(method, find_method(method).defaults | settings)

    def with_setting(self, name: str, value: Any) -> "ModelChoice":
        return ModelChoice(
            self.method, self.settings | {name: value}, self.tuned and self.tuned.without(name)
        )

    def tuned_by(self, search: "Search", best: dict[str, Any]) -> "ModelChoice":
        """With the best settings of a search, which adds to any earlier one."""
        grid, earlier = search.grid(self.method, self.settings), self.tuned or Tuned({}, {}, {})
        before = {name: self.settings[name] for name in grid} | earlier.before
        options = {name: getattr(search, name) for name in parameters_of(type(search))}
        return ModelChoice(self.method, self.settings | best, Tuned(earlier.tried | grid, before, options))

    def as_entry(self) -> "Entry":
        """For cross-validation, in which what Tune chose must be chosen again without the test bags."""
        from mimn_engine.evaluation.entries import Entry  # not needed for the first paint
        from mimn_engine.evaluation.search import Search

        parameters, tuned = self.abilities.parameters, self.tuned or Tuned({}, {}, {})
        tried = {
            name: values for name, values in tuned.tried.items() if parameters[name].applies(self.settings)
        }
        start = replace(self, settings=self.settings | {name: tuned.before[name] for name in tried})
        return Entry(
            self.method, start.changed_settings, tune=Search(tried, **tuned.options) if tried else None
        )

    def suits(self, target: Target) -> bool:
        """Whether its method can learn this target. Bags without labels rule none out."""
        return target.kind == "none" or self.method in methods_for(target)

    def counterpart(self, target: Target) -> "ModelChoice":
        """A choice that suits another kind of target: the method of the same name, or else the default."""
        same = (each for each in methods_for(target).values() if each.short_name == self.abilities.short_name)
        return ModelChoice.of(next(same, method_for(target)).name)

    @property
    def abilities(self) -> Method:
        return find_method(self.method)

    def usable(self, marks: Marks) -> Marks:
        """A method without the ability ignores them."""
        return marks if self.abilities.learns_from_marks else NO_MARKS

    @property
    def has_straight_boundary(self) -> bool:
        return self.abilities.has_straight_boundary(self.settings)

    @property
    def changed_settings(self) -> dict[str, Any]:
        """The settings that apply and differ from their defaults."""
        parameters = self.abilities.parameters
        return {
            name: value
            for name, value in self.settings.items()
            if value != parameters[name].default and parameters[name].applies(self.settings)
        }

    def title(self, others: "Sequence[ModelChoice]", briefly: bool = False) -> str:
        """How it is trained, and whatever else sets it apart from the others, which include it.

        `briefly` puts the method's variant in place of how it is trained.
        """
        method, settings = self.abilities, self.settings
        alike = [other.settings for other in others if other.method == method.name]
        # Headline settings go from the general to the particular, such as a Markov network's optimizer.
        headlines = [name for name, each in method.parameters.items() if each.headline]
        always = headlines[:1] if briefly else headlines[-1:]
        words = [method.title] if (len(alike) < len(others) and not briefly) or not always else []
        for name, value in settings.items():
            parameter = method.parameters[name]
            differs = any(other[name] != value for other in alike if parameter.applies(other))
            if (differs or name in always) and parameter.applies(settings):
                if not isinstance(parameter, Choice):
                    words.append(f"{parameter.label} {parameter.in_words(value)}")
                else:
                    named = f"{parameter.label.lower()} " * (value == "auto" or parameter.advanced)
                    said = "auto" if value == "auto" else parameter.in_words(value)
                    words.append(named + (said.lower() if named and said.istitle() else said))
        return ", ".join(words)


@migration("model-choice", to_version=2)
def _keep_to_one_untuned_network(fields: Fields) -> Fields:
    settings = with_one_network(fields["settings"]) if fields["method"] == "mimn" else fields["settings"]
    return fields | {"tuned": None, "settings": settings}


@saved("step", version=2)
@dataclass(frozen=True, eq=False)
class Step:
    snapshot: Snapshot | None  # None for a method that fits in one go
    seconds: float  # spent in the estimator so far
    train_score: float | None = None  # by the data's `curve_measure`
    test_score: float | None = None
    # Of the weights, where the method has a penalty on them, to put runs on one objective.
    squared_norm: float = 0.0


@migration("step", to_version=2)
def _call_the_accuracies_scores(fields: Fields) -> Fields:
    return {name.replace("_accuracy", "_score"): value for name, value in fields.items()}


@dataclass(frozen=True, eq=False)
class Untaught:
    """A whole fit from the bags' labels alone. Any marks carry on from it, which spares fitting it again."""

    model: Any
    embedded: Bags
    steps: list[Step]


@dataclass(frozen=True, eq=False)
class Fitted:
    """What a job hands over with each step."""

    model: Any
    embedded: Bags  # all the bags, held-out ones too
    step: Step
    prediction: Prediction | None = None  # if the step was scored


@dataclass(eq=False)
class Run:
    data: Data
    choice: ModelChoice
    applied: bool = False  # a model trained elsewhere, to which all the bags are alike
    marks: Marks = NO_MARKS  # that it learns from
    untaught: Untaught | None = None  # that it carries on from
    steps: list[Step] = field(default_factory=list)
    first: Fitted | None = None
    latest: Fitted | None = None
    finished: bool = False
    interrupted: bool = False
    known_unsaved: bool | None = None  # overrides the guess in `unsaved`
    trained: TrainedModel | None = None
    unseen: "OutOfFold | None" = None  # once these settings have been cross-validated
    stability: np.ndarray | None = None  # once they have been refitted on resampled bags

    @classmethod
    def of(cls, model: TrainedModel, data: Data, applied: bool, marks: Marks = NO_MARKS) -> "Run":
        settings = {name: getattr(model.estimator, name) for name in find_method(model.method).parameters}
        choice = ModelChoice(model.method, settings)
        marks = NO_MARKS if applied else choice.usable(marks)
        return cls(data, choice, applied, marks, known_unsaved=False, trained=model)

    def is_for(self, data: Data, choice: ModelChoice, marks: Marks) -> bool:
        return (
            self.data is data
            and self.choice == choice
            and (self.applied or self.marks == choice.usable(marks))
        )

    def extend(self, arrived: list[Fitted]) -> None:
        self.steps += [fitted.step for fitted in arrived]
        self.first, self.latest = self.first or arrived[0], arrived[-1]

    def untaught_fit(self) -> Untaught | None:
        """For a run with other marks to carry on from, if the method can."""
        if self.untaught or self.applied or self.latest is None:
            return self.untaught
        is_whole = (last := self.steps[-1].snapshot) is None or last.stop_reason
        if not (is_whole and self.choice.abilities.learns_from_marks):
            return None
        if (model := self.latest.model.untaught) is None or (self.marks and last is None):
            return None
        steps = self.steps[: len(model.loss_curve_) or None]
        if end := steps[-1].snapshot:  # which a fit with marks went on from
            steps[-1] = replace(steps[-1], snapshot=replace(end, stop_reason=model.stop_reason_))
        return Untaught(model, self.latest.embedded, steps)

    @property
    def seconds_per_mark(self) -> float:
        """How long the next fit with other marks may be expected to take."""
        untaught = self.untaught_fit()
        return self.steps[-1].seconds - (untaught.steps[-1].seconds if untaught else 0)

    def model_at(self, index: int) -> Any:
        assert self.latest is not None
        snapshot = self.steps[index].snapshot
        return self.latest.model if snapshot is None else self.latest.model.at(snapshot)

    def prediction_at(self, index: int) -> Prediction:
        step, latest = self.steps[index], self.latest
        assert latest is not None
        return (latest.step is step and latest.prediction) or self.model_at(index).infer(latest.embedded)

    def trained_model(self) -> TrainedModel:
        """The model after its last step, wherever the playback stands."""
        model = self.trained or TrainedModel.of(self.model_at(-1), self.data.dataset)
        self.trained = model if self.finished else self.trained
        return model

    @property
    def unsaved(self) -> bool:
        """A quick fit on generated bags does not count: one click brings it back."""
        if self.known_unsaved is not None:
            return self.known_unsaved
        return bool(self.steps) and (self.data.choice.is_file or self.steps[-1].seconds > _COSTLY_SECONDS)

    @property
    def can_refit(self) -> bool:
        return not self.applied and self.data.dataset.labels is not None

    @property
    def tested_part(self) -> str:
        """A model from elsewhere is scored on all the bags, unless the data holds some out itself."""
        return "all" if self.applied and not self.data.holds_out_its_own else "test"

    @cached_property
    def automatic_values(self) -> dict[str, Any]:
        """What the fit took for its automatic settings, which is known from its first step on."""
        return self.model_at(0).automatic_values()

    @cached_property
    def unseen_scores(self) -> Scores | None:
        """The run's cross-validated scores, once it has been cross-validated."""
        assert self.unseen is not None
        return self.data.scores(self.unseen.prediction, "all")

    @property
    def has_curve(self) -> bool:
        return bool(self.steps) and self.steps[0].snapshot is not None

    @property
    def outcome(self) -> str:
        """Why the run ended, in a sentence."""
        if self.applied:
            return "A model trained earlier, applied to these bags."
        if self.interrupted:
            return "Stopped before the end."
        return f"{self.model_at(-1).stop_reason_} ({self.steps[-1].seconds:.2f} s)"


def training_set(data: Data, marks: Marks) -> Dataset:
    """The bags to fit, with those of these marks that are on them."""
    dataset, train = data.dataset, data.parts["train"].bags
    labels = dataset.required_labels()
    classes = dataset.class_names if dataset.target.is_classes else ()
    if missing := [name for k, name in enumerate(classes) if k not in labels[train]]:
        raise MimnError(
            f"No training bag is of the class “{missing[0]}”. Training needs bags of every class."
        )
    return replace(marks.on(dataset), appearance=None).subset(train)  # a fit has no use for the pictures


def training_steps(
    data: Data,
    choice: ModelChoice,
    marks: Marks = NO_MARKS,
    scores_seldom: bool = False,
    untaught: Untaught | None = None,
) -> Iterator[Fitted]:
    """A new fit, or else the steps of `untaught` and then those that the marks add."""
    training = training_set(data, choice.usable(marks))
    if untaught is None:
        model = make_method(choice.method, **choice.settings)
        snapshots = model.fit_steps(training.bags, training.labels, **model.fit_arguments(training))
        yield from _scored(data, model, snapshots, scores_seldom)
        return
    if untaught.steps[0].snapshot or not training.n_marks:  # a method that fits in one go has one step
        yield from (Fitted(untaught.model, untaught.embedded, step) for step in untaught.steps)
    if training.n_marks:
        model = copy.copy(untaught.model)
        snapshots = model.teach_steps(training.bags, training.labels, training.instance_marks)
        yield from _scored(data, model, snapshots, scores_seldom, untaught)


def _scored(
    data: Data,
    model: Any,
    snapshots: Iterator[Snapshot],
    scores_seldom: bool,
    untaught: Untaught | None = None,
) -> Iterator[Fitted]:
    """Scoring a step can cost more than taking it, so it gets about as much time as the fit, at most.

    When `scores_seldom`, ever fewer steps are scored. The first and the last always are.
    """
    embedded, spent = (untaught.embedded, untaught.steps[-1].seconds) if untaught else (None, 0.0)
    step, scoring, resumed = None, spent, time.perf_counter()
    for snapshot in snapshots:
        spent += time.perf_counter() - resumed
        embedded = embedded or model.embed(data.dataset.bags)
        now = model.at(snapshot)
        squared_norm, _ = now.penalty_terms() or (0.0, None)
        count, began = snapshot.iteration, time.perf_counter()
        due = math.isqrt(count) ** 2 == count if scores_seldom else scoring < spent + _FREE_SCORING_SECONDS
        prediction = now.infer(embedded) if due or snapshot.stop_reason else None
        step = Step(snapshot, spent, *_step_scores(data, prediction), squared_norm)
        scoring += time.perf_counter() - began
        yield Fitted(model, embedded, step, prediction)
        resumed = time.perf_counter()
    if step is None:
        yield _in_one_step(data, model, spent + time.perf_counter() - resumed)


def recorded_steps(data: Data, model: Any, steps: list[Step]) -> Iterator[Fitted]:
    """A model that is trained already, with its steps if they were kept."""
    if not steps or steps[0].snapshot is None:
        yield _in_one_step(data, model, steps[0].seconds if steps else 0.0)
        return
    beliefs = (model.at(step.snapshot).beliefs() for step in steps if step.snapshot)
    if not all(each is None or each.are_valid_for(len(data.parts["train"].rows)) for each in beliefs):
        raise MimnError("The saved steps are not those of these training bags. Train the model again.")
    embedded = model.embed(data.dataset.bags)
    yield from (Fitted(model, embedded, step) for step in steps)


def _in_one_step(data: Data, model: Any, seconds: float) -> Fitted:
    report(None, "Predicting")
    embedded = model.embed(data.dataset.bags)
    prediction = model.infer(embedded)
    return Fitted(model, embedded, Step(None, seconds, *_step_scores(data, prediction)), prediction)


def _step_scores(data: Data, prediction: Prediction | None) -> tuple[float | None, float | None]:
    if prediction is None or data.dataset.labels is None:
        return None, None
    if data.curve_measure != "accuracy":
        parts = (data.scores(prediction, name) for name in ("train", "test"))
        on_train, on_test = (getattr(scores, data.curve_measure, None) for scores in parts)
        return on_train, on_test
    right = prediction.labels == data.dataset.labels  # `scores` would work out the AUC too
    train, test = (data.parts[name].bags for name in ("train", "test"))
    return _share(right[train]), _share(right[test])


def _share(flags: np.ndarray) -> float | None:
    return int(np.count_nonzero(flags)) / len(flags) if len(flags) else None
