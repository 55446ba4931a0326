"""What instances look like to a person, as against the features that a model sees."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.errors import MimnError
from mimn_engine.schema import saved

Columns = dict[str, np.ndarray]


class Appearance(ABC):
    """Each kind follows its instances through subsets, joins, saved files and exported tables."""

    # Whether an instance is shown within something of its bag's, and so cannot move to another bag.
    belongs_to_bags: ClassVar[bool] = False

    @abstractmethod
    def select(self, rows: np.ndarray, bags: np.ndarray) -> Self:
        """That of the instances with these indices, which make up the bags with these indices."""

    @abstractmethod
    def followed_by(self, other: Self) -> Self:
        """That of these bags and then the other's."""

    @abstractmethod
    def check(self, bags: Bags) -> None:
        """Raises `MimnError` unless it can show every instance of these bags."""

    @abstractmethod
    def columns(self, is_from_files: bool) -> Columns:
        """By heading, what tells a reader of an exported table which instance each row is."""

    @property
    @abstractmethod
    def n_bytes(self) -> int:
        """About how much room it takes in a saved file."""


@saved("pictures", version=2)
@dataclass(frozen=True, eq=False)
class Pictures(Appearance):
    """Each bag is a picture, and each instance a box in it."""

    belongs_to_bags: ClassVar[bool] = True

    images: Sequence[np.ndarray] | np.ndarray  # per bag: height × width × 3, uint8
    boxes: np.ndarray  # per instance: left, top, width, height in its bag's image, in whole pixels
    # Where the images are scaled copies of files. Per instance: its page, counted from 1, and its box there.
    file_boxes: np.ndarray | None = None

    def select(self, rows: np.ndarray, bags: np.ndarray) -> "Pictures":
        file_boxes = None if self.file_boxes is None else self.file_boxes[rows]
        return Pictures([self.images[bag] for bag in bags], self.boxes[rows], file_boxes)

    def followed_by(self, other: "Pictures") -> "Pictures":
        file_boxes = None
        if self.file_boxes is not None and other.file_boxes is not None:
            file_boxes = np.concatenate([self.file_boxes, other.file_boxes])
        return Pictures([*self.images, *other.images], np.concatenate([self.boxes, other.boxes]), file_boxes)

    def check(self, bags: Bags) -> None:
        if not self._holds(bags):
            raise MimnError(
                "A Dataset's pictures need an RGB image for each bag, and in it each instance's box."
            )

    def columns(self, is_from_files: bool) -> Columns:
        """Each tile's box in its upright picture, and its page if any lies beyond the first."""
        sides = ("left", "top", "width", "height")
        if self.file_boxes is None:  # generated, or saved by a version that kept only the thumbnails
            names = (f"thumbnail_{side}" if is_from_files else side for side in sides)
            return dict(zip(names, self.boxes.T, strict=True))
        pages, *boxes = self.file_boxes.T
        return ({"page": pages} if pages.max() > 1 else {}) | dict(zip(sides, boxes, strict=True))

    @property
    def n_bytes(self) -> int:
        return sum(image.nbytes for image in self.images)

    def _holds(self, bags: Bags) -> bool:
        images, boxes = self.images, self.boxes
        if len(images) != len(bags) or boxes.shape != (bags.n_instances, 4) or boxes.dtype.kind not in "iu":
            return False
        if self.file_boxes is not None and self.file_boxes.shape != (bags.n_instances, 5):
            return False
        if not all(image.dtype == np.uint8 and image.shape[2:] == (3,) for image in images):
            return False
        ends = np.maximum.reduceat(boxes[:, :2] + boxes[:, 2:], bags.starts)
        return bool(boxes.min() >= 0 and (ends <= [image.shape[1::-1] for image in images]).all())
