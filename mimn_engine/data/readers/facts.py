"""What a source says of each whole bag: perhaps its label, its patient, its fold or a covariate."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from mimn_engine.data.names import id_key
from mimn_engine.data.readers.cells import Notation, as_classes, is_missing, is_numeral, number_text


@dataclass(frozen=True)
class Fact:
    """One text for each bag, from a column, an array, a level of folders or a part of the bags' names."""

    title: str  # for notices, such as "column 'site'"
    texts: list[str]
    # A "table" is a second table, and "flags" are its columns of yes and no for train and test.
    place: Literal["column", "table", "flags", "array", "folder", "names"] = "column"
    if_filled: list[str] | None = None  # where each value is written once: with the blanks below it filled

    @classmethod
    def of_column(cls, title: str, texts: list[str]) -> "Fact":
        """`texts` are in the table's own order, where a patient may be written only above its first bag."""
        written = [at for at, text in enumerate(texts) if text]
        if not texts[0] or len(written) == len(texts) or len({texts[at] for at in written}) < len(written):
            return cls(title, texts)
        sources = np.repeat(written, np.diff(written, append=len(texts))).tolist()
        return cls(title, texts, if_filled=[texts[at] for at in sources])

    def at(self, chosen: Iterable[int]) -> "Fact":
        """The fact for other bags, given by their places among these; -1 for one that is not among them."""
        places = list(chosen)

        def picked(texts: list[str]) -> list[str]:
            return [texts[at] if at >= 0 else "" for at in places]

        return replace(self, texts=picked(self.texts), if_filled=self.if_filled and picked(self.if_filled))

    def in_plain_numbers(self, notation: Notation) -> "Fact":
        """With numbers such as `1.234,5` written as Python reads them."""
        numbers = {text: notation.number(text) for text in set(self.texts) if is_numeral(text)}
        plain = {text: number_text(number) for text, number in numbers.items() if not np.isnan(number)}
        return replace(self, texts=[plain.get(text, text) for text in self.texts])

    def as_classes(self, literal: bool = False) -> tuple[np.ndarray, list[str]]:
        """Per bag its class, or -1 for none; and the classes' names. `literal` takes "unknown" for one."""
        codes, spellings = factorized(self.texts)
        merged, names = as_classes(codes, spellings, literal)
        return merged.take(codes).astype(np.int64), names

    @cached_property
    def class_names(self) -> list[str]:
        return self.as_classes()[1]

    @cached_property
    def sets(self) -> tuple[np.ndarray, list[str]]:
        """The fact read as ids: per bag its set, or -1 for none; and each set's id as first spelled."""
        codes, spellings = factorized(self.if_filled or self.texts)
        merged = factorized(["" if is_missing(text) else id_key(text) for text in ["", *spellings]])[0]
        firsts = np.unique(merged, return_index=True)[1][1:] - 1
        return merged[1:].take(codes) - 1, [spellings[at] for at in firsts.tolist()]

    @cached_property
    def are_numbers(self) -> bool:
        return all(map(is_numeral, self.class_names))

    @cached_property
    def are_fractions(self) -> bool:
        """Whether the values are measurements, and so neither ids nor classes."""
        return self.are_numbers and len(self.class_names) > 2 and "." in "".join(self.class_names)

    def groups(self, bag_ids: list[str]) -> np.ndarray:
        """Per bag, the name of its set. A bag without one is a group of its own."""
        codes, names = self.sets
        pairs = zip(codes.tolist(), bag_ids, strict=True)
        return np.array([names[code] if code >= 0 else f"(bag {name})" for code, name in pairs])


def factorized(texts: list) -> tuple[np.ndarray, list]:
    """Per text its number, in order of first appearance; and the distinct texts."""
    numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    return np.fromiter(map(numbers.__getitem__, texts), np.int64, len(texts)), list(numbers)


def could_be_classes(n_values: int, n_items: int) -> bool:
    """Classes divide items into a few large sets, while ids and measurements make many small ones."""
    return n_values <= 5 or n_values**2 <= 2 * n_items
