import pkgutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

import mimn_engine
from mimn_engine import Bags, MimnError, make_gaussian_bags, make_method
from mimn_engine.data.bags import as_bags
from mimn_engine.data.generators import GENERATORS
from mimn_engine.methods import METHODS
from mimn_engine.numerics.scaling import Scaling
from mimn_engine.results import Prediction
from tests.optional import NEED_TORCH


def test_the_engine_never_imports_qt():
    modules = [
        each.name
        for each in pkgutil.walk_packages(mimn_engine.__path__, "mimn_engine.")
        if not each.name.endswith("__main__") and each.name not in NEED_TORCH
    ]
    script = f"import sys, {', '.join(modules)}; print([m for m in sys.modules if 'PySide' in m])"
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        == "[]\n"
    )


def test_every_public_name_resolves():
    assert all(callable(getattr(mimn_engine, name)) for name in mimn_engine.__all__)


@pytest.mark.parametrize("seed", range(5))
def test_bags_index_like_a_list(seed):
    rng = np.random.default_rng(seed)
    arrays = [rng.random((size, 3)) for size in rng.integers(1, 6, 9)]
    bags, chosen, mask = as_bags(arrays), rng.integers(-9, 9, 5), rng.random(9) < 0.5
    for got, expected in (
        (bags, arrays),
        ([bags[-1], bags[2]], [arrays[-1], arrays[2]]),
        (bags[7:1:-2], arrays[7:1:-2]),
        (bags[chosen], [arrays[i] for i in chosen]),
        (bags[mask], [arrays[i] for i in np.flatnonzero(mask)]),
    ):
        assert [bag.tolist() for bag in got] == [bag.tolist() for bag in expected]


@pytest.mark.parametrize(
    ("bags", "message"),
    [
        ([], "no bags"),
        ([np.ones((1, 2)), np.ones((0, 2))], "Bag 1 is empty"),
        ([np.ones((1, 2)), np.ones((1, 3))], "Bag 1 has 3 features"),
        ([np.ones((2, 2)), [[1, 2], [3, np.nan]]], "Bag 1, instance 1, feature 1 is NaN"),
        ([[[1e200]]], "too large"),
        ([[["a"]]], "numbers"),
        (np.ones((3, 2)), "2-D array"),
        ("musk", "list of 2-D arrays"),
    ],
)
def test_bad_bags_are_named(bags, message):
    with pytest.raises(MimnError, match=message):
        as_bags(bags)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scaling_matches_scikit_learn_and_drops_constant_columns(dtype):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(500, 5)) * [1, 1e-6, 1e6, 1e-17, 0] + [1e3, 0, 0, 0, 0.1]).astype(dtype)
    bags = Bags.from_sizes(values, [500])
    scaled = Scaling.fit(bags, "standard").apply(bags).instances
    assert scaled.dtype == dtype and not scaled[:, 3:].any()
    np.testing.assert_allclose(
        scaled[:, :3], StandardScaler().fit_transform(values[:, :3].astype(float)), atol=1e-3
    )


def test_margins_are_the_lead_of_the_true_class():
    assert Prediction(np.array([2.0, 2.0])).margins(np.array([1, 0])).tolist() == [2, -2]
    assert Prediction(np.array([[1.0, 5, 3]] * 2)).margins(np.array([1, 0])).tolist() == [2, -4]


@pytest.mark.parametrize("owner", [*METHODS.values(), *GENERATORS.values()], ids=lambda owner: owner.title)
def test_declarations_agree_with_themselves(owner):
    for parameter in owner.parameters.values():
        for value in (parameter.default, *parameter.grid):
            assert parameter.parse(str(value)) == value
        for name, values in parameter.when.items():
            for value in values:
                owner.parameters[name].check(value)


def test_errors_name_parameter_range_and_value():
    with pytest.raises(MimnError, match=r"rho must be a number, above 0 and at most 1; got 1\.5"):
        make_method("mimn", rho=1.5)
    with pytest.raises(MimnError, match="n_bags must be a whole number"):
        make_gaussian_bags(n_bags=2.5)
    with pytest.raises(MimnError, match="no setting 'roh'"):
        make_method("mimn", roh=0.5)


def test_one_ordinary_column_does_not_drown_sparse_ones():
    rng = np.random.default_rng(0)
    values = np.column_stack([np.eye(30)[rng.integers(30, size=600)], rng.uniform(200, 800, 600)])
    bags = Bags.from_sizes(values, [600])
    spreads = Scaling.fit(bags, "auto").apply(bags).instances.std(axis=0)
    np.testing.assert_allclose([np.mean(spreads[:30] ** 2), spreads[30]], 1)
    assert np.ptp(Scaling.fit(bags.with_instances(values[:, :30]), "auto").factor) == 0


def test_a_data_set_made_by_hand_is_checked():
    data = make_gaussian_bags(n_bags=12)
    by_hand = mimn_engine.Dataset(list(data.bags), data.labels.tolist(), data.bag_ids)
    assert by_hand.checked().checksum() == data.checksum()
    with pytest.raises(MimnError, match="from 0 to 1"):
        mimn_engine.tune(mimn_engine.Dataset(data.bags, 2 * data.labels - 1, data.bag_ids))
    with pytest.raises(MimnError, match="no setting 'fold'"):
        mimn_engine.tune("gaussian", fold=3)
