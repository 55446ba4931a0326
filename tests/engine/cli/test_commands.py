import json

import numpy as np
import pandas as pd
import pytest

from mimn_engine import load_model, make_gaussian_bags, make_method
from mimn_engine.data.splits import holdout_split
from tests.data_files import write_pictures


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write_table(path, seed, names=("normal", "tumour"), columns=("bag", "label", "width", "depth")):
    data = make_gaussian_bags("simple", n_bags=20, bag_size=4, spread=0.1, random_state=seed)
    table = pd.DataFrame(data.bags.instances, columns=["width", "depth"])
    table["bag"] = data.bags.spread(np.array([f"{index:03}" for index in range(20)]))
    table["label"] = data.bags.spread(np.array(names)[data.labels])
    table[list(columns)].to_csv(path, index=False)
    return data


def test_info_describes_a_file_and_a_generator(mimn):
    write_table("bags.csv", 0)
    assert "20 bags, 80 instances, 2 features" in mimn("info bags.csv").out
    assert json.loads(mimn("info bags.csv --positive-class normal --json").out)["positive_class"] == "normal"
    assert json.loads(mimn("info bags.csv --roles depth=ignore --json").out)["feature_names"] == ["width"]
    assert json.loads(mimn("info --n-bags 6 images --image-size 5 --json").out)["instances"] == 150


def test_run_gives_the_numbers_that_python_gives(mimn):
    line = "run gaussian --rule rmimn --spread 0.9 --potential rmimn --rho 0.4 --seed 7"
    result = json.loads(mimn(f"{line} --json").out)
    data = make_gaussian_bags(rule="rmimn", spread=0.9, random_state=7)
    train, test = holdout_split(data, 0.25, 7)
    model = make_method("mimn", potential="rmimn", rho=0.4, random_state=7)
    accuracy = model.fit(data.bags[train], data.labels[train]).score(data.bags[test], data.labels[test])
    assert result["test"]["accuracy"] == accuracy < 1
    assert result["loss_curve"] == model.loss_curve_
    assert result["test_bags"] == [data.bag_ids[index] for index in test]
    text = mimn(line).out
    assert f"{accuracy:.3f}" in text
    assert model.stop_reason_ in text


def test_run_can_hold_nothing_out(mimn):
    assert json.loads(mimn("run gaussian --test-share 0 --method mean-lda --json").out)["test"] is None


def test_the_progress_bar_stays_off_standard_output(mimn):
    shown = mimn("run gaussian --progress --json")
    assert "Training" in shown.err
    assert json.loads(shown.out)["method"] == "mimn"
    assert mimn("run gaussian").err == ""


def test_train_test_and_predict(mimn):
    write_table("train.csv", 0)
    mimn("train train.csv -o m.mimn")
    new = write_table("test.csv", 1, names=("0", "1"), columns=("depth", "width", "bag", "label"))
    tested = mimn("test m.mimn test.csv --json")
    assert json.loads(tested.out)["test"]["confusion"] == [[10, 0], [0, 10]]
    assert "'1' as 'tumour'" in tested.err

    write_table("new.csv", 1, columns=("bag", "depth", "width"))
    assert "no bag labels" in mimn("test m.mimn new.csv", status=1).err
    assert "tumour: 10" in mimn("predict m.mimn new.csv -o bags.csv --instances patches.csv").out
    bags = pd.read_csv("bags.csv", dtype={"bag": str})
    assert bags["bag"][7] == "007"
    assert (bags["predicted_label"] == "tumour").tolist() == new.labels.astype(bool).tolist()
    np.testing.assert_allclose(bags["score"], load_model("m.mimn").estimator.decision_function(new.bags))
    assert pd.read_csv("patches.csv")["predicted_label"].tolist() == new.truth.tolist()
    assert json.loads(mimn("predict m.mimn new.csv --json").out)["bags"][7]["bag"] == "007"
    assert mimn("predict m.mimn new.csv").out.splitlines()[1].split()[:2] == ["000", "tumour"]


def test_unclear_classes_are_asked_for(mimn):
    write_table("train.csv", 0, names=("cat", "dog"))
    write_table("test.csv", 1, names=("b", "a"))
    mimn("train train.csv -o m.mimn")
    assert "--classes" in mimn("test m.mimn test.csv", status=1).err
    told = mimn("test m.mimn test.csv --classes a=dog --classes b=cat --json")
    assert json.loads(told.out)["test"]["accuracy"] == 1


def test_an_input_is_never_overwritten(mimn, folder):
    write_table("bags.csv", 0)
    mimn("train bags.csv -o m.mimn")
    (folder / "link.csv").symlink_to("bags.csv")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for line in (
        "train bags.csv -o ./bags.csv",
        "train bags.csv -o link.csv",
        "predict m.mimn bags.csv -o m.mimn",
        "predict m.mimn bags.csv --instances bags.csv",
        "train m.mimn --labels bags.csv -o bags.csv",
    ):
        assert "is an input" in mimn(line, status=1).err
    assert "two outputs" in mimn("predict m.mimn bags.csv -o a.csv --instances a.csv", status=1).err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("info nowhere.csv", "no file or folder nowhere.csv"),
        ("run gaussian --potential rmimn --rho 2", "rho must be a number, above 0 and at most 1"),
        ("run gaussian --method mimm", "no method 'mimm'"),
        ("run gaussian --n-bags many", "n_bags must be a whole number"),
        ("run gaussian --test-share 1", "test_share"),
        ("info gaussian --bag-column 1", "--bag-column is for files"),
        ("train gaussian -o no/m.mimn", "no folder"),
        ("train gaussian -o .", "is a folder"),
        ("test none.mimn gaussian", "none.mimn"),
    ],
)
def test_bad_input_is_one_line(mimn, line, cause):
    shown = mimn(line, status=1)
    assert (shown.out, shown.err.count("\n")) == ("", 1)
    assert cause in shown.err


def test_a_setting_without_effect_is_pointed_out(mimn):
    assert "--rho has no effect without --potential rmimn" in mimn("run gaussian --rho 0.3").err


def test_a_models_feature_is_never_taken_for_the_label(mimn):
    write_table("bags.csv", 0)
    table = pd.read_csv("bags.csv")
    table.insert(1, "treated", table.bag // 10)
    table.to_csv("bags.csv", index=False)
    table.drop(columns="label").to_csv("new.csv", index=False)
    mimn("train bags.csv -o model.mimn")
    known, new = (json.loads(mimn(f"predict model.mimn {name}.csv --json").out) for name in ("bags", "new"))
    assert [bag["score"] for bag in new["bags"]] == [bag["score"] for bag in known["bags"]]


def test_a_folder_wins_over_the_generator_and_a_model_remembers_its_tiles(mimn, folder):
    write_pictures(folder / "images", per_class=3)
    assert json.loads(mimn("info images --json").out)["bags"] == 6
    mimn("train images --tiles 2 -o model.mimn")
    assert json.loads(mimn("test model.mimn images --json").out)["data"]["instances"] == 6 * 4
    assert "tiles=2" in mimn("test model.mimn images --tiles 3").err


def test_predict_keeps_the_bags_that_have_no_label(mimn):
    write_table("train.csv", 0)
    write_table("new.csv", 1, names=("unknown", "tumour"))
    mimn("train train.csv -o model.mimn")
    assert len(json.loads(mimn("predict model.mimn new.csv --json").out)["bags"]) == 20
