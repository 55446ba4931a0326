"""Bags of instances in one matrix, and the one place where estimator input is checked."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from mimn_engine.data.lazy_matrix import LazyMatrix, is_surely_finite
from mimn_engine.data.matrices import blocks_of, selected, transformed, viewed
from mimn_engine.errors import MimnError
from mimn_engine.schema import Fields, saved


@saved("bags")
class Bags(Sequence[np.ndarray]):
    """Bag `i` is `instances[offsets[i]:offsets[i + 1]]`. Acts as a sequence of 2-D arrays.

    The constructor trusts its arguments; `as_bags` checks users' input. `instances` is an array, or on large
    data a `LazyMatrix` that stands for one.
    """

    instances: np.ndarray
    offsets: np.ndarray

    def __init__(self, instances: np.ndarray, offsets: np.ndarray) -> None:
        self.instances = instances
        self.offsets = np.asarray(offsets, dtype=np.int64)

    @staticmethod
    def fields_to_save(declared: Fields, values: Fields) -> Fields:
        return declared | {"instances": np.ndarray | LazyMatrix}

    @classmethod
    def from_sizes(cls, instances: np.ndarray, sizes: Sequence[int] | np.ndarray) -> "Bags":
        return cls(instances, np.concatenate([[0], np.cumsum(sizes)]))

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def starts(self) -> np.ndarray:
        """Each bag's first row, as `ufunc.reduceat` takes them."""
        return self.offsets[:-1]

    @property
    def n_instances(self) -> int:
        return len(self.instances)

    @property
    def n_features(self) -> int:
        return self.instances.shape[1]

    @property
    def shape(self) -> tuple[int]:
        """With a shape, scikit-learn's splitters index the bags as an array, in one step."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.instances[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def __getitem__(self, key: Any) -> Any:
        """One bag for an integer; `Bags` for a slice, a mask or a list of indices."""
        if isinstance(key, int | np.integer):
            index = range(len(self))[key]
            return self.instances[self.offsets[index] : self.offsets[index + 1]]
        chosen = np.arange(len(self))[key]
        return Bags.from_sizes(selected(self.instances, self.rows_of(chosen)), self.sizes[chosen])

    def __repr__(self) -> str:
        return f"Bags({len(self):,} bags, {self.n_instances:,} instances, {self.n_features:,} features)"

    def view(self, chosen: np.ndarray) -> "Bags":
        """`bags[chosen]`, which shares its instances with these bags if they are many."""
        return Bags.from_sizes(viewed(self.instances, self.rows_of(chosen)), self.sizes[chosen])

    def rows_of(self, chosen: np.ndarray) -> np.ndarray:
        """The instance rows of the bags with these indices, in that order."""
        sizes = self.sizes[chosen]
        return np.repeat(self.starts[chosen] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())

    def spaced_rows(self, chosen: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """At most so many evenly spaced rows of each of these bags, and how many each has."""
        sizes = np.minimum(self.sizes[chosen], most)
        owners = np.repeat(chosen, sizes)
        places = np.arange(len(owners)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        return self.starts[owners] + places * self.sizes[owners] // np.repeat(sizes, sizes), sizes

    def thinned(self, chosen: np.ndarray, most: int) -> "Bags":
        """These bags, with their `spaced_rows` only."""
        rows, sizes = self.spaced_rows(chosen, most)
        return Bags.from_sizes(self.instances[rows], sizes)

    def span(self, bag: int) -> slice:
        """The instance rows of one bag."""
        return slice(*self.offsets[bag : bag + 2].tolist())

    def bag_of(self, row: int) -> int:
        return int(np.searchsorted(self.offsets, row, side="right")) - 1

    def with_instances(self, instances: np.ndarray) -> "Bags":
        """The same bags with other features."""
        return Bags(instances, self.offsets)

    def in_memory(self) -> "Bags":
        """These bags with an array for `instances`. Raises `MimnError` if that would not fit."""
        return (
            self.with_instances(np.asarray(self.instances))
            if isinstance(self.instances, LazyMatrix)
            else self
        )

    def in_single_precision(self) -> "Bags":
        """These bags in float32, which trains twice as fast and is far finer than any solver's tolerance."""
        if self.instances.dtype == np.float32:
            return self
        return self.with_instances(transformed(self.instances, partial(np.asarray, dtype=np.float32)))

    def spread(self, per_bag: np.ndarray) -> np.ndarray:
        """Repeat each bag's value for its instances."""
        return np.repeat(per_bag, self.sizes, axis=0)

    def split(self, per_instance: np.ndarray) -> list[np.ndarray]:
        """Cut one value or row per instance into one array per bag."""
        return [per_instance[start:stop] for start, stop in pairwise(self.offsets.tolist())]


def as_bags(bags: Any) -> Bags:
    """Check `Bags` or a sequence of 2-D arrays. float32 stays float32; all else becomes float64."""
    bags = stacked(bags)
    check_values(bags)
    return bags


def singletons(points: np.ndarray) -> Bags:
    return Bags(points, np.arange(len(points) + 1))


def stacked(bags: Any) -> Bags:
    """`as_bags`, without a look at the values."""
    if not isinstance(bags, Bags):
        bags = _stack(bags)
    if len(bags) == 0:
        raise MimnError("There are no bags. Pass a list with one 2-D array (instances × features) per bag.")
    if (empty := np.flatnonzero(bags.sizes <= 0)).size:
        raise MimnError(f"Bag {empty[0]} is empty. Every bag needs at least one instance; remove it.")
    if bags.n_features == 0:
        raise MimnError("The instances have no features. Every instance needs at least one number.")
    dtype = np.float32 if bags.instances.dtype == np.float32 else np.float64
    if isinstance(bags.instances, LazyMatrix) and bags.instances.dtype == dtype:
        return bags
    instances = np.ascontiguousarray(bags.instances, dtype=dtype)
    return bags if instances is bags.instances else bags.with_instances(instances)


def _stack(bags: Any) -> Bags:
    if isinstance(bags, str | bytes | dict) or not hasattr(bags, "__iter__"):
        raise MimnError(f"Bags must be a list of 2-D arrays, one per bag; got a {type(bags).__name__}.")
    arrays = [_as_matrix(bag, index) for index, bag in enumerate(bags)]
    for index, array in enumerate(arrays):
        if array.shape[1] != arrays[0].shape[1]:
            raise MimnError(
                f"Bag {index} has {array.shape[1]} features but bag 0 has {arrays[0].shape[1]}. "
                "All bags need the same features."
            )
    return Bags.from_sizes(np.concatenate(arrays or [np.empty((0, 0))]), [len(array) for array in arrays])


def _as_matrix(bag: Any, index: int) -> np.ndarray:
    try:
        array = np.asarray(bag.toarray() if hasattr(bag, "toarray") else bag)
        if array.dtype.kind not in "fiubc":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise MimnError(f"Bag {index} is not a rectangular array of numbers ({error}).") from error
    if array.dtype.kind == "c":
        raise MimnError(f"Bag {index} holds complex numbers. Give real and imaginary parts as features.")
    if array.ndim and len(array) == 0:
        raise MimnError(f"Bag {index} is empty. Every bag needs at least one instance; remove it.")
    if array.ndim != 2:
        raise MimnError(
            f"Bag {index} has {array.ndim} dimension(s), but a bag is a 2-D array (instances × features). "
            "Pass a list with one such array per bag."
        )
    return array


def check_values(bags: Bags, allow_gaps: bool = False, bag_names: Sequence[str] | None = None) -> None:
    """With `bag_names` a place is given as in a file, counting from 1. NaN is a gap."""
    if is_surely_finite(bags.instances):
        return
    if allow_gaps:
        is_blank = np.concatenate([np.isnan(block).all(axis=1) for block in blocks_of(bags.instances)])
        if (empty := np.logical_and.reduceat(is_blank, bags.starts)).any():
            name = bag_names[int(empty.argmax())] if bag_names else empty.argmax()
            raise MimnError(f"Bag {name} has only missing values (NaN). Fill them in, or remove it.")
    first = 0
    for block in blocks_of(bags.instances):
        if not is_surely_finite(values := np.where(np.isnan(block), 0, block) if allow_gaps else block):
            row, feature = divmod(int(np.abs(values).argmax()), bags.n_features)
            _refuse_value(bags, first + row, feature, values[row, feature], bag_names)
        first += len(block)


def _refuse_value(bags: Bags, row: int, feature: int, value: float, bag_names: Sequence[str] | None) -> None:
    bag = bags.bag_of(row)
    row -= bags.offsets[bag]
    place = f"Bag {bag}, instance {row}, feature {feature}"
    if bag_names:
        place = f"Bag {bag_names[bag]}, row {row + 1}, column {feature + 1}"
    if np.isfinite(value):
        raise MimnError(f"{place} is {value:.3g}, too large to compute with. Rescale that feature.")
    raise MimnError(f"{place} is {'NaN' if np.isnan(value) else 'infinite'}. Fill it in or remove it.")
