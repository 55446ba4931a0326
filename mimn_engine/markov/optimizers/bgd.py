"""Batch subgradient descent with momentum."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from mimn_engine.markov.objective import Objective, Point
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.results import Snapshot


def optimize(
    objective: Objective, point: Point, settings: MarkovSettings, rng: np.random.Generator
) -> Iterator[Snapshot]:
    velocity = np.zeros_like(point.weights)
    length = 0.1 * np.linalg.norm(point.weights)
    for iteration in count(1):
        gradient = objective.gradient(point)
        step = settings.step or length * 0.98**iteration / (np.linalg.norm(gradient) or 1)
        velocity = settings.momentum * velocity - step * gradient
        point = objective.at(point.weights + velocity)
        yield point.snapshot(iteration)
