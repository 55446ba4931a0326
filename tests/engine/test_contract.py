"""What every method in the catalogue promises. A new method is tested as soon as it is listed there."""

import inspect
import pickle
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from mimn_engine import MimnError, load_model, save_model
from mimn_engine.data.bags import as_bags
from mimn_engine.parameters import parameters_of
from mimn_engine.progress import Cancelled, watching
from mimn_engine.schema import declared_fields
from tests.engine.catalogue import CASES, default_model, light_model, lighten_auto, method_of

pytestmark = [pytest.mark.parametrize("case", CASES), pytest.mark.filterwarnings("error")]


def easy_bags(labels, seed, n_features=3):
    """Bags of 2 to 6 instances. In a bag of class k > 0, the first half lies far out along feature k − 1."""
    rng = np.random.default_rng(seed)
    bags = [rng.standard_normal((rng.integers(2, 7), n_features)) for _ in labels]
    for bag, label in zip(bags, labels, strict=True):
        bag[: len(bag) // 2, label - 1] += 7 * (label > 0)
    return bags


LABELS = np.arange(30) % 2
TRAIN, TEST = easy_bags(LABELS, 0), easy_bags(LABELS, 1)


@pytest.fixture(autouse=True)
def quick_auto(monkeypatch):
    lighten_auto(monkeypatch)


@cache
def fitted(case):
    return light_model(case).fit(TRAIN, LABELS)


def assert_same(prediction, expected, tolerance=0.0):
    for field in ("decision", "instance_scores", "instance_labels"):
        got, wanted = getattr(prediction, field), getattr(expected, field)
        assert (got is None) == (wanted is None)
        if wanted is not None:
            assert_allclose(got, wanted, rtol=0, atol=tolerance * np.abs(wanted).max(), err_msg=field)


def test_defaults_learn_an_easy_problem_with_graded_scores(case, monkeypatch):
    monkeypatch.undo()
    model = default_model(case).fit(TRAIN, LABELS)
    decision = model.decision_function(TEST)
    assert model.score(TEST, LABELS) >= 0.8
    assert roc_auc_score(LABELS, decision) >= 0.85
    assert len(np.unique(decision)) > 5
    assert_array_equal(model.predict(TEST), decision > 0)


def test_it_tells_what_its_automatic_settings_came_to(case):
    model = fitted(case)
    chosen, settings = model.automatic_values(), model.get_params()
    assert set(chosen) >= {
        name
        for name, each in parameters_of(type(model)).items()
        if each.is_automatic(settings[name]) and each.applies(settings) and not each.when_automatic
    }
    # Stated outright, they give the same model. Automatic scaling also draws wild values in.
    stated = {name: value for name, value in chosen.items() if name != "scaling" and value}
    if stated:
        assert_same(
            clone(model).set_params(**stated).fit(TRAIN, LABELS).predict_all(TEST),
            model.predict_all(TEST),
            1e-9,
        )


def test_rare_positive_bags_are_found(case):
    labels = (np.arange(100) % 20 == 0).astype(int)
    model = light_model(case).fit(easy_bags(labels, 2), labels)
    assert balanced_accuracy_score(LABELS, model.predict(TEST)) >= 0.7


def test_parameters_are_declared_stored_and_cloned(case):
    model, declared = light_model(case, random_state=7), method_of(case).parameters
    assert set(model.get_params()) == set(declared) | {"positive_class"}
    assert vars(model) == model.get_params() == clone(model).get_params()
    assert type(model)().set_params(**model.get_params()).get_params() == model.get_params()
    for parameter in declared.values():
        assert parameter.label and parameter.help
        assert set(parameter.when) <= set(declared)
        for value in (parameter.default, *parameter.grid):
            parameter.check(value)


def test_a_refit_with_the_same_seed_forgets_the_last_and_changes_no_input(case):
    model = light_model(case).fit(easy_bags(LABELS[:8], 3, n_features=2), 1 - LABELS[:8])
    settings, bags, labels = model.get_params(), as_bags(TRAIN), LABELS.copy()
    bags.instances.flags.writeable = bags.offsets.flags.writeable = labels.flags.writeable = False
    assert model.fit(bags, labels) is model
    assert model.get_params() == settings
    assert_same(model.predict_all(as_bags(TEST)), fitted(case).predict_all(TEST))


def test_unscaled_input_is_neither_changed_nor_kept(case):
    bags = as_bags(TRAIN)
    model = light_model(case, scaling="none").fit(bags, LABELS)
    model.predict(bags)
    assert_array_equal(bags.instances, np.vstack(TRAIN))
    before = model.predict_all(TEST)
    bags.instances[:] = 0
    assert_same(model.predict_all(TEST), before)


def test_grid_search(case):
    grid = {"scaling": ["standard", "shared"]}
    search = GridSearchCV(light_model(case), grid, cv=2, scoring="roc_auc", error_score="raise", refit=False)
    assert search.fit(as_bags(TRAIN), LABELS).best_score_ >= 0.8


@pytest.mark.parametrize("names", [(-1, 1), ("non-musk", "musk")], ids=str)
def test_any_two_labels(case, names):
    names = np.array(names)
    model = light_model(case).fit(TRAIN, names[LABELS].tolist())
    assert_array_equal(model.classes_, np.sort(names))
    assert_same(model.predict_all(TEST), fitted(case).predict_all(TEST))
    assert_array_equal(model.predict(TEST), names[fitted(case).predict(TEST)])
    assert_array_equal(model.classes_[(model.decision_function(TEST) > 0).astype(int)], model.predict(TEST))


def test_three_classes(case, tmp_path):
    labels, names = 1 + np.arange(30) % 3, np.array(["", "tiger", "fox", "elephant"])
    model, test = light_model(case).fit(easy_bags(labels, 4), names[labels]), easy_bags(labels, 5)
    assert model.score(test, names[labels]) >= 0.8
    assert_array_equal(model.classes_[model.decision_function(test).argmax(axis=1)], model.predict(test))
    save_model(model, tmp_path / "model")
    assert_same(load_model(tmp_path / "model").predict(test), model.predict_all(test))


def test_float32(case):
    train, test = ([bag.astype(np.float32) for bag in bags] for bags in (TRAIN, TEST))
    assert_same(fitted(case).predict_all(test), fitted(case).predict_all(TEST), 1e-3)
    model = light_model(case).fit(train, LABELS)
    assert min(model.score(test, LABELS), model.score(TEST, LABELS)) >= 0.8


def test_a_bag_is_judged_alone_and_as_a_set(case):
    model = fitted(case)
    whole = model.predict_all(TEST)
    backwards = model.predict_all([bag[::-1] for bag in TEST[::-1]])
    tolerance = 1e-5 * np.abs(whole.decision).max()
    assert_allclose(backwards.decision[::-1], whole.decision, atol=tolerance)
    alone = [model.decision_function([bag])[0] for bag in TEST[:3]]
    assert_allclose(alone, whole.decision[:3], atol=tolerance)
    if whole.instance_scores is not None:
        assert_allclose(backwards.instance_scores[::-1], whole.instance_scores, rtol=1e-4, atol=1e-5)
        assert_array_equal(backwards.instance_labels[::-1], whole.instance_labels)


def test_pickled_and_saved_models_predict_the_same(case, tmp_path):
    model = fitted(case)
    save_model(model, tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(model)), load_model(tmp_path / "model").estimator):
        assert copy.get_params() == model.get_params()
        assert copy.automatic_values() == model.automatic_values()
        assert_same(copy.predict_all(TEST), model.predict_all(TEST))


def test_a_fit_on_several_threads_is_that_of_a_fold_on_one(case):
    rng, labels = np.random.default_rng(4), np.arange(16) % 2
    bags, models = list(rng.standard_normal((16, 61, 130))), []  # noise, large enough for BLAS to divide
    for n_threads in (1, 2):
        with threadpool_limits(n_threads):
            models.append(default_model(case).fit(bags, labels))
    one, several = (model.decision_function(bags) for model in models)
    assert_allclose(several, one, rtol=0, atol=1e-4 * np.abs(one).max())


def test_all_that_is_learned_is_declared(case):
    model = fitted(case)
    assert {name for name in vars(model) if name[0] != "_"} == set(declared_fields(type(model)))


def test_help_explains_it_and_lists_its_parameters(case):
    estimator = method_of(case).estimator
    assert not estimator.__doc__.startswith("A classifier of bags")
    assert estimator.__doc__.count("\nAttributes\n") == 1
    assert all(f"\n{name} : " in estimator.__doc__ for name in estimator().get_params())
    assert "Annotated" not in str(inspect.signature(estimator))


def test_abilities_are_as_the_catalogue_says(case):
    method, model = method_of(case), fitted(case)
    settings = {name: getattr(model, name) for name in method.parameters}
    assert method.explains_bags == hasattr(model, "explain_bag") == hasattr(model, "infer_given")
    assert method.weighs_instances == (model.predict_all(TEST).attention is not None)
    assert method.compares_bags == ("metric" in settings)
    assert method.has_straight_boundary(settings) == hasattr(model, "coef_")
    assert bool(method.loss_terms) == (model.penalty_terms() is not None)


def test_instance_labels_are_as_the_catalogue_says(case):
    model = fitted(case)
    if not method_of(case).labels_instances:
        with pytest.raises(MimnError, match="whole bags"):
            model.predict_instances(TEST)
        return
    scores, labels = model.score_instances(TEST), model.predict_instances(TEST)
    assert list(map(len, scores)) == list(map(len, labels)) == list(map(len, TEST))
    assert_array_equal([bag.max() for bag in labels], model.predict(TEST))
    truth = np.concatenate(
        [np.arange(len(bag)) < y * len(bag) // 2 for bag, y in zip(TEST, LABELS, strict=True)]
    )
    assert roc_auc_score(truth, np.concatenate(scores)) >= 0.9
    assert np.mean((np.concatenate(scores) > 0) == truth) >= 0.85


def test_one_wild_cell_does_no_harm(case):
    clean = roc_auc_score(LABELS, fitted(case).decision_function(TEST))
    for bag, value in ((0, -1e6), (1, -9999)):
        spoilt = [each.copy() for each in TRAIN]
        spoilt[bag][-1, 0] = value
        model = light_model(case).fit(spoilt, LABELS)
        assert roc_auc_score(LABELS, model.decision_function(TEST)) >= clean - 0.07


def test_sparse_words_are_not_painted_backwards(case):
    """A few words in every text; the positive bags' first text has more of them, more often."""

    def texts(seed):
        rng = np.random.default_rng(seed)
        counts = (rng.random((30, 8, 60)) < 0.05) * rng.uniform(0.01, 0.08, (30, 8, 60))
        counts[1::2, 0, :25] = (rng.random((15, 25)) < 0.25) * rng.uniform(0.1, 0.3, (15, 25))
        return counts

    if method_of(case).labels_instances:
        scores = light_model(case).fit(texts(0), LABELS).predict_all(texts(1)).instance_scores
        assert roc_auc_score(np.outer(LABELS, np.arange(8) == 0).ravel(), scores) >= 0.5


def test_steps_are_as_the_catalogue_says(case):
    model, steps, live = light_model(case), [], []
    for step in model.fit_steps(TRAIN, LABELS):
        steps.append(step)
        live.append(model.decision_function(TEST))
    assert bool(steps) == method_of(case).has_loss_curve
    assert model.loss_curve_ == [step.loss for step in steps]
    assert model.stop_reason_
    assert_same(model.predict_all(TEST), fitted(case).predict_all(TEST))
    assert all(
        earlier.iteration < later.iteration and not earlier.stop_reason for earlier, later in pairwise(steps)
    )
    for step, decision in zip(steps, live, strict=True):
        assert_array_equal(model.at(step).decision_function(TEST), decision)


def test_not_fitted(case):
    for call in ("predict", "decision_function", "predict_instances", "score_instances"):
        with pytest.raises(NotFittedError) as raised:
            getattr(light_model(case), call)(TEST)
        assert isinstance(raised.value, MimnError)


def test_bad_input_is_refused_with_its_cause(case):
    spoilt = {
        "NaN": [[np.nan] * 3],
        "infinite": [[np.inf] * 3],
        "empty": [],
        "features": [[1.0]],
        "2-D": [1.0],
    }
    for cause, bag in spoilt.items():
        with pytest.raises(MimnError, match=cause):
            light_model(case).fit([*TRAIN[:-1], bag], LABELS)
        with pytest.raises(MimnError, match=cause):
            fitted(case).predict([bag])
    for cause, labels in {"one class": 0 * LABELS, "labels are needed": LABELS[1:]}.items():
        with pytest.raises(MimnError, match=cause):
            light_model(case).fit(TRAIN, labels)
    for name in method_of(case).parameters:
        with pytest.raises(MimnError, match=name):
            light_model(case).set_params(**{name: "nonsense"}).fit(TRAIN, LABELS)


def test_stop_ends_a_job_early_or_late(case):
    def fit(reports_allowed):
        reports = []

        def watcher(fraction, message):
            reports.append(fraction)
            if len(reports) > reports_allowed:
                raise Cancelled

        with watching(watcher):
            light_model(case).fit(TRAIN, LABELS).predict(TEST)
        return reports

    reports = fit(np.inf)
    assert all(fraction is None or 0 <= fraction <= 1 for fraction in reports)
    for allowed in (0, len(reports) // 2):
        with pytest.raises(Cancelled):
            fit(allowed)


_FEW, _Y = TRAIN[:12], LABELS[:12]
DEGENERATE = {  # name: (bags, labels, scaling, whether the training bags can be told apart)
    "two bags": (TRAIN[:2], [0, 1], "auto", False),
    "two points": ([[[0.0]], [[1.0]]], [0, 1], "auto", False),
    "one positive bag": (TRAIN[:3] + TRAIN[4:12:2], [0, 1, 0, 0, 0, 0, 0], "auto", False),
    "one-instance bags": ([bag[:1] for bag in _FEW], _Y, "auto", True),
    "all values equal": ([np.full((2, 3), 0.1)] * 12, _Y, "auto", False),
    "all values equal, unscaled": ([np.full((2, 3), 0.1)] * 12, _Y, "none", False),
    "the same bag under both labels": ([TRAIN[1]] * 12, _Y, "auto", False),
    "copies of two bags": (TRAIN[:2] * 6, _Y, "auto", True),
    "constant and copied features": ([np.c_[bag, bag, 0 * bag + 5] for bag in _FEW], _Y, "auto", True),
    "more features than instances": (easy_bags(_Y[:6], 6, n_features=80), _Y[:6], "auto", False),
    "wild scales": ([bag * [1e-9, 1, 1e12] + [0, 1e9, 0] for bag in _FEW], _Y, "auto", True),
    "wild scales, unscaled": ([bag * [1e12, 1, 1e-9] + [0, 1e9, 0] for bag in _FEW], _Y, "none", False),
}


@pytest.mark.parametrize("kind", DEGENERATE)
def test_degenerate_data(case, kind):
    bags, labels, scaling, separable = DEGENERATE[kind]
    model = light_model(case, scaling=scaling).fit(bags, labels)
    far_away = [np.asarray(bags[0]) * 1e6 + 1e6]
    prediction = model.predict_all([*bags, *far_away])
    assert np.isfinite(prediction.decision).all()
    assert prediction.instance_scores is None or np.isfinite(prediction.instance_scores).all()
    assert not any(np.isnan([region.centre, region.radii]).any() for region in model.regions())
    if separable:
        assert model.score(bags, labels) >= 0.8
