"""Bags in which something else travels with the concept."""

from typing import Annotated

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators import rules
from mimn_engine.parameters import Integer, Real, Seed, checked

_MOST_TUMOUR, _MOST_INK = 2, 4  # instances in a positive bag; there is always more ink than tumour
_CENTRES = np.array([(0, 0), (2.2, -0.4), (-0.8, 2.6)])  # of healthy tissue, tumour and ink

BagSize = Annotated[int, Integer("Bag size", "Instances in each bag.", _MOST_TUMOUR + _MOST_INK, 100_000)]
Spread = Annotated[float, Real("Spread", "The standard deviation of each cluster.", 0, 10, slider=(0.05, 1))]
Features = Annotated[int, Integer("Features", "Those after the first two are noise.", 2, 4096, advanced=True)]


@checked
def make_inked_tumours(
    n_bags: rules.BagCount = 100,
    bag_size: BagSize = 12,
    spread: Spread = 0.35,
    n_features: Features = 2,
    random_state: Seed = 0,
) -> Dataset:
    """Beside every tumour lies more ink from a pen, and bag labels cannot tell which of them matters."""
    rng = np.random.default_rng(random_state)
    labels = rules.bag_labels(n_bags, bag_size * n_features)
    tumour = labels * rng.integers(1, _MOST_TUMOUR + 1, n_bags)
    ink = labels * rng.integers(_MOST_TUMOUR + 1, _MOST_INK + 1, n_bags)
    place = rng.permuted(np.tile(np.arange(bag_size), (n_bags, 1)), axis=1)
    kinds = np.select([place < tumour[:, None], place < (tumour + ink)[:, None]], [1, 2])
    points = spread * rng.standard_normal((n_bags, bag_size, n_features))
    points[..., :2] += _CENTRES[kinds]
    names = ("cell density", "blueness", *(f"noise {number}" for number in range(1, n_features - 1)))
    return rules.generated(
        "Tumours and ink", rules.equal_bags(points), labels, kinds == 1, feature_names=names
    )
