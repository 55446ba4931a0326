"""Scores of different folds' models on one scale, so that they can be drawn and ranked together."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.evaluation.folds import Trainer
from mimn_engine.numerics.sampling import by_class_in_turn
from mimn_engine.results import Prediction

_MOST_BAGS = 100


class Units(NamedTuple):
    """The typical sizes of a model's decisions and of its instances' scores."""

    decision: float
    instance: float

    @classmethod
    def of(cls, model: Any, training: Dataset) -> "Units":
        """The typical sizes of a model's scores on its training bags, so that no test bag has a say."""
        if training.target.is_numbers:
            return cls(1.0, 1.0)  # they are in the target's units already
        labels = training.required_labels()
        classes = labels.argmax(axis=1) if training.target.is_label_sets else labels
        chosen = by_class_in_turn(classes, _MOST_BAGS, np.random.default_rng(0))
        found: Prediction = model.predict_all(training.bags[chosen])
        return cls(_typical_size(found.decision), _typical_size(found.instance_scores))

    def divide(self, found: Prediction) -> Prediction:
        """Zero stays where it is, so no label changes."""
        return replace(
            found,
            decision=found.decision / self.decision,
            instance_scores=None if found.instance_scores is None else found.instance_scores / self.instance,
            class_scores=found.class_scores and tuple(each / self.instance for each in found.class_scores),
        )


@dataclass(frozen=True, eq=False)
class _InOwnUnits:
    model: Any
    units: Units

    def predict_all(self, bags: Bags) -> Prediction:
        return self.units.divide(self.model.predict_all(bags))


def train_on_common_scale(train: Trainer, training: Dataset) -> tuple[Any, dict[str, Any]]:
    """A `Trainer`, once its first argument is bound, whose models' scores have a typical size of 1."""
    model, settings = train(training)
    return _InOwnUnits(model, Units.of(model, training)), settings


def _typical_size(scores: np.ndarray | None) -> float:
    """The median of the sizes that are not zero."""
    return float(np.median(np.abs(scores[scores != 0]))) if scores is not None and scores.any() else 1.0
