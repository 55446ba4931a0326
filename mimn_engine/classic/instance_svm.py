"""MI-SVM and mi-SVM (Andrews, Tsochantaridis and Hofmann, 2002)."""

from typing import Annotated

import numpy as np

from mimn_engine.base import estimator
from mimn_engine.classic.blocks import map_rows
from mimn_engine.classic.instance_method import BestInstanceClassifier
from mimn_engine.classic.kernels import Cost, Gamma, Kernel, similarities
from mimn_engine.classic.sampling import balanced_sample, sample_instances
from mimn_engine.classic.summaries import bag_means
from mimn_engine.classic.svm import LinearModel, fit_kernel_svm
from mimn_engine.classic.threshold import best_instances
from mimn_engine.data.bags import Bags
from mimn_engine.parameters import Integer
from mimn_engine.progress import report

Rounds = Annotated[
    int,
    Integer(
        "Rounds", "The most times that instances are chosen and the SVM refitted.", 1, 1000, advanced=True
    ),
]
WorkingSet = Annotated[
    int,
    Integer(
        "Working set", "The most instances in one SVM: each bag's best, then the hardest or a sample.",
        8, 10_000, advanced=True,
    ),
]  # fmt: skip


@estimator
class AlternatingSVMClassifier(BestInstanceClassifier):
    """Alternates between an SVM on labelled instances and choosing those instances by their scores."""

    kernel: Kernel = "rbf"
    C: Cost = 10.0
    gamma: Gamma = 1.0
    max_iter: Rounds = 10
    max_instances: WorkingSet = 1500

    def _train(self, instances: np.ndarray, labels: np.ndarray) -> None:
        gram = similarities(instances, instances, self.kernel, self.gamma)
        svm = fit_kernel_svm(gram, labels, self.C)
        self.support_: np.ndarray | None = instances[svm.support]
        self.model_ = LinearModel(svm.coefficients, svm.bias)
        if self.kernel == "linear":
            weights = svm.coefficients @ instances[svm.support] / instances.shape[1]
            self.support_, self.model_ = None, LinearModel(weights, svm.bias)

    def _score(self, instances: np.ndarray) -> np.ndarray:
        support = self.support_
        if support is None:
            return self.model_.decision(instances)
        return map_rows(
            lambda block: self.model_.decision(similarities(block, support, self.kernel, self.gamma)),
            instances,
            len(support),
        )

    def _learn_scores(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> None:
        half = self.max_instances // 2
        leading = balanced_sample(labels, half, rng)
        sample = np.concatenate(
            [sample_instances(bags, np.flatnonzero(labels == k), half // 2, rng) for k in (0, 1)]
        )
        inherited = bags.spread(labels)
        self._start(bags, labels, sample, leading)
        rows, chosen, seen = sample[inherited[sample] == 0], None, set()
        for self.n_iter_ in range(1, self.max_iter + 1):
            report(self.n_iter_ / (self.max_iter + 1), f"Round {self.n_iter_}")
            scores = self._score(bags.instances)
            witnesses = best_instances(bags, scores)[leading[labels[leading] == 1]]
            positives, others = self._label(scores, witnesses, sample[inherited[sample] == 1])
            negatives = np.flatnonzero(inherited == 0)
            room = self.max_instances - len(positives) - len(others)
            if len(negatives) > room:
                kept = rows if chosen is None else chosen
                priority = scores.copy()
                priority[kept[scores[kept] > -1.1]] += 1e3
                priority[sample[inherited[sample] == 0]] += 1e4
                negatives = np.sort(negatives[np.argpartition(-priority[negatives], room - 1)[:room]])
            chosen = negatives
            key = positives.tobytes()
            missed = np.setdiff1d(negatives[scores[negatives] > -0.9], rows)
            if key in seen and not len(missed):
                break
            seen.add(key)
            rows = np.concatenate([positives, others, negatives])
            self._train(bags.instances[rows], (np.arange(len(rows)) < len(positives)).astype(np.int64))


@estimator
class WitnessSVMClassifier(AlternatingSVMClassifier):
    """MI-SVM: one witness from each positive bag against the instances of the negative bags."""

    def _start(self, bags, labels, sample, leading):
        means = bag_means(bags)[leading[labels[leading] == 1]]
        negatives = bags.instances[sample[bags.spread(labels)[sample] == 0]]
        self._train(np.vstack([means, negatives]), np.repeat([1, 0], [len(means), len(negatives)]))

    def _label(self, scores, witnesses, sample):
        return witnesses, sample[:0]


@estimator
class InstanceSVMClassifier(AlternatingSVMClassifier):
    """mi-SVM: every instance of a positive bag gets a label, and at least one of them is positive."""

    def _start(self, bags, labels, sample, leading):
        self._train(bags.instances[sample], bags.spread(labels)[sample])

    def _label(self, scores, witnesses, sample):
        positives = np.union1d(witnesses, sample[scores[sample] > 0])
        return positives, np.setdiff1d(sample, positives)
