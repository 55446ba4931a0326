"""The default Markov network: `python -m tests.benchmarks.default_model [PART ...]`.

The parts are twelve, others, corel, toys, slides, wild, speed and large. The baseline is a plain
linear network.
"""

import runpy
import sys
from functools import partial

import numpy as np
from sklearn.metrics import log_loss, roc_auc_score

from mimn_engine import (
    Bags,
    Dataset,
    MIMNClassifier,
    evaluate,
    make_gaussian_bags,
    make_method,
    make_slides,
    method_names,
)
from mimn_engine.data.splits import stratified_folds, with_copies_grouped
from tests.benchmarks.markov_accuracy import THESIS_SETS, accuracies_and_f1, pairs
from tests.benchmarks.timing import Row, main, peak_megabytes, seconds
from tests.public_data import THE_TWELVE, public_file, public_set

Plain = partial(MIMNClassifier, kernel="linear", init="data")


def measured(model, train, test):
    model.fit(train.bags, train.labels, train.groups)
    scores = evaluate(test, model.predict_all(test.bags))
    loss = log_loss(test.labels, model.predict_proba(test.bags), labels=model.classes_)
    values = {"AUC": scores.auc, "accuracy": scores.accuracy, "AUC within bags": scores.auc_within_bags}
    values = {name: 100 * value for name, value in values.items() if value is not None}
    return values | {"log loss": loss, "curved": 100 * (model.kernel_ != "linear")}


def cross_validated(name, seeds=3):
    """Means over 5-fold cross-validation with each seed, for the default and for the baseline."""
    data = with_copies_grouped(public_set(name))
    folds = [fold for seed in range(seeds) for fold in stratified_folds(data.labels, 5, data.groups, seed)]
    results = [
        [measured(make(), *map(data.subset, fold)) for fold in folds] for make in (MIMNClassifier, Plain)
    ]
    return [{key: np.mean([fold[key] for fold in each]) for key in each[0]} for each in results]


def rows_of(name, ours, plain):
    for key, value in ours.items():
        yield Row(f"{name}: {key}", value, "" if key == "log loss" else "%", plain[key] or None, "plain")


def twelve():
    areas = []
    for name in THE_TWELVE:
        ours, plain = cross_validated(name)
        areas.append([ours["AUC"], plain["AUC"]])
        yield from rows_of(name, ours, plain)
    ours, plain = np.mean(areas, axis=0)
    yield Row("the twelve: mean AUC", ours, "%", plain, "plain", "90")
    yield Row("the twelve: least lead over plain", np.min(np.subtract(*np.transpose(areas))), "", target="−2")


def others():
    for name in ("hockey", "mutagenesis"):
        yield from rows_of(name, *cross_validated(name))


def corel():
    yield from rows_of("20-class Corel", *cross_validated("corel20", seeds=1))


def toys():
    sets = {
        f"{name} {rule}": (make, rule) for name, make in THESIS_SETS.items() for rule in ("mimn", "rmimn")
    }
    sets |= {layout: (partial(make_gaussian_bags, layout=layout), "mimn") for layout in ("ring", "xor")}
    for name, (make, rule) in sets.items():
        data = pairs(make, rule, 20)
        ours, plain = (accuracies_and_f1(model(rule), data).mean(axis=1) for model in (MIMNClassifier, Plain))
        yield Row(f"{name}: accuracy", ours[0], "", plain[0], "plain")
        yield Row(f"{name}: instance F1", ours[1], "", plain[1] or None, "plain")


def slides():
    for seed in range(2):
        data = make_slides(156, 800, 512, 0.02, 6.7, seed, nuisance=1, slides_per_patient=2)
        parts = data.subset(np.arange(96)), data.subset(np.arange(96, 156))
        yield from rows_of(
            f"make_slides, seed {seed}", *(measured(m(), *parts) for m in (MIMNClassifier, Plain))
        )
    wide_slides = runpy.run_path(public_file("../cases/models/wide_slides.py"))["wide_slides"]

    def cohort(**settings):
        bags, labels, groups, truth = wide_slides(**settings)
        bags = Bags.from_sizes(np.vstack(bags), list(map(len, bags)))
        return Dataset(bags, labels, [""] * len(labels), groups=groups, truth=np.concatenate(truth))

    for separation, world in [(4, 0), (4, 1), (4, 2), (4, 3), (9, 0)]:
        parts = [
            cohort(separation=separation, world=world, patients=n, seed=s) for s, n in enumerate((48, 30))
        ]
        what = f"wide slides, separation {separation}, world {world}"
        yield from rows_of(what, *(measured(make(), *parts) for make in (MIMNClassifier, Plain)))


def wild():
    ((data, new),) = pairs(partial(make_gaussian_bags, n_bags=100), "mimn", 1)

    def accuracy(name, row=0, value=None):
        instances = data.bags.instances.copy()
        instances[row, row % 2] = instances[row, row % 2] if value is None else value
        return 100 * make_method(name).fit(data.bags.with_instances(instances), data.labels).score(
            new.bags, new.labels
        )

    for name in method_names():
        worst = min(
            accuracy(name, row, value) for row, value in [(3, -1e6), (14, -9999), (15, 1e6), (22, 9999)]
        )
        yield Row(f"{name}: worst accuracy with one wild cell", worst, "%", accuracy(name), "clean")


def speed():
    for name in ("musk1", "musk2", "elephant", "retinopathy", "corel20"):
        data, repeats = public_set(name), 1 if name == "corel20" else 7
        ours, plain = (
            seconds(partial(make().fit, data.bags, data.labels), repeats) for make in (MIMNClassifier, Plain)
        )
        yield Row(f"{name}: a whole fit", ours, "s", plain, "plain", "3 ×" * (name == "musk2"))


def large():
    data = make_slides(440, 2000, 1024, 0.02, 6.7, nuisance=1)
    bags, new = (
        Bags(data.bags.instances[o[0] : o[-1]], o - o[0]) for o in np.split(data.bags.offsets, [401])
    )
    fit = partial((model := MIMNClassifier()).fit, bags, data.labels[:400])
    yield Row("400 slides × 2,000 × 1,024: a whole fit", seconds(fit, 1), target="about 20 s")
    yield Row("extra memory", peak_megabytes(fit), "MB", bags.instances.nbytes / 1e6, "the data", "0.3 ×")
    yield Row("held-out AUC", roc_auc_score(data.labels[401:], model.decision_function(new)), "")


def run(parts=()):
    for part in (twelve, others, corel, toys, slides, wild, speed, large):
        if not parts or part.__name__ in parts:
            yield from part()


if __name__ == "__main__":
    main(lambda: run(sys.argv[1:]))
