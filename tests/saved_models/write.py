"""Write a tiny model of every kind, with its decisions: `python -m tests.saved_models.write`.

The files stand for those on users' disks, which every later version must open and read alike. So this
adds only the missing ones; `--replace` is for a format that has never been released.
"""

import json
import sys
from pathlib import Path

import numpy as np

from mimn_engine import Bags, Dataset, TrainedModel, make_method, method_names, save_model
from mimn_engine.container import FORMAT_VERSION
from mimn_engine.methods import find_method

FOLDER = Path(__file__).parent
SMALL = {"n_estimators": 3, "n_rounds": 4, "n_restarts": 2, "n_words": 4, "n_landmarks": 6, "max_iter": 10}
SMALL |= {"n_hidden": 4}
# Beyond each method's defaults, the settings that save other kinds of state: (method, classes, settings).
VARIANTS = {
    "mimn-gmimn-rbf": ("mimn", 2, {"potential": "gmimn", "kernel": "rbf"}),
    "mimn-rmimn-poly": ("mimn", 2, {"potential": "rmimn", "kernel": "poly"}),
    "mimn-soft-rbf": ("mimn", 2, {"kernel": "soft-rbf"}),
    "mimn-chi2": ("mimn", 2, {"kernel": "chi2"}),
    "mimn-intersection": ("mimn", 2, {"kernel": "intersection"}),
    "mimn-three-classes": ("mimn", 3, {}),
    "attention-max-three-classes": ("attention", 3, {"pooling": "max"}),
    "auto-with-attention": ("auto", 2, {}),
    "apr-three-classes": ("apr", 3, {}),
    "witness-svm-linear": ("witness-svm", 2, {"kernel": "linear"}),
    "witness-svm-rbf": ("witness-svm", 2, {"kernel": "rbf"}),
}


def bags_of(n_bags, n_classes, rng):
    """Bags of four, in which the first instance has one feature that tells the class."""
    labels = np.arange(n_bags) % n_classes
    instances = rng.random((n_bags, 4, 3))
    instances[np.arange(n_bags), 0, labels] += 1
    bags = Bags.from_sizes(instances.reshape(-1, 3).round(3), [4] * n_bags)
    names = ("bronze", "silver", "gold")[:n_classes]
    return Dataset(bags, labels, list(map(str, range(n_bags))), names, feature_names=("a", "b", "c"))


def answers(model, bags):
    prediction = model.predict(bags)
    found = vars(prediction) | {"probabilities": model.probabilities(bags), "kind": None}
    return {
        name: np.ravel(value).astype(float).tolist() for name, value in found.items() if value is not None
    }


def write(overwrite):
    folder = FOLDER / f"format-{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    record = folder / "expected.json"
    expected = json.loads(record.read_text()) if record.exists() and not overwrite else {}
    for name, (method, n_classes, settings) in ({n: (n, 2, {}) for n in method_names()} | VARIANTS).items():
        if name in expected:
            continue
        rng = np.random.default_rng(0)
        data, new = bags_of(12, n_classes, rng), bags_of(2, n_classes, rng)
        small = {key: value for key, value in SMALL.items() if key in find_method(method).parameters}
        model = TrainedModel.of(make_method(method, **small, **settings).fit(data.bags, data.labels), data)
        save_model(model, folder / f"{name}.mimn")
        expected[name] = {"bags": [bag.tolist() for bag in new.bags], "answers": answers(model, new)}
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in expected.items()]
    record.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write(overwrite="--replace" in sys.argv)
