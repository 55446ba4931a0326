"""Tuning and comparisons on numbers and on label sets."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from mimn_engine import MimnError, Target, compare, load_comparison, make_gaussian_bags, make_method, tune
from mimn_engine.data.source import Source
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.out_of_fold import out_of_fold
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.evaluation.script import python_script

NUMBERS = make_gaussian_bags("simple", target="share", n_bags=60)
SETS = make_gaussian_bags(target="labels", n_bags=40, spread=0.9)
TREES = "extra-trees:n_estimators=10"


def on_means(estimator):
    return make_pipeline(FunctionTransformer(lambda bags: [bag.mean(axis=0) for bag in bags]), estimator)


@pytest.mark.parametrize("measure", ["auto", "rmse", "mae", "r2"])
@pytest.mark.parametrize("unit", [1e-15, 1e6])
def test_tuning_chooses_the_smallest_error(measure, unit):
    data = replace(NUMBERS, labels=NUMBERS.labels * unit)
    settings = {"n_estimators": 10, "min_samples_leaf": 40}
    tuning = tune(data, "extra-trees", {"min_samples_leaf": [40, 2, 20]}, settings, measure=measure, folds=3)
    assert tuning.best_settings["min_samples_leaf"] == 2 and tuning.fit().predict(data.bags).dtype == float


def test_a_measure_of_another_kind_is_refused():
    with pytest.raises(MimnError, match="no measure of numbers"):
        tune(NUMBERS, "extra-trees", measure="auc")
    with pytest.raises(MimnError, match="one of r2, rmse"):
        compare(NUMBERS, TREES, folds=2).table("accuracy")


@pytest.mark.parametrize(
    ("data", "method", "message"),
    [
        (NUMBERS, "apr", "predicts classes, not numbers"),
        (NUMBERS, make_method("extra-trees"), "predicts classes, not numbers"),
        (SETS, "extra-trees-regressor", "predicts numbers"),
        ([NUMBERS, SETS], "extra-trees", "share no method"),
    ],
)
def test_a_method_must_suit_the_target(data, method, message):
    with pytest.raises(MimnError, match=message):
        compare(data, method)


@pytest.mark.parametrize(("folds", "pooled"), [(3, False), (10, True)])
def test_figures_for_numbers_follow_from_the_exported_predictions(folds, pooled, tmp_path):
    rows = {"trees": Entry("extra-trees", {"n_estimators": 10}), "ridge": on_means(Ridge(0.01))}
    result = compare(NUMBERS, rows | {"mean": on_means(DummyRegressor())}, folds=folds)
    result.export_predictions(tmp_path / "out.csv")
    for name, table in pd.read_csv(tmp_path / "out.csv").groupby("method"):
        parts = [table] if pooled else [part for _, part in table.groupby("fold")]
        expected = np.mean([metrics.r2_score(part.true_value, part.predicted_value) for part in parts])
        assert result[name, 0].estimate().mean == pytest.approx(expected)
    for measure in ("r2", "rmse", "mae"):
        assert result[0, 0].trivial_score(measure) == pytest.approx(result["mean", 0].estimate(measure).mean)
        ridge, mean = (row[0] for row in result.table(measure).rows[1:])
        assert ridge.best and mean.test.verdict == (-1 if measure == "r2" else 1)
    assert ("together" in result.table().caption) == pooled


def test_figures_for_label_sets_follow_from_the_exported_predictions(tmp_path):
    forest = on_means(RandomForestClassifier(5))
    result = compare(SETS, {"ours": "simple-mil", "forest": forest}, folds=3)
    result.export_predictions(tmp_path / "out.csv")
    for (name, fold), table in pd.read_csv(tmp_path / "out.csv").groupby(["method", "fold"]):
        true, cell, split = table.true_label.str.get_dummies(";"), result[name, 0], int(fold[-1]) - 1
        expected = metrics.label_ranking_average_precision_score(true, table.filter(like="score_"))
        assert cell.values("ranking_average_precision")[split] == pytest.approx(expected)
        assert len(cell.misclassified(split)) == (table.true_label != table.predicted_label).sum()
        owl = result.table("auc", per_label=True).comparison[name, "owl"]
        assert owl.values("auc")[split] == pytest.approx(metrics.roc_auc_score(true.owl, table.score_owl))
    result.export_instance_predictions(tmp_path / "rows.csv")
    assert set(pd.read_csv(tmp_path / "rows.csv").true_label) == {"background", "jay", "owl", "wren"}


@pytest.mark.parametrize("data", [NUMBERS, SETS])
@pytest.mark.parametrize("protocol", [Protocol("kfold", 3), Protocol("groups")])
def test_a_run_resumes_and_reopens_without_its_data(data, protocol, tmp_path):
    data = replace(data, groups=np.arange(len(data.bags)) % 4)
    first = compare(data, TREES, protocol, resume=tmp_path)
    first.export(tmp_path / "run.json")
    for again in (compare(data, TREES, protocol, resume=tmp_path), load_comparison(tmp_path / "run.json")):
        assert repr(again) == repr(first) and again[0, 0].values("fit_time") == first[0, 0].values("fit_time")
        assert again[0, 0].misclassified(1).tolist() == first[0, 0].misclassified(1).tolist()


@pytest.mark.parametrize("data", [NUMBERS, SETS])
def test_a_separate_test_set_and_folds_for_every_bag(data):
    train, test = data.subset(np.arange(30)), data.subset(np.arange(30, 40))
    cell = compare(train, TREES, test=test)[0, 0]
    assert cell.estimate().mean > cell.trivial_score(cell.column.usual_measure)
    unseen = out_of_fold(data, Entry.parse(TREES))
    assert unseen.prediction.labels.shape == data.labels.shape
    np.testing.assert_allclose(
        unseen.prediction.trivial[0], data.labels[unseen.fold_of != unseen.fold_of[0]].mean(axis=0)
    )


def test_the_automatic_protocol_takes_the_folds_that_the_groups_allow():
    grouped = replace(make_gaussian_bags(n_bags=24), groups=np.arange(24) % 6)
    assert Protocol().plan(grouped).description == "3-fold cross-validation"
    with pytest.raises(MimnError, match="Use 3 folds"):
        Protocol("kfold").plan(grouped)


def test_the_script_of_a_regressor_runs(capsys):
    source = Source("gaussian", {"target": "count", "n_bags": 20})
    exec(python_script(source, "extra-trees-regressor", {"n_estimators": 5}, 0.25, 0), {})
    assert "rmse_baseline" in capsys.readouterr().out


def test_a_table_of_many_labels_goes_on_below():
    many = replace(
        SETS, labels=np.tile(SETS.labels, 5), target=Target.label_sets(range(100, 115)), truth=None
    )
    lines = repr(compare(many, "mean-lda", folds=2).table(per_label=True)).splitlines()
    headings = " ".join(line for line in lines if line.startswith(" ")).split()
    assert max(map(len, lines)) <= 120 and headings == [*many.class_names, "Mean"]
