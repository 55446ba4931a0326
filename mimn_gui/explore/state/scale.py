"""The range that a colour scale covers, and how numbers in it are written. No Qt."""

import math
from dataclasses import dataclass

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.numerics.sampling import evenly

_SAMPLE = 5000


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def around(cls, low: float, high: float) -> "Scale":
        """The range, widened to round numbers. One of no width gets some."""
        if high - low <= 1e-9 * abs(high):
            low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
        step = 10.0 ** math.floor(math.log10((high - low) / 4))
        return cls(step * math.floor(low / step + 0.01), step * math.ceil(high / step - 0.01))

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> "Scale":
        """For numbers of which a few may lie far out, and would leave one colour for all the others."""
        return cls.around(*np.quantile(numbers, [0.01, 0.99], method="nearest").tolist())

    @classmethod
    def of_instances(cls, values: np.ndarray, bags: Bags) -> "Scale":
        """The scale of instances' values. Each bag's highest sets its top, since high values may be rare."""
        highest = np.maximum.reduceat(values, bags.starts)
        return cls.around(float(np.quantile(evenly(values, _SAMPLE), 0.03)), float(np.quantile(highest, 0.9)))

    @property
    def ends(self) -> tuple[str, str]:
        low, high = (f"{end:z.10g}".replace("-", "−") for end in (self.low, self.high))
        return low, high

    def levels(self, values: np.ndarray, count: int) -> np.ndarray:
        """Each value's step of the scale, from 0 to `count` − 1, not yet rounded down."""
        levels = (values - self.low) * (count / (self.high - self.low))
        return levels.clip(0, count - 1, out=levels)

    def text(self, value: float, sign: str = "") -> str:
        """A value to at least a hundredth of the range. `sign` may be "+"."""
        places = max(0, 2 - math.floor(math.log10(self.high - self.low) + 1e-9))
        return f"{value:{sign}z.{places}f}"
