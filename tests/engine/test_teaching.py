import copy
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import cross_val_score

from mimn_engine import (
    MIMNClassifier,
    MimnError,
    TrainedModel,
    load_model,
    make_digit_bags,
    make_gaussian_bags,
    make_inked_tumours,
    make_method,
    make_slides,
    save_model,
)
from mimn_engine.data.bags import Bags
from mimn_engine.methods import METHODS
from mimn_engine.teaching import boundary, opinion
from mimn_engine.teaching.opinion import Opinion
from mimn_engine.teaching.sample import Sample

ABLE = [name for name, method in METHODS.items() if method.learns_from_marks and method.is_built_in]


def answered(data, count, model=None):
    """The model after so many suggestions, each answered by the truth, and the marks."""
    model = model or MIMNClassifier()
    marks = data.bags.split(np.full(data.bags.n_instances, -1))
    model.fit(data.bags, data.labels)
    for _ in range(count):
        [(bag, instance)] = model.suggest_instances(data.bags, data.labels, 1, marks)
        marks[bag][instance] = data.instance_labels[bag][instance]
        model.fit(data.bags, data.labels, instance_labels=marks)
    return model, marks


def f1_on(model, data):
    return f1_score(data.truth, np.concatenate(model.predict_instances(data.bags)))


@pytest.fixture(scope="module")
def ink():
    data = make_inked_tumours()
    return data, answered(data, 10)[1]


@pytest.mark.parametrize("n_features", [2, 8])
def test_ten_suggested_marks_lead_from_the_ink_to_the_tumour(n_features):
    data, new = (make_inked_tumours(n_features=n_features, random_state=seed) for seed in (1, 2))
    assert f1_on(answered(data, 0)[0], new) < 0.5
    model = answered(data, 10)[0]
    assert f1_on(model, new) > 0.9
    assert model.score(new.bags, new.labels) > 0.95
    assert (model.n_marks_, model.kernel_) == (10, "linear")


@pytest.mark.parametrize("count", [2, 8, 30])
def test_many_marks_on_ink_and_tumour_leave_the_healthy_tissue_unpainted(count):
    data, marks = make_inked_tumours(random_state=1), np.full(1200, -1)
    marks[np.flatnonzero(data.truth)[:count]] = 1
    marks[np.flatnonzero(data.bags.instances[:, 1] > 1.6)[:count]] = 0
    model = MIMNClassifier().fit(data.bags, data.labels, instance_labels=data.bags.split(marks))
    assert f1_on(model, make_inked_tumours(random_state=2)) > 0.95


@pytest.mark.parametrize("name", ["mimn", "auto"])
def test_ink_alone_no_longer_makes_a_bag_positive(ink, name):
    data, marks = ink
    only_ink = data.with_instances(data.truth == 0).bags[np.flatnonzero(data.labels)]
    model = make_method(name).fit(data.bags, data.labels)
    assert model.predict(only_ink).mean() > 0.9
    model.fit(data.bags, data.labels, instance_labels=marks)
    assert model.predict(only_ink).mean() < 0.1


def test_auto_reports_the_weight_that_marks_took(ink):
    data, marks = ink
    model = make_method("auto").fit(data.bags, data.labels, instance_labels=marks)
    assert sum(member.weight for member in model.members_.values()) == pytest.approx(1)
    assert f"took over {model.members_[model.painter_].weight:.0%} of the blend" in model.summary_
    assert "marks" not in model.untaught.summary_


def test_attention_learns_from_marks_among_noise_features():
    data, new = (make_inked_tumours(n_features=50, random_state=seed) for seed in (1, 2))
    model = make_method("attention").fit(data.bags, data.labels, instance_labels=answered(data, 10)[1])
    assert f1_on(model, new) > 0.9


def test_the_boundary_curves_where_no_line_can_follow_the_marks():
    def in_a_row(seed):
        data = make_inked_tumours(spread=0.25, random_state=seed)
        points = data.bags.instances.copy()
        points[points[:, 1] > 1.3] += (5.2, -3.4)  # the ink now lies beyond the tumour
        return replace(data, bags=data.bags.with_instances(points))

    model = answered(in_a_row(0), 15)[0]
    assert model.kernel_ == "soft-rbf"
    assert f1_on(model, in_a_row(1)) > 0.8


@pytest.mark.parametrize("name", ABLE)
def test_every_able_method_learns_and_is_saved(name, ink, tmp_path):
    data, marks = ink
    model, new = (
        make_method(name).fit(data.bags, data.labels, instance_labels=marks),
        make_inked_tumours(random_state=3),
    )
    assert f1_on(model, new) > 0.9
    save_model(TrainedModel.of(model, data), tmp_path / "model.mimn")
    opened = load_model(tmp_path / "model.mimn").estimator
    assert opened.n_marks_ == 10
    np.testing.assert_array_equal(opened.decision_function(new.bags), model.decision_function(new.bags))
    assert opened.suggest_instances(data.bags, data.labels) == model.suggest_instances(data.bags, data.labels)


@pytest.mark.parametrize("name", ABLE)
def test_teaching_a_fit_is_fitting_with_the_marks(name):
    data = make_digit_bags(n_bags=30)
    marks = data.bags.split(np.where(np.arange(len(data.truth)) < 25, data.truth, -1))
    untaught = make_method(name).fit(data.bags, data.labels)
    before, model = untaught.decision_function(data.bags), copy.copy(untaught)
    list(model.teach_steps(data.bags, data.labels, marks))
    fitted = make_method(name).fit(data.bags, data.labels, instance_labels=marks)
    np.testing.assert_array_equal(*(each.predict_all(data.bags).instance_scores for each in (model, fitted)))
    assert model.loss_curve_ == fitted.loss_curve_
    np.testing.assert_array_equal(untaught.decision_function(data.bags), before)
    assert fitted.untaught is None or np.array_equal(fitted.untaught.decision_function(data.bags), before)
    with pytest.raises(MimnError, match="Fit it again"):
        model.teach_steps(data.bags, data.labels, marks)


@pytest.mark.parametrize(
    "settings",
    [{}, {"potential": "rmimn", "rho": 0.05}, {"potential": "gmimn"}, {"kernel": "rbf"}, {"init": "data"},
     {"optimizer": "svm"}, {"optimizer": "lp"}, {"normalize": "size"}],
    ids=str,
)  # fmt: skip
def test_a_taught_network_tells_one_story(ink, settings):
    data, marks = ink
    model = MIMNClassifier(**settings)
    steps = list(model.fit_steps(data.bags, data.labels, instance_labels=marks))
    assert [step.iteration for step in steps] == list(range(len(steps)))
    assert [step.stop_reason for step in steps if step.stop_reason] == ["Learned from 10 marks."]
    assert f1_on(model, data) > 0.85
    found = model.predict_all(data.bags)
    for bag in range(4):
        assert model.explain_bag(data.bags[bag]).decision == pytest.approx(found.decision[bag], abs=1e-5)
    untaught = MIMNClassifier(**settings).fit(data.bags, data.labels)
    np.testing.assert_array_equal(*(m.decision_function(data.bags) for m in (model.at(steps[-2]), untaught)))


def test_true_marks_leave_a_right_model_right():
    data, new = (make_gaussian_bags(random_state=seed) for seed in (0, 1))
    assert f1_on(answered(data, 3)[0], new) >= f1_on(answered(data, 0)[0], new) - 0.01


@pytest.mark.parametrize("side", [0, 1])
def test_marks_of_one_kind_leave_a_right_model_right(side):
    data, new = map(make_slides(60, 400, random_state=1).subset, (np.arange(40), np.arange(40, 60)))
    marks = np.full(len(data.truth), -1)
    marks[np.flatnonzero((data.truth == side) & data.bags.spread(data.labels == 1))[:30]] = side
    before, after = (
        f1_on(MIMNClassifier().fit(data.bags, data.labels, instance_labels=each), new)
        for each in (None, data.bags.split(marks))
    )
    assert after > before - 0.06


def test_no_marks_are_no_change(ink):
    data, marks = ink
    empty = [np.full_like(each, -1) for each in marks]
    for name in ("mimn", "simple-mil"):
        models = [
            make_method(name).fit(data.bags, data.labels, instance_labels=each) for each in (None, empty)
        ]
        np.testing.assert_array_equal(*(model.decision_function(data.bags) for model in models))


def test_marks_follow_the_positive_class_and_scikit_learns_folds(ink):
    data, marks = ink
    names = np.where(data.labels, "a", "b")
    model = MIMNClassifier(positive_class="a").fit(data.bags, names, instance_labels=marks)
    assert f1_on(model, data) > 0.9
    assert all(names[bag] == "a" for bag, _ in model.suggest_instances(data.bags, names))
    scores = cross_val_score(model, list(data.bags), names, cv=3, params={"instance_labels": marks})
    assert scores.min() > 0.6


def test_suggestions_are_new_distinct_and_run_out():
    data = make_inked_tumours(n_bags=6, bag_size=6)
    model, marks = answered(data, 2)
    pairs = model.suggest_instances(data.bags, data.labels, 100, marks)
    free = [(bag, i) for bag in np.flatnonzero(data.labels) for i in np.flatnonzero(marks[bag] < 0)]
    assert sorted(pairs) == free
    assert pairs[:3] == model.suggest_instances(data.bags, data.labels, 3, marks)
    assert model.suggest_instances(data.bags, data.labels, 5, data.instance_labels) == []


@pytest.mark.parametrize("seed", range(6))
def test_odd_small_data_gives_finite_answers(seed):
    rng = np.random.default_rng(seed)
    sizes, n_features = rng.integers(1, 4, 4), (1, 3, 40)[seed % 3]
    bags = [rng.integers(0, 1 + seed % 2, (size, n_features)).astype(float) for size in sizes]
    marks = [np.full(size, -1) for size in sizes]
    marks[seed % 2][0] = seed % 2
    for name in ("mimn", "attention"):
        model = make_method(name).fit(bags, [0, 1, 0, 1], instance_labels=marks)
        assert np.isfinite(model.decision_function(bags)).all()
        assert len(model.suggest_instances(bags, [0, 1, 0, 1], 1, marks)) == 1


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ([[1, -1], [-1, -1]], "Bag 0 is negative"),
        ([[0, 0], [0, 0]], "Bag 1 is positive"),
        ([[0, 0]], "Got 1"),
        ([[0], [1, 0]], "Bag 0 has 2 instances"),
        ([[0, 0], [2, 0]], "Got 2"),
        ([[0, 0], ["yes", 0]], "an array for each"),
        (3, "an array for each"),
    ],
)
def test_wrong_marks_are_named(marks, message):
    with pytest.raises(MimnError, match=message):
        MIMNClassifier().fit(np.arange(4.0).reshape(2, 2, 1), [0, 1], instance_labels=marks)


def test_the_ability_is_declared_and_its_lack_is_said(ink):
    data, marks = ink
    assert all(each.learns_from_marks == each.estimator.learns_from_marks for each in METHODS.values())
    with pytest.raises(MimnError, match="cannot learn from marked"):
        make_method("miles").fit(data.bags, data.labels, instance_labels=marks)
    with pytest.raises(MimnError, match="two classes"):
        MIMNClassifier().fit(data.bags, np.arange(len(marks)) % 3, instance_labels=marks)


@pytest.mark.parametrize("turn", range(len(boundary._PENALTIES)))
@pytest.mark.parametrize("shape", [(30, 5), (12, 40)])
def test_the_ridge_agrees_with_scikit_learn(shape, turn):
    rng = np.random.default_rng(0)
    points, targets, costs = rng.normal(size=shape), rng.random(shape[0]), rng.choice([1.0, 5.0], shape[0])
    weights, left_out = list(boundary._ridges(points, targets, costs))[turn]
    centre, level = (np.average(each, 0, costs) for each in (points, targets))
    alpha = boundary._PENALTIES[turn] * np.average(np.square(points - centre).sum(axis=1), 0, costs)
    other = Ridge(alpha).fit(points, targets, costs)
    np.testing.assert_allclose(weights, [*other.coef_, other.intercept_], atol=1e-4)
    for row, others in enumerate(~np.eye(len(points), dtype=bool)):
        refit = Ridge(alpha, fit_intercept=False).fit(
            points[others] - centre, targets[others] - level, costs[others]
        )
        assert left_out[row] == pytest.approx(level + refit.predict(points[[row]] - centre)[0], abs=1e-3)


@pytest.mark.parametrize("faintest", [1, 0.05])
def test_the_boundary_takes_the_penalty_that_suits_the_features(faintest, monkeypatch):
    """Even noise calls for a high penalty, and a concept in the faintest features for a low one."""

    def drawn(seed):
        rng, truth = np.random.default_rng(seed), np.arange(600) % 20 == 0
        points = rng.normal(size=(600, 300))
        points[truth, :30] += 0.8
        return points * np.geomspace(faintest, 1, 300), truth

    (points, truth), (new, new_truth) = drawn(0), drawn(1)
    told = Opinion(Bags.from_sizes(points, [10] * 60), truth[::10] * 1, truth.astype(np.int8), truth - 0.5)

    def precision():
        found = boundary.Boundary.fit(points[told.sample.rows], told)
        return average_precision_score(new_truth, new @ found.weights[:-1])

    chosen, fixed = precision(), []
    for penalty in boundary._PENALTIES:
        monkeypatch.setattr(boundary, "_PENALTIES", (penalty,))
        fixed.append(precision())
    assert chosen > min(fixed) + 0.05
    assert chosen > max(fixed) - 0.02


def test_the_opinion_is_the_mode_of_its_posterior(ink, monkeypatch):
    monkeypatch.setattr("mimn_engine.teaching.opinion._SUSPECT", np.inf)
    data, marks = ink
    scores = data.bags.instances[:, 1] - 1
    after = Opinion(data.bags, data.labels, np.concatenate(marks), scores)
    before = Opinion(data.bags, data.labels, None, scores)
    marked = np.flatnonzero(np.concatenate(marks)[before.sample.rows] >= 0)
    signs = 2 * np.concatenate(marks)[before.sample.rows[marked]] - 1
    root, prior = (
        np.linalg.cholesky(before.covariances(marked)[marked] + 1e-6 * np.eye(10)),
        before.log_odds[marked],
    )

    def loss(z):
        return (
            z @ z + np.square((opinion._MARGIN - signs * (prior + root @ z)).clip(0)).sum() / opinion._NOISE
        )

    best = minimize(loss, np.zeros(10)).x
    np.testing.assert_allclose(after.log_odds[:10], prior + root @ best, atol=0.02)


def test_a_sample_of_large_data_keeps_the_marks_and_the_rare_instances():
    scores = np.random.default_rng(0).normal(size=60_000)
    bags, marks = Bags.from_sizes(scores[:, None], [30_000] * 2), np.full(60_000, -1)
    marks[[5, 40_000]] = 0
    sample = Sample.of(bags, np.array([0, 1]), marks, scores)
    assert len(sample.rows) < 20_000
    assert {5, 40_000, *np.flatnonzero(scores > 2)} <= set(sample.rows)
    assert np.bincount(sample.in_positive, sample.weights) == pytest.approx([30_000] * 2)
    assert np.average(scores[sample.rows], weights=sample.weights) == pytest.approx(0, abs=0.03)
