"""Accuracy of the Markov networks: `python -m tests.benchmarks.markov_accuracy [PART ...]`.

The parts are synthetic, curved, musk, public, hockey and corel.
"""

import sys
from functools import partial

import numpy as np
from sklearn.metrics import balanced_accuracy_score, f1_score, log_loss, roc_auc_score
from sklearn.svm import LinearSVC

from mimn_engine import MIMNClassifier, make_gaussian_bags, make_noisy_images
from mimn_engine.data.ratio import ratio_threshold
from tests.benchmarks.timing import Row, main
from tests.public_data import BENCHMARK_SETS, public_set, splits_of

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


def folds(data, n_folds, repeats=1, **settings):
    """A fitted model and the data that it has not seen, for each fold."""
    for train, test in splits_of(data, n_folds, repeats):
        yield MIMNClassifier(**settings).fit(data.bags[train], data.labels[train]), data.subset(test)


def musk():
    for name, target in (("musk1", "86"), ("musk2", "85")):
        fitted = folds(public_set(name), 10, 5, kernel="rbf", calibration="none")
        accuracy = np.mean([model.score(new.bags, new.labels) for model, new in fitted])
        yield Row(f"{name}, rbf: accuracy, 5 × 10-fold", 100 * accuracy, "%", target=target)


def calibration_error(probabilities, labels):
    """The mean gap between probability and frequency, over five bins of probability."""
    bins = np.minimum(5 * probabilities, 4).astype(int)
    return np.abs(np.bincount(bins, probabilities - labels)).sum() / len(labels)


def public():
    for name in [name for name in BENCHMARK_SETS if name != "corel20"]:
        for kernel in ("linear", "rbf"):
            parts = [
                (new.labels, model.decision_function(new.bags), model.predict_proba(new.bags)[:, 1])
                for model, new in folds(public_set(name), 10, kernel=kernel)
            ]
            labels, decisions, probabilities = np.concatenate(parts, axis=1)
            what = f"{name}, {kernel}"
            yield Row(f"{what}: balanced accuracy", 100 * balanced_accuracy_score(labels, decisions > 0), "%")
            yield Row(f"{what}: AUC", 100 * roc_auc_score(labels, decisions), "%")
            base_rate = log_loss(labels, np.full(len(labels), labels.mean()))
            yield Row(f"{what}: log loss", log_loss(labels, probabilities), "", base_rate, "base rate")
            yield Row(f"{what}: calibration error", calibration_error(probabilities, labels), "")


def hockey():
    for kernel in ("linear", "rbf"):
        parts = [
            (new.truth, model.predict_all(new.bags).instance_scores)
            for model, new in folds(public_set("hockey"), 10, kernel=kernel, calibration="none")
        ]
        yield Row(f"hockey, {kernel}: instance AUC", 100 * roc_auc_score(*np.concatenate(parts, axis=1)), "%")


def corel():
    for kernel in ("linear", "rbf"):
        fitted = folds(public_set("corel20"), 5, kernel=kernel, calibration="none")
        accuracy = np.mean([model.score(new.bags, new.labels) for model, new in fitted])
        yield Row(f"20-class Corel, {kernel}: accuracy, 5-fold", 100 * accuracy, "%")


def run(parts=()):
    for part in (synthetic, curved, musk, public, hockey, corel):
        if not parts or part.__name__ in parts:
            yield from part()


if __name__ == "__main__":
    main(lambda: run(sys.argv[1:]))
