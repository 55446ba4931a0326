"""What regressors share: their numbers, and the public methods."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from mimn_engine.base.shared import BagEstimator, one_per_bag
from mimn_engine.data.bags import Bags
from mimn_engine.errors import MimnError
from mimn_engine.numerics.scaling import deviation
from mimn_engine.results import Prediction
from mimn_engine.schema import Fields, saved


@saved("regressor")
class BagRegressor(RegressorMixin, BagEstimator):
    """A scikit-learn regressor whose samples are bags.

    A method implements `_fit` (or `_fit_steps`), which gets one float per bag in the target's own units, and
    `_infer`, which returns `Prediction(numbers, instance_values)`.

    Attributes
    ----------
    mean_
        The mean of the training bags' numbers, which is the baseline of every measure.
    spread_
        Their standard deviation, or 1 if they are all equal.
    """

    mean_: float
    spread_: float

    def _encode_targets(self, y: Any, n_bags: int) -> tuple[np.ndarray, Fields]:
        try:
            numbers = np.asarray(y, np.float64)
        except (TypeError, ValueError) as error:
            raise MimnError("A regressor needs a number for each bag, not a class.") from error
        numbers = one_per_bag(numbers, n_bags)
        return numbers, {"mean_": float(numbers.mean()), "spread_": deviation(numbers)}

    def _standardised(self, numbers: np.ndarray) -> np.ndarray:
        """In standard deviations from the training mean, so that a fit does not depend on unit or offset."""
        return (numbers - self.mean_) / self.spread_

    def _in_own_units(self, standardised: np.ndarray) -> np.ndarray:
        return self.mean_ + self.spread_ * standardised.astype(np.float64)

    def infer(self, embedded: Bags) -> Prediction:
        return replace(super().infer(embedded), kind="numbers", trivial=np.full(len(embedded), self.mean_))

    def predict(self, bags: Any) -> np.ndarray:
        """One number per bag."""
        return self.predict_all(bags).decision
