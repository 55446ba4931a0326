"""Bags of the handwritten digits that come with scikit-learn (collected by Alpaydin and Kaynak)."""

import math
from typing import Annotated

import numpy as np

from mimn_engine.data.dataset import Dataset, Pictures
from mimn_engine.data.generators import rules
from mimn_engine.errors import MimnError
from mimn_engine.parameters import Integer, Seed, checked

_SIDE = 8
_CELL = _SIDE + 2
_INK = 16

Digit = Annotated[int, Integer("Digit", "A bag is positive if it holds this digit.", 0, 9)]


@checked
def make_digit_bags(
    digit: Digit = 7, n_bags: rules.BagCount = 160, bag_size: rules.BagSize = 9, random_state: Seed = 0
) -> Dataset:
    """Real handwritten digits, dealt into bags that are positive if they hold a chosen digit."""
    from sklearn.datasets import load_digits  # slow to import, and the window lists this generator at once

    pixels, values = load_digits(return_X_y=True)
    rng = np.random.default_rng(random_state)
    labels = rules.bag_labels(n_bags, bag_size)
    counts = labels * rng.integers(1, min(2, bag_size) + 1, n_bags)
    truth = rng.permuted(np.tile(np.arange(bag_size), (n_bags, 1)), axis=1) < counts[:, None]
    chosen = np.empty(truth.shape, dtype=np.int64)
    # No digit is dealt twice, or a test bag would repeat instances from training.
    for wanted, pool in ((truth, values == digit), (~truth, values != digit)):
        if wanted.sum() > pool.sum():
            raise MimnError(
                f"{n_bags:,} bags of {bag_size:,} need more than the {len(values):,} digits there are "
                f"({np.sum(values == digit)} of them {digit}s). Ask for fewer or smaller bags."
            )
        chosen[wanted] = rng.permutation(np.flatnonzero(pool))[: wanted.sum()]
    row, column = np.divmod(np.arange(bag_size), math.ceil(math.sqrt(bag_size)))
    boxes = _CELL * np.column_stack([column, row, np.ones_like(row), np.ones_like(row)])
    images = np.full((n_bags, _CELL * (row.max() + 1), _CELL * (column.max() + 1), 3), 255, np.uint8)
    shades = np.round(255 * (1 - pixels[chosen] / _INK)).reshape(n_bags, bag_size, _SIDE, _SIDE, 1)
    for place, (left, top) in enumerate(boxes[:, :2] + 1):
        images[:, top : top + _SIDE, left : left + _SIDE] = shades[:, place]
    held = f"holds {'an' if digit == 8 else 'a'} {digit}"
    return rules.generated(
        f"Handwritten digits ({held})",
        rules.equal_bags(pixels[chosen]),
        labels,
        truth,
        class_names=(f"no {digit}", held),
        pictures=Pictures(images, np.tile(boxes, (n_bags, 1))),
    )
