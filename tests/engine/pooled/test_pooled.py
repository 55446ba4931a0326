"""The default regressor against scikit-learn, finite differences and data whose rule is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from mimn_engine import Bags, MimnError, make_gaussian_bags, make_regressor
from mimn_engine.pooled import estimator
from mimn_engine.pooled.pooling import Pooling

POOLS = {"mean": np.mean, "sum": np.sum, "max": np.max}


def random_bags(seed, n_bags=80, n_features=3, sizes=(2, 12)):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(*sizes, n_bags)
    return Bags.from_sizes(rng.standard_normal((sizes.sum(), n_features)), sizes)


def pooled(kind, bags, values):
    return np.array([POOLS[kind](each) for each in bags.split(values)], float)


def noise(seed, n=80):
    return np.random.default_rng(seed + 100).standard_normal(n)


@pytest.mark.parametrize("n_features", [3, 100])
def test_the_mean_of_linear_values_is_ridge_regression_on_the_means(n_features):
    bags, new = random_bags(0, n_features=n_features), random_bags(1, n_features=n_features)
    means, new_means = (np.array([bag.mean(axis=0) for bag in each]) for each in (bags, new))
    numbers = 7 + means[:, 0] + noise(0)
    model = make_regressor(pooling="mean", kernel="linear", penalty=3, scaling="none").fit(bags, numbers)
    peer = Ridge(alpha=3 * means.var(axis=0).sum()).fit(means, numbers)
    assert_allclose(model.predict(new), peer.predict(new_means), rtol=1e-8)


@pytest.mark.parametrize(("kind", "is_share"), [("sum", False), ("mean", True)])
def test_training_ends_where_its_loss_is_least(kind, is_share):
    bags = random_bags(2)
    numbers = pooled(kind, bags, bags.instances[:, 0] + noise(2, bags.n_instances) > 0.5) * (
        1 if is_share else 2.5
    )
    values = "probabilities" if is_share else "free"
    model = make_regressor(pooling=kind, kernel="linear", penalty=0.5, values=values, scaling="none")
    *_, last = model.fit_steps(bags, numbers)
    price = last.penalty / np.square(last.weights[:-1]).sum()

    def loss(weights):
        scores = bags.instances @ weights[:-1] + weights[-1]
        own = expit(scores) if is_share else model.pooling_.offset + model.pooling_.unit * scores
        return (
            np.mean((pooled(kind, bags, own) - numbers) ** 2) / numbers.var()
            + price * weights[:-1] @ weights[:-1]
        )

    assert loss(last.weights) == pytest.approx(last.loss)
    assert last.loss == pytest.approx(minimize(loss, np.zeros(4)).fun, rel=1e-3)


@pytest.mark.parametrize("is_bounded", [False, True])
@pytest.mark.parametrize("kind", POOLS)
def test_slopes_are_the_derivatives_of_the_bags_numbers(kind, is_bounded):
    bags, pooling = random_bags(3, n_bags=5), Pooling(kind, is_bounded, 4.0, 2.0)
    scores = bags.instances[:, 0]
    steps = [
        (
            pooled(kind, bags, pooling.values(scores + step))
            - pooled(kind, bags, pooling.values(scores - step))
        ).sum()
        for step in 1e-6 * np.eye(len(scores))
    ]
    assert_allclose(2.0 * pooling.slopes(bags, scores, softness=1e-9), np.array(steps) / 2e-6, atol=1e-5)


@pytest.mark.parametrize("kind", POOLS)
@pytest.mark.parametrize("shape", ["linear", "curved"])
def test_it_finds_the_pooling_the_shape_and_the_values(kind, shape):
    def values_of(bags):
        x = bags.instances
        return 2 + x[:, 0] - x[:, 1] / 2 if shape == "linear" else 3 * np.exp(-np.square(x - 0.5).sum(axis=1))

    bags, new = random_bags(4, 120, 2), random_bags(5, 40, 2)
    model = make_regressor().fit(bags, pooled(kind, bags, values_of(bags)) + 0.05 * noise(4, 120))
    assert (model.pooling_.kind, model.feature_map_ is None) == (kind, shape == "linear")
    assert shape in model.summary()
    values = np.concatenate(model.score_instances(new))
    assert np.abs(values - values_of(new)).mean() < 0.15
    assert_allclose(model.predict(new), pooled(kind, new, values))


@pytest.mark.parametrize("sizes", [(2, 12), (8, 9)], ids=["varied", "equal"])
@pytest.mark.parametrize("kind", ["mean", "sum"])
def test_a_share_or_a_count_gives_probabilities_in_any_unit(kind, sizes):
    bags, new = random_bags(6, sizes=sizes), random_bags(7, sizes=sizes)
    numbers = pooled(kind, bags, bags.instances[:, 0] > 0.7)
    model = make_regressor().fit(bags, numbers)
    values = np.concatenate(model.score_instances(new))
    assert model.pooling_.kind == kind and 0 <= values.min() < 0.01 and 0.99 < values.max() <= 1
    assert roc_auc_score(new.instances[:, 0] > 0.7, values) > 0.99
    assert_allclose(
        make_regressor().fit(bags, 100 * numbers).predict(new), 100 * model.predict(new), atol=1e-3
    )


def test_noisy_shares_give_probabilities_but_small_numbers_do_not():
    bags = random_bags(8)
    shares = expit(pooled("mean", bags, bags.instances[:, 0]) + 0.1 * noise(8))
    assert make_regressor().fit(bags, shares).automatic_values()["values"] == "probabilities"
    assert make_regressor().fit(bags, shares / 1000).automatic_values()["values"] == "free"
    with pytest.raises(MimnError, match="shares from 0 to 1"):
        make_regressor(values="probabilities").fit(bags, shares + 3)


@pytest.mark.parametrize("linked_by", ["groups", "copies"])
def test_bags_that_belong_together_cannot_vouch_for_each_other(linked_by):
    patients, of_bag = random_bags(9, 20, 30), np.repeat(np.arange(20), 4)
    bags, groups = patients[of_bag], of_bag if linked_by == "groups" else None
    if linked_by == "groups":
        bags.instances += 0.01 * np.random.default_rng(0).standard_normal(bags.instances.shape)
        assert make_regressor().fit(bags, noise(9, 20)[of_bag]).automatic_values()["penalty"] < 0.1
    assert make_regressor().fit(bags, noise(9, 20)[of_bag], groups).automatic_values()["penalty"] >= 1


def test_a_choice_on_some_of_the_bags_is_trained_on_all(monkeypatch):
    monkeypatch.setattr(estimator, "_MOST_BAGS", 50)
    bags = random_bags(10, n_features=2)
    numbers = pooled("sum", bags, np.cos(bags.instances[:, 0])) + 0.1 * noise(10)
    model = make_regressor().fit(bags, numbers)
    stated = make_regressor(**model.automatic_values() | {"scaling": "auto"}).fit(bags, numbers)
    assert model.pooling_.kind == "sum" and model.score(bags, numbers) > 0.99
    assert_allclose(model.predict(bags), stated.predict(bags))


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_a_maximum_over_many_instances_does_not_overshoot(seed):
    train, test = (make_gaussian_bags(bag_size=30, target="maximum", random_state=k) for k in (seed, 9))
    assert make_regressor().fit(train.bags, train.labels).score(test.bags, test.labels) > 0.95
