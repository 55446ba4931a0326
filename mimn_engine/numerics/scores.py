"""How good a prediction is, beside a trivial one. NumPy only, and quick enough to call for every frame."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.errors import MimnError
from mimn_engine.numerics.instance_measures import InstanceMeasures, KnownInstances
from mimn_engine.numerics.measures import (
    MEASURES,
    bag_baselines,
    baseline_key,
    leading_measure_for,
    measures_for,
)
from mimn_engine.numerics.ranks import ranking_average_precision, spearman
from mimn_engine.numerics.roc import average_precision, bag_auc, mean_defined, mean_over_classes
from mimn_engine.results import Kind, Prediction


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """The measures of a prediction, as attributes with the names in `MEASURES`.

    Each is None where it is undefined, as AUC is on one class or on numbers. Besides those, `instance_auc` is
    over the instances of all bags together, on which copying the bags' labels already scores well.
    """

    labels: np.ndarray
    prediction: Prediction
    instances: InstanceMeasures | None = None
    n_classes: int = 2

    kind: ClassVar[Kind]

    def __getattr__(self, name: str) -> Any:
        if name not in MEASURES and name != "instance_auc":
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        if name == "instance_auc" or MEASURES[name].needs == "instance labels":
            return self.instances.value(name) if self.instances else None
        return self._of_bags.get(name)

    @cached_property
    def _of_bags(self) -> dict[str, float | None]:
        return self._measure() if self.n_bags else {}

    def _measure(self) -> dict[str, float | None]:
        raise NotImplementedError

    def _bag_baseline(self, name: str) -> float | None:
        raise NotImplementedError

    @property
    def n_bags(self) -> int:
        return len(self.labels)

    @property
    def leading_measure(self) -> str:
        return leading_measure_for(self.kind, self.labels)

    def baseline(self, name: str) -> float | None:
        """What the trivial answer gets on a measure. `MEASURES` says which answer that is."""
        if getattr(self, name) is None or not MEASURES[name].baseline:
            return None
        if self.instances and MEASURES[name].needs == "instance labels":
            return self.instances.baseline(name)
        return self._bag_baseline(name)

    def values(self) -> dict[str, float | None]:
        """Every measure of this kind of target, and as `NAME_baseline` the baseline of each that has one."""
        values = {}
        for name, measure in measures_for(self.kind).items():
            values[name] = getattr(self, name)
            if measure.baseline:
                values[baseline_key(name)] = self.baseline(name)
        return values

    def as_dict(self) -> dict[str, Any]:
        return self.values() | {"instance_auc": self.instance_auc}

    def __repr__(self) -> str:
        found = {name: getattr(self, name) for name in measures_for(self.kind)}
        return f"Scores({', '.join(f'{name}={v:.4g}' for name, v in found.items() if v is not None)})"


class ClassScores(Scores):
    """With more than two classes, AUC and average precision are means of each class against the rest."""

    kind = "classes"

    @cached_property
    def confusion(self) -> np.ndarray:
        """True class × predicted class."""
        decision = self.prediction.decision
        n_classes = max(self.n_classes, decision.shape[1] if decision.ndim == 2 else 2)
        return confusion_matrix(self.labels, self.prediction.labels, n_classes)

    def _measure(self) -> dict[str, float | None]:
        sizes, right = self.confusion.sum(axis=1), self.confusion.diagonal()
        recalls = [float(hits / size) if size else None for hits, size in zip(right, sizes, strict=True)]
        of_two = {"specificity": recalls[0], "sensitivity": recalls[1]} if len(sizes) == 2 else {}
        return of_two | {
            "accuracy": float(right.sum() / self.n_bags),
            "balanced_accuracy": mean_defined(recalls),
            "auc": bag_auc(self.labels, self.prediction.ranking_scores),
        }

    @cached_property
    def average_precision(self) -> float | None:
        if not self.n_bags:
            return None
        return mean_over_classes(average_precision, self.labels, self.prediction.ranking_scores)

    def _bag_baseline(self, name: str) -> float | None:
        return bag_baselines(self.confusion.sum(axis=1)).get(name)

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"confusion": self.confusion.tolist()}


class LabelSetScores(Scores):
    """The measures of classes are means over `per_label`.

    A label that all these bags have, or none, counts only in the accuracy.
    """

    kind = "label sets"

    @cached_property
    def per_label(self) -> list[ClassScores]:
        """Each label as a problem of two classes."""
        return [
            ClassScores(column, self.prediction.for_class(k), self.instances and self.instances.per_label[k])
            for k, column in enumerate(self.labels.T)
        ]

    def _averaged(self, name: str) -> Iterable[ClassScores]:
        return (each for each in self.per_label if name == "accuracy" or each.auc is not None)

    def _measure(self) -> dict[str, float | None]:
        means = {
            name: mean_defined(getattr(each, name) for each in self._averaged(name))
            for name, measure in measures_for("classes").items()
            if measure.needs == "bag labels"
        }
        ranking = ranking_average_precision(self.labels, self.prediction.ranking_scores)
        return means | {"ranking_average_precision": ranking}

    def _bag_baseline(self, name: str) -> float | None:
        if name == "ranking_average_precision":
            return ranking_average_precision(self.labels, _trivial(self.labels, self.prediction))
        return mean_defined(each.baseline(name) for each in self._averaged(name))

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"per_label": [each.as_dict() for each in self.per_label]}


class NumberScores(Scores):
    """R² compares with the mean of these bags, so the training mean gets a little under 0."""

    kind = "numbers"

    def _measure(self) -> dict[str, float | None]:
        predicted = self.prediction.decision
        return self._errors(predicted) | {"spearman": spearman(self.labels, predicted)}

    def _errors(self, predicted: np.ndarray) -> dict[str, float | None]:
        errors = predicted - self.labels
        squared = float(np.mean(errors**2))
        r2 = 1 - squared / float(self.labels.var()) if np.ptp(self.labels) else None
        return {"r2": r2, "rmse": squared**0.5, "mae": float(np.mean(np.abs(errors)))}

    def _bag_baseline(self, name: str) -> float | None:
        return 0.0 if name == "spearman" else self._errors(_trivial(self.labels, self.prediction))[name]


def _trivial(labels: np.ndarray, prediction: Prediction) -> np.ndarray:
    """The training bags' mean; for a prediction that does not say, that of these bags."""
    if prediction.trivial is not None:
        return prediction.trivial
    return np.broadcast_to(labels.mean(axis=0), labels.shape)


_BY_KIND: dict[Kind, type[Scores]] = {each.kind: each for each in (ClassScores, LabelSetScores, NumberScores)}


def evaluate(dataset: Dataset, prediction: Prediction) -> Scores:
    """Score a prediction whose classes or labels are in the order of `dataset.class_names`.

    Returns
    -------
    `Scores` with each measure as an attribute, None where it is undefined, and `baseline(name)` for a
    trivial answer.
    """
    labels = dataset.required_labels()
    if prediction.kind != dataset.target.kind:
        raise MimnError(f"The prediction is of {prediction.kind}, but the labels are {dataset.target.kind}.")
    instances = None if dataset.truth is None else InstanceMeasures(KnownInstances.of(dataset), prediction)
    return score(labels, prediction, instances, len(dataset.class_names))


def score(
    labels: np.ndarray, prediction: Prediction, instances: InstanceMeasures | None = None, n_classes: int = 2
) -> Scores:
    """`evaluate` on bare labels, with the measures of their instances if those have labels."""
    if len(prediction.decision) != len(labels):
        raise MimnError(
            f"The prediction is for {len(prediction.decision):,} bags, but there are {len(labels):,}."
        )
    if labels.ndim == 2 and labels.shape != prediction.decision.shape:
        raise MimnError(f"The prediction does not have a column for each of the {labels.shape[1]} labels.")
    is_known = instances is not None and instances.known.is_known.any()
    return _BY_KIND[prediction.kind](labels, prediction, instances if is_known else None, n_classes)


def confusion_matrix(labels: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """True class × predicted class."""
    pairs = labels.astype(np.int64) * n_classes + predicted
    return np.bincount(pairs, minlength=n_classes**2).reshape(n_classes, n_classes)
