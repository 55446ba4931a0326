"""How well a prediction finds the right instances, and what it would get by knowing only the bags."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.numerics.roc import area_under_roc
from mimn_engine.results import Prediction


class KnownInstances:
    """The instances that have a true label, in the `chosen` bags or in all. It serves many predictions."""

    def __init__(self, bags: Bags, truth: np.ndarray, chosen: np.ndarray | None = None) -> None:
        self.bags, self.is_known = bags, truth >= 0
        if chosen is not None:
            self.is_known &= bags.spread(np.isin(np.arange(len(bags)), chosen))
        self.is_true = self.is_known & (truth > 0)
        self.n_known, self.n_true = (
            np.add.reduceat(mask, bags.starts, dtype=np.int64) for mask in (self.is_known, self.is_true)
        )

    @cached_property
    def mixed(self) -> Bags:
        """The bags that are known to hold both kinds of instance, as the rows of their known ones."""
        is_mixed = (self.n_true > 0) & (self.n_true < self.n_known)
        rows = np.flatnonzero(self.is_known & self.bags.spread(is_mixed))
        return Bags.from_sizes(rows, self.n_known[is_mixed])

    @cached_property
    def true_in_mixed(self) -> np.ndarray:
        return self.is_true[self.mixed.instances]


@dataclass(frozen=True, eq=False)
class InstanceMeasures:
    """Each is worked out when first asked for, and is None where it is undefined."""

    known: KnownInstances
    prediction: Prediction

    @cached_property
    def f1(self) -> float | None:
        if self.prediction.instance_labels is None:
            return None
        painted = self.prediction.instance_labels > 0
        hits, claimed = (
            np.count_nonzero(painted & mask) for mask in (self.known.is_true, self.known.is_known)
        )
        return self._f1(int(hits), int(claimed))

    @property
    def copying_f1(self) -> float | None:
        """The F1 of giving every instance its bag's predicted label. Of many classes, each is positive."""
        labels = self.prediction.labels
        is_positive = labels > 0 if self.prediction.decision.ndim == 1 else np.ones(len(labels), bool)
        return self._f1(self.known.n_true[is_positive].sum(), self.known.n_known[is_positive].sum())

    def _f1(self, hits: int, claimed: int) -> float | None:
        total = self.known.n_true.sum() + claimed
        return float(2 * hits / total) if total else None

    @cached_property
    def top_is_true(self) -> float | None:
        """The share of mixed bags whose highest-scoring instance is a true one. Equal scores share."""
        if (scores := self._mixed_scores) is None:
            return None
        mixed = self.known.mixed
        is_top = scores == mixed.spread(np.maximum.reduceat(scores, mixed.starts))
        return float(np.mean(self._count(is_top & self.known.true_in_mixed) / self._count(is_top).clip(1)))

    @property
    def top_by_chance(self) -> float:
        return float(np.mean(self._count(self.known.true_in_mixed) / self.known.mixed.sizes))

    @cached_property
    def auc_within_bags(self) -> float | None:
        """The mean, over the mixed bags, of the AUC of each one's own instances."""
        if (scores := self._mixed_scores) is None:
            return None
        mixed, is_true = self.known.mixed, self.known.true_in_mixed
        # One sort serves all bags, on keys that order the instances by bag and then by score.
        keys = mixed.spread(np.arange(len(mixed)) << 32) + _ordered_integers(scores)
        true, false = np.sort(keys[is_true]), np.sort(keys[~is_true])
        n_true = self._count(is_true)
        n_false = mixed.sizes - n_true
        beaten = (false.searchsorted(true, "left") + false.searchsorted(true, "right")) / 2
        mean_beaten = np.add.reduceat(beaten, n_true.cumsum() - n_true) / n_true
        return float(np.mean((mean_beaten - (n_false.cumsum() - n_false)) / n_false))

    @cached_property
    def pooled_auc(self) -> float | None:
        """Over the instances of all bags together, which mostly rewards the bags' prediction."""
        scores, is_known = self.prediction.instance_scores, self.known.is_known
        return None if scores is None else area_under_roc(self.known.is_true[is_known], scores[is_known])

    @cached_property
    def _mixed_scores(self) -> np.ndarray | None:
        scores, mixed = self.prediction.instance_scores, self.known.mixed
        return scores[mixed.instances] if scores is not None and len(mixed) else None

    def _count(self, flags: np.ndarray) -> np.ndarray:
        return np.add.reduceat(flags, self.known.mixed.starts, dtype=np.int64)


def _ordered_integers(scores: np.ndarray) -> np.ndarray:
    """32-bit integers in the order of the scores, to single precision."""
    magnitudes = np.abs(scores).astype(np.float32).view(np.int32)
    return np.where(scores < 0, -magnitudes, magnitudes)
