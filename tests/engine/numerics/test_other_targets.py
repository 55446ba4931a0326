"""The measures of numbers and of label sets, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn import metrics

from mimn_engine import Bags, Dataset, MimnError, Target, evaluate
from mimn_engine.numerics.measures import MEASURES
from mimn_engine.results import Prediction

BAGS = Bags.from_sizes(np.zeros((200, 1)), [5] * 40)
IDS = list(map(str, range(40)))


@pytest.mark.parametrize("seed", range(5))
def test_measures_of_numbers(seed):
    rng = np.random.default_rng(seed)
    true = rng.integers(-3, 9, 40)
    predicted, mean = (true + rng.normal(0, 2, 40)).round(), np.full(40, 1.5)
    data = Dataset(BAGS, true, IDS, Target.numbers())
    scores = evaluate(data, Prediction(predicted, kind="numbers", trivial=mean))
    references = {
        "r2": metrics.r2_score, "rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error,
    }  # fmt: skip
    for name, reference in references.items():
        assert getattr(scores, name) == pytest.approx(reference(true, predicted))
        assert scores.baseline(name) == pytest.approx(reference(true, mean))
    assert scores.spearman == pytest.approx(spearmanr(true, predicted).statistic)
    assert scores.accuracy is None and "accuracy" not in scores.as_dict()


def test_constant_numbers_have_no_r2_and_a_constant_prediction_no_order():
    varied, constant = np.arange(40.0), np.full(40, 0.1)
    flat = evaluate(Dataset(BAGS, constant, IDS), Prediction(varied, kind="numbers"))
    assert flat.r2 is None and flat.spearman is None and flat.mae > 0
    assert (
        evaluate(Dataset(BAGS, varied, IDS, Target.numbers()), Prediction(constant, kind="numbers")).spearman
        == 0
    )


def test_instance_values_are_ranked_against_their_truth():
    rng = np.random.default_rng(0)
    truth, numbers = rng.normal(size=200), rng.normal(size=40)
    prediction = Prediction(numbers, truth + rng.normal(size=200), kind="numbers")
    known = np.arange(200) % 7 > 0
    graded = evaluate(Dataset(BAGS, numbers, IDS, truth=np.where(known, truth, np.nan)).checked(), prediction)
    values = prediction.instance_scores
    assert graded.instance_spearman == pytest.approx(spearmanr(truth[known], values[known]).statistic)
    counted = evaluate(Dataset(BAGS, numbers, IDS, truth=truth > 0), prediction)
    assert counted.instance_auc == pytest.approx(metrics.roc_auc_score(truth > 0, values))
    assert graded.instance_auc is None and counted.instance_spearman is None


@pytest.mark.parametrize("seed", range(5))
def test_measures_of_label_sets(seed):
    rng = np.random.default_rng(seed)
    true = (rng.random((40, 4)) < [0.5, 0.4, 0.3, 0.3]).astype(int)
    decision, shares = (
        (true + rng.normal(-0.5, 0.7, true.shape)).round(1),
        np.tile([0.1, 0.4, 0.3, 0.2], (40, 1)),
    )
    scores = evaluate(Dataset(BAGS, true, IDS), Prediction(decision, kind="label sets", trivial=shares))
    ranking = metrics.label_ranking_average_precision_score
    assert scores.ranking_average_precision == pytest.approx(ranking(true, decision))
    assert scores.baseline("ranking_average_precision") == pytest.approx(ranking(true, shares))
    assert [each.auc for each in scores.per_label] == pytest.approx(
        metrics.roc_auc_score(true, decision, average=None)
    )
    assert scores.auc == pytest.approx(metrics.roc_auc_score(true, decision))
    assert scores.average_precision == pytest.approx(metrics.average_precision_score(true, decision))
    assert scores.accuracy == pytest.approx(1 - metrics.hamming_loss(true, decision > 0))
    assert scores.sensitivity == pytest.approx(metrics.recall_score(true, decision > 0, average="macro"))


def test_an_instance_is_a_hit_only_under_its_own_label():
    rng = np.random.default_rng(0)
    truth, painted, decision = rng.integers(4, size=200), rng.integers(4, size=200), rng.normal(size=(40, 3))
    by_label = tuple(rng.normal(size=(3, 200)))
    prediction = Prediction(decision, by_label[0], painted, class_scores=by_label, kind="label sets")
    scores = evaluate(Dataset(BAGS, (decision > 0.2) * 1, IDS, truth=truth), prediction)
    assert scores.instance_f1 == pytest.approx(
        metrics.f1_score(truth, painted, labels=[1, 2, 3], average="macro")
    )
    copied = metrics.f1_score(
        truth[:, None] == [1, 2, 3], np.repeat(decision > 0, 5, axis=0), average="macro"
    )
    assert scores.baseline("instance_f1") == pytest.approx(copied)
    areas = [metrics.roc_auc_score(truth == k + 1, by_label[k]) for k in range(3)]
    assert scores.instance_auc == pytest.approx(np.mean(areas))


def test_a_prediction_of_another_kind_is_refused():
    with pytest.raises(MimnError, match="of classes, but the labels are numbers"):
        evaluate(Dataset(BAGS, np.linspace(0, 1, 40), IDS), Prediction(np.zeros(40)))


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("rmse", 12345.6, "12346"),
        ("rmse", 0.000123456, "0.000123"),
        ("r2", -0.0001, "0.000"),
        ("auc", 0.5, "50.0"),
    ],
)
def test_each_measure_has_its_format(name, value, text):
    assert MEASURES[name].text(value) == text
