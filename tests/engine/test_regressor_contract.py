"""What every regressor in the catalogue promises. A new one is tested as soon as it is listed there."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from mimn_engine import MimnError, make_regressor
from mimn_engine.data.bags import as_bags
from mimn_engine.methods import REGRESSORS
from mimn_engine.progress import Cancelled, watching
from mimn_engine.schema import declared_fields
from tests.engine.catalogue import light_model, lighten_auto

pytestmark = [pytest.mark.parametrize("name", REGRESSORS), pytest.mark.filterwarnings("error")]


def easy_bags(n_bags, seed):
    """Bags of 2 to 6 instances, whose number is 5 more than the mean of their first feature."""
    rng = np.random.default_rng(seed)
    bags = [rng.normal([rng.uniform(-2, 2), 0, 0], 0.5, (rng.integers(2, 7), 3)) for _ in range(n_bags)]
    return bags, np.array([5 + bag[:, 0].mean() for bag in bags])


(TRAIN, NUMBERS), (TEST, ANSWERS) = easy_bags(40, 0), easy_bags(30, 1)


@pytest.fixture(autouse=True)
def quick_auto(monkeypatch):
    lighten_auto(monkeypatch)


@cache
def fitted(name):
    return light_model(name).fit(TRAIN, NUMBERS)


def test_defaults_learn_an_easy_problem(name, monkeypatch):
    monkeypatch.undo()
    assert make_regressor(name).fit(TRAIN, NUMBERS).score(TEST, ANSWERS) >= 0.8


@pytest.mark.parametrize(("unit", "offset"), [(1000, -3e6), (1e-9, 0), (1e-200, 0), (1e200, 0)])
def test_the_unit_and_offset_of_the_numbers_have_no_say(name, unit, offset):
    moved = light_model(name).fit(TRAIN, unit * NUMBERS + offset).predict(TEST)
    assert_allclose((moved - offset) / unit, fitted(name).predict(TEST), atol=1e-4)


def test_skewed_numbers_are_ranked(name):
    predicted = light_model(name).fit(TRAIN, np.exp(2 * NUMBERS)).predict(TEST)
    assert predicted[ANSWERS > 6].min() > np.median(predicted[ANSWERS < 5])


@pytest.mark.parametrize("number", [0, 0.1, 1, -7e9])
def test_a_constant_is_predicted(name, number):
    assert_allclose(light_model(name).fit(TRAIN, np.full(40, number)).predict(TEST), number, atol=1e-5)


def test_automatic_settings_stated_outright_give_the_same_model(name):
    stated = {
        key: value for key, value in fitted(name).automatic_values().items() if key != "scaling" and value
    }
    again = clone(fitted(name)).set_params(**stated).fit(TRAIN, NUMBERS)
    assert_allclose(again.predict(TEST), fitted(name).predict(TEST), rtol=1e-9)


def test_a_refit_forgets_the_last_and_neither_changes_nor_keeps_its_input(name):
    model, bags = light_model(name).fit([bag[:, :2] for bag in TEST], -ANSWERS), as_bags(TRAIN)
    assert_array_equal(model.fit(bags, NUMBERS).predict(TEST), fitted(name).predict(TEST))
    before = model.set_params(scaling="none").fit(bags, NUMBERS).predict(TEST)
    assert_array_equal(bags.instances, np.vstack(TRAIN))
    bags.instances[:] = 0
    assert_array_equal(model.predict(TEST), before)


def test_settings_and_learned_state_are_declared(name):
    model = fitted(name)
    assert set(model.get_params()) == set(REGRESSORS[name].parameters)
    assert REGRESSORS[name].defaults == make_regressor(name).get_params()
    assert {field for field in vars(model) if field[0] != "_"} == set(declared_fields(type(model)))
    assert all(f"\n{setting} : " in type(model).__doc__ for setting in model.get_params())


def test_grid_search(name):
    grid = {"scaling": ["standard", "shared"]}
    search = GridSearchCV(light_model(name), grid, cv=2, error_score="raise", refit=False)
    assert search.fit(as_bags(TRAIN), NUMBERS).best_score_ >= 0.5


def test_a_bag_is_judged_alone_and_as_a_set_in_any_precision(name):
    model, whole = fitted(name), fitted(name).predict(TEST)
    assert_allclose(model.predict([bag[::-1] for bag in TEST[::-1]])[::-1], whole, atol=1e-4)
    assert_allclose(model.predict(TEST[:1]), whole[:1], atol=1e-4)
    assert_allclose(model.predict([bag.astype(np.float32) for bag in TEST]), whole, atol=1e-2)


def test_instance_values_are_as_the_catalogue_says(name):
    found = fitted(name).predict_all(TEST)
    assert REGRESSORS[name].weighs_instances == (found.attention is not None)
    if REGRESSORS[name].labels_instances:
        assert np.abs(found.instance_scores - 5 - np.vstack(TEST)[:, 0]).mean() < 0.4
    else:
        with pytest.raises(MimnError, match="whole bags"):
            fitted(name).score_instances(TEST)


def test_steps_are_as_the_catalogue_says(name):
    model, steps, live = light_model(name), [], []
    for step in model.fit_steps(TRAIN, NUMBERS):
        steps.append(step)
        live.append(model.predict(TEST))
    assert bool(steps) == REGRESSORS[name].has_loss_curve
    assert all(one.iteration < other.iteration and not one.stop_reason for one, other in pairwise(steps))
    for step, predicted in zip(steps, live, strict=True):
        assert_array_equal(model.at(step).predict(TEST), predicted)
    if steps:  # from the mean, whose loss is 1
        assert_allclose(live[0], NUMBERS.mean())
        assert steps[0].loss == pytest.approx(1) and steps[-1].loss < 0.2 and steps[-1].stop_reason


def test_bad_input_is_refused_with_its_cause(name):
    spoilt = {"NaN": [np.nan, *NUMBERS[1:]], "a number": ["high"] * 40, "as many": NUMBERS[1:]}
    for cause, numbers in spoilt.items():
        with pytest.raises(MimnError, match=cause):
            light_model(name).fit(TRAIN, numbers)
    for setting in REGRESSORS[name].parameters:
        with pytest.raises(MimnError, match=setting):
            light_model(name).set_params(**{setting: "nonsense"}).fit(TRAIN, NUMBERS)


def test_stop_ends_a_fit_early_or_late(name):
    def fit(reports_allowed):
        reports = []

        def watcher(fraction, message):
            reports.append(fraction)
            if len(reports) > reports_allowed:
                raise Cancelled

        with watching(watcher):
            light_model(name).fit(TRAIN, NUMBERS)
        return len(reports)

    for allowed in (0, fit(np.inf) // 2):
        with pytest.raises(Cancelled):
            fit(allowed)


_FEW, _Y = TRAIN[:12], NUMBERS[:12]
DEGENERATE = {  # name: (bags, numbers, groups)
    "one bag": (TRAIN[:1], [3.0], None),
    "two bags": (TRAIN[:2], [0, 1], None),
    "one-instance bags": ([bag[:1] for bag in _FEW], _Y, None),
    "all values equal": ([np.full((size, 3), 0.1) for size in range(1, 13)], _Y, None),
    "copies of two bags": (TRAIN[:2] * 6, _Y, None),
    "one group": (_FEW, _Y, ["a"] * 12),
    "one bag outside the group": (_FEW, _Y, ["a"] * 11 + ["b"]),
    "one number differs": (_FEW, np.arange(12) == 3, None),
    "more features than instances": ([np.tile(bag, 30) for bag in _FEW], _Y, None),
    "wild scales": ([bag * [1e-9, 1, 1e12] + [0, 1e9, 0] for bag in _FEW], _Y, None),
}


@pytest.mark.parametrize("kind", DEGENERATE)
def test_degenerate_data(name, kind):
    bags, numbers, groups = DEGENERATE[kind]
    model = light_model(name).fit(bags, numbers, groups)
    assert np.isfinite(model.predict([bags[0] * 1e6 + 1e6])).all()
    assert np.mean((model.predict(bags) - numbers) ** 2) <= 1.1 * np.var(numbers) + 1e-9
