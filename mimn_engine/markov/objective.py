"""J = Σ cost × max(0, 1 − Y × decision) + (λ/2) ‖w‖², or (λ/2) ‖w‖₁, with λ = 1/C."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.matrices import for_one_pass
from mimn_engine.markov.inference import Inference, Network
from mimn_engine.results import Snapshot

# The L1 price of a restrained cardinality weight. Where the data obey the potential's rule there is little
# loss left to gain, so the weight stays small; elsewhere it grows. GMIMN needs its weights, so it pays only
# the part per bag.
_RESTRAINT, _RESTRAINT_PER_BAG = 2.5, 0.003
_COST_L2, _COST_SOFT_RBF, _COST_L1 = 8.0, 1.0, 5.5


@dataclass(frozen=True, eq=False)
class Point:
    """The objective at one vector of weights."""

    weights: np.ndarray
    inference: Inference
    shortfalls: np.ndarray  # per bag, 1 − Y × decision
    hinge: float
    penalty: float

    @property
    def loss(self) -> float:
        return self.hinge + self.penalty

    def snapshot(self, iteration: int, reason: str | None = None, changes: int | None = None) -> Snapshot:
        return Snapshot(iteration, self.weights, self.hinge, self.penalty, changes, reason)


class Objective:
    """The penalty is Σ ½ curvature × z² + slope × |z| over the weights z. Only the first ones are learned."""

    def __init__(
        self, network: Network, labels: np.ndarray, costs: np.ndarray, C: float, norm: str, cardinality: str
    ) -> None:
        self.network, self.labels, self.costs = network, labels, costs
        self.C, self.norm, self.cardinality = C, norm, cardinality
        self.signs = 2.0 * labels - 1
        self.n_features = d = network.n_features
        # In one-instance bags b does a restrained weight's work at no price, so the weight's best value is 0.
        redundant = cardinality == "restrained" and network.bags.n_instances == len(labels)
        self.n_learned = d + 1 if cardinality == "held" or redundant else network.n_weights
        self.curvatures, self.slopes = np.zeros((2, network.n_weights))
        if norm == "l2":
            self.curvatures[:d] = 1 / C
        else:
            self.slopes[:d] = 1 / (2 * C)
        if cardinality == "restrained":
            fixed = 0 if network.potential.name == "gmimn" else _RESTRAINT
            self.slopes[d + 1 :] = fixed + _RESTRAINT_PER_BAG * len(labels)
        self.kinked = np.flatnonzero(self.slopes)

    @property
    def can_pool(self) -> bool:
        """Whether one count weight can make up for a higher intercept, which turns the sum into a mean."""
        return self.network.potential.n_bins == 1 and self.n_learned == self.network.n_weights

    def at(self, weights: np.ndarray, scores: np.ndarray | None = None) -> Point:
        inference = self.network.infer(weights, scores)
        shortfalls = 1 - self.signs * inference.decision
        hinge = float(self.costs @ np.maximum(shortfalls, 0))
        return Point(weights, inference, shortfalls, hinge, float(self.penalty(weights)))

    def hinge(self, decisions: np.ndarray) -> float:
        return float(self.costs @ np.maximum(1 - self.signs * decisions, 0))

    def penalty(self, weights: np.ndarray) -> Any:
        """The penalty of one vector of weights, or of each row of a matrix."""
        return weights**2 @ self.curvatures / 2 + np.abs(weights) @ self.slopes

    def gradient(self, point: Point) -> np.ndarray:
        """A subgradient of J, with zeros for the weights that are held."""
        pulls = -self.signs * self.costs * (point.shortfalls > 0)
        gradient = self.network.decision_gradient(point.inference, pulls)
        gradient += self.curvatures * point.weights
        if self.kinked.size:  # at a kink, the subgradient nearest to zero
            nearest = np.minimum(np.maximum(-gradient, -self.slopes), self.slopes)
            gradient += np.where(point.weights == 0, nearest, self.slopes * np.sign(point.weights))
        gradient[self.n_learned :] = 0
        return gradient

    def without(self, left_out: np.ndarray) -> "Objective":
        """J with these bags at no cost and the others making up for them. It copies no instances."""
        costs = self.costs.copy()
        costs[left_out] = 0
        costs *= self.costs.sum() / costs.sum()
        return Objective(self.network, self.labels, costs, self.C, self.norm, self.cardinality)

    def on_bags(self, chosen: np.ndarray) -> "Objective":
        """These bags' share of J: the shares of a partition add up to the whole."""
        bags = self.network.bags
        batch = Bags.from_sizes(for_one_pass(bags.instances, bags.rows_of(chosen)), bags.sizes[chosen])
        network = Network(batch, self.network.potential)
        part = Objective(
            network, self.labels[chosen], self.costs[chosen], self.C, self.norm, self.cardinality
        )
        share = len(chosen) / len(self.labels)
        part.curvatures, part.slopes = share * self.curvatures, share * self.slopes
        part.n_learned = self.n_learned
        return part


def automatic_cost(network: Network, norm: str, kernel: str) -> float:
    """A C that does not depend on the features' unit."""
    if norm == "l2":
        return (_COST_SOFT_RBF if kernel == "soft-rbf" else _COST_L2) / float(network.variances.sum())
    # As in the lasso: the penalty's slope follows the largest gradient that noise alone would give.
    noise = np.sqrt(network.variances.max() * len(network.bags) * np.log(2 * network.n_features))
    return _COST_L1 / float(noise)
