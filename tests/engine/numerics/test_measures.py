import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as reference

from mimn_engine import MimnError, make_gaussian_bags
from mimn_engine.numerics.measures import evaluate, roc_curve, score
from mimn_engine.results import Prediction


@pytest.mark.parametrize("seed", range(5))
def test_two_classes_agree_with_scikit_learn_despite_ties(seed):
    rng, data = np.random.default_rng(seed), make_gaussian_bags(n_bags=31, random_state=seed)
    decision = (data.labels + rng.normal(-0.5, 1, 31)).round()
    instances = (data.truth + rng.normal(-0.5, 1, 310)).round(1)
    scores = evaluate(data, Prediction(decision, instances, (instances > 0).astype(int)))
    assert scores.accuracy == pytest.approx(reference.accuracy_score(data.labels, decision > 0))
    assert scores.balanced_accuracy == pytest.approx(
        reference.balanced_accuracy_score(data.labels, decision > 0)
    )
    assert scores.auc == pytest.approx(reference.roc_auc_score(data.labels, decision))
    assert scores.instance_f1 == pytest.approx(reference.f1_score(data.truth, instances > 0))
    assert scores.instance_auc == pytest.approx(reference.roc_auc_score(data.truth, instances))
    assert (scores.confusion == reference.confusion_matrix(data.labels, decision > 0)).all()
    expected = reference.roc_curve(data.labels, decision, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc_curve(data.labels, decision), expected, atol=1e-12)
    assert json.loads(json.dumps(scores.as_dict()))["auc"] == scores.auc


def test_many_classes_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels, chances = rng.integers(4, size=60), rng.dirichlet(np.ones(4), 60)
    scores = score(labels, Prediction(chances))
    assert scores.auc == pytest.approx(reference.roc_auc_score(labels, chances, multi_class="ovr"))
    assert scores.balanced_accuracy == pytest.approx(
        reference.balanced_accuracy_score(labels, chances.argmax(1))
    )
    assert (scores.confusion == reference.confusion_matrix(labels, chances.argmax(1))).all()


def test_undefined_measures_are_none():
    one_class = score(
        np.zeros(3, int), Prediction(-np.ones(3), -np.ones(6), np.zeros(6, int)), np.zeros(6, int)
    )
    assert one_class.accuracy == 1
    assert one_class.auc is one_class.instance_f1 is one_class.instance_auc is None
    assert score(np.zeros(0, int), Prediction(np.zeros(0))).accuracy is None


def test_bad_input_is_explained():
    data = make_gaussian_bags(n_bags=4)
    with pytest.raises(MimnError, match="no bag labels"):
        evaluate(replace(data, labels=None), Prediction(np.zeros(4)))
    with pytest.raises(MimnError, match="for 3 bags"):
        evaluate(data, Prediction(np.zeros(3)))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_sensitivity_specificity_and_average_precision_are_scikit_learns(n_classes):
    rng = np.random.default_rng(n_classes)
    labels, decision = rng.integers(n_classes, size=90), rng.normal(size=(90, n_classes)).round(1)
    prediction = Prediction(decision[:, 1] if n_classes == 2 else decision)
    scores = score(labels, prediction, n_classes=n_classes)
    members = labels if n_classes == 2 else np.eye(n_classes)[labels]
    assert scores.average_precision == pytest.approx(
        reference.average_precision_score(members, prediction.ranking_scores)
    )
    recalls = reference.recall_score(labels, prediction.labels, average=None).tolist()
    assert [scores.specificity, scores.sensitivity] == (recalls if n_classes == 2 else [None, None])
