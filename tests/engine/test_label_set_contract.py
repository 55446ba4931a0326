"""What every classifier in the catalogue promises when it is given a matrix of bags × labels."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from mimn_engine import load_model, save_model
from mimn_engine.data.bags import as_bags
from mimn_engine.dissimilarity import distances, set_kernels
from mimn_engine.methods import METHODS
from tests.engine.catalogue import light_model, lighten_auto

pytestmark = pytest.mark.filterwarnings("error")
every_method = pytest.mark.parametrize("name", METHODS)
LEARNED_TOGETHER = {"mimn", "attention", "auto"}


def easy_bags(n_bags, seed):
    """Bags of 4 to 6, in which instance k lies far out along feature k if the bag has label k; and labels."""
    rng = np.random.default_rng(seed)
    labels = np.column_stack([np.arange(n_bags) % 2, np.arange(n_bags) % 3 == 0]).astype(int)
    bags = [rng.standard_normal((rng.integers(4, 7), 3)) for _ in labels]
    for bag, own in zip(bags, labels, strict=True):
        bag[[0, 1], [0, 1]] += 9 * own
    return bags, labels


def with_constant_labels(labels):
    """Label 0, which no bag has, and a last one that all have."""
    return np.pad(labels, ((0, 0), (1, 1)), constant_values=((0, 0), (0, 1)))


(TRAIN, LABELS), (TEST, _) = easy_bags(36, 0), easy_bags(36, 1)


@pytest.fixture(autouse=True)
def quick_auto(monkeypatch):
    lighten_auto(monkeypatch)


@cache
def fitted(name):
    return light_model(name).fit(TRAIN, with_constant_labels(LABELS))


@every_method
def test_each_label_has_a_column_even_if_no_bag_or_every_bag_had_it(name):
    decision = fitted(name).decision_function(TEST)
    assert roc_auc_score(LABELS, decision[:, 1:3]) >= 0.85
    assert_array_equal(fitted(name).predict(TEST), decision > 0)
    assert (decision.argmin(axis=1) == 0).all() and (decision.argmax(axis=1) == 3).all()
    assert_allclose(fitted(name).decision_function(TEST[:1]), decision[:1], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", sorted(set(METHODS) - LEARNED_TOGETHER))
def test_a_column_is_that_of_the_label_alone(name):
    model = fitted(name)
    alone = light_model(name, scaling="none").fit(model.scaling_.apply(as_bags(TRAIN)), LABELS[:, 1])
    expected = alone.decision_function(model.scaling_.apply(as_bags(TEST)))
    assert_allclose(model.decision_function(TEST)[:, 2], expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if method.labels_instances])
def test_instances_take_only_the_labels_of_their_bag(name):
    model = fitted(name)
    painted, predicted = model.predict_instances(TEST), model.predict(TEST)
    assert all(has[own[own > 0] - 1].all() for own, has in zip(painted, predicted, strict=True))
    assert np.mean(np.array([own[:2] for own in painted]) == LABELS * [2, 3]) >= 0.8
    assert len(model.infer_alone(model.embed(TEST)).class_scores) == 4


@every_method
def test_it_describes_itself_and_is_saved(name, tmp_path):
    model = fitted(name)
    assert model.summary() and model.automatic_values() and model.caveat() == ""
    assert model.bag_threshold(1) is None and model.beliefs() is None
    save_model(model, tmp_path / "model")
    assert_array_equal(load_model(tmp_path / "model").predict(TEST).decision, model.decision_function(TEST))


@pytest.mark.parametrize("name", sorted({*LEARNED_TOGETHER, "set-kernel", "dissimilarity-parzen"}))
@pytest.mark.parametrize("n_bags", [2, 18])
@pytest.mark.parametrize("n_varying", [1, 2])
def test_a_label_of_one_bag_is_learned(name, n_bags, n_varying):
    labels = np.column_stack([np.arange(n_bags) == 1, LABELS[:n_bags, 1] * (n_varying - 1)])
    decision = light_model(name).fit(TRAIN[:n_bags], labels).decision_function(TEST)
    assert decision.shape == (36, 2) and np.isfinite(decision).all()


@pytest.mark.parametrize("name", ["mimn", "attention"])
def test_labels_are_trained_in_steps_together(name):
    model, steps, live = light_model(name), [], []
    for step in model.fit_steps(TRAIN, LABELS):
        steps.append(step)
        live.append(model.decision_function(TEST))
    assert [bool(step.stop_reason) for step in steps] == [False] * (len(steps) - 1) + [True]
    for step, decision in zip(steps, live, strict=True):
        assert_array_equal(model.at(step).decision_function(TEST), decision)


@pytest.mark.parametrize(
    "name", [name for name, each in METHODS.items() if each.family == "Bag dissimilarities"]
)
def test_bags_are_compared_once_for_all_labels(name, monkeypatch):
    calls = []
    for module, function in ((distances, "_compute"), (set_kernels, "kernel_sums")):
        real = getattr(module, function)
        monkeypatch.setattr(module, function, lambda *given, real=real: calls.append(1) or real(*given))
    light_model(name).fit(TRAIN, LABELS).predict(TEST)
    assert len(calls) == (1 if name == "nearest-bags" else 2)
