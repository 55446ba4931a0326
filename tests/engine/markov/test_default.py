"""What the default network chooses for itself, and that it is right where a plain one is not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, roc_auc_score

from mimn_engine import (
    MIMNClassifier,
    evaluate,
    make_digit_bags,
    make_gaussian_bags,
    make_method,
    make_noisy_images,
    make_slides,
)
from mimn_engine.data.splits import holdout_split
from mimn_engine.markov import choices
from mimn_engine.numerics import whitening
from mimn_engine.numerics.scores import score
from mimn_engine.results import Prediction
from tests.public_data import public_set


@pytest.mark.parametrize("rule", ["mimn", "rmimn"])
@pytest.mark.parametrize("layout", ["simple", "complex", "images"])
def test_it_is_the_linear_network_where_a_line_does(layout, rule):
    data = make_noisy_images(rule, 60) if layout == "images" else make_gaussian_bags(layout, rule)
    model, linear = (MIMNClassifier(rule, kernel=k).fit(data.bags, data.labels) for k in ("auto", "linear"))
    assert model.kernel_ == "linear" and "straight" in model.summary()
    assert_array_equal(model.coef_, linear.coef_)


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("layout", ["ring", "xor"])
def test_it_curves_where_it_must(layout, sampled, monkeypatch):
    if sampled:
        monkeypatch.setattr(choices, "_MOST_BAGS", 120)
        monkeypatch.setattr(choices, "_MOST_INSTANCES", 1000)
    data, new = (make_gaussian_bags(layout, random_state=seed) for seed in (0, 1))
    model = MIMNClassifier().fit(data.bags, data.labels)
    assert model.kernel_ == "soft-rbf" and "curved" in model.summary() and "tanh" in model.formula()
    assert model.score(new.bags, new.labels) >= 0.97 and not hasattr(model, "coef_")
    same = MIMNClassifier(kernel="soft-rbf").fit(data.bags, data.labels)
    assert_array_equal(model.decision_function(new.bags), same.decision_function(new.bags))


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_a_rare_concept_behind_stain_and_patient(seed):
    data = make_slides(72, 300, 128, 0.02, 7, seed, nuisance=1, slides_per_patient=2)
    train, test = data.subset(np.arange(48)), data.subset(np.arange(48, 72))
    assert set(train.groups).isdisjoint(test.groups) and len(set(train.groups)) == 24
    model = MIMNClassifier().fit(train.bags, train.labels, train.groups)
    scores = evaluate(test, model.predict_all(test.bags))
    assert scores.auc >= 0.98 and scores.instance_auc >= 0.99
    assert log_loss(test.labels, model.predict_proba(test.bags)) < 0.35


def test_the_automatic_method_finds_it_too():
    data = make_slides(48, 150, 96, 0.04, 8, nuisance=1, slides_per_patient=2)
    train, test = data.subset(np.arange(32)), data.subset(np.arange(32, 48))
    model = make_method("auto").fit(train.bags, train.labels, train.groups)
    scores = evaluate(test, model.predict_all(test.bags))
    assert scores.auc >= 0.9 and scores.instance_auc >= 0.99


@pytest.mark.parametrize("largest_system", [2048, 30], ids=["tall", "wide"])
def test_whitening_solves_the_shrunk_covariance(largest_system, monkeypatch):
    monkeypatch.setattr(whitening, "LARGEST_SYSTEM", largest_system)
    rng = np.random.default_rng(0)
    instances, vector = rng.normal(size=(30, 50)) @ rng.normal(size=(50, 50)), rng.normal(size=50)
    instances = instances if largest_system == 30 else np.vstack([instances, 2 * instances])
    covariance = np.cov(instances.T)
    expected = np.linalg.solve(covariance + 0.1 * covariance.diagonal().mean() * np.eye(50), vector)
    found = whitening.Whitening(instances).apply(vector)
    assert_allclose(found / np.linalg.norm(found), expected / np.linalg.norm(expected))


@pytest.mark.parametrize("class_weight", ["balanced", "none"])
@pytest.mark.parametrize("shares", [[0.9, 0.1], [0.6, 0.3, 0.1]], ids=str)
def test_the_prediction_follows_the_probabilities_and_their_threshold(shares, class_weight):
    rng = np.random.default_rng(0)
    labels = rng.choice(len(shares), 300, p=shares)
    bags = rng.normal(size=(300, 4, 3))
    bags[np.arange(300), 0, labels] += 2
    model = MIMNClassifier(class_weight=class_weight).fit(bags[:150], labels[:150])
    chances = model.predict_proba(bags[150:])
    cuts = model.threshold_ if len(shares) > 2 else [1 - model.threshold_, model.threshold_]
    assert_array_equal((chances / cuts).argmax(axis=1), model.predict(bags[150:]))
    assert (np.ptp(cuts) < 1e-9) == (class_weight == "none")
    expected = roc_auc_score(labels[150:], chances if len(shares) > 2 else chances[:, 1], multi_class="ovr")
    assert score(labels[150:], model.predict_all(bags[150:])).auc == pytest.approx(expected)


def test_a_shift_of_one_bags_scores_leaves_many_class_auc_alone():
    rng = np.random.default_rng(0)
    labels = np.arange(60) % 3
    decision = np.eye(3)[labels] + 0.5 * rng.random((60, 3)) + 100 * rng.normal(size=(60, 1))
    assert score(labels, Prediction(decision)).auc == 1


def test_a_random_start_has_a_sane_size_where_decisions_vanish():
    data = make_noisy_images(n_bags=20)
    data = data.subset(holdout_split(data)[0])
    for seed in range(4):
        model = MIMNClassifier("gmimn", kernel="linear", init="random", random_state=seed, max_iter=2)
        assert model.fit(data.bags, data.labels).loss_curve_[0] < 1e6


def test_descent_does_not_turn_every_instance_positive():
    data = make_digit_bags()
    scores = (
        MIMNClassifier(kernel="soft-rbf").fit(data.bags, data.labels).predict_all(data.bags).instance_scores
    )
    assert np.mean(scores[data.truth == 1] > 0) > 0.95 and np.mean(scores[data.truth == 0] > 0) < 0.3


def test_held_out_accuracy_holds_up_through_a_run_on_musk():
    data, falls = public_set("musk1"), []
    for seed in range(24):
        train, test = map(data.subset, holdout_split(data, random_state=seed))
        model, plain = MIMNClassifier(), MIMNClassifier(kernel="linear", init="data", calibration="none")
        curve = [model.score(test.bags, test.labels) for _ in model.fit_steps(train.bags, train.labels)]
        plain_score = plain.fit(train.bags, train.labels).score(test.bags, test.labels)
        falls.append([np.mean(curve[: len(curve) // 4]), curve[-1], plain_score])
    early, last, plain_score = np.mean(falls, axis=0)
    assert last >= early - 0.02 and last >= plain_score + 0.03


@pytest.mark.parametrize("seed", range(2))
def test_the_default_labels_a_whole_tumour_and_not_only_its_core(seed):
    data = make_slides(80, 600, 32, 0.03, random_state=seed)
    train, new = data.subset(np.arange(60)), data.subset(np.arange(60, 80))
    model = MIMNClassifier().fit(train.bags, train.labels)
    assert evaluate(new, model.predict_all(new.bags)).instance_f1 > 0.6


def test_only_large_data_gets_a_shorter_descent(monkeypatch):
    data = make_gaussian_bags(n_bags=400)
    assert MIMNClassifier().fit(data.bags, data.labels).chosen_["max_iter"] == 200
    monkeypatch.setattr("mimn_engine.markov.problem._WORK", 50 * data.bags.instances.size)
    for settings, limit in (({}, 50), ({"max_iter": 80}, 80), ({"init": "random"}, 200)):
        model = MIMNClassifier(kernel="linear", **settings).fit(data.bags, data.labels)
        assert model.chosen_["max_iter"] == limit
