import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mimn_engine import holdout_split, load_model, make_inked_tumours, make_method, save_dataset, save_marks


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """Written as bags.npz, with the first instance of each of its 20 bags marked in marks.csv."""
    monkeypatch.chdir(tmp_path)
    data = make_inked_tumours(20)
    data = data.with_marks(np.where(np.arange(240) % 12 == 0, data.truth, -1))
    save_dataset(data, "bags.npz")
    save_marks(data, "marks.csv")
    return data


def test_run_learns_from_the_marks_of_its_training_bags_as_python_does(mimn, data):
    training = data.subset(holdout_split(data, 0.25, 0)[0])
    model = make_method("mimn", random_state=0)
    model.fit(training.bags, training.labels, instance_labels=training.instance_marks)
    result = json.loads(mimn("run bags.npz --marks marks.csv --json").out)
    assert (result["data"]["marks"], result["marks"]) == (20, len(training.bags))
    assert result["loss_curve"] == pytest.approx(model.loss_curve_)
    printed = mimn("run bags.npz --marks marks.csv")
    assert f"Learned from {training.n_marks} marked instances" in printed.out
    assert f"outside the training bags: {20 - training.n_marks} of 20 marks" in printed.err


def test_true_labels_are_marks_only_on_request(mimn):
    save_dataset(make_inked_tumours(6, random_state=1), "new.npz")
    assert json.loads(mimn("run bags.npz --test new.npz --json").out)["marks"] == 0
    assert json.loads(mimn("run bags.npz --test new.npz --marks-from-truth --json").out)["marks"] == 240


def test_marks_mend_the_held_out_instances(mimn):
    plain, marked = (json.loads(mimn(f"run ink --json {flag}").out) for flag in ("", "--marks-from-truth"))
    assert plain["test"]["instance_f1"] < 0.5 < 0.9 < marked["test"]["instance_f1"]


def test_a_saved_model_keeps_its_count(mimn):
    mimn("train bags.npz --marks marks.csv -o model.mimn")
    assert load_model("model.mimn").n_marks == 20
    for line in ("info model.mimn", "test model.mimn bags.npz", "predict model.mimn bags.npz"):
        assert "earned from 20 marked instances" in "".join(mimn(line))
        assert json.loads(mimn(f"{line} --json").out)["marks"] == 20
    assert "20 marked instances" in mimn("info bags.npz --marks marks.csv").out
    assert "none" in mimn("info model.mimn --marks marks.csv", 1).err


def test_cv_says_how_many(mimn):
    line = "cv bags.npz --marks marks.csv --tune C=1,10 --folds 2 --jobs 1"
    assert re.search("Marks +20 used", mimn(f"{line} --out trials.csv").out)
    assert pd.read_csv("trials.csv").training_marks.tolist() == [20, 20]
    assert json.loads(mimn(f"{line} --json").out)["marks"] == 20


def test_a_comparison_runs_again_without_the_table(mimn):
    printed = mimn(
        "compare bags.npz -m mimn -m mean-lda --marks marks.csv --folds 2 --jobs 1 --out run.json"
    ).out
    assert re.search("With 20 marked instances.* cannot learn from: .*LDA", " ".join(printed.split()))
    Path("marks.csv").unlink()
    assert mimn("compare --rerun run.json --jobs 1").out == printed
    assert [cell["marks"] for cell in json.loads(mimn("compare --open run.json --json").out)["results"]] == [
        20,
        0,
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run bags.npz --method miles --marks marks.csv", "miles cannot learn from marked instances"),
        ("train bags.npz --method miles --marks-from-truth -o model.mimn", "miles cannot learn"),
        ("cv bags.npz --method miles --marks marks.csv", "miles cannot learn"),
        ("run bags.npz --marks gone.csv", "gone.csv: It could not be read"),
        ("run bags.npz --marks .", "could not be read"),
        ("run bags.npz --marks bags.npz", "must be a .csv or .xlsx file"),
        ("run spices --blend 1 --marks-from-truth", "has no instance labels"),
        ("cv bags.npz --marks marks.csv --out marks.csv", "is an input"),
        ("compare bags.npz ink --marks marks.csv", "one data set"),
        ("compare --preset thesis-1 --marks-from-truth", "rest on no marks"),
        ("compare --rerun run.json --marks marks.csv", "Leave those out"),
    ],
)
def test_mistakes_are_named(mimn, line, message):
    assert message in mimn(line, 1).err
