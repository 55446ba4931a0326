"""Held-out instance F1 against the number of marks: `python -m tests.benchmarks.teaching [SET ...] [METHOD]`.

The true labels answer, and an instance without one is skipped. Random instances come from the positive bags,
as suggested ones do. The sets are ink, birds, tiles, digits and hockey; the plot goes to `teaching.svg`.
Teaching was developed on folds and generators with seeds below 20, and 101.
"""

import copy
import sys
import time
from collections import deque

import numpy as np

from mimn_engine import evaluate, make_digit_bags, make_inked_tumours, make_method, method_names
from mimn_engine.data.splits import stratified_folds, with_copies_grouped
from mimn_engine.evaluation.figures import save_curves
from mimn_engine.evaluation.statistics import Curve, Estimate
from mimn_engine.parameters import Real
from tests.benchmarks.painting import magnetic_tiles
from tests.benchmarks.timing import Row, main
from tests.public_data import birdsong, public_set

SEED = 202
COUNTS = (0, 5, 10, 20, 50, 100)
SETS = {
    "ink": lambda: [make_inked_tumours(150, n_features=d, random_state=SEED + d) for d in (2, 4, 8, 16)],
    "birds": birdsong,
    "tiles": lambda: [magnetic_tiles()],
    "digits": lambda: [make_digit_bags(digit, 80, 20, random_state=SEED) for digit in (2, 5, 8)],
    "hockey": lambda: [public_set("hockey")],
}


def suggested(model, train, marks, count, rng):
    """One at a time at first, and later a quarter as many as have been answered."""
    count = min(count, max(1, np.count_nonzero(marks >= 0) // 4))
    for asked in (count + 10 * (train.truth.min() < 0), count + 300):
        pairs = model.suggest_instances(train.bags, train.labels, asked, train.bags.split(marks))
        rows = np.array([train.bags.starts[bag] + instance for bag, instance in pairs], int)
        if len(rows := rows[train.truth[rows] >= 0]):
            break
    return rows[:count]


def random(model, train, marks, count, rng):
    is_free = train.bags.spread(train.labels == 1) & (marks < 0) & (train.truth >= 0)
    return rng.permutation(np.flatnonzero(is_free))[:count]


def taught(untaught, train, marks):
    """As the window does it, which refuses to deny all of a positive bag's instances."""
    is_denied = (train.labels == 1) & np.logical_and.reduceat(marks == 0, train.bags.starts)
    given, model = train.bags.split(np.where(train.bags.spread(is_denied), -1, marks)), copy.copy(untaught)
    if model.untaught is None:
        return model.fit(train.bags, train.labels, train.groups, given)
    deque(model.teach_steps(train.bags, train.labels, given), 0)
    return model


def learning_curve(untaught, train, test, ask, rng):
    """For each of `COUNTS`: instance F1, bag AUC, the F1 of copying, and the seconds of the last lesson."""
    model, marks, seconds = untaught, np.full(train.bags.n_instances, -1), 0.0
    for count in COUNTS:
        while (missing := count - np.count_nonzero(marks >= 0)) and len(
            rows := ask(model, train, marks, missing, rng)
        ):
            marks[rows], start = train.truth[rows], time.perf_counter()
            model, seconds = taught(untaught, train, marks), time.perf_counter() - start
        values = evaluate(test, model.predict_all(test.bags)).values()
        yield values["instance_f1"], values["auc"], values["instance_f1_baseline"], seconds


def curves_of(sets, method):
    """By the way of asking: folds × counts × measures."""
    found, rng = {suggested: [], random: []}, np.random.default_rng(SEED)
    for data in map(with_copies_grouped, sets):
        for fold in stratified_folds(data.labels, 3, data.groups, SEED):
            train, test = map(data.subset, fold)
            untaught = make_method(method).fit(train.bags, train.labels, train.groups)
            for ask, curves in found.items():
                curves.append(list(learning_curve(untaught, train, test, ask, rng)))
    return {ask.__name__: np.array(curves, float) for ask, curves in found.items()}


def run(words):
    method, panels = next((word for word in words if word in method_names()), "mimn"), {}
    for name in [word for word in words if word in SETS] or SETS:
        curves = curves_of(SETS[name](), method)
        asked, drawn = (np.nanmean(values, axis=0) for values in curves.values())
        yield Row(f"{name}: instance F1 without marks", asked[0, 0], "", asked[0, 2], "copying")
        for at, count in enumerate(COUNTS[1:], 1):
            yield Row(f"{name}: instance F1, {count} marks", asked[at, 0], "", drawn[at, 0] or None, "random")
            yield Row(f"{name}: bag AUC, {count} marks", asked[at, 1], "", asked[0, 1], "without marks")
        yield Row(f"{name}: learning from 20 marks", asked[COUNTS.index(20), 3])
        panels[name] = [
            Curve(
                Real("Marks", ""), COUNTS, [Estimate(mean, None) for mean in np.nanmean(values, 0)[:, 0]], ask
            )
            for ask, values in curves.items()
        ]
    save_curves("teaching.svg", panels, "Held-out instance F1")


if __name__ == "__main__":
    main(lambda: run(sys.argv[1:]))
