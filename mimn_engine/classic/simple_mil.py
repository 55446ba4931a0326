"""Simple MIL: the baseline that ignores the bags while it trains."""

import numpy as np

from mimn_engine.base import estimator, learned
from mimn_engine.classic.instance_method import BestInstanceClassifier
from mimn_engine.classic.lda import Shrinkage, fit_lda
from mimn_engine.data.bags import Bags
from mimn_engine.numerics.linear import LinearModel


@estimator
class SimpleMILClassifier(BestInstanceClassifier):
    """LDA on instances that carry their bag's label. A bag scores its greatest posterior log-odds."""

    shrinkage: Shrinkage = None

    model_: LinearModel = learned()

    def _learn_scores(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> None:
        self.model_ = fit_lda(bags.instances, bags.spread(labels), self.shrinkage)

    def _score(self, instances: np.ndarray) -> np.ndarray:
        return self.model_.decision(instances)
