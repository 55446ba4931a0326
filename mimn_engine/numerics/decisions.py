"""Turning graded scores into decisions: thresholds from the training bags, and instance labels."""

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.results import Prediction

_FOR_RARITY = 1.5  # added to the ratio of densities, as the positive bags' share falls from a half to 0
_BINS, _SPAN = 200, (-2, 8)  # of the scores, in standard deviations from their mean


def best_threshold(scores: np.ndarray, labels: np.ndarray) -> float:
    """The cut, halfway between two scores, with the best balanced accuracy.

    >>> best_threshold(np.array([1.0, 2.0, 4.0, 9.0]), np.array([0, 0, 1, 1]))
    3.0
    """
    values, rank = np.unique(scores, return_inverse=True)
    if len(values) == 1:
        return float(values[0])
    counts = np.bincount(labels, minlength=2)
    # Whole numbers, so that equally good cuts tie exactly; the middle one of them is taken.
    gains = np.bincount(rank, np.where(labels, -counts[0], counts[1])).cumsum()[:-1]
    best = np.flatnonzero(gains == gains.max())
    cut = best[len(best) // 2]
    return float(values[cut] + values[cut + 1]) / 2


def bag_maxima(bags: Bags, scores: np.ndarray) -> np.ndarray:
    return np.maximum.reduceat(scores, bags.starts)


def best_instances(bags: Bags, scores: np.ndarray, maxima: np.ndarray | None = None) -> np.ndarray:
    """The row of each bag's highest score. The bags' `maxima`, if given, save a pass."""
    rows = np.flatnonzero(scores == bags.spread(bag_maxima(bags, scores) if maxima is None else maxima))
    return rows[np.searchsorted(rows, bags.starts)]


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """The indices of the highest values, highest first, without sorting the rest.

    >>> highest(np.array([3, 9, 1, 7]), 2).tolist()
    [1, 3]
    """
    top = np.sort(np.argpartition(values, -count)[-count:]) if count < len(values) else np.arange(len(values))
    return top[np.argsort(-values[top].astype(np.float64), kind="stable")]


def instance_prediction(bags: Bags, scores: np.ndarray, decision: np.ndarray | None = None) -> Prediction:
    """Label instances to agree with their bag, whose decision is its highest score unless given.

    A negative bag holds no positive instance. In a positive one they are those above 0, or else the best.
    """
    maxima = bag_maxima(bags, scores)
    decision = maxima if decision is None else decision
    positive = ((scores > 0) | (scores == bags.spread(maxima))) & bags.spread(decision > 0)
    return Prediction(decision, scores, positive.astype(np.int64))


def prediction_from(class_scores: np.ndarray) -> Prediction:
    """Takes one column per class, or a single column that is above 0 for the positive class."""
    if class_scores.shape[1] > 2:
        return Prediction(class_scores)
    return Prediction(
        class_scores[:, 0] if class_scores.shape[1] == 1 else class_scores[:, 1] - class_scores[:, 0]
    )


def excess_above(
    positive: np.ndarray, negative: np.ndarray, ratio: float = 2
) -> tuple[np.ndarray, np.ndarray]:
    """Cuts, and how well each picks out what stands out from the negative bags' instances.

    The two arrays are the scores, in standard deviations, of positive and of negative bags' instances. The
    excess peaks where the first get `ratio` times as dense as the second. At 2, half are no background.
    """
    (mixed, edges), (background, _) = (
        np.histogram(scores.clip(*_SPAN), _BINS, _SPAN) for scores in (positive, negative)
    )
    excess = mixed / max(mixed.sum(), 1) - ratio * background / max(background.sum(), 1)
    return edges[:-1], excess[::-1].cumsum()[::-1]


def standing_out_cut(bags: Bags, scores: np.ndarray, labels: np.ndarray, ratio: float | None = None) -> float:
    """The score above which instances stand out from what the negative bags hold. See `excess_above`."""
    mean, spread = float(scores.mean(dtype=np.float64)), float(scores.std(dtype=np.float64)) or 1.0
    standard, in_positive = (scores - mean) / spread, bags.spread(labels == 1)
    # The rarer the positive bags, the more of those that are taken for one are not, so the more it takes.
    ratio = ratio or 2 + _FOR_RARITY * max(0, 1 - 2 * labels.mean())
    cuts, excess = excess_above(standard[in_positive], standard[~in_positive], ratio)
    best = np.flatnonzero(excess == excess.max())
    return mean + spread * float(cuts[best[len(best) // 2]])  # the middle of an empty gap


def following_verdicts(
    bags: Bags,
    scores: np.ndarray,
    verdicts: np.ndarray,
    decisions: np.ndarray,
    maxima: np.ndarray | None = None,
) -> np.ndarray:
    """The scores, moved so that a bag has some above 0 exactly if its verdict is positive.

    Most bags need no change. Otherwise a negative bag's are all lowered, and a positive bag's best one is
    raised. The best then lies as far on the other side of 0, or as far as the bag's decision if that is less.
    Their order within a bag stays. The bags' `maxima`, if given, save a pass.
    """
    maxima = bag_maxima(bags, scores) if maxima is None else maxima
    lowered, raised = (maxima > 0) & ~verdicts, (maxima <= 0) & verdicts
    if not (lowered.any() or raised.any()):
        return scores
    leads = np.minimum(np.abs(decisions), np.abs(maxima)).clip(1e-30)
    moved = scores - bags.spread(np.where(lowered, maxima + leads, 0).astype(scores.dtype))
    if raised.any():
        moved[best_instances(bags, scores, maxima)[raised]] = leads[raised]
    return moved
