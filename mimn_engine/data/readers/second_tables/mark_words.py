"""What the cells of a column of marks mean."""

from collections.abc import Sequence

import numpy as np

from mimn_engine.data.classes import class_key
from mimn_engine.data.marks import NO_MARK
from mimn_engine.data.questions import quoted
from mimn_engine.data.readers.cells import missing_among
from mimn_engine.data.readers.tables.table import Column
from mimn_engine.errors import MimnError

# Whole cells only: "not sure" and "maybe tumour" are no marks, however they lean.
_PAIRS = [
    pair.split()
    for pair in (
        "0 1", "no yes", "false true", "negative positive", "neg pos", "n y",
        "nein ja", "falsch wahr", "negativ positiv", "non oui", "faux vrai", "négatif positif",
    )
]  # fmt: skip
_WORDS = {word: mark for pair in _PAIRS for mark, word in enumerate(pair)}


def plain_words(class_names: Sequence[str]) -> list[str]:
    """The words for a negative and a positive mark: 0 and 1, unless the classes use those otherwise."""
    classes = _classes(class_names)
    return next(pair for pair in _PAIRS if all(classes.get(word, at) == at for at, word in enumerate(pair)))


def marks_in(column: Column, class_names: Sequence[str]) -> np.ndarray:
    """The mark in each row of a column: 1, 0 or `NO_MARK`."""
    keys = [class_key(spelling) for spelling in column.spellings]
    classes, words = _classes(class_names), dict(_WORDS)
    if "+" in keys:
        words |= {"+": 1, "-": 0, "−": 0}
    if "0" in keys:  # otherwise -1 could as well be the negative mark
        words["-1"] = NO_MARK
    no, yes = plain_words(class_names)
    remedy = f"Write {yes} for a positive instance and {no} for a negative one, or leave the cell empty."
    marks = []
    for code, (key, is_blank) in enumerate(zip(keys, missing_among(column.spellings), strict=True)):
        meanings = {known[key] for known in (classes, words) if key in known}
        if len(meanings) > 1 or not (meanings or is_blank):
            place = column.place(int((column.codes == code).argmax()))
            problem = "could be a mark, or the class of that name" if meanings else "is not clear as a mark"
            raise MimnError(f"{place}: {quoted(column.spellings[code])} {problem}. {remedy}")
        marks.append(meanings.pop() if meanings else NO_MARK)
    return np.array(marks, np.int8)[column.codes]


def _classes(class_names: Sequence[str]) -> dict[str, int]:
    """The mark that each class's key stands for. A class without a name must not claim the empty cells."""
    negative, positive = map(class_key, class_names)
    return {key: mark for mark, key in enumerate((negative, positive)) if key and negative != positive}
