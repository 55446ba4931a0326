"""The default regressor as a scikit-learn estimator."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from mimn_engine.base import BagRegressor, estimator, learned
from mimn_engine.data.bags import Bags
from mimn_engine.numerics.feature_map import FeatureMap
from mimn_engine.numerics.threads import blas_for
from mimn_engine.pooled.choices import choose
from mimn_engine.pooled.path import Path, falling_penalties, scores_of
from mimn_engine.pooled.pooling import Pooling
from mimn_engine.pooled.settings import PooledSettings
from mimn_engine.progress import stage
from mimn_engine.results import Prediction, Snapshot

_FOLDS, _STEPS_PER_FALL = 3, 2
_MOST_BAGS, _FEWEST_BAGS, _MOST_INSTANCES = 1500, 200, 100_000  # on which models are tried


@estimator
class PooledRegressor(PooledSettings, BagRegressor):
    """Gives each instance a value, and predicts a bag's number as their mean, sum or maximum.

    What the settings leave open is chosen by cross-validation inside the training bags, and `summary()` says
    why. `score_instances` gives the values. For shares from 0 to 1 they are probabilities.

    >>> bags = list(np.random.default_rng(0).random((60, 5, 2)))
    >>> model = PooledRegressor().fit(bags, [bag[:, 0].max() + 3 for bag in bags])
    >>> model.pooling_.kind, model.score_instances([[[0.5, 0.9]]])[0].round(1)
    ('max', array([3.5]))

    Attributes
    ----------
    pooling_
        Its `kind` is "mean", "sum" or "max", and it turns scores into values.
    feature_map_
        The kernel's features, or None for a linear model.
    weights_
        w and then b, of an instance's score.
    summary_
        What was chosen, and why.
    """

    reads_in_chunks: ClassVar[bool] = True

    pooling_: Pooling = learned()
    feature_map_: FeatureMap | None = learned()
    weights_: np.ndarray = learned()
    summary_: str = learned()

    def _fit_steps(self, bags: Bags, numbers: np.ndarray) -> Iterator[Snapshot]:
        affordable = np.clip(_MOST_INSTANCES * len(bags) // bags.n_instances, _FEWEST_BAGS, _MOST_BAGS)
        chosen = np.sort(np.random.default_rng(self.random_state).permutation(len(bags))[:affordable])
        settings = PooledSettings(**self.get_params())
        with blas_for(bags.instances.size), stage(None, "Choosing the model"):
            folds = self._inner_folds(numbers, _FOLDS, chosen)
            trial, self.summary_ = choose(bags, numbers, chosen, folds, settings)
        self.pooling_, self.feature_map_ = trial.pooling, trial.feature_map
        self.chosen_ = {
            "pooling": trial.pooling.kind,
            "kernel": trial.kernel,
            "penalty": trial.penalty,
            "values": "probabilities" if trial.pooling.is_bounded else "free",
            "n_landmarks": 0 if trial.feature_map is None else len(trial.feature_map.landmarks),
        }
        if trial.feature_map is not None:
            bags = trial.mapped if len(chosen) == len(bags) else trial.feature_map.for_training(bags)
        return _steps(bags, numbers, trial.pooling, trial.penalty)

    def _embed(self, bags: Bags) -> Bags:
        return bags if self.feature_map_ is None else self.feature_map_.apply(bags)

    def _infer(self, embedded: Bags) -> Prediction:
        values = self.pooling_.values(scores_of(embedded.instances, self.weights_))
        return Prediction(self.pooling_.numbers(embedded, values), values)

    def _findings(self) -> str:
        return self.summary_

    def formula_lines(self) -> list[tuple[str, str]]:
        return PooledSettings(**self.get_params() | getattr(self, "chosen_", {})).formula_lines()


def _steps(bags: Bags, numbers: np.ndarray, pooling: Pooling, penalty: float) -> Iterator[Snapshot]:
    """The loss of every snapshot is that under the final penalty."""
    path = Path(bags, numbers, pooling, np.arange(len(bags)))
    yield Snapshot(0, path.weights, *path.losses(penalty))
    penalties = falling_penalties(len(bags), penalty, _STEPS_PER_FALL)
    for step, present in enumerate(penalties, 1):
        with blas_for(bags.instances.size):
            path.step(present)
        reason = "The penalty has fallen to its final value." if step == len(penalties) else None
        yield Snapshot(step, path.weights, *path.losses(penalty), stop_reason=reason)
