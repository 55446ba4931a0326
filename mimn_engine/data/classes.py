"""Which of two labels is the positive one."""

import re
from collections.abc import Sequence
from typing import Any

_NEGATIVE_WORDS = frozenset(
    "no non not without false f n neg negative normal benign healthy control absent inactive background "
    "other others rest none clean ham free - −".split()
)
_POSITIVE_WORDS = frozenset(
    "yes y true t pos positive tumor tumour cancer malignant abnormal present active case disease "
    "diseased sick target spam +".split()
)


def expected_positive(pair: Sequence[Any]) -> int:
    """The index of the label that a person would call positive; failing any sign, the greater one.

    >>> expected_positive(["musk", "non-musk"])
    0
    """
    first, second = (str(label).strip().casefold() for label in pair)
    try:
        return int(float(second) > float(first))
    except ValueError:
        return int((_leaning(second, first), second) >= (_leaning(first, second), first))


def _leaning(label: str, other: str) -> int:
    words = set(re.findall(r"[^\W_]+", label)) or {label}
    if words & _NEGATIVE_WORDS or label in (prefix + other for prefix in ("non", "no", "not", "un", "in")):
        return -1
    return int(bool(words & _POSITIVE_WORDS))
