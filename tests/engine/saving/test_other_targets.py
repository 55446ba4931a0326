"""Trained models of numbers and of label sets: saving them, and matching new labels to them."""

from dataclasses import replace

import numpy as np
import pytest

from mimn_engine import MimnError, Target, TrainedModel, load_model, make_gaussian_bags, save_model
from mimn_engine.methods import method_for
from mimn_engine.saving.target_matching import match_target

COUNTS, SETS = (make_gaussian_bags(n_bags=20, target=target) for target in ("count", "labels"))


@pytest.mark.parametrize("method", [None, "extra-trees"])
@pytest.mark.parametrize("data", [COUNTS, SETS])
def test_a_saved_model_keeps_its_target_and_knows_its_bags(data, method, tmp_path):
    estimator = method_for(data.target, method).estimator().fit(data.bags, data.labels)
    save_model(TrainedModel.of(estimator, data), tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert model.target == data.target
    assert model.predict_labels(data) == data.target.named(estimator.predict(data.bags))
    with pytest.warns(UserWarning, match="trained on all"):
        assert model.evaluate(data).n_bags == 20


def test_labels_are_matched_by_name():
    matched = match_target(SETS, Target.label_sets(["Wren", "crow", "jay"]), {})
    np.testing.assert_array_equal(matched.labels, np.c_[SETS.labels[:, 2], np.zeros(20), SETS.labels[:, 0]])
    np.testing.assert_array_equal(matched.truth, np.array([0, 3, 0, 1])[SETS.truth])
    assert "'owl'" in matched.notices[0] and "'crow'" in matched.notices[1]
    assert match_target(SETS, Target.label_sets(["a", "b"]), {"owl": "b"}).labels[:, 1].any()


def test_a_small_file_that_was_read_as_classes_takes_the_models_kind():
    read = replace(COUNTS, labels=np.arange(20) % 2, target=Target.classes(["3", "10"]), truth=None)
    assert match_target(read, COUNTS.target, {}).labels[:2].tolist() == [3, 10]
    single = replace(read, target=Target.classes(["wren", "jay"]))
    assert match_target(single, SETS.target, {}).labels[:2].tolist() == [[0, 0, 1], [1, 0, 0]]
    grades = match_target(COUNTS, Target.classes(range(20, -1, -1)), {})
    np.testing.assert_array_equal(grades.labels, 20 - COUNTS.labels)


@pytest.mark.parametrize(
    ("data", "wanted"),
    [
        (SETS, COUNTS.target),
        (SETS, Target.classes()),
        (COUNTS, SETS.target),
        (replace(COUNTS, labels=COUNTS.labels / 7), Target.classes()),
        (make_gaussian_bags(n_bags=4), COUNTS.target),
    ],
)
def test_labels_of_another_kind_are_refused(data, wanted):
    with pytest.raises(MimnError, match=f"The model predicts {wanted.kind}, but"):
        match_target(data, wanted, {})


def test_a_number_of_another_name_is_noted():
    assert "taken for the model's 'age'" in match_target(COUNTS, Target.numbers("age"), {}).notices[-1]
    assert not match_target(COUNTS, Target.numbers(), {}).notices
