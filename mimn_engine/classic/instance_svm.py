"""MI-SVM and mi-SVM (Andrews, Tsochantaridis and Hofmann, 2002)."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, NamedTuple

import numpy as np

from mimn_engine.base import estimator, learned
from mimn_engine.classic.instance_kernel import Gamma, InstanceKernel, Kernel
from mimn_engine.classic.instance_method import BestInstanceClassifier, single_precision
from mimn_engine.classic.lda import fit_lda
from mimn_engine.classic.starting_points import starting_points
from mimn_engine.data.bags import Bags
from mimn_engine.data.splits import stratified_folds
from mimn_engine.numerics.chunks import map_rows
from mimn_engine.numerics.class_weights import balanced_weights
from mimn_engine.numerics.decisions import bag_maxima, best_instances, best_threshold
from mimn_engine.numerics.kernel_svm import fit_kernel_svm
from mimn_engine.numerics.linear import LinearModel
from mimn_engine.numerics.pairwise import nearest_in_bags
from mimn_engine.numerics.sampling import balanced_sample, sample_instances
from mimn_engine.parameters import Integer
from mimn_engine.progress import report
from mimn_engine.schema import saved
from mimn_engine.settings import Cost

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


@saved("instance-svm")
@dataclass(frozen=True, eq=False)
class InstanceSVM:
    kernel: InstanceKernel
    support: np.ndarray  # with the linear kernel, one row that sums up all support vectors
    model: LinearModel
    objective: float
    converged: bool

    def decision(self, instances: np.ndarray) -> np.ndarray:
        return self.kernel.weighted_sums(instances, self.support, self.model)


class Labelling(NamedTuple):
    """The rows that one SVM is trained on."""

    witnesses: np.ndarray
    other_positives: np.ndarray
    negatives: np.ndarray


@estimator
class AlternatingSVMClassifier(BestInstanceClassifier):
    """Alternates between an SVM on labelled instances and labelling them by its scores."""

    kernel: Kernel = "rbf"
    C: Cost = 10.0
    gamma: Gamma = 1.0
    max_iter: Rounds = 10
    max_instances: WorkingSet = 1500

    svm_: InstanceSVM = learned()

    labels_every_instance: ClassVar[bool]

    def _learn(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> None:
        bags = single_precision(bags)
        labelling = self._alternate(bags, labels, rng)
        self.threshold_ = best_threshold(self._held_out_scores(bags, labels, labelling, rng), labels)

    def _score(self, instances: np.ndarray) -> np.ndarray:
        return self.svm_.decision(instances)

    def _alternate(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> Labelling:
        """Fit `svm_`, and return what it was trained on."""
        leading = balanced_sample(labels, self.max_instances // 2, rng)
        leading = leading[labels[leading] == 1]  # the positive bags that supply a witness
        sampled_negatives, unlabelled = (
            sample_instances(bags, np.flatnonzero(labels == k), self.max_instances // 4, rng) for k in (0, 1)
        )
        if not self.labels_every_instance:
            unlabelled = unlabelled[:0]
        all_negatives = bags.rows_of(np.flatnonzero(labels == 0))
        starts = [
            Labelling(best_instances(bags, hint)[leading], unlabelled[:0], sampled_negatives)
            for hint in _hints(bags, labels, sampled_negatives, rng)
        ]
        tried = [(self._train(bags, start), start) for start in starts]
        self.svm_, now = min(tried, key=lambda pair: pair[0].objective)
        self.n_iter_, self.stop_reason_ = 1, "Reached the limit of rounds."
        while self.n_iter_ < self.max_iter:
            report(self.n_iter_ / self.max_iter, f"Round {self.n_iter_ + 1}")
            scores = self._score(bags.instances)
            witnesses = best_instances(bags, scores)[leading]
            others = np.setdiff1d(unlabelled, witnesses)
            room = self.max_instances - len(witnesses) - len(others) - len(sampled_negatives)
            hard = _hardest(all_negatives, sampled_negatives, now.negatives, scores)[:room]
            negatives = np.concatenate([sampled_negatives, hard, others[scores[others] <= 0]])
            new = Labelling(witnesses, others[scores[others] > 0], negatives)
            if all(np.isin(rows, old).all() for rows, old in zip(new, now, strict=True)):
                self.stop_reason_ = "The instance labels stopped changing."
                break
            self.svm_, now, self.n_iter_ = self._train(bags, new), new, self.n_iter_ + 1
        if not self.svm_.converged:
            self.stop_reason_ = "The SVM did not converge. Lower C."
        return now

    def _train(self, bags: Bags, labelling: Labelling) -> InstanceSVM:
        instances = bags.instances[np.concatenate(labelling)]
        is_witness, labels = np.repeat([[1, 0, 0], [1, 1, 0]], list(map(len, labelling)), axis=1)
        kernel = InstanceKernel(self.kernel, self.gamma, self.n_varying_)
        gram = kernel(instances, instances)
        # The witnesses weigh as much as all the rest. Were an instance to gain weight by turning positive,
        # the positive class would creep into the background round by round.
        svm = fit_kernel_svm(gram, labels, self.C, balanced_weights(is_witness))
        support, weights = instances[svm.support], svm.coefficients
        objective = np.abs(weights).sum() - weights @ gram[np.ix_(svm.support, svm.support)] @ weights / 2
        if self.kernel == "linear":
            support, weights = (weights @ support).astype(support.dtype)[None], np.ones(1)
        return InstanceSVM(kernel, support, LinearModel(weights, svm.bias), float(objective), svm.converged)

    def _held_out_scores(
        self, bags: Bags, labels: np.ndarray, labelling: Labelling, rng: np.random.Generator
    ) -> np.ndarray:
        """Each bag's score from an SVM that has not seen it: an SVM puts its own instances on the margin."""
        scores = np.empty(len(labels))
        for _, unseen in stratified_folds(labels, _FOLDS, self._groups, rng):
            if len(unseen):
                held_out, hidden = bags[unseen], bags.rows_of(unseen)
                rest = Labelling(*(np.setdiff1d(rows, hidden) for rows in labelling))
                # A class of one bag cannot be held out.
                svm = self._train(bags, rest) if len(rest.witnesses) and len(rest.negatives) else self.svm_
                scores[unseen] = bag_maxima(held_out, svm.decision(held_out.instances))
        return scores


def _hardest(rows: np.ndarray, skipped: np.ndarray, in_use: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The negative rows inside the margin, highest score first. Rows in use stay while they lie on it."""
    limits = np.where(np.isin(rows, in_use), -1 - _SLACK, -1 + _SLACK)
    hard = np.setdiff1d(rows[scores[rows] > limits], skipped)
    return hard[np.argsort(-scores[hard], kind="stable")]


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
