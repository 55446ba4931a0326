"""Alternate inference with a linear SVM on the instances, until their labels stop changing."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from mimn_engine.markov.objective import Objective, Point
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.numerics.linear import squared_hinge_svm
from mimn_engine.results import Snapshot


def optimize(
    objective: Objective, point: Point, settings: MarkovSettings, rng: np.random.Generator
) -> Iterator[Snapshot]:
    network = objective.network
    costs = network.bags.spread(objective.C * objective.costs * network.factors)
    labels = point.inference.instance_labels(objective.labels)
    for iteration in count(1):
        weights = np.zeros(network.n_weights)
        learned = slice(network.n_features + 1)
        weights[learned] = squared_hinge_svm(network.bags.instances, labels, costs, point.weights[learned])
        point = objective.at(weights)
        previous, labels = labels, point.inference.instance_labels(objective.labels)
        changes = int(np.count_nonzero(labels != previous))
        yield point.snapshot(iteration, None if changes else "The instance labels stopped changing.", changes)
