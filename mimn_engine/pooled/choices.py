"""The automatic pooling, kernel, values and penalty, by cross-validation inside the training bags."""

from dataclasses import dataclass, replace

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.splits import Split
from mimn_engine.errors import MimnError
from mimn_engine.numerics.feature_map import FeatureMap
from mimn_engine.pooled.path import Path, falling_penalties
from mimn_engine.pooled.pooling import Pooling, are_shares
from mimn_engine.pooled.settings import PooledSettings

_POOLING_NAMES = {"mean": "mean", "sum": "sum", "max": "maximum"}
_UNTRIED_PENALTY, _LEAST_PENALTY = 1.0, 4.0**-11
_LEAD = 0.02  # of the squared error, by which the less plain must win
_NEARLY_EXACT = 1e-4  # of the numbers' variance
_POOR = 0.3  # likewise: where a soft RBF leaves this much unexplained, the narrower plain one is tried too
_PATIENCE, _GAIN = 2, 0.002  # steps of the leader without a gain of this share of the error
_HEAD_START, _IN_REACH = 3, 0.6  # steps, after which a trial needs this share of the leader's R² to go on


@dataclass(eq=False)
class Trial:
    """One kind of model, with the penalty under which it best predicted bags that it had not seen."""

    pooling: Pooling
    feature_map: FeatureMap | None
    mapped: Bags  # those on which it was tried
    penalty: float
    error: float = np.inf  # as a share of the numbers' variance; infinite if it was not tried

    @property
    def kernel(self) -> str:
        return "linear" if self.feature_map is None else self.feature_map.kernel

    def describe(self) -> str:
        values = "probabilities" if self.pooling.is_bounded else "values"
        shape = "linear" if self.feature_map is None else "curved"
        return f"the {_POOLING_NAMES[self.pooling.kind]} of {shape} instance {values}"


def choose(
    bags: Bags, numbers: np.ndarray, chosen: np.ndarray, folds: list[Split], settings: PooledSettings
) -> tuple[Trial, str]:
    """The model to train, and why in words. `folds` divide the `chosen` bags, on which models are tried."""
    poolings, sample = _poolings(bags, numbers, settings), bags if len(chosen) == len(bags) else bags[chosen]
    is_open = len(poolings) > 1 or settings.kernel == "auto" or settings.penalty is None

    def tried(kernel: str, poolings: list[Pooling]) -> list[Trial]:
        feature_map = None if kernel == "linear" else FeatureMap.fit(bags, replace(settings, kernel=kernel))
        mapped = sample if feature_map is None else feature_map.for_training(sample)
        rivals = [Trial(each, feature_map, mapped, settings.penalty or _UNTRIED_PENALTY) for each in poolings]
        if folds and is_open:
            _race(rivals, numbers[chosen], folds, settings.penalty)
        return rivals

    trials = tried("linear" if settings.kernel == "auto" else settings.kernel, poolings)
    if not is_open:
        return trials[0], ""
    if not folds:
        return trials[0], f"Took {trials[0].describe()}: these bags are too few or too alike to choose by."
    if settings.kernel == "auto" and _best_of(trials).error > _NEARLY_EXACT:
        trials += tried("soft-rbf", poolings)
    best = _best_of(trials)
    if settings.kernel == "auto" and best.feature_map is not None and best.error > _POOR:
        best = min(best, *tried("rbf", [best.pooling]), key=lambda trial: trial.error)
    sentence = f"Chose {best.describe()}: inside the training bags its R² is {1 - best.error:.2f}"
    if others := [trial for trial in trials if trial.pooling.kind != best.pooling.kind]:
        rival = _best_of(others)
        sentence += f", against {1 - rival.error:.2f} for {_POOLING_NAMES[rival.pooling.kind]} pooling"
    return best, f"{sentence}."


def _best_of(trials: list[Trial]) -> Trial:
    """The first, which is the plainest, unless a later one is clearly better."""
    best = trials[0]
    for trial in trials[1:]:
        if trial.error < (1 - _LEAD) * best.error - _NEARLY_EXACT:
            best = trial
    return best


def _poolings(bags: Bags, numbers: np.ndarray, settings: PooledSettings) -> list[Pooling]:
    kinds = ["mean", "sum", "max"] if settings.pooling == "auto" else [settings.pooling]
    free = {kind: Pooling.free(kind, bags, numbers) for kind in kinds}
    bounded = {kind: found for kind in kinds if (found := Pooling.counting(kind, bags, numbers))}
    is_share = are_shares(bags, numbers)
    if settings.pooling == "auto" and np.ptp(bags.sizes) == 0:  # a sum is then a mean in another unit
        del free["sum"]
        bounded.pop("mean" if "sum" in bounded and not is_share else "sum", None)
    if settings.values == "probabilities" and not bounded:
        raise MimnError(
            "Instance values can be probabilities only if the bags' numbers are shares from 0 to 1, or "
            "counts of instances. Set values to 'auto'."
        )
    if settings.values == "probabilities" or (settings.values == "auto" and is_share):
        return list(bounded.values())
    return [*free.values(), *bounded.values()] if settings.values == "auto" else list(free.values())


def _race(rivals: list[Trial], numbers: np.ndarray, folds: list[Split], penalty: float | None) -> None:
    """Give each its error and, unless that is given, its penalty. Those that fall far behind drop out."""
    paths = {each: [Path(each.mapped, numbers, each.pooling, seen) for seen, _ in folds] for each in rivals}
    idle_steps, held_out = dict.fromkeys(rivals, 0), np.empty(len(numbers))
    penalties = falling_penalties(len(numbers), penalty or _LEAST_PENALTY)
    for step, present in enumerate(penalties):
        for trial, each_fold in paths.items():
            for path, (_, unseen) in zip(each_fold, folds, strict=True):
                path.step(present)
                held_out[unseen] = path.errors[unseen]
            error = float(np.mean(held_out**2))
            idle_steps[trial] = 0 if penalty or error < (1 - _GAIN) * trial.error else idle_steps[trial] + 1
            if error < trial.error or penalty:
                trial.error, trial.penalty = error, penalty or float(present)
        if step >= _HEAD_START:
            leader = min(rivals, key=lambda trial: trial.error)
            leading = 1 - leader.error
            paths = {
                trial: each_fold
                for trial, each_fold in paths.items()
                if idle_steps[trial] < (_PATIENCE if trial is leader else 1)
                and 1 - trial.error >= min(leading, _IN_REACH * leading)
            }
