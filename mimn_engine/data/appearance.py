"""What instances look like to a person, as against the features that a model sees."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.errors import MimnError
from mimn_engine.schema import Fields, saved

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


@saved("tissue")
@dataclass(frozen=True, eq=False)
class Tissue(Appearance):
    """Each bag is a scanned slide, and each instance the patch of it at the instance's coordinates."""

    belongs_to_bags: ClassVar[bool] = True

    bounds: np.ndarray  # per bag: left, top, width and height of what was scanned; 0 without a file
    microns: np.ndarray  # per bag, the side of a pixel at full resolution; NaN where unknown
    files: tuple[str, ...] = ()  # per bag, a path or ""; none at all once saved, since paths are private

    @staticmethod
    def fields_to_save(declared: Fields, values: Fields) -> Fields:
        return {name: declared[name] for name in ("bounds", "microns")}

    def select(self, rows: np.ndarray, bags: np.ndarray) -> "Tissue":
        return Tissue(
            self.bounds[bags], self.microns[bags], self.files and tuple(self.files[k] for k in bags)
        )

    def followed_by(self, other: "Tissue") -> "Tissue":
        ours, theirs = (each.files or ("",) * len(each.bounds) for each in (self, other))
        return Tissue(np.r_[self.bounds, other.bounds], np.r_[self.microns, other.microns], ours + theirs)

    def check(self, bags: Bags) -> None:
        shapes = self.bounds.shape, self.microns.shape, len(self.files) or len(bags)
        kinds = self.bounds.dtype.kind + self.microns.dtype.kind
        if shapes != ((len(bags), 4), (len(bags),), len(bags)) or kinds != "if":
            raise MimnError("A Dataset's tissue needs bounds, a resolution and a file for each bag.")

    def columns(self, is_from_files: bool) -> Columns:
        return {}  # the coordinates tell

    @property
    def n_bytes(self) -> int:
        return self.bounds.nbytes + self.microns.nbytes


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


@saved("sentences")
@dataclass(frozen=True, eq=False)
class Sentences(Appearance):
    """Each instance is a piece of text, and a bag reads as its instances in their order."""

    texts: np.ndarray  # of `str` objects

    def select(self, rows: np.ndarray, bags: np.ndarray) -> "Sentences":
        return Sentences(self.texts[rows])

    def followed_by(self, other: "Sentences") -> "Sentences":
        return Sentences(np.concatenate([self.texts, other.texts]))

    def check(self, bags: Bags) -> None:
        if self.texts.shape != (bags.n_instances,) or set(map(type, self.texts.tolist())) != {str}:
            raise MimnError("A Dataset's sentences need one text for each instance.")

    def columns(self, is_from_files: bool) -> Columns:
        return {"text": self.texts}

    @property
    def n_bytes(self) -> int:
        return sum(map(len, self.texts))


@saved("category")
@dataclass(frozen=True, eq=False)
class Category:
    """What kind each instance is of, such as its cell type."""

    codes: np.ndarray  # per instance, an index into `levels`
    levels: tuple[str, ...]  # "" stands for none

    @property
    def texts(self) -> np.ndarray:
        return np.array(self.levels, object)[self.codes]

    def followed_by(self, other: "Category") -> "Category":
        levels = tuple(dict.fromkeys(self.levels + other.levels))
        places = np.array([levels.index(level) for level in other.levels], np.int32)
        return Category(np.concatenate([self.codes, places[other.codes]]), levels)


@saved("cells")
@dataclass(frozen=True, eq=False)
class Cells(Appearance):
    """Each instance is a cell, known by its kinds and by its place on maps such as a UMAP."""

    categories: dict[str, Category]
    layouts: dict[str, np.ndarray]  # instances × 2

    def select(self, rows: np.ndarray, bags: np.ndarray) -> "Cells":
        categories = {name: Category(each.codes[rows], each.levels) for name, each in self.categories.items()}
        return Cells(categories, {name: places[rows] for name, places in self.layouts.items()})

    def followed_by(self, other: "Cells") -> "Cells":
        """Maps are left out, as those of two files have nothing in common."""
        shared = (name for name in self.categories if name in other.categories)
        return Cells({name: self.categories[name].followed_by(other.categories[name]) for name in shared}, {})

    def check(self, bags: Bags) -> None:
        is_sound = all(
            places.shape == (bags.n_instances, 2) and places.dtype.kind == "f" and np.isfinite(places).all()
            for places in self.layouts.values()
        )
        for each in self.categories.values():
            is_sound &= each.codes.shape == (bags.n_instances,) and each.codes.dtype.kind == "i"
            is_sound = is_sound and 0 <= each.codes.min() <= each.codes.max() < len(each.levels)
        if not is_sound:
            raise MimnError("A Dataset's cells need a level in each category and a place on each map.")

    def columns(self, is_from_files: bool) -> Columns:
        return {f"obs_{name}": category.texts for name, category in self.categories.items()}

    @property
    def n_bytes(self) -> int:
        arrays = (*(each.codes for each in self.categories.values()), *self.layouts.values())
        return sum(array.nbytes for array in arrays)
