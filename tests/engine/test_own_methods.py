"""A user's own classifiers: registered, or given to `compare` as they are."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from mimn_engine import (
    MIMNClassifier,
    MimnError,
    compare,
    load_model,
    make_gaussian_bags,
    make_method,
    register_method,
    save_model,
    tune,
)
from mimn_engine.base import BagClassifier, estimator
from mimn_engine.evaluation.rerun import read_setup
from mimn_engine.methods import METHODS
from mimn_engine.results import Prediction

DATA = make_gaussian_bags(n_bags=40, layout="simple", spread=1.0)
PAGE = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")
EXAMPLE = re.search(r"^```python\n(.*?)^```", PAGE, re.M | re.S)[1]


@pytest.fixture(autouse=True)
def own_catalogue():
    before = dict(METHODS)
    yield
    METHODS.clear()
    METHODS.update(before)


@estimator
class Undeclared(BagClassifier):
    """Keeps its state without declaring it."""

    shift: float = 0.0

    def _fit(self, bags, labels):
        self.cut_ = float(bags.instances[:, 0].mean())

    def _infer(self, embedded):
        means = np.add.reduceat(embedded.instances[:, 0], embedded.starts) / embedded.sizes
        return Prediction(means - self.cut_ + self.shift)


def on_means(classifier):
    return make_pipeline(FunctionTransformer(lambda bags: np.array([b.mean(0) for b in bags])), classifier)


def test_the_manuals_method_is_saved_tuned_and_compared_on_workers(tmp_path):
    script = (
        EXAMPLE
        + """
from mimn_engine import compare, load_model, make_gaussian_bags, make_method, save_model, tune
data = make_gaussian_bags(n_bags=20, layout="simple")
model = make_method("centroid", radius=2).fit(data.bags, data.labels)
save_model(model, "mine.mimn")
assert (load_model("mine.mimn").predict(data).decision == model.decision_function(data.bags)).all()
assert len(tune(data, "centroid", folds=2).trials) == 3
here, there = (compare(data, ["centroid", model], folds=2, n_jobs=n) for n in (1, 2))
assert not there.table().failures and str(here) == str(there), there
"""
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    with pytest.raises(MimnError, match=r"'centroid'.*register_method"):
        load_model(tmp_path / "mine.mimn")


def test_undeclared_state_and_settings_are_kept(tmp_path):
    model = Undeclared(shift=9.0).fit(DATA.bags, DATA.labels)
    with pytest.raises(MimnError, match="register_method"):
        save_model(model, tmp_path / "model")
    register_method("mine", Undeclared)
    save_model(model, tmp_path / "model")
    np.testing.assert_array_equal(
        load_model(tmp_path / "model").predict(DATA).decision, model.decision_function(DATA.bags)
    )
    result = compare(DATA, [model, "mine"], folds=2, resume=tmp_path / "folds")
    assert result[0, 0].estimate().mean == 0.5 < result[1, 0].estimate().mean
    assert not (tmp_path / "folds").exists()  # the class may be another by the next run
    assert tune(DATA, "mine", {"scaling": ["none", "shared"]}, folds=2).best


def test_what_cannot_be_registered():
    class OwnInit(BagClassifier):
        def __init__(self, size=1): ...

    for name, cls, cause in (
        ("mimn", Undeclared, "built-in"),
        ("a:b", Undeclared, "letters"),
        ("other", MIMNClassifier, "already"),
        ("svc", SVC, "subclass"),
        ("own", OwnInit, "@estimator"),
    ):
        with pytest.raises(MimnError, match=cause):
            register_method(name, cls)


@pytest.mark.parametrize(
    "model",
    [
        on_means(SVC()),
        on_means(FixedThresholdClassifier(LogisticRegression(), threshold=0.7)),
        GridSearchCV(make_method("mean-lda"), {"shrinkage": [0.1, 0.9]}, cv=2),
    ],
    ids=["pipeline", "own threshold", "search"],
)
def test_a_row_scores_what_scikit_learn_scores(model):
    cell, bags = compare(DATA, [model], folds=3)[0, 0], np.array(list(DATA.bags))
    for split, (train, test) in enumerate(cell.column.splits):
        model.fit(bags[train], DATA.labels[train])
        predicted, truth = model.predict(bags[test]), DATA.labels[test]
        assert cell.values("accuracy")[split] == pytest.approx(accuracy_score(truth, predicted))
        assert cell.values("auc")[split] == pytest.approx(
            roc_auc_score(truth, model.decision_function(bags[test]))
        )
        assert cell.misclassified(split).tolist() == test[predicted != truth].tolist()


def test_rows_take_names_groups_and_many_classes_and_export(tmp_path):
    data = replace(DATA, labels=np.arange(40) % 3, class_names=("a", "b", "c"), groups=np.arange(40) // 2)
    search = GridSearchCV(on_means(LogisticRegression()), {"logisticregression__C": [1]}, cv=GroupKFold(2))
    result = compare(data, {"Ours": "mean-lda", "Theirs": search}, folds=2)
    assert result.row_names == ["Ours", "Theirs"] and not result.table().failures
    for suffix in ("csv", "md", "tex", "json"):
        result.export(tmp_path / f"run.{suffix}")
        assert "LogisticRegression" in (tmp_path / f"run.{suffix}").read_text("utf-8") or suffix == "csv"
    with pytest.raises(MimnError, match="Theirs is an estimator made in Python"):
        read_setup(tmp_path / "run.json")
