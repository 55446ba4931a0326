"""What estimators inherit, and how one is declared."""

from mimn_engine.base.classifier import NO_INSTANCE_DECIDES, BagClassifier, best_of_classes
from mimn_engine.base.declaring import estimator, learned
from mimn_engine.base.regressor import BagRegressor
from mimn_engine.base.shared import BagEstimator, UntrainedError

__all__ = [
    "NO_INSTANCE_DECIDES",
    "BagClassifier",
    "BagEstimator",
    "BagRegressor",
    "UntrainedError",
    "best_of_classes",
    "estimator",
    "learned",
]
