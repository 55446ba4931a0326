"""Bags together with everything known about them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from mimn_engine.data.bags import Bags, check_values, stacked
from mimn_engine.data.marks import NO_MARK, check_marks, count_marks, flat_marks
from mimn_engine.data.provenance import NO_ORIGIN, Origin
from mimn_engine.data.target import NO_TARGET, Target
from mimn_engine.errors import MimnError
from mimn_engine.outputs import pass_on_protection
from mimn_engine.schema import saved

T = TypeVar("T", bound=type)


@saved("pictures", version=2)
@dataclass(frozen=True, eq=False)
class Pictures:
    """How to draw bags that are pictures."""

    images: Sequence[np.ndarray] | np.ndarray  # per bag: height × width × 3, uint8
    boxes: np.ndarray  # per instance: left, top, width, height in its bag's image, in whole pixels
    # Where the images are scaled copies of files. Per instance: its page, counted from 1, and its box there.
    file_boxes: np.ndarray | None = None

    def at(self, rows: np.ndarray) -> "Pictures":
        """The same images with only these instances' boxes."""
        file_boxes = None if self.file_boxes is None else self.file_boxes[rows]
        return Pictures(self.images, self.boxes[rows], file_boxes)

    def followed_by(self, other: "Pictures") -> "Pictures":
        file_boxes = None
        if self.file_boxes is not None and other.file_boxes is not None:
            file_boxes = np.concatenate([self.file_boxes, other.file_boxes])
        return Pictures([*self.images, *other.images], np.concatenate([self.boxes, other.boxes]), file_boxes)

    def suit(self, bags: Bags) -> bool:
        images, boxes = self.images, self.boxes
        if len(images) != len(bags) or boxes.shape != (bags.n_instances, 4) or boxes.dtype.kind not in "iu":
            return False
        if self.file_boxes is not None and self.file_boxes.shape != (bags.n_instances, 5):
            return False
        if not all(image.dtype == np.uint8 and image.shape[2:] == (3,) for image in images):
            return False
        ends = np.maximum.reduceat(boxes[:, :2] + boxes[:, 2:], bags.starts)
        return bool(boxes.min() >= 0 and (ends <= [image.shape[1::-1] for image in images]).all())


def _taking_class_names(cls: T) -> T:
    """Let the constructor, and so `dataclasses.replace`, take `class_names` in place of a target."""
    construct = cls.__init__  # type: ignore[misc]

    @wraps(construct)
    def construct_with_names(self: Any, *values: Any, class_names: Any = None, **fields: Any) -> None:
        construct(self, *values, **(fields if class_names is None else fields | {"target": class_names}))

    cls.__init__ = construct_with_names  # type: ignore[misc]
    return cls


@saved("dataset", version=7)
@_taking_class_names
@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Bags with all that is known about them, as `load` and the generators give it.

    Parameters
    ----------
    bags
        NaN marks a missing value, which estimators fill in from their training bags.
    labels
        Per bag, an index into `class_names`; of two classes, 1 is the positive one. For label sets, bags ×
        `class_names` of 0 and 1. For numbers, a float per bag. None if unlabelled.
    target
        The kind of the labels, and their names. `class_names=[...]` is short for classes or label sets.
    bag_ids, name, feature_names
        As the source names them. `feature_names` is None if it does not.
    groups
        Per bag, its patient or other group. No split divides a group.
    truth
        Per instance, its true 0/1 label, or -1 where unknown. For label sets, k + 1 stands for the k-th
        label. For numbers it is the instance's true value, or NaN where unknown.
    instance_ids, coordinates
        Per instance: its id, and its x and y on the slide.
    marks
        Per instance: 1 or 0 where the user has marked it for models to learn from, else -1. See `with_marks`.
    patch_sizes
        Per bag, the side of its patches in the units of `coordinates`; NaN where the source states none.
    pictures
        How to draw bags that are pictures.
    notices
        What the user should know about how the source was read.
    split
        Per bag, the part that the source puts it in: "train", "validation", "test" or its fold's name.
    origin
        Where it was read from, and how.
    """

    bags: Bags
    labels: np.ndarray | None
    bag_ids: list[str]
    target: Target = NO_TARGET
    name: str = ""
    feature_names: tuple[str, ...] | None = None
    groups: np.ndarray | None = None
    truth: np.ndarray | None = None
    instance_ids: np.ndarray | None = None
    coordinates: np.ndarray | None = None
    pictures: Pictures | None = None
    notices: tuple[str, ...] = ()
    split: np.ndarray | None = None
    origin: Origin = NO_ORIGIN
    patch_sizes: np.ndarray | None = None
    marks: np.ndarray | None = None
    # Whether opening `origin` gives this very data. `replace` does not copy it to changed data.
    _is_as_read: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        if not isinstance(self.target, Target):
            named = Target.label_sets if np.ndim(self.labels) == 2 else Target.classes
            object.__setattr__(self, "target", named(self.target))
        elif self.target == NO_TARGET and self.labels is not None:
            object.__setattr__(self, "target", Target.of_labels(self.labels))
        for name in ("labels", "truth") if self.target.is_numbers else ():
            if (values := np.asarray(getattr(self, name))).dtype.kind in "biuf":
                object.__setattr__(self, name, values.astype(np.float64, copy=False))

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {self.bags!r})"

    @property
    def class_names(self) -> tuple[str, ...]:
        """What the labels index. Unlabelled data has none."""
        return self.target.class_names

    @property
    def instance_labels(self) -> list[np.ndarray] | None:
        """The true labels as one array per bag, as in `truth`."""
        return None if self.truth is None else self.bags.split(self.truth)

    @property
    def instance_marks(self) -> list[np.ndarray] | None:
        """The marks as one array per bag, as `fit` takes them for `instance_labels`."""
        return None if self.marks is None else self.bags.split(self.marks)

    @property
    def n_marks(self) -> int:
        return count_marks(self.marks)

    @property
    def marks_per_bag(self) -> np.ndarray:
        if self.marks is None:
            return np.zeros(len(self.bags), np.int64)
        return np.add.reduceat(self.marks != NO_MARK, self.bags.starts, dtype=np.int64)

    def count_marks_in(self, parts: Iterable[np.ndarray]) -> int:
        """The marks of the bags whose indices are in any of these parts."""
        is_chosen = np.zeros(len(self.bags), bool)
        for part in parts:
            is_chosen[part] = True
        return int(self.marks_per_bag[is_chosen].sum())

    def with_marks(self, marks: np.ndarray | None) -> "Dataset":
        """With one mark per instance, as in `truth`. A mark that contradicts its bag's label is an error."""
        marked = replace(self, marks=None if marks is None else np.asarray(marks))
        marked._check_shapes(self.bags)
        if (flat := flat_marks(marked.instance_marks, self.bags)) is not None:
            labels = self.target.checked_labels(self.required_labels(), len(self.bags))
            check_marks(flat, self.bags, labels, self.bag_ids)
        marked = replace(self, marks=flat)
        return marked.read_from(self.origin) if self.is_as_read else marked

    @property
    def truth_or_nan(self) -> np.ndarray | None:
        """`truth` as files hold it, where -1 would be taken for a class."""
        if self.truth is None or self.target.is_numbers or self.truth.min() >= 0:
            return self.truth
        return np.where(self.truth < 0, np.nan, self.truth)

    @property
    def has_places(self) -> bool:
        """Whether its instances lie on slides or pictures."""
        return self.coordinates is not None or self.pictures is not None

    @property
    def patch_sizes_or_nan(self) -> np.ndarray:
        """`patch_sizes`, also where no bag has one."""
        sizes = np.full(len(self.bags), np.nan) if self.patch_sizes is None else self.patch_sizes
        return np.asarray(sizes, np.float64)

    def required_labels(self) -> np.ndarray:
        if self.labels is None:
            raise MimnError(
                f"{self.name or 'The data'} has no bag labels, so a model can be applied to it but not "
                "trained or tested on it. Add a label column or a table of labels."
            )
        return self.labels

    def checked(self) -> "Dataset":
        """For a data set that was put together by hand, from lists or arrays, or that a saved file held."""
        bags, labels = stacked(self.bags), None if self.labels is None else np.asarray(self.labels)
        if bags.instances.ndim != 2 or bags.offsets[[0, -1]].tolist() != [0, bags.n_instances]:
            raise MimnError("A Dataset's bags must divide all the rows of one matrix between them.")
        check_values(bags, allow_gaps=True)
        self._check_shapes(bags)
        if labels is not None:
            labels = self.target.checked_labels(labels, len(bags))
        split = None if self.split is None else np.asarray(self.split)
        if split is not None and split.shape != (len(bags),):
            raise MimnError('A Dataset\'s split needs one text per bag, such as "train" or "test".')
        is_same = bags is self.bags and labels is self.labels and split is self.split
        result = self if is_same else replace(self, bags=bags, labels=labels, split=split)
        if self.marks is None:
            return result
        marked = result.with_marks(self.marks)
        return result if isinstance(self.marks, np.ndarray) else marked

    def _check_shapes(self, bags: Bags) -> None:
        n, rows = len(bags), bags.n_instances
        shapes = {
            "bag_ids": (n,), "groups": (n,), "patch_sizes": (n,), "feature_names": (bags.n_features,),
            "truth": (rows,), "marks": (rows,), "instance_ids": (rows,), "coordinates": (rows, 2),
        }  # fmt: skip
        for name, shape in shapes.items():
            if (values := getattr(self, name)) is None:
                continue
            if (np.shape(values) if isinstance(values, np.ndarray) else (len(values), *shape[1:])) != shape:
                raise MimnError(f"A Dataset's {name} must have the shape {shape}, to go with its bags.")
        for name in ("truth", "marks", "coordinates"):
            values = np.asarray(0 if (given := getattr(self, name)) is None else given)
            is_bad = np.isinf if name == "truth" and self.target.is_numbers else lambda x: ~np.isfinite(x)
            if values.dtype.kind not in "biuf" or is_bad(values).any():
                raise MimnError(f"A Dataset's {name} must be numbers.")
        if self.patch_sizes is not None:
            sizes = np.asarray(self.patch_sizes)
            if sizes.dtype.kind not in "iuf" or (sizes <= 0).any() or np.isinf(sizes).any():
                raise MimnError("A Dataset's patch_sizes must be numbers above 0, or NaN where unknown.")
        if (self.target.is_classes or self.target.is_label_sets) and len(self.class_names) < 2:
            raise MimnError("A Dataset needs at least two class_names.")
        if self.pictures is not None and not self.pictures.suit(bags):
            raise MimnError(
                "A Dataset's pictures need an RGB image for each bag, and in it each instance's box."
            )

    def subset(self, chosen: np.ndarray) -> "Dataset":
        """The bags with these indices."""
        rows = self.bags.rows_of(chosen)
        per_item = {
            "labels": chosen,
            "groups": chosen,
            "split": chosen,
            "patch_sizes": chosen,
            "truth": rows,
            "marks": rows,
            "instance_ids": rows,
            "coordinates": rows,
        }
        kept = {
            name: value[at] for name, at in per_item.items() if (value := getattr(self, name)) is not None
        }
        if self.pictures is not None:
            kept["pictures"] = replace(
                self.pictures.at(rows), images=[self.pictures.images[i] for i in chosen]
            )
        bags = self.bags[chosen]
        pass_on_protection([self.bags.instances], bags.instances)
        return replace(self, bags=bags, bag_ids=[self.bag_ids[i] for i in chosen], **kept)

    @property
    def recipe(self) -> dict[str, Any] | None:
        """What gave the features their meaning, such as `tiles` or categories. A trained model keeps it."""
        return self.origin.recipe

    @property
    def is_as_read(self) -> bool:
        """Whether it is what its origin gives, apart from marks, and no subset or changed copy."""
        return self._is_as_read

    def read_from(self, origin: Origin) -> "Dataset":
        """The same data, as that which this origin gives."""
        dataset = replace(self, origin=origin)
        object.__setattr__(dataset, "_is_as_read", True)
        return dataset

    def with_instances(self, kept: np.ndarray) -> "Dataset":
        """Only the instances of this mask. A bag goes with its last one."""
        sizes = np.add.reduceat(kept, self.bags.starts, dtype=np.int64)
        per_instance = {
            name: getattr(self, name) for name in ("truth", "marks", "instance_ids", "coordinates")
        }
        fields = {name: values[kept] for name, values in per_instance.items() if values is not None}
        if self.pictures is not None:
            fields["pictures"] = self.pictures.at(kept)
        bags = Bags.from_sizes(self.bags.instances[kept], sizes)
        return replace(self, bags=bags, **fields).subset(np.flatnonzero(sizes))

    def checksum(self) -> str:
        """SHA-256 of the features, the bag boundaries and the labels, but not of the marks."""
        digest = hashlib.sha256(np.ascontiguousarray(self.bags.instances).data)
        if origin := (self.origin.made_from or {}).get(digest.digest()):
            digest = hashlib.sha256(origin)
        digest.update(self.bags.offsets.tobytes())
        if self.labels is not None:
            digest.update(self.labels.astype(np.float64 if self.target.is_numbers else np.int64).tobytes())
        return digest.hexdigest()
