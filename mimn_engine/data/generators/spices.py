"""Problems that range from one telling instance to a little signal in every instance."""

from typing import Annotated

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators import rules
from mimn_engine.parameters import Real, Seed, checked

_SPICES = 8  # clusters on the unit circle
_SPREAD = 0.1
_CHILLI_RADIUS = 1.4

Blend = Annotated[
    float,
    Real(
        "Concept ↔ mix", "At 0 one instance (the chilli) decides the label. At 1 the classes differ only in "
        "how much of each cluster (spice) they hold.", 0, 1, slider=(0, 1),
    ),
]  # fmt: skip


@checked
def make_concept_or_distribution(
    blend: Blend = 0.0, n_bags: rules.BagCount = 200, bag_size: rules.BagSize = 16, random_state: Seed = 0
) -> Dataset:
    """Bags that differ by one instance (a concept), by their mix of clusters (a distribution), or both."""
    rng = np.random.default_rng(random_state)
    labels = rules.bag_labels(n_bags, 2 * bag_size)
    shape = (n_bags, bag_size)
    # Positive bags favour the odd clusters and negative bags the even ones: no line can tell them apart.
    odd = rng.random(shape) < 0.5 + 0.35 * blend * (2 * labels[:, None] - 1)
    # Each bag has its own taste among the pairs of clusters, which has nothing to do with its label.
    taste = rng.dirichlet(np.full(_SPICES // 2, 3.0), n_bags).cumsum(axis=1)
    pair = (rng.random(shape)[..., None] > taste[:, None, :-1]).sum(axis=-1)
    angle = (2 * pair + odd) * 2 * np.pi / _SPICES
    points = np.stack([np.cos(angle), np.sin(angle)], axis=-1)
    truth = (np.arange(bag_size) == rng.integers(bag_size, size=(n_bags, 1))) & (labels[:, None] == 1)
    # As the blend grows, the chilli sinks into the cluster beside it.
    points[truth] = (1 + (1 - blend) * (_CHILLI_RADIUS - 1)) * np.sqrt(0.5)
    points += _SPREAD * rng.standard_normal(points.shape)
    return rules.generated(
        f"Chilli or spice shop (blend {blend:g})",
        rules.equal_bags(points),
        labels,
        truth if blend < 1 else None,
        feature_names=("x₁", "x₂"),
    )
