import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

from mimn_engine import MimnError, compare, load, load_comparison, make_gaussian_bags, save_dataset
from mimn_engine.cli import main
from mimn_engine.evaluation.rerun import read_results, read_setup

KEPT = Path(__file__).parents[2] / "saved_runs"


@pytest.fixture
def first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_dataset(make_gaussian_bags(n_bags=30, spread=1), "bags.csv")
    methods = ["mean-lda", "nearest-bags:n_neighbors=1/3", "mimn:optimizer=svm,potential=gmimn"]
    result = compare(load("bags.csv", positive_class="negative"), methods, folds=3)
    result.export("run.json")
    return result


@pytest.mark.parametrize("data_is_gone", [False, True])
def test_an_exported_run_opens_with_all_its_results(first, data_is_gone):
    if data_is_gone:
        Path("bags.csv").unlink()
    again, notices = read_results("run.json")
    assert again.finished and repr(again) == repr(first) and ("is gone" in " ".join(notices)) == data_is_gone
    np.testing.assert_array_equal(again[1, 0].roc(), first[1, 0].roc())
    for name, result in (("first", first), ("again", again)):
        result.export_predictions(f"{name}.csv")
        result.export(f"{name}.json")
    for suffix in (".csv", ".json"):
        assert Path("first" + suffix).read_text() == Path("again" + suffix).read_text()


def test_the_command_shows_a_run_without_running_it(first, capsys, monkeypatch):
    compare("bags.csv", {"Guess": DummyClassifier(), "LDA": "mean-lda"}, folds=3).export("run.json")
    monkeypatch.setattr("mimn_engine.evaluation.tasks.run_fold", lambda *_: pytest.fail("it ran"))
    assert main(["compare", "--open", "run.json", "--measure", "auc", "--jobs", "1"]) == 0
    assert first[0, 0].estimate("auc").percent() in capsys.readouterr().out


def test_a_run_on_a_loaded_file_can_be_rerun_but_not_one_on_a_part_of_it(first):
    assert read_setup("run.json")[0].run()[0, 0].values("auc") == first[0, 0].values("auc")
    compare(load("bags.csv").subset(np.arange(20)), "mean-lda", folds=3).export("part.json")
    with pytest.raises(MimnError, match="came from no file"):
        read_setup("part.json")
    assert load_comparison("part.json").finished


@pytest.mark.parametrize("with_data", [True, False])
def test_a_run_that_format_1_exported_keeps_its_figures_folds_and_versions(tmp_path, with_data):
    """Its patients went unrecognised then."""
    for name in ("format-1.json", "study.csv")[: 1 + with_data]:
        shutil.copy(KEPT / name, tmp_path)
    record = json.loads((KEPT / "format-1.json").read_text())
    expected = [fold["auc"] for fold in record["results"][0]["folds"]]
    opened, notices = read_results(tmp_path / "format-1.json")
    assert opened[0, 0].values("auc") == expected and opened.versions == record["versions"]
    assert ("may flatter" if with_data else "is gone") in notices[0]
    if with_data:
        assert read_setup(tmp_path / "format-1.json")[0].run()[0, 0].values("auc") == expected


def test_damaged_results_are_refused(first):
    record = json.loads(Path("run.json").read_text())
    record["results"][0]["folds"][0]["decision"].pop()
    Path("run.json").write_text(json.dumps(record))
    with pytest.raises(MimnError, match="damaged"):
        load_comparison("run.json")
