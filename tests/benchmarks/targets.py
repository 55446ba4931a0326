"""Numbers and label sets beside their peers: `python -m tests.benchmarks.targets [PART ...]`.

The parts are molecules, digits, birds, scenes and networks, which needs `pip install mikit-learn`. Figures
are means over 5-fold cross-validation, and times are processor times of one fit on one thread. The methods
were developed on folds and generators with seeds below 20.
"""

import sys
import time
import warnings
from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

from mimn_engine import evaluate, load, make_digit_bags, make_method, make_regressor, regressor_names
from mimn_engine.base.label_sets import joined_labels
from mimn_engine.classic.extra_trees import bag_statistics
from mimn_engine.classic.summaries import bag_means
from mimn_engine.data.splits import stratified_folds, with_copies_grouped
from mimn_engine.numerics.measures import baseline_key
from mimn_engine.results import Prediction
from tests.benchmarks.timing import Row, main
from tests.public_data import birdsong_label_sets, public_file

SEEDS = (101, 102, 103)
NETWORKS = ("BagNetwork", "InstanceNetwork", "AdditiveAttentionNetwork", "DynamicPoolingNetwork")
RANKING = "ranking_average_precision"

# Each of these is fitted to the training part, and returns the function that predicts bags.


def ours(name, train):
    make = make_regressor if train.target.is_numbers else make_method
    return make(name).fit(train.bags, train.labels, train.groups).predict_all


def one_model_per_label(train):
    models = [make_method("mimn").fit(train.bags, own, train.groups) for own in train.labels.T]
    return lambda bags: joined_labels(
        [replace(model.predict_all(bags), probabilities=model.predict_proba(bags)[:, 1]) for model in models],
        train.labels.mean(axis=0),
    )


def svr_on_means(train):
    model = make_pipeline(StandardScaler(), SVR()).fit(bag_means(train.bags), train.labels)
    return lambda bags: Prediction(model.predict(bag_means(bags)), kind="numbers")


def trees_on_statistics(train):
    model = ExtraTreesClassifier(500, random_state=0).fit(bag_statistics(train.bags), train.labels)
    return lambda bags: joined_labels(
        [Prediction(own[:, 1] - 0.5) for own in model.predict_proba(bag_statistics(bags))],
        train.labels.mean(axis=0),
    )


def milearn_network(name, train):
    """With its defaults, on features scaled as in its examples."""
    from milearn.network import regressor
    from milearn.preprocessing import BagMinMaxScaler

    scaler = BagMinMaxScaler().fit(list(train.bags))
    model = getattr(regressor, f"{name}Regressor")().fit(scaler.transform(list(train.bags)), train.labels)
    return lambda bags: Prediction(model.predict(scaler.transform(list(bags))).astype(float), kind="numbers")


def side_by_side(fits, data, seeds=SEEDS):
    """For each fit, the mean of each measure and of "seconds". They take turns, so that times compare."""
    data, found = with_copies_grouped(data), [defaultdict(list) for _ in fits]
    folds = [fold for seed in seeds for fold in stratified_folds(data.labels, 5, data.groups, seed)]
    for train, test in (map(data.subset, fold) for fold in folds):
        for fit, own in zip(fits, found, strict=True):
            with threadpool_limits(1):
                start = time.process_time()
                predict = fit(train)
                own["seconds"].append(time.process_time() - start)
            scores = evaluate(test, predict(test.bags))
            for name, value in (scores.values() | {"instance_auc": scores.instance_auc}).items():
                own[name] += [] if value is None else [value]
    return [{name: np.mean(values) for name, values in own.items() if values} for own in found]


def cross_validated(fit, data, seeds=SEEDS):
    return side_by_side([fit], data, seeds)[0]


def the_molecules():
    return load(public_file("molecules/CHEMBL2468_conformers.csv"))


def molecules():
    data, targets = the_molecules(), {"pooled": "0.36", "auto": "0.44"}
    peer = cross_validated(svr_on_means, data)["r2"]
    for name in regressor_names():
        own = cross_validated(partial(ours, name), data)
        yield Row(f"molecules: R² of {name}", own["r2"], "", peer, "SVR on means", targets.get(name, ""))
        yield Row(f"molecules: a fit of {name}", own["seconds"])
    yield Row("molecules: R² of predicting the mean", own[baseline_key("r2")], "")


def networks():
    """On the first seed's folds."""
    torch = pytest.importorskip("torch")
    pytest.importorskip("milearn.network.regressor")  # before any clock starts
    torch.set_num_threads(1)
    fits = [partial(ours, "pooled"), *(partial(milearn_network, name) for name in NETWORKS)]
    with warnings.catch_warnings(action="ignore"):
        own, *peers = side_by_side(fits, the_molecules(), SEEDS[:1])
    for name, peer in zip(NETWORKS, peers, strict=True):
        yield Row(f"molecules: R² of milearn's {name}", peer["r2"], "", own["r2"], "the default")
        yield Row("molecules: a fit of the default", own["seconds"], "s", peer["seconds"], name, "0.1 ×")


def digits():
    """Each digit in turn is the one that counts."""
    for target, wanted in (("count", "0.9"), ("share", "0.85")):
        sets = (make_digit_bags(digit, random_state=100 + digit, target=target) for digit in range(10))
        found = [cross_validated(partial(ours, "pooled"), data, SEEDS[:1]) for data in sets]
        fits, areas, trivial = (
            [own[key] for own in found] for key in ("r2", "instance_auc", baseline_key("r2"))
        )
        yield Row(f"digits, {target}: R²", np.mean(fits), "", target=wanted)
        yield Row(f"digits, {target}: R² of the worst digit", min(fits), "")
        yield Row(f"digits, {target}: R² of predicting the mean", np.mean(trivial), "")
        yield Row(f"digits, {target}: instance AUC", np.mean(areas), "", 0.5, "chance", "0.97")


def label_rows(name, own, measures):
    for measure, target in measures.items():
        if measure in own:
            yield Row(
                f"{name}: {measure}",
                own[measure],
                "",
                own.get(baseline_key(measure), 0.5),
                "its baseline",
                target,
            )


def birds():
    data = birdsong_label_sets()
    own, separate = side_by_side([partial(ours, "mimn"), one_model_per_label], data)
    yield from label_rows("birdsong", own, {RANKING: "0.95", "auc": "", "instance_f1": "0.60"})
    yield from label_rows("birdsong, 13 models", separate, dict.fromkeys((RANKING, "auc", "instance_f1"), ""))
    yield Row("birdsong: a fit", own["seconds"], "s", separate["seconds"], "13 separate fits", "0.33 ×")
    for name in ("attention", "auto"):
        found = cross_validated(partial(ours, name), data, SEEDS[:1])
        yield from label_rows(f"birdsong, {name}", found, dict.fromkeys((RANKING, "auc", "instance_f1"), ""))


def scenes():
    """On the first seed's folds."""
    data = load(public_file("cells/miml_scenes.mat"))
    peer = cross_validated(trees_on_statistics, data, SEEDS[:1])
    yield from label_rows("scenes, extra trees", peer, {RANKING: ""})
    for name in ("mimn", "attention", "auto"):
        own = cross_validated(partial(ours, name), data, SEEDS[:1])
        yield Row(
            f"scenes, {name}: mean AUC",
            own["auc"],
            "",
            peer["auc"],
            "extra trees",
            "above 1 ×" * (name != "attention"),
        )
        yield from label_rows(f"scenes, {name}", own, {RANKING: ""})


def run(words):
    for part in (molecules, digits, birds, scenes, networks):
        if not words or part.__name__ in words:
            yield from part()


if __name__ == "__main__":
    main(lambda: run(sys.argv[1:]))
