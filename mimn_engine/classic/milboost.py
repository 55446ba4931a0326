"""MILBoost (Viola, Platt and Zhang, 2005): boosted stumps on instances, joined by a noisy OR."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mimn_engine.base import BagClassifier, estimator
from mimn_engine.classic.noisy_or import bag_log_odds, bag_losses
from mimn_engine.classic.svm import balanced_weights
from mimn_engine.classic.threshold import best_threshold, instance_prediction
from mimn_engine.data.bags import Bags
from mimn_engine.parameters import Integer, Real
from mimn_engine.progress import report
from mimn_engine.results import Prediction, Snapshot
from mimn_engine.storage import storable

_BINS = 64
_CUT_SAMPLE = 10_000  # instances from which the possible cuts are taken
_BLOCK_VALUES = 1 << 16
_HALVINGS = 12
_PERFECT_LOSS = 1e-4

Rounds = Annotated[
    int,
    Integer("Rounds", "Decision stumps, one per round.", 1, 10_000, slider=(1, 300), grid=(30, 100, 300)),
]
Rate = Annotated[
    float,
    Real(
        "Learning rate", "The largest change that one stump makes to an instance's log-odds.", 0, 10,
        open_low=True, slider=(0.05, 2), grid=(0.3, 1.0, 2.0),
    ),
]  # fmt: skip


@storable
@dataclass(frozen=True, eq=False)
class Stumps:
    features: np.ndarray
    cuts: np.ndarray
    jumps: np.ndarray  # what each stump adds to the log-odds of an instance above its cut
    bias: float
    threshold: float  # on a bag's log-odds

    def log_odds(self, instances: np.ndarray) -> np.ndarray:
        scores = np.full(len(instances), self.bias)
        for feature, cut, jump in zip(self.features, self.cuts, self.jumps, strict=True):
            report()
            scores += jump * (instances[:, feature] > cut)
        return scores


@estimator
class MILBoostClassifier(BagClassifier):
    """Each round adds the stump that best follows the gradient of the bags' class-balanced likelihood."""

    n_rounds: Rounds = 100
    learning_rate: Rate = 1.0

    def _fit_steps(self, bags: Bags, labels: np.ndarray) -> Iterator[Snapshot]:
        binned = _Binned(bags.instances)
        shares = balanced_weights(labels) / len(labels)
        features, (cuts, jumps) = np.zeros(self.n_rounds, np.int64), np.zeros((2, self.n_rounds))
        bias = float(np.log(np.expm1(np.log(2) / bags.sizes.mean())))  # an average bag starts at even odds
        state = _State(np.full(bags.n_instances, bias), bags, labels, shares)
        for done in range(self.n_rounds + 1):
            report(done / self.n_rounds)
            stop_reason, step = None, None
            if done == self.n_rounds:
                stop_reason = "Added all the stumps."
            elif state.loss < _PERFECT_LOSS:
                stop_reason = "The training bags are fitted perfectly."
            elif (step := self._next_stump(binned, state)) is None:
                stop_reason = "No stump lowers the loss."
            threshold = best_threshold(bag_log_odds(state.evidence), labels)
            stumps = Stumps(features[:done], cuts[:done], jumps[:done], bias, threshold)
            yield Snapshot(done, stumps, state.loss, stop_reason=stop_reason)
            if step is None:
                return
            features[done], cuts[done], (below, above), state = step
            bias, jumps[done] = bias + below, above - below

    def _next_stump(
        self, binned: "_Binned", state: "_State"
    ) -> "tuple[int, float, list[float], _State] | None":
        pull = state.pull()
        feature, cut, side = binned.best_split(pull)
        leaves = (
            self.learning_rate * np.bincount(side, pull, 2) / (np.bincount(side, np.abs(pull), 2) + 1e-12)
        )
        for _ in range(_HALVINGS):
            report()
            moved = _State(state.scores + leaves[side], state.bags, state.labels, state.shares)
            if moved.loss < state.loss * (1 - 1e-9):
                return feature, cut, leaves.tolist(), moved
            leaves /= 2
        return None

    def _infer(self, embedded: Bags) -> Prediction:
        stumps: Stumps = self.weights_
        scores = stumps.log_odds(embedded.instances)
        decision = bag_log_odds(np.add.reduceat(_softplus(scores), embedded.starts))
        # An instance scores above 0 when it would make a bag positive on its own.
        return instance_prediction(embedded, scores - stumps.threshold, decision - stumps.threshold)


class _State:
    """The loss at some instance log-odds."""

    def __init__(self, scores: np.ndarray, bags: Bags, labels: np.ndarray, shares: np.ndarray) -> None:
        self.scores, self.bags, self.labels, self.shares = scores, bags, labels, shares
        self._each = _softplus(scores)
        self.evidence = np.add.reduceat(self._each, bags.starts)
        losses, self._slopes = bag_losses(self.evidence, labels)
        self.loss = float(losses @ shares)

    def pull(self) -> np.ndarray:
        """The negative gradient of the loss by each instance's log-odds."""
        return np.exp(self.scores - self._each) * self.bags.spread(-self._slopes * self.shares)


def _softplus(scores: np.ndarray) -> np.ndarray:
    return np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))


class _Binned:
    """Features cut into bins once, so that a round is one weighted histogram and no sort."""

    def __init__(self, instances: np.ndarray) -> None:
        n, d = instances.shape
        self.cuts, self.bins = np.full((d, _BINS), np.inf), np.empty((d, n), np.uint8)
        for feature, column in enumerate(instances.T):
            report()
            values = np.unique(column[:: 1 + n // _CUT_SAMPLE]).astype(float)
            cuts = (values[1:] + values[:-1]) / 2
            if len(cuts) >= _BINS:
                cuts = cuts[np.arange(1, _BINS) * len(cuts) // _BINS]
            self.cuts[feature, : len(cuts)] = cuts
            self.bins[feature] = np.searchsorted(cuts, column)

    def best_split(self, pull: np.ndarray) -> tuple[int, float, np.ndarray]:
        """The feature and the cut whose sides pull apart most, and each instance's side."""
        d, n = self.bins.shape
        step = min(d, max(1, _BLOCK_VALUES // n))
        tiled, shift = np.tile(pull, step), _BINS * np.arange(step)[:, None]
        sums = np.empty((d, _BINS))
        for start in range(0, d, step):
            report()
            bins = self.bins[start : start + step]
            cells = (bins + shift[: len(bins)]).ravel()
            sums[start : start + step].flat = np.bincount(cells, tiled[: len(cells)], len(bins) * _BINS)
        below = sums.cumsum(axis=1)
        feature, last = divmod(int((np.abs(below) + np.abs(below[:, -1:] - below)).argmax()), _BINS)
        return feature, self.cuts[feature, last], (self.bins[feature] > last).astype(np.intp)
