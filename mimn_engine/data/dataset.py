"""Bags together with everything known about them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags, as_bags
from mimn_engine.errors import MimnError
from mimn_engine.schema import saved


@saved("pictures")
@dataclass(frozen=True, eq=False)
class Pictures:
    """How to draw bags that are pictures."""

    images: Sequence[np.ndarray] | np.ndarray  # per bag: height × width × 3, uint8
    boxes: np.ndarray  # per instance: left, top, width, height in its bag's image, in whole pixels


@saved("dataset", version=2)
@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    bags: Bags
    # Per bag, an index into `class_names`; with two classes 1 is the positive one. None if unlabelled.
    labels: np.ndarray | None
    bag_ids: list[str]
    class_names: tuple[str, ...] = ("negative", "positive")
    name: str = ""
    feature_names: tuple[str, ...] | None = None  # None unless the source names its features
    groups: np.ndarray | None = None  # per bag; bags of one group (patient) are never split up
    truth: np.ndarray | None = None  # per instance, its true 0/1 label
    instance_ids: np.ndarray | None = None  # per instance
    coordinates: np.ndarray | None = None  # per instance, x and y on its slide
    pictures: Pictures | None = None
    notices: tuple[str, ...] = ()  # what the user should know about how the source was read
    # Per bag, the part that the source puts it in: "train", "validation" or "test", or else its fold's name.
    split: np.ndarray | None = None
    # The options of `load` that gave the features their meaning, such as `tiles`. A trained model keeps them.
    recipe: dict[str, Any] | None = None

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {self.bags!r})"

    @property
    def instance_labels(self) -> list[np.ndarray] | None:
        """The true labels as one 0/1 array per bag, where they are known."""
        return None if self.truth is None else self.bags.split(self.truth)

    def required_labels(self) -> np.ndarray:
        if self.labels is None:
            raise MimnError(
                f"{self.name or 'The data'} has no bag labels, so a model can be applied to it but not "
                "trained or tested on it. Add a label column or a table of labels."
            )
        return self.labels

    def checked(self) -> "Dataset":
        """For a data set that was put together by hand, from lists or arrays."""
        bags, labels = as_bags(self.bags), None if self.labels is None else np.asarray(self.labels)
        if labels is not None:
            if labels.shape != (len(bags),) or not np.isin(labels, range(len(self.class_names))).all():
                raise MimnError(
                    f"A Dataset needs one label per bag, from 0 to {len(self.class_names) - 1}: "
                    "an index into its class_names."
                )
            labels = labels.astype(np.int64, copy=False)
        return (
            self if bags is self.bags and labels is self.labels else replace(self, bags=bags, labels=labels)
        )

    def subset(self, chosen: np.ndarray) -> "Dataset":
        """The bags with these indices."""
        rows = self.bags.rows_of(chosen)
        per_item = {
            "labels": chosen,
            "groups": chosen,
            "split": chosen,
            "truth": rows,
            "instance_ids": rows,
            "coordinates": rows,
        }
        kept = {
            name: value[at] for name, at in per_item.items() if (value := getattr(self, name)) is not None
        }
        if self.pictures is not None:
            kept["pictures"] = Pictures([self.pictures.images[i] for i in chosen], self.pictures.boxes[rows])
        return replace(self, bags=self.bags[chosen], bag_ids=[self.bag_ids[i] for i in chosen], **kept)

    def checksum(self) -> str:
        """SHA-256 of the features, the bag boundaries and the labels."""
        digest = hashlib.sha256(np.ascontiguousarray(self.bags.instances).data)
        digest.update(self.bags.offsets.tobytes())
        if self.labels is not None:
            digest.update(self.labels.astype(np.int64).tobytes())
        return digest.hexdigest()
