"""Classes: their order, and which one is positive."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from mimn_engine.data.questions import NeedsChoice, listed, quoted, setting

_NEGATIVE_WORDS = frozenset(
    "false f n neg negative normal benign healthy control absent inactive background "
    "other others rest none clean ham free wt wildtype mss "
    "legit legitimate genuine intact good pass passed "
    "nein falsch negativ gesund gutartig faux négatif sain bénin - −".split()
)
_NEGATIONS = frozenset("no non not without kein nicht".split())
_POSITIVE_WORDS = frozenset(
    "yes y true t pos positive tumor tumour cancer malignant abnormal present active case disease "
    "diseased sick target spam high nok defect defective mutant mutated "
    "fraud fraudulent fake damaged broken faulty bad fail failed "
    "ja wahr positiv krank bösartig oui vrai positif malade malin +".split()
)
_NUMBER = re.compile(r"[-−+]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?")
_PAIRS = ("0 1", "-1 1", "negative positive", "neg pos", "false true", "no yes", "- +")


def expected_positive(pair: Sequence[Any], counts: Sequence[int] = (0, 0)) -> int:
    """The index of the label that a person would call positive; failing any sign, the rarer or later one.

    >>> expected_positive(["musk", "non-musk"]), expected_positive(["cat", "dog"], counts=[5, 20])
    (0, 0)
    """
    if (meant := meant_positive(pair)) is not None:
        return meant
    first, second = (str(label).strip().casefold() for label in pair)
    return int((-counts[1], second) >= (-counts[0], first))


def meant_positive(pair: Sequence[Any]) -> int | None:
    """The index of the greater number, or of the word that sounds more positive, if one does."""
    first, second = (str(label).strip().casefold() for label in pair)
    try:
        return int(float(second) > float(first))
    except ValueError:
        signs = leaning(first, second), leaning(second, first)
        return None if signs[0] == signs[1] else int(signs[1] > signs[0])


def arrange_classes(
    labels: np.ndarray, names: Sequence[str], positive_class: Any = None
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Renumber labels, which index `names`: two classes as negative and positive, more in natural order.

    With a `positive_class`, all other classes become one. A lone class gets an empty opposite.
    """
    present = sorted((names[index] for index in np.unique(labels)), key=natural_order)
    if positive_class is not None:
        positive = find_class(present, positive_class)
        others = [name for name in present if name != positive] or [_opposite(positive)]
        classes = (others[0] if len(others) == 1 else f"not {positive}", positive)
        return np.array([name == positive for name in names], np.int64)[labels], classes
    if len(present) == 1:
        present.append(_opposite(present[0]))
    counts = Counter(dict(zip(names, np.bincount(labels).tolist(), strict=False)))
    if len(present) == 2 and not expected_positive(present, [counts[name] for name in present]):
        present.reverse()
    place = {name: index for index, name in enumerate(present)}
    return np.array([place.get(name, -1) for name in names], np.int64)[labels], tuple(present)


def class_key(label: Any) -> str:
    """The same for all spellings of one class: `1`, `1.0` and `+1`, or `Tumour` and `tumour.`."""
    text = str(label).strip().casefold()
    if _NUMBER.fullmatch(text):
        return f"{float(text.replace(',', '.').replace('−', '-')) + 0.0:.15g}"
    return text.removesuffix(".")


def natural_order(text: str) -> tuple:
    """A sort key that puts -1 before 1, and `class 2` before `class 10`."""
    if _NUMBER.fullmatch(text):
        return (0, float(class_key(text)), text)
    return (1, re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold()), text)


def find_class(present: list[str], wanted: Any) -> str:
    keys = [class_key(wanted), class_key(int(wanted))] if isinstance(wanted, bool) else [class_key(wanted)]
    for name in present:
        if class_key(name) in keys:
            return name
    if len(present) == 1:  # data to test on may hold negative bags only
        return str(wanted)
    raise NeedsChoice(
        f"No bag has the class {quoted(str(wanted))}. The classes are {listed(map(quoted, present), 20)}.",
        f"Give one of them as {setting('positive_class')}.",
    )


def _opposite(name: str) -> str:
    for pair in map(str.split, _PAIRS):
        if name.casefold() in pair:
            return pair[1 - pair.index(name.casefold())]
    return "positive" if leaning(name.casefold(), "") < 0 else f"not {name}"


def leaning(label: str, other: str) -> int:
    """-1 if a lower-case label sounds negative beside the other, 1 if positive, else 0.

    >>> leaning("not healthy", ""), leaning("musk", "non-musk"), leaning("er-", "er+")
    (1, 1, -1)
    """
    if _negates(other, label):
        return leaning(label, "") or 1
    if _negates(label, other):
        return -leaning(other, label)
    if sign := re.search(r"[^\W_] ?\(?([-−+])\)?$", label):
        return 1 if sign[1] == "+" else -1
    words = set(re.findall(r"[^\W_]+", label)) or {label}
    sound = -1 if words & _NEGATIVE_WORDS else int(bool(words & _POSITIVE_WORDS))
    return -(sound or 1) if words & _NEGATIONS else sound


def _negates(label: str, other: str) -> bool:
    return bool(other and re.fullmatch(rf"(non|not?|un|in|ab)[\W_]*{re.escape(other)}", label))
