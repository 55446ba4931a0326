import numpy as np
import pytest

from mimn_engine import load, make_method
from mimn_engine.data.classes import arrange_classes, expected_positive

PAIRS = ["0/1", "-1/+1", "2/10", "False/True", "no/Yes", "non-musk/musk", "normal/cancer", "ham/spam", "-/+"]
PAIRS += ["inactive/active", "nontoxic/toxic", "other/fox", "benign/malignant", "normal/not normal", "N/P"]
PAIRS += [
    "healthy/not healthy",
    "healthy/unhealthy",
    "no tumour/tumour",
    "tumour free/tumour",
    "good/not good",
]
PAIRS += ["ER-/ER+", "HER2 (-)/HER2 (+)", "CD4−/CD4+", "ER-negative/ER-positive", "non-malignant/suspect"]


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


@pytest.mark.parametrize("pair", ["cat/dog", "dog/cat", "A/b", "yes/no", "2/10", "tumour/normal"])
def test_loading_and_fitting_take_the_same_class_for_positive(pair, tmp_path):
    words = np.array(pair.split("/"))[[0, 1, 1, 0, 1, 1, 1, 1]]
    rows = (f"b{bag},{word},{bag * 7 % 5 + row / 3}\n" for bag, word in enumerate(words) for row in range(2))
    (tmp_path / "bags.csv").write_text("bag,label,size\n" + "".join(rows))
    data = load(tmp_path / "bags.csv")
    model = make_method("simple-mil").fit(data.bags, words)
    assert model.classes_[model.positive_index_] == data.class_names[1]
