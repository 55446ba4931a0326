"""The attention network against its formulas, finite differences and brute force."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from mimn_engine import Bags, Dataset, evaluate, make_gaussian_bags, make_method
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.out_of_fold import out_of_fold
from mimn_engine.neural import training
from mimn_engine.neural.layers import Layers
from mimn_engine.neural.objective import Objective
from mimn_engine.neural.targets import Targets

POOLINGS = ["gated", "max", "mean"]


def random_problem(seed, pooling, n_classes, sizes=None):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 7, 6) if sizes is None else sizes
    bags = Bags.from_sizes(rng.normal(size=(sum(sizes), 3)), sizes)
    layers = Layers.initial(3, 5, 2 * (pooling == "gated"), n_classes if n_classes > 2 else 1, rng)
    return bags, np.arange(len(bags)) % n_classes, replace(layers, vector=rng.normal(size=len(layers.vector)))


def logits_by_the_paper(layers, bag, pooling, kept=1.0):
    """Ilse et al. pool the hidden vectors first, and classify the result."""
    first, first_bias, gates, gates_bias, bidder, scorer, scorer_bias = layers.parts()
    hidden = np.maximum(np.tanh(bag / 2) @ first + first_bias, 0) * kept
    if pooling == "max":
        return (hidden @ scorer + scorer_bias).max(axis=0)
    if pooling == "mean":
        return hidden.mean(axis=0) @ scorer + scorer_bias[0]
    content, gate = np.hsplit(hidden @ gates + gates_bias, 2)
    pooled = softmax((np.tanh(content) * expit(2 * gate)) @ bidder, axis=0).T @ hidden
    return np.diag(pooled @ scorer) + scorer_bias[0]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("pooling", POOLINGS)
@pytest.mark.parametrize("seed", range(2))
def test_the_gradient_is_that_of_the_papers_loss(seed, pooling, n_classes):
    bags, labels, layers = random_problem(seed, pooling, n_classes)
    rng, chosen = np.random.default_rng(seed), np.array([4, 0, 3, 5])
    kept = rng.choice([0, 1.25, 1.25], (4, 5))
    targets = np.eye(n_classes)[labels[chosen], -layers.n_outputs :]

    def losses(vector):
        moved = replace(layers, vector=vector)
        p = expit(
            [logits_by_the_paper(moved, bags[b], pooling, k) for b, k in zip(chosen, kept, strict=True)]
        )
        return -(targets * np.log(p) + (1 - targets) * np.log1p(-p)).sum(axis=1)

    objective = Objective(layers, bags, Targets.of(labels), pooling)
    assert_allclose(objective.at(chosen, kept, rng), losses(layers.vector))
    steps = 1e-6 * np.eye(len(layers.vector))
    slopes = [(losses(layers.vector + step) - losses(layers.vector - step)).mean() / 2e-6 for step in steps]
    assert np.abs(slopes).max() > 0.01
    assert_allclose(objective.gradient, slopes, atol=1e-6)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_samples_of_large_bags_stand_for_them(pooling):
    bags, labels, layers = random_problem(1, pooling, 2, sizes=[3000, 2, 700, 5000])
    objective, rng = Objective(layers, bags, Targets.of(labels), pooling), np.random.default_rng(0)
    found = [objective.at(np.arange(4), np.ones((4, 5)), rng) for _ in range(80)]
    logits = np.concatenate([logits_by_the_paper(layers, bag, pooling) for bag in bags])
    assert_allclose(np.mean(found[40:], axis=0), np.logaddexp(0, logits * (1 - 2 * labels)), 0.03, 0.01)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("pooling", POOLINGS)
def test_weights_and_contributions_add_up(pooling, n_classes):
    bags, labels, layers = random_problem(2, pooling, n_classes)
    model = make_method("attention", pooling=pooling, scaling="none", epochs=1).fit(bags, labels)
    model.weights_ = layers
    found = model.predict_all(bags)
    logits = np.array([logits_by_the_paper(layers, bag, pooling) for bag in bags])
    assert_allclose(found.decision, logits.squeeze())
    assert_allclose(np.add.reduceat((found.attention * found.own_scores).T, bags.starts), logits)
    assert_allclose([weights.sum() for weights in model.attend_instances(bags)], 1)
    total = np.max if pooling == "max" else np.sum
    assert_allclose(list(map(total, model.score_instances(bags))), logits.max(axis=1))
    if n_classes > 2:
        assert_array_equal(found.for_class(1).attention_in(bags.sizes), found.attention[1])
        winner = found.labels[0]
        assert_array_equal(model.attend_instances(bags)[0], found.attention[winner, bags.span(0)])


@pytest.mark.parametrize("layout", ["ring", "xor"])
def test_it_learns_and_paints_what_no_line_can(layout):
    data, new = (make_gaussian_bags(layout=layout, random_state=seed) for seed in (0, 1))
    model = make_method("attention").fit(data.bags, data.labels)
    scores = evaluate(new, model.predict_all(new.bags))
    assert scores.accuracy > 0.95 and scores.instance_f1 > 0.88
    assert model.loss_curve_[0] == pytest.approx(np.log(2)) and model.loss_curve_[-1] < 0.1


def test_a_rare_instance_is_found_in_bags_that_are_only_sampled():
    def slides(seed):
        patches = np.random.default_rng(seed).normal(size=(32, 1500, 4))
        patches[1::2, 700:715, :2] += 5
        return patches

    labels = np.arange(32) % 2
    model = make_method("attention").fit(slides(0), labels)
    assert model.score(slides(1), labels) >= 0.9
    assert all(700 <= scores.argmax() < 715 for scores in model.score_instances(slides(1)[1::2]))


def test_inputs_prepared_in_each_step_give_the_same_network(monkeypatch):
    bags, labels, _ = random_problem(0, "gated", 2)
    once = make_method("attention", epochs=5).fit(bags, labels)
    monkeypatch.setattr("mimn_engine.neural.objective._PREPARED_VALUES", 0)
    assert_array_equal(
        make_method("attention", epochs=5).fit(bags, labels).weights_.vector, once.weights_.vector
    )


def test_snapshots_stay_within_their_memory(monkeypatch):
    bags, labels, _ = random_problem(0, "gated", 2)
    assert len(list(make_method("attention", epochs=400).fit_steps(bags, labels))) <= 76
    monkeypatch.setattr(training, "_SNAPSHOT_BYTES", 100_000)
    steps = list(make_method("attention").fit_steps(bags, labels))
    assert sum(step.weights.vector.nbytes for step in steps[1:]) <= 100_000
    assert steps[-1].iteration == 150 and steps[-1].stop_reason


def test_no_activations_are_held_for_a_whole_large_bag():
    bags = Bags.from_sizes(np.random.default_rng(0).normal(size=(600_000, 2)), [300_000] * 2)
    tracemalloc.start()
    make_method("attention", epochs=2).fit(bags, [0, 1]).predict(bags)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600_000 * 64 * 4  # one hidden layer


def test_cross_validation_keeps_each_instances_attention():
    bags, labels, _ = random_problem(0, "gated", 3, sizes=np.arange(12) % 4 + 1)
    data = Dataset(bags, labels, list("abcdefghijkl"), ("x", "y", "z"))
    unseen = out_of_fold(data, Entry("attention", {"epochs": 3}))
    for bag, fold in enumerate(unseen.fold_of):
        alone = unseen.models[fold].predict_all([bags[bag]])
        assert_allclose(unseen.prediction.attention[:, bags.span(bag)], alone.attention, atol=1e-6)
        assert_allclose(unseen.prediction.own_scores[:, bags.span(bag)], alone.own_scores, atol=1e-6)
