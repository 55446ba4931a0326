"""Classifiers on one vector of statistics per bag."""

from typing import ClassVar

import numpy as np

from mimn_engine.base import BagClassifier, estimator, learned
from mimn_engine.classic.lda import Shrinkage, lda_and_shrinkage
from mimn_engine.data.bags import Bags
from mimn_engine.numerics.chunks import reduce_bags
from mimn_engine.numerics.linear import LinearModel
from mimn_engine.results import Prediction


def bag_means(bags: Bags) -> np.ndarray:
    return reduce_bags(np.add, bags) / bags.sizes[:, None]


def bag_extremes(bags: Bags) -> np.ndarray:
    """Per bag, each feature's minimum and then each feature's maximum."""
    return np.hstack([reduce_bags(np.minimum, bags), reduce_bags(np.maximum, bags)])


@estimator
class SummaryLDAClassifier(BagClassifier):
    reads_in_chunks: ClassVar[bool] = True

    shrinkage: Shrinkage = None

    model_: LinearModel = learned()

    def _summarise(self, bags: Bags) -> np.ndarray:
        raise NotImplementedError

    def _fit(self, bags: Bags, labels: np.ndarray) -> None:
        self.model_, shrinkage = lda_and_shrinkage(self._summarise(bags), labels, self.shrinkage)
        self.chosen_ = {"shrinkage": shrinkage}

    def _infer(self, embedded: Bags) -> Prediction:
        return Prediction(self.model_.decision(self._summarise(embedded)))


@estimator
class MeanLDAClassifier(SummaryLDAClassifier):
    """Linear discriminant analysis on each bag's mean instance."""

    def _summarise(self, bags: Bags) -> np.ndarray:
        return bag_means(bags)


@estimator
class ExtremesLDAClassifier(SummaryLDAClassifier):
    """Linear discriminant analysis on each feature's minimum and maximum in the bag."""

    def _summarise(self, bags: Bags) -> np.ndarray:
        return bag_extremes(bags)
