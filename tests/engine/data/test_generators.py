from fractions import Fraction

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from mimn_engine import (
    MimnError,
    holdout_split,
    make_assumption_test,
    make_digit_bags,
    make_gaussian_bags,
    make_noisy_images,
    make_slides,
)
from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.ratio import ratio_threshold
from mimn_engine.numerics.feature_space import FeatureSpace
from mimn_engine.numerics.projection import plane_of


def test_the_ratio_threshold_equals_exact_arithmetic():
    sizes = np.arange(1, 400)
    for percent in range(1, 101):
        exact = [max(1, -(-Fraction(percent, 100) * int(size) // 1)) for size in sizes]
        assert ratio_threshold(percent / 100, sizes).tolist() == exact


@pytest.mark.parametrize("make", [make_gaussian_bags, make_noisy_images])
@pytest.mark.parametrize("seed", range(6))
def test_bag_labels_follow_the_rule(make, seed):
    rng = np.random.default_rng(seed)
    share, ratio = [None, rng.random()][seed % 2], rng.uniform(0.2, 1)
    plain = make(rule="mimn", positive_share=share, random_state=seed)
    assert [bag.any() for bag in plain.instance_labels] == plain.labels.tolist() and plain.labels.sum() == 100
    mixed = make(rule="rmimn", ratio=ratio, positive_share=share, contamination=share, random_state=seed)
    assert [bag.mean() >= ratio for bag in mixed.instance_labels] == mixed.labels.tolist()
    assert mixed.truth[mixed.bags.spread(mixed.labels) == 0].any()


def test_gaussian_bags_have_the_stated_centres_spread_and_shares():
    data = make_gaussian_bags(n_bags=2000, spread=0.2, positive_share=0.6, contamination=0.1)
    points, positive_bag = data.bags.instances, data.bags.spread(data.labels) == 1
    np.testing.assert_allclose(points[data.truth == 1].mean(axis=0), 1, atol=0.02)
    assert (points - np.sign(points)).std() == pytest.approx(0.2, abs=0.01)
    assert set(map(tuple, np.sign(points[data.truth == 0]))) == {(-1, 1), (-1, -1), (1, -1)}
    assert [data.truth[side].mean() for side in (positive_bag, ~positive_bag)] == pytest.approx(
        [0.6, 0.1], abs=0.02
    )


def test_images_hold_a_green_square_in_the_middle():
    data = make_noisy_images()
    assert (data.bags.instances[data.truth == 1] == (0, 1, 0)).all() and not data.bags.instances[
        data.truth == 0, 1
    ].any()
    rows, columns = data.instance_labels[0].reshape(10, 10).nonzero()
    assert (
        len(rows) == (np.ptp(rows) + 1) ** 2
        and abs(rows.mean() - 4.5) <= 0.5
        and rows.mean() == columns.mean()
    )


def test_a_slides_tumour_is_one_small_region():
    data = make_slides(n_bags=6, n_patches=2000, tumour_share=0.01)
    assert data.bags.instances.dtype == np.float32 and data.bags.n_instances == 12_000
    for label, places, tumour in zip(
        data.labels, data.bags.split(data.coordinates), data.instance_labels, strict=True
    ):
        assert tumour.mean() == pytest.approx(0.01 * label, abs=0.001) and len(
            np.unique(places, axis=0)
        ) == len(places)
        assert not label or np.ptp(places[tumour == 1], axis=0).max() < 10


def test_unknown_patients_change_nothing_but_the_groups():
    known, unknown = (
        make_slides(12, 10, nuisance=1, slides_per_patient=3, patients=each) for each in ("known", "unknown")
    )
    assert known.checksum() == unknown.checksum() and len(set(known.groups)) == 4 and unknown.groups is None


@pytest.mark.parametrize("concepts", ["either", "both"])
@pytest.mark.parametrize(("marker", "marked"), [("moves", (0, 1)), ("stays", (0, 0)), ("none", (-1, -1))])
def test_the_marker_is_in_one_class_of_each_given_part(concepts, marker, marked):
    data = make_assumption_test(concepts, marker, bag_size=7)
    is_marker = (np.abs(data.bags.instances + 10) < 1).all(axis=1)
    parts = holdout_split(data, 0.5)
    assert [len(part) for part in parts] == [150, 50] and not data.truth[is_marker].any()
    for part, label in zip(parts, marked, strict=True):
        counts = np.add.reduceat(is_marker, data.bags.starts, dtype=int)[part]
        assert (counts == (data.labels[part] == label)).all() and data.labels[part].mean() == 0.5
    if concepts == "either":
        assert [bag.any() for bag in data.instance_labels] == data.labels.tolist()
    else:
        held = [{2, 3} & set(bag.mean(axis=1).round()) for bag in data.bags]
        assert [len(each) for each in held] == (data.labels + 1).tolist()


def test_no_digit_is_dealt_twice():
    data = make_digit_bags()
    assert len(np.unique(data.bags.instances, axis=0)) == data.bags.n_instances


@pytest.mark.parametrize("name", GENERATORS)
def test_the_seed_decides_the_data(name):
    first, again, other = (
        GENERATORS[name].make(n_bags=4, random_state=seed).checksum() for seed in (1, 1, 2)
    )
    assert first == again != other


def test_absurd_sizes_are_refused():
    with pytest.raises(MimnError, match="limit"):
        make_slides(n_bags=100_000, n_patches=100_000)


@pytest.mark.parametrize("exact_features", [200, 0])
def test_the_projection_is_scikit_learns_pca(monkeypatch, exact_features):
    monkeypatch.setattr("mimn_engine.numerics.projection._EXACT_FEATURES", exact_features)
    data = make_digit_bags()
    expected = PCA(2).fit_transform(scale(data.bags.instances))
    np.testing.assert_allclose(
        np.abs(plane_of(FeatureSpace.of(data, np.arange(160))).points), np.abs(expected), atol=0.02
    )


@pytest.mark.parametrize("make", [make_gaussian_bags, make_digit_bags])
@pytest.mark.parametrize(("target", "pool"), [("count", np.sum), ("share", np.mean), ("maximum", np.max)])
def test_a_bags_number_is_pooled_from_its_instances_values(make, target, pool):
    data = make(target=target).checked()
    assert data.target.is_numbers and len(set(data.labels)) > 4
    np.testing.assert_allclose(data.labels, list(map(pool, data.instance_labels)))
    assert (np.ptp(data.bags.sizes) > 0) == (target != "maximum")
    assert len(np.unique(data.bags.instances, axis=0)) == data.bags.n_instances


def test_values_can_be_read_off_the_instances():
    data = make_gaussian_bags("simple", target="maximum")
    np.testing.assert_allclose(data.truth, (data.bags.instances[:, 0] + 1) / 2, atol=1e-12)
    images = make_noisy_images(target="share", n_bags=20).checked()
    np.testing.assert_allclose(images.labels, [bag[:, 1].mean() for bag in images.bags])


@pytest.mark.parametrize("make", [make_gaussian_bags, make_digit_bags])
@pytest.mark.parametrize("size", [1, 9])
def test_a_bag_has_the_labels_of_its_instances(make, size):
    data = make(target="labels", bag_size=size).checked()
    assert [set(np.flatnonzero(row) + 1) for row in data.labels] == [
        set(bag) - {0} for bag in data.instance_labels
    ]
