"""MILES (Chen, Bi and Wang, 2006): bags as similarities to training instances, and an L1 classifier."""

from typing import Annotated

import numpy as np

from mimn_engine.base import estimator
from mimn_engine.classic.blocks import bag_blocks, map_rows, nearest_in_bags, reduce_bags
from mimn_engine.classic.instance_method import UnitScaleClassifier
from mimn_engine.classic.kernels import Gamma, Kernel, gaussian, similarities
from mimn_engine.classic.sampling import balanced_sample, sample_instances
from mimn_engine.classic.sparse_svm import fit_sparse_svm
from mimn_engine.classic.svm import LinearModel
from mimn_engine.classic.threshold import bag_maxima, best_threshold, instance_prediction
from mimn_engine.data.bags import Bags
from mimn_engine.parameters import Integer, Real
from mimn_engine.results import Prediction

Penalty = Annotated[
    float,
    Real(
        "Penalty", "The L1 penalty, as a share of the one that would keep no prototype.", 1e-4, 1,
        open_high=True, log=True, slider=(0.003, 0.9), grid=(0.01, 0.03, 0.1, 0.3),
    ),
]  # fmt: skip
Prototypes = Annotated[
    int,
    Integer(
        "Candidates", "The most training instances tried as prototypes, drawn evenly from classes and bags.",
        2, 100_000, advanced=True,
    ),
]  # fmt: skip


@estimator
class MILESClassifier(UnitScaleClassifier):
    """One feature per prototype, the bag's greatest similarity to it, and a sparse class-balanced SVM."""

    kernel: Kernel = "rbf"
    penalty: Penalty = 0.03
    gamma: Gamma = 1.0
    max_prototypes: Prototypes = 2000

    def _learn(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> None:
        rows = np.concatenate(
            [sample_instances(bags, np.flatnonzero(labels == k), self.max_prototypes, rng) for k in (0, 1)]
        )
        rows = rows[balanced_sample(bags.spread(labels)[rows], self.max_prototypes, rng)]
        candidates = bags.instances[rows]
        single = bags.with_instances(bags.instances.astype(np.float32, copy=False))
        model = fit_sparse_svm(self._describe(single, candidates.astype(np.float32)), labels, self.penalty)
        kept = np.flatnonzero(model.weights) if model.weights.any() else [0]
        self.prototypes_, self.model_ = candidates[kept], LinearModel(model.weights[kept], model.bias)
        self.instance_threshold_ = best_threshold(bag_maxima(bags, self._score(bags.instances)), labels)

    def _describe(self, bags: Bags, prototypes: np.ndarray) -> np.ndarray:
        """Bags × prototypes: the bag's greatest similarity to the prototype."""
        if self.kernel == "rbf":
            return gaussian(nearest_in_bags(bags, prototypes), self.gamma / bags.n_features)
        return np.concatenate(
            [
                reduce_bags(np.maximum, similarities(block.instances, prototypes, "linear", 0), block)
                for _, block in bag_blocks(bags, len(prototypes))
            ]
        )

    def _score(self, instances: np.ndarray) -> np.ndarray:
        """The decision on each instance as a bag of one."""
        return map_rows(
            lambda block: self.model_.decision(
                similarities(block, self.prototypes_, self.kernel, self.gamma)
            ),
            instances,
            len(self.prototypes_),
        )

    def _infer(self, embedded: Bags) -> Prediction:
        decision = self.model_.decision(self._describe(embedded, self.prototypes_))
        return instance_prediction(
            embedded, self._score(embedded.instances) - self.instance_threshold_, decision
        )
