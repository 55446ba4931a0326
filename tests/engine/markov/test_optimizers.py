import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.metrics import f1_score
from sklearn.svm import SVC, LinearSVC

from mimn_engine import MIMNClassifier, MimnError, make_gaussian_bags, make_noisy_images
from mimn_engine.markov.optimizers import concave_convex
from mimn_engine.numerics.linear import squared_hinge_svm
from mimn_engine.progress import Cancelled, watching
from tests.engine.markov.examples import OPTIMIZERS, witness_bags

every_optimizer = pytest.mark.parametrize("optimizer", OPTIMIZERS.values(), ids=OPTIMIZERS)
PLAIN = {
    "kernel": "linear",
    "init": "data",
    "C": 0.5,
    "scaling": "none",
    "class_weight": "none",
    "calibration": "none",
}


def points(n=80, n_features=4):
    rng = np.random.default_rng(0)
    labels = np.arange(n) % 2
    return rng.normal(size=(n, n_features)) + labels[:, None] * np.linspace(1.5, 0, n_features), labels


@pytest.mark.parametrize(("optimizer", "tolerance"), [("qp", 1e-3), ("bgd", 0.03), ("sgd", 0.03)])
@pytest.mark.parametrize("n_features", [4, 150])
def test_one_instance_bags_reduce_to_a_linear_svm(optimizer, tolerance, n_features):
    X, labels = points(n_features=n_features)
    X /= np.sqrt(n_features)
    svm = SVC(kernel="linear", C=0.5, tol=1e-6).fit(X, labels)
    best = np.maximum(1 - (2 * labels - 1) * svm.decision_function(X), 0).sum() + np.sum(svm.coef_**2)
    model = MIMNClassifier(optimizer=optimizer, **PLAIN).fit(X[:, None], labels)
    assert model.loss_curve_[-1] == pytest.approx(best, rel=tolerance)
    if optimizer == "qp":
        np.testing.assert_allclose(model.coef_, svm.coef_[0], atol=0.01)


@pytest.mark.parametrize(
    ("settings", "tolerance"),
    [(OPTIMIZERS["lp"], 1e-6), (OPTIMIZERS["lp-cvxopt"], 1e-3), ({"penalty": "l1"}, 0.02)],
)
def test_one_instance_bags_reduce_to_an_l1_svm(settings, tolerance):
    X, labels = points(n_features=12)
    signs = 2 * labels[:, None] - 1
    margins = np.hstack([signs * X, -signs * X, signs, -signs, np.eye(80)])
    best = linprog([5] * 24 + [0, 0] + [1] * 80, -margins, -np.ones(80))
    model = MIMNClassifier(**settings, **PLAIN | {"C": 0.1}).fit(X[:, None], labels)
    assert model.loss_curve_[-1] == pytest.approx(best.fun, rel=tolerance)
    assert np.sum(np.abs(model.coef_) < 1e-3) >= 2


@pytest.mark.parametrize("shape", [(80, 4), (20, 60)])
def test_the_instance_svm_equals_liblinear(shape):
    X, labels = points(*shape)
    costs = np.linspace(0.2, 2, len(X))
    svm = LinearSVC(C=1, dual=False, tol=1e-12, intercept_scaling=300, max_iter=10_000).fit(X, labels, costs)
    found = squared_hinge_svm(X, labels == 1, costs, np.zeros(shape[1] + 1))
    np.testing.assert_allclose(found, np.append(svm.coef_, svm.intercept_), atol=2e-3)


@pytest.mark.parametrize(("share", "gap"), [(0.001, 6), (0.001, 3), (0.02, 4), (0.5, 1), (0, 0)])
def test_the_instance_svm_of_many_rows_has_no_gradient_over_all_of_them(share, gap):
    rng = np.random.default_rng(0)
    X, labels = rng.standard_normal((250_000, 4)), rng.random(250_000) < share
    X[labels, 0] += gap
    costs, signs = rng.random(len(X)) * (rng.random(len(X)) < 0.7), 2 * labels - 1
    *w, b = squared_hinge_svm(X, labels, costs, np.zeros(5))
    pulls = 2 * costs * signs * np.maximum(1 - signs * (X @ w + b), 0)
    np.testing.assert_allclose([*(pulls @ X), pulls.sum()], [*w, 0], atol=1e-6 * (1 + np.abs(pulls).sum()))


@pytest.mark.parametrize("potential", ["mimn", "rmimn", "gmimn"])
@pytest.mark.parametrize("name", ["lp", "lp-cvxopt", "qp"])
def test_programs_never_raise_the_loss_and_report_it_truly(name, potential):
    bags, labels = witness_bags(4, n_bags=30, shift=3)
    model = MIMNClassifier(
        potential, **OPTIMIZERS[name], C=3.0, kernel="linear", init="random", calibration="none"
    )
    snapshots = list(model.fit_steps(bags, labels))
    losses = [sum(model.at(snapshot).objective(model.embed(bags), labels)) for snapshot in snapshots]
    assert losses == pytest.approx(model.loss_curve_)
    assert (np.diff(losses) <= 1e-9).all()
    assert losses[-1] < 0.9 * losses[0]
    assert model.stop_reason_ == "No program can lower the loss further."


@pytest.mark.parametrize("optimizer", ["lp", "qp"])
def test_bags_that_share_slack_variables_reach_the_same_loss(optimizer, monkeypatch):
    X, labels = points()
    alone = MIMNClassifier(optimizer=optimizer, **PLAIN).fit(X[:, None], labels)
    monkeypatch.setattr(concave_convex, "_MAX_GROUPS", 7)
    shared = MIMNClassifier(optimizer=optimizer, **PLAIN).fit(X[:, None], labels)
    assert shared.loss_curve_[-1] == pytest.approx(alone.loss_curve_[-1], rel=0.011)


@every_optimizer
def test_snapshots_run_from_the_start_to_a_reason(optimizer):
    bags, labels = witness_bags(0, shift=3)
    model = MIMNClassifier(**optimizer, init="random", max_iter=2, calibration="none")
    snapshots = list(model.fit_steps(bags, labels))
    assert [snapshot.iteration for snapshot in snapshots] == list(range(model.n_iter_ + 1))
    assert 1 <= model.n_iter_ <= 2
    assert [bool(snapshot.stop_reason) for snapshot in snapshots] == [False] * model.n_iter_ + [True]
    assert (snapshots[-1].label_changes is not None) == (model.optimizer == "svm")


@pytest.mark.parametrize("step", [None, 1e-3, 1000.0])
@pytest.mark.parametrize("optimizer", ["bgd", "sgd"])
def test_descent_never_passes_its_starting_loss_and_keeps_its_best(optimizer, step):
    data = make_gaussian_bags(n_bags=60)
    model = MIMNClassifier(optimizer=optimizer, step=step, max_iter=60).fit(data.bags, data.labels)
    assert max(model.loss_curve_) == model.loss_curve_[0]
    assert min(model.loss_curve_) == model.loss_curve_[-1] < 0.7 * model.loss_curve_[0]


def test_restarts_keep_the_lowest_objective():
    # Two minima: most positive bags have an instance on the right, and the others one on the left.
    bags = np.array([[0, 5]] * 15 + [[0, -5]] * 5 + [[0, 0]] * 20)[:, :, None]
    labels = np.arange(40) < 20
    settings = {"optimizer": "lp", "C": 10.0, "init": "random", "calibration": "none"}
    singles = [MIMNClassifier(**settings, random_state=seed).fit(bags, labels) for seed in range(6)]
    worst = max(singles, key=lambda model: model.loss_curve_[-1])
    model = MIMNClassifier(**settings, random_state=worst.random_state, restarts=6).fit(bags, labels)
    assert model.loss_curve_[-1] == min(model.loss_curve_) < 0.5 * worst.loss_curve_[-1]
    assert " of 7." in model.stop_reason_


@pytest.mark.parametrize("rule", ["mimn", "rmimn"])
@pytest.mark.parametrize("optimizer", ["bgd", "svm", "lp"])
def test_defaults_paint_the_right_instances(optimizer, rule):
    for make in (make_gaussian_bags, make_noisy_images):
        data, new = make(rule=rule), make(rule=rule, random_state=1)
        prediction = MIMNClassifier(rule, optimizer).fit(data.bags, data.labels).predict_all(new.bags)
        assert np.mean(prediction.labels == new.labels) > 0.96
        assert f1_score(new.truth, prediction.instance_labels) > 0.93


@pytest.mark.parametrize("layout", ["ring", "xor"])
@every_optimizer
def test_the_rbf_kernel_solves_what_no_line_can(optimizer, layout):
    data, new = (make_gaussian_bags(layout, n_bags=80, random_state=seed) for seed in (0, 1))
    model = MIMNClassifier(**optimizer, kernel="rbf", n_landmarks=40, max_iter=50, calibration="none")
    prediction = model.fit(data.bags, data.labels).predict_all(new.bags)
    assert f1_score(new.truth, prediction.instance_labels) > 0.9


def degenerate_sets():
    bags, labels = witness_bags(0, n_bags=12)
    crowd = np.random.default_rng(0).normal(size=(1000, 3))
    wild = [bag * [1e-9, 1e12, 1] for bag in bags]
    return {
        "duplicates": ([bag.repeat(5, axis=0) for bag in bags], labels, {}),
        "constant": ([np.column_stack([bag, np.full(len(bag), 1e9), bag]) for bag in bags], labels, {}),
        "wild": (wild, labels, {}),
        "sizes": ([crowd, crowd + np.array([6, 0, 0])] + [bag[:1] for bag in bags[2:]], labels, {}),
        "wide": (*witness_bags(0, n_bags=8, n_features=80), {}),
        "two bags": (bags[:2], labels[:2], {}),
        "unsolvable: wild and unscaled": (wild, labels, {"scaling": "none", "C": 1e9}),
        "unsolvable: all equal": ([np.ones((3, 2))] * 12, labels, {}),
        "unsolvable: all equal, rbf": ([np.ones((3, 2))] * 12, labels, {"kernel": "rbf"}),
        "unsolvable: one bag under both labels": ([bags[0]] * 12, labels, {}),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", degenerate_sets())
@every_optimizer
def test_degenerate_data(optimizer, kind):
    bags, labels, settings = degenerate_sets()[kind]
    model = MIMNClassifier(**optimizer, **settings, max_iter=25, calibration="none").fit(bags, labels)
    assert np.isfinite(model.decision_function(bags)).all()
    assert np.isfinite(model.loss_curve_).all()
    if not kind.startswith("unsolvable"):
        assert model.score(bags, labels) >= 0.9


@every_optimizer
def test_a_fit_can_be_stopped_inside_a_step(optimizer):
    def stop(*_):
        raise Cancelled

    steps = MIMNClassifier(**optimizer).fit_steps(*witness_bags(0))
    next(steps)
    with watching(stop), pytest.raises(Cancelled):
        next(steps)


def test_bad_pairings_are_refused():
    with pytest.raises(MimnError, match="cannot train GMIMN"):
        MIMNClassifier("gmimn", "svm").fit(*witness_bags(0))
    with pytest.raises(MimnError, match="Set lp_solver to 'highs'"):
        MIMNClassifier(**OPTIMIZERS["lp-cvxopt"]).fit(*witness_bags(0, n_bags=4, n_features=2001))


@pytest.mark.parametrize("optimizer", ["bgd", "qp"])
def test_few_bags_do_not_trade_instance_labels_for_a_cardinality_weight(optimizer):
    new = make_gaussian_bags(random_state=100)
    for seed in range(8):
        data = make_gaussian_bags(n_bags=60, bag_size=8, random_state=seed)
        model = MIMNClassifier(optimizer=optimizer).fit(data.bags, data.labels)
        assert f1_score(new.truth, model.predict_all(new.bags).instance_labels) > 0.9
