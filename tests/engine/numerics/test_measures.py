import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as reference

from mimn_engine import Bags, Dataset, MimnError, compare, make_gaussian_bags
from mimn_engine.numerics.roc import roc_curve
from mimn_engine.numerics.scores import evaluate, score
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
    data = make_gaussian_bags(n_bags=6, bag_size=2)
    negatives = data.subset(np.flatnonzero(data.labels == 0))
    one_class = evaluate(negatives, Prediction(-np.ones(3), -np.ones(6), np.zeros(6, int)))
    assert one_class.top_instance is one_class.auc_within_bags is one_class.baseline("top_instance") is None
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


@pytest.mark.parametrize("seed", range(10))
def test_measures_inside_bags_and_their_baselines_agree_with_a_loop(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 9, 40)
    bags = Bags.from_sizes(np.zeros((sizes.sum(), 1)), sizes)
    truth, labels = rng.choice([-1, 0, 0, 1], bags.n_instances), (np.arange(40) % 4 == 0).astype(int)
    instances, decision = (truth + rng.normal(0, 2, len(truth))).round(), rng.normal(size=40)
    data = Dataset(bags, labels, [""] * 40, truth=truth)
    scores = evaluate(data, Prediction(decision, instances, (instances > 0).astype(int)))
    known = [(t[t >= 0], s[t >= 0]) for t, s in zip(bags.split(truth), bags.split(instances), strict=True)]
    mixed = [(t, s) for t, s in known if len(set(t)) == 2]
    assert scores.auc_within_bags == pytest.approx(np.mean([reference.roc_auc_score(*bag) for bag in mixed]))
    assert scores.top_instance == pytest.approx(np.mean([t[s == s.max()].mean() for t, s in mixed]))
    assert scores.baseline("top_instance") == pytest.approx(np.mean([t.mean() for t, _ in mixed]))
    copied = bags.spread(decision > 0)[truth >= 0]
    assert scores.baseline("instance_f1") == pytest.approx(reference.f1_score(truth[truth >= 0], copied))
    assert (scores.baseline("accuracy"), scores.baseline("average_precision")) == (0.75, 0.25)


def test_copying_the_bags_label_is_at_chance_inside_the_bags():
    data = make_gaussian_bags()
    copied = data.bags.spread(data.labels)
    scores = evaluate(data, Prediction(data.labels - 0.5, copied - 0.5, copied))
    assert scores.instance_auc > 0.75
    for name in ("instance_f1", "top_instance", "auc_within_bags"):
        assert getattr(scores, name) == pytest.approx(scores.baseline(name))


@pytest.mark.parametrize(("n_positive", "leading"), [(20, "accuracy"), (8, "balanced_accuracy")])
def test_a_comparison_leads_with_a_fair_measure_and_gives_the_majoritys_rate(n_positive, leading):
    data = make_gaussian_bags(n_bags=48)
    data = data.subset(np.r_[np.flatnonzero(data.labels == 0), np.flatnonzero(data.labels)[:n_positive]])
    result = compare(data, "simple-mil", folds=4)
    assert result.table().measure == leading
    assert f"largest class gets {2400 / (24 + n_positive):.1f}." in result.table("accuracy").caption
    assert "Copying each bag's predicted label" in result.table("instance_f1").caption
