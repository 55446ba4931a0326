"""How good a prediction is, beside a trivial one. NumPy only, and quick enough to call for every frame."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.errors import MimnError
from mimn_engine.numerics.instance_measures import InstanceMeasures, KnownInstances
from mimn_engine.numerics.roc import average_precision, bag_auc, mean_over_classes
from mimn_engine.results import Prediction

_UNBALANCED = 2  # the largest class over the smallest


@dataclass(frozen=True)
class Measure:
    title: str
    baseline: str = ""  # the trivial answer that it is held against, if it has one
    needs: Literal["bag labels", "instance labels", "nothing"] = "bag labels"
    unit: Literal["%", "s"] = "%"
    higher_is_better: bool = True

    @property
    def factor(self) -> int:
        """What turns a value into its unit."""
        return 100 if self.unit == "%" else 1

    def text(self, value: float, spread: float | None = None) -> str:
        """In its unit, which is not named."""
        digits = 1 if self.unit == "%" or value >= 10 else 2 if value >= 1 else 3
        numbers = [value] if spread is None else [value, spread]
        return " ± ".join(f"{self.factor * number:.{digits}f}" for number in numbers)


# Of a prediction. Each is an attribute of `Scores`.
MEASURES = {
    "accuracy": Measure("Accuracy", "majority"),
    "balanced_accuracy": Measure("Balanced accuracy", "chance"),
    "sensitivity": Measure("Sensitivity"),
    "specificity": Measure("Specificity"),
    "auc": Measure("AUC", "chance"),
    "average_precision": Measure("Average precision", "chance"),
    "instance_f1": Measure("Instance F1", "copying", "instance labels"),
    "top_instance": Measure("Top instance right", "chance", "instance labels"),
    "auc_within_bags": Measure("AUC within bags", "chance", "instance labels"),
}
FOLD_MEASURES = MEASURES | {"fit_time": Measure("Fit time", "", "nothing", "s", higher_is_better=False)}


def leading_measure(sizes: np.ndarray) -> str:
    """Accuracy, unless the classes' sizes are so unequal that it would reward never naming the rare one."""
    sizes = sizes[sizes > 0]
    return "balanced_accuracy" if sizes.max() >= _UNBALANCED * sizes.min() else "accuracy"


def bag_baselines(sizes: np.ndarray) -> dict[str, float]:
    """By measure, what a model that learns nothing gets on classes of these sizes."""
    shares = sizes[sizes > 0] / sizes.sum()
    positive_share = sizes[1] / sizes.sum() if len(sizes) == 2 else shares.mean()
    return {
        "accuracy": float(shares.max()),
        "balanced_accuracy": 1 / len(shares),
        "auc": 0.5,
        "average_precision": float(positive_share),
    }


@dataclass(frozen=True, eq=False)
class Scores:
    """Each measure is None where it is undefined, as AUC is on one class."""

    accuracy: float | None
    balanced_accuracy: float | None  # the mean recall of the classes present
    auc: float | None  # with more than two classes, the mean of each class against the rest
    confusion: np.ndarray  # true class × predicted class
    _bags: tuple[np.ndarray, np.ndarray] | None = field(default=None, repr=False)
    _instances: InstanceMeasures | None = field(default=None, repr=False)

    @property
    def sensitivity(self) -> float | None:
        """The share of positive bags that are found. Like specificity, it is for two classes."""
        return self._recall(1)

    @property
    def specificity(self) -> float | None:
        return self._recall(0)

    def _recall(self, k: int) -> float | None:
        size = self.confusion[k].sum()
        return float(self.confusion[k, k] / size) if size and len(self.confusion) == 2 else None

    @cached_property
    def average_precision(self) -> float | None:
        """With more than two classes, the mean of each class against the rest."""
        return None if self._bags is None else mean_over_classes(average_precision, *self._bags)

    @property
    def instance_f1(self) -> float | None:
        return self._instances.f1 if self._instances else None

    @property
    def top_instance(self) -> float | None:
        """Of the bags with both kinds of instance, the share whose highest-scoring one is a true one."""
        return self._instances.top_is_true if self._instances else None

    @property
    def auc_within_bags(self) -> float | None:
        """The mean, over the bags with both kinds of instance, of the AUC of each one's own instances."""
        return self._instances.auc_within_bags if self._instances else None

    @property
    def instance_auc(self) -> float | None:
        """Over the instances of all bags together. Copying the bags' labels already scores well on it."""
        return self._instances.pooled_auc if self._instances else None

    @property
    def leading_measure(self) -> str:
        return leading_measure(self.confusion.sum(axis=1))

    def baseline(self, name: str) -> float | None:
        """What the trivial answer gets on a measure: the majority's class, chance, or the bag's own label."""
        if getattr(self, name) is None:
            return None
        if self._instances is None or MEASURES[name].needs == "bag labels":
            return bag_baselines(self.confusion.sum(axis=1)).get(name)
        if name == "instance_f1":
            return self._instances.copying_f1
        return self._instances.top_by_chance if name == "top_instance" else 0.5

    def values(self) -> dict[str, float | None]:
        """Every measure, and as `NAME_baseline` the baseline of each that has one."""
        values = {}
        for name, measure in MEASURES.items():
            values[name] = getattr(self, name)
            if measure.baseline:
                values[baseline_key(name)] = self.baseline(name)
        return values

    def as_dict(self) -> dict[str, Any]:
        return self.values() | {"instance_auc": self.instance_auc, "confusion": self.confusion.tolist()}


def baseline_key(name: str) -> str:
    return f"{name}_baseline"


def evaluate(dataset: Dataset, prediction: Prediction) -> Scores:
    """Score a prediction whose classes are in the order of `dataset.class_names`."""
    known = None if dataset.truth is None else KnownInstances(dataset.bags, dataset.truth)
    instances = InstanceMeasures(known, prediction) if known else None
    return score(dataset.required_labels(), prediction, instances, len(dataset.class_names))


def score(
    labels: np.ndarray, prediction: Prediction, instances: InstanceMeasures | None = None, n_classes: int = 2
) -> Scores:
    """`evaluate` on one class index per bag, with the measures of their instances if those have labels."""
    decision = prediction.decision
    if len(decision) != len(labels):
        raise MimnError(f"The prediction is for {len(decision):,} bags, but there are {len(labels):,}.")
    n_classes = max(n_classes, decision.shape[1] if decision.ndim == 2 else 2)
    confusion = confusion_matrix(labels, prediction.labels, n_classes)
    if len(labels) == 0:
        return Scores(None, None, None, confusion)
    sizes, right = confusion.sum(axis=1), confusion.diagonal()
    ranked = (labels, prediction.ranking_scores)  # for AUC and average precision
    return Scores(
        float(right.sum() / len(labels)),
        float(np.mean(right[sizes > 0] / sizes[sizes > 0])),
        bag_auc(*ranked),
        confusion,
        ranked,
        instances if instances and instances.known.is_known.any() else None,
    )


def confusion_matrix(labels: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """True class × predicted class."""
    pairs = labels.astype(np.int64) * n_classes + predicted
    return np.bincount(pairs, minlength=n_classes**2).reshape(n_classes, n_classes)
