"""The mathematics behind the window's views, each against an independent reference."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.stats import binomtest
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, trustworthiness
from sklearn.preprocessing import scale

from mimn_engine import make_digit_bags, make_slides
from mimn_engine.data.bags import Bags
from mimn_engine.numerics import attribution
from mimn_engine.numerics.attribution import Contributions, Slopes
from mimn_engine.numerics.bag_rows import BagRows
from mimn_engine.numerics.feature_space import FeatureSpace
from mimn_engine.numerics.intervals import design_effect, wilson_interval
from mimn_engine.numerics.projection import plane_of, remaining_direction
from mimn_engine.numerics.tsne import tsne_plane


def space_of(instances, trained=None):
    bags = Bags(instances, np.arange(len(instances) + 1))
    return FeatureSpace(bags, np.arange(trained or len(instances)))


def correlated(rows, width):
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, width)) @ rng.normal(size=(width, width)) + 3


def test_the_remaining_direction_varies_most_of_those_uncorrelated_with_a_curved_score():
    x = correlated(300, 6)
    scores = np.tanh(x[:, 0] - 3) + 0.1 * x[:, 1] ** 2
    found = remaining_direction(space_of(x), scores)
    free = scale(x) @ null_space(np.cov(scale(x).T, scores)[-1:, :-1])
    assert np.corrcoef(found, scores)[0, 1] == pytest.approx(0, abs=1e-9)
    np.testing.assert_allclose(np.abs(found), np.abs(PCA(1).fit_transform(free)[:, 0]), atol=1e-8)


@pytest.mark.parametrize(
    "place",
    [
        lambda space: plane_of(space).points,
        lambda space: tsne_plane(space).points,
        lambda space: remaining_direction(space, space.bags.instances[:, 0]),
    ],
)
def test_held_out_instances_move_no_other_point(place):
    x = correlated(80, 5)
    spoilt = np.vstack([x[:60], 50 * x[60:]])
    np.testing.assert_array_equal(place(space_of(x, 60))[:60], place(space_of(spoilt, 60))[:60])


def test_tsne_keeps_neighbours_as_scikit_learns_does_and_places_the_rest_among_their_own():
    rng, kinds = np.random.default_rng(0), np.arange(260) % 5
    x = scale(rng.normal(size=(260, 8)) + 6 * np.eye(8)[kinds])
    points = tsne_plane(space_of(x, 200)).points
    reference = trustworthiness(x[:200], TSNE(random_state=0, max_iter=400).fit_transform(x[:200]))
    assert trustworthiness(x[:200], points[:200]) > reference - 0.01
    centres = np.array([points[:200][kinds[:200] == k].mean(axis=0) for k in range(5)])
    assert (np.linalg.norm(points[200:, None] - centres, axis=2).argmin(axis=1) == kinds[200:]).all()


@pytest.mark.parametrize("instances", [np.ones((9, 3)), np.eye(3)[:1], np.eye(3)[:2], np.eye(3)])
def test_tsne_of_next_to_nothing_is_finite(instances):
    assert np.isfinite(tsne_plane(space_of(instances)).points).all()


def test_contributions_are_shapley_values():
    def score(x):
        return x[..., 0] * x[..., 1] + np.sin(x[..., 2]) - x[..., 3] * np.abs(x[..., 0])

    x = correlated(50, 4)
    probe = Contributions.of(space_of(x), 7)
    starts = probe.bags.instances[:: len(probe.bags) // len(probe.turns)]
    np.testing.assert_allclose(starts.mean(axis=0), x.mean(axis=0))
    expected = np.zeros(4)
    for order in permutations(range(4)):
        points = starts.copy()
        for feature in order:
            before, points[:, feature] = score(points), x[7, feature]
            expected[feature] += np.mean(score(points) - before) / 24
    effects = probe.effects(score(probe.bags.instances))
    np.testing.assert_allclose(effects.per_feature, expected)
    assert effects.baseline + expected.sum() == pytest.approx(score(x[7]))


@pytest.mark.parametrize("most_rows", [4000, 40])
def test_a_linear_score_gives_back_its_weights(monkeypatch, most_rows):
    monkeypatch.setattr(attribution, "_MOST_ROWS", most_rows)
    x, weights = correlated(100, 30), np.random.default_rng(1).normal(size=30)
    for probe, expected in (
        (Contributions.of(space_of(x), 3), weights * (x[3] - x.mean(axis=0))),
        (Slopes.of(space_of(x), x @ weights), weights * x.std(axis=0)),
    ):
        found = probe.effects(probe.bags.instances @ weights).per_feature
        measured = ~np.isnan(found)
        assert measured.all() == (most_rows > 100) and measured.sum() >= 5
        np.testing.assert_allclose(found[measured], expected[measured])


def test_pixels_are_told_from_other_features_by_their_neighbours():
    digits, everything = make_digit_bags(n_bags=40), np.arange(40)
    assert FeatureSpace.of(digits, everything).pixel_grid == (8, 8)
    rng = np.random.default_rng(0)
    shuffled = replace(digits, bags=digits.bags.with_instances(rng.permutation(digits.bags.instances.T).T))
    for other in (shuffled, make_slides(40, 20, 64)):
        assert FeatureSpace.of(other, everything).pixel_grid is None
    assert space_of(rng.normal(size=(300, 64)).cumsum(axis=1)).pixel_grid is None  # a smooth spectrum


@pytest.mark.parametrize(("right", "count"), [(19, 23), (0, 5), (5, 5), (700, 1000)])
def test_the_interval_is_wilsons(right, count):
    expected = binomtest(right, count).proportion_ci(method="wilson")
    assert wilson_interval(right, count) == pytest.approx(tuple(expected), abs=1e-6)


def test_rows_are_grouped_by_class_and_ordered_by_decision():
    labels, decision = np.array([0, 1, 0, 0, 0]), np.array([1.0, -5, 3, -2, 0])
    rows = BagRows.of(np.arange(10, 15), labels, decision, 0.05)
    assert rows.bags.tolist() == [11, 12, 10, 14, 13] and rows.classes.tolist() == [1, 0]
    np.testing.assert_allclose(rows.bottoms, [0.35, 0.55, 0.7, 0.85, 1])
    assert [rows.row_at(height) for height in (0.01, 0.2, 0.37, 0.6, 1.1)] == [None, 0, None, 2, None]
    runs = rows.runs(np.array([True, True, True, False, True]))
    np.testing.assert_allclose(runs, [[0.05, 0.4, 0.85], [0.35, 0.7, 1]])


@pytest.mark.parametrize("likeness", [0.05, 1, 1000])
def test_the_interval_covers_the_accuracy_where_patients_have_several_bags(likeness):
    rng, patient, covered = np.random.default_rng(0), np.repeat(np.arange(30), 8), []
    for _ in range(400):
        is_right = rng.random(240) < rng.beta(0.8 * likeness, 0.2 * likeness, 30)[patient]
        effect = design_effect(is_right, patient)
        low, high = wilson_interval(is_right.sum() / effect, 240 / effect)
        covered.append(low < 0.8 < high)
    assert 0.92 < np.mean(covered) < 0.985
