"""What the methods share that refit an SVM on instances, round after round."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mimn_engine.base import learned
from mimn_engine.classic.instance_kernel import InstanceKernel
from mimn_engine.classic.instance_method import BestInstanceClassifier
from mimn_engine.data.bags import Bags
from mimn_engine.data.splits import stratified_folds
from mimn_engine.numerics.decisions import bag_maxima, best_threshold
from mimn_engine.numerics.linear import LinearModel
from mimn_engine.parameters import Integer
from mimn_engine.results import Beliefs, Snapshot
from mimn_engine.schema import saved

_FOLDS = 5
_SNAPSHOT_BYTES = 32e6  # of support vectors. Where they are large, only some of the rounds are shown.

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

    @classmethod
    def of(
        cls,
        kernel: InstanceKernel,
        support: np.ndarray,
        model: LinearModel,
        objective: float,
        converged: bool = True,
    ) -> "InstanceSVM":
        """From a model with a weight for each of these points, of which many may be 0."""
        used = np.flatnonzero(model.weights) if model.weights.any() else np.arange(1)
        support, model = support[used], LinearModel(model.weights[used], model.bias)
        if kernel.kind == "linear":
            support, model = (
                (model.weights @ support).astype(support.dtype)[None],
                LinearModel(np.ones(1), model.bias),
            )
        return cls(kernel, support, model, float(objective), converged)

    def decision(self, instances: np.ndarray) -> np.ndarray:
        return self.kernel.weighted_sums(instances, self.support, self.model)


# The SVM without some rows, or None if that leaves it one class.
Trainer = Callable[[np.ndarray], InstanceSVM | None]


@dataclass(frozen=True, eq=False)
class Round:
    svm: InstanceSVM
    beliefs: Beliefs  # that it was trained on
    remark: str
    scores: np.ndarray | None = None  # of all instances; the last round needs none, but has the next two
    stop_reason: str | None = None
    without: Trainer | None = None


class SVMRoundsClassifier(BestInstanceClassifier):
    weights_: tuple[InstanceSVM, float, Beliefs | None, str] = learned()

    @property
    def svm_(self) -> InstanceSVM:
        return self.weights_[0]

    def _rounds(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> Iterator[Round]:
        raise NotImplementedError

    def _score(self, instances: np.ndarray) -> np.ndarray:
        return self.svm_.decision(instances)

    def _learn_steps(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> Iterator[Snapshot]:
        bags, spent, before = bags.in_single_precision(), 0, None
        for done, now in enumerate(self._rounds(bags, labels, rng)):
            rows, is_sure = now.beliefs.rows, now.beliefs.strengths is None
            changes = None if before is None or not is_sure else len(np.setxor1d(rows, before))
            before, reason = rows, now.stop_reason
            if now.scores is None:
                maxima = self._held_out_scores(bags, labels, now, rng)
                reason = reason if now.svm.converged else "The SVM did not converge. Lower C."
            elif spent < _SNAPSHOT_BYTES * (done + 1) / (done + 10):
                maxima, spent = bag_maxima(bags, now.scores), spent + now.svm.support.nbytes
            else:
                continue
            weights = now.svm, best_threshold(maxima, labels), now.beliefs, now.remark
            yield Snapshot(done, weights, now.svm.objective, label_changes=changes, stop_reason=reason)

    def _held_out_scores(
        self, bags: Bags, labels: np.ndarray, last: Round, rng: np.random.Generator
    ) -> np.ndarray:
        """Each bag's score from an SVM that has not seen it: an SVM puts its own instances on the margin."""
        assert last.without is not None
        scores = np.empty(len(labels))
        for _, unseen in stratified_folds(labels, _FOLDS, self._groups, rng):
            if len(unseen):
                held_out, svm = bags[unseen], last.without(bags.rows_of(unseen)) or last.svm
                scores[unseen] = bag_maxima(held_out, svm.decision(held_out.instances))
        return scores
