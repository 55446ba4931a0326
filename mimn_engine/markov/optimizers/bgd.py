"""Batch subgradient descent with momentum."""

from collections.abc import Iterator

import numpy as np

from mimn_engine.markov.objective import Objective, Point
from mimn_engine.markov.optimizers.descent import Stepper, descend
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.results import Snapshot


def optimize(
    objective: Objective, start: Point, settings: MarkovSettings, rng: np.random.Generator
) -> Iterator[Snapshot]:
    def one_step(stepper: Stepper, point: Point) -> np.ndarray:
        return stepper.move(point.weights, objective.gradient(point))

    return descend(objective, start, settings, one_step)
