"""Automatic scaling shrugs off wild cells, and leaves alone what only looks extreme."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import random_array
from sklearn.metrics import roc_auc_score

from mimn_engine import (
    Bags,
    Dataset,
    MIMNClassifier,
    load,
    make_gaussian_bags,
    make_method,
    make_slides,
    save_dataset,
)
from mimn_engine.data import matrices
from mimn_engine.data.bags import as_bags
from mimn_engine.data.wild_values import find_fences, wild_notice
from mimn_engine.numerics.scaled_view import ScaledView, weighted_rows
from mimn_engine.numerics.scaling import Scaling


def one_bag(instances):
    return Bags.from_sizes(instances, [len(instances)])


def ordinary(kind, rng, n=3000):
    return {
        "normal": lambda: rng.normal(50, 3, (n, 4)),
        "long tails": lambda: rng.lognormal(0, 1.5, (n, 4)),
        "whole numbers": lambda: rng.poisson(3, (n, 4)).astype(float),
        "words": lambda: (rng.random((n, 40)) < 0.03) * rng.lognormal(-3, 1, (n, 40)),
        "a rare flag": lambda: np.c_[rng.normal(size=(n, 3)), 1000.0 * (np.arange(n) % 500 == 0)],
        "a far concept": lambda: rng.normal(size=(n, 4)) + 90 * (np.arange(n) % 100 == 0)[:, None],
        "two tight clusters": lambda: rng.normal(0, 1e-6, (n, 4)) + (rng.random((n, 4)) < 0.4),
    }[kind]()


KINDS = [
    "normal",
    "long tails",
    "whole numbers",
    "words",
    "a rare flag",
    "a far concept",
    "two tight clusters",
]


@pytest.mark.parametrize("kind", KINDS)
def test_ordinary_values_are_left_alone(kind):
    assert all(find_fences(ordinary(kind, np.random.default_rng(seed))) is None for seed in range(5))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("value", "cells"), [(-1e6, 1), (1e30, 1), (-99999, 150)])
def test_wild_cells_hardly_move_the_scale(kind, value, cells):
    rng = np.random.default_rng(0)
    clean = ordinary(kind, rng)
    spoilt, rows = clean.copy(), rng.choice(len(clean), cells, replace=False)
    spoilt[rows, 1] = value
    before, after = (Scaling.fit(one_bag(each), "auto") for each in (clean, spoilt))
    assert_allclose(after.factor, before.factor, rtol=0.45)
    kept = np.delete(clean, rows, axis=0)
    assert_allclose(after.scaled(kept), (kept - after.centre) * after.factor)  # no ordinary value is cut


def test_a_concept_beyond_the_fence_is_still_found():
    labels, rng = np.arange(40) % 2, np.random.default_rng(0)
    train, test = rng.normal(size=(2, 40, 30, 3))
    train[1::2, 0, 0] += 1e5
    test[1::2, 0, 0] += 1e5
    assert MIMNClassifier().fit(train, labels).score(test, labels) >= 0.95


def test_a_gap_is_not_filled_from_a_wild_cell():
    data = make_gaussian_bags(n_bags=20)
    data.bags[2][3, 1], data.bags[4][0, 1] = -1e6, np.nan
    assert np.abs(MIMNClassifier().fit(data.bags, data.labels).gap_values_).max() < 1


def test_loading_names_the_cells(tmp_path):
    data = make_gaussian_bags(n_bags=20)
    save_dataset(data, tmp_path / "clean.csv")
    assert not load(tmp_path / "clean.csv").notices
    data.bags[2][3, 1] = -9999
    save_dataset(replace(data, feature_names=("pH", "depth")), tmp_path / "wild.csv")
    (notice,) = load(tmp_path / "wild.csv").notices
    assert "-9999 (bag 3, instance 4, feature 'depth')" in notice


@pytest.mark.parametrize("wild", [False, True])
def test_a_view_multiplies_as_the_scaled_copy_does(wild):
    rng = np.random.default_rng(0)
    raw = rng.normal(5, [1, 3, 0.5, 0], (400, 4))
    raw[7, 1] = -1e12 if wild else 5
    scaling = Scaling.fit(one_bag(raw), "auto")
    assert (scaling.fences is not None) == wild
    view, copy, weights, shares = (
        ScaledView(raw, scaling),
        scaling.scaled(raw),
        rng.normal(size=4),
        rng.random(400),
    )
    sparse = random_array((6, 400), density=0.6, format="csr", random_state=0)
    assert_allclose(view @ weights, copy @ weights, atol=1e-9)
    assert_allclose(shares @ view, shares @ copy, atol=1e-9)
    assert_allclose(weighted_rows(sparse, view), sparse @ copy, atol=1e-9)


@pytest.mark.parametrize(
    "settings",
    [{}, {"optimizer": "sgd"}, {"optimizer": "svm"}, {"optimizer": "lp"}, {"kernel": "rbf"}],
    ids=str,
)
def test_large_data_is_fitted_without_a_scaled_copy(settings, monkeypatch):
    data = make_slides(n_bags=16, n_patches=60, n_features=6, tumour_share=0.1, separation=6)
    bags = data.bags.with_instances(data.bags.instances.astype(np.float64) * 3 + 2)
    expected = MIMNClassifier(max_iter=5, **settings).fit(bags, data.labels).decision_function(bags)
    monkeypatch.setattr(matrices, "LARGE_BYTES", 0)
    monkeypatch.setattr(ScaledView, "__array__", None)
    model = MIMNClassifier(max_iter=5, **settings).fit(bags, data.labels)
    assert_allclose(model.decision_function(bags), expected, rtol=1e-5, atol=1e-6)
    assert isinstance(model.embed(bags).instances, ScaledView) == (model.kernel_ == "linear")


def held_out_auc(name, bags):
    """The bags' labels alternate."""
    labels = np.arange(len(bags)) % 2
    model = make_method(name).fit(bags[:80], labels[:80])
    return roc_auc_score(labels[80:], model.decision_function(bags[80:]))


def with_a_large_value(rng, large_decides, distinct):
    """Every bag's first instance is far beyond the others. Either that or the second one tells the label."""
    bags, labels = rng.normal(10, 2, (140, 10, 3)), np.arange(140) % 2
    bags[:, 0, 0] = 1e5 * (1 + labels * large_decides + distinct * rng.random(140) / 2)
    bags[:, 1, 0] += 14 * labels * (not large_decides)
    return bags


@pytest.mark.parametrize("stray", [None, 1e12, -9999])
@pytest.mark.parametrize("distinct", [False, True])
def test_a_large_value_in_every_bag_may_decide(distinct, stray):
    bags = with_a_large_value(np.random.default_rng(0), True, distinct)
    bags[3, 5, 0] = stray or bags[3, 5, 0]
    assert held_out_auc("mimn", bags) > 0.97


def test_a_large_value_in_every_bag_does_not_flatten_the_others():
    assert held_out_auc("mimn", with_a_large_value(np.random.default_rng(0), False, True)) > 0.97


@pytest.mark.parametrize("seed", range(5))
def test_scaling_keeps_the_order_of_a_features_values(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(900, 1))
    values[:100] = rng.choice([-1, 1], (100, 1)) * rng.uniform(1e5, 1e6, (100, 1))
    scaling = Scaling.fit(one_bag(values), "auto")
    assert len(scaling.far_ranges) == 2 and scaling.scaled(values[100:]).std() > 0.1
    assert (np.diff(scaling.scaled(np.sort(values, axis=0)), axis=0) > 0).all()


def test_what_every_bag_has_is_not_called_wild_unless_it_is_one_code():
    bags = with_a_large_value(np.random.default_rng(0), True, False)
    data = Dataset(as_bags(bags), np.arange(140) % 2, list(map(str, range(140))))
    assert wild_notice(data) is None
    assert "keeping their order" in MIMNClassifier().fit(data.bags, data.labels).summary()
    data.bags.instances[::10, 0] = -9999
    assert "140 values lie" in wild_notice(data)


@pytest.mark.parametrize("name", ["mimn", "miles", "attention"])
@pytest.mark.parametrize(("filled", "unit"), [(0.8, 1e3), (0.1, 1e3), (0.1, 1e6), (1, 50)])
def test_amounts_do_not_drown_a_category(name, filled, unit):
    rng = np.random.default_rng(0)
    shops = rng.integers(1, 20, (140, 10))
    shops[1::2, 0] = 0
    amounts = unit * rng.random((140, 10, 2)) * (rng.random((140, 10, 2)) < filled)
    assert held_out_auc(name, np.dstack([np.eye(20)[shops], amounts])) > 0.95


def test_words_keep_their_one_scale_beside_features_in_other_units():
    rng = np.random.default_rng(0)
    words = ordinary("words", rng)
    alone = Scaling.fit(one_bag(words), "auto", for_nearness=True)
    assert alone.polar and alone.kind == "shared"
    others = np.c_[rng.normal(70, 9, 3000), 1e-6 * rng.random(3000) * (rng.random(3000) < 0.1)]
    mixed = Scaling.fit(one_bag(np.c_[words, others]), "auto")
    assert np.ptp(mixed.factor[:40]) == 0 and "40 sparse features one scale, and the rest" in mixed.describe()
    assert_allclose(mixed.scaled(np.c_[words, others])[:, 40:].std(axis=0), 1)


def test_a_word_that_a_few_texts_use_heavily_is_left_alone():
    words = ordinary("words", np.random.default_rng(0))
    words[:, 7] /= 100
    words[:3, 7] = words.max()
    assert find_fences(words) is None
