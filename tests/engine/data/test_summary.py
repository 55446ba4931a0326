import json
from dataclasses import replace

import numpy as np

from mimn_engine import Bags, Dataset
from mimn_engine.data.summary import summarize
from mimn_engine.data.target import Target

DATASET = Dataset(
    Bags.from_sizes(np.zeros((1203, 1)), [1, 2, 1200]), np.array([1, 0, 0]), list("abc"), ("no", "yes")
)


def test_lines_and_json():
    summary = summarize(DATASET)
    assert summary.lines() == [
        "3 bags, 1,203 instances, 1 feature",
        "1 positive (yes), 2 negative (no)",
        "Bag size 1 to 1,200, median 2",
    ]
    assert json.loads(json.dumps(summary.as_dict()))["class_counts"] == {"no": 2, "yes": 1}


def test_no_positive_class_without_two_classes():
    three = summarize(replace(DATASET, labels=np.arange(3), class_names=tuple("xyz")))
    assert (three.positive_class, three.lines()[1]) == (None, "3 classes: x (1), y (1), z (1)")
    assert summarize(replace(DATASET, labels=None)).lines()[1] == "No bag labels"


def test_numbers_and_label_sets_are_summarised():
    bags, ids = Bags.from_sizes(np.zeros((4, 1)), [1] * 4), list("abcd")
    ages = summarize(Dataset(bags, [20, 30, 30, 40], ids, Target.numbers("age")))
    assert ages.lines()[1] == "A number, age: 20 to 40, mean 30, standard deviation 7.07"
    sets = summarize(Dataset(bags, np.array([[1, 0], [1, 1], [0, 0], [1, 1]]), ids, Target.label_sets("xy")))
    assert sets.lines()[1] == "2 labels, 1.2 to a bag: x (3), y (2)" and sets.positive_class is None
