"""Numbers and label sets, from the data set to the estimator."""

from dataclasses import replace

import numpy as np
import pytest

from mimn_engine import Dataset, MimnError, Target, make_gaussian_bags, make_method, make_regressor
from mimn_engine.methods import method_for

NUMBERS, SETS = (make_gaussian_bags(n_bags=60, target=target) for target in ("share", "labels"))
BAGS, IDS = NUMBERS.bags, NUMBERS.bag_ids


def test_labels_without_names_get_their_plain_kind():
    given = (np.arange(60) % 2, np.arange(60.0) % 2, NUMBERS.labels, SETS.labels, None)
    kinds = [Dataset(BAGS, labels, IDS).checked().target.kind for labels in given]
    assert kinds == ["classes", "classes", "numbers", "label sets", "none"]
    assert Dataset(BAGS, None, IDS).class_names == ()


def test_class_names_are_short_for_a_target():
    data = Dataset(BAGS, np.arange(60) % 2, IDS, class_names=["a", "b"])
    assert data.target == Target.classes("ab") == Dataset(BAGS, data.labels, IDS, ("a", "b")).target
    assert replace(data, class_names=("c", "d")).class_names == ("c", "d")
    assert Dataset(BAGS, SETS.labels, IDS, class_names=SETS.class_names).target == SETS.target


@pytest.mark.parametrize(
    ("labels", "target"),
    [
        (np.full(60, np.nan), Target.numbers()),
        (SETS.labels * 2, SETS.target),
        (SETS.labels, Target.classes()),
    ],
)
def test_labels_must_be_of_their_kind(labels, target):
    with pytest.raises(MimnError, match="needs"):
        Dataset(BAGS, labels, IDS, target).checked()


def test_the_checksum_sees_fractions():
    assert (
        replace(NUMBERS, labels=NUMBERS.labels / 2).checksum()
        != replace(NUMBERS, labels=NUMBERS.labels / 3).checksum()
    )


def test_a_name_and_a_target_give_the_method():
    assert method_for(NUMBERS.target, "extra-trees").predicts_numbers
    assert not method_for(SETS.target, "extra-trees").predicts_numbers
    for data, name in ((NUMBERS, "apr"), (SETS, "extra-trees-regressor")):
        with pytest.raises(MimnError, match="The methods for"):
            method_for(data.target, name)


def test_a_regressor_keeps_large_numbers_precise():
    numbers = 1e9 + NUMBERS.labels
    assert make_regressor("extra-trees", n_estimators=20).fit(BAGS, numbers).score(BAGS, numbers) > 0.99


def test_a_label_matrix_is_learned_a_label_at_a_time():
    matrix = np.column_stack([np.zeros(60, int), SETS.labels, np.ones(60, int)])
    model = make_method("simple-mil").fit(SETS.bags, matrix)
    decision = model.decision_function(SETS.bags)
    for k, column in enumerate(SETS.labels.T):
        alone = make_method("simple-mil").fit(SETS.bags, column)
        np.testing.assert_allclose(decision[:, k + 1], alone.decision_function(SETS.bags), atol=1e-9)
    assert (decision.argmin(axis=1) == 0).all() and (decision.argmax(axis=1) == 4).all()
    assert (model.predict(SETS.bags) == (decision > 0)).all()


@pytest.mark.parametrize("data", [NUMBERS, SETS])
def test_marks_need_two_classes(data):
    with pytest.raises(MimnError, match="Marks need two classes"):
        data.with_marks(np.zeros(data.bags.n_instances))
