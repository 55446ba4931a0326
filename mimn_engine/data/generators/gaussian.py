"""Bags of points in the plane."""

from typing import Annotated

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators import rules
from mimn_engine.parameters import Choice, Real, Seed, checked

_CORNERS = {  # layout: (centres of positive instances, centres of negative ones)
    "simple": ([(1, 1)], [(-1, 1)]),
    "complex": ([(1, 1)], [(-1, 1), (-1, -1), (1, -1)]),
    "xor": ([(1, 1), (-1, -1)], [(-1, 1), (1, -1)]),
}
_RING_RADIUS = 2.0
_LAYOUTS = {"simple": "Two clusters", "complex": "Four corners", "ring": "Ring", "xor": "XOR"}

Layout = Annotated[
    str,
    Choice(
        "Layout",
        "Where the instances lie. No straight line separates the ring or XOR.",
        _LAYOUTS,
    ),
]
Spread = Annotated[float, Real("Spread", "The standard deviation of each cluster.", 0, 10, slider=(0.05, 1))]


@checked
def make_gaussian_bags(
    layout: Layout = "complex",
    rule: rules.Rule = "mimn",
    n_bags: rules.BagCount = 200,
    bag_size: rules.BagSize = 10,
    spread: Spread = 0.3,
    ratio: rules.Ratio = 0.5,
    positive_share: rules.PositiveShare = None,
    contamination: rules.Contamination = None,
    random_state: Seed = 0,
) -> Dataset:
    """Bags of 2-D points from Gaussian clusters, of which some are positive."""
    rng = np.random.default_rng(random_state)
    labels = rules.bag_labels(n_bags, 2 * bag_size)
    counts = rules.positive_counts(rng, labels, bag_size, rule, ratio, positive_share, contamination)
    truth = rng.permuted(np.tile(np.arange(bag_size), (n_bags, 1)), axis=1) < counts[:, None]
    place = rng.random(truth.shape)
    if layout == "ring":
        angle = 2 * np.pi * place
        positive, negative = np.zeros(2), _RING_RADIUS * np.stack([np.cos(angle), np.sin(angle)], axis=-1)
    else:
        positive, negative = (np.array(at)[(place * len(at)).astype(int)] for at in _CORNERS[layout])
    points = np.where(truth[..., None], positive, negative) + spread * rng.standard_normal((*truth.shape, 2))
    name = f"Gaussian bags ({_LAYOUTS[layout]}, {rule.upper()})"
    return rules.generated(name, rules.equal_bags(points), labels, truth, feature_names=("x₁", "x₂"))
