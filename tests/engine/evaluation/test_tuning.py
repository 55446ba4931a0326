from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

from mimn_engine import MimnError, make_gaussian_bags, make_method, make_noisy_images, tune
from mimn_engine.dissimilarity import distances
from mimn_engine.evaluation.search import Search

NOISY = make_gaussian_bags(n_bags=48, bag_size=4, spread=0.9)


def test_a_full_grid_agrees_with_scikit_learn_on_the_same_folds():
    grid = {"metric": ["hausdorff", "minmin"], "n_neighbors": [1, 7]}
    ours = tune(NOISY, "nearest-bags", grid, strategy="grid", folds=3)
    theirs = GridSearchCV(make_method("nearest-bags"), grid, cv=ours.splits).fit(NOISY.bags, NOISY.labels)
    assert [trial.values for trial in ours.trials] == theirs.cv_results_["params"]
    means = [trial.estimate("accuracy").mean for trial in ours.trials]
    np.testing.assert_allclose(means, theirs.cv_results_["mean_test_score"])
    assert ours.best.estimate("accuracy").mean == pytest.approx(theirs.best_score_)
    assert [each.mean for each in ours.curve("metric").estimates] == [max(means[:2]), max(means[2:])]
    assert ours.fit().get_params()["metric"] == ours.best.values["metric"]


def test_one_at_a_time_carries_each_winner_on_and_fits_nothing_twice():
    tuning = tune(NOISY, "nearest-bags", {"n_neighbors": [1, 9], "metric": ["meanmin", "minmin"]}, folds=3)
    first, second, third = tuning.trials
    winner = max([first, second], key=lambda trial: trial.estimate("accuracy").mean)
    assert third.values == winner.values | {"metric": "minmin"}


def test_a_single_fold_is_that_fold_of_the_whole_search():
    whole, single = (tune(NOISY, "nearest-bags", {"n_neighbors": [3]}, only_fold=fold) for fold in (None, 2))
    [only] = single.best.folds
    assert only.decision.tolist() == whole.best.folds[1].decision.tolist()
    assert single.best.estimate("accuracy").spread is None


def test_distances_are_computed_once_per_fold(monkeypatch):
    matrices, reused = [], distances.reused
    monkeypatch.setattr(
        distances, "reused", lambda *key: reused(*key[:-1], lambda: matrices.append(1) or key[-1]())
    )
    tune(NOISY, "nearest-bags", {"n_neighbors": [1, 3, 5, 7]}, folds=3)
    many = len(matrices)
    tune(NOISY, "nearest-bags", {"n_neighbors": [1]}, folds=3)
    assert many == len(matrices) - many > 0


@pytest.mark.parametrize(
    ("make", "ratio"), [(make_gaussian_bags, 0.3), (make_gaussian_bags, 0.7), (make_noisy_images, 0.5)]
)
def test_the_sweep_of_rho_peaks_at_the_true_ratio(make, ratio):
    data = make(rule="rmimn", ratio=ratio, n_bags=120)
    tuning = tune(data, "mimn", ["rho"], {"potential": "rmimn", "rho": 1.0, "max_iter": 40}, folds=2)
    accuracy = {trial.values["rho"]: trial.estimate("accuracy").mean for trial in tuning.trials}
    assert tuning.best.values["rho"] == ratio
    assert accuracy[ratio] > max(accuracy[0.1], accuracy[1.0])


def test_the_thesis_values_come_in_its_order():
    grid = Search(values="thesis").grid("mimn", {"potential": "gmimn"})
    assert list(grid) == ["step", "momentum", "C", "kappa"]
    assert grid["C"] == (0.001, 0.01, 0.1, 1, 10, 1000)
    assert list(Search(values="thesis").grid("mimn", {"optimizer": "lp"})) == ["C"]


def test_a_rare_class_is_tuned_by_balanced_accuracy():
    rare = replace(NOISY, labels=(np.arange(48) < 6).astype(int))
    assert tune(rare, "nearest-bags", {"n_neighbors": [1]}).measure == "balanced_accuracy"
    assert Search().measure_for(NOISY) == "accuracy"


def test_a_failing_setting_is_left_out_and_says_why():
    settings = {"potential": "gmimn", "max_iter": 3}
    tuning = tune(NOISY, "mimn", {"optimizer": ["svm", "bgd"]}, settings, folds=2)
    assert "cannot train GMIMN" in tuning.trials[0].error
    assert tuning.best_settings["optimizer"] == "bgd"
    with pytest.raises(MimnError, match=r"Every setting.*cannot train GMIMN"):
        tune(NOISY, "mimn", {"optimizer": ["svm"]}, settings, folds=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameters": ["rho"]}, "no effect unless potential is rmimn"),
        ({"parameters": {"C": [1, -1]}}, "C must be"),
        ({"parameters": {"C": []}}, "no values"),
        ({"parameters": ["size"]}, "no setting 'size'"),
        ({"only_fold": 6}, "no fold 6"),
        ({"folds": 25}, "24 bags of class.*24 folds or fewer"),
        ({"parameters": {"C": range(1, 200), "max_iter": range(1, 200)}, "strategy": "grid"}, "the limit is"),
        ({"n_jobs": 0}, "number of workers"),
    ],
)
def test_bad_searches_are_explained(options, message):
    with pytest.raises(MimnError, match=message):
        tune(NOISY, **options)
