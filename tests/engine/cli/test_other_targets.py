"""Every command on numbers and on label sets."""

import json

import pandas as pd
import pytest
from sklearn import metrics

from tests.data_files import write_doses

COUNTS, SETS = (f"gaussian --n-bags 40 --target {target}" for target in ("count", "labels"))


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_regressor_is_trained_tested_and_applied(mimn):
    trained = json.loads(mimn(f"train {COUNTS} --pooling sum -o model.mimn --json").out)
    assert (trained["target_kind"], trained["settings"]["pooling"]) == ("numbers", "sum")
    assert "Number  count" in mimn("info model.mimn").out
    tested = json.loads(mimn(f"test model.mimn {COUNTS} --seed 1 --json").out)["held_out"]
    mimn(f"predict model.mimn {COUNTS} --seed 1 -o bags.csv --instances rows.csv")
    bags, rows = pd.read_csv("bags.csv"), pd.read_csv("rows.csv")
    assert tested["r2"] == pytest.approx(metrics.r2_score(bags.true_value, bags.predicted_value))
    baseline = metrics.mean_absolute_error(bags.true_value, [trained["data"]["numbers"]["mean"]] * 40)
    assert tested["mae_baseline"] == pytest.approx(baseline)
    assert tested["instance_auc"] == pytest.approx(
        metrics.roc_auc_score(rows.true_value, rows.predicted_value)
    )
    assert "flatter" in mimn(f"test model.mimn {COUNTS}").err


def test_label_sets_are_trained_tested_and_applied(mimn):
    assert "\nwren " in mimn(f"train {SETS} --spread 0.8 --method simple-mil -o model.mimn").out
    tested = json.loads(mimn(f"test model.mimn {SETS} --seed 1 --json").out)["test"]
    mimn(f"predict model.mimn {SETS} --seed 1 -o bags.csv --instances rows.csv")
    bags, rows = pd.read_csv("bags.csv"), pd.read_csv("rows.csv")
    true, predicted = (bags[name].str.get_dummies(";") for name in ("true_label", "predicted_label"))
    assert tested["accuracy"] == pytest.approx(1 - metrics.hamming_loss(true, predicted))
    assert tested["per_label"][1]["auc"] == pytest.approx(metrics.roc_auc_score(true.owl, bags.score_owl))
    joint = metrics.f1_score(rows.true_label, rows.predicted_label, labels=true.columns, average="macro")
    assert tested["instance_f1"] == pytest.approx(joint)


@pytest.mark.parametrize(("data", "leading"), [(COUNTS, "R²"), (SETS, "Ranking average precision")])
def test_the_data_decides_what_a_methods_name_means(mimn, data, leading):
    trees = "--method extra-trees --n-estimators 5"
    assert f"\n{leading} " in mimn(f"run {data} {trees}").out
    assert (
        "* Best by r" in mimn(f"cv {data} {trees} --folds 2 --jobs 1 --plot curve.png --out trials.csv").out
    )
    table = mimn(f"compare {data} -m extra-trees:n_estimators=5,tune --folds 2 --jobs 1 --out run.json").out
    assert leading in table and mimn("compare --rerun run.json --jobs 1").out == table


def test_a_table_for_each_label_leaves_the_recorded_run_whole(mimn):
    table = mimn(f"compare {SETS} -m mean-lda --folds 2 --jobs 1 --per-label --out run.json").out
    assert table.split()[:4] == ["jay", "owl", "wren", "Mean"]
    assert "Ranking" in mimn("compare --open run.json").out
    assert mimn("compare --open run.json --per-label").out == table


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"run {COUNTS} --method miles", "miles predicts classes, not numbers"),
        (f"run {COUNTS} --potential rmimn", "--potential is no setting of pooled"),
        ("run gaussian --pooling sum", "--pooling is no setting of mimn"),
        ("run missing.csv --pooling median", "pooling must be one of"),
        (f"run {COUNTS} --marks-from-truth", "not numbers"),
        (f"compare {COUNTS} --per-label", "need data with label sets"),
        (f"cv {SETS} --measure rmse", "no measure of label sets"),
        (f"compare {COUNTS} --folds 50", "has 40 bags, too few"),
    ],
)
def test_what_does_not_suit_the_target_is_explained(mimn, line, message):
    assert message in mimn(line, 1).err


@pytest.mark.parametrize("command", ["run", "cv --no-tune --jobs 1", "compare --folds 3 --jobs 1"])
@pytest.mark.parametrize("kind", ["classes", "numbers", "labels"])
@pytest.mark.parametrize("is_alone", [True, False])
def test_a_result_names_the_column_that_alone_explains_it(mimn, tmp_path, command, kind, is_alone):
    write_doses(tmp_path / "doses.csv", kind, is_alone)
    said = mimn(f"{command} doses.csv --method {'pooled' if kind == 'numbers' else 'mean-lda'}").err
    assert ("By itself, column 'dose' gives" in said, "By itself" in said) == (is_alone, is_alone)


def test_the_default_model_writes_a_threshold_for_each_label(mimn):
    mimn(f"train {SETS} -o model.mimn")
    mimn(f"predict model.mimn {SETS} -o bags.csv")
    table = pd.read_csv("bags.csv")
    is_above = table["probability_owl"] > table["threshold_owl"]
    assert is_above.tolist() == table["predicted_label"].str.contains("owl").tolist()


def test_a_table_by_label_is_repeated_from_the_whole_data(mimn, tmp_path):
    for name, flag in (("whole", ""), ("each", "--per-label")):
        mimn(f"compare {SETS} -m mean-lda --folds 2 --jobs 1 --out {name}.md {flag}")
    whole, each = ((tmp_path / f"{name}.md").read_text().split("<details>") for name in ("whole", "each"))
    assert whole[0] != each[0] and whole[1] == each[1]
