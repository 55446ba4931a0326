from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mimn_engine import Bags, Dataset, MimnError
from mimn_engine.predictions import export_bag_predictions, export_instance_predictions
from mimn_engine.results import Prediction

DATA = Dataset(Bags.from_sizes(np.zeros((3, 1)), [2, 1]), np.array([1, 0]), ["007", "a,b"], ("0", "1"))
PREDICTION = Prediction(np.array([0.5, -2.0]), np.array([0.5, -1, -2]), np.array([True, False, False]))
NAMES = ("normal", "tumour")


def written(export, folder, *arguments):
    export(folder / "out.csv", *arguments)
    return pd.read_csv(folder / "out.csv", dtype={"bag": str}).to_dict("list")


def test_bags(tmp_path):
    assert written(export_bag_predictions, tmp_path, DATA, PREDICTION, NAMES) == {
        "bag": ["007", "a,b"],
        "predicted_label": ["tumour", "normal"],
        "score": [0.5, -2],
        "true_label": [1, 0],
    }


def test_instances(tmp_path):
    assert written(export_instance_predictions, tmp_path, DATA, PREDICTION, NAMES) == {
        "bag": ["007", "007", "a,b"],
        "instance": [1, 2, 1],
        "predicted_label": [1, 0, 0],
        "score": [0.5, -1, -2],
    }
    ids, places = np.array(["p", "q", "r"]), np.arange(6).reshape(3, 2)
    known = replace(DATA, instance_ids=ids, coordinates=places, truth=np.array([0, 1, 0]))
    table = written(export_instance_predictions, tmp_path, known, PREDICTION, NAMES)
    assert (table["instance"], table["y"], table["true_label"]) == (["p", "q", "r"], [1, 3, 5], [0, 1, 0])


def test_many_classes(tmp_path):
    prediction = Prediction(np.array([[0, 1, 2], [5, 4, 3.0]]), np.zeros(3), np.array([3, 0, 1]))
    bags = written(export_bag_predictions, tmp_path, DATA, prediction, tuple("abc"))
    assert (bags["predicted_label"], bags["score_b"]) == (["c", "a"], [1, 4])
    instances = written(export_instance_predictions, tmp_path, DATA, prediction, tuple("abc"))
    assert instances["predicted_label"] == ["c", "background", "a"]


def test_ids_never_become_formulas(tmp_path):
    data = replace(DATA, bag_ids=["=1+1", "b"])
    for export in (export_bag_predictions, export_instance_predictions):
        first = written(export, tmp_path, data, PREDICTION, NAMES)["bag"][0]
        assert first != "=1+1" and first.endswith("=1+1")


def test_a_method_without_instance_labels(tmp_path):
    with pytest.raises(MimnError, match="whole bags"):
        export_instance_predictions(tmp_path / "out.csv", DATA, Prediction(PREDICTION.decision), NAMES)
