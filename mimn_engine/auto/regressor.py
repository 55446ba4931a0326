"""The automatic method for numbers."""

from typing import ClassVar

import numpy as np
from sklearn.base import clone

from mimn_engine.auto.members import MemberResult
from mimn_engine.auto.mixture import Mixture, mix
from mimn_engine.auto.sampling import bags_to_validate
from mimn_engine.base import BagRegressor, estimator, learned
from mimn_engine.data.bags import Bags
from mimn_engine.pooled.estimator import PooledRegressor
from mimn_engine.pooled.pooling import are_shares
from mimn_engine.progress import stage
from mimn_engine.results import Prediction

_FOLDS = 5


@estimator
class AutoRegressor(BagRegressor):
    """Blends the default regressor, bag distances, kernels and trees by cross-validation.

    Attributes
    ----------
    members_
        Each member's title and weight.
    mixture_
        The members that see whole bags, and the weights.
    pooled_
        The default regressor, which is a member and gives the instances' values.
    predicts_shares_
        Whether the training numbers were shares, so that predictions stay between 0 and 1.
    summary_
        What it chose.
    """

    reads_in_chunks: ClassVar[bool] = True

    members_: dict[str, MemberResult] = learned()
    mixture_: Mixture = learned()
    pooled_: PooledRegressor = learned()
    predicts_shares_: bool = learned()
    summary_: str = learned()

    def _fit(self, bags: Bags, numbers: np.ndarray) -> None:
        rng = np.random.default_rng(self.random_state)
        with stage(0.0, "Trying pooled instance values"):
            default = PooledRegressor(scaling="none", random_state=int(rng.integers(2**30)))
            self.pooled_ = default.fit(bags, numbers, self._groups)
        chosen = bags_to_validate(bags, np.zeros(len(bags), np.int64), rng)
        sample, known = bags if len(chosen) == len(bags) else bags[chosen], numbers[chosen]
        settled = {name: default.chosen_[name] for name in ("pooling", "kernel", "penalty")}

        def refitted(seen: np.ndarray, unseen: np.ndarray) -> np.ndarray:
            groups = None if self._groups is None else self._groups[chosen[seen]]
            model = clone(default).set_params(**settled).fit(sample[seen], known[seen], groups)
            return self._standardised(model.predict(sample[unseen]))[:, None]

        folds = self._inner_folds(numbers, _FOLDS, chosen)
        mixed = mix(sample, self._standardised(known)[:, None], folds, {"pooled": refitted}, rng)
        self.mixture_, self.members_ = mixed.mixture, mixed.members
        self.predicts_shares_ = are_shares(bags, numbers)
        values = f"Instance values are those of the default regressor. {default.summary_}"
        self.summary_ = " ".join(
            [mixed.summary, values, *mixed.mixture.whole_bags.bank.describe_limits(bags)]
        )

    def _infer(self, embedded: Bags) -> Prediction:
        pooled = self.pooled_.predict_all(embedded)
        scores = self.mixture_.scores(embedded, {"pooled": self._standardised(pooled.decision)[:, None]})
        numbers = self._in_own_units(scores[:, 0])
        return Prediction(numbers.clip(0, 1) if self.predicts_shares_ else numbers, pooled.instance_scores)

    def _findings(self) -> str:
        return self.summary_
