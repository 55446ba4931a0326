"""Changes made by hand. Each gives a new data set, so that undoing is keeping the old one."""

from dataclasses import replace

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.marks import NO_MARK, contradicted_bags
from mimn_engine.errors import MimnError

MAX_EDITED_INSTANCES = 200_000  # every step keeps a copy


def is_drawable(dataset: Dataset) -> bool:
    plain = dataset.pictures is None and dataset.coordinates is None and dataset.groups is None
    return plain and dataset.bags.n_features == 2 and _is_editable(dataset)


def is_paintable(dataset: Dataset) -> bool:
    """Whether each instance is the colour of one pixel."""
    if dataset.pictures is None or dataset.bags.n_features != 3 or not _is_editable(dataset):
        return False
    return bool((dataset.pictures.boxes[:, 2:] == 1).all())


def _is_editable(dataset: Dataset) -> bool:
    two_classes = dataset.labels is not None and dataset.target.is_two_classes
    return two_classes and dataset.bags.n_instances <= MAX_EDITED_INSTANCES


def first_strokes() -> Dataset:
    """A canvas with one bag of each class, which is the least that a model can learn from."""
    points = [
        (-1.2, 0.5),
        (-0.5, 0.9),
        (0.3, 1.1),
        (1.2, 1.1),
        (-1.3, -0.5),
        (-0.7, -0.9),
        (0.1, -1.1),
        (1.0, -1.2),
    ]
    bags = Bags.from_sizes(np.array(points), [4, 4])
    return Dataset(bags, np.array([1, 0]), ["1", "2"], name="Drawn bags", feature_names=("x₁", "x₂"))


def add_bag(dataset: Dataset, points: np.ndarray, label: int) -> Dataset:
    """The new bag has no true labels and is in no given split, so the data set no longer has either."""
    bags, taken = dataset.bags, set(dataset.bag_ids)
    number = next(n for n in range(len(bags) + 1, 2 * len(bags) + 2) if str(n) not in taken)
    instances = np.concatenate([bags.instances, np.asarray(points, bags.instances.dtype)])
    return replace(
        dataset,
        bags=Bags(instances, np.append(bags.offsets, [len(instances)])),
        labels=np.append(dataset.required_labels(), [label]),
        bag_ids=[*dataset.bag_ids, str(number)],
        split=None,
        truth=None,
        instance_ids=None,
        marks=None
        if dataset.marks is None
        else np.pad(dataset.marks, (0, len(points)), constant_values=NO_MARK),
    )


def move_instance(dataset: Dataset, row: int, point: tuple[float, float]) -> Dataset:
    instances = dataset.bags.instances.copy()
    instances[row] = point
    return replace(dataset, bags=dataset.bags.with_instances(instances))


def remove_instances(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """A bag goes with its last instance."""
    kept = np.ones(dataset.bags.n_instances, dtype=bool)
    kept[rows] = False
    if not kept.any():
        raise MimnError("The last point stays. Draw another bag before you erase it.")
    return _without_contradictions(dataset.with_instances(kept))


def flip_label(dataset: Dataset, bag: int) -> Dataset:
    labels = dataset.required_labels().copy()
    labels[bag] = 1 - labels[bag]
    return _without_contradictions(replace(dataset, labels=labels))


def _without_contradictions(dataset: Dataset) -> Dataset:
    """An edit wins over the marks that it makes impossible."""
    if (marks := dataset.marks) is None:
        return dataset
    bags, labels = dataset.bags, dataset.required_labels()
    in_wrong_bag = bags.spread(contradicted_bags(marks, bags, labels))
    return _unmarked(dataset, in_wrong_bag & (marks != bags.spread(labels)))


def _unmarked(dataset: Dataset, rows: np.ndarray) -> Dataset:
    if dataset.marks is None:
        return dataset
    marks = dataset.marks.copy()
    marks[rows] = NO_MARK
    return dataset.with_marks(marks)


def paint_pixels(dataset: Dataset, rows: np.ndarray, positive: bool) -> Dataset:
    """Make pixels pure green and truly positive, or red and blue noise and truly negative."""
    assert dataset.pictures is not None
    instances, images = dataset.bags.instances.copy(), list(dataset.pictures.images)
    for row in rows.tolist():
        instances[row] = (0, 1, 0) if positive else np.random.default_rng(row).random(3) * (1, 0, 1)
        bag, (left, top) = dataset.bags.bag_of(row), dataset.pictures.boxes[row, :2]
        images[bag] = images[bag].copy()
        images[bag][top, left] = np.round(255 * instances[row])
    truth = None if dataset.truth is None else dataset.truth.copy()
    if truth is not None:
        truth[rows] = positive
    pictures = replace(dataset.pictures, images=images)
    painted = replace(dataset, bags=dataset.bags.with_instances(instances), truth=truth, appearance=pictures)
    return _unmarked(painted, rows)
