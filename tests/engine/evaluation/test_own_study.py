"""The user's own split, test set and groups."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from mimn_engine import (
    Bags,
    MimnError,
    TrainedModel,
    compare,
    holdout_split,
    load,
    load_model,
    make_gaussian_bags,
    make_method,
    save_dataset,
    save_model,
    tune,
)
from mimn_engine.base import BagClassifier
from mimn_engine.cli import main
from mimn_engine.data.copies import signatures
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.out_of_fold import out_of_fold
from mimn_engine.evaluation.rerun import read_setup
from mimn_engine.evaluation.separate_test import with_test_set

PLAIN = make_gaussian_bags(n_bags=60, layout="simple", spread=0.9)
PARTS = replace(PLAIN, split=np.repeat(["train", "test", "validation"], [32, 16, 12]))
FOLDS = replace(PLAIN, split=np.repeat(["10", "2", "3"], 20))
TEST = list(range(32, 48))


@pytest.fixture(autouse=True)
def fits(tmp_path, monkeypatch):
    """The bags of every fit, by their places in `PLAIN`."""
    monkeypatch.chdir(tmp_path)
    places = {round(float(bag.sum()), 4): at for at, bag in enumerate(PLAIN.bags)}
    fit_steps, seen = BagClassifier.fit_steps, []

    def watched(self, bags, *rest, **named):
        seen.append({places.get(round(float(bag.sum()), 4)) for bag in bags})
        return fit_steps(self, bags, *rest, **named)

    monkeypatch.setattr(BagClassifier, "fit_steps", watched)
    return seen


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def mimn(capsys, line):
    assert main([*line.split(), "--json"]) == 0
    printed = capsys.readouterr()
    return json.loads(printed.out), printed.err


@pytest.mark.parametrize("kind", ["auto", "kfold", "holdout", "groups"])
def test_no_protocol_or_tuning_trains_on_a_test_bag(fits, kind):
    result = compare(PARTS, "nearest-bags:n_neighbors=1/3", kind=kind)
    tune(PARTS, "nearest-bags", {"n_neighbors": [1, 3]}, folds=None if kind == "auto" else 3).fit()
    assert result[0, 0].complete and set().union(*fits) == set(range(60)) - set(TEST)
    assert ("own test set." if kind == "auto" else "of the training part") in result.table().caption


def test_the_validation_part_judges_the_settings_and_the_test_part_the_method(fits):
    cell = compare(PARTS, "nearest-bags:n_neighbors=1/3")[0, 0]
    assert fits == [set(range(32))] * 2 + [set(range(60)) - set(TEST)]
    assert (
        [test.tolist() for _, test in cell.column.splits] == [TEST] == [holdout_split(PARTS, 0.5)[1].tolist()]
    )


def test_given_folds_are_the_folds_inside_and_out(fits):
    plan = compare(FOLDS, "nearest-bags:n_neighbors=1/3")[0, 0].column.plan
    assert plan.names == ["fold 2", "fold 3", "fold 10"]
    assert [test.tolist() for _, test in plan.splits] == [list(range(at, at + 20)) for at in (20, 40, 0)]
    assert all(len(bags) in (20, 40) and min(bags) % 20 == 0 for bags in fits)
    assert len(set(FOLDS.split[holdout_split(FOLDS)[1]])) == 1 and not len(holdout_split(FOLDS, 0)[1])


def test_explores_cross_validation_predicts_every_bag_and_keeps_to_the_split(fits):
    fold_of = out_of_fold(PARTS, Entry("mean-lda")).fold_of
    assert set().union(*fits) == set(range(60)) - set(TEST)
    assert all(bag not in fits[fold] for bag, fold in enumerate(fold_of))
    assert out_of_fold(FOLDS, Entry("mean-lda")).fold_of.tolist() == [2] * 20 + [0] * 20 + [1] * 20


def test_a_patient_on_both_sides_of_a_given_split_is_tested_and_not_trained_on():
    groups = np.arange(60)
    groups[0] = groups[TEST[0]]
    train, test = holdout_split(replace(PARTS, groups=groups))
    assert test.tolist() == TEST and set(range(60)) - set(train) == {0, *TEST}


def test_every_command_keeps_to_the_split(fits, capsys):
    save_dataset(PARTS, "bags.csv")
    ran, _ = mimn(capsys, "run bags.csv --method simple-mil")
    assert ran["test_bags"] == [PLAIN.bag_ids[at] for at in TEST]
    mimn(capsys, "train bags.csv --method simple-mil -o model.mimn")
    tested, notes = mimn(capsys, "test model.mimn bags.csv")
    assert tested["test"] == ran["test"] and tested["trained_on"] == 0 and "flatter" not in notes
    mimn(capsys, "cv bags.csv --method nearest-bags --jobs 1")
    compared, _ = mimn(capsys, "compare bags.csv -m simple-mil --jobs 1")
    assert compared["summary"][0]["auc"] == ran["test"]["auc"]
    assert set().union(*fits) == set(range(60)) - set(TEST)
    mimn(capsys, "predict model.mimn bags.csv -o out.csv --instances instances.csv")
    assert [at for at, row in enumerate(rows_of("out.csv")) if row["part"] == "held out"] == TEST
    assert sum(row["part"] == "training" for row in rows_of("instances.csv")) == 440


def test_a_separate_test_set_is_matched_by_name_and_can_be_rerun(capsys):
    named = replace(PLAIN, feature_names=("width", "glow"))
    train, test = named.subset(np.arange(40)), named.subset(np.arange(40, 60))
    swapped = test.bags.with_instances(test.bags.instances[:, ::-1].copy())
    save_dataset(train, "train.csv")
    save_dataset(
        replace(test, bags=swapped, feature_names=("glow", "width"), bag_ids=train.bag_ids[:20]), "new.csv"
    )
    decision = make_method("mean-lda").fit(train.bags, train.labels).decision_function(test.bags)
    expected = pytest.approx(roc_auc_score(test.labels, decision))
    assert compare(train, "mean-lda", test=test)[0, 0].estimate("auc").mean == expected
    assert mimn(capsys, "run train.csv --test new.csv --method mean-lda")[0]["test"]["auc"] == expected
    mimn(capsys, "compare train.csv --test new.csv -m mean-lda --jobs 1 --out run.json")
    assert read_setup("run.json")[0].run()[0, 0].estimate("auc").mean == expected
    assert main(["compare", "train.csv", "--test", "new.csv", "--out", "new.csv"]) == 1
    assert len(load("new.csv").bags) == 20
    with pytest.raises(MimnError, match="are copies of one"):
        compare(train, "mean-lda", test=train)


def test_leave_one_group_out_pools_scikit_learns_predictions_and_exports_them():
    order = np.argsort(PLAIN.labels, kind="stable")
    data = replace(PLAIN.subset(order), groups=np.repeat([f"P{k:02}" for k in range(20)], 3))
    result = compare(data, "mean-lda", kind="groups")
    decision = cross_val_predict(
        make_method("mean-lda"), list(data.bags), data.labels, groups=data.groups, cv=LeaveOneGroupOut(),
        method="decision_function",
    )  # fmt: skip
    for train, test in LeaveOneGroupOut().split(data.labels, groups=data.groups):
        seen = (
            make_method("mean-lda")
            .fit(data.bags[train], data.labels[train])
            .decision_function(data.bags[train])
        )
        decision[test] /= np.median(np.abs(seen))
    assert result[0, 0].estimate("auc").mean == pytest.approx(roc_auc_score(data.labels, decision))
    assert result[0, 0].estimate("sensitivity").mean == pytest.approx(recall_score(data.labels, decision > 0))
    result.export_predictions("out.csv")
    rows = rows_of("out.csv")
    assert [float(row["score"]) for row in rows] == pytest.approx(decision)
    assert (rows[4]["bag"], rows[4]["fold"], rows[4]["part"]) == (data.bag_ids[4], "group P01", "held out")


def test_a_saved_model_says_when_it_is_scored_on_its_training_bags(capsys):
    train, test = PLAIN.subset(np.arange(40)), PLAIN.subset(np.arange(40, 60))
    estimator = make_method("nearest-bags", n_neighbors=1).fit(train.bags, train.labels)
    save_model(TrainedModel.of(estimator, PLAIN), "model.mimn")
    save_dataset(replace(PLAIN, bag_ids=[f"renamed{k}x" for k in range(60)]), "all.csv")
    with pytest.warns(UserWarning, match="trained on 40 of these 60 bags"):
        load_model("model.mimn").evaluate(PLAIN)
    found, notes = mimn(capsys, "test model.mimn all.csv")
    assert "trained on 40 of these 60" in notes and found["trained_on"] == 40
    assert (
        found["held_out"]["accuracy"] == estimator.score(test.bags, test.labels) < found["test"]["accuracy"]
    )


def test_the_signatures_in_saved_models_never_change():
    bags = Bags.from_sizes(np.arange(606.0).reshape(-1, 2) / 7, [3, 300])
    assert signatures(bags).tolist() == [11428828092176301741, 822342694852487653]


def test_patients_in_both_the_data_and_its_test_set_are_reported():
    data = replace(PLAIN, groups=np.arange(60) // 2)
    _, joined = with_test_set((None, data.subset(np.arange(41))), data.subset(np.arange(41, 60)))
    assert "Of the 41 training bags, 1 must be left out" in joined.notices[-1]
    with pytest.raises(MimnError, match="All the training bags share a group"):
        with_test_set((None, data.subset(np.arange(0, 60, 2))), data.subset(np.arange(1, 60, 2)))
