"""MI-SVM and mi-SVM (Andrews, Tsochantaridis and Hofmann, 2002)."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from mimn_engine.base import estimator
from mimn_engine.classic.blocks import map_rows
from mimn_engine.classic.instance_method import BestInstanceClassifier
from mimn_engine.classic.kernels import Gamma, InstanceKernel, Kernel
from mimn_engine.classic.lda import fit_lda
from mimn_engine.classic.sampling import balanced_sample, sample_instances, starting_points
from mimn_engine.classic.svm import LinearModel, fit_kernel_svm
from mimn_engine.classic.threshold import bag_maxima, best_instances, best_threshold
from mimn_engine.data.bags import Bags
from mimn_engine.dissimilarity.blocks import nearest_in_bags
from mimn_engine.dissimilarity.classifiers import Cost
from mimn_engine.evaluation.splits import stratified_folds
from mimn_engine.parameters import Integer
from mimn_engine.progress import report
from mimn_engine.storage import storable

_SLACK = 0.1  # a negative instance within this of the margin counts as lying on it
_FOLDS = 5

Rounds = Annotated[
    int,
    Integer(
        "Rounds", "The most times that instances are chosen and the SVM refitted.", 1, 1000, advanced=True
    ),
]
WorkingSet = Annotated[
    int,
    Integer(
        "Working set", "The most instances in one SVM. Larger data is represented by its witnesses, a sample "
        "and its hardest negative instances.", 8, 10_000, advanced=True,
    ),
]  # fmt: skip


@storable
@dataclass(frozen=True, eq=False)
class InstanceSVM:
    kernel: InstanceKernel
    support: np.ndarray  # with the linear kernel, one row that sums up all support vectors
    model: LinearModel
    objective: float

    @classmethod
    def fit(
        cls, instances: np.ndarray, labels: np.ndarray, kernel: InstanceKernel, C: float
    ) -> "InstanceSVM":
        gram = kernel(instances, instances)
        svm = fit_kernel_svm(gram, labels, C)
        support, weights = instances[svm.support], svm.coefficients
        objective = np.abs(weights).sum() - weights @ gram[np.ix_(svm.support, svm.support)] @ weights / 2
        if kernel.kind == "linear":
            support, weights = (weights @ support).astype(support.dtype)[None], np.ones(1)
        return cls(kernel, support, LinearModel(weights, svm.bias), float(objective))

    def decision(self, instances: np.ndarray) -> np.ndarray:
        return self.kernel.weighted_sums(instances, self.support, self.model)


@estimator
class AlternatingSVMClassifier(BestInstanceClassifier):
    """Alternates between a class-balanced SVM on labelled instances and labelling them by its scores."""

    kernel: Kernel = "rbf"
    C: Cost = 10.0
    gamma: Gamma = 1.0
    max_iter: Rounds = 10
    max_instances: WorkingSet = 1500

    labels_every_instance: ClassVar[bool]

    def _learn(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> None:
        positives, negatives = self._alternate(bags, labels, rng)
        scores = self._held_out_scores(bags, labels, positives, negatives, rng)
        self.threshold_ = best_threshold(scores, labels)

    def _alternate(
        self, bags: Bags, labels: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit `svm_`. Returns the rows that it saw as positive and as negative."""
        leading = balanced_sample(labels, self.max_instances // 2, rng)
        leading = leading[labels[leading] == 1]  # the positive bags that supply a witness
        sampled_negatives, unlabelled = (
            sample_instances(bags, np.flatnonzero(labels == k), self.max_instances // 4, rng) for k in (0, 1)
        )
        if not self.labels_every_instance:
            unlabelled = unlabelled[:0]
        all_negatives = bags.rows_of(np.flatnonzero(labels == 0))

        starts = [
            best_instances(bags, hint)[leading] for hint in _hints(bags, labels, sampled_negatives, rng)
        ]
        tried = [(self._train(bags, start, sampled_negatives), start) for start in starts]
        self.svm_, positives = min(tried, key=lambda pair: pair[0].objective)
        negatives, self.n_iter_ = sampled_negatives, 1
        self.stop_reason_ = "Reached the limit of rounds."
        while self.n_iter_ < self.max_iter:
            report(self.n_iter_ / self.max_iter, f"Round {self.n_iter_ + 1}")
            scores = self._score(bags.instances)
            relabelled = np.union1d(best_instances(bags, scores)[leading], unlabelled[scores[unlabelled] > 0])
            fixed = np.union1d(sampled_negatives, np.setdiff1d(unlabelled, relabelled))
            # Support vectors stay, or they would come back as the next round's errors.
            limits = np.where(np.isin(all_negatives, negatives), -1 - _SLACK, -1 + _SLACK)
            hard = np.setdiff1d(all_negatives[scores[all_negatives] > limits], fixed)
            hard = hard[np.argsort(-scores[hard])[: self.max_instances - len(relabelled) - len(fixed)]]
            wanted = np.union1d(fixed, hard)
            if np.array_equal(relabelled, positives) and np.isin(wanted, negatives).all():
                self.stop_reason_ = "The instance labels stopped changing."
                break
            positives, negatives = relabelled, wanted
            self.svm_ = self._train(bags, positives, negatives)
            self.n_iter_ += 1
        return positives, negatives

    def _train(self, bags: Bags, positives: np.ndarray, negatives: np.ndarray) -> InstanceSVM:
        return InstanceSVM.fit(
            bags.instances[np.concatenate([positives, negatives])],
            np.repeat([1, 0], [len(positives), len(negatives)]),
            InstanceKernel(self.kernel, self.gamma, self.n_varying_),
            self.C,
        )

    def _held_out_scores(
        self,
        bags: Bags,
        labels: np.ndarray,
        positives: np.ndarray,
        negatives: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Each bag's score from an SVM that has not seen it: an SVM puts its own instances on the margin."""
        scores = np.empty(len(labels))
        for seen, unseen in stratified_folds(labels, _FOLDS, self._groups, rng):
            if len(unseen):
                rest = [np.intersect1d(rows, bags.rows_of(seen)) for rows in (positives, negatives)]
                # A class of one bag cannot be held out.
                svm = self._train(bags, *rest) if all(map(len, rest)) else self.svm_
                held_out = bags[unseen]
                scores[unseen] = bag_maxima(held_out, svm.decision(held_out.instances))
        return scores

    def _score(self, instances: np.ndarray) -> np.ndarray:
        return self.svm_.decision(instances)


def _hints(
    bags: Bags, labels: np.ndarray, negatives: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """Instance scores from which to pick the first witnesses, since the alternation has many local optima.

    A witness may lie far from all negatives, near one telling point, or far along one direction.
    """

    def distances_to(points: np.ndarray) -> np.ndarray:
        as_one_bag = Bags.from_sizes(points, [len(points)])
        return map_rows(lambda block: nearest_in_bags(as_one_bag, block)[0], bags.instances)

    return [
        distances_to(bags.instances[negatives]),
        -distances_to(starting_points(bags, labels, 1, rng)[0]),
        fit_lda(bags.instances, bags.spread(labels)).decision(bags.instances),
    ]


@estimator
class WitnessSVMClassifier(AlternatingSVMClassifier):
    """MI-SVM: one witness from each positive bag against the instances of the negative bags."""

    labels_every_instance: ClassVar[bool] = False


@estimator
class InstanceSVMClassifier(AlternatingSVMClassifier):
    """mi-SVM: every instance of a positive bag gets a label, and at least one of them is positive."""

    labels_every_instance: ClassVar[bool] = True
