"""MILBoost (Viola, Platt and Zhang, 2005): boosted stumps on instances, joined by a noisy OR."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from mimn_engine.base import BagClassifier, estimator, learned
from mimn_engine.classic.noisy_or import bag_log_odds, bag_losses
from mimn_engine.classic.stumps import Split, SplitSearch, Stumps
from mimn_engine.data.bags import Bags
from mimn_engine.numerics.class_weights import balanced_weights
from mimn_engine.numerics.decisions import best_threshold, instance_prediction
from mimn_engine.parameters import Integer, Real
from mimn_engine.progress import report
from mimn_engine.results import Prediction, Snapshot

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


class Likelihood:
    """The bags' class-balanced mean negative log-likelihood, at some log-odds for their instances."""

    def __init__(self, scores: np.ndarray, bags: Bags, labels: np.ndarray) -> None:
        self.scores, self._bags, self._labels = scores, bags, labels
        self._each = _softplus(scores)
        self.evidence = np.add.reduceat(self._each, bags.starts)
        losses, slopes = bag_losses(self.evidence, labels)
        shares = balanced_weights(labels) / len(labels)
        self.loss, self._slopes = float(losses @ shares), slopes * shares

    def gradient(self) -> np.ndarray:
        return np.exp(self.scores - self._each) * self._bags.spread(self._slopes)

    def moved(self, split: Split, rate: float) -> "tuple[Likelihood, Split, np.ndarray]":
        """After the stump, with its leaves halved until the loss falls."""
        for halvings in range(_HALVINGS):
            report()
            leaves = split.leaves * rate / 2**halvings
            after = Likelihood(self.scores + np.where(split.above, *leaves[::-1]), self._bags, self._labels)
            if after.loss < self.loss:
                break
        return after, split, leaves


@estimator
class MILBoostClassifier(BagClassifier):
    """Each round adds a stump that follows the gradient of the likelihood. The loss never rises."""

    n_rounds: Rounds = 100
    learning_rate: Rate = 1.0

    weights_: tuple[Stumps, float] = learned()

    def _fit_steps(self, bags: Bags, labels: np.ndarray) -> Iterator[Snapshot]:
        search = SplitSearch(bags.instances, bags.spread(labels))
        # Snapshots hold views of the beginnings of these, which are never written again.
        features, (cuts, jumps) = np.zeros(self.n_rounds, np.int64), np.zeros((2, self.n_rounds))
        bias = float(np.log(np.expm1(np.log(2) / bags.sizes.mean())))  # an average bag starts at even odds
        now = Likelihood(np.full(bags.n_instances, bias), bags, labels)
        for done in range(self.n_rounds + 1):
            report(done / self.n_rounds)
            if done == self.n_rounds:
                reason = "Added all the stumps."
            elif now.loss < _PERFECT_LOSS:
                reason = "The training bags are fitted perfectly."
            else:
                splits = search.best_splits(np.abs(now.gradient()))
                after, split, (below, above) = min(
                    (now.moved(split, self.learning_rate) for split in splits), key=lambda step: step[0].loss
                )
                reason = "" if after.loss < now.loss * (1 - 1e-9) else "No stump lowers the loss."
            stumps = Stumps(features[:done], cuts[:done], jumps[:done], bias)
            threshold = best_threshold(bag_log_odds(now.evidence), labels)
            yield Snapshot(done, (stumps, threshold), now.loss, stop_reason=reason or None)
            if reason:
                return
            features[done], cuts[done], jumps[done] = split.feature, split.cut, above - below
            now, bias = after, bias + float(below)

    def _infer(self, embedded: Bags) -> Prediction:
        stumps, threshold = self.weights_
        scores = stumps.log_odds(embedded.instances)
        decision = bag_log_odds(np.add.reduceat(_softplus(scores), embedded.starts))
        # An instance scores above 0 when it would make a bag positive on its own.
        return instance_prediction(embedded, scores - threshold, decision - threshold)


def _softplus(scores: np.ndarray) -> np.ndarray:
    """−log(1 − p) from log-odds; several times as fast as `np.logaddexp`."""
    return np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
