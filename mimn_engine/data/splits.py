"""Splits over bags: the data's own, or stratified ones. Each keeps a patient, or copies of a bag, whole."""

import re
from dataclasses import replace

import numpy as np

from mimn_engine.data.classes import natural_order
from mimn_engine.data.copies import common_cases, copied_bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.errors import MimnError

Split = tuple[np.ndarray, np.ndarray]  # sorted indices of the training bags and of the test bags
Randomness = int | np.random.Generator | None
TRAIN, VALIDATION, TEST = "train", "validation", "test"  # any other value of `Dataset.split` names a fold
_MOST_RANGES = 10
_FOLD = re.compile(r"(cv|fold|split)?[-_ ]?\d+", re.IGNORECASE)


def holdout_split(dataset: Dataset, test_share: float = 0.25, random_state: Randomness = 0) -> Split:
    """Split the bags into a training part and a held-out one, with groups kept whole.

    The data's own test part is held out, whatever the share; or else its validation part, or some folds.
    Without those, hold out about this share of each class, label or range of numbers. Every class then stays
    in training, so the test may be empty.

    Returns
    -------
    Two 1-D arrays of bag indices, for training and for testing, which `dataset.subset` takes.
    """
    if not 0 <= test_share < 1:
        raise MimnError(f"test_share must be at least 0 and below 1; got {test_share!r}.")
    labels, rng = dataset.required_labels(), np.random.default_rng(random_state)
    tests = list(_given_tests(dataset).values())
    if not tests:
        return random_holdout(labels, with_copies_grouped(dataset).groups, test_share, rng)
    if len(tests) > 1:
        count = min(max(round(test_share * len(tests)), test_share > 0), len(tests) - 1)
        tests = [tests[fold] for fold in rng.permutation(len(tests))[:count]]
    return split_around(dataset, np.sort(np.concatenate([np.empty(0, np.intp), *tests])))


def random_holdout(
    labels: np.ndarray, groups: np.ndarray | None, share: float, rng: np.random.Generator
) -> Split:
    """About this share as the test. `labels` are of any kind, as in `Dataset`: numbers must be floats."""
    if share == 0:
        held_out = np.zeros(len(labels), bool)
    elif labels.ndim == 2:
        group_of, counts = _group_counts(labels, groups)
        held_out = _deal_groups(counts, np.array([1 - share, share]), rng)[group_of] == 1
    elif groups is None:
        held_out = (_hold_out_numbers if _are_numbers(labels) else _hold_out_bags)(labels, share, rng)
    else:
        group_of, counts = _group_counts(labels, groups, round(1 / min(share, 1 - share)))
        held_out = _hold_out_groups(counts, share, rng)[group_of]
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def given_splits(dataset: Dataset) -> dict[str, Split]:
    """The data's own, by name: around its test part, or else its validation part, or else each fold."""
    if not (tests := _given_tests(dataset)):
        return {}
    groups = with_copies_grouped(dataset).groups
    return {name: (_free_of(dataset, groups, test), test) for name, test in tests.items()}


def has_given_split(dataset: Dataset) -> bool:
    return bool(_given_tests(dataset))


def has_given_holdout(dataset: Dataset) -> bool:
    """Whether the data itself holds out one part, as folds do not."""
    return len(_given_tests(dataset)) == 1


def bags_to_train(dataset: Dataset) -> np.ndarray:
    """The bags of a final model: all but those that the data itself holds out."""
    return holdout_split(dataset)[0] if has_given_holdout(dataset) else np.arange(len(dataset.bags))


def bags_to_test(dataset: Dataset) -> np.ndarray:
    """The bags to test a finished model on: those that the data itself holds out, or else all."""
    return holdout_split(dataset)[1] if has_given_holdout(dataset) else np.arange(len(dataset.bags))


def untested_bags(dataset: Dataset) -> np.ndarray:
    """The bags that tuning and random splits may use: all but the data's own test part."""
    return split_around(dataset, np.empty(0, np.intp))[0]


def split_around(dataset: Dataset, test: np.ndarray) -> Split:
    """These test bags, and all that may be trained on beside them."""
    if dataset.split is None:
        return np.setdiff1d(np.arange(len(dataset.bags)), test), test
    return _free_of(dataset, with_copies_grouped(dataset).groups, test), test


def _free_of(dataset: Dataset, groups: np.ndarray | None, test: np.ndarray) -> np.ndarray:
    """A user's split can put one patient on both sides. The test stays as given, and training gives way."""
    split = np.asarray(dataset.split).astype(str)
    barred = np.isin(split, [TEST, *parts_set_aside(set(split.tolist()))])
    barred[test] = True
    return np.flatnonzero(~barred if groups is None else ~np.isin(groups, groups[barred]))


def parts_set_aside(names: set[str]) -> list[str]:
    """Beside a training and a held-out part, any other that is no fold, such as an external cohort."""
    if TRAIN not in names or names.isdisjoint((TEST, VALIDATION)):
        return []
    return sorted(name for name in names - {TRAIN, VALIDATION, TEST} if not _FOLD.fullmatch(name))


def _given_tests(dataset: Dataset) -> dict[str, np.ndarray]:
    if dataset.split is None:
        return {}
    split = np.asarray(dataset.split).astype(str)
    present = set(split.tolist())
    if len(present) == 1 and TEST not in present:
        return {}
    for part in (TEST, VALIDATION):
        if part in present:
            return {f"{part} set": np.flatnonzero(split == part)}
    return {
        name if name.casefold().startswith("fold") else f"fold {name}": np.flatnonzero(split == name)
        for name in sorted(present - {TRAIN}, key=natural_order)
    }


def with_copies_grouped(dataset: Dataset) -> Dataset:
    """Join bags that are exact copies into one group, since a model that has seen one knows the others.

    The `common_cases` stay apart, or their class could not be both learned and tested.
    """
    sets = copied_bags(dataset.bags)
    common = {members[0] for members in common_cases(sets, dataset.labels)}
    copies = [members for members in sets if members[0] not in common]
    if not copies:
        return dataset
    groups = np.arange(len(dataset.bags)) if dataset.groups is None else dataset.groups
    group_of = np.unique(groups, return_inverse=True)[1]
    members = group_of[np.concatenate(copies)]
    sizes = np.array([len(each) for each in copies])
    # Copies can chain patients together, so the lowest number spreads until nothing changes.
    joined = np.arange(group_of.max() + 1)
    while True:
        lowest = np.repeat(np.minimum.reduceat(joined[members], np.cumsum(sizes) - sizes), sizes)
        if (joined[members] == lowest).all():
            return replace(dataset, groups=joined[group_of])
        np.minimum.at(joined, members, lowest)
        joined = joined[joined]


def stratified_folds(
    labels: np.ndarray, n_folds: int, groups: np.ndarray | None = None, random_state: Randomness = 0
) -> list[Split]:
    """Test every bag once, and spread the labels evenly. The caller checks `most_folds` first.

    `labels` are of any kind, as in `Dataset`: numbers must be floats.
    """
    rng = np.random.default_rng(random_state)
    if groups is None and labels.ndim == 1:
        turns = np.arange(len(labels)) % n_folds
        if _are_numbers(labels):  # or the first fold would get the lowest of each round
            turns = turns[np.argsort(np.arange(len(labels)) // n_folds + rng.random(len(labels)))]
        fold_of = np.empty(len(labels), dtype=np.int64)
        fold_of[_shuffled_by_class(labels, rng)] = turns
    else:
        group_of, counts = _group_counts(labels, groups, n_folds)
        fold_of = _deal_groups(counts, np.ones(n_folds), rng)[group_of]
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(n_folds)]


def most_folds(labels: np.ndarray, groups: np.ndarray | None = None) -> tuple[int, int]:
    """How many bags, or groups, the rarest class has to share among folds; and that class.

    Numbers and label sets count as one class.
    """
    if labels.ndim == 2 or _are_numbers(labels):
        labels = np.zeros(len(labels), np.int64)
    classes, units = np.unique(labels, return_counts=True)
    if groups is not None:
        units = np.count_nonzero(_group_counts(labels, groups)[1], axis=0)
    return int(units.min()), int(classes[units.argmin()])


def _are_numbers(labels: np.ndarray) -> bool:
    return labels.dtype.kind == "f"


def _shuffled_by_class(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    order = rng.permutation(len(labels))
    return order[np.argsort(labels[order], kind="stable")]


def _group_counts(
    labels: np.ndarray, groups: np.ndarray | None, n_parts: int = 2
) -> tuple[np.ndarray, np.ndarray]:
    """Each bag's group number, and a table of groups × strata that counts bags.

    A stratum is a class; the bags with a label, or without it; or a range of numbers that is wide enough
    to give a group to each of `n_parts`.
    """
    group_of = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    n_groups = group_of.max() + 1
    if labels.ndim == 2:
        counts = np.zeros((n_groups, 2 * labels.shape[1]), dtype=np.int64)
        np.add.at(counts, group_of, np.hstack([labels == 1, labels == 0]))
        return group_of, counts[:, counts.any(axis=0)]
    if _are_numbers(labels):
        n_ranges = np.clip(n_groups // n_parts, 1, _MOST_RANGES)
        labels = np.searchsorted(np.quantile(labels, np.arange(1, n_ranges) / n_ranges), labels)
    class_of = np.unique(labels, return_inverse=True)[1]
    counts = np.zeros((n_groups, class_of.max() + 1), dtype=np.int64)
    np.add.at(counts, (group_of, class_of), 1)
    return group_of, counts


def _hold_out_numbers(numbers: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Cut the sorted bags into as many runs as are to be held out, and take one from each."""
    count = min(int(len(numbers) * share + 0.5), len(numbers) - 1)
    ends = np.arange(count + 1) * len(numbers) // max(count, 1)
    held_out = np.zeros(len(numbers), dtype=bool)
    held_out[_shuffled_by_class(numbers, rng)[rng.integers(ends[:-1], ends[1:])]] = True
    return held_out


def _hold_out_bags(labels: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    sizes = np.bincount(labels)
    # Rounding the running total keeps the whole right as well as each class.
    quotas = np.diff(np.floor(np.cumsum(sizes) * share + 0.5), prepend=0)
    place_in_class = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    held_out = np.empty(len(labels), dtype=bool)
    held_out[_shuffled_by_class(labels, rng)] = place_in_class < np.repeat(
        np.minimum(quotas, sizes - 1), sizes
    )
    return held_out


def _hold_out_groups(counts: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Take groups in random order, each if it brings the test part nearer to its share of every class."""
    totals = counts.sum(axis=0)
    taken, held_out = np.zeros_like(totals), np.zeros(len(counts), dtype=bool)
    for group in rng.permutation(len(counts)):
        after = taken + counts[group]
        nearer = (counts[group] / totals) @ ((taken + after) / totals - 2 * share) <= 0
        if nearer and (after < totals).all():
            taken, held_out[group] = after, True
    return held_out


def _deal_groups(counts: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give each group to the part that has least of its strata, roughly the largest groups first.

    `sizes` are the parts' wanted sizes, in any unit.
    """
    shares = counts / counts.sum(axis=0)
    weight = shares.sum(axis=1)
    held, fold_of = np.zeros((len(sizes), counts.shape[1])), np.empty(len(counts), dtype=np.int64)
    # The jitter makes repeats differ even where all groups differ in size.
    for group in np.argsort(-weight * rng.uniform(0.5, 2, len(counts))):
        fold = np.lexsort((held.sum(axis=1), (held @ shares[group]).round(15)))[0]
        held[fold] += shares[group] / sizes[fold]
        fold_of[group] = fold
    return fold_of
