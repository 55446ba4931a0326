"""Bag of words: histograms over clusters of instances."""

from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from mimn_engine.base import estimator
from mimn_engine.classic.blocks import map_rows
from mimn_engine.classic.instance_method import UnitScaleClassifier
from mimn_engine.classic.sampling import sample_instances
from mimn_engine.classic.svm import fit_linear_svm
from mimn_engine.data.bags import Bags
from mimn_engine.dissimilarity.classifiers import Cost
from mimn_engine.parameters import Integer
from mimn_engine.progress import report
from mimn_engine.results import Prediction

_LLOYD_STEPS = 20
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

    n_words: Words = 50
    C: Cost = 1.0
    max_instances: ClusteredInstances = 10_000

    def _learn(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> None:
        everything = np.arange(len(bags))
        rows = sample_instances(bags, everything, self.max_instances, rng)
        pool = rng.permutation(sample_instances(bags, everything, _SEEDING_SAMPLE * self.n_words, rng))
        first = _first_words(bags.instances[pool], min(self.n_words, len(rows)), rng)
        # Each bag counts once, or a few large bags would take all the words.
        owners = bags.spread(everything)[rows]
        self.words_ = _k_means(bags.instances[rows], 1 / np.bincount(owners)[owners], first)
        self.model_ = fit_linear_svm(self._histograms(bags), labels, self.C)

    def _histograms(self, bags: Bags) -> np.ndarray:
        cells = _nearest(bags.instances, self.words_) + bags.spread(np.arange(len(bags)) * len(self.words_))
        counts = np.bincount(cells, minlength=len(bags) * len(self.words_)).reshape(len(bags), -1)
        # The root keeps a rare word from being drowned by the common ones.
        return np.sqrt(counts / bags.sizes[:, None])

    def _infer(self, embedded: Bags) -> Prediction:
        return Prediction(self.model_.decision(self._histograms(embedded)))


def _nearest(instances: np.ndarray, words: np.ndarray) -> np.ndarray:
    half_lengths = np.einsum("ij,ij->i", words, words) / 2
    return map_rows(lambda block: (block @ words.T - half_lengths).argmax(axis=1), instances, 4 * len(words))


def _first_words(pool: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++: each word is drawn with a chance that grows with its distance from the earlier ones."""
    lengths = np.einsum("ij,ij->i", pool, pool)
    chosen, nearest = [0], np.full(len(pool), np.inf)
    while len(chosen) < count:
        report()
        nearest = np.minimum(nearest, lengths + lengths[chosen[-1]] - 2 * (pool @ pool[chosen[-1]]))
        chosen.append(int((nearest / rng.exponential(size=len(pool))).argmax()))
    return pool[chosen]


def _k_means(sample: np.ndarray, weights: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Written out because scikit-learn's k-means cannot be stopped between its steps."""
    weights, rows = weights.astype(sample.dtype), np.arange(len(sample) + 1)
    for _ in range(_LLOYD_STEPS):
        nearest = _nearest(sample, words)
        sums = csr_array((weights, nearest, rows), shape=(len(sample), len(words))).T @ sample
        sizes = np.bincount(nearest, weights, len(words))[:, None]
        previous, words = words, np.divide(sums, sizes, out=words.copy(), where=sizes > 0)
        if np.array_equal(words, previous):
            break
    # Copies of a word would share its instances by rounding error.
    return np.unique(words[sizes[:, 0] > 0], axis=0)
