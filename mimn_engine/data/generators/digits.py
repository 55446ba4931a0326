"""Bags of the handwritten digits that come with scikit-learn (collected by Alpaydin and Kaynak)."""

import math
from typing import Annotated

import numpy as np

from mimn_engine.data.appearance import Pictures
from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators import rules
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.parameters import Integer, Seed, checked

_SIDE = 8
_CELL = _SIDE + 2
_INK = 16
_MOST_COUNTED = 0.3  # the share of all instances that are the chosen digit, where there are enough of it

Digit = Annotated[
    int,
    Integer(
        "Digit", "The digit that makes a bag positive, or that is counted.", 0, 9,
        when={"target": ("classes", "count", "share")},
    ),
]  # fmt: skip


@checked
def make_digit_bags(
    digit: Digit = 7,
    n_bags: rules.BagCount = 160,
    bag_size: rules.BagSize = 9,
    random_state: Seed = 0,
    target: rules.Goal = "classes",
) -> Dataset:
    """Real handwritten digits, dealt into bags that are positive if they hold a chosen digit.

    No digit is dealt twice, or a test bag would repeat instances from training.
    """
    from sklearn.datasets import load_digits  # slow to import, and the window lists this generator at once

    pixels, values = load_digits(return_X_y=True)
    rng, sizes = np.random.default_rng(random_state), np.full(n_bags, bag_size)
    too_few = MimnError(
        f"{n_bags:,} bags of {bag_size:,} need more than the {len(values):,} digits there are "
        f"({np.sum(values == digit)} of them {digit}s). Ask for fewer or smaller bags."
    )
    if sizes.sum() > len(values):
        raise too_few
    if target == "labels":
        chosen = rng.permutation(len(values))[: sizes.sum()]
    elif target == "maximum":
        chosen = _dealt_from_low_to_high(rng, values, n_bags, bag_size)
    else:
        if target == "classes":
            counts = rules.bag_labels(n_bags, bag_size) * rng.integers(1, min(2, bag_size) + 1, n_bags)
            truth = (
                rng.permuted(np.tile(np.arange(bag_size), (n_bags, 1)), axis=1) < counts[:, None]
            ).ravel()
        else:
            sizes = rules.varied_sizes(rng, n_bags, bag_size)
            truth = _unevenly(
                rng, sizes, min(np.sum(values == digit), math.ceil(_MOST_COUNTED * sizes.sum()))
            )
        chosen = np.empty(len(truth), dtype=np.int64)
        for wanted, pool in ((truth, values == digit), (~truth, values != digit)):
            if wanted.sum() > pool.sum():
                raise too_few
            chosen[wanted] = rng.permutation(np.flatnonzero(pool))[: wanted.sum()]
    return _labelled(Bags.from_sizes(pixels[chosen], sizes), values[chosen], digit, target)


def _unevenly(rng: np.random.Generator, sizes: np.ndarray, count: int) -> np.ndarray:
    """A mask of `count` instances, of which some bags get many more than others."""
    weights = np.repeat(rng.exponential(size=len(sizes)), sizes)
    return np.isin(np.arange(len(weights)), rng.choice(len(weights), count, False, weights / weights.sum()))


def _dealt_from_low_to_high(
    rng: np.random.Generator, values: np.ndarray, n_bags: int, size: int
) -> np.ndarray:
    """Each bag draws from a wider part of the lowest digits left. At random, most would hold a 9."""
    left, hands = np.argsort(values + rng.random(len(values))), []
    for turn in range(1, n_bags + 1):
        drawn = rng.choice(max(size, len(left) * turn // n_bags), size, replace=False)
        hands.append(left[drawn])
        left = np.delete(left, drawn)
    return rng.permutation(hands).ravel()


def _labelled(bags: Bags, values: np.ndarray, digit: int, target: str) -> Dataset:
    pictures = _pictures(bags)
    if target == "labels":
        names = list(map(str, range(10)))
        return rules.with_label_sets(
            "Handwritten digits (label sets)", bags, values + 1, names, appearance=pictures
        )
    if target != "classes":
        quantity, counted = (
            ("highest digit", values) if target == "maximum" else (f"{target} of {digit}s", values == digit)
        )
        name = f"Handwritten digits ({quantity})"
        return rules.with_numbers(name, bags, counted, target, quantity, appearance=pictures)
    held, truth = f"holds {'an' if digit == 8 else 'a'} {digit}", values == digit
    labels, classes = np.logical_or.reduceat(truth, bags.starts), Target.classes((f"no {digit}", held))
    return rules.generated(
        f"Handwritten digits ({held})", bags, labels, truth, target=classes, appearance=pictures
    )


def _pictures(bags: Bags) -> Pictures:
    """Each bag's digits in rows, on a sheet that fits the largest bag."""
    most = int(bags.sizes.max())
    row, column = np.divmod(np.arange(most), math.ceil(math.sqrt(most)))
    boxes = _CELL * np.column_stack([column, row, np.ones_like(row), np.ones_like(row)])
    images = np.full((len(bags), _CELL * (row.max() + 1), _CELL * (column.max() + 1), 3), 255, np.uint8)
    shades = np.round(255 * (1 - bags.instances / _INK)).reshape(-1, _SIDE, _SIDE, 1)
    places = np.arange(bags.n_instances) - bags.spread(bags.starts)
    for place, (left, top) in enumerate(boxes[:, :2] + 1):
        images[bags.sizes > place, top : top + _SIDE, left : left + _SIDE] = shades[places == place]
    return Pictures(images, boxes[places])
