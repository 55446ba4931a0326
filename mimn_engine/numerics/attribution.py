"""Which features make a score, for any model that scores instances.

Each kind of probe is some made-up instances, and a way to read their scores. The instances do not depend on
the model's weights, so they can be embedded once for all steps of a fit.
"""

from dataclasses import dataclass

import numpy as np

from mimn_engine.data.bags import Bags, singletons
from mimn_engine.numerics.feature_space import FeatureSpace

_MOST_VALUES = 3_000_000  # in all of a probe's instances
_MOST_ROWS = 4000
_FEWEST_STARTS, _MOST_STARTS = 4, 16
_PLACES = 12  # at which slopes are measured


@dataclass(frozen=True, eq=False)
class Effects:
    per_feature: np.ndarray  # NaN for one that was not measured
    baseline: float = 0.0  # of contributions: the mean score of the typical instances
    alone: float = 0.0  # and the score that they add up to: the instance's, in a bag of its own


@dataclass(frozen=True, eq=False)
class Contributions:
    """Shapley values, from paths that turn typical training instances into this one, feature by feature.

    They add up to the score less the baseline. For a linear score each is weight × (value − mean).
    E. Štrumbelj and I. Kononenko, Explaining prediction models and individual predictions, KAIS 41, 2014.
    """

    bags: Bags
    features: np.ndarray  # those that differ most from the average; any others change together
    turns: np.ndarray  # paths × (features + 1): the step at which each changes, and last the others' step

    @classmethod
    def of(cls, space: FeatureSpace, row: int) -> "Contributions":
        instance, average = space.bags.instances[row], space.scaling.centre
        most_rows = _most_rows(space)
        unusual = np.argsort(-np.abs((instance - average) * space.scaling.factor))
        features, rng = unusual[: most_rows // (2 * _FEWEST_STARTS)], np.random.default_rng(0)
        steps = len(features) + 1
        pairs = int(np.clip(most_rows // (2 * steps), _FEWEST_STARTS, _MOST_STARTS))
        # Not the average itself, which in many dimensions is unlike any instance and may score unlike them.
        starts = space.bags.instances[rng.choice(space.sample_rows, pairs)].astype(np.float64)
        starts = np.tile(starts + average - starts.mean(axis=0), (2, 1))
        turns = np.array([rng.permutation(steps) for _ in range(pairs)])
        turns = np.vstack(
            [turns, steps - 1 - turns]
        )  # with its reverse, a path is exact for pairs of features
        place = np.full(len(instance), steps - 1)
        place[features] = np.arange(len(features))
        changed = turns[:, None, place] < np.arange(steps + 1)[:, None]
        return cls(_singly(np.where(changed, instance, starts[:, None]), space), features, turns)

    def effects(self, scores: np.ndarray) -> Effects:
        paths = scores.astype(np.float64).reshape(len(self.turns), -1)
        gains = np.diff(paths)
        means = np.take_along_axis(gains, self.turns, axis=1).mean(axis=0)
        return Effects(
            _per_feature(self.bags, self.features, means[:-1]), *paths[:, [0, -1]].mean(axis=0).tolist()
        )


@dataclass(frozen=True, eq=False)
class Slopes:
    """How far the score moves over one standard deviation of a feature, and which way it mostly goes.

    It is measured at training instances from the top of the scores and from all through them. For a linear
    score it is weight × standard deviation.
    """

    bags: Bags
    features: np.ndarray  # where there are too many, those most correlated with the score

    @classmethod
    def of(cls, space: FeatureSpace, scores: np.ndarray) -> "Slopes":
        sample, own = space.sample(), scores[space.sample_rows].astype(np.float64)
        spread, most_rows = space.spread, _most_rows(space)
        correlation = np.abs((own - own.mean()) @ sample) / np.where(spread > 0, spread, np.inf)
        features = np.argsort(-correlation)[: most_rows // 4]
        count = min(_PLACES, most_rows // (2 * len(features)))
        ranks = (np.linspace(0, 1, count, endpoint=False) ** 3 * len(own)).astype(np.intp)
        shifts = np.zeros((len(features), len(spread)))
        shifts[np.arange(len(features)), features] = spread[features] / 2
        places = sample[np.argsort(-own)[ranks], None]
        return cls(_singly(np.stack([places - shifts, places + shifts]), space), features)

    def effects(self, scores: np.ndarray) -> Effects:
        below, above = scores.astype(np.float64).reshape(2, -1, len(self.features))
        rises = above - below
        sizes = np.copysign(np.abs(rises).mean(axis=0), rises.sum(axis=0))
        return Effects(_per_feature(self.bags, self.features, sizes))


def _most_rows(space: FeatureSpace) -> int:
    return int(np.clip(_MOST_VALUES // space.bags.n_features, 40, _MOST_ROWS))


def _singly(instances: np.ndarray, space: FeatureSpace) -> Bags:
    rows = instances.reshape(-1, instances.shape[-1]).astype(space.bags.instances.dtype)
    return singletons(rows)


def _per_feature(bags: Bags, features: np.ndarray, values: np.ndarray) -> np.ndarray:
    whole = np.full(bags.n_features, np.nan)
    whole[features] = values
    return whole
