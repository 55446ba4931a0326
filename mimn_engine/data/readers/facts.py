"""What a source says of each whole bag: perhaps its label, its patient, its fold or a covariate."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Literal

import numpy as np

from mimn_engine.data.names import id_key
from mimn_engine.data.readers.cells import Notation, as_classes, is_missing, is_numeral, number_text

# A "table" is a second table, and "flags" are its columns of yes and no for train and test.
Place = Literal["column", "table", "flags", "array", "folder", "names"]


@dataclass(frozen=True, eq=False)
class Fact:
    """One text for each bag, from a column, an array, a level of folders or a part of the bags' names."""

    title: str  # for notices, such as "column 'site'"
    codes: np.ndarray  # per bag, an index into `spellings`
    spellings: list[str]  # in the order in which the bags have them
    place: Place = "column"
    if_filled: "Fact | None" = None  # where each value is written once: with the blanks below it filled

    @classmethod
    def of(cls, title: str, texts: list[str] | np.ndarray, place: Place = "column") -> "Fact":
        """The fact that has this text, or number, for each bag."""
        if isinstance(texts, list):
            return cls(title, *factorized(texts), place)
        codes, values = in_order_of_appearance(texts)
        return cls(title, codes, texts_of(values), place)

    @property
    def texts(self) -> list[str]:
        return np.array(self.spellings, object)[self.codes].tolist()

    @property
    def is_written(self) -> np.ndarray:
        return np.array(list(map(bool, self.spellings)))[self.codes]

    @property
    def rows_above(self) -> np.ndarray:
        """Per bag, itself or else the last one before it that is not blank."""
        return np.maximum.accumulate(np.arange(len(self.codes)) * self.is_written)

    def as_column(self) -> "Fact":
        """For bags in their table's order, where a patient may be written only above its first bag."""
        is_written = self.is_written
        is_each_once = is_written[0] and is_written.sum() == len(self.spellings) - 1 < len(is_written)
        return replace(self, if_filled=self.at(self.rows_above)) if is_each_once else self

    def at(self, chosen: np.ndarray) -> "Fact":
        """The fact for other bags, given by their places among these; -1 for one that is not among them."""
        spellings = [*self.spellings, ""]
        codes, used = in_order_of_appearance(np.append(self.codes, [spellings.index("")])[chosen])
        filled = self.if_filled and self.if_filled.at(chosen)
        return Fact(self.title, codes, [spellings[code] for code in used.tolist()], self.place, filled)

    def in_plain_numbers(self, notation: Notation) -> "Fact":
        """With numbers such as `1.234,5` written as Python reads them."""
        plain = [is_numeral(text) and number_text(notation.number(text)) for text in self.spellings]
        return replace(self, spellings=[new or old for old, new in zip(self.spellings, plain, strict=True)])

    def as_classes(self, literal: bool = False) -> tuple[np.ndarray, list[str]]:
        """Each bag's class, or -1 for none; and the classes' names. `literal` takes "unknown" for a class."""
        merged, names = as_classes(self.codes, self.spellings, literal=True) if literal else self._classes
        return merged.take(self.codes).astype(np.int64), names

    @cached_property
    def _classes(self) -> tuple[np.ndarray, list[str]]:
        return as_classes(self.codes, self.spellings)

    @property
    def class_names(self) -> list[str]:
        return self._classes[1]

    @cached_property
    def sets(self) -> tuple[np.ndarray, list[str]]:
        """The fact read as ids: per bag its set, or -1 for none; and each set's id as first spelled."""
        fact = self.if_filled or self
        merged = factorized(["" if is_missing(text) else id_key(text) for text in ["", *fact.spellings]])[0]
        firsts = np.unique(merged, return_index=True)[1][1:] - 1
        return merged[1:].take(fact.codes) - 1, [fact.spellings[at] for at in firsts.tolist()]

    @cached_property
    def are_numbers(self) -> bool:
        return all(is_numeral(text) or is_missing(text) for text in self.spellings) and all(
            map(is_numeral, self.class_names)
        )

    @cached_property
    def are_fractions(self) -> bool:
        """Whether the values are measurements, and so neither ids nor classes."""
        return self.are_numbers and len(self.class_names) > 2 and "." in "".join(self.class_names)

    def groups(self, bag_ids: list[str]) -> np.ndarray:
        """Per bag, the name of its set. A bag without one is a group of its own."""
        codes, names = self.sets
        groups = np.array([*names, ""], object)[codes]
        groups[codes < 0] = [f"(bag {name})" for name in compress(bag_ids, codes < 0)]
        return groups.astype(str)


def factorized(texts: list) -> tuple[np.ndarray, list]:
    """Each text's number, in order of first appearance; and the distinct texts."""
    numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    return np.fromiter(map(numbers.__getitem__, texts), np.int64, len(texts)), list(numbers)


def in_order_of_appearance(vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`factorized`, for an array."""
    values, firsts, codes = np.unique(vector, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return np.argsort(order)[codes], values[order]


def texts_of(vector: np.ndarray) -> list[str]:
    """Each value as a table's cell would have it."""
    texts = map(number_text if vector.dtype.kind == "f" else str, vector.tolist())
    return list(map(str.strip, texts))


def could_be_classes(n_values: int, n_items: int) -> bool:
    """Classes divide items into a few large sets, while ids and measurements make many small ones."""
    return n_values <= 5 or n_values**2 <= 2 * n_items
