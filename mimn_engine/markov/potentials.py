"""The cardinality potentials. Each is a list of allowed count ranges, and this is its only definition."""

from dataclasses import dataclass, replace

import numpy as np

from mimn_engine.data.ratio import ratio_threshold
from mimn_engine.schema import saved

SIZE_POWERS = {"none": 0.0, "sqrt": 0.5, "size": 1.0}


@saved("potential")
@dataclass(frozen=True)
class Potential:
    """A labelling with t positive instances scores `factor × Σ their scores + the weight of t's range`."""

    name: str
    rho: float = 0.5
    kappa: int = 5
    size_power: float = 0.0
    typical_size: float = 1.0

    @property
    def n_bins(self) -> int:
        return self.kappa if self.name == "gmimn" else 1

    def unnormalised(self) -> "Potential":
        """For when one instance decides, which it does alike in a bag of any size."""
        return replace(self, size_power=0.0)

    def ranges(self, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest count, each as bag label × bin × bag. An empty bin has low > high.

        >>> [edge.ravel().tolist() for edge in Potential("rmimn", rho=0.3).ranges(np.array([10]))]
        [[0, 3], [2, 10]]
        """
        if self.name == "gmimn":
            edges = np.arange(self.kappa + 1)[:, None] * sizes
            firsts = np.stack([-(-edges // self.kappa), edges // self.kappa + 1])
        else:
            threshold = ratio_threshold(self.rho, sizes) if self.name == "rmimn" else np.ones_like(sizes)
            firsts = np.array([[np.zeros_like(sizes), threshold], [threshold, sizes + 1]])
        firsts = firsts.astype(np.int32)
        return firsts[:, :-1], firsts[:, 1:] - 1

    def factors(self, sizes: np.ndarray) -> np.ndarray:
        """What each bag's sum of scores is multiplied by: 1 for a bag of typical size."""
        return (self.typical_size / sizes) ** self.size_power
