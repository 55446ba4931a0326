"""Choose a method's settings by cross-validation."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.source import open_data
from mimn_engine.data.splits import bags_to_train, untested_bags, with_copies_grouped
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.folds import FoldResult, fold_seconds, pooled_scores, pooled_value
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.evaluation.search import USUAL_FOLDS, Search, Wanted, shown
from mimn_engine.evaluation.statistics import Curve, Estimate, merit
from mimn_engine.evaluation.tasks import Task, Workers
from mimn_engine.evaluation.workers import start_workers
from mimn_engine.mark_tables import require_marks_ability
from mimn_engine.methods import find_method, make_method, method_for
from mimn_engine.numerics.measures import MEASURES, baseline_key
from mimn_engine.parameters import check_settings, parameters_of
from mimn_engine.progress import report

if TYPE_CHECKING:
    from mimn_engine.base import BagEstimator


def fit_method(
    method: str, settings: Mapping[str, Any], data: Dataset
) -> tuple["BagEstimator", dict[str, Any]]:
    """A `folds.Trainer`, once its first two arguments are bound."""
    model = make_method(method, **settings)
    return model.fit(data.bags, data.required_labels(), **model.fit_arguments(data)), dict(settings)


@dataclass(frozen=True, eq=False)
class Trial:
    """One combination of values, and its folds so far."""

    values: dict[str, Any]
    folds: list[FoldResult | None]
    pooled: bool = False  # as in `Plan`

    @property
    def error(self) -> str | None:
        return next((fold.error for fold in self.folds if fold and fold.error), None)

    def estimate(self, measure: str) -> Estimate | None:
        if self.error:
            return None
        if self.pooled and (value := pooled_value(pooled_scores(self.folds), measure)) is not None:
            return Estimate(value)
        return Estimate.of(fold.values.get(measure) for fold in self.folds if fold)


class Tuning:
    """A search and what it has found so far. Another thread may read it while `steps` runs."""

    def __init__(
        self,
        data: Dataset,
        method: str | None,
        settings: Mapping[str, Any],
        search: Search,
        random_state: int = 0,
    ) -> None:
        data.required_labels()
        method = method_for(data.target, method).name
        self.parameters = find_method(method).parameters
        check_settings(self.parameters, settings, method)
        self._whole = data
        if len(used := untested_bags(data)) < len(data.bags):
            data = data.subset(used)
        self.data, self.method, self.search = with_copies_grouped(data), method, search
        self.settings = find_method(method).defaults | seeded(settings, random_state)
        self.grid = search.grid(method, settings)
        kind = "auto" if search.folds is None else "kfold"
        self.plan = Protocol(kind, search.folds or USUAL_FOLDS, random_state=random_state).plan(data)
        self.splits = self.plan.splits[search.chosen_folds(len(self.plan.splits))]
        self.measure = search.measure_for(data)
        # Those that its folds learn from, each from those of its own training bags.
        self.n_marks = 0
        if find_method(method).learns_from_marks:
            self.n_marks = data.count_marks_in(train for train, _ in self.splits)
        self.trials: list[Trial] = []
        self.best: Trial | None = None
        self._by_values: dict[tuple[Any, ...], Trial] = {}
        self._sweeps: dict[str, list[Trial]] = {}

    def steps(self, n_jobs: int | None = 1, scheduler: str | None = None) -> Iterator[FoldResult]:
        """Yield each fold as it finishes. Closing the generator stops the search."""
        with start_workers([self.data], n_jobs, scheduler, reuse=True) as workers:
            each = fold_seconds(
                find_method(self.method), self.settings, self.data.bags, self.splits[0], self.grid
            )
            workers.confirm_if_long("Tuning", each * len(self.splits))
            for done, step in enumerate(self._search(workers), 1):
                report(done / (self.search.count(self.grid) * len(self.splits)), f"{done} fits")
                yield step

    def run(self, n_jobs: int | None = 1, scheduler: str | None = None) -> "Tuning":
        for _ in self.steps(n_jobs, scheduler):
            pass
        return self

    def _search(self, workers: Workers) -> Iterator[FoldResult]:
        if self.search.strategy == "grid" or not self.grid:
            combinations = itertools.product(*self.grid.values())
            trials = [self._trial(dict(zip(self.grid, values, strict=True))) for values in combinations]
            yield from self._run(trials, workers)
            self.best = self._best_of(trials)
            return
        best = self._trial_values({})
        for name, values in self.grid.items():
            if self.parameters[name].applies(self.settings | best):
                self._sweeps[name] = trials = [self._trial(best | {name: value}) for value in values]
                yield from self._run(trials, workers)
                self.best = self._best_of(trials)
                best = self.best.values

    def _trial_values(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """A value that has no effect keeps its first setting, so that equal models are fitted once."""
        settings = self.settings | dict(changes)
        return {
            name: (settings if self.parameters[name].applies(settings) else self.settings)[name]
            for name in self.grid
        }

    def _trial(self, changes: Mapping[str, Any]) -> Trial:
        values = self._trial_values(changes)
        key = tuple(values.values())
        if key not in self._by_values:
            self._by_values[key] = Trial(values, [None] * len(self.splits), self.plan.pooled)
            self.trials.append(self._by_values[key])
        return self._by_values[key]

    def _run(self, trials: list[Trial], workers: Workers) -> Iterator[FoldResult]:
        # Fold by fold, so that the settings of one fold find its distances still in the cache.
        trials = list(dict.fromkeys(trials))
        # Trials are judged on decisions, which calibration leaves as they are at the cost of further fits.
        settings = self.settings | ({"calibration": "none"} if "calibration" in self.parameters else {})
        tasks = (
            Task(
                (number, index),
                find_method(self.method),
                0,
                split,
                partial(fit_method, self.method, settings | trial.values),
            )
            for index, split in enumerate(self.splits)
            for number, trial in enumerate(trials)
            if trial.folds[index] is None and not trial.error
        )
        for (number, index), result in workers.run(tasks):
            trials[number].folds[index] = result
            yield result

    def _best_of(self, trials: list[Trial]) -> Trial:
        best = max(trials, key=self._merit)
        if best.error:
            raise MimnError(f"Every setting that was tried failed. The first reason: {trials[0].error}")
        return best

    def _merit(self, trial: Trial) -> tuple[float, ...]:
        """Few bags make many ties: a finer measure settles them, and then the fewest changes of settings."""
        measures = (self.measure, "rmse" if self.data.target.is_numbers else "auc")
        kept = sum(value == self.settings[name] for name, value in trial.values.items())
        return (*(merit(MEASURES[name], trial.estimate(name)) for name in measures), kept)

    @property
    def best_settings(self) -> dict[str, Any]:
        """All the method's settings, with the best values found."""
        return self.settings | (self.best.values if self.best else {})

    def fit(self) -> "BagEstimator":
        """The model with the best settings, fitted on all the bags that the data does not hold out."""
        training = with_copies_grouped(self._whole.subset(bags_to_train(self._whole)))
        return fit_method(self.method, self.best_settings, training)[0]

    def curve(self, name: str, measure: str | None = None) -> Curve:
        """The measure along one parameter. On a full grid, the others are at their best for each value."""
        if self.search.strategy == "grid":
            rivals = [
                [trial for trial in self.trials if trial.values[name] == value] for value in self.grid[name]
            ]
            trials = [max(each, key=self._merit, default=None) for each in rivals]
        else:
            trials = [*self._sweeps.get(name, [None] * len(self.grid[name]))]
        estimates = [trial.estimate(measure or self.measure) if trial else None for trial in trials]
        return Curve(self.parameters[name], self.grid[name], estimates)

    @property
    def baseline_note(self) -> str:
        """Such as ", majority 79.0": what the trivial answer gets on the folds of the best settings."""
        measure, estimate = (
            MEASURES[self.measure],
            self.best and self.best.estimate(baseline_key(self.measure)),
        )
        return f", {measure.baseline} {measure.text(estimate.mean)}" if estimate else ""

    def lone_column_notice(self) -> str:
        """A sentence on the column that alone explains nearly all of the best score, if there is one."""
        from mimn_engine.evaluation.lone_column import judged_measure, lone_column_notice  # imports SciPy

        estimate = self.best.estimate(judged_measure(self.data)) if self.best else None
        return lone_column_notice(self.data, self.splits, estimate.mean if estimate else None)

    def __repr__(self) -> str:
        estimate = self.best.estimate(self.measure) if self.best else None
        if not (self.best and estimate):
            return f"Tuning of {self.method}, not finished"
        measure = MEASURES[self.measure]
        figures = f"{measure.title} {measure.text(estimate.mean, estimate.spread)}{self.baseline_note}"
        marks = f", with {counted(self.n_marks, 'mark')}" if self.n_marks else ""
        return f"Best: {in_words(self.best.values)} ({figures}){marks}"


def seeded(settings: Mapping[str, Any], random_state: int) -> dict[str, Any]:
    """No fit of an experiment goes without a seed, or it could not be repeated."""
    return dict(settings) | ({"random_state": random_state} if settings.get("random_state") is None else {})


def in_words(values: Mapping[str, Any], names: Iterable[str] | None = None) -> str:
    return ", ".join(f"{name}={shown(values[name])}" for name in (values if names is None else names))


def tune(
    data: Dataset | str,
    method: str | None = None,
    parameters: Wanted = None,
    settings: Mapping[str, Any] | None = None,
    *,
    random_state: int = 0,
    n_jobs: int = 1,
    scheduler: str | None = None,
    **search: Any,
) -> Tuning:
    """Search for the best settings; `search` takes the other fields of `Search`.

    The default method is that of the data's kind of target.
    The best score flatters the method, having been chosen on the bags that it is measured on. For a figure
    to report, compare a tuned `Entry`.

    Returns
    -------
    The finished `Tuning`, with `best_settings`, a `curve` for each parameter, and `fit()` for the final
    model.

    >>> tune("gaussian", "mimn", {"C": [1e-6, 1]}, folds=3).best_settings["C"]
    1
    """
    check_settings(parameters_of(Search), search, "tune")
    dataset = open_data(data)[1]
    if dataset.n_marks:
        require_marks_ability(method_for(dataset.target, method).name)
    tuning = Tuning(dataset, method, settings or {}, Search(parameters, **search), random_state)
    return tuning.run(n_jobs, scheduler)
