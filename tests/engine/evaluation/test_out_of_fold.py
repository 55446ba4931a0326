from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from mimn_engine import MimnError, compare, make_gaussian_bags, make_method, register_method
from mimn_engine.classic.simple_mil import SimpleMILClassifier
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.out_of_fold import out_of_fold
from mimn_engine.methods import METHODS


def simple_mil():
    return make_method("simple-mil")


@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_each_bag_is_predicted_by_a_model_that_saw_nothing_of_its_group(classes):
    data = make_gaussian_bags(n_bags=24, bag_size=4)
    labels, groups = np.arange(24) % len(classes), np.arange(24) // 6
    data = replace(data, labels=labels, groups=groups, class_names=tuple(classes))
    result = out_of_fold(data, Entry("simple-mil"))
    assert len(result.models) == 4 and all(len(set(result.fold_of[groups == k])) == 1 for k in range(4))
    expected = cross_val_predict(simple_mil(), data.bags, labels, cv=PredefinedSplit(result.fold_of))
    np.testing.assert_array_equal(result.prediction.labels, expected)
    others = result.fold_of != result.fold_of[5]
    own = simple_mil().fit(data.bags[others], labels[others]).predict_all(data.bags[[5]])
    unit = result.units[result.fold_of[5]].instance
    np.testing.assert_allclose(result.prediction.instance_scores[20:24], own.instance_scores / unit)
    for found, wanted in zip(result.prediction.class_scores or (), own.class_scores or (), strict=True):
        np.testing.assert_allclose(found[20:24], wanted / unit)


def test_a_class_of_one_bag_is_refused_with_the_reason():
    data = replace(make_gaussian_bags(n_bags=8), labels=np.eye(8, dtype=int)[0])
    with pytest.raises(MimnError, match="1 bag of class"):
        out_of_fold(data, Entry("simple-mil"))


class Loud(SimpleMILClassifier):
    """Its scores have another unit in every fold."""

    def _infer(self, embedded):
        found, unit = super()._infer(embedded), 10.0 ** int(self.training_signatures_.sum() % 7)
        return replace(found, decision=unit * found.decision, instance_scores=unit * found.instance_scores)


def test_the_folds_units_have_no_say_in_what_is_drawn_or_pooled(monkeypatch):
    monkeypatch.setitem(METHODS, "loud", None)  # so that it is gone afterwards
    del METHODS["loud"]
    register_method("loud", Loud, "Loud", labels_instances=True)
    data = replace(make_gaussian_bags(n_bags=40, spread=0.8), groups=np.arange(40) // 4)
    plain, loud = (out_of_fold(data, Entry(name)).prediction for name in ("simple-mil", "loud"))
    for ratios in (loud.decision / plain.decision, loud.instance_scores / plain.instance_scores):
        np.testing.assert_allclose(ratios, ratios[0])
    pooled = compare(data, ["simple-mil", "loud"], kind="groups")
    assert pooled[0, 0].estimate("auc").mean == pytest.approx(pooled[1, 0].estimate("auc").mean)
