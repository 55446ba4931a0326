"""MICA (Mangasarian and Wild, 2008): a 1-norm SVM on a convex combination of each positive bag."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Annotated

import numpy as np

from mimn_engine.base import estimator
from mimn_engine.classic.instance_kernel import Gamma, InstanceKernel, Kernel
from mimn_engine.classic.instance_method import MOST_MARKED
from mimn_engine.classic.svm_rounds import InstanceSVM, Round, Rounds, SVMRoundsClassifier, WorkingSet
from mimn_engine.data.bags import Bags
from mimn_engine.numerics.chunks import reduce_bags
from mimn_engine.numerics.decisions import best_instances
from mimn_engine.numerics.linear import LinearModel
from mimn_engine.numerics.program import Program
from mimn_engine.numerics.sampling import balanced_sample, evenly, sample_instances
from mimn_engine.numerics.simplex import WarmSimplex
from mimn_engine.parameters import Integer
from mimn_engine.progress import report
from mimn_engine.results import Beliefs
from mimn_engine.settings import Cost

Prototypes = Annotated[
    int,
    Integer(
        "Prototypes", "The most training instances that the SVM may put weight on, drawn evenly from classes "
        "and bags.", 2, 2000, advanced=True,
    ),
]  # fmt: skip


@estimator
class MICAClassifier(SVMRoundsClassifier):
    """Alternates linear programs for a sparse SVM and for the mixture that stands for each positive bag."""

    kernel: Kernel = "rbf"
    C: Cost = 10.0
    gamma: Gamma = 1.0
    max_iter: Rounds = 10
    max_prototypes: Prototypes = 300
    max_instances: WorkingSet = 800

    def _rounds(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> Iterator[Round]:
        """The mixtures start even. Given the SVM, their program is solved by each bag's best instance."""
        classes, owners = [np.flatnonzero(labels == k) for k in (0, 1)], bags.spread(np.arange(len(bags)))
        drawn = [sample_instances(bags, each, self.max_prototypes // 2, rng) for each in classes]
        prototypes = bags.instances[np.concatenate(drawn)]
        kernel = InstanceKernel(self.kernel, self.gamma, self.n_varying_)
        describe, simplex = partial(kernel, others=prototypes), WarmSimplex()

        # The program has a row for each leading positive bag, and then one for each sampled negative.
        leading = balanced_sample(labels, self.max_instances // 2, rng)
        leading = leading[labels[leading] == 1]
        negatives = sample_instances(bags, classes[0], self.max_instances - len(leading), rng)
        means = reduce_bags(np.add, bags[leading], describe, len(prototypes)) / bags.sizes[leading, None]
        table = np.concatenate([means, describe(bags.instances[negatives])])
        origins = np.append(leading, owners[negatives])
        is_positive = labels[origins] == 1
        shares = 1 / np.bincount(origins)[origins]
        costs = self.C * len(bags) / 2 * shares / np.bincount(labels[origins], shares)[labels[origins]]

        def without(hidden: np.ndarray) -> InstanceSVM | None:
            kept = ~np.isin(origins, owners[hidden])
            if len(np.unique(is_positive[kept])) < 2:
                return None
            return InstanceSVM.of(
                kernel, prototypes, *one_norm_svm(table, is_positive, costs * kept, simplex)
            )

        rows = evenly(bags.rows_of(leading), MOST_MARKED).copy()
        beliefs, reason = Beliefs("share of the mixture", rows, 1 / bags.sizes[owners[rows]]), None
        for done in count(1):
            report((done - 1) / self.max_iter, f"Round {done}")
            svm = without(rows[:0])
            assert svm is not None
            scores = svm.decision(bags.instances)
            witnesses = best_instances(bags, scores)[leading]
            remark = f"Each positive bag stands as its {'mean' if done == 1 else 'best instance'}."
            if np.array_equal(witnesses, beliefs.rows):
                reason = "The mixtures stopped changing."
            if reason or done == self.max_iter:
                yield Round(svm, beliefs, remark, None, reason or "Reached the limit of rounds.", without)
                return
            yield Round(svm, beliefs, remark, scores)
            table[is_positive], beliefs = describe(bags.instances[witnesses]), Beliefs("witness", witnesses)


def one_norm_svm(
    table: np.ndarray, is_positive: np.ndarray, costs: np.ndarray, simplex: WarmSimplex
) -> tuple[LinearModel, float, bool]:
    """The (w, b) with the least ‖w‖₁ + Σ cost × hinge, that least value, and whether it was found."""
    height, width = table.shape
    rows = np.column_stack([table, np.ones(height)]) * np.where(is_positive, -costs, costs)[:, None]
    slopes, everything = np.append(np.ones(width), [0]), np.arange(height)
    found = simplex.solve(
        Program(rows, costs, everything, height, width, 0 * slopes, slopes, everything >= 0)
    )
    best = np.zeros(width + 1) if found is None else found
    objective = slopes @ np.abs(best) + np.maximum(rows @ best + costs, 0).sum()
    return LinearModel(best[:-1], float(best[-1])), objective, found is not None
