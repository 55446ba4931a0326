"""Held-out instance labels beside copying and ABMIL: `python -m tests.benchmarks.painting [SET ...]`.

The sets are digits, birds, hockey, tiles, generated and others. ABMIL needs `pip install torchmil`, and the
tiles the pictures extra. Adding `auto` measures that and its attention network too. The default was developed
on folds and generators with seeds below 20.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np

from mimn_engine import evaluate, load, make_digit_bags, make_method, make_slides
from mimn_engine.data.options import PICTURE_ENCODER
from mimn_engine.data.splits import stratified_folds, with_copies_grouped
from mimn_engine.results import Prediction
from tests.benchmarks.attention import abmil
from tests.benchmarks.markov_accuracy import THESIS_SETS
from tests.benchmarks.pictures import on_the_defect
from tests.benchmarks.timing import Row, main
from tests.public_data import birdsong, public_file, public_set

SEEDS = (101, 102, 103)
SHOWN = (
    "instance_f1",
    "instance_f1_baseline",
    "top_instance",
    "top_instance_baseline",
    "auc_within_bags",
    "auc",
)


def ours(method, train, test, **settings):
    return make_method(method, **settings).fit(train.bags, train.labels, train.groups).predict_all(test.bags)


def by_abmil(train, test):
    """It has no instance labels of its own, so in a positive bag they go to more than even attention."""
    logits, attention, _ = abmil(train, test)
    above = attention * test.bags.spread(test.bags.sizes) >= 1 - 1e-6
    return Prediction(logits, attention, (above & test.bags.spread(logits > 0)).astype(int))


def _mean(values):
    """Of those that are defined."""
    known = [value for value in values if value is not None]
    return np.mean(known) if known else np.nan


def cross_validated(predict, data, seeds, n_folds=3):
    """The means over cross-validation with each seed."""
    data = with_copies_grouped(data)
    folds = [
        map(data.subset, each)
        for seed in seeds
        for each in stratified_folds(data.labels, n_folds, data.groups, seed)
    ]
    values = [evaluate(test, predict(train, test)).values() for train, test in folds]
    return {name: _mean([each[name] for each in values]) for name in values[0] if name in SHOWN}


def rows_of(name, sets, target="", worst_target="", rivals=(), **settings):
    """The slower methods get the first seed's folds only."""

    def measured(predict, seeds):
        results = [cross_validated(predict, data, seeds) for data in sets]
        return {key: np.array([each[key] for each in results]) for key in SHOWN}

    own = measured(partial(ours, "mimn", **settings), SEEDS)
    mean = {key: np.nanmean(values) for key, values in own.items()}
    yield Row(
        f"{name}: instance F1", mean["instance_f1"], "", mean["instance_f1_baseline"], "copying", target
    )
    if len(sets) > 1:
        yield Row(f"{name}: worst instance F1", own["instance_f1"].min(), "", target=worst_target)
    yield Row(
        f"{name}: top instance right", mean["top_instance"], "", mean["top_instance_baseline"], "chance"
    )
    yield Row(f"{name}: AUC within bags", mean["auc_within_bags"], "", 0.5, "chance")
    yield Row(f"{name}: bag AUC", mean["auc"], "", 0.5, "chance")
    lone = measured(partial(ours, "mimn", **settings | {"cardinality": "restrained"}), SEEDS)
    yield Row(f"{name}: instance F1 of one restrained network", lone["instance_f1"].mean(), "")
    for title, predict in rivals:
        rival = measured(predict, SEEDS[: 1 if len(sets) > 1 or name == "magnetic tiles" else None])
        yield Row(f"{name}: instance F1 of {title}", rival["instance_f1"].mean(), "")
        yield Row(f"{name}: top instance right, {title}", np.nanmean(rival["top_instance"]), "")


def digits(rivals):
    sets = [make_digit_bags(digit, random_state=100 + digit) for digit in range(10)]
    yield from rows_of("digit bags", sets, "0.92", "0.80", rivals)


def birds(rivals):
    yield from rows_of("birdsong", birdsong(), "0.55", rivals=rivals)


def hockey(rivals):
    yield from rows_of("rec.sport.hockey", [public_set("hockey")], "0.80", rivals=rivals)


def magnetic_tiles():
    data = load(public_file("pictures/magnetic_tiles"), encoder=PICTURE_ENCODER, positive_class="defect")
    truth = [
        on_the_defect(data, bag) if label else np.zeros(data.bags.sizes[bag])
        for bag, label in enumerate(data.labels)
    ]
    return replace(data, truth=np.concatenate(truth).astype(np.int8))


def tiles(rivals):
    yield from rows_of("magnetic tiles", [magnetic_tiles()], "0.42", rivals=rivals)


def generated(rivals):
    """The thesis's six, each under the potential of its own rule."""
    for rule in ("mimn", "rmimn"):
        sets = [make(rule=rule, random_state=100) for make in THESIS_SETS.values()]
        yield from rows_of(f"generated, {rule}", sets, rivals=rivals, potential=rule)


def others(rivals):
    """Other bag sizes and witness rates."""
    for size, count in ((3, 160), (20, 80)):
        sets = [make_digit_bags(digit, count, size, random_state=100) for digit in (2, 5, 8)]
        yield from rows_of(f"digit bags of {size}", sets, rivals=rivals)
    for share in (0.01, 0.3):
        yield from rows_of(
            f"slides, {share:.0%} tumour", [make_slides(60, 400, 32, share, random_state=100)], rivals=rivals
        )


def run(words):
    rivals = [("ABMIL", by_abmil)]
    if "auto" in words:
        rivals += [(name, partial(ours, name)) for name in ("auto", "attention")]
    for part in (digits, birds, hockey, tiles, generated, others):
        if part.__name__ in words or not set(words) - {"auto"}:
            yield from part(rivals)


if __name__ == "__main__":
    main(lambda: run(sys.argv[1:]))
