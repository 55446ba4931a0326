"""Exact inference: each bag's best labelling under either bag label.

A model is one vector of weights: w, then b, then the cardinality weights of the negative label's bins,
then the positive label's. A labelling's score is that vector times its joint features.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from mimn_engine.data.bags import Bags
from mimn_engine.markov.potentials import Potential
from mimn_engine.numerics.contrast import quick_means
from mimn_engine.numerics.ranking import Layout, Ranking, SortedRanking
from mimn_engine.numerics.scaled_view import weighted_rows
from mimn_engine.numerics.whitening import Whitening

_SAMPLE = 1000
_BAGS_PER_WEIGHT = 10
_MOST_GATHERED = 1 << 22  # values copied out for a gradient; beyond it, a pass over all rows is leaner


@dataclass(frozen=True, eq=False)
class Inference:
    """`totals`, `counts` and `bins` are bag label × bag, and describe the best labelling."""

    ranking: Ranking
    totals: np.ndarray
    counts: np.ndarray
    bins: np.ndarray

    @property
    def decision(self) -> np.ndarray:
        return self.totals[1] - self.totals[0]

    def instance_labels(self, bag_labels: np.ndarray) -> np.ndarray:
        return self.ranking.top(given(bag_labels, self.counts))


def given(bag_labels: np.ndarray, per_label: np.ndarray) -> np.ndarray:
    """From an array of bag label × bag, each bag's entry for its label."""
    return np.where(bag_labels, per_label[1], per_label[0])


def _first_true(flags: np.ndarray) -> np.ndarray:
    """`flags.argmax(axis=1)`, which NumPy would work out bag by bag."""
    countdown = np.arange(flags.shape[1])[::-1, None].astype(np.min_scalar_type(flags.shape[1]))
    return flags.shape[1] - 1 - (flags * countdown).max(axis=1).astype(np.intp)


class Network:
    """A potential laid over some bags: all that inference needs apart from the weights."""

    def __init__(self, bags: Bags, potential: Potential) -> None:
        self.bags, self.potential, self.layout = bags, potential, Layout(bags)
        sizes = self.layout.sizes
        self.low, self.high = potential.ranges(sizes)
        self.factors = potential.factors(sizes)
        self.n_features = bags.n_features
        self.n_weights = self.n_features + 1 + 2 * potential.n_bins
        self._empty = np.nonzero(self.low > self.high)
        simple = (self.low <= 1) & ((self.high == 0) | (self.high == sizes))
        self._rank = Ranking if simple.all() else SortedRanking
        self.rare_directions: dict[Hashable, list[np.ndarray]] = {}  # by the bags' labels and costs

    def under(self, potential: Potential) -> "Network":
        """The same bags under another potential, with all that has been worked out about their features."""
        other = Network(self.bags, potential)
        vars(other).update({name: value for name, value in vars(self).items() if name not in vars(other)})
        other.rare_directions = self.rare_directions
        return other

    @cached_property
    def variances(self) -> np.ndarray:
        """Each feature's variance, from a sample of the instances; all 1 if none varies."""
        instances = self.bags.instances
        # Evenly spaced rows could all fall on the same pixel of equal-sized images.
        rows = np.random.default_rng(0).choice(len(instances), min(len(instances), _SAMPLE), replace=False)
        variances = instances[rows].var(axis=0, dtype=np.float64)
        return variances if variances.max() > 1e-200 else np.ones(self.n_features)

    @property
    def has_few_bags(self) -> bool:
        return not self.is_ample(len(self.bags))

    def is_ample(self, n_bags: int) -> bool:
        """Whether a model fits so many training bags hardly better than new ones."""
        return n_bags >= _BAGS_PER_WEIGHT * (self.n_features + 1)

    @cached_property
    def means(self) -> np.ndarray:
        """Each bag's mean instance."""
        return quick_means(self.bags)

    @cached_property
    def whitening(self) -> Whitening:
        return Whitening(self.bags.instances)

    def cardinality_weights(self, weights: np.ndarray) -> np.ndarray:
        return weights[self.n_features + 1 :].reshape(2, -1)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        instances = self.bags.instances
        weights = weights.astype(instances.dtype, copy=False)
        scores = instances @ weights[: self.n_features]
        scores += weights[self.n_features]
        return scores

    def infer(self, weights: np.ndarray, scores: np.ndarray | None = None) -> Inference:
        """`scores`, if given, saves the pass over the instances."""
        scores = self.scores(weights) if scores is None else scores
        ranking = self._rank(scores, self.layout)
        # The sum of the t highest scores is concave in t, so a range's best count is the nearest to its peak.
        counts = np.minimum(np.maximum(ranking.n_positive, self.low), self.high)
        totals = ranking.sums(counts)
        totals *= self.factors
        totals += self.cardinality_weights(weights)[:, :, None]
        if self.potential.n_bins == 1:
            return Inference(ranking, totals[:, 0], counts[:, 0], np.zeros((2, len(self.factors)), np.intp))
        totals[self._empty] = -np.inf
        best = totals.max(axis=1)
        bins = _first_true(totals == best[:, None])
        return Inference(ranking, best, np.take_along_axis(counts, bins[:, None], axis=1)[:, 0], bins)

    def joint_features(self, inference: Inference, bag_labels: np.ndarray) -> np.ndarray:
        """Per bag, (Σ hᵢxᵢ, t, one-hot range) of the best labelling given its label."""
        counts, instances = given(bag_labels, inference.counts), self.bags.instances
        rows = np.flatnonzero(inference.ranking.top(counts))
        members = csr_array(
            (np.ones(len(rows), instances.dtype), rows, np.append([0], np.cumsum(counts))),
            shape=(len(counts), len(instances)),
        )
        features = np.zeros((len(counts), self.n_weights))
        features[:, : self.n_features] = weighted_rows(members, instances)
        features[:, self.n_features] = counts
        features *= self.factors[:, None]
        bins = bag_labels * self.potential.n_bins + given(bag_labels, inference.bins)
        features[np.arange(len(counts)), self.n_features + 1 + bins] = 1
        return features

    def decision_gradient(self, inference: Inference, coefficients: np.ndarray) -> np.ndarray:
        """The gradient of Σ coefficient × decision: joint features summed without forming them."""
        scaled, gradient = coefficients * self.factors, np.empty(self.n_weights)
        gradient[: self.n_features] = self._differing_sum(inference, scaled)
        gradient[self.n_features] = scaled @ (inference.counts[1] - inference.counts[0])
        by_label, n_bins = self.cardinality_weights(gradient), self.potential.n_bins
        by_label[0] = -np.bincount(inference.bins[0], coefficients, n_bins)
        by_label[1] = np.bincount(inference.bins[1], coefficients, n_bins)
        return gradient

    def _differing_sum(self, inference: Inference, per_bag: np.ndarray) -> np.ndarray:
        """Σ per_bag × (Σ hᵢxᵢ of the positive labelling − that of the negative one)."""
        instances, ranking = self.bags.instances, inference.ranking
        few = min(len(instances) // 4, _MOST_GATHERED // self.n_features)
        # One labelling contains the other, so only the instances between the two counts are left.
        counts = inference.counts * (per_bag != 0)
        extra = counts[1] - counts[0]
        signed = (per_bag * np.sign(extra)).astype(instances.dtype)
        differs = ranking.top(counts[1])
        if counts[0].any():
            differs ^= ranking.top(counts[0])
        if np.count_nonzero(differs) < few:
            return signed.repeat(np.abs(extra)) @ instances.compress(differs, axis=0)
        per_instance = signed.repeat(self.layout.sizes)
        per_instance *= differs
        return per_instance @ instances
