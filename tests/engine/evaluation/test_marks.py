"""Every fit gets the marks of its own training bags and no others, and results say how many."""

import json
from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GridSearchCV

from mimn_engine import (
    MimnError,
    compare,
    load,
    load_comparison,
    make_inked_tumours,
    marks_from_truth,
    painted_shares,
    register_method,
    save_dataset,
    tune,
)
from mimn_engine.base import BagClassifier, estimator
from mimn_engine.data.source import Source
from mimn_engine.evaluation.comparison import Comparison
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.exports import export_summary
from mimn_engine.evaluation.journal import Journal
from mimn_engine.evaluation.out_of_fold import out_of_fold
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.evaluation.rerun import read_setup
from mimn_engine.evaluation.script import python_script
from mimn_engine.methods import METHODS
from mimn_engine.parameters import Real
from mimn_engine.results import Prediction

FITS = []  # of each spy's fit: by a bag's first value, its marks


def note_fit(bags, instance_labels):
    marks = [[-1] * len(bag) for bag in bags] if instance_labels is None else instance_labels
    FITS.append({bag[0, 0]: list(own) for bag, own in zip(bags, marks, strict=True)})


@estimator
class Spy(BagClassifier):
    """Its decision is the number of marks that it was given, which also comes back from a worker."""

    learns_from_marks: ClassVar[bool] = True
    shift: Annotated[float, Real("Shift", "Has no effect.", 0, 1)] = 0.0

    def fit(self, bags, y, groups=None, instance_labels=None):
        note_fit(bags, instance_labels)
        return super().fit(bags, y, groups, instance_labels)

    def _fit(self, bags, labels):
        pass

    def _teaching_steps(self, bags, labels, marks):
        return iter(())

    def _infer(self, embedded):
        zeros = np.zeros(embedded.n_instances)
        return Prediction(np.full(len(embedded), float(self.n_marks_)), zeros, zeros.astype(int))


class ForeignSpy(ClassifierMixin, BaseEstimator):
    def __init__(self, shift=0):
        self.shift = shift

    def fit(self, bags, y, instance_labels=None):
        note_fit(bags, instance_labels)
        self.classes_ = np.unique(y)
        return self

    def predict(self, bags):
        return np.zeros(len(bags), int)


@pytest.fixture(autouse=True)
def spy():
    FITS.clear()
    register_method("spy", Spy, labels_instances=True)
    yield
    del METHODS["spy"]


def with_some_marks(data, seed=0):
    """Every bag has marks, and no two have them in the same places."""
    is_marked = np.random.default_rng(seed).random(data.bags.n_instances) < 0.4
    is_marked[data.bags.starts] = True
    return data.with_marks(np.where(is_marked, data.truth, -1))


@pytest.fixture
def data():
    return with_some_marks(make_inked_tumours(24))


def bags_of_fits(data):
    """The bags that each fit had, once it is checked that it had exactly their marks."""
    index = {bag[0, 0]: at for at, bag in enumerate(data.bags)}
    assert FITS
    for fit in FITS:
        assert fit == {key: data.instance_marks[index[key]].tolist() for key in fit}
    return [{index[key] for key in fit} for fit in FITS]


@pytest.mark.parametrize("method", ["spy", ForeignSpy()])
@pytest.mark.parametrize("protocol", [Protocol("kfold", 3, 2), Protocol("holdout"), Protocol("groups")])
def test_a_fold_gets_the_marks_of_its_training_bags(data, method, protocol):
    data = replace(data, groups=np.arange(24) % 5)
    cell = compare(data, method, protocol)[0, 0]
    assert cell.complete
    assert bags_of_fits(data) == [set(train) for train, _ in cell.column.splits]
    assert cell.n_marks == data.subset(np.array(sorted(set().union(*bags_of_fits(data))))).n_marks


@pytest.mark.parametrize("method", ["spy:shift=0/1", GridSearchCV(ForeignSpy(), {"shift": [0, 1]})])
def test_inner_folds_get_no_marks_of_the_outer_test_bags(data, method):
    ((train, _),) = compare(data, method, kind="holdout").columns[0].splits
    *inner, final = bags_of_fits(data)
    assert len(inner) == 10
    assert all(bags < set(train) for bags in inner)
    assert final == set(train)


def test_workers_get_the_same_marks(data):
    cell = compare(data, "spy", folds=3, n_jobs=2)[0, 0]
    expected = [data.subset(train).n_marks for train, _ in cell.column.splits]
    assert [fold.decision[0] for fold in cell.folds] == expected
    assert [cell.n_marks_in_fold(at) for at in range(3)] == expected


def test_a_separate_test_set_gives_no_marks(data):
    result = compare(data, "spy", test=with_some_marks(make_inked_tumours(10, random_state=1)))
    assert bags_of_fits(data) == [set(range(24))]
    assert result.n_marks == result.columns[0].dataset.n_marks == data.n_marks


def test_tuning_leaves_out_the_marks_of_a_test_part(data):
    data = replace(data, split=np.array(["train", "train", "train", "test"] * 6))
    training = np.flatnonzero(data.split == "train")
    tuning = tune(data, "spy", {"shift": [0, 1]}, folds=3)
    assert tuning.fit().n_marks_ == tuning.n_marks == data.subset(training).n_marks
    assert set().union(*bags_of_fits(data)) == set(training)
    assert f"with {tuning.n_marks} marks" in repr(tuning)
    with pytest.raises(MimnError, match=r"miles cannot learn from marked instances.*mimn"):
        tune(data, "miles")


def test_out_of_fold_predictions_and_refits(data):
    found = out_of_fold(data, Entry("spy"))
    assert bags_of_fits(data) == [set(np.flatnonzero(found.fold_of != at)) for at in range(10)]
    assert (found.n_marks, out_of_fold(data, Entry("mean-lda")).n_marks) == (data.n_marks, 0)
    FITS.clear()
    painted_shares(Spy(), data.subset(np.arange(16)), data.bags, n_refits=3)
    assert all(bags < set(range(16)) for bags in bags_of_fits(data))


def test_true_labels_are_not_trained_on_unasked(tmp_path):
    result = compare(make_inked_tumours(24), ["spy", "spy:shift=0/1", ForeignSpy()], folds=2)
    assert {mark for fit in FITS for marks in fit.values() for mark in marks} == {-1}
    assert (result.n_marks, result.marks_note) == (0, "")
    result.export(tmp_path / "folds.csv")
    assert "training_marks" not in pd.read_csv(tmp_path / "folds.csv")


def test_every_export_says_how_many(data, tmp_path):
    result = compare(data, ["spy", "mean-lda"], folds=3)
    assert f"With {data.n_marks} marked instances" in result.marks_note
    assert result.marks_note.endswith(f"cannot learn from: {result.row_names[1]}.")
    for name in ("table.tex", "table.md"):
        result.export(tmp_path / name)
        assert f"With {data.n_marks} marked instances" in (tmp_path / name).read_text("utf-8")
    by_fold = {data.subset(train).n_marks for train, _ in result.columns[0].splits}
    for export in (result.export, result.export_predictions, result.export_instance_predictions):
        export(tmp_path / "rows.csv")
        rows = pd.read_csv(tmp_path / "rows.csv")
        assert set(rows.training_marks[rows.method == "spy"]) == by_fold
        assert not rows.training_marks[rows.method != "spy"].any()
    export_summary(result.table(), tmp_path / "cells.csv")
    assert pd.read_csv(tmp_path / "cells.csv").training_marks.tolist() == [data.n_marks, 0]


def test_the_note_says_why_no_marks_are_used(data):
    assert "none of these methods" in Comparison.of(data, "mean-lda").marks_note
    held_out = replace(data, split=np.array(["train", "train", "train", "test"] * 6))
    held_out = held_out.with_marks(np.where(data.bags.spread(held_out.split == "test"), data.marks, -1))
    assert "none is in a training bag" in Comparison.of(held_out, "spy").marks_note


def test_folds_are_resumed_only_with_the_same_marks(data, tmp_path):
    methods = ["mimn:max_iter=3", "mean-lda"]
    compare(data, methods, folds=2, resume=tmp_path)
    other = data.marks.copy()
    other[data.truth.argmax()] = 0

    def restored(marks):
        cells = Comparison.of(data.with_marks(marks), methods, Protocol(folds=2)).cells
        return list(map(Journal(tmp_path).restore, cells))

    assert restored(data.marks) == [2, 2]
    assert restored(other) == restored(None) == [0, 2]


@pytest.fixture
def recorded(tmp_path):
    save_dataset(make_inked_tumours(12), tmp_path / "bags.npz")
    result = compare(
        marks_from_truth(load(tmp_path / "bags.npz")), ["spy", ForeignSpy(), "mean-lda"], folds=2
    )
    result.export(tmp_path / "run.json")
    return result, tmp_path / "run.json"


def test_a_recorded_run_keeps_its_marks_even_without_its_data(recorded):
    result, path = recorded
    opened = load_comparison(path)
    assert np.array_equal(opened.columns[0].dataset.marks, result.columns[0].dataset.marks)
    assert [cell.key for cell in opened.cells] == [cell.key for cell in result.cells]
    path.with_name("bags.npz").unlink()
    opened = load_comparison(path)
    assert repr(opened) == repr(result)
    assert [cell.n_marks for cell in opened.cells] == [144, 144, 0]


def test_a_rerun_learns_from_the_recorded_marks(data, tmp_path):
    compare([(Source("ink", {"n_bags": 24}), data)], "spy", folds=2).export(tmp_path / "run.json")
    first = bags_of_fits(data)
    FITS.clear()
    read_setup(tmp_path / "run.json")[0].run()
    assert bags_of_fits(data) == first


@pytest.mark.parametrize("damage", [{"bag": -1}, {"bag": 12}, {"positive": [12]}, {"negative": [0.5]}])
def test_damaged_marks_are_refused(recorded, damage):
    record = json.loads((path := recorded[1]).read_text())
    record["data"][0]["marks"][0] |= damage
    path.write_text(json.dumps(record))
    with pytest.raises(MimnError, match="damaged"):
        load_comparison(path)


def test_older_and_newer_formats(recorded):
    record = json.loads((path := recorded[1]).read_text())
    path.write_text(json.dumps(record | {"format": 3}))
    with pytest.raises(MimnError, match="newer"):
        load_comparison(path)
    del record["format"], record["data"][0]["marks"]
    for row in record["methods"]:
        del row["learns_from_marks"]
    path.write_text(json.dumps(record))
    assert (opened := load_comparison(path)).finished
    assert not opened.has_marks


def test_the_script_holds_the_marks(data, capsys):
    source, variables = Source("ink", {"n_bags": 24}), {}
    exec(python_script(source, "spy", {}, 0.25, 0, marks=data.marks), variables)
    assert bags_of_fits(data) == [set(variables["train"])]
    assert f"Marks learned from: {variables['training'].n_marks}" in capsys.readouterr().out
    assert "marks" not in python_script(source, "mean-lda", {}, 0.25, 0, marks=data.marks)
