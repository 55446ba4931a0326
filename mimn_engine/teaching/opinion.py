"""How likely each instance is positive, from a model's scores and the marks: a Gaussian process.

Its mean is the model's score. A mark moves the instances that are like it: in all their features, in what
positive bags hold more of, or in their score. So a few marks can overturn a whole kind of instance.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls
from scipy.special import expit

from mimn_engine.data.bags import Bags
from mimn_engine.data.marks import NO_MARK
from mimn_engine.numerics.pairwise import quick_squared_distances
from mimn_engine.numerics.sampling import by_class_in_turn
from mimn_engine.progress import report
from mimn_engine.teaching.excess import excess_places, novelty
from mimn_engine.teaching.sample import Sample

_SOFT_LIMIT = 2.0  # of features and scores, in standard deviations
_TRUST = 1.5  # log odds for each standard deviation of the score
# Prior variances of the log odds: of a shift, of the score's slope, and of each kind of likeness.
_SHIFT, _SLOPE, _LIKENESS = 1.0, 0.5, 6.0
_FEATURE_GAMMA, _PLACE_GAMMA = 0.4, 0.6
_SHARPNESS = 2.0  # so that a mark's margin is near certainty
_MOST_MARKS = 400  # that are spread to other instances; the rest speak for themselves alone
_SUSPECT, _BACKGROUND = -1.0, 0.2  # log odds, and novelty
_MARKS_PER_REFUTED = 4
_MARGIN, _NOISE = 2.0, 2.0  # the log odds that a mark asks for, and their variance
_LEAST_SAY = 0.15  # of a taught network in a bag's decision, beside at most 1 for the untaught model


class Opinion:
    """Each sampled instance's chance of being positive.

    It takes scaled bags, and scores that are above 0 where the model paints. Its arrays are for the
    sample's first `n_open` instances, here called open.
    """

    def __init__(self, bags: Bags, labels: np.ndarray, marks: np.ndarray | None, scores: np.ndarray) -> None:
        self.sample = sample = Sample.of(bags, labels, marks, scores)
        self._painted = scores[sample.rows] > 0
        self._known = np.where(sample.in_positive, sample.marks, 0)[: sample.n_open]
        points = np.tanh(bags.instances[sample.rows] / _SOFT_LIMIT, dtype=np.float32)
        places = excess_places(points, sample)
        self.novelty, self._places = novelty(places, sample), places[: sample.n_open]
        self._points = points[: sample.n_open] - points[: sample.n_open].mean(axis=0)
        self._points /= np.sqrt(self._points.var(axis=0).sum()) or 1
        unit = _SOFT_LIMIT * (float(scores.std(dtype=np.float64)) or 1)
        self._scores = _SOFT_LIMIT * np.tanh(scores[sample.rows[: sample.n_open]] / unit, dtype=np.float64)
        self.log_odds = _TRUST * self._scores + self.novelty - 0.5
        self._explained = np.empty((sample.n_open, 0))  # its square is what marks took off the covariance
        report()
        if len(marked := np.flatnonzero(sample.marks != NO_MARK)):
            rng, prior = np.random.default_rng(0), self.log_odds
            marked = marked[by_class_in_turn(sample.marks[marked].astype(np.intp), _MOST_MARKS, rng)]
            self._learn(marked, prior)
            # Where the marks spread to what negative bags hold, a few of those answer back.
            has_risen = self.log_odds > np.maximum(prior, _SUSPECT)
            is_refuted = (self._known == 0) & has_risen & (self.novelty < _BACKGROUND)
            refuted = np.setdiff1d(np.flatnonzero(is_refuted), marked)[
                : 1 + len(marked) // _MARKS_PER_REFUTED
            ]
            if len(refuted):
                self._learn(np.concatenate([marked, refuted]), prior)

    @property
    def is_unknown(self) -> np.ndarray:
        return self._known == NO_MARK

    @cached_property
    def chances(self) -> np.ndarray:
        """That each open instance is positive."""
        return np.where(self.is_unknown, expit(_SHARPNESS * self.log_odds), self._known)

    @cached_property
    def targets(self) -> np.ndarray:
        """`chances` for the whole sample."""
        return np.pad(self.chances, (0, len(self.sample.rows) - self.sample.n_open))

    @property
    def untaught_say(self) -> float:
        """The share of a bag's decision that the model keeps: more, the better the marks bear it out."""
        agreement = self.agreement(self.targets)
        return agreement / (agreement + _LEAST_SAY)

    def agreement(self, chances: np.ndarray) -> float:
        """The F1, in the positive bags, of the model's painting against these chances for the sample."""
        weights, painted = self.sample.weights * self.sample.in_positive, self._painted
        return float(2 * weights @ (painted * chances) / (weights @ painted + weights @ chances or 1))

    @property
    def variances(self) -> np.ndarray:
        prior = _SHIFT + _SLOPE * np.square(self._scores) + 2 * _LIKENESS
        return (prior - np.square(self._explained).sum(axis=1)).clip(0)

    def covariances(self, chosen: np.ndarray) -> np.ndarray:
        """Open instances × those chosen among them."""
        by_features = np.exp(-_FEATURE_GAMMA * quick_squared_distances(self._points, self._points[chosen]))
        by_places = np.exp(-_PLACE_GAMMA * quick_squared_distances(self._places, self._places[chosen]))
        prior = _SHIFT + _SLOPE * np.outer(self._scores, self._scores[chosen])
        return prior + _LIKENESS * (by_features + by_places) - self._explained @ self._explained[chosen].T

    def expect_answer(self, index: int) -> None:
        """Lower the variances as a mark on this instance would, whichever it is."""
        column = self.covariances(np.array([index]))
        self._explained = np.hstack([self._explained, column / np.sqrt(abs(column[index]) + 1)])

    def _learn(self, marked: np.ndarray, prior: np.ndarray) -> None:
        """Under a squared hinge loss, so that any number of marks that it expected change nothing."""
        self._explained = self._explained[:, :0]
        covariances, signs = self.covariances(marked), 2.0 * self._known[marked] - 1
        root = np.linalg.cholesky(covariances[marked] + _NOISE * np.eye(len(marked)))
        shortfalls = solve_triangular(root, signs * _MARGIN - prior[marked], lower=True)
        pulls = nnls(root.T * signs, shortfalls, maxiter=30 * len(marked))[0]  # the dual problem
        self.log_odds = prior + covariances @ (signs * pulls)
        self._explained = solve_triangular(root, covariances.T, lower=True).T
