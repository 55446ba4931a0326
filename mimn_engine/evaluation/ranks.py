"""Methods ranked over several data sets: Friedman's test, and Holm's correction for the pairs.

J. Demšar, "Statistical Comparisons of Classifiers over Multiple Data Sets", JMLR 7, 2006, section 3.2.2.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mimn_engine.evaluation.statistics import SIGNIFICANCE, p_in_words

FEWEST = 3  # of methods and of data sets; with fewer, the approximations below claim too much


@dataclass(frozen=True, eq=False)
class Ranking:
    """The methods' mean ranks, of which 1 is the best, and the tests of their differences."""

    names: Sequence[str]
    n_sets: int
    mean_ranks: np.ndarray
    p_value: float  # Friedman's, of "all do equally well"
    pair_p_values: np.ndarray  # methods × methods, two-sided, with Holm's correction over all pairs
    critical_difference: float | None  # ranks further apart differ; None if Friedman's test finds nothing

    @classmethod
    def of(cls, names: Sequence[str], merits: np.ndarray) -> "Ranking":
        """`merits` are data sets × methods, and higher is better. Equal ones share their ranks."""
        from scipy.special import chdtrc, ndtr, ndtri  # slow to import, and the window imports this module

        n_sets, n_methods = merits.shape
        middle = (n_methods + 1) / 2
        ranks = middle + np.sign(merits[:, None, :] - merits[:, :, None]).sum(axis=2) / 2
        means = ranks.mean(axis=0)
        variance = np.square(ranks - middle).sum() / (n_sets * (n_methods - 1))  # smaller where ranks tie
        statistic = n_sets * np.square(means - middle).sum() / variance if variance else 0.0
        p_value = float(chdtrc(n_methods - 1, statistic))

        error, pairs = np.sqrt(n_methods * (n_methods + 1) / (6 * n_sets)), np.triu_indices(n_methods, 1)
        corrected = _holm(2 * ndtr(-np.abs(means[pairs[0]] - means[pairs[1]]) / error))
        matrix = np.ones((n_methods, n_methods))
        matrix[pairs] = matrix.T[pairs] = corrected
        # Holm's steps stop at the first pair that fails, so the level of that step parts all the pairs.
        level = SIGNIFICANCE / max(1, int(np.sum(corrected >= SIGNIFICANCE)))
        critical = float(-ndtri(level / 2) * error) if p_value < SIGNIFICANCE else None
        return cls(list(names), n_sets, means, p_value, matrix, critical)

    @property
    def order(self) -> np.ndarray:
        """The methods' indices, from the best to the worst."""
        return np.argsort(self.mean_ranks, kind="stable")

    def level_spans(self) -> list[tuple[float, float]]:
        """The first and last mean rank of each longest run of methods among which none differ."""
        ranks = np.sort(self.mean_ranks)
        ends = np.searchsorted(ranks, ranks + (self.critical_difference or np.inf), side="right") - 1
        return [
            (float(ranks[start]), float(ranks[end]))
            for end, start in zip(*np.unique(ends, return_index=True), strict=True)
            if end > start
        ]

    @property
    def verdict(self) -> str:
        """What the tests found, as a sentence."""
        text = (
            f"Friedman's test of {len(self.names)} methods on {self.n_sets} data sets "
            f"gives {p_in_words(self.p_value)}"
        )
        if self.critical_difference is None:
            return f"{text}, so it shows no difference."
        if np.ptp(self.mean_ranks) <= self.critical_difference:
            return f"{text}, but no pair differs after Holm's correction."
        return f"{text}; with Holm's correction, ranks over {self.critical_difference:.2f} apart differ."


def _holm(p_values: np.ndarray) -> np.ndarray:
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1)
