"""Picturing and scoring the steps of a fit must not cost more than the fit."""

from types import SimpleNamespace

import numpy as np
import pytest

from mimn_engine.base import BagClassifier
from mimn_gui.explore.state import run
from mimn_gui.explore.state.run import ModelChoice, Run, training_steps


@pytest.fixture
def costs(monkeypatch):
    """On a made-up clock, a step takes 10 ms and scoring it takes `costs.scoring` seconds."""
    costs, infer, fit_steps = (
        SimpleNamespace(now=0.0, scoring=0.0),
        BagClassifier.infer,
        BagClassifier.fit_steps,
    )

    def slow_infer(model, embedded):
        costs.now += costs.scoring
        return infer(model, embedded)

    def slow_steps(*arguments, **named):
        for snapshot in fit_steps(*arguments, **named):
            costs.now += 0.01
            yield snapshot

    monkeypatch.setattr(run, "time", SimpleNamespace(perf_counter=lambda: costs.now))
    monkeypatch.setattr(BagClassifier, "infer", slow_infer)
    monkeypatch.setattr(BagClassifier, "fit_steps", slow_steps)
    return costs


def test_dear_scores_are_spread_over_the_run_and_take_about_as_long_as_it(app, costs):
    def accuracies():
        steps = training_steps(app.data.current, ModelChoice.of("milboost"))
        return np.array([each.step.test_score for each in steps], float)

    whole = accuracies()
    costs.now, costs.scoring = 0.0, 0.05
    some = accuracies()
    scored = np.flatnonzero(~np.isnan(some))
    assert len(whole) > 50 and not np.isnan(whole).any()
    assert (scored[0], scored[-1]) == (0, len(whole) - 1) and np.diff(scored).max() <= 6
    assert np.array_equal(some[scored], whole[scored])
    assert costs.now < 2 * 0.01 * len(whole) + 0.35


@pytest.mark.parametrize("method", ["mimn", "witness-svm", "attention"])
def test_the_newest_step_is_pictured_from_its_scoring(app, method):
    kept = Run(app.data.current, ModelChoice.of(method))
    for fitted in training_steps(kept.data, kept.choice):
        kept.extend([fitted])
    assert kept.prediction_at(-1) is fitted.prediction
    for index in (0, -1):
        own = kept.model_at(index).predict_all(kept.data.dataset.bags)
        for name in ("decision", "instance_scores", "probabilities"):
            np.testing.assert_array_equal(getattr(kept.prediction_at(index), name), getattr(own, name))
