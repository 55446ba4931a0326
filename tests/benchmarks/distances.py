"""Bag distances beside a pair-by-pair loop, and the set kernel beside sawmil's.

python -m tests.benchmarks.distances [metric, large, kernel, accuracy or fits ...]
"""

import sys
import time
from functools import partial

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score

from mimn_engine import bag_distances, make_method, make_slides
from mimn_engine.data.bags import Bags
from mimn_engine.dissimilarity.bag_map import bag_map
from mimn_engine.dissimilarity.distances import estimated_seconds
from mimn_engine.dissimilarity.metrics import METRIC
from mimn_engine.numerics.scaling import Scaling
from tests.benchmarks.timing import Row, main, peak_megabytes, seconds
from tests.pair_references import mahalanobis, moments, pair_distance
from tests.public_data import public_set

LOOP_PAIRS = 20_000  # with more pairs than this, the loop is timed on a random sample and scaled up


def target(metric, name):
    if metric == "emd":
        return {"musk2": "2", "african": "10"}.get(name, "")
    return "2" if metric in ("assignment", "mahalanobis") else "30" if name == "african" else "5"


def loop_seconds(bags, metric):
    """The loop visits each unordered pair once, and computes each bag's covariance once."""
    rows, columns = np.triu_indices(len(bags), 1)
    chosen = np.random.default_rng(0).permutation(len(rows))[:LOOP_PAIRS]
    pairs, bags = np.column_stack([rows, columns])[np.sort(chosen)].tolist(), list(bags)
    known = [moments(bag) for bag in bags] if metric == "mahalanobis" else None
    start = time.perf_counter()
    for i, j in pairs:
        mahalanobis(known[i], known[j]) if known else pair_distance(bags[i], bags[j], metric)
    return (time.perf_counter() - start) * len(rows) / len(pairs)


def against_the_loop(metric):
    for name in ("musk2", "elephant", "african"):
        bags = public_set(name).bags
        ours = seconds(lambda bags=bags: bag_distances(bags, metric=metric), 1 if metric == "emd" else 3)
        what = (
            f"{metric}, {name}: the loop (estimate for ours: {estimated_seconds(bags, None, metric):.2g} s)"
        )
        yield Row(what, loop_seconds(bags, metric), "s", ours, "bag_distances", target(metric, name))


def large():
    slides = make_slides(n_bags=40, n_patches=2000).bags
    rng = np.random.default_rng(0)
    sizes = rng.integers(2, 14, 6000)
    many = Bags.from_sizes(rng.standard_normal((sizes.sum(), 9)), sizes)
    for bags in (slides, many):
        for metric in ("meanmin", "mahalanobis")[: 1 + (bags is slides)]:
            job = partial(bag_distances, bags, metric=metric)
            yield Row(
                f"{metric}, {bags}", seconds(job, 1), "s", estimated_seconds(bags, None, metric), "estimate"
            )
            yield Row("  peak memory", peak_megabytes(job), "MB", len(bags) ** 2 * 8e-6, "the result")
    matrix = bag_distances(public_set("african").bags)
    yield Row("bag_map, 2,000 bags", seconds(lambda: bag_map(matrix)))


def kernel():
    data = public_set("musk2")
    train = data.subset(
        np.sort(np.random.default_rng(0).permutation(len(data.bags))[: len(data.bags) * 3 // 4])
    )
    model = make_method("set-kernel")
    ours = seconds(lambda: model.fit(train.bags, train.labels))
    yield Row(f"set-kernel fit, {train.bags}", ours)
    try:
        from sawmil.kernels import RBF
        from sawmil.nsk import NSK
    except ImportError:
        print("To compare with sawmil: pip install 'sawmil[osqp]'")
    else:
        scaled = list(Scaling.fit(train.bags, "standard").apply(train.bags))
        theirs = NSK(C=10, kernel=RBF(gamma=model.gamma_), solver="osqp", normalizer="average", scale_C=False)
        yield Row(
            "sawmil's NSK", seconds(lambda: theirs.fit(scaled, train.labels)), "s", ours, "set-kernel", "4"
        )


def accuracy():
    data, folds = public_set("musk2"), RepeatedStratifiedKFold(n_splits=10, n_repeats=5, random_state=0)
    for name in ("set-kernel", "mi-graph"):
        scores = cross_val_score(make_method(name), data.bags, data.labels, cv=folds)
        yield Row(
            f"{name}, Musk2, accuracy under 5 × 10-fold",
            100 * scores.mean(),
            "%",
            target="86" * (name == "set-kernel"),
        )


def fits():
    names = ["nearest-bags", "dissimilarity-parzen", "dissimilarity-knn", "dissimilarity-svm"]
    for data in map(public_set, ("musk2", "african")):
        for name in [*names, "set-kernel", "mi-graph", "extra-trees"]:
            took = seconds(partial(fit_and_predict, name, data), 1)
            yield Row(f"{name}, fit and predict, {len(data.bags):,} bags", took)


def fit_and_predict(name, data):
    make_method(name).fit(data.bags, data.labels).predict(data.bags)


def run():
    others = {"large": large, "kernel": kernel, "accuracy": accuracy, "fits": fits}
    for part in (sys.argv[1:] if __name__ == "__main__" else []) or [*METRIC.titles, *others]:
        yield from others[part]() if part in others else against_the_loop(part)


if __name__ == "__main__":
    main(run)
