"""MILES (Chen, Bi and Wang, 2006): bags as similarities to training instances, and an L1 classifier."""

from typing import Annotated

import numpy as np

from mimn_engine.base import estimator, learned
from mimn_engine.classic.instance_kernel import Gamma, InstanceKernel, Kernel
from mimn_engine.classic.instance_method import UnitScaleClassifier
from mimn_engine.classic.sparse_svm import fit_sparse_svm
from mimn_engine.data.bags import Bags
from mimn_engine.numerics.chunks import bag_batches
from mimn_engine.numerics.decisions import bag_maxima, best_threshold, instance_prediction
from mimn_engine.numerics.linear import LinearModel
from mimn_engine.numerics.sampling import balanced_sample, sample_instances
from mimn_engine.parameters import Integer, Real
from mimn_engine.results import Prediction

_BAGS_AT_ONCE = 5000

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
TrainingBags = Annotated[
    int, Integer("Bags", "The most training bags used; the larger class is thinned first.", 2, advanced=True)
]


@estimator
class MILESClassifier(UnitScaleClassifier):
    """One feature per prototype, the bag's greatest similarity to it, and a sparse class-balanced SVM."""

    kernel: Kernel = "rbf"
    penalty: Penalty = 0.03
    gamma: Gamma = 0.5
    max_prototypes: Prototypes = 2000
    max_bags: TrainingBags = 10_000

    kernel_: InstanceKernel = learned()
    prototypes_: np.ndarray = learned()
    model_: LinearModel = learned()
    instance_threshold_: float = learned()

    def _seeks_nearness(self) -> bool:
        return self.kernel == "rbf"

    def _learn(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> None:
        rows = np.concatenate(
            [sample_instances(bags, np.flatnonzero(labels == k), self.max_prototypes, rng) for k in (0, 1)]
        )
        rows = rows[balanced_sample(bags.spread(labels)[rows], self.max_prototypes, rng)]
        self.kernel_ = InstanceKernel(self.kernel, self.gamma, self.n_varying_)
        compact, chosen = bags.in_single_precision(), balanced_sample(labels, self.max_bags, rng)
        described = compact if len(chosen) == len(bags) else compact[chosen]
        features = self.kernel_.greatest_in_bags(described, compact.instances[rows])
        model = fit_sparse_svm(features, labels[chosen], self.penalty)
        kept = np.flatnonzero(model.weights) if model.weights.any() else np.arange(1)
        self.prototypes_, self.model_ = (
            bags.instances[rows[kept]],
            LinearModel(model.weights[kept], model.bias),
        )
        self.instance_threshold_ = best_threshold(bag_maxima(bags, self._score(bags.instances)), labels)

    def _score(self, instances: np.ndarray) -> np.ndarray:
        """The decision on each instance as a bag of one."""
        return self.kernel_.weighted_sums(instances, self.prototypes_, self.model_)

    def _infer(self, embedded: Bags) -> Prediction:
        batches = bag_batches(embedded, _BAGS_AT_ONCE)
        tables = (self.kernel_.greatest_in_bags(batch, self.prototypes_) for batch in batches)
        decision = np.concatenate([self.model_.decision(table) for table in tables])
        return instance_prediction(
            embedded, self._score(embedded.instances) - self.instance_threshold_, decision
        )
