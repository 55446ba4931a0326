"""Bag of words: histograms over clusters of instances."""

import warnings
from typing import Annotated, ClassVar

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from mimn_engine.base import estimator, learned
from mimn_engine.classic.instance_method import UnitScaleClassifier
from mimn_engine.data.bags import Bags
from mimn_engine.numerics.chunks import map_rows
from mimn_engine.numerics.class_weights import two_class_targets
from mimn_engine.numerics.linear import LinearModel, fit_linear_svm
from mimn_engine.numerics.sampling import sample_instances
from mimn_engine.numerics.threads import stoppable
from mimn_engine.parameters import Integer
from mimn_engine.progress import in_chunks, report
from mimn_engine.results import Prediction
from mimn_engine.settings import Cost

_LLOYD_STEPS = 20
_LLOYD_WORK = 1_000_000_000  # instances × features × words × steps between two chances to stop
_SEEDING_SAMPLE = 20  # instances per word

Words = Annotated[
    int,
    Integer(
        "Words", "Clusters of instances; never more than the training instances.", 2, 2000,
        slider=(2, 200), grid=(10, 30, 100, 300),
    ),
]  # fmt: skip
ClusteredInstances = Annotated[
    int,
    Integer("Sample", "The most instances that k-means sees, drawn evenly from the bags.", 2, advanced=True),
]


@estimator
class BagOfWordsClassifier(UnitScaleClassifier):
    """A linear SVM on the share of a bag's instances that is nearest to each k-means centre."""

    reads_in_chunks: ClassVar[bool] = True
    handles_label_sets: ClassVar[bool] = True

    n_words: Words = 50
    C: Cost = 1.0
    max_instances: ClusteredInstances = 10_000

    words_: np.ndarray = learned()
    model_: LinearModel | list[LinearModel] = learned()  # for label sets, one for each label

    def _learn(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> None:
        everything = np.arange(len(bags))
        rows = sample_instances(bags, everything, self.max_instances, rng)
        pool = rng.permutation(sample_instances(bags, everything, _SEEDING_SAMPLE * self.n_words, rng))
        first = _first_words(bags.instances[pool], min(self.n_words, len(rows)), rng)
        # Each bag counts once, or a few large bags would take all the words.
        owners = bags.spread(everything)[rows]
        self.words_ = _k_means(bags.instances[rows], 1 / np.bincount(owners)[owners], first)
        histograms = self._histograms(bags)
        models = [fit_linear_svm(histograms, own, self.C) for own in two_class_targets(labels)]
        self.model_ = models if labels.ndim == 2 else models[0]

    def _histograms(self, bags: Bags) -> np.ndarray:
        cells = _nearest(bags.instances, self.words_) + bags.spread(np.arange(len(bags)) * len(self.words_))
        counts = np.bincount(cells, minlength=len(bags) * len(self.words_)).reshape(len(bags), -1)
        # The root keeps a rare word from being drowned by the common ones.
        return np.sqrt(counts / bags.sizes[:, None])

    def _infer(self, embedded: Bags) -> Prediction:
        return self._infer_labels(embedded)[0]

    def _infer_labels(self, embedded: Bags) -> list[Prediction]:
        histograms, models = self._histograms(embedded), self.model_
        return [
            Prediction(each.decision(histograms))
            for each in (models if isinstance(models, list) else [models])
        ]


def _nearest(instances: np.ndarray, words: np.ndarray) -> np.ndarray:
    half_lengths = np.einsum("ij,ij->i", words, words) / 2
    return map_rows(lambda block: (block @ words.T - half_lengths).argmax(axis=1), instances, 4 * len(words))


def _first_words(pool: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++, written out because scikit-learn's cannot be stopped, and takes seconds for many words."""
    lengths = np.einsum("ij,ij->i", pool, pool)
    chosen, nearest = [0], np.full(len(pool), np.inf)
    while len(chosen) < count:
        report()
        nearest = np.minimum(nearest, lengths + lengths[chosen[-1]] - 2 * (pool @ pool[chosen[-1]]))
        chosen.append(int((nearest / rng.exponential(size=len(pool))).argmax()))
    return pool[chosen]


def _fit_on_one_thread(clusters: KMeans, sample: np.ndarray, weights: np.ndarray) -> KMeans:
    """On several its sums, and so its words, would differ from run to run."""
    with threadpool_limits(1, "openmp"):
        return clusters.fit(sample, sample_weight=weights)


def _k_means(sample: np.ndarray, weights: np.ndarray, words: np.ndarray) -> np.ndarray:
    """scikit-learn's k-means, a few steps at a time so that it can be stopped."""
    for steps in in_chunks(_LLOYD_STEPS, _LLOYD_WORK // (sample.size * len(words))):
        count = steps.stop - steps.start
        clusters = KMeans(len(words), init=words, n_init=1, max_iter=count, tol=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            words = stoppable(_fit_on_one_thread, clusters, sample, weights).cluster_centers_
        if clusters.n_iter_ < count:
            break
    # Copies of a word would share its instances by rounding error.
    return np.unique(words[np.unique(clusters.labels_)], axis=0)
