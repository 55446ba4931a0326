"""A data set in a few figures, for people and for JSON."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.questions import listed
from mimn_engine.data.target import NO_TARGET, Target

_CLASSES_SHOWN = 6


@dataclass(frozen=True)
class Numbers:
    """Bag labels that are numbers."""

    name: str
    lowest: float
    highest: float
    mean: float
    deviation: float

    @classmethod
    def of(cls, name: str, values: np.ndarray) -> "Numbers":
        return cls(name, float(values.min()), float(values.max()), float(values.mean()), float(values.std()))

    def __str__(self) -> str:
        lowest, highest, mean, deviation = (
            np.format_float_positional(value, decimals_for(self.deviation), trim="-")
            for value in (self.lowest, self.highest, self.mean, self.deviation)
        )
        return f"A number, {self.name}: {lowest} to {highest}, mean {mean}, standard deviation {deviation}"


def decimals_for(size: float) -> int:
    """The decimals that show a number of this size to three significant digits."""
    return int(np.clip(2 - np.floor(np.log10(abs(size))), 0, 15)) if size and np.isfinite(size) else 3


@dataclass(frozen=True)
class Summary:
    name: str
    bags: int
    instances: int
    features: int
    smallest_bag: int
    median_bag: float
    largest_bag: int
    target_kind: str
    class_counts: dict[str, int]  # the bags of each class, or with each label; else empty
    numbers: Numbers | None
    positive_class: str | None  # None unless there are two classes
    positive_bags: int | None
    positive_instances: int | None  # None unless the true instance labels are known
    labelled_instances: int | None
    marks: int
    split: dict[str, int] | None  # the bags in each part or fold that the source gives
    groups: int | None
    has_coordinates: bool
    notices: tuple[str, ...]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"notices": list(self.notices)}

    def lines(self) -> list[str]:
        """The figures as short plain-text lines, without the name and the notices."""
        counts = {"bag": self.bags, "instance": self.instances, "feature": self.features}
        lines = [", ".join(counted(count, noun) for noun, count in counts.items()), self._balance()]
        if self.smallest_bag == self.largest_bag:
            lines.append(f"{counted(self.largest_bag, 'instance')} in each bag")
        else:
            median = f"{self.median_bag:,.1f}".removesuffix(".0")
            lines.append(f"Bag size {self.smallest_bag:,} to {self.largest_bag:,}, median {median}")
        if self.positive_instances is not None and (known := self.labelled_instances):
            share = f"True instance labels: {self.positive_instances / known:.1%} positive"
            lines.append(share if known == self.instances else f"{share} of the {known:,} known")
        elif self.labelled_instances:
            what = "values" if self.target_kind == "numbers" else "labels"
            lines.append(f"True {what} for {counted(self.labelled_instances, 'instance')}")
        if self.split is not None:
            lines.append(
                f"Given split: {listed(f'{part} ({count:,})' for part, count in self.split.items())}"
            )
        if self.groups is not None:
            lines.append(f"{counted(self.groups, 'group')}, never split between training and testing")
        return lines

    def _balance(self) -> str:
        if self.numbers:
            return str(self.numbers)
        counts = list(self.class_counts.items())
        if not counts:
            return "No bag labels"
        if self.positive_class is not None:
            return ", ".join(
                f"{count:,} {side}" + ("" if name == side else f" ({name})")
                for side, (name, count) in zip(("positive", "negative"), counts[::-1], strict=True)
            )
        shown = ", ".join(f"{name} ({count:,})" for name, count in counts[:_CLASSES_SHOWN])
        shown += ", …" * (len(counts) > _CLASSES_SHOWN)
        if self.target_kind == "label sets":
            each = sum(self.class_counts.values()) / self.bags
            return f"{len(counts):,} labels, {each:.1f} to a bag: {shown}"
        return f"{len(counts):,} classes: {shown}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def label_counts(target: Target, labels: np.ndarray) -> dict[str, int]:
    """How many bags have each class or label. Empty for numbers."""
    if target.is_numbers:
        return {}
    counts = labels.sum(axis=0) if target.is_label_sets else np.bincount(labels, minlength=len(target.names))
    return dict(zip(target.names, counts.tolist(), strict=False))


def summarize(dataset: Dataset) -> Summary:
    sizes, labels, truth = dataset.bags.sizes, dataset.labels, dataset.truth
    target = NO_TARGET if labels is None else dataset.target
    counts = {} if labels is None else label_counts(target, labels)
    positive = target.names[1] if target.is_two_classes else None
    is_known = None if (known := dataset.truth_or_nan) is None else ~np.isnan(known)
    return Summary(
        name=dataset.name,
        bags=len(sizes),
        instances=dataset.bags.n_instances,
        features=dataset.bags.n_features,
        smallest_bag=int(sizes.min()),
        median_bag=float(np.median(sizes)),
        largest_bag=int(sizes.max()),
        target_kind=target.kind,
        class_counts=counts,
        numbers=Numbers.of(target.names[0], labels) if labels is not None and target.is_numbers else None,
        positive_class=positive,
        positive_bags=None if positive is None else counts[positive],
        positive_instances=None if truth is None or target.is_numbers else int(np.count_nonzero(truth > 0)),
        labelled_instances=None if is_known is None else int(np.count_nonzero(is_known)),
        marks=dataset.n_marks,
        split=None if dataset.split is None else dict(Counter(dataset.split.tolist())),
        groups=None if dataset.groups is None else len(np.unique(dataset.groups)),
        has_coordinates=dataset.coordinates is not None,
        notices=dataset.notices,
    )
