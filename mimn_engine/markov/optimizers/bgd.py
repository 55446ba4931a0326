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
    stepper = Stepper(objective, start, settings, steps_per_pass=1)

    def one_step(weights: np.ndarray, tried: Point) -> np.ndarray:
        return stepper.move(weights, objective.gradient(tried))

    return descend(objective, start, stepper, one_step)
