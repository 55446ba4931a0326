"""What generators share: the rule that ties a bag's label to its count of positive instances."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.ratio import ratio_threshold
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.parameters import VARIES, Choice, Integer, Real

MAX_GENERATED_VALUES = 1_000_000_000

OF_CLASSES = {"target": ("classes",)}  # for a setting that only they use

Goal = Annotated[
    str,
    Choice(
        "Target",
        "What a bag's label says: whether it is positive; the count or the share of its positive instances; "
        "its highest instance's value; or which kinds of instance it holds. For a count or a share, the "
        "bags' sizes vary.",
        {
            "classes": "Two classes", "count": "Count", "share": "Share", "maximum": "Maximum",
            "labels": "Label set",
        },
        advanced=True,
    ),
]  # fmt: skip
BagCount = Annotated[int, Integer("Bags", "How many bags. Of two classes, half are positive.", 2, 1_000_000)]
BagSize = Annotated[int, Integer("Bag size", "Instances in each bag.", 1, 100_000)]
Rule = Annotated[
    str,
    Choice(
        "Rule",
        "What makes a bag positive: one positive instance (mimn) or a large enough share of them (rmimn).",
        {"mimn": "At least one", "rmimn": "At least a ratio"},
        when=OF_CLASSES,
    ),
]
Ratio = Annotated[
    float,
    Real(
        "True ratio", "The share of positive instances from which a bag is positive.", 0, 1,
        open_low=True, slider=(0.05, 1), when={"rule": ("rmimn",)} | OF_CLASSES, advanced=True,
    ),
]  # fmt: skip
PositiveShare = Annotated[
    float | None,
    Real(
        "Positive share", "The usual share of positive instances in a positive bag, within the rule: "
        "0 gives the fewest that it allows. Auto varies it from bag to bag.", 0, 1, slider=(0, 1),
        zero="fewest", automatic=True, advanced=True,
        when_automatic=lambda _: VARIES, when=OF_CLASSES,
    ),
]  # fmt: skip
Contamination = Annotated[
    float | None,
    Real(
        "Contamination", "The usual share of positive instances in a negative bag. Auto is none under "
        "'at least one', and anything below the ratio under the ratio rule.", 0, 1,
        slider=(0, 0.5), automatic=True, when=OF_CLASSES,
        when_automatic=lambda options: VARIES if options["rule"] == "rmimn" else 0,
    ),
]  # fmt: skip


def bag_labels(n_bags: int, values_per_bag: int) -> np.ndarray:
    """Alternating labels, once the size of the data set is known to be within the limit."""
    check_size(n_bags, values_per_bag)
    return 1 - np.arange(n_bags) % 2


def check_size(n_bags: int, values_per_bag: int) -> None:
    if n_bags * values_per_bag > MAX_GENERATED_VALUES:
        raise MimnError(
            f"That would be {n_bags * values_per_bag:,} feature values; the limit is "
            f"{MAX_GENERATED_VALUES:,}. Ask for fewer or smaller bags."
        )


def varied_sizes(rng: np.random.Generator, n_bags: int, usual: int) -> np.ndarray:
    """From half to one and a half times the usual size, or else a count would be a share in other units."""
    offsets = rng.integers(usual // 2 + 1, size=n_bags // 2)
    return usual + rng.permutation(np.r_[offsets, -offsets, np.zeros(n_bags % 2, np.int64)])


def count_limits(labels: np.ndarray, size: int, rule: str, ratio: float) -> tuple[np.ndarray, np.ndarray]:
    """Per bag, the fewest and the most positive instances it may hold.

    Under 'at least one' a negative bag has no upper limit, so that contamination can break the rule.
    """
    if rule == "mimn":
        return labels, np.full(len(labels), size)
    threshold = int(ratio_threshold(ratio, size))
    return labels * threshold, np.where(labels, size, threshold - 1)


def positive_counts(
    rng: np.random.Generator,
    labels: np.ndarray,
    size: int,
    rule: str,
    ratio: float,
    share: float | None,
    contamination: float | None,
) -> np.ndarray:
    low, high = count_limits(labels, size, rule, ratio)
    # The same random numbers serve every setting, so that dragging a slider changes the data smoothly.
    anywhere, chances = rng.random(len(labels)), rng.random((len(labels), size))
    usual_high = high if rule == "rmimn" else labels * max(1, size // 2)
    counts = low + (anywhere * (usual_high - low + 1)).astype(np.int64)
    for label, chance in ((1, share), (0, contamination)):
        if chance is not None:
            counts = np.where(labels == label, (chances < chance).sum(axis=1), counts)
    return np.clip(counts, low, high)


def generated(name: str, bags: Bags, labels: np.ndarray, truth: np.ndarray | None, **known: Any) -> Dataset:
    is_numbers = "target" in known and known["target"].is_numbers
    return Dataset(
        bags,
        labels.astype(np.float64 if is_numbers else np.int64),
        [str(number) for number in range(1, len(labels) + 1)],
        name=name,
        truth=None if truth is None else truth.ravel().astype(np.float64 if is_numbers else np.int64),
        **known,
    )


def with_numbers(
    name: str, bags: Bags, values: np.ndarray, goal: str, quantity: str, **known: Any
) -> Dataset:
    """Each bag's label is the "count" (the sum), the "share" (the mean) or the "maximum" of its `values`."""
    numbers = (np.maximum if goal == "maximum" else np.add).reduceat(values, bags.starts, dtype=np.float64)
    labels = numbers / bags.sizes if goal == "share" else numbers
    return generated(name, bags, labels, values, target=Target.numbers(quantity), **known)


def with_label_sets(name: str, bags: Bags, kinds: np.ndarray, names: Sequence[str], **known: Any) -> Dataset:
    """Each bag has the labels of its instances' `kinds`, which are 0 for background and else k + 1."""
    labels = np.logical_or.reduceat(kinds[:, None] == np.arange(1, len(names) + 1), bags.starts)
    return generated(name, bags, labels, kinds, target=Target.label_sets(names), **known)


def equal_bags(instances: np.ndarray) -> Bags:
    """Bags of one size, from an array of bags × instances × features."""
    n_bags, size, n_features = instances.shape
    return Bags(instances.reshape(-1, n_features), np.arange(n_bags + 1) * size)
