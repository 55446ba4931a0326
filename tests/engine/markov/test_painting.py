"""The default network paints the right instances, and tells one story about them."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import f1_score, roc_auc_score

from mimn_engine import (
    Bags,
    MIMNClassifier,
    TrainedModel,
    evaluate,
    holdout_split,
    load_model,
    make_concept_or_distribution,
    make_digit_bags,
    make_gaussian_bags,
    make_noisy_images,
    painted_shares,
    save_model,
)
from mimn_engine.numerics.decisions import following_verdicts, standing_out_cut


def halves(data):
    return [data.subset(part) for part in holdout_split(data, 0.4, random_state=0)]


def overlapping(seed=0, n_classes=2):
    """Bags of unequal sizes, in which no rule gets every bag right."""
    rng = np.random.default_rng(seed)
    labels, sizes = np.arange(90) % n_classes, rng.integers(2, 12, 90)
    bags = Bags.from_sizes(rng.normal(size=(sizes.sum(), 12)), sizes)
    bags.instances[bags.starts, labels] += 2.5 * (labels > 0)
    bags.instances[:, -1] += 0.4 * bags.spread(labels)
    return bags, labels


@pytest.mark.parametrize("digit", [1, 3, 8, 9])
def test_it_paints_hard_digits_far_better_than_copying(digit):
    train, test = halves(make_digit_bags(digit, random_state=3))
    scores = evaluate(test, MIMNClassifier().fit(train.bags, train.labels).predict_all(test.bags))
    assert scores.instance_f1 > 0.8 > 0.4 > scores.baseline("instance_f1")


@pytest.mark.parametrize(
    ("blend", "rule", "words"), [(0, "one", "One positive"), (1, "many", "Many instances")]
)
def test_its_words_follow_what_makes_the_bags_positive(blend, rule, words):
    data, model = make_concept_or_distribution(blend), MIMNClassifier()
    assert "also learns whether" in model.description()
    model.fit(data.bags, data.labels)
    assert model.rule_ == rule and words in model.description() and bool(model.caveat()) == (rule == "many")


def test_a_lone_network_that_adds_up_does_not_claim_that_one_instance_decides():
    data = make_gaussian_bags(rule="rmimn")
    model = MIMNClassifier(cardinality="restrained").fit(data.bags, data.labels)
    assert "Many instances" in model.description()


def test_where_one_network_is_enough_it_is_the_model():
    data = make_gaussian_bags(layout="simple", spread=0.2)
    model = MIMNClassifier().fit(data.bags, data.labels)
    assert not model.has_two_networks and model.loss_curve_[-1] == min(model.loss_curve_)
    assert_allclose(
        np.concatenate(model.score_instances(data.bags)), data.bags.instances @ model.coef_ + model.intercept_
    )


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_scores_labels_verdicts_and_explanations_agree_at_every_stage(seed, n_classes):
    (bags, labels), (new, _) = overlapping(seed, n_classes), overlapping(seed + 10, n_classes)
    model = MIMNClassifier()
    steps = list(model.fit_steps(bags, labels))
    assert model.has_two_networks and [step.iteration for step in steps] == list(range(len(steps)))
    for step in [*steps[::9], steps[-1]]:
        found = (now := model.at(step)).predict_all(new)
        assert_array_equal(found.instance_labels > 0, found.instance_scores > 0)
        if n_classes == 2:
            assert_array_equal(np.maximum.reduceat(found.instance_labels, new.starts), found.labels)
        for bag in range(0, len(new), 7):
            k = None if n_classes == 2 else int(found.labels[bag])
            why, decision = now.explain_bag(new[bag], k), np.max(found.decision[bag])
            assert why.decision == pytest.approx(decision, rel=1e-3, abs=1e-4)
            assert_array_equal(
                why.labelling(int(decision > 0)).labels, found.instance_labels[new.span(bag)] > 0
            )


def test_calibration_and_saving_change_no_score(tmp_path):
    bags, labels = overlapping()
    quick, full, none = (
        MIMNClassifier(calibration=how).fit(bags, labels) for how in ("quick", "full", "none")
    )
    save_model(TrainedModel.of(quick), tmp_path / "model.mimn")
    for other in (full, none, load_model(tmp_path / "model.mimn").estimator):
        assert_array_equal(other.predict_all(bags).instance_scores, quick.predict_all(bags).instance_scores)


@pytest.mark.parametrize("data", [make_noisy_images(n_bags=40), make_digit_bags(8)], ids=["images", "digits"])
def test_the_steps_go_from_chance_to_the_fitted_model(data):
    model = MIMNClassifier()
    steps = list(model.fit_steps(data.bags, data.labels))
    first, last = (model.at(step).decision_function(data.bags) for step in (steps[0], steps[-1]))
    assert roc_auc_score(data.labels, first) == 0.5 and steps[0].stage and "noise" not in model.stop_reason_
    assert_array_equal(last, MIMNClassifier().fit(data.bags, data.labels).decision_function(data.bags))


@pytest.mark.parametrize("share", [0.03, 0.2, 0.5])
def test_the_cut_paints_nearly_as_well_as_the_best_one(share):
    rng = np.random.default_rng(0)
    bags, labels = Bags.from_sizes(np.zeros((40_000, 1)), [200] * 200), np.arange(200) % 2
    truth = (rng.random(40_000) < share) & bags.spread(labels == 1)
    scores = 7 + 3 * (rng.normal(size=40_000) + 3 * truth)
    inside = bags.spread(labels == 1)
    best = max(f1_score(truth, inside & (scores > cut)) for cut in np.linspace(7, 16, 30))
    assert f1_score(truth, inside & (scores > standing_out_cut(bags, scores, labels))) > best - 0.03


def test_a_positive_verdict_raises_one_of_equal_instances_and_agreeing_bags_are_left_alone():
    bags, scores = Bags.from_sizes(np.zeros((9, 1)), [3, 3, 3]), np.array([-1.0, -1, -1, 2, 1, -1, 3, -2, 1])
    moved = following_verdicts(bags, scores, np.array([True, False, True]), np.array([0.5, -7, 9]))
    assert moved.tolist() == [0.5, -1, -1, -2, -3, -5, 3, -2, 1]


def test_refits_are_sure_of_clear_instances_and_unsure_on_noise():
    data = make_gaussian_bags(layout="simple", n_bags=40, spread=0.1)
    shares = np.concatenate(painted_shares(MIMNClassifier(), data, data.bags, n_refits=6))
    assert np.abs(shares - data.truth).mean() < 0.03
    noise = replace(data, bags=data.bags.with_instances(np.random.default_rng(0).normal(size=(400, 5))))
    shares = np.concatenate(painted_shares(MIMNClassifier(), noise, noise.bags, n_refits=6))
    assert np.mean((shares > 0) & (shares < 1)) > 3 * np.mean(shares == 1)
