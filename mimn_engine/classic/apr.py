"""The axis-parallel rectangle, by iterated discrimination (Dietterich, Lathrop and Lozano-Pérez, 1997)."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from mimn_engine.base import estimator, learned
from mimn_engine.classic.instance_method import MOST_MARKED, BestInstanceClassifier
from mimn_engine.classic.starting_points import starting_points
from mimn_engine.data.bags import Bags
from mimn_engine.numerics.chunks import bag_blocks, map_rows
from mimn_engine.numerics.decisions import bag_maxima, best_instances, best_threshold
from mimn_engine.numerics.roc import separation
from mimn_engine.numerics.sampling import evenly
from mimn_engine.parameters import Integer, Real
from mimn_engine.progress import report
from mimn_engine.results import Beliefs, Region, Snapshot
from mimn_engine.schema import saved

_ROUNDS = 4
_BACKFITS = 4
_MARGIN = 0.5  # in standard deviations: a feature excludes an instance that lies this far outside the box
_LEAST_RADIUS = 0.05
_GROWTH_STEPS = 16
_SKIN = 1e-4  # so that the witnesses on a tight box's sides are inside it

Box = tuple[np.ndarray, np.ndarray, np.ndarray]  # the features that it bounds, its centre and its radii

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


class Tight(NamedTuple):
    """A stage of the search: the box round some witnesses, on some features."""

    rows: np.ndarray
    features: np.ndarray
    remark: str


@saved("method/apr", version=2)
@estimator
class APRClassifier(BestInstanceClassifier):
    """A small box with an instance of every positive bag, on the features that shut negatives out."""

    tau: Tau = 0.995
    epsilon: Epsilon = 0.02
    n_restarts: Restarts = 5

    weights_: tuple[Box, float, Beliefs | None, str] = learned()

    def _seeks_nearness(self) -> bool:
        return True

    def _learn_steps(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> Iterator[Snapshot]:
        """The steps are those of the restart that wins."""
        positives, negatives = bags[labels == 1], bags[labels == 0].instances
        searches, scores = [], []
        seeds = starting_points(bags, labels, self.n_restarts, rng)[0]
        for index, seed in enumerate(seeds):
            report(index / len(seeds), f"Box {index + 1} of {len(seeds)}")
            stages = list(_iterate(positives, negatives, seed))
            rows, features, _ = stages[-1]
            low, high = widened(positives.instances[np.ix_(rows, features)], self.tau, self.epsilon)
            box = features, (low + high) / 2, np.maximum((high - low) / 2, _LEAST_RADIUS)
            searches.append((stages, box))
            scores.append(bag_maxima(bags, _depths(box, bags.instances)))
        best = separation(np.transpose(scores), labels).argmax()
        (stages, wide), own_rows = searches[best], bags.rows_of(np.flatnonzero(labels))

        def step(index: int, box: Box, rows: np.ndarray, remark: str, cut: float | None = None) -> Snapshot:
            witnesses = Beliefs("witness", own_rows[evenly(rows, MOST_MARKED)])
            size = 2 * float(box[2].sum()) * (1 - (cut or 0))
            reason = None if cut is None else "The box is finished."
            return Snapshot(index, (box, cut or 0.0, witnesses, remark), size, stop_reason=reason)

        for index, (rows, features, remark) in enumerate(_with_growth(stages)):
            inside = positives.instances[rows]
            low, high = inside.min(axis=0)[features], inside.max(axis=0)[features]
            yield step(index, (features, (low + high) / 2, (high - low) / 2 + _SKIN), rows, remark)
        yield step(index + 1, wide, rows, "Widened, to allow for positive instances not yet seen.")
        remark = "Scaled to the size that best splits the training bags."
        yield step(index + 2, wide, rows, remark, best_threshold(scores[best], labels))

    def _score(self, instances: np.ndarray) -> np.ndarray:
        return _depths(self.weights_[0], instances)

    def _region(self) -> Region:
        features, middle, half_sides = self.weights_[0]
        centre, radii = np.zeros(self.n_features_in_), np.full(self.n_features_in_, np.inf)
        centre[features], radii[features] = middle, half_sides * (1 - self.threshold_)
        return Region("box", "Box", centre, radii)


def _depths(box: Box, instances: np.ndarray) -> np.ndarray:
    """1 at the centre and 0 on the sides."""
    features, centre, radii = box
    return 1 - map_rows(lambda block: (np.abs(block[:, features] - centre) / radii).max(axis=1), instances)


def _iterate(positives: Bags, negatives: np.ndarray, seed: np.ndarray) -> Iterator[Tight]:
    """Take each bag's nearest instance, nearest first. Then tighten and discriminate in turn."""
    features = np.arange(positives.n_features)
    distances = map_rows(lambda block: np.abs(block - seed).sum(axis=1), positives.instances)
    rows = best_instances(positives, -distances)
    yield Tight(rows[np.argsort(distances[rows], kind="stable")], features, "")
    for _ in range(_ROUNDS):
        before, rows = rows, tighten(positives, rows)
        if swaps := np.count_nonzero(rows != before):
            yield Tight(rows, features, f"Tightened: the witness changed in {swaps:,} of {len(rows):,} bags.")
        witnesses = positives.instances[rows]
        kept = discriminate(negatives, witnesses.min(axis=0), witnesses.max(axis=0))
        if len(kept) == len(features):
            break
        remark = f"Kept {len(kept):,} of {len(features):,} features, enough to shut the negatives out."
        features, negatives = features[kept], negatives[:, kept]
        positives = positives.with_instances(positives.instances[:, kept])
        yield Tight(rows, features, remark)


def _with_growth(stages: list[Tight]) -> Iterator[Tight]:
    """The first box as it takes in its witnesses, a few bags at a time, and then the other stages."""
    rows, features, _ = stages[0]
    for count in np.unique(np.linspace(min(2, len(rows)), len(rows), _GROWTH_STEPS).astype(int)):
        yield Tight(
            rows[:count],
            features,
            f"Growing: it holds a witness of {count:,} of {len(rows):,} positive bags.",
        )
    yield from stages[1:]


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
