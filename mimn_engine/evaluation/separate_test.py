"""A test set that lies in a file of its own."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.marks import NO_MARK
from mimn_engine.data.names import distinct, id_key
from mimn_engine.data.provenance import Origin
from mimn_engine.data.source import Data, Opened, Source, open_data
from mimn_engine.data.splits import TEST, TRAIN, bags_to_test, untested_bags
from mimn_engine.errors import MimnError
from mimn_engine.outputs import pass_on_protection
from mimn_engine.saving.matching import match_features, match_reading
from mimn_engine.saving.target_matching import match_target


@dataclass(frozen=True, kw_only=True)
class WithTestSet(Source):
    test: Source

    def with_paths(self, change: Callable[[str], str]) -> Source:
        return replace(super().with_paths(change), test=self.test.with_paths(change))  # type: ignore[call-arg]

    def open(self, features: Iterable[str] | None = None, recipe: dict[str, Any] | None = None) -> Dataset:
        return with_test_set((None, super().open(features, recipe)), self.test)[1]


def with_test_set(training: Opened, test: Data) -> Opened:
    """One data set whose test part is `test`, which is matched to the training data as it is to a model."""
    source, train = training
    names, count, recipe = train.feature_names, train.bags.n_features, train.recipe or {}
    test_source, read = open_data(test, names, recipe)
    train.required_labels(), read.required_labels()
    tested = match_features(match_reading(read, names, count, recipe), names, count)
    tested = match_target(tested, train.target, {})
    joined = _joined(train.subset(untested_bags(train)), tested.subset(bags_to_test(tested)))
    joined = replace(joined, notices=(*joined.notices, *_overlap(joined)))
    pass_on_protection([train.bags.instances, read.bags.instances], joined.bags.instances)
    if source is None or test_source is None:
        return None, joined
    return WithTestSet(source.location, source.options, test=test_source), joined


def _overlap(joined: Dataset) -> list[str]:
    """Training gives way to the test set, which the user must be told."""
    count, free = np.count_nonzero(joined.split != TEST), len(untested_bags(joined))
    cause = "a group (patient) with a test bag, or are copies of one"
    if not free:
        raise MimnError(f"All the training bags share {cause}. Test on other patients' bags.")
    notice = f"Of the {count:,} training bags, {count - free:,} must be left out: they share {cause}."
    return [notice] if free < count else []


def _joined(train: Dataset, test: Dataset) -> Dataset:
    bag_ids = distinct([*train.bag_ids, *test.bag_ids])
    groups = None
    if train.groups is not None or test.groups is not None:
        alone = np.split(np.array([f"bag {name}" for name in bag_ids]), [len(train.bags)])
        given = (train.groups, test.groups)
        groups = np.concatenate(
            [a if g is None else g.astype(str) for g, a in zip(given, alone, strict=True)]
        )
        spellings: dict[str, str] = {}
        groups = np.array([spellings.setdefault(id_key(name), name) for name in groups.tolist()])
    marks = None  # the test set's own are of no use, since it is never trained on
    if train.marks is not None:
        marks = np.pad(train.marks, (0, test.bags.n_instances), constant_values=NO_MARK)
    split = np.full(len(train.bags), TRAIN) if train.split is None else train.split
    return replace(
        train.followed_by(test),
        bag_ids=bag_ids,
        groups=groups,
        marks=marks,
        split=np.concatenate([split, np.full(len(test.bags), TEST)]),
        notices=(*train.notices, *(f"Test set: {text}" for text in test.notices)),
        origin=Origin(train.recipe, made_from=train.origin.made_from),
    )
