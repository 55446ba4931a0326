"""Images as bags of pixels."""

from typing import Annotated

import numpy as np

from mimn_engine.data.appearance import Pictures
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators import rules
from mimn_engine.parameters import Choice, Integer, Real, Seed, checked

GREEN = (0.0, 1.0, 0.0)

ImageSize = Annotated[int, Integer("Image size", "Pixels along each side.", 2, 256)]
Spread = Annotated[
    float, Real("Spread", "The standard deviation of noise added to every channel.", 0, 10, slider=(0, 0.6))
]
Goal = Annotated[
    str,
    Choice(
        "Target", "What an image's label says: whether it is positive, or how much of it is green.",
        {"classes": "Two classes", "share": "Share"}, advanced=True,
    ),
]  # fmt: skip


@checked
def make_noisy_images(
    rule: rules.Rule = "mimn",
    n_bags: rules.BagCount = 200,
    image_size: ImageSize = 10,
    spread: Spread = 0.0,
    ratio: rules.Ratio = 0.5,
    positive_share: rules.PositiveShare = None,
    contamination: rules.Contamination = None,
    random_state: Seed = 0,
    target: Goal = "classes",
) -> Dataset:
    """Red and blue noise with a green square in the middle; each pixel is an instance."""
    rng = np.random.default_rng(random_state)
    pixels = image_size**2
    labels = rules.bag_labels(n_bags, 3 * pixels)
    counts = rules.positive_counts(rng, labels, pixels, rule, ratio, positive_share, contamination)
    low, high = rules.count_limits(labels, pixels, rule, ratio)
    sides = np.clip(np.round(np.sqrt(counts)), np.ceil(np.sqrt(low)), np.floor(np.sqrt(high)))[:, None]
    if target == "share":
        sides = rng.integers(image_size + 1, size=(n_bags, 1))
    from_edge = np.arange(image_size) - (image_size - sides) // 2
    inside = (from_edge >= 0) & (from_edge < sides)
    truth = inside[:, :, None] & inside[:, None, :]
    images = rng.random((*truth.shape, 3)) * (1, 0, 1)
    images[truth] = GREEN
    if spread:
        images = np.clip(images + spread * rng.standard_normal(images.shape), 0, 1)
    row, column = np.divmod(np.arange(pixels, dtype=np.int32), image_size)
    boxes = np.column_stack([column, row, np.ones_like(row), np.ones_like(row)])
    bags = rules.equal_bags(images.reshape(n_bags, pixels, 3))
    known = {
        "feature_names": ("red", "green", "blue"),
        "appearance": Pictures(np.round(255 * images).astype(np.uint8), np.tile(boxes, (n_bags, 1))),
    }
    if target == "share":
        return rules.with_numbers(
            "Noisy images (share)", bags, truth.ravel(), target, "share of green", **known
        )
    return rules.generated(f"Noisy images ({rule.upper()})", bags, labels, truth, **known)
