"""The instances, with what a sample of the training ones says about their features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.numerics.gaps import filled_like
from mimn_engine.numerics.sampling import evenly
from mimn_engine.numerics.scaling import Scaling

_SAMPLE_VALUES = 2_000_000
_SAMPLE_ROWS = 20_000
_LEAST_SIDE = 5  # of a picture, in pixels
_ALIKE = 0.2  # the least mean correlation of neighbouring pixels


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    bags: Bags  # with no missing values
    training: np.ndarray  # the bags that anything may be fitted on
    names: tuple[str, ...] | None = None

    @classmethod
    def of(cls, dataset: Dataset, training: np.ndarray) -> "FeatureSpace":
        return cls(filled_like(dataset.bags, training), training, dataset.feature_names)

    def name(self, feature: int) -> str:
        return self.names[feature] if self.names else f"feature {feature + 1}"

    @cached_property
    def sample_rows(self) -> np.ndarray:
        rows = self.bags.rows_of(self.training)
        wanted = min(len(rows), _SAMPLE_ROWS, max(500, _SAMPLE_VALUES // self.bags.n_features))
        return np.sort(np.random.default_rng(0).choice(rows, wanted, replace=False))

    def sample(self) -> np.ndarray:
        return self.bags.instances[self.sample_rows].astype(np.float64)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.fit(Bags.from_sizes(self.sample(), [len(self.sample_rows)]), "auto")

    @cached_property
    def spread(self) -> np.ndarray:
        """Each feature's standard deviation."""
        return self.sample().std(axis=0)

    def scaled_sample(self) -> np.ndarray:
        return (self.sample() - self.scaling.centre) * self.scaling.factor

    def along(self, directions: np.ndarray, rows: np.ndarray | slice | None = None) -> np.ndarray:
        """The place of these instances, or of all, along each direction: a column in scaled features."""
        directions = directions * self.scaling.factor[:, None]
        instances = self.bags.instances if rows is None else self.bags.instances[rows]
        places = instances @ directions.astype(instances.dtype)
        places -= self.scaling.centre @ directions
        return places

    @cached_property
    def pixel_grid(self) -> tuple[int, int] | None:
        """Height and width, if the features behave as the rows of a picture do.

        A pixel is like its neighbours to the right and below, and less like those two along from the latter.
        """
        count = self.bags.n_features
        widths = [
            width
            for width in range(_LEAST_SIDE, count // _LEAST_SIDE + 1)
            if count % width == 0 and count / 2 <= width**2 <= 2 * count
        ]
        if not widths:
            return None
        centred = evenly(self.scaled_sample(), 2000)
        power = np.vdot(centred, centred) or 1.0

        def likeness(lag: int) -> float:
            return float(np.einsum("ij,ij->", centred[:, lag:], centred[:, :-lag]) / power)

        width = max(widths, key=likeness)
        peak = likeness(width) - max(likeness(width - 2), likeness(width + 2))
        return (count // width, width) if min(likeness(1), likeness(width), 2 * peak) > _ALIKE else None
