"""What the methods that score instances share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mimn_engine.base import BagClassifier
from mimn_engine.data.bags import Bags
from mimn_engine.numerics.decisions import instance_prediction
from mimn_engine.numerics.scaling import Scaling
from mimn_engine.results import Beliefs, Prediction, Region, Snapshot

MOST_MARKED = 2000  # instances in one step's beliefs


class UnitScaleClassifier(BagClassifier):
    """A method whose settings presume centred features with a mean variance of 1.

    Unscaled features get one shift and one common factor, which changes no angle or ratio of distances.
    """

    unit_: Scaling
    n_varying_: int

    def _learn(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def _learn_steps(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> Iterator[Snapshot]:
        self._learn(bags, labels, rng)
        yield from ()

    def _fit_steps(self, bags: Bags, labels: np.ndarray) -> Iterator[Snapshot]:
        self.unit_ = Scaling.fit(bags, "shared" if self.scaling == "none" else "none")
        self.n_varying_ = max(1, int(np.count_nonzero(self.scaling_.factor * self.unit_.factor)))
        return self._learn_steps(self.unit_.apply(bags), labels, np.random.default_rng(self.random_state))

    def _embed(self, bags: Bags) -> Bags:
        return self.unit_.apply(bags)


class BestInstanceClassifier(UnitScaleClassifier):
    """A bag's score is that of its best instance, less a threshold. It is fitted in steps."""

    # What `_score` reads, the threshold, the step's beliefs, and a sentence on what the step did.
    weights_: tuple[Any, float, Beliefs | None, str]

    @property
    def threshold_(self) -> float:
        return self.weights_[1]

    def beliefs(self) -> Beliefs | None:
        return None if self.per_class_ else self.weights_[2]

    def _findings(self) -> str:
        return self.weights_[3]

    def _score(self, instances: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _region(self) -> Region | None:
        """Where instances score above the threshold, in the units that `_score` sees."""
        return None

    def _infer(self, embedded: Bags) -> Prediction:
        return instance_prediction(embedded, self._score(embedded.instances) - self.threshold_)

    def regions(self) -> list[Region]:
        if self.scaling_.polar:  # a box there is no box in the features
            return []
        if self.per_class_:
            found = [
                Region(region.shape, f"{region.name} of {name}", region.centre, region.radii)
                for name, model in zip(self._separate_classes, self.per_class_, strict=True)
                for region in model.regions()
            ]
        else:
            region = self._region()
            found = [] if region is None else [_unscaled(region, self.unit_)]
        return [_unscaled(region, self.scaling_) for region in found]


def _unscaled(region: Region, scaling: Scaling) -> Region:
    varies = scaling.factor > 0
    unit = 1 / np.where(varies, scaling.factor, 1)
    centre = scaling.centre + region.centre * unit * varies
    return Region(region.shape, region.name, centre, np.where(varies, region.radii * unit, np.inf))
