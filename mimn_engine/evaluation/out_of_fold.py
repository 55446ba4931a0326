"""A prediction for every bag and instance, each from the fold that did not see it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.splits import Split, given_splits, most_folds, untested_bags, with_copies_grouped
from mimn_engine.evaluation.common_scale import Units
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.long_jobs import already_confirmed, confirm_if_long
from mimn_engine.progress import stage
from mimn_engine.results import Prediction


@dataclass(frozen=True, eq=False)
class OutOfFold:
    prediction: Prediction
    fold_of: np.ndarray  # per bag
    models: list[Any]  # per fold, each on its own scale; None where there are no instance scores to explain
    units: list[Units]  # per fold: what its model's scores were divided by
    n_marks: int = 0  # that the folds learned from, each from those of its own training bags


def out_of_fold(dataset: Dataset, entry: Entry, random_state: int = 0) -> OutOfFold:
    """An entry that is tuned is tuned afresh in each fold. All get the middle fold's scale."""
    dataset, bags, entry = with_copies_grouped(dataset), dataset.bags, entry.for_target(dataset.target)
    splits = _splits_that_test_all(dataset, random_state)
    count, doing = len(splits), "Tuning and testing" if entry.tune else "Cross-validating"
    confirm_if_long(f"Cross-validating {len(bags):,} bags", count * entry.seconds(bags, splits[0]))
    models, parts, units, fold_of = [], [], [], np.empty(len(bags), np.intp)
    for fold, (train, test) in enumerate(splits):
        with stage(fold / count, f"{doing}, fold {fold + 1} of {count}"), already_confirmed():
            training = dataset.subset(train)
            model, _ = entry.train(training, random_state)
            parts.append(model.predict_all(bags[test]))
            units.append(Units.of(model, training))
        models.append(None if parts[-1].instance_scores is None else model)
        fold_of[test] = fold
    relative = [Units(*row) for row in units / np.median(units, axis=0)]
    parts = list(map(Units.divide, relative, parts))
    tested = np.concatenate([test for _, test in splits])
    bag_order, row_order = np.argsort(tested), np.argsort(bags.rows_of(tested), kind="stable")

    def joined(values: list[Any], order: np.ndarray) -> Any:
        return None if values[0] is None else np.concatenate(values)[order]

    by_class = zip(*(part.class_scores or () for part in parts), strict=True)
    attention, own_scores = (
        None if rows[0] is None else np.hstack(rows)[:, row_order]
        for rows in zip(*((part.attention, part.own_scores) for part in parts), strict=True)
    )
    prediction = Prediction(
        joined([part.decision for part in parts], bag_order),
        joined([part.instance_scores for part in parts], row_order),
        joined([part.instance_labels for part in parts], row_order),
        joined([part.labels for part in parts], bag_order),
        tuple(joined(list(scores), row_order) for scores in by_class) or None,
        joined([part.probabilities for part in parts], bag_order),
        attention,
        own_scores,
        dataset.target.kind,
        joined([part.trivial for part in parts], bag_order),
    )
    n_marks = dataset.count_marks_in(train for train, _ in splits) if entry.learns_from_marks else 0
    return OutOfFold(prediction, fold_of, models, relative, n_marks)


def _splits_that_test_all(dataset: Dataset, random_state: int) -> list[Split]:
    """The data's own folds, or those of a comparison with that seed, or fewer if a class is too small.

    The data's own test part is in no fold, and gets a model of all the other bags.
    """
    every, used = np.arange(len(dataset.bags)), untested_bags(dataset)
    if sum(len(test) for _, test in given_splits(dataset).values()) == len(every):
        return Protocol().plan(dataset).splits
    groups = None if dataset.groups is None else dataset.groups[used]
    count = int(np.clip(most_folds(dataset.required_labels()[used], groups)[0], 2, Protocol.folds))
    splits = Protocol("kfold", count, random_state=random_state).plan(dataset).splits
    return splits if len(used) == len(every) else [*splits, (used, np.setdiff1d(every, used))]
