"""Scores of different folds' models on one scale, so that they can be drawn and ranked together."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.evaluation.folds import Trainer
from mimn_engine.numerics.sampling import by_class_in_turn
from mimn_engine.results import Prediction

_MOST_BAGS = 100


@dataclass(frozen=True, eq=False)
class OnCommonScale:
    """A fitted model whose scores are in units of their typical size on its training bags.

    Zero stays where it is, so no label changes.
    """

    model: Any
    decision_unit: float
    instance_unit: float

    @classmethod
    def of(cls, model: Any, training: Dataset) -> "OnCommonScale":
        chosen = by_class_in_turn(training.required_labels(), _MOST_BAGS, np.random.default_rng(0))
        found: Prediction = model.predict_all(training.bags[chosen])
        return cls(model, _typical_size(found.decision), _typical_size(found.instance_scores))

    def predict_all(self, bags: Bags) -> Prediction:
        found: Prediction = self.model.predict_all(bags)
        return replace(
            found,
            decision=found.decision / self.decision_unit,
            instance_scores=None
            if found.instance_scores is None
            else found.instance_scores / self.instance_unit,
            class_scores=found.class_scores
            and tuple(each / self.instance_unit for each in found.class_scores),
        )


def train_on_common_scale(train: Trainer, training: Dataset) -> tuple[OnCommonScale, dict[str, Any]]:
    """A `Trainer`, once its first argument is bound."""
    model, settings = train(training)
    return OnCommonScale.of(model, training), settings


def _typical_size(scores: np.ndarray | None) -> float:
    """The median of the sizes that are not zero."""
    return float(np.median(np.abs(scores[scores != 0]))) if scores is not None and scores.any() else 1.0
