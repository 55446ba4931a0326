"""Whether values that bags share are ids, as of patients, or describe the bags, as ages and tissues do."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mimn_engine.data.readers.cells import is_missing, is_numeral

FEWEST_GROUPS = 4
_SEVERAL = 6  # more values than a grade or a stage usually has
_MANY_WORDS = 20  # more than a category usually has
_SMALL, _USUAL = 3, 8  # bags of one patient, on average
_PART = re.compile(r"\d+|[^\W\d_]+|^[-−](?=\d)|[-−+]+$")  # a sign counts: -1 is not 1, nor ER- ER+

ID, UNCLEAR, NO_ID = "id", "unclear", ""


def id_key(text: str) -> str:
    """The same for all spellings of one id: `P-007`, `p7` and `P 007`."""
    return (
        " ".join(
            part.lstrip("0") or "0" for part in _PART.findall(unicodedata.normalize("NFKC", text).casefold())
        )
        or text
    )


def sources_above(texts: list[str]) -> list[int] | None:
    """Where each value is written once, with blanks below it: per place, the one whose value it has."""
    written = [at for at, text in enumerate(texts) if text]
    if not texts[0] or len(written) == len(texts) or len({texts[at] for at in written}) < len(written):
        return None
    return np.repeat(written, np.diff(written, append=len(texts))).tolist()


def log_chance_of_agreement(labels: np.ndarray, repeats: int) -> float:
    """The decimal logarithm of the chance that this many bags each have the label of a given other."""
    shares = np.bincount(labels) / len(labels)
    return repeats * float(np.log10(shares @ shares))


@dataclass
class Sharing:
    """How the bags share the values of one column, folder level or part of their names."""

    texts: list[str]
    labels: np.ndarray | None

    def __post_init__(self) -> None:
        counts = Counter(self.texts)
        index: dict[str, int] = {}
        self.values: list[str] = []  # each as it is spelled first
        code_of = dict.fromkeys(counts, -1)
        for text in counts:
            if not is_missing(text):
                code_of[text] = index.setdefault(id_key(text), len(index))
                if code_of[text] == len(self.values):
                    self.values.append(text)
        self.codes = np.array([code_of[text] for text in self.texts])
        self.sizes = np.bincount(self.codes[self.codes >= 0], minlength=1)
        self.count, self.repeats = len(self.values), int(self.sizes.sum()) - len(self.values)
        self.mean_size = float(self.sizes.mean())

    def groups(self, bag_ids: list[str]) -> np.ndarray:
        """Per bag, its group's name. A bag without one is a group of its own."""
        pairs = zip(self.codes.tolist(), bag_ids, strict=True)
        return np.array([self.values[code] if code >= 0 else f"(bag {name})" for code, name in pairs])

    def lies_within(self, other: "Sharing") -> bool:
        """Whether bags that share one of these values also share the other's."""
        known = (self.codes >= 0) & (other.codes >= 0)
        pairs = self.codes[known] * np.int64(other.count) + other.codes[known]
        return len(np.unique(pairs)) == len(np.unique(self.codes[known]))

    @cached_property
    def _labelled(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct pairs of a value and a label, and all the labels."""
        if self.labels is None:
            return np.empty((0, 2), int), np.empty(0, int)
        known = self.codes >= 0
        pairs = np.unique(self.labels[known] * np.int64(self.count) + self.codes[known])
        return np.c_[pairs % self.count, pairs // self.count], self.labels[known]

    @cached_property
    def settles_label(self) -> bool:
        """Whether bags of one value always have one label, and chance hardly explains it."""
        pairs, labels = self._labelled
        if not len(pairs) or len(np.unique(pairs[:, 0])) < len(pairs):
            return False
        return log_chance_of_agreement(labels, len(labels) - len(pairs)) < -3

    @property
    def can_group(self) -> bool:
        """A class that is all one group could not be both learned and tested."""
        pairs = self._labelled[0]
        is_class = len(pairs) == self.count and 1 in np.bincount(pairs[:, 1]) and self.mean_size > _SMALL
        return self.count >= FEWEST_GROUPS and self.repeats > 0 and not is_class

    @property
    def in_runs(self) -> bool:
        """Whether the bags of each value stand together."""
        return self.repeats > 2 and np.count_nonzero(np.diff(self.codes[self.codes >= 0])) + 1 == self.count

    @property
    def are_numbers(self) -> bool:
        return all(map(is_numeral, self.values))

    @property
    def are_serial(self) -> bool:
        """Whether they are whole numbers with few left out between."""
        return all(map(str.isdecimal, self.values)) and np.ptp(self._numbers) < 1.25 * self.count

    @cached_property
    def _numbers(self) -> np.ndarray:
        return np.array(self.values, float)

    @property
    def are_no_classes(self) -> bool:
        """Whether they are ids with so few bags each that they would not be labels."""
        return self.mean_size <= _USUAL and not self.are_numbers and self.verdict() == ID

    def verdict(self, is_named_as_id: bool = False) -> str:
        if not self.can_group:
            return NO_ID
        if self.are_numbers and not is_named_as_id:
            return self._of_numbers()
        if is_named_as_id or 2 * sum(bool(re.search(r"\d", value)) for value in self.values) > self.count:
            is_id = self.count >= _SEVERAL or self.mean_size <= _SMALL or self.settles_label
            return ID if is_id else NO_ID
        if self.count < _SEVERAL:
            return NO_ID
        if self.mean_size > _USUAL:
            return UNCLEAR if self.settles_label else NO_ID
        is_id = self.settles_label or self.count > _MANY_WORDS or (self.in_runs and self.count > _SEVERAL)
        return ID if is_id else NO_ID

    def _of_numbers(self) -> str:
        if self.count < _SEVERAL or not all(map(str.isdecimal, self.values)):
            return NO_ID
        are_even = self.count > _MANY_WORDS and np.ptp(self.sizes) == 0
        are_counted = self.are_serial and ((self.in_runs and self.count >= _USUAL) or are_even)
        if (self.settles_label or self.mean_size <= _USUAL) and (are_counted or self._repeat_beyond_chance()):
            return ID
        if not self.settles_label:
            return NO_ID
        # A score from which the label follows is no id, unless the patients were numbered class by class.
        pairs = self._labelled[0]
        in_order = pairs[np.argsort(self._numbers[pairs[:, 0]]), 1]
        if np.count_nonzero(np.diff(in_order)) < len(np.unique(in_order)):
            return UNCLEAR if self.in_runs or np.ptp(self.sizes) == 0 else NO_ID
        # Ids rise through a table, or by equal steps, or are longer than ages, weights and years.
        steps = np.diff(self._numbers)
        is_ordered = (self.in_runs and (steps > 0).all()) or np.ptp(np.diff(np.sort(self._numbers))) == 0
        is_long = self._numbers.min() >= 1000 and not 1900 < np.median(self._numbers) < 2100
        return ID if self.are_serial or is_ordered or is_long else UNCLEAR

    def _repeat_beyond_chance(self) -> bool:
        """Whether the numbers lie so far apart that measurements would hardly ever coincide."""
        steps = np.diff(np.sort(self._numbers))
        unit = np.gcd.reduce(steps.astype(np.int64)) if steps.max() < 2**53 else 1
        room = np.median(steps) / max(1, unit) * self.count
        return bool(np.count_nonzero(self.sizes > 1) >= 3 and self.repeats * room > 5 * self.sizes.sum() ** 2)
