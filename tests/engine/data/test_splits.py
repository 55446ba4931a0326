from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ks_2samp

from mimn_engine import MimnError, make_gaussian_bags
from mimn_engine.data.splits import (
    holdout_split,
    most_folds,
    random_holdout,
    stratified_folds,
    with_copies_grouped,
)


def labelled(labels, groups=None):
    return replace(make_gaussian_bags(n_bags=len(labels), bag_size=1), labels=np.array(labels), groups=groups)


def test_holdout_is_stratified_and_seeded():
    data = labelled([0] * 80 + [1] * 12 + [2] * 8)
    train, test = holdout_split(data)
    assert np.bincount(data.labels[test]).tolist() == [20, 3, 2]
    assert sorted([*train, *test]) == list(range(100))
    assert test.tolist() == holdout_split(data)[1].tolist() != holdout_split(data, random_state=1)[1].tolist()


@pytest.mark.parametrize("seed", range(30))
def test_holdout_keeps_every_class_in_training_and_groups_whole(seed):
    rng = np.random.default_rng(seed)
    n_bags = rng.integers(2, 30)
    groups = rng.integers(8, size=n_bags).astype(str) if seed % 2 else None
    data = labelled(rng.integers(3, size=n_bags), groups)
    train, test = holdout_split(data, rng.uniform(0, 0.99), seed)
    assert set(data.labels[train]) == set(data.labels)
    assert groups is None or not set(groups[train]) & set(groups[test])
    assert len(holdout_split(data, 0)[1]) == 0


def test_grouped_holdout_is_near_its_share():
    groups = np.repeat(np.arange(60), np.arange(60) % 4 + 1)
    data = labelled((groups % 3 == 0).astype(int), groups)
    held_out = np.bincount(data.labels[holdout_split(data)[1]])
    np.testing.assert_allclose(held_out / np.bincount(data.labels), 0.25, atol=0.04)


def test_too_few_bags_leave_the_test_empty_but_a_bad_share_is_refused():
    assert len(holdout_split(labelled([0, 1]), 0.5)[1]) == 0
    with pytest.raises(MimnError, match="test_share"):
        holdout_split(labelled([0, 1]), 1)


@pytest.mark.parametrize("seed", range(20))
def test_folds_test_each_bag_once_with_every_class_and_whole_groups(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(25, size=90)
    labels = (groups % 4 == 0).astype(int)
    given = groups if seed % 2 else None
    n_folds = min(10, most_folds(labels, given)[0])
    folds = stratified_folds(labels, n_folds, given, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(90))
    counts = np.array([np.bincount(labels[test], minlength=2) for _, test in folds])
    assert counts.min() >= 1
    if given is None:
        assert np.ptp(counts, axis=0).max() <= 1
    else:
        assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)


def test_copies_join_their_patients_and_stay_on_one_side():
    data = make_gaussian_bags(n_bags=8).subset(np.array([0, 1, 2, 1, 2, 3, 4, 5]))
    groups = with_copies_grouped(replace(data, groups=np.array(list("abcddaee")))).groups
    assert (
        groups[0] == groups[5] != groups[1] == groups[2] == groups[3] == groups[4] != groups[6] == groups[7]
    )
    twice = make_gaussian_bags(n_bags=40).subset(np.tile(np.arange(40), 2))
    train, test = holdout_split(twice)
    assert len(test) == 20 and not set(train % 40) & set(test % 40)


def test_many_copies_of_one_bag_stay_together():
    data = make_gaussian_bags(n_bags=40).subset(np.r_[np.zeros(30, int), 1:40])
    for seed in range(5):
        assert len({at in holdout_split(data, random_state=seed)[1] for at in range(30)}) == 1


def test_a_class_that_is_all_one_bag_can_still_be_tested():
    data = make_gaussian_bags(n_bags=40)
    data = data.subset(np.r_[np.full(20, data.labels.argmax()), np.flatnonzero(data.labels == 0)])
    assert with_copies_grouped(data) is data


def test_oversampled_bags_stay_on_one_side():
    originals = np.r_[np.repeat(np.arange(0, 20, 2), 10), 1:200:2]
    train, test = holdout_split(make_gaussian_bags().subset(originals))
    assert len(test) and not set(originals[train]) & set(originals[test])


def groups_of(n_bags, size):
    return None if size is None else np.arange(n_bags) // size


@pytest.mark.parametrize("group_size", [None, 3])
@pytest.mark.parametrize("seed", range(4))
def test_numbers_are_spread_more_evenly_than_by_chance(seed, group_size):
    rng, groups = np.random.default_rng(seed), groups_of(600, group_size)
    numbers = rng.normal(size=600)[slice(None) if groups is None else groups]
    folds = stratified_folds(numbers, 5, groups, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(600))
    for train, test in [*folds, random_holdout(numbers, groups, 0.2, rng)]:
        assert abs(len(test) - 120) <= (0 if groups is None else 15)
        assert ks_2samp(numbers[train], numbers[test]).pvalue > (0.99 if groups is None else 0.3)
        assert groups is None or not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("group_size", [None, 2])
@pytest.mark.parametrize("seed", range(4))
def test_each_label_is_spread_evenly_however_rare(seed, group_size):
    rng, groups = np.random.default_rng(seed), groups_of(400, group_size)
    labels = (rng.random((400, 6)) < [0.5, 0.3, 0.1, 0.05, 0.03, 0]).astype(int)
    for train, test in [*stratified_folds(labels, 5, groups, seed), random_holdout(labels, groups, 0.2, rng)]:
        assert abs(len(test) - 80) <= 8 and labels[test, :5].any(axis=0).all()
        assert (
            np.abs(labels[test].sum(axis=0) - labels.sum(axis=0) / 5) <= 2 + labels.sum(axis=0) / 50
        ).all()
        assert groups is None or not set(groups[train]) & set(groups[test])
