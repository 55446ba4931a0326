"""Probabilities from decisions: Platt's sigmoid, fitted to the decisions of bags left out of a refit."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from mimn_engine.data.splits import stratified_folds
from mimn_engine.markov.objective import Objective
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.markov.training import train
from mimn_engine.numerics.calibration import platt_scaling
from mimn_engine.schema import saved

_FOLDS = {"quick": 3, "full": 5}
_QUICK_ITERATIONS = 12
_BAGS_PER_WEIGHT = 10  # from here on a model fits its training bags hardly better than new ones
_SLOPES = (0.01, 100.0)  # positive, so that probabilities keep the order of the decisions


@saved("calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    """A class's logit is its offset plus slope × asinh(decision), with one slope each side of zero.

    A decision sums scores over a bag, so it has long tails, which asinh draws in.
    """

    slopes: np.ndarray
    offsets: np.ndarray  # undo the class weights; equal offsets make the likeliest class the predicted one

    @classmethod
    def unfitted(cls, labels: np.ndarray, class_weight: str) -> "Calibration":
        tally = np.bincount(labels)
        return cls(np.ones(2), np.log(tally) if class_weight == "balanced" else np.zeros(len(tally)))

    def fitted(self, decisions: np.ndarray, labels: np.ndarray) -> "Calibration":
        slopes, _ = platt_scaling(_sides(decisions).mT, labels, self.offsets, _SLOPES)
        return replace(self, slopes=slopes)

    def probabilities(self, decisions: np.ndarray) -> np.ndarray:
        """Bags × classes, from decisions that are models × bags."""
        return softmax(self._logits(self.slopes, _sides(decisions)), axis=0).T

    def _logits(self, slopes: np.ndarray, sides: np.ndarray) -> np.ndarray:
        return slopes[0] * sides[0] + slopes[1] * sides[1] + self.offsets[:, None]


def _sides(decisions: np.ndarray) -> np.ndarray:
    """Side of zero × class × bag. A lone model speaks for class 1."""
    squashed = np.arcsinh(np.pad(decisions, ((int(len(decisions) == 1), 0), (0, 0))))
    return np.array([squashed.clip(None, 0), squashed.clip(0)])


def unseen_decisions(
    objectives: list[Objective],
    weights: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray | None,
    settings: MarkovSettings,
) -> np.ndarray:
    """Models × training bags: the decisions that these bags would get if they were new."""
    network, is_quick = objectives[0].network, settings.calibration == "quick"
    decisions = np.array([network.infer(row).decision for row in weights])
    if is_quick and len(labels) >= _BAGS_PER_WEIGHT * (network.n_features + 1):
        return decisions
    if is_quick:  # a short descent on the same objective overfits about as much as the whole run does
        optimizer = "bgd" if settings.solver.minimises else settings.optimizer
        refit = MarkovSettings(optimizer=optimizer, max_iter=_QUICK_ITERATIONS)
    else:
        refit = settings
    for seen, unseen in stratified_folds(labels, _FOLDS[settings.calibration], groups, settings.random_state):
        # A class of one bag, or of one patient, cannot be left out.
        if len(unseen) and len(np.unique(labels[seen])) > labels.max():
            *_, last = train([objective.without(unseen) for objective in objectives], refit)
            decisions[:, unseen] = [network.infer(row).decision[unseen] for row in last.weights]
    return decisions
