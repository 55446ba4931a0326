"""The attention network's start from rare instances: taken where it helps, and only there."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

from mimn_engine import Bags, evaluate, make_gaussian_bags, make_method, make_slides
from mimn_engine.neural import choices
from mimn_engine.neural.start import is_refuted


def cohorts(seed):
    data = make_slides(72, 120, 96, 0.04, 7, seed, nuisance=1, slides_per_patient=2)
    return data.subset(np.arange(48)), data.subset(np.arange(48, 72))


def fitted(train, marks=None, **settings):
    return make_method("attention", **settings).fit(train.bags, train.labels, train.groups, marks)


def two_concepts(seed, has):
    """Bags with a shift of their own each, in which `has[bag, k]` puts four instances of concept `k`."""
    rng = np.random.default_rng(seed)
    bags = rng.normal(size=(len(has), 80, 48))
    bags[:, :, 2:10] += 3 * rng.normal(size=(len(has), 1, 8))
    for k in (0, 1):
        bags[has[:, k], 4 * k : 4 * k + 4, k] += 7
    return bags


@pytest.mark.parametrize("seed", range(2))
def test_it_finds_a_rare_concept_behind_stain_and_patient(seed):
    train, test = cohorts(seed)
    model = fitted(train)
    scores = evaluate(test, model.predict_all(test.bags))
    assert scores.auc >= 0.98 and scores.instance_f1 >= 0.9
    assert model.automatic_values()["init"] == "rare" and "rare instances" in model.summary()
    assert model.loss_curve_[0] == pytest.approx(np.log(2))
    assert evaluate(test, fitted(train, init="random").predict_all(test.bags)).auc < 0.9


@pytest.mark.parametrize("layout", ["ring", "xor", "simple"])
def test_where_random_weights_do_as_well_nothing_changes(layout):
    data = make_gaussian_bags(layout=layout, bag_size=40, n_bags=120)
    model = fitted(data)
    assert model.automatic_values()["init"] == "random" and "rare" not in model.summary()
    assert_array_equal(model.weights_.vector, fitted(data, init="random").weights_.vector)


def test_labels_that_only_tell_patients_apart_do_not_bring_it_in():
    train, _ = cohorts(0)
    patients = np.unique(train.groups, return_inverse=True)[1]
    labels = np.zeros(48, int)
    for kind in (0, 1):  # half of the patients with a tumour, and half of those without
        labels[np.isin(patients, np.unique(patients[train.labels == kind])[::2])] = 1
    assert make_method("attention").fit(train.bags, labels, train.groups).chosen_["init"] == "random"


@pytest.mark.parametrize("kind", ["classes", "label sets"])
def test_each_output_has_its_own_rare_instances(kind):
    places = np.arange(72)
    has = places[:, None] % 3 == [1, 2] if kind == "classes" else places[:, None] // [1, 2] % 2 == 1
    labels = has @ [1, 2] if kind == "classes" else has.astype(int)
    model = make_method("attention").fit(two_concepts(0, has), labels)
    assert model.chosen_["init"] == "rare"
    assert (model.predict(two_concepts(1, has)) == labels).mean() >= 0.95


@pytest.mark.parametrize("sizes", [[1, 1], [30, 25, 40], [3] * 9, [25] * 30])
@pytest.mark.parametrize("spread", [0, 1])
def test_it_can_be_asked_for_on_any_bags(sizes, spread):
    bags = Bags.from_sizes(spread * np.random.default_rng(0).normal(size=(sum(sizes), 3)), sizes)
    model = make_method("attention", init="rare", epochs=2).fit(bags, np.arange(len(sizes)) == 0)
    assert model.chosen_["init"] == "rare" and np.isfinite(model.decision_function(bags)).all()


def test_a_large_cohort_is_searched_in_part(monkeypatch):
    monkeypatch.setattr(choices, "_SEARCHED_BAGS", (36, 36))
    train, test = cohorts(0)
    assert np.bincount(train.labels[choices.searched_bags(train.bags, train.labels, 0)]).tolist() == [18, 18]
    assert roc_auc_score(test.labels, fitted(train).decision_function(test.bags)) >= 0.95


def test_marks_that_agree_keep_the_start():
    train, test = cohorts(0)
    marks = np.full(train.bags.n_instances, -1)
    for kind in (0, 1):
        marks[np.flatnonzero(train.truth == kind)[:5]] = kind
    model = fitted(train, train.bags.split(marks))
    assert model.chosen_["init"] == "rare" and evaluate(test, model.predict_all(test.bags)).auc >= 0.98


def test_marks_against_what_it_found_end_the_start():
    train, _ = cohorts(0)
    marks = np.full(train.bags.n_instances, -1)
    marks[np.flatnonzero(train.truth == 1)[:40]] = 0
    marks[np.flatnonzero((train.truth == 0) & train.bags.spread(train.labels == 1))[:5]] = 1
    model = fitted(train, train.bags.split(marks))
    assert model.chosen_["init"] == "random" and "rare" not in model.summary()
    assert model.untaught.chosen_["init"] == "rare"


@pytest.mark.parametrize(
    ("rows", "mark", "expected"),
    [
        ([0, 1, 2], 1, True),
        ([0, 1], 1, False),
        ([20, 21, 22], 1, False),
        ([23, 25, 28], 0, False),
        ([26, 27, 28], 0, True),
        ([23, 24, 25, 26, 27, 28], 0, True),
        ([0, 1, 2], 0, False),
    ],
)
def test_only_several_clear_marks_refute_it(rows, mark, expected):
    scores, marks = np.r_[np.full(20, -3.0), -1, -1, -1, 1:7], np.full(29, -1)
    marks[rows] = mark
    assert is_refuted(scores, marks) == expected
