"""The joint network against brute force and finite differences, and what it paints."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit, softmax

from mimn_engine import Bags, MIMNClassifier, MimnError, make_gaussian_bags
from mimn_engine.markov.joint import JointNetwork, cross_entropy


def random_problem(seed, n_labels=3):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 5, 8)
    bags = Bags.from_sizes(rng.normal(size=(sizes.sum(), 2)), sizes)
    return bags, rng.integers(0, 2, (8, n_labels)), rng.normal(size=(n_labels, 3))


def presences_by_enumeration(weights, bag):
    """For each label, the total chance of the labellings of the bag in which some instance has it."""
    chances = softmax(np.pad(bag @ weights[:, :-1].T + weights[:, -1], ((0, 0), (0, 1))), axis=1)
    totals = np.zeros(len(weights) + 1)
    for labelling in product(range(len(totals)), repeat=len(bag)):
        totals[list(set(labelling))] += chances[np.arange(len(bag)), labelling].prod()
    return totals[:-1]


@pytest.mark.parametrize("seed", range(3))
def test_the_loss_is_that_of_all_labellings_and_the_gradient_its_own(seed):
    bags, labels, weights = random_problem(seed)
    presences = np.array([presences_by_enumeration(weights, bag) for bag in bags])
    network = JointNetwork(weights, np.zeros(3))
    assert_allclose(network.log_odds(bags, network.scores(bags.instances)).T, logit(presences), atol=1e-3)
    loss, gradient = cross_entropy(weights, bags, labels)
    assert loss == pytest.approx(-np.log(np.where(labels, presences, 1 - presences)).sum(), rel=1e-4)
    steps = 1e-6 * np.eye(9).reshape(9, 3, 3)
    slopes = [(cross_entropy(weights + step, bags, labels)[0] - loss) / 1e-6 for step in steps]
    assert_allclose(gradient.ravel(), slopes, atol=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_each_label_of_a_bag_and_no_other_gets_an_instance_of_its_own(seed):
    bags, labels, weights = random_problem(seed)
    network, verdicts = JointNetwork(weights, np.random.default_rng(seed).normal(size=3)), labels.T == 1
    claims = network.painted(bags, network.scores(bags.instances), verdicts, np.ones(verdicts.shape)) > 0
    assert_array_equal(np.logical_or.reduceat(claims, bags.starts, axis=1), verdicts)
    has_room = bags.spread(labels.sum(axis=1) <= bags.sizes)
    assert claims.sum(axis=0)[has_room].max() == 1


@pytest.mark.parametrize("kernel", ["auto", "soft-rbf"])
def test_a_label_is_not_painted_on_its_companion_or_the_background(kernel):
    train, test = (make_gaussian_bags(target="labels", random_state=seed) for seed in (1, 2))
    model = MIMNClassifier(kernel=kernel).fit(train.bags, train.labels)
    painted = np.concatenate(model.predict_instances(test.bags))
    for label in range(4):  # the wren, 3, is seldom without the owl, 2
        assert np.mean(painted[test.truth == label] == label) > 0.95


def test_probabilities_are_true_on_new_bags_and_agree_with_predict():
    train, test = (
        make_gaussian_bags(n_bags=n, spread=0.9, target="labels", random_state=n) for n in (300, 1000)
    )
    model = MIMNClassifier().fit(train.bags, train.labels)
    chances = model.predict_proba(test.bags)
    assert_array_equal(chances > model.threshold_, model.predict(test.bags))
    for low in (0, 0.25, 0.5, 0.75):
        alike = (low <= chances) & (chances < low + 0.25)
        assert test.labels[alike].mean() == pytest.approx(chances[alike].mean(), abs=0.1)


@pytest.mark.parametrize(
    "settings",
    [{"potential": "rmimn", "rho": 0.1}, {"potential": "gmimn"}, {"optimizer": "svm"}, {"optimizer": "lp"}],
    ids=str,
)
def test_other_potentials_and_optimizers(settings):
    data = make_gaussian_bags(n_bags=50, target="labels")
    model = MIMNClassifier(kernel="linear", **settings).fit(data.bags, data.labels)
    assert np.mean(model.predict(data.bags) == data.labels) > 0.9
    assert model.has_two_networks == ("potential" not in settings)


def test_what_needs_classes_says_so():
    data = make_gaussian_bags(n_bags=30, target="labels")
    model = MIMNClassifier(kernel="linear").fit(data.bags, data.labels[:, :2])
    assert not hasattr(model, "coef_")
    with pytest.raises(MimnError, match="not of label sets"):
        model.explain_bag(data.bags[0])


def test_a_cut_lies_amid_the_gap_and_not_at_a_stray_instance():
    """The label's bag holds 20 instances near 6, and the highest of the rest, which lie below −4."""
    background = np.linspace(-9, -4.2, 90)
    scores = np.concatenate([np.linspace(5, 7, 20), [-4.1], background, background])
    bags, labels = Bags.from_sizes(scores[:, None], [111, 90]), np.array([[1], [0]])
    [cut] = JointNetwork(np.array([[1.0, 0]]), np.zeros(1)).with_cuts(bags, labels).cuts
    assert -3 < cut < 4


def test_a_rare_label_has_a_lower_threshold():
    data = make_gaussian_bags(n_bags=60, target="labels")
    labels = np.column_stack([data.labels[:, 0], np.arange(60) < 3, np.zeros(60)])
    model = MIMNClassifier(kernel="linear").fit(data.bags, labels)
    assert_allclose(model.threshold_, [1 / 3, 0.2, 0.5])
    assert_array_equal(model.predict_proba(data.bags) > model.threshold_, model.predict(data.bags))
