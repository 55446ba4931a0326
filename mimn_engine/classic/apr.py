"""The axis-parallel rectangle, by iterated discrimination (Dietterich, Lathrop and Lozano-Pérez, 1997)."""

from typing import Annotated

import numpy as np
from scipy.special import ndtr, ndtri

from mimn_engine.base import estimator, learned
from mimn_engine.classic.instance_method import BestInstanceClassifier
from mimn_engine.classic.starting_points import starting_points
from mimn_engine.data.bags import Bags
from mimn_engine.numerics.chunks import bag_blocks, map_rows
from mimn_engine.numerics.decisions import bag_maxima, best_instances
from mimn_engine.numerics.measures import separation
from mimn_engine.parameters import Integer, Real
from mimn_engine.progress import report
from mimn_engine.results import Region

_ROUNDS = 4
_BACKFITS = 4
_MARGIN = 0.5  # in standard deviations: a feature excludes an instance that lies this far outside the box
_LEAST_RADIUS = 0.05

Tau = Annotated[
    float,
    Real(
        "τ", "The share of a witness's kernel that would fit in the tight box. Lower widens the box more.",
        0.5, 1, open_high=True, grid=(0.9, 0.99, 0.995, 0.999),
    ),
]  # fmt: skip
Epsilon = Annotated[
    float,
    Real(
        "ε", "The estimated share of positive instances left outside the box along each feature.", 1e-6, 0.5,
        log=True, grid=(0.005, 0.02, 0.1), advanced=True,
    ),
]  # fmt: skip
Restarts = Annotated[
    int, Integer("Restarts", "Boxes grown, each from its own instance.", 1, 100, advanced=True)
]


@estimator
class APRClassifier(BestInstanceClassifier):
    """A small box with an instance of every positive bag, on the features that shut negatives out."""

    tau: Tau = 0.995
    epsilon: Epsilon = 0.02
    n_restarts: Restarts = 5

    features_: np.ndarray = learned()
    centre_: np.ndarray = learned()
    radii_: np.ndarray = learned()

    def _seeks_nearness(self) -> bool:
        return True

    def _learn_scores(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> None:
        positives, negatives = bags[labels == 1], bags[labels == 0].instances
        boxes, scores = [], []
        seeds = starting_points(bags, labels, self.n_restarts, rng)[0]
        for index, seed in enumerate(seeds):
            report(index / len(seeds), f"Box {index + 1} of {len(seeds)}")
            features, witnesses = _iterate(positives, negatives, seed)
            low, high = widened(witnesses, self.tau, self.epsilon)
            boxes.append((features, (low + high) / 2, np.maximum((high - low) / 2, _LEAST_RADIUS)))
            self.features_, self.centre_, self.radii_ = boxes[-1]
            scores.append(bag_maxima(bags, self._score(bags.instances)))
        self.features_, self.centre_, self.radii_ = boxes[separation(np.transpose(scores), labels).argmax()]

    def _score(self, instances: np.ndarray) -> np.ndarray:
        """1 at the centre and 0 on the sides."""
        return 1 - map_rows(
            lambda block: (np.abs(block[:, self.features_] - self.centre_) / self.radii_).max(axis=1),
            instances,
        )

    def _region(self) -> Region:
        centre, radii = np.zeros(self.n_features_in_), np.full(self.n_features_in_, np.inf)
        centre[self.features_], radii[self.features_] = self.centre_, self.radii_ * (1 - self.threshold_)
        return Region("box", "Box", centre, radii)


def _iterate(positives: Bags, negatives: np.ndarray, seed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Grow and discriminate in turn. Returns the features kept, and the witnesses on those features."""
    features = np.arange(positives.n_features)
    rows = best_instances(
        positives, -map_rows(lambda block: np.abs(block - seed).sum(axis=1), positives.instances)
    )
    for _ in range(_ROUNDS):
        rows = tighten(positives, rows)
        witnesses = positives.instances[rows]
        kept = discriminate(negatives, witnesses.min(axis=0), witnesses.max(axis=0))
        if len(kept) == len(features):
            break
        features, negatives = features[kept], negatives[:, kept]
        positives = positives.with_instances(positives.instances[:, kept])
    return features, positives.instances[rows]


def tighten(positives: Bags, rows: np.ndarray) -> np.ndarray:
    """Backfitting: each bag swaps its witness for the instance that adds least to the others' box."""
    if len(positives) == 1:
        return rows
    size = np.ptp(positives.instances[rows], axis=0).sum()
    for _ in range(_BACKFITS):
        witnesses = positives.instances[rows]
        ordered = np.sort(witnesses, axis=0)
        low = np.where(witnesses == ordered[0], ordered[1], ordered[0])
        high = np.where(witnesses == ordered[-1], ordered[-2], ordered[-1])
        growth = np.concatenate(
            [
                _outside(block.instances, block.spread(low[place]), block.spread(high[place]))
                .clip(0)
                .sum(axis=1)
                for place, block in bag_blocks(positives)
            ]
        )
        swapped = np.where(growth[rows] > 0, best_instances(positives, -growth), rows)
        new_size = np.ptp(positives.instances[swapped], axis=0).sum()
        if new_size >= size:
            break
        rows, size = swapped, new_size
    return rows


def discriminate(negatives: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Greedily, the features that exclude the negative instances which any feature excludes."""

    def excluded(block: np.ndarray) -> np.ndarray:
        outside = _outside(block, low, high)
        return (outside > 0) & (outside >= np.minimum(outside.max(axis=1, keepdims=True), _MARGIN))

    excludes = map_rows(excluded, negatives)
    kept, left, counts = [], np.ones(len(negatives), bool), excludes.sum(axis=0)
    while counts.any():
        report()
        kept.append(counts.argmax())
        gone = left & excludes[:, kept[-1]]
        counts -= excludes[gone].sum(axis=0)
        left &= ~gone
    return np.sort(kept) if kept else np.arange(len(low))


def widened(witnesses: np.ndarray, tau: float, epsilon: float) -> tuple[np.ndarray, np.ndarray]:
    """Per feature, the ε/2 and 1 − ε/2 quantiles of a Gaussian kernel estimate on the witnesses."""
    least, most = witnesses.min(axis=0).astype(float), witnesses.max(axis=0).astype(float)
    width = np.maximum((most - least) / 2 / -ndtri((1 - tau) / 2), 1e-9)
    wanted = np.array([[epsilon / 2], [1 - epsilon / 2]])
    low, high = least + ndtri(wanted) * width, most + ndtri(wanted) * width
    for _ in range(20):
        report()
        middle = (low + high) / 2
        below = ndtr((middle - witnesses[:, None]) / width).mean(axis=0) < wanted
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return low[0], high[1]


def _outside(instances: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.maximum(low - instances, instances - high)
