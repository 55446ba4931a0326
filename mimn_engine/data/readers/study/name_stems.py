"""The part of their names that bags of one patient share, as in `P07_left` or a TCGA barcode."""

import re
from collections import Counter

import numpy as np

from mimn_engine.data.readers.study.id_evidence import FEWEST_GROUPS, ID, Sharing
from mimn_engine.progress import report

_PART = re.compile(r"[\W_]*[^\W_]+")
_FINE_PART = re.compile(r"[\W_]*(?:[^\W\d_]+\d*|\d+)")  # also cuts P07a and P07S2
_SHAPE = str.maketrans("123456789bcdefghijklmnopqrstuvwxyz", "0" * 9 + "a" * 25)
_MOST_PARTS = 12
_SAMPLE = 200
_FEW_BAGS = 6


def shared_stems(names: list[str], labels: np.ndarray | None) -> tuple[Sharing, bool] | None:
    """The likeliest stems, if the names have any, and whether they are clearly ids."""
    if _differ_in_one_number(names):
        return None
    sample = names[:: 1 + len(names) // _SAMPLE]
    shapes = {re.sub(r"(.)\1+", r"\1", name.casefold().translate(_SHAPE)) for name in sample}
    pattern = _FINE_PART if len(shapes) == 1 else _PART
    if all(len(pattern.findall(name)) < 2 for name in sample):
        return None
    parts = [pattern.findall(name) for name in names]
    found: list[tuple[tuple[bool, bool, int], Sharing]] = []
    stems, is_unique = [""] * len(names), False
    columns = [[each[at] if at < len(each) else "" for each in parts] for at in range(_depth(parts))]
    for at, column in enumerate(columns):
        report()
        if (variety := len(set(column))) == 1:
            continue
        if not is_unique:
            stems = ["".join(each[: at + 1]) for each in parts]
            is_unique = len(set(stems)) == len(stems)
        if not is_unique and (sharing := _sharing(stems, labels)):
            # A patient has few slides, or numbers them from the start; a hospital's patients do neither.
            following = next((count for later in columns[at + 1 :] if (count := len(set(later))) > 1), 0)
            is_counted = sharing.mean_size <= _FEW_BAGS or 2 * following <= len(names)
            is_id = sharing.settles_label or (is_counted and sharing.verdict(sharing.are_numbers) == ID)
            found.append(((is_id, sharing.settles_label, variety), sharing))
        # The patient may also come last, as in `slide17_P03`; but so do counters, which labels do not follow.
        sharing = _sharing([part.lstrip("-_. /") for part in column], labels) if at else None
        if sharing and sharing.settles_label:
            found.append(((True, True, variety), sharing))
    if not found:
        return None
    merit, best = max(found, key=lambda pair: pair[0])
    return best, merit[0]


def _differ_in_one_number(names: list[str]) -> bool:
    """The usual case, told without taking each name apart."""
    if (match := re.fullmatch(r"(.*?)\d+(\D*)", names[0])) is None:
        return False
    return bool(
        re.fullmatch(rf"(?:{re.escape(match[1])}\d+{re.escape(match[2])}\0)++", "\0".join([*names, ""]))
    )


def _depth(parts: list[list[str]]) -> int:
    return min(_MOST_PARTS, max(map(len, parts)))


def _sharing(texts: list[str], labels: np.ndarray | None) -> Sharing | None:
    """A stem that many of the bags share names their class or their study."""
    counts = Counter(texts)
    if not FEWEST_GROUPS <= len(counts) < len(texts) or 3 * max(counts.values()) > len(texts):
        return None
    sharing = Sharing(texts, labels)
    return sharing if sharing.can_group else None
