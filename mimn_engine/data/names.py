"""Names of bags, columns and methods, which must differ to be told apart."""

from collections import Counter
from collections.abc import Iterable


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each one that has come before."""
    counts: Counter[str] = Counter()
    result: dict[str, None] = {}
    for name in names:
        unique = name
        while unique in result:
            counts[name] += 1
            unique = f"{name} ({counts[name] + 1})"
        result[unique] = None
    return list(result)
