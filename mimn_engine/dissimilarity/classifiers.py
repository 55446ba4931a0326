"""Classifiers on bag dissimilarities: directly, or on the vector of dissimilarities to the training bags."""

from typing import Annotated, ClassVar

import numpy as np
from scipy.special import logsumexp

from mimn_engine.base import BagClassifier, estimator, learned
from mimn_engine.data.bags import Bags
from mimn_engine.dissimilarity.distances import distances_under, estimated_seconds
from mimn_engine.dissimilarity.mahalanobis import RIDGES, Ridges
from mimn_engine.dissimilarity.metrics import METRIC
from mimn_engine.numerics.decisions import best_threshold, prediction_from
from mimn_engine.numerics.durations import in_batches, outline
from mimn_engine.numerics.kernel_svm import fit_svm_per_class
from mimn_engine.numerics.linear import LinearModel
from mimn_engine.numerics.pairwise import check_pair_count, squared_distances
from mimn_engine.numerics.sampling import evenly
from mimn_engine.numerics.threads import stoppable
from mimn_engine.parameters import Integer, Real
from mimn_engine.progress import report
from mimn_engine.results import Prediction
from mimn_engine.schema import saved
from mimn_engine.settings import Cost

Metric = Annotated[str, METRIC]
Neighbours = Annotated[
    int,
    Integer(
        "Neighbours", "How many of the nearest training bags vote, or all if there are fewer.",
        1, 10_000, grid=(1, 3, 5, 9, 15, 25), slider=(1, 25),
    ),
]  # fmt: skip
Prototypes = Annotated[
    int,
    Integer(
        "Prototypes", "Distances to at most this many training bags, drawn at random, describe a bag.",
        1, 20_000, advanced=True,
    ),
]  # fmt: skip
Width = Annotated[
    float,
    Real(
        "Width", "The window's width, as a multiple of the one that fits the training bags best.",
        0.001, 1000, log=True, grid=(0.5, 1.0, 2.0, 4.0, 8.0), slider=(0.25, 16),
    ),
]  # fmt: skip

_VOTE_SECONDS, _PRODUCT_SECONDS = 3e-8, 4e-11  # for a pair of bags, and for a pair and a prototype
_LEFT_OUT_BAGS = 2001
_TIE_WEIGHT = 0.01  # of one neighbour's vote


@saved("distance-classifier", version=2)
@estimator
class _DistanceClassifier(BagClassifier):
    """Keeps training bags as prototypes, and scores each class from the distances to them."""

    handles_many_classes: ClassVar[bool] = True
    handles_label_sets: ClassVar[bool] = True

    metric: Metric = "meanmin"

    prototypes_: Bags = learned()
    labels_: np.ndarray = learned()
    ridges_: Ridges = learned()
    tie_weight_: float = learned()

    def _gaps(self, distances: np.ndarray) -> np.ndarray:
        """What `_class_scores` goes by, from the distances to the prototypes. All labels share it."""
        return distances

    def _class_scores(self, gaps: np.ndarray, labels: np.ndarray, column: int) -> np.ndarray:
        """Bags × classes. `labels` are the training bags'; of label sets, those in this column."""
        raise NotImplementedError

    @property
    def _label_columns(self) -> np.ndarray:
        return np.atleast_2d(self.labels_.T)

    def _keep(self, prototypes: Bags, labels: np.ndarray) -> None:
        # A copy, because unscaled bags are the caller's own array.
        self.prototypes_, self.labels_ = prototypes[:], labels
        self.ridges_, self.tie_weight_ = RIDGES, _TIE_WEIGHT

    def _distances(self, bags: Bags, others: Bags | None) -> np.ndarray:
        return distances_under(bags, others, self.metric, self.ridges_)

    def _infer(self, embedded: Bags) -> Prediction:
        return self._infer_labels(embedded)[0]

    def _infer_labels(self, embedded: Bags) -> list[Prediction]:
        def scores(bags: Bags) -> np.ndarray:
            gaps = stoppable(self._gaps, self._distances(bags, self.prototypes_))
            each = [stoppable(self._class_scores, gaps, own, k) for k, own in enumerate(self._label_columns)]
            return np.stack(each, axis=1)

        found = in_batches(scores, embedded, len(self.labels_), self.seconds_to_predict(embedded))
        return list(map(prediction_from, found.swapaxes(0, 1)))


@estimator
class NearestBagsClassifier(_DistanceClassifier):
    """k-NND: a class-balanced vote among the training bags at the smallest dissimilarity."""

    n_neighbors: Neighbours = 5

    def _fit(self, bags: Bags, labels: np.ndarray) -> None:
        self._keep(bags, labels)

    def seconds_to_predict(self, bags: Bags, training: Bags | None = None) -> float:
        others = training or self.prototypes_
        return estimated_seconds(bags, others, self.metric) + _VOTE_SECONDS * len(bags) * len(others)

    def _class_scores(self, gaps: np.ndarray, labels: np.ndarray, column: int) -> np.ndarray:
        return neighbour_votes(gaps, labels, self.n_neighbors, self.tie_weight_)


@estimator
class _SpaceClassifier(_DistanceClassifier):
    """Describes a bag by its distances to the prototypes: a point in the dissimilarity space."""

    max_prototypes: Prototypes = 2000

    _keeps_vectors: ClassVar[bool] = True  # of the training bags, with which every new bag's is compared

    def seconds_to_fit(self, bags: Bags) -> float:
        check_pair_count(len(bags), len(bags))
        if len(bags) <= self.max_prototypes:
            return estimated_seconds(bags, None, self.metric)
        return estimated_seconds(bags, self._like_prototypes(bags), self.metric)

    def seconds_to_predict(self, bags: Bags, training: Bags | None = None) -> float:
        prototypes = self._like_prototypes(training) if training else self.prototypes_
        pairs = len(bags) * len(training or self.labels_) * self._keeps_vectors
        in_space = pairs * (_VOTE_SECONDS + _PRODUCT_SECONDS * len(prototypes))
        return estimated_seconds(bags, prototypes, self.metric) + in_space

    def _like_prototypes(self, bags: Bags) -> Bags:
        return outline(bags, np.random.default_rng(0).permutation(len(bags))[: self.max_prototypes])

    def _training_vectors(self, bags: Bags, labels: np.ndarray) -> np.ndarray:
        if len(bags) <= self.max_prototypes:
            self._keep(bags, labels)
            return self._distances(bags, None)
        chosen = np.random.default_rng(self.random_state).permutation(len(bags))[: self.max_prototypes]
        self._keep(bags[chosen], labels)
        return self._distances(bags, self.prototypes_)


@estimator
class DissimilarityKNNClassifier(_SpaceClassifier):
    """A class-balanced vote among the nearest training bags in the dissimilarity space."""

    n_neighbors: Neighbours = 5

    vectors_: np.ndarray = learned()

    def _fit(self, bags: Bags, labels: np.ndarray) -> None:
        self.vectors_ = self._training_vectors(bags, labels)

    def _gaps(self, distances: np.ndarray) -> np.ndarray:
        return squared_distances(distances, self.vectors_)

    def _class_scores(self, gaps: np.ndarray, labels: np.ndarray, column: int) -> np.ndarray:
        return neighbour_votes(gaps, labels, self.n_neighbors, self.tie_weight_)


@estimator
class DissimilarityParzenClassifier(_SpaceClassifier):
    """Compares the classes' Gaussian kernel densities in the dissimilarity space."""

    width: Width = 1.0

    vectors_: np.ndarray = learned()
    variance_: float = learned()
    threshold_: float | list[float] = learned()  # for label sets, one for each label

    def _fit(self, bags: Bags, labels: np.ndarray) -> None:
        self.vectors_ = self._training_vectors(bags, labels)
        sample = evenly(np.argsort(self._label_columns[0], kind="stable"), _LEFT_OUT_BAGS)
        gaps = squared_distances(self.vectors_[sample], self.vectors_)
        self.variance_ = self.width**2 * _likeliest_variance(gaps, self.vectors_.shape[1])
        gaps[np.arange(len(sample)), sample] = np.inf
        cuts = [self._fair_cut(gaps, own, own[sample]) for own in self._label_columns]
        self.threshold_ = cuts if labels.ndim == 2 else cuts[0]

    def _fair_cut(self, gaps: np.ndarray, labels: np.ndarray, left_out_labels: np.ndarray) -> float:
        """From bags left out one at a time, where two classes are uneven.

        In so many dimensions a density is its nearest bag's, which equal priors cannot make up for: the
        larger class has more chances to be near.
        """
        counts = np.bincount(left_out_labels, minlength=2)
        if labels.max() > 1 or counts.min() < 2 or counts.max() < 2 * counts.min():
            return 0.0
        return best_threshold(stoppable(self._log_densities, gaps, labels) @ [-1, 1], left_out_labels)

    def _gaps(self, distances: np.ndarray) -> np.ndarray:
        return squared_distances(distances, self.vectors_)

    def _class_scores(self, gaps: np.ndarray, labels: np.ndarray, column: int) -> np.ndarray:
        scores = self._log_densities(gaps, labels)
        scores[:, 0] += np.atleast_1d(self.threshold_)[column]
        return scores

    def _log_densities(self, gaps: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Logarithms, because the densities underflow in a space with one dimension per bag."""
        return np.column_stack(
            [
                logsumexp(gaps[:, labels == k] / (-2 * self.variance_), axis=1) - np.log(count)
                for k, count in enumerate(np.bincount(labels))
            ]
        )


@estimator
class DissimilaritySVMClassifier(_SpaceClassifier):
    """A class-balanced linear SVM in the dissimilarity space, whose axes are standardised."""

    C: Cost = 10.0

    models_: list[LinearModel] = learned()

    _keeps_vectors: ClassVar[bool] = False

    def _fit(self, bags: Bags, labels: np.ndarray) -> None:
        vectors = self._training_vectors(bags, labels)
        centre, spread = vectors.mean(axis=0), stoppable(np.std, vectors, 0)
        factor = np.divide(
            len(centre) ** -0.5, spread, out=np.zeros_like(spread), where=spread > 1e-12 * centre
        )
        report()
        vectors -= centre
        vectors *= factor
        coefficients, biases = fit_svm_per_class(stoppable(np.matmul, vectors, vectors.T), labels, self.C)
        weights = coefficients.T @ vectors * factor
        self.models_ = [LinearModel(w, float(b - w @ centre)) for w, b in zip(weights, biases, strict=True)]

    def _class_scores(self, gaps: np.ndarray, labels: np.ndarray, column: int) -> np.ndarray:
        models = self.models_ if self.labels_.ndim == 1 else [self.models_[column]]
        return np.column_stack([model.decision(gaps) for model in models])


def neighbour_votes(
    distances: np.ndarray, labels: np.ndarray, n_neighbors: int, tie_weight: float
) -> np.ndarray:
    """bags × classes: each class's share of the vote, in which every class has the same total weight.

    Bags tied at the last place share it. A small term, from each class's nearest bag, orders equal votes.
    """
    k, counts = min(n_neighbors, len(labels)), np.bincount(labels)
    last = np.partition(distances, k - 1, axis=1)[:, k - 1, None]
    inside, outside = distances < last * (1 - 1e-9), distances > last * (1 + 1e-9)
    tied = ~(inside | outside)
    share = (k - inside.sum(axis=1)) / tied.sum(axis=1)
    votes, nearest = np.empty((2, len(distances), len(counts)))
    for c, count in enumerate(counts):
        own = labels == c
        votes[:, c] = (inside[:, own].sum(axis=1) + share * tied[:, own].sum(axis=1)) / count
        nearest[:, c] = distances[:, own].min(axis=1)
    remoteness = nearest / np.maximum(nearest.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return votes / votes.sum(axis=1, keepdims=True) - tie_weight / k * remoteness


def _likeliest_variance(gaps: np.ndarray, n_dimensions: int) -> float:
    """The kernel variance with the greatest leave-one-out likelihood, by its fixed-point iteration."""
    gaps = evenly(gaps, 300)
    # Copies of a bag are left out with it, or the likelihood would grow without limit as the width shrinks.
    distinct = gaps > 1e-18 * gaps.max()
    if not distinct.any(axis=1).all():
        return 1.0
    nearest = np.where(distinct, gaps, np.inf).min(axis=1, keepdims=True)
    excess, variance = np.maximum(gaps - nearest, 0), nearest.mean() / n_dimensions
    for _ in range(20):
        report()
        weights = np.exp(np.maximum(excess / (-2 * variance), -50)) * distinct
        before, variance = (
            variance,
            np.mean(np.vecdot(weights, gaps) / weights.sum(axis=1)) / n_dimensions,
        )
        if variance < 1.001 * before:
            break
    return float(variance)
