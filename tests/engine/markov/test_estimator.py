import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import log_loss, recall_score

from mimn_engine import MIMNClassifier, MimnError, make_gaussian_bags
from mimn_engine.data.ratio import ratio_threshold
from tests.engine.markov.examples import witness_bags


def shifted_bags():
    bags, labels = witness_bags(0, shift=3)
    return [bag * [10, 0.1, 1] + 50 for bag in bags], labels


def test_settings_and_formula_load_without_the_heavy_libraries():
    check = "import sys, mimn_engine.markov.formula; assert not {'sklearn', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_coefficients_are_in_the_original_units_and_can_be_set():
    bags, labels = shifted_bags()
    model = MIMNClassifier().fit(bags, labels)
    before = model.score_instances(bags)[3]
    np.testing.assert_allclose(before, bags[3] @ model.coef_ + model.intercept_)
    dragged = model.with_boundary([0.1, 2, 0], -100)
    np.testing.assert_allclose(dragged.score_instances(bags)[3], bags[3] @ [0.1, 2, 0] - 100)
    np.testing.assert_array_equal(model.score_instances(bags)[3], before)
    embedded = model.embed(bags)
    assert sum(dragged.objective(embedded, labels)) > sum(model.objective(embedded, labels))
    assert model.squared_norm_ == pytest.approx(np.sum((model.coef_ * np.vstack(bags).std(axis=0)) ** 2))
    with pytest.raises(MimnError, match="3 finite coefficients"):
        model.with_boundary([1, np.nan, 0], 0)


def test_a_curved_boundary_has_no_coefficients():
    model = MIMNClassifier(kernel="rbf", max_iter=2).fit(*shifted_bags())
    assert not hasattr(model, "coef_")
    with pytest.raises(MimnError, match="linear kernel"):
        model.with_boundary([1, 0, 0], 0)


@pytest.mark.parametrize("potential", ["mimn", "rmimn", "gmimn"])
def test_explanations_agree_with_predictions_at_any_snapshot(potential):
    bags, labels = shifted_bags()
    model = MIMNClassifier(potential, max_iter=12, calibration="none")
    model = model.at(list(model.fit_steps(bags, labels))[8])
    decisions, painted = model.decision_function(bags), model.predict_instances(bags)
    for bag, decision, labelling in zip(bags, decisions, painted, strict=True):
        explanation = model.explain_bag(bag)
        assert explanation.decision == pytest.approx(decision)
        assert explanation.best_counts[int(decision > 0)] == labelling.sum()
        assert explanation.sentence.startswith("Positive" if decision > 0 else "Negative")


def test_the_sentence_states_the_rule():
    model = MIMNClassifier("rmimn", max_iter=1).fit(*witness_bags(0, n_features=1)).with_boundary([1], 0)
    assert model.explain_bag([[1], [2], [-1], [-1], [-3]]).sentence == (
        "Negative: 2 of its 5 instances score above zero, and a positive bag needs at least 3."
    )


def test_labels_given_the_truth_obey_the_rule_even_where_the_prediction_is_wrong():
    bags, labels = witness_bags(0, shift=0)
    model = MIMNClassifier("rmimn", max_iter=3).fit(bags, labels)
    embedded = model.embed(bags)
    prediction = model.infer_given(embedded, labels)
    counts = np.add.reduceat(prediction.instance_labels, embedded.starts)
    assert (prediction.labels != labels).any()
    np.testing.assert_array_equal(counts >= ratio_threshold(0.5, embedded.sizes), labels)


def test_with_many_classes_a_bag_is_labelled_by_the_network_of_its_given_class():
    bags, _ = witness_bags(0, shift=0)
    labels = np.arange(len(bags)) % 3
    model = MIMNClassifier(kernel="linear", max_iter=3).fit(bags, labels)
    embedded = model.embed(bags)
    given = model.infer_given(embedded, labels)
    assert (given.labels != labels).any()
    for bag, k, found in zip(bags, labels, embedded.split(given.instance_labels), strict=True):
        scores = bag @ model.coef_[k] + model.intercept_[k]
        np.testing.assert_array_equal(found, (k + 1) * ((scores > 0) | (scores == scores.max())))


@pytest.mark.parametrize(("ratio", "bins_below"), [(0.2, 1), (0.6, 3)])
def test_gmimn_finds_the_ratio(ratio, bins_below):
    data = make_gaussian_bags("simple", "rmimn", bag_size=20, ratio=ratio)
    negative, positive = MIMNClassifier("gmimn").fit(data.bags, data.labels).cardinality_weights_
    assert (positive > negative).tolist() == [False] * bins_below + [True] * (5 - bins_below)


def test_cardinality_weights_are_held_restrained_or_free():
    data = make_gaussian_bags(spread=0.5)
    gaps = [
        np.ptp(
            MIMNClassifier(optimizer="qp", cardinality=how).fit(data.bags, data.labels).cardinality_weights_
        )
        for how in ("held", "restrained", "free")
    ]
    assert 0 == gaps[0] < gaps[1] < gaps[2]


def rare_bags(seed):
    bags, labels = witness_bags(seed, n_bags=1000, shift=2)
    chosen = np.flatnonzero((labels == 0) | (np.arange(1000) < 60))
    return [bags[i] for i in chosen], labels[chosen]


def test_class_weights_find_a_rare_class_and_probabilities_know_that_it_is_rare():
    (bags, labels), (new, truth) = rare_bags(0), rare_bags(1)
    balanced, plain = (MIMNClassifier(class_weight=how).fit(bags, labels) for how in ("balanced", "none"))
    assert recall_score(truth, balanced.predict(new)) > 0.6 > recall_score(truth, plain.predict(new))
    for model in (balanced, plain):
        assert model.predict_proba(new)[:, 1].mean() == pytest.approx(truth.mean(), abs=0.02)
    assert log_loss(truth, balanced.predict_proba(new)) < 0.9 * log_loss(
        truth, np.full(len(truth), truth.mean())
    )


@pytest.mark.parametrize("calibration", ["quick", "full"])
def test_probabilities_admit_that_memorised_noise_says_nothing(calibration):
    (bags, labels), (new, truth) = (witness_bags(seed, n_bags=80, n_features=150, shift=0) for seed in (0, 1))
    model = MIMNClassifier(calibration=calibration, max_iter=40).fit(bags, labels)
    assert model.score(bags, labels) > 0.95
    assert log_loss(truth, model.predict_proba(new)) < 0.75


def test_probabilities_follow_the_classes_and_change_no_decision():
    bags, labels = shifted_bags()
    names = np.array(["non-musk", "musk"])[labels]
    model, bare = (MIMNClassifier(calibration=how).fit(bags, names) for how in ("quick", "none"))
    np.testing.assert_array_equal(
        model.classes_[model.predict_proba(bags).argmax(axis=1)], model.predict(bags)
    )
    np.testing.assert_array_equal(model.decision_function(bags), bare.decision_function(bags))
    assert not hasattr(bare, "predict_proba")


def test_many_classes_paint_instances_by_class():
    rng = np.random.default_rng(0)
    labels, bags = np.arange(45) % 3, rng.normal(size=(45, 5, 3))
    bags[np.arange(45), 2, labels] += 9
    model = MIMNClassifier(kernel="rbf", n_landmarks=60)
    snapshots = list(model.fit_steps(bags, labels))
    assert [bool(snapshot.stop_reason) for snapshot in snapshots].count(True) == 1
    assert model.at(snapshots[1]).decision_function(bags).shape == (45, 3)
    np.testing.assert_array_equal(model.predict_proba(bags).argmax(axis=1), labels)
    assert np.mean(np.array(model.predict_instances(bags)) == np.outer(labels + 1, np.arange(5) == 2)) > 0.97
    with pytest.raises(MimnError, match="two classes"):
        model.explain_bag(bags[0])


def test_the_formula_follows_the_settings():
    text = MIMNClassifier(potential="rmimn", rho=0.3, optimizer="lp", kernel="poly", degree=3).formula()
    assert all(part in text for part in ("0 if t ≥ 0.3 m", "‖w‖₁", "^3"))
    assert all(part in MIMNClassifier().formula() for part in ("c⁺ if t ≥ 1", "‖w‖²", "‖c‖₁"))


@pytest.mark.parametrize("potential", ["mimn", "rmimn"])
@pytest.mark.parametrize("lead", [-0.7, 0.4])
def test_a_typical_bag_at_the_bag_threshold_is_a_tie(potential, lead):
    data = make_gaussian_bags(n_bags=20, bag_size=7)
    model = MIMNClassifier(potential, kernel="linear", init="bags", max_iter=2).fit(data.bags, data.labels)
    model.weights_ = np.array([[1, 0, 0, 0, lead]])
    level = model.with_boundary(np.zeros(2), model.bag_threshold())
    assert level.decision_function(data.bags[:1]) == pytest.approx([0], abs=1e-9)
