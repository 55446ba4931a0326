"""How well a prediction finds the right instances, and what it would get by knowing only the bags."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.numerics.ranks import spearman
from mimn_engine.numerics.roc import area_under_roc, mean_defined
from mimn_engine.results import Prediction


class KnownInstances:
    """The instances that have a true label or value. It serves many predictions."""

    def __init__(self, bags: Bags, truth: np.ndarray, is_known: np.ndarray) -> None:
        self.bags, self.truth, self.is_known = bags, truth, is_known
        self.is_true = is_known & (truth > 0)
        self.n_known, self.n_true = (
            np.add.reduceat(mask, bags.starts, dtype=np.int64) for mask in (self.is_known, self.is_true)
        )
        self._by_label: dict[int, KnownInstances] = {}

    @classmethod
    def of(cls, dataset: Dataset, chosen: np.ndarray | None = None) -> "KnownInstances":
        """In the `chosen` bags, or in all, of a data set that has `truth`."""
        bags, truth = dataset.bags, np.asarray(dataset.truth)
        is_known = ~np.isnan(truth) if dataset.target.is_numbers else truth >= 0
        if chosen is not None:
            is_known &= bags.spread(np.isin(np.arange(len(bags)), chosen))
        return cls(bags, truth, is_known)

    def of_label(self, k: int) -> "KnownInstances":
        """One label of a label set against all else."""
        if k not in self._by_label:
            self._by_label[k] = KnownInstances(self.bags, self.truth == k + 1, self.is_known)
        return self._by_label[k]

    @cached_property
    def are_yes_or_no(self) -> bool:
        return bool(np.isin(self.truth[self.is_known], (0, 1)).all())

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

    def value(self, name: str) -> float | None:
        """A measure of instances by its name in `MEASURES`, or "instance_auc". For label sets, their mean."""
        kind = self.prediction.kind
        if name == "instance_spearman":  # which 0 and 1 would keep far below 1 even if it were perfect
            return self.spearman if kind == "numbers" and not self.known.are_yes_or_no else None
        if kind == "label sets":
            return mean_defined(each.value(name) for each in self.per_label)
        if kind == "numbers" and not self.known.are_yes_or_no:
            return None
        if name == "instance_f1":
            return self.f1
        if name == "top_instance":
            return self.top_is_true
        return self.auc_within_bags if name == "auc_within_bags" else self.pooled_auc

    def baseline(self, name: str) -> float | None:
        """What chance, or copying each bag's prediction to its instances, gets on a defined measure."""
        if name == "instance_spearman":
            return self._spearman(self.known.bags.spread(self.prediction.decision))
        if self.prediction.kind == "label sets":
            return mean_defined(
                each.baseline(name) for each in self.per_label if each.value(name) is not None
            )
        if name == "instance_f1":
            return self.copying_f1
        return self.top_by_chance if name == "top_instance" else 0.5

    @cached_property
    def per_label(self) -> list["InstanceMeasures"]:
        labels = range(self.prediction.decision.shape[1])
        return [InstanceMeasures(self.known.of_label(k), self.prediction.for_class(k)) for k in labels]

    @cached_property
    def spearman(self) -> float | None:
        """Between the instances' true and predicted values, over all bags together."""
        scores = self.prediction.instance_scores
        return None if scores is None else self._spearman(scores)

    def _spearman(self, values: np.ndarray) -> float | None:
        return spearman(self.known.truth[self.known.is_known], values[self.known.is_known])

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
        return self._f1(int(self.known.n_true @ is_positive), int(self.known.n_known @ is_positive))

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
