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
    n_above, verdict = int((scores > 0).sum()), "Positive" if decision > 0 else "Negative"
    found = f"{n_above or 'none'} of its {len(scores):,} instances {'scores' if n_above < 2 else 'score'}"
    if len(scores) == 1:
        found = f"its only instance {'scores' if n_above else 'does not score'}"
    if cardinality.any() or potential.n_bins > 1:
        winner, loser = (positive, negative) if decision > 0 else (negative, positive)
        why = (
            f"with the count weights, {winner:,} positive in a {verdict.lower()} bag beats {loser:,} in a "
            f"{'negative' if decision > 0 else 'positive'} one by {abs(decision):.3g}"
        )
    else:
        why = f"a positive bag needs at least {low[1, 0]:,}"
    sentence = f"{verdict}: {found} above zero, and {why}."
    return BagExplanation(scores, totals, (negative, positive), decision, sentence)
