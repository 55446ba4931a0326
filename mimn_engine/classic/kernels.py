"""Similarities between instances, and the settings that the SVM-like methods share."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from mimn_engine.classic.blocks import map_rows, reduce_bags
from mimn_engine.classic.svm import LinearModel
from mimn_engine.data.bags import Bags
from mimn_engine.dissimilarity.blocks import nearest_in_bags, singletons, squared_distances
from mimn_engine.dissimilarity.kernels import kernel_sums
from mimn_engine.parameters import Choice, Real
from mimn_engine.storage import storable

_POINTS_AT_ONCE = 512
_LEAST_EXPONENT = -60.0  # beyond it float32 turns subnormal, which is very slow

Kernel = Annotated[
    str,
    Choice(
        "Kernel",
        "How two instances are compared. RBF can learn curved boundaries.",
        {"linear": "Linear", "rbf": "RBF"},
    ),
]
Gamma = Annotated[
    float,
    Real(
        "γ", "How fast similarity falls with distance: exp(−γ × the mean squared difference per feature).",
        1e-6, 1e6, log=True, slider=(0.03, 30), grid=(0.1, 0.3, 1.0, 3.0, 10.0), when={"kernel": ("rbf",)},
    ),
]  # fmt: skip


@storable
@dataclass(frozen=True)
class InstanceKernel:
    """Taken per varying feature, so that one setting suits data of any width."""

    kind: str
    gamma: float
    n_features: int

    def __call__(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        if self.kind == "linear":
            return points @ (others.T / self.n_features)
        return gaussian(squared_distances(points, others), self.gamma / self.n_features)

    def greatest_in_bags(self, bags: Bags, points: np.ndarray) -> np.ndarray:
        """Bags × points: the greatest similarity of any of the bag's instances to the point."""
        table = np.empty((len(bags), len(points)), bags.instances.dtype)
        for start in range(0, len(points), _POINTS_AT_ONCE):
            part = points[start : start + _POINTS_AT_ONCE]
            table[:, start : start + len(part)] = (
                gaussian(nearest_in_bags(bags, part), self.gamma / self.n_features)
                if self.kind == "rbf"
                else reduce_bags(np.maximum, bags, partial(self, others=part), len(part))
            )
        return table

    def weighted_sums(self, instances: np.ndarray, points: np.ndarray, model: LinearModel) -> np.ndarray:
        """The model's decision on each instance's similarities to the points."""
        if self.kind == "linear":
            return LinearModel(model.weights @ points / self.n_features, model.bias).decision(instances)
        as_one_bag, gammas = Bags.from_sizes(points, [len(points)]), [self.gamma / self.n_features]

        def sums(block: np.ndarray) -> np.ndarray:
            weights = model.weights, np.ones(len(block))
            return kernel_sums(as_one_bag, singletons(block), gammas, weights)[0, 0]

        return map_rows(sums, instances) + model.bias


def gaussian(squared: np.ndarray, rate: float = 1.0) -> np.ndarray:
    """exp(−rate × squared), in place."""
    np.minimum(squared, -_LEAST_EXPONENT / rate, out=squared)
    squared *= -rate
    return np.exp(squared, out=squared)
