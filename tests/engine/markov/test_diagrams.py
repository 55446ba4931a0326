"""What the window draws of a network: a bag's labellings, and the loss over two weights."""

import itertools

import numpy as np
import pytest

from mimn_engine import MIMNClassifier, make_gaussian_bags
from mimn_engine.errors import MimnError
from mimn_engine.markov.explanation import explain
from mimn_engine.markov.potentials import Potential


def count_weight(name, weights, label, t, m):
    """From the potentials' definitions, with ρ = 0.5 and κ = 3."""
    if name != "gmimn":
        return weights[label, 0] if (t >= (1 if name == "mimn" else m / 2)) == label else -np.inf
    k = -(-3 * t // m) - 1 if label else 3 * t // m
    return weights[label, k] if 0 <= k < 3 else -np.inf


@pytest.mark.parametrize("name", ["mimn", "rmimn", "gmimn"])
def test_every_labelling_totals_and_costs_what_brute_force_says(name):
    rng, potential = np.random.default_rng(0), Potential(name, 0.5, 3, 0.5, 3.7)
    for m, label in itertools.product(range(1, 7), range(2)):
        scores, weights = rng.normal(size=m), rng.normal(size=(2, potential.n_bins))
        totals = {
            h: (3.7 / m) ** 0.5 * (scores @ h) + count_weight(name, weights, label, sum(h), m)
            for h in itertools.product((0, 1), repeat=m)
        }
        explanation, best = explain(scores, potential, weights), max(totals, key=totals.get)
        assert tuple(explanation.labelling(label).labels) == best
        for h, total in totals.items():
            labelling = explanation.labelling(label, {i: bool(h[i]) for i in range(m)})
            assert labelling.terms.sum() + labelling.count_weight == pytest.approx(total)
            assert labelling.cost == pytest.approx(totals[best] - total)


@pytest.mark.parametrize(
    "settings", [{"cardinality": "free"}, {"potential": "rmimn", "penalty": "l1"}, {"potential": "gmimn"}]
)
def test_the_landscape_is_the_models_own_loss_at_its_best_intercept(settings):
    data = make_gaussian_bags(n_bags=24, bag_size=6, rule="rmimn", spread=0.6)
    bags = [bag[: 2 + k % 5] * (30, 0.2) + 7 for k, bag in enumerate(data.bags)]
    model = MIMNClassifier(kernel="linear", init="random", max_iter=30, **settings)
    path = model.path_of(list(model.fit_steps(bags, data.labels)))
    np.testing.assert_allclose(path[-1], model.coef_)
    embedded = model.embed(bags)
    landscape = next(model.loss_landscape(embedded, data.labels, [path]))
    assert (np.abs(path) < (landscape.x[-1], landscape.y[-1])).all()

    def loss(x, y, intercept):
        return sum(model.with_boundary([x, y], intercept).objective(embedded, data.labels))

    for x, y in zip(landscape.x[::2], landscape.y[[3, 12, 0, 9, 14, 7, 5, 11]], strict=True):
        (_, _, intercept), found = landscape.nearest(x, y)
        assert found == pytest.approx(loss(x, y, intercept))
        assert found <= 1.01 * min(loss(x, y, intercept + shift) for shift in np.linspace(-8, 8, 81))


def test_a_constant_feature_leaves_no_landscape():
    data = make_gaussian_bags(n_bags=12)
    bags = [bag * (1, 0) for bag in data.bags]
    model = MIMNClassifier(kernel="linear").fit(bags, data.labels)
    with pytest.raises(MimnError, match="constant"):
        next(model.loss_landscape(model.embed(bags), data.labels, [model.coef_]))


def test_a_class_to_explain_must_exist():
    bags = make_gaussian_bags(n_bags=12).bags
    model = MIMNClassifier(kernel="linear", max_iter=3).fit(bags, np.arange(12) % 3)
    decisions = [model.explain_bag(bags[0], k).decision for k in range(3)]
    np.testing.assert_allclose(decisions, model.decision_function(bags)[0])
    with pytest.raises(MimnError, match="index"):
        model.explain_bag(bags[0], 3)


@pytest.mark.parametrize("decimals", [1, 12])
def test_an_explanation_ranks_equal_scores_in_the_bags_order(decimals):
    scores = np.random.default_rng(0).normal(size=500).round(decimals)
    order = explain(scores, Potential("mimn"), np.zeros((2, 1))).order
    assert order.tolist() == sorted(range(500), key=lambda index: -scores[index])
