import numpy as np
import pytest

from mimn_engine.data.classes import arrange_classes, expected_positive

PAIRS = ["0/1", "-1/+1", "2/10", "False/True", "no/Yes", "non-musk/musk", "normal/cancer", "ham/spam", "-/+"]
PAIRS += ["inactive/active", "nontoxic/toxic", "other/fox", "benign/malignant", "not normal/normal", "N/P"]


@pytest.mark.parametrize("pair", PAIRS)
def test_the_positive_class_is_the_expected_one_in_either_order(pair):
    names = pair.split("/")
    assert (expected_positive(names), expected_positive(names[::-1])) == (1, 0)


@pytest.mark.parametrize(
    ("name", "wanted", "label"),
    [
        ("1", None, 1),
        ("0", None, 0),
        ("-1", None, 0),
        ("normal", None, 0),
        ("fox", None, 1),
        ("fox", "cat", 0),
    ],
)
def test_a_lone_class_keeps_its_name_and_its_side(name, wanted, label):
    labels, names = arrange_classes(np.zeros(2, int), [name], wanted)
    assert (labels.tolist(), names[label], len(set(names))) == ([label] * 2, name, 2)
