"""A sequence of quadratic programs on the L2 objective."""

from collections.abc import Iterator

import numpy as np

from mimn_engine.markov.objective import Objective, Point
from mimn_engine.markov.optimizers.concave_convex import concave_convex
from mimn_engine.markov.optimizers.interior_point import solve_by_cvxopt
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.results import Snapshot


def optimize(
    objective: Objective, start: Point, settings: MarkovSettings, rng: np.random.Generator
) -> Iterator[Snapshot]:
    return concave_convex(objective, start, solve_by_cvxopt)
