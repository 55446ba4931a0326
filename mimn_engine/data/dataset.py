"""Bags together with everything known about them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from mimn_engine.data.appearance import Appearance, Cells, Pictures, Sentences, Tissue
from mimn_engine.data.bags import Bags, check_values, stacked
from mimn_engine.data.marks import NO_MARK, check_marks, count_marks, flat_marks
from mimn_engine.data.matrices import one_below_another, selected, sha256_of
from mimn_engine.data.provenance import NO_ORIGIN, Origin
from mimn_engine.data.target import NO_TARGET, Target
from mimn_engine.errors import MimnError
from mimn_engine.outputs import pass_on_protection
from mimn_engine.schema import saved

T = TypeVar("T", bound=type)

# The fields that hold an array with one entry for each bag, or for each instance, with that entry's shape.
_PER_BAG = ("labels", "groups", "split", "patch_sizes")
_PER_INSTANCE = {"truth": (), "marks": (), "instance_ids": (), "coordinates": (2,)}


def _taking_class_names(cls: T) -> T:
    """Let the constructor, and so `dataclasses.replace`, take `class_names` in place of a target."""
    construct = cls.__init__  # type: ignore[misc]

    @wraps(construct)
    def construct_with_names(self: Any, *values: Any, class_names: Any = None, **fields: Any) -> None:
        construct(self, *values, **(fields if class_names is None else fields | {"target": class_names}))

    cls.__init__ = construct_with_names  # type: ignore[misc]
    return cls


@saved("dataset", version=8)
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
    appearance
        What the instances look like, if they are more than their features.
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
    appearance: Appearance | None = None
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
        """The data with these marks, one per instance.

        A mark that contradicts its bag's label is an error.
        """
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
    def pictures(self) -> Pictures | None:
        """The appearance, where bags are pictures."""
        return self.appearance if isinstance(self.appearance, Pictures) else None

    @property
    def sentences(self) -> np.ndarray | None:
        """Each instance's words, where bags are texts."""
        return self.appearance.texts if isinstance(self.appearance, Sentences) else None

    @property
    def cells(self) -> Cells | None:
        """The appearance, where instances are cells."""
        return self.appearance if isinstance(self.appearance, Cells) else None

    @property
    def tissue(self) -> Tissue | None:
        """The appearance, where bags are slides of which some files are at hand."""
        found = self.appearance
        return found if isinstance(found, Tissue) and any(found.files) and self.has_places else None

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
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(("bag_ids", "groups", "patch_sizes"), (len(bags),))
        shapes |= {"feature_names": (bags.n_features,)}
        shapes |= {name: (bags.n_instances, *entry) for name, entry in _PER_INSTANCE.items()}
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
        if self.appearance is not None:
            self.appearance.check(bags)

    def subset(self, chosen: np.ndarray) -> "Dataset":
        """The bags with these indices."""
        bags = self.bags.view(chosen)
        pass_on_protection([self.bags.instances], bags.instances)
        return self._with_part(bags, self.bags.rows_of(chosen), chosen)

    def _with_part(self, bags: Bags, rows: np.ndarray, chosen: np.ndarray) -> "Dataset":
        """`bags` hold the instances with the indices `rows`, which make up the `chosen` bags."""
        places = dict.fromkeys(_PER_BAG, chosen) | dict.fromkeys(_PER_INSTANCE, rows)
        kept = {name: held[at] for name, at in places.items() if (held := getattr(self, name)) is not None}
        appearance = self.appearance and self.appearance.select(rows, chosen)
        ids = [self.bag_ids[bag] for bag in chosen]
        return replace(self, bags=bags, bag_ids=ids, appearance=appearance, **kept)

    def followed_by(self, other: "Dataset") -> "Dataset":
        """These bags and then the other's, with whatever both know of them. The rest is this one's."""
        fields: dict[str, Any] = {}
        for name in (*_PER_BAG, *_PER_INSTANCE):
            parts = [getattr(self, name), getattr(other, name)]
            fields[name] = None if any(part is None for part in parts) else np.concatenate(parts)
        if self.patch_sizes is not None or other.patch_sizes is not None:
            fields["patch_sizes"] = np.concatenate([self.patch_sizes_or_nan, other.patch_sizes_or_nan])
        ours, theirs = self.appearance, other.appearance
        fields["appearance"] = ours.followed_by(theirs) if ours and type(theirs) is type(ours) else None
        instances = one_below_another([self.bags.instances, other.bags.instances])
        bags = Bags.from_sizes(instances, np.concatenate([self.bags.sizes, other.bags.sizes]))
        return replace(self, bags=bags, bag_ids=[*self.bag_ids, *other.bag_ids], **fields)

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
        """The data with only the instances of this mask. A bag that has none left is dropped."""
        sizes = np.add.reduceat(kept, self.bags.starts, dtype=np.int64)
        bags = Bags.from_sizes(selected(self.bags.instances, np.flatnonzero(kept)), sizes[sizes > 0])
        pass_on_protection([self.bags.instances], bags.instances)
        return self._with_part(bags, np.flatnonzero(kept), np.flatnonzero(sizes))

    def checksum(self) -> str:
        """SHA-256 of the features, the bag boundaries and the labels, but not of the marks."""
        digest = sha256_of(self.bags.instances)
        if origin := (self.origin.made_from or {}).get(digest.digest()):
            digest = hashlib.sha256(origin)
        digest.update(self.bags.offsets.tobytes())
        if self.labels is not None:
            digest.update(self.labels.astype(np.float64 if self.target.is_numbers else np.int64).tobytes())
        return digest.hexdigest()
