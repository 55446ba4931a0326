"""All labels in one network, in which an instance has one label or none: labels explain each other away.

An instance's chances are the softmax of its scores for the labels, and of 0 for the background. A bag has a
label unless none of its instances has it. After Pham, Raich, Fern and Arriaga (ICML 2015), but with the bag's
labels taken as independent, which spares their sum over all sets of labels.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from mimn_engine.data.bags import Bags
from mimn_engine.numerics.chunks import bag_blocks, map_rows
from mimn_engine.numerics.decisions import best_instances, following_verdicts
from mimn_engine.numerics.sampling import evenly
from mimn_engine.progress import report
from mimn_engine.results import Snapshot
from mimn_engine.schema import saved

_ITERATIONS = 25
_CURVATURE = 0.3  # of a typical bag's loss, by a score
_LEAST_DOUBT, _LOWEST_EXPONENT = 1e-6, -30  # what single precision can hold
# Where positive bags' instances are this much denser than negative bags', a third of them have the label.
# That is about the precision from which painting one more instance raises F1.
_DENSITY_RATIO = 1.5
_CUTS, _CUT_BLUR = 200, 0.5  # a blurred cut settles amid a gap, and not among the background's outliers
_CUT_ROUNDS, _MOST_ROWS = 2, 100_000  # each cut depends on the others; they are found on a sample


@saved("joint-network")
@dataclass(frozen=True, eq=False)
class JointNetwork:
    weights: np.ndarray  # labels × (w, b), where w is for the first features
    cuts: np.ndarray  # for each label, the score from which it paints

    def scores(self, instances: np.ndarray) -> np.ndarray:
        """Labels × instances."""
        return map_rows(lambda rows: _scores(self.weights, rows).T, instances).T

    def log_odds(self, bags: Bags, scores: np.ndarray) -> np.ndarray:
        """Labels × bags: that some instance has the label."""
        hazards = _hazards(bags, _chances(scores.astype(np.float64)))
        return hazards + np.log(-np.expm1(-hazards))

    def margins(self, scores: np.ndarray, are_present: np.ndarray | bool) -> np.ndarray:
        """Labels × instances: how far each score lies above its cut, and above those of its rivals."""
        return np.minimum(scores - self.cuts[:, None], self._leads(scores, are_present))

    def _leads(self, scores: np.ndarray, are_present: np.ndarray | bool) -> np.ndarray:
        """Each score less the highest among the other labels that are present and pass their cuts."""
        rivals = np.where(are_present & (scores > self.cuts[:, None]), scores, -np.inf)
        is_first = np.arange(len(scores))[:, None] == rivals.argmax(axis=0)
        return scores - np.where(
            is_first, np.where(is_first, -np.inf, rivals).max(axis=0), rivals.max(axis=0)
        )

    def with_cuts(self, bags: Bags, labels: np.ndarray) -> "JointNetwork":
        """With cuts where the instances that no other label of their bag explains come to stand out."""
        rows = np.sort(np.random.default_rng(0).permutation(bags.n_instances)[:_MOST_ROWS])
        scores, are_present = self.scores(bags.instances[rows]), labels.T[:, _bags_of(bags, rows)] == 1
        network = self
        for _ in range(_CUT_ROUNDS):
            report()
            are_unexplained = network._leads(scores, are_present) >= 0
            network = replace(
                self, cuts=np.array(list(map(_standing_out, scores, are_present, are_unexplained)))
            )
        return network

    def painted(
        self, bags: Bags, scores: np.ndarray, verdicts: np.ndarray, certainties: np.ndarray
    ) -> np.ndarray:
        """`margins`, moved so that exactly the labels in the `verdicts` (labels × bags) have some above 0.

        Each gets an instance of its own, as far as the bag has enough. No score is moved further past 0 than
        the certainty of its verdict.
        """
        margins = self.margins(scores, np.repeat(verdicts, bags.sizes, axis=1))
        best = np.array([best_instances(bags, own) for own in margins])
        have_one = verdicts & (np.take_along_axis(margins, best, axis=1) > 0)
        is_taken = np.zeros(bags.n_instances, bool)
        is_taken[best[have_one]] = True
        for k, are_lacking in enumerate(verdicts & ~have_one):
            rows = best_instances(bags, np.where(is_taken, -np.inf, margins[k]))[are_lacking]
            rows = rows[~is_taken[rows]]
            is_taken[rows], margins[:, rows] = True, -np.abs(margins[:, rows])
            margins[k, rows] = np.minimum(-margins[k, rows], certainties[k, _bags_of(bags, rows)])
        return np.array(list(map(partial(following_verdicts, bags), margins, verdicts, certainties)))


def train_jointly(bags: Bags, labels: np.ndarray, n_features: int, penalty: float) -> list[Snapshot]:
    """Every step of L-BFGS on the first `n_features`, with a `JointNetwork` for its weights.

    `labels` is bags × labels. `penalty` is the price of ½‖w‖², in units of the instances' total variance.
    """
    variances = evenly(bags.instances, 2000)[:, :n_features].var(axis=0, dtype=np.float64)
    price, cuts = penalty * (variances.sum() or 1), np.zeros(labels.shape[1])
    # In these units the loss curves about equally along every weight.
    units = (
        np.append(variances, [1]) * _CURVATURE * len(bags) + np.append(np.full(n_features, price), [0])
    ) ** -0.5
    start = np.zeros((labels.shape[1], n_features + 1))
    start[:, -1] = np.log(labels.sum(axis=0).clip(0.5) / bags.n_instances)
    tried: list[Snapshot] = []  # also the points that a line search turned down
    taken: list[Snapshot] = []

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = point.reshape(start.shape) * units
        misfit, gradient = cross_entropy(weights, bags, labels)
        gradient[:, :-1] += price * weights[:, :-1]
        size = np.square(weights[:, :-1]).sum() / 2
        tried.append(Snapshot(0, JointNetwork(weights, cuts), misfit, price * size))
        return tried[-1].loss, (gradient * units).ravel()

    minimize(
        loss, (start / units).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS},
        callback=lambda _: taken.append(tried[-1]),
    )  # fmt: skip
    return [tried[0], *taken]


def cross_entropy(weights: np.ndarray, bags: Bags, labels: np.ndarray) -> tuple[float, np.ndarray]:
    """Summed over the bags and the labels, and its gradient."""
    total, gradient, n_features = 0.0, np.zeros_like(weights), weights.shape[1] - 1
    for place, block in bag_blocks(bags, len(weights)):
        chances, has = _chances(_scores(weights, block.instances)), labels[place].T == 1
        hazards = _hazards(block, chances)
        presences = -np.expm1(-hazards)
        total += float(np.where(has, -np.log(presences), hazards).sum())
        by_hazards = np.where(has, 1 - 1 / presences, 1).astype(chances.dtype)
        slopes = np.repeat(by_hazards, block.sizes, axis=1) * chances / (1 - chances)
        slopes -= chances * slopes.sum(axis=0)
        gradient[:, :-1] += slopes @ block.instances[:, :n_features]
        gradient[:, -1] += slopes.sum(axis=1)
    return total, gradient


def _scores(weights: np.ndarray, instances: np.ndarray) -> np.ndarray:
    weights = weights.astype(instances.dtype)
    return weights[:, :-1] @ instances[:, : weights.shape[1] - 1].T + weights[:, -1:]


def _chances(scores: np.ndarray) -> np.ndarray:
    highest = scores.max(axis=0).clip(0)
    odds = np.exp(np.maximum(scores - highest, _LOWEST_EXPONENT))
    odds *= (1 - _LEAST_DOUBT) / (odds.sum(axis=0) + np.exp(-highest))
    return odds


def _hazards(bags: Bags, chances: np.ndarray) -> np.ndarray:
    """Labels × bags: −log of the chance that no instance has the label."""
    return -np.add.reduceat(np.log1p(-chances), bags.starts, axis=1).astype(np.float64)


def _bags_of(bags: Bags, rows: np.ndarray) -> np.ndarray:
    return bags.offsets.searchsorted(rows, "right") - 1


def _standing_out(scores: np.ndarray, in_positive: np.ndarray, are_unexplained: np.ndarray) -> float:
    """The cut above which the unexplained instances of a label's bags most outweigh those of the others."""
    gains = np.where(
        in_positive, 1 / max(in_positive.sum(), 1), -_DENSITY_RATIO / max((~in_positive).sum(), 1)
    )
    totals, edges = np.histogram(scores[are_unexplained], _CUTS, weights=gains[are_unexplained])
    cuts = (edges[:-1] + edges[1:]) / 2
    return float(cuts[(expit((cuts - cuts[:, None]) / _CUT_BLUR) @ totals).argmax()])
