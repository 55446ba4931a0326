"""Why one bag got its label."""

from dataclasses import dataclass

import numpy as np

from mimn_engine.markov.potentials import Potential


@dataclass(frozen=True, eq=False)
class BagExplanation:
    scores: np.ndarray  # highest first, as they enter the sum: after bag-size normalisation
    totals: np.ndarray  # bag label (negative, positive) × count 0 … m; −inf where the count is forbidden
    best_counts: tuple[int, int]  # for the negative label and for the positive one
    decision: float
    sentence: str


def explain(instance_scores: np.ndarray, potential: Potential, cardinality: np.ndarray) -> BagExplanation:
    sizes = np.array([len(instance_scores)])
    scores = np.sort(instance_scores.astype(np.float64))[::-1] * potential.factors(sizes)
    sums = np.concatenate([[0], np.cumsum(scores)])
    low, high = (edge[:, :, 0] for edge in potential.ranges(sizes))
    totals = np.full((2, len(sums)), -np.inf)
    for (label, k), weight in np.ndenumerate(cardinality):
        allowed = slice(low[label, k], high[label, k] + 1)
        totals[label, allowed] = sums[allowed] + weight
    negative, positive = totals.argmax(axis=1).tolist()
    decision = float(totals[1, positive] - totals[0, negative])
    if cardinality.any() or potential.n_bins > 1:
        why = (
            f"with the count weights its best positive labelling totals {totals[1, positive]:.3g} against "
            f"{totals[0, negative]:.3g} for the best negative one"
        )
    else:
        why = f"a positive bag needs at least {low[1, 0]:,}"
    sentence = f"{'Positive' if decision > 0 else 'Negative'}: {_tally(scores)} above zero, and {why}."
    return BagExplanation(scores, totals, (negative, positive), decision, sentence)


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
