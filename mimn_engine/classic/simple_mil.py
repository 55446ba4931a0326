"""Simple MIL: the baseline that ignores the bags while it trains."""

import numpy as np

from mimn_engine.base import estimator, learned
from mimn_engine.classic.instance_method import UnitScaleClassifier
from mimn_engine.classic.lda import Shrinkage, lda_and_shrinkage
from mimn_engine.data.bags import Bags
from mimn_engine.numerics.decisions import bag_maxima, best_threshold, instance_prediction
from mimn_engine.numerics.linear import LinearModel
from mimn_engine.results import Prediction


@estimator
class SimpleMILClassifier(UnitScaleClassifier):
    """LDA on instances that carry their bag's label. A bag scores its greatest posterior log-odds."""

    shrinkage: Shrinkage = None

    model_: LinearModel = learned()
    threshold_: float = learned()

    def _learn(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> None:
        self.model_, shrinkage = lda_and_shrinkage(bags.instances, bags.spread(labels), self.shrinkage)
        self.chosen_ = {"shrinkage": shrinkage}
        self.threshold_ = best_threshold(bag_maxima(bags, self.model_.decision(bags.instances)), labels)

    def _infer(self, embedded: Bags) -> Prediction:
        return instance_prediction(embedded, self.model_.decision(embedded.instances) - self.threshold_)
