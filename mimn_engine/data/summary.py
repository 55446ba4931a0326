"""A data set in a few figures, for people and for JSON."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.questions import listed

_CLASSES_SHOWN = 6


@dataclass(frozen=True)
class Summary:
    name: str
    bags: int
    instances: int
    features: int
    smallest_bag: int
    median_bag: float
    largest_bag: int
    class_counts: dict[str, int]  # empty if the bags have no labels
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
        if self.split is not None:
            lines.append(
                f"Given split: {listed(f'{part} ({count:,})' for part, count in self.split.items())}"
            )
        if self.groups is not None:
            lines.append(f"{counted(self.groups, 'group')}, never split between training and testing")
        return lines

    def _balance(self) -> str:
        counts = list(self.class_counts.items())
        if not counts:
            return "No bag labels"
        if self.positive_class is not None:
            return ", ".join(
                f"{count:,} {side}" + ("" if name == side else f" ({name})")
                for side, (name, count) in zip(("positive", "negative"), counts[::-1], strict=True)
            )
        shown = ", ".join(f"{name} ({count:,})" for name, count in counts[:_CLASSES_SHOWN])
        return f"{len(counts):,} classes: {shown}" + (", …" if len(counts) > _CLASSES_SHOWN else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def summarize(dataset: Dataset) -> Summary:
    sizes, names = dataset.bags.sizes, dataset.class_names
    counts = [] if dataset.labels is None else np.bincount(dataset.labels, minlength=len(names)).tolist()
    return Summary(
        name=dataset.name,
        bags=len(sizes),
        instances=dataset.bags.n_instances,
        features=dataset.bags.n_features,
        smallest_bag=int(sizes.min()),
        median_bag=float(np.median(sizes)),
        largest_bag=int(sizes.max()),
        class_counts=dict(zip(names, counts, strict=False)),
        positive_class=names[1] if len(counts) == 2 else None,
        positive_bags=counts[1] if len(counts) == 2 else None,
        positive_instances=None if dataset.truth is None else int(np.count_nonzero(dataset.truth > 0)),
        labelled_instances=None if dataset.truth is None else int(np.count_nonzero(dataset.truth >= 0)),
        marks=dataset.n_marks,
        split=None if dataset.split is None else dict(Counter(dataset.split.tolist())),
        groups=None if dataset.groups is None else len(np.unique(dataset.groups)),
        has_coordinates=dataset.coordinates is not None,
        notices=dataset.notices,
    )
