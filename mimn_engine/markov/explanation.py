"""Why one bag got its label."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mimn_engine.markov.potentials import Potential


@dataclass(frozen=True, eq=False)
class Labelling:
    """Hidden labels under one bag label. Its arrays are in the bag's own order."""

    labels: np.ndarray
    terms: np.ndarray  # what each instance adds: bag-size factor × label × score
    count_weight: float  # −inf if the count is forbidden
    cost: float  # how far its total is below the best labelling's


@dataclass(frozen=True, eq=False)
class BagExplanation:
    scores: np.ndarray  # highest first, as they enter the sum: times `factor`
    totals: np.ndarray  # bag label (negative, positive) × count 0 … m; −inf where the count is forbidden
    best_counts: tuple[int, int]  # for the negative label and for the positive one
    decision: float
    sentence: str
    instance_scores: np.ndarray  # as the model gave them, in the bag's own order
    order: np.ndarray  # the instance behind each of `scores`
    factor: float  # for the bag's size
    count_weights: np.ndarray  # the potential's part of `totals`
    has_whole_bag: bool  # whether the positive label's also holds what the bag as a whole adds

    def labelling(self, bag_label: int, forced: Mapping[int, bool] | None = None) -> Labelling:
        """The best one under this bag label, but with the labels of some instances `forced`."""
        best, scores = self.best_counts[bag_label], self.instance_scores.astype(np.float64) * self.factor
        labels = np.zeros(len(scores), bool)
        labels[self.order[:best]] = True
        cost = self.count_weights[bag_label, best]
        for instance, label in (forced or {}).items():
            cost += (int(labels[instance]) - label) * scores[instance]
            labels[instance] = label
        weight = float(self.count_weights[bag_label, np.count_nonzero(labels)])
        return Labelling(labels, labels * scores, weight, float(cost - weight))

    def telling(self, bag_label: int) -> np.ndarray:
        """Instances by what they tell: the top one, those on each side of the best count, then by score."""
        best = self.best_counts[bag_label]
        return np.append(self.order[np.clip([0, best - 1, best], 0, len(self.order) - 1)], self.order)


def explain(
    instance_scores: np.ndarray,
    potential: Potential,
    cardinality: np.ndarray,
    shift: float = 0.0,
    has_whole_bag: bool = False,
) -> BagExplanation:
    """`shift` is in the scores already. With `has_whole_bag`, the count weights hold its decision."""
    sizes = np.array([len(instance_scores)])
    order, factor = _highest_first(instance_scores), float(potential.factors(sizes)[0])
    scores = instance_scores[order].astype(np.float64) * factor
    low, high = (edge[:, :, 0] for edge in potential.ranges(sizes))
    weights = np.full((2, len(scores) + 1), -np.inf)
    for (label, k), weight in np.ndenumerate(cardinality):
        weights[label, low[label, k] : high[label, k] + 1] = weight
    totals = np.append([0], np.cumsum(scores)) + weights
    negative, positive = totals.argmax(axis=1).tolist()
    decision = float(totals[1, positive] - totals[0, negative])
    if shift:
        moved = "raised it" if shift > 0 else "lowered them"
        why = f"that is after the whole bag {moved} by {abs(shift):.2g}"
    elif has_whole_bag:
        why = f"the whole bag adds {cardinality[1, 0] - cardinality[0, 0]:+.2g}".replace("-", "−")
    elif cardinality.any() or potential.n_bins > 1:
        why = (
            f"with the count weights its best positive labelling totals {totals[1, positive]:.3g} against "
            f"{totals[0, negative]:.3g} for the best negative one"
        )
    else:
        why = f"a positive bag needs at least {low[1, 0]:,}"
    sentence = f"{'Positive' if decision > 0 else 'Negative'}: {_tally(scores)} above zero, and {why}."
    return BagExplanation(
        scores,
        totals,
        (negative, positive),
        decision,
        sentence,
        instance_scores,
        order,
        factor,
        weights,
        has_whole_bag or bool(shift),
    )


def _highest_first(scores: np.ndarray) -> np.ndarray:
    """The scores' order, highest first and ties by place.

    The slow stable sort runs only if there are ties.
    """
    order = np.argsort(-scores)
    return order if np.diff(scores[order]).all() else np.argsort(-scores, kind="stable")


def tying_score(potential: Potential, cardinality: np.ndarray) -> float | None:
    """A bag of typical size whose instances all have this score is a tie. With bins there may be several."""
    if potential.n_bins > 1:
        return None
    sizes = np.array([max(1, round(potential.typical_size))])
    (low, high), lead = potential.ranges(sizes), cardinality[1, 0] - cardinality[0, 0]
    # Above zero each label takes as many instances as it may, and below zero as few.
    negative, positive = (high if lead < 0 else low).ravel()
    return float(-lead / (potential.factors(sizes)[0] * (positive - negative)))


def _tally(scores: np.ndarray) -> str:
    above = int((scores > 0).sum())
    if len(scores) == 1:
        return f"its only instance {'scores' if above else 'does not score'}"
    return f"{f'{above:,}' if above else 'none'} of its {len(scores):,} instances score{'s' * (above < 2)}"
