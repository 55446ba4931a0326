"""A start from rare instances, for bags in which a network from random weights learns only the patients."""

from dataclasses import dataclass, replace

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.marks import NO_MARK
from mimn_engine.neural.layers import Layers
from mimn_engine.teaching.sample import Sample

# The directions cancel what tissue, stain and patient add, which they do only on nearly straight inputs.
_SOFT_LIMIT = 16.0
_THRESHOLDS = (0.8, 1.5)  # between which the hidden units begin to respond
_GAIN = 2.0
_FEWEST_AGAINST = 3  # marks


@dataclass(frozen=True, eq=False)
class Detector:
    """An instance's `x @ direction + shift` is 0 where it is typical, and 1 where it begins to stand out."""

    direction: np.ndarray
    shift: float


def started_from(detectors: list[Detector], layers: Layers, rng: np.random.Generator) -> Layers:
    """The hidden units take the detectors in turn, and are silent on the background."""
    layers = replace(layers, vector=layers.vector.copy(), soft_limit=_SOFT_LIMIT)
    parts = layers.parts()
    for unit, threshold in enumerate(rng.uniform(*_THRESHOLDS, layers.n_hidden)):
        detector = detectors[unit % len(detectors)]
        parts.first[:, unit] = _GAIN * _SOFT_LIMIT * detector.direction
        parts.first_bias[0, unit] = _GAIN * (detector.shift - threshold)
    return layers


def is_refuted(scores: np.ndarray, marks: np.ndarray) -> bool:
    """Whether most marks of a kind go clearly against scores that are above 0 where a network paints."""
    surely_painted = np.median(scores[scores > 0]) if (scores > 0).any() else np.inf
    against = scores[marks == 0] >= surely_painted, scores[marks == 1] <= np.median(scores)
    return any(each.sum() >= max(_FEWEST_AGAINST, len(each) / 2) for each in against)


@dataclass(frozen=True, eq=False)
class OnlyMarks:
    """In place of an `Opinion`, whose guesses about the unmarked instances are worse than a detector's."""

    sample: Sample
    targets: np.ndarray

    @classmethod
    def of(cls, bags: Bags, labels: np.ndarray, marks: np.ndarray) -> "OnlyMarks":
        rows = np.flatnonzero(marks != NO_MARK)
        sample = Sample(rows, np.ones(len(rows)), marks[rows], bags.spread(labels == 1)[rows], len(rows))
        return cls(sample, marks[rows].astype(np.float64))
