import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from mimn_engine import MimnError, compare, load_comparison, make_gaussian_bags, save_dataset
from mimn_engine.cli import main


@pytest.fixture
def result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_dataset(make_gaussian_bags(n_bags=24, bag_size=5, spread=0.7), "bags.csv")
    result = compare("bags.csv", ["mimn", "mean-lda", "simple-mil"], folds=3)
    result.export("run.json")
    return result


def test_each_instance_has_a_row_for_each_method_that_labels_it(result):
    result.export_instance_predictions("instances.csv")
    table = pd.read_csv("instances.csv")
    assert table.groupby("method").size().tolist() == [120, 120] and set(table.part) == {"held out"}
    own = table[table.method == result.row_names[0]].groupby("fold")
    f1 = [f1_score(fold.true_label, fold.predicted_label) for _, fold in own]
    assert f1 == pytest.approx(result[0, 0].values("instance_f1"))
    assert main(["compare", "--open", "run.json", "--instances", "again.csv", "--jobs", "1"]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), table)


def test_folds_that_no_longer_come_out_as_recorded_are_refused(result, tmp_path):
    record = json.loads((tmp_path / "run.json").read_text())
    fold = record["results"][0]["folds"][1]
    fold["decision"] = np.add(fold["decision"], 1).tolist()
    (tmp_path / "run.json").write_text(json.dumps(record))
    with pytest.raises(MimnError, match="no longer gives"):
        load_comparison("run.json").export_instance_predictions("instances.csv")
    with pytest.raises(MimnError, match="no instance predictions"):
        compare("bags.csv", "mean-lda", folds=3).export_instance_predictions("instances.csv")
