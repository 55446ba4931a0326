"""Accuracy of the Markov networks: `python -m tests.benchmarks.markov_accuracy [PART ...]`.

The parts are synthetic and curved.
"""

import sys
from functools import partial

import numpy as np
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC

from mimn_engine import MIMNClassifier, make_gaussian_bags, make_noisy_images
from mimn_engine.data.ratio import ratio_threshold
from tests.benchmarks.timing import Row, main

THESIS_SETS = {
    "simple": partial(make_gaussian_bags, layout="simple"),
    "complex": partial(make_gaussian_bags, layout="complex"),
    "images": make_noisy_images,
}


def pairs(make, rule, n_seeds):
    """Training bags and new bags for each seed."""
    return [[make(rule=rule, random_state=seed + shift) for shift in (0, 1000)] for seed in range(n_seeds)]


def told_svm_accuracy(data, new, rule):
    """Of an SVM that is given the true instance labels, and counts positive instances by the rule."""
    svm = LinearSVC().fit(data.bags.instances, data.truth)
    counts = np.add.reduceat(svm.predict(new.bags.instances), new.bags.starts)
    needed = ratio_threshold(0.5, new.bags.sizes) if rule == "rmimn" else 1
    return np.mean((counts >= needed) == new.labels)


def accuracies_and_f1(model, sets):
    results = []
    for data, new in sets:
        prediction = model.fit(data.bags, data.labels).predict_all(new.bags)
        results.append(
            [np.mean(prediction.labels == new.labels), f1_score(new.truth, prediction.instance_labels)]
        )
    return np.transpose(results)


def synthetic():
    for name, make in THESIS_SETS.items():
        for rule in ("mimn", "rmimn"):
            sets = pairs(make, rule, 20)
            told = np.mean([told_svm_accuracy(*pair, rule) for pair in sets])
            for optimizer in ("bgd", "svm", "lp"):
                accuracy, f1 = accuracies_and_f1(MIMNClassifier(rule, optimizer), sets)
                what = f"{name} {rule}, {optimizer}"
                yield Row(f"{what}: accuracy", accuracy.mean(), "", told, "told SVM", "within 0.02")
                yield Row(f"{what}: mean instance F1", f1.mean(), "", target="0.95")
                yield Row(f"{what}: worst instance F1", f1.min(), "", target="0.90")


def curved():
    for layout in ("ring", "xor"):
        sets = pairs(partial(make_gaussian_bags, layout=layout), "mimn", 5)
        for optimizer in ("bgd", "sgd", "svm", "lp", "qp"):
            accuracy, f1 = accuracies_and_f1(MIMNClassifier(optimizer=optimizer, kernel="rbf"), sets)
            yield Row(f"{layout}, rbf, {optimizer}: accuracy", accuracy.mean(), "")
            yield Row(f"{layout}, rbf, {optimizer}: mean instance F1", f1.mean(), "")


def run(parts=()):
    for part in (synthetic, curved):
        if not parts or part.__name__ in parts:
            yield from part()


if __name__ == "__main__":
    main(lambda: run(sys.argv[1:]))
