"""Write a tiny model of every kind, with its decisions: `python -m tests.saved_models.write`.

The files stand for those on users' disks, which every later version must open and read alike. So this adds
only the missing ones, to `NEWEST`, which is another folder after each release. `--replace` writes it anew.
"""

import json
import sys
from pathlib import Path

import numpy as np

from mimn_engine import Bags, Dataset, Target, TrainedModel, make_method, save_model
from mimn_engine.auto import whole_bags
from mimn_engine.container import FORMAT_VERSION
from mimn_engine.methods import all_methods, find_method

FOLDER = Path(__file__).parent
NEWEST = FOLDER / f"format-{FORMAT_VERSION}-b"
SMALL = {"n_estimators": 3, "n_rounds": 4, "n_restarts": 2, "n_words": 4, "n_landmarks": 6, "max_iter": 10}
SMALL |= {"n_hidden": 4}
# Beyond each method's defaults, the settings that save other kinds of state: (method, target, settings).
# A target is a number of classes, "numbers", "shares" or "labels".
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
    "pooled-rbf-shares": ("pooled", "shares", {"kernel": "rbf"}),
    "mimn-label-sets": ("mimn", "labels", {}),
    "attention-label-sets": ("attention", "labels", {}),
    "auto-label-sets": ("auto", "labels", {}),
    "apr-label-sets": ("apr", "labels", {}),
    "bag-of-words-label-sets": ("bag-of-words", "labels", {}),
    "dissimilarity-parzen-label-sets": ("dissimilarity-parzen", "labels", {}),
    "witness-svm-linear": ("witness-svm", 2, {"kernel": "linear"}),
    "witness-svm-rbf": ("witness-svm", 2, {"kernel": "rbf"}),
}


def bags_of(n_bags, target, rng):
    """Bags of four, in which the first instance has one feature that tells the class."""
    n_classes = target if isinstance(target, int) else 3
    labels = np.arange(n_bags) % n_classes
    instances = rng.random((n_bags, 4, 3))
    instances[np.arange(n_bags), 0, labels] += 1
    bags = Bags.from_sizes(instances.reshape(-1, 3).round(3), [4] * n_bags)
    names = ("bronze", "silver", "gold")[:n_classes]
    if target == "labels":
        labels, names = (labels[:, None] >= [1, 2, 3]).astype(int), Target.label_sets(names)
    elif target != n_classes:
        labels, names = labels / 4 + 5 * (target == "numbers"), Target.numbers("weight")
    return Dataset(bags, labels, list(map(str, range(n_bags))), names, feature_names=("a", "b", "c"))


def answers(model, bags):
    prediction = model.predict(bags)
    found = vars(prediction) | {"probabilities": model.probabilities(bags), "kind": None}
    return {
        name: np.ravel(value).astype(float).tolist() for name, value in found.items() if value is not None
    }


def current_files():
    """The files in today's format, of all releases."""
    return sorted(FOLDER.glob(f"format-{FORMAT_VERSION}*/*.mimn"))


def write(overwrite):
    NEWEST.mkdir(exist_ok=True)
    record = NEWEST / "expected.json"
    released = {path.stem for path in current_files() if path.parent != NEWEST}
    expected = json.loads(record.read_text()) if record.exists() and not overwrite else {}
    defaults = {
        name: (name, "numbers" if each.predicts_numbers else 2, {}) for name, each in all_methods().items()
    }
    for name, (method, target, settings) in (defaults | VARIANTS).items():
        if name in expected or name in released:
            continue
        rng = np.random.default_rng(0)
        data, new = bags_of(12, target, rng), bags_of(2, target, rng)
        small = {key: value for key, value in SMALL.items() if key in find_method(method).parameters}
        model = TrainedModel.of(make_method(method, **small, **settings).fit(data.bags, data.labels), data)
        save_model(model, NEWEST / f"{name}.mimn")
        expected[name] = {"bags": [bag.tolist() for bag in new.bags], "answers": answers(model, new)}
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in expected.items()]
    record.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    whole_bags._TREES = SMALL["n_estimators"]  # `auto` has no setting for them
    write(overwrite="--replace" in sys.argv)
