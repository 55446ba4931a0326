"""Bags of points in the plane."""

from typing import Annotated

import numpy as np

from mimn_engine.data.bags import Bags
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
_FEATURES = ("x₁", "x₂")
_BIRDS = ("jay", "owl", "wren")
_BIRD_CENTRES = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])  # the background first
# The sets of birds and how often each is heard. The wren is seldom without the owl, so it is easily mistaken.
_CHORUSES = {
    (1, 0, 0): 0.25,
    (0, 1, 0): 0.2,
    (0, 0, 1): 0.05,
    (1, 1, 0): 0.15,
    (0, 1, 1): 0.25,
    (1, 1, 1): 0.1,
}

Layout = Annotated[
    str,
    Choice(
        "Layout",
        "Where the instances lie. No straight line separates the ring or XOR.",
        _LAYOUTS,
        when={"target": ("classes", "count", "share", "maximum")},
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
    target: rules.Goal = "classes",
) -> Dataset:
    """Bags of 2-D points from Gaussian clusters, of which some are positive."""
    rng = np.random.default_rng(random_state)
    if target != "classes":
        rules.check_size(n_bags, 2 * bag_size)
        if target == "labels":
            return _label_sets(rng, n_bags, bag_size, spread)
        return _numbers(rng, target, layout, n_bags, bag_size, spread)
    labels = rules.bag_labels(n_bags, 2 * bag_size)
    counts = rules.positive_counts(rng, labels, bag_size, rule, ratio, positive_share, contamination)
    truth = rng.permuted(np.tile(np.arange(bag_size), (n_bags, 1)), axis=1) < counts[:, None]
    positive, negative = _centres(layout, rng.random(truth.shape))
    points = np.where(truth[..., None], positive, negative) + spread * rng.standard_normal((*truth.shape, 2))
    name = f"Gaussian bags ({_LAYOUTS[layout]}, {rule.upper()})"
    return rules.generated(name, rules.equal_bags(points), labels, truth, feature_names=_FEATURES)


def _centres(layout: str, place: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each `place` from 0 to 1, the centre of a positive instance and that of a negative one."""
    if layout == "ring":
        angle = 2 * np.pi * place
        return np.zeros(2), _RING_RADIUS * np.stack([np.cos(angle), np.sin(angle)], axis=-1)
    positive, negative = (np.array(at)[(place * len(at)).astype(int)] for at in _CORNERS[layout])
    return positive, negative


def _numbers(
    rng: np.random.Generator, goal: str, layout: str, n_bags: int, size: int, spread: float
) -> Dataset:
    """An instance's value is how far it lies on the way from a negative centre to a positive one."""
    sizes = np.full(n_bags, size) if goal == "maximum" else rules.varied_sizes(rng, n_bags, size)
    levels, chances = np.repeat(rng.random(n_bags), sizes), rng.random(sizes.sum())
    positive, negative = _centres(layout, rng.random(len(levels)))
    way, noise = positive - negative, spread * rng.standard_normal((len(levels), 2))
    if goal == "maximum":
        values = levels * chances**3  # most are low, so that the mean says less than the highest
        noise -= way * (np.sum(noise * way, axis=1) / np.sum(way**2, axis=1))[:, None]
    else:
        values = (chances < levels).astype(np.float64)
    bags = Bags.from_sizes(negative + values[:, None] * way + noise, sizes)
    name = f"Gaussian bags ({_LAYOUTS[layout]}, {goal})"
    return rules.with_numbers(name, bags, values, goal, goal, feature_names=_FEATURES)


def _label_sets(rng: np.random.Generator, n_bags: int, size: int, spread: float) -> Dataset:
    """A corner for each of three birds, and one for the background."""
    heard = rng.choice(list(_CHORUSES), n_bags, p=list(_CHORUSES.values())) * np.arange(1, len(_BIRDS) + 1)
    turns = rng.permuted(heard, axis=1)[:, np.arange(size) % len(_BIRDS)]
    is_song = (np.arange(size) < len(_BIRDS)) | (rng.random((n_bags, size)) < 0.6)
    kinds = rng.permuted(turns * is_song, axis=1)
    bags = rules.equal_bags(_BIRD_CENTRES[kinds] + spread * rng.standard_normal((n_bags, size, 2)))
    return rules.with_label_sets(
        "Gaussian bags (label sets)", bags, kinds.ravel(), _BIRDS, feature_names=_FEATURES
    )
