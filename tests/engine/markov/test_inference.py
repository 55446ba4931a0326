import numpy as np
import pytest

from mimn_engine.data.bags import Bags, as_bags
from mimn_engine.markov.explanation import explain
from mimn_engine.markov.inference import Network
from mimn_engine.markov.potentials import Potential
from mimn_engine.numerics.ranking import Layout, SortedRanking
from tests.engine.markov.examples import (
    POTENTIALS,
    bin_of,
    brute_force,
    labelling_score,
    objective_on,
    witness_bags,
)


@pytest.fixture(params=[0, 10**6], ids=["by stretches", "by running sums"])
def either_way(request, monkeypatch):
    monkeypatch.setattr("mimn_engine.numerics.ranking._SCORES_PER_COUNT", request.param)


@pytest.mark.parametrize("potential", [*POTENTIALS, Potential("rmimn", rho=0.07)], ids=repr)
def test_ranges_are_the_published_definitions(potential):
    for size in (*range(1, 13), 100):
        low, high = potential.ranges(np.array([size]))
        for label, count in np.ndindex(2, size + 1):
            found = np.flatnonzero((low[label] <= count) & (count <= high[label])).tolist()
            expected = bin_of(potential, label, count, size)
            assert found == ([] if expected is None else [expected])


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("potential", POTENTIALS, ids=repr)
def test_inference_equals_brute_force(potential, ties, either_way):
    rng = np.random.default_rng(1)
    bags = as_bags([bag.round() if ties else bag for bag in witness_bags(0, 30, 2, shift=1)[0]])
    network = Network(bags, potential)
    weights = rng.normal(size=network.n_weights)
    if ties:  # equal scores, and scores of exactly zero
        weights[:3] = 1, 0, 0
    cardinality, inference = network.cardinality_weights(weights), network.infer(weights)
    for label in (0, 1):
        given = np.full(len(bags), label)
        labellings = bags.split(inference.instance_labels(given))
        features = network.joint_features(inference, given)
        for i, bag in enumerate(bags):
            scores = bag @ weights[:2] + weights[2]
            best = pytest.approx(brute_force(potential, cardinality, scores, label))
            assert inference.totals[label, i] == best
            assert labelling_score(potential, cardinality, scores, label, labellings[i]) == best
            assert features[i] @ weights == best
            explanation = explain(scores, potential, cardinality)
            assert explanation.totals[label, explanation.best_counts[label]] == best


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "sizes",
    [[7] * 9, [1, 1000, 3, 40, 1, 9, 17, 2], [900, 1, 700], list(range(330, 0, -1))],
    ids=["equal", "padded", "large", "many"],
)
def test_every_layout_ranks_as_a_plain_sort_does(sizes, dtype, either_way):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=sum(sizes)).round(1).astype(dtype)
    bags = Bags.from_sizes(scores[:, None], sizes)
    counts = np.sort(rng.integers(bags.sizes + 1, size=(2, 3, len(sizes))), axis=1)
    ranking = SortedRanking(scores, Layout(bags))
    sums, chosen = ranking.sums(counts), bags.split(ranking.top(counts[0, 1]))
    for i, own in enumerate(bags.split(scores)):
        order = np.argsort(-own, kind="stable")
        running = np.append(0, np.cumsum(own[order], dtype=float))
        np.testing.assert_allclose(sums[..., i], running[counts[..., i]], atol=1e-3)
        assert np.flatnonzero(chosen[i]).tolist() == sorted(order[: counts[0, 1, i]])


@pytest.mark.parametrize("bias", [-3.0, 0.1, 2.0], ids=["few positive", "half", "most"])
@pytest.mark.parametrize(("norm", "cardinality"), [("l2", "free"), ("l1", "restrained"), ("l2", "held")])
@pytest.mark.parametrize("potential", POTENTIALS, ids=repr)
def test_gradient_matches_finite_differences(potential, norm, cardinality, bias, either_way):
    bags, labels = witness_bags(2, n_bags=15, largest=12, shift=1)
    objective = objective_on(bags, labels, potential, norm, cardinality)
    weights = np.random.default_rng(3).normal(size=objective.network.n_weights)
    weights[3] = bias
    steps = 1e-6 * np.eye(len(weights))[: objective.n_learned]
    numeric = [(objective.at(weights + h).loss - objective.at(weights - h).loss) / 2e-6 for h in steps]
    gradient = objective.gradient(objective.at(weights))
    np.testing.assert_allclose(gradient[: objective.n_learned], numeric, atol=1e-5)
    assert not gradient[objective.n_learned :].any()


def test_mini_batches_add_up_to_the_whole_objective():
    objective = objective_on(*witness_bags(0, n_bags=23, shift=1), POTENTIALS[6], cardinality="restrained")
    weights = np.random.default_rng(0).normal(size=objective.network.n_weights)
    parts = [objective.on_bags(chosen).at(weights).loss for chosen in np.array_split(np.arange(23), 4)]
    assert sum(parts) == pytest.approx(objective.at(weights).loss)


@pytest.mark.parametrize("mixed", [False, True], ids=["equal", "mixed"])
@pytest.mark.parametrize("potential", POTENTIALS, ids=repr)
def test_very_many_small_bags_are_inferred_as_fewer_are(potential, mixed):
    rng = np.random.default_rng(0)
    sizes = np.append(rng.integers(1, 9, 12_000), 300) if mixed else np.full(12_000, 12)
    # Small whole numbers tie often, and add up exactly.
    bags = Bags.from_sizes(rng.integers(-2, 3, (sizes.sum(), 2)).astype(np.float32), sizes)
    whole, part = Network(bags, potential), Network(bags[-500:], potential)
    weights = np.append([1, 2, 0], rng.integers(-2, 3, whole.n_weights - 3)).astype(float)
    found, expected = whole.infer(weights), part.infer(weights)
    for name in ("totals", "counts", "bins"):
        np.testing.assert_array_equal(getattr(found, name)[:, -500:], getattr(expected, name))
    labels = expected.instance_labels(expected.decision > 0)
    np.testing.assert_array_equal(found.instance_labels(found.decision > 0)[-len(labels) :], labels)
    pulls = np.append(np.zeros(len(sizes) - 500), rng.normal(size=500))
    np.testing.assert_allclose(
        whole.decision_gradient(found, pulls), part.decision_gradient(expected, pulls[-500:]), atol=1e-3
    )
