"""Bags that are exact copies of each other, which flatter or spoil a test."""

import hashlib
from collections.abc import Callable

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import id_key
from mimn_engine.data.questions import listed, quoted
from mimn_engine.progress import in_chunks

_FEW_BAGS = 5
_SCREENED_FEATURES = 2
_SIGNED_ROWS = 128
_VALUES_PER_STEP = 1 << 18


def copied_bags(bags: Bags) -> list[np.ndarray]:
    """The sets of bags that hold the same instances, in any order."""
    suspects = np.arange(len(bags))
    prints = bags.sizes
    # Sizes, then a few features, clear most bags; only the rest are hashed in full.
    for step in (max(1, bags.n_features // _SCREENED_FEATURES), 1):
        suspects = suspects[_is_repeated(prints)]
        if not len(suspects):
            return []
        prints = _fingerprints(bags, suspects, step)
    repeated = _is_repeated(prints)
    order = np.argsort(prints[repeated], kind="stable")
    suspects, prints = suspects[repeated][order], prints[repeated][order]
    sets = np.split(suspects, np.flatnonzero(np.diff(prints)) + 1) if len(suspects) else []
    return sorted(sets, key=lambda members: members[0])


def common_cases(sets: list[np.ndarray], labels: np.ndarray | None) -> list[np.ndarray]:
    """The sets that are nearly a whole class, as all-green images can be. Kept together, it had no test."""
    if labels is None or labels.ndim > 1 or labels.dtype.kind == "f":
        return []
    large = [members for members in sets if len(members) > _FEW_BAGS and np.ptp(labels[members]) == 0]
    sizes = np.bincount(labels)
    return [members for members in large if sizes[labels[members[0]]] - len(members) < _FEW_BAGS]


def copies_notice(dataset: Dataset) -> str | None:
    sets = copied_bags(dataset.bags)
    if not sets:
        return None
    notice = f"Some bags are exact copies: {sum(map(len, sets)) - len(sets):,} repeat an earlier bag"
    labels = dataset.labels
    if labels is not None and (
        mixed := sum((labels[members] != labels[members[0]]).any() for members in sets)
    ):
        notice += (
            f", and {mixed:,} appear under {'both' if dataset.target.is_two_classes else 'several'} labels"
        )
    example = listed((quoted(dataset.bag_ids[index]) for index in sets[0]), 3)
    common = [quoted(dataset.bag_ids[members[0]]) for members in common_cases(sets, labels)]
    but = f", except those of bag {listed(common)}, which make up nearly all of a class" if common else ""
    return f"{notice} (such as bags {example}). Splits keep copies together{but}."


def signatures(bags: Bags) -> np.ndarray:
    """A 64-bit hash by which a model knows a bag again. Saved models hold these, so it must never change.

    It is of single precision, which a file of any format keeps, and of a large bag's evenly spaced rows.
    """
    rows, sizes = bags.spaced_rows(np.arange(len(bags)), _SIGNED_ROWS)
    return _summed_hashes(bags.instances, rows, sizes, np.float32) + bags.sizes.astype(np.uint64)


def name_signatures(names: np.ndarray, spelled: Callable[[str], str] = id_key) -> np.ndarray:
    """A 64-bit hash of each group's name in any spelling, so that a saved model names no patient."""
    distinct, places = np.unique(np.asarray(names).astype(str), return_inverse=True)
    digests = b"".join(
        hashlib.sha256(spelled(name).encode(errors="replace")).digest()[:8] for name in distinct
    )
    return np.frombuffer(digests, "<u8")[places]


def _is_repeated(values: np.ndarray) -> np.ndarray:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse] > 1


def _fingerprints(bags: Bags, chosen: np.ndarray, step: int) -> np.ndarray:
    """A 64-bit hash per bag of every `step`th feature. Integer sums do not depend on the rows' order."""
    return _summed_hashes(bags.instances, bags.rows_of(chosen), bags.sizes[chosen], np.float64, step)


def _summed_hashes(
    features: np.ndarray, rows: np.ndarray, sizes: np.ndarray, precision: type, step: int = 1
) -> np.ndarray:
    width = len(range(0, features.shape[1], step))
    weights = np.random.default_rng(0).integers(1 << 63, size=width, dtype=np.uint64) * 2 + 1
    hashes = np.empty(len(rows), np.uint64)
    for chunk in in_chunks(len(rows), _VALUES_PER_STEP // width):
        with np.errstate(over="ignore"):
            values: np.ndarray = features[rows[chunk], ::step].astype(precision, copy=False)
        bits = values.astype(np.float64, copy=False).view(np.uint64)
        hashes[chunk] = _scrambled(_scrambled(bits) @ weights)
    return np.add.reduceat(hashes, np.cumsum(sizes) - sizes)


def _scrambled(bits: np.ndarray) -> np.ndarray:
    bits += 1  # or rows of zeros would add nothing
    bits ^= bits >> 32
    bits *= 0x9E3779B97F4A7C15
    bits ^= bits >> 29
    return bits
