"""One method on one data set: its folds so far, and what follows from them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import distinct
from mimn_engine.data.source import Opened, Source
from mimn_engine.data.splits import with_copies_grouped
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.absent import AbsentData
from mimn_engine.evaluation.common_scale import train_on_common_scale
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.folds import FoldResult, Trainer, pooled_scores, pooled_value
from mimn_engine.evaluation.protocols import Plan, Protocol
from mimn_engine.evaluation.recorded_marks import recorded_marks
from mimn_engine.evaluation.statistics import Estimate, PairedTest, corrected_t_test
from mimn_engine.evaluation.versions import versions
from mimn_engine.numerics.measures import (
    FOLD_MEASURES,
    MEASURES,
    bag_baselines,
    baseline_key,
    leading_measure_for,
)
from mimn_engine.numerics.roc import ROC_GRID, sampled_roc
from mimn_engine.numerics.scores import Scores
from mimn_engine.results import Prediction

_OF_SQUARED_ERRORS = ("r2", "rmse")
SPREADS = {"folds": "standard deviation over folds", "repeats": "standard deviation over the repeats' means"}


class Column:
    """A data set, and the splits that all methods share on it."""

    def __init__(
        self,
        dataset: Dataset,
        name: str,
        protocol: Protocol,
        source: Source | None = None,
        plan: Plan | None = None,
    ) -> None:
        """A `plan` is that of a recorded run, and stands in for the protocol's."""
        self.dataset, self.name, self.protocol, self.source = dataset, name, protocol, source
        self.checksum, self.grouped = dataset.checksum(), with_copies_grouped(dataset)
        self.kind = dataset.target.kind
        self.error: str | None = None
        try:
            self.plan = plan or protocol.plan(dataset)
        except MimnError as error:
            self.plan, self.error = Plan([], [], str(protocol), 1), str(error)
        self.splits = self.plan.splits
        self.marks = dataset.recorded_marks if isinstance(dataset, AbsentData) else recorded_marks(dataset)

    @property
    def usual_measure(self) -> str:
        if self.kind in ("classes", "none"):
            return "accuracy"
        return leading_measure_for(self.kind, self.dataset.required_labels())

    @cached_property
    def n_marks(self) -> int:
        """The marks in the bags that any split trains on."""
        return self.dataset.count_marks_in(train for train, _ in self.splits)

    @cached_property
    def marks_checksum(self) -> str:
        return _digest(json.dumps(self.marks).encode())

    @cached_property
    def test_to_train(self) -> float:
        return sum(len(test) for _, test in self.splits) / sum(len(train) for train, _ in self.splits)

    @cached_property
    def baselines(self) -> dict[str, float]:
        """What a model that learns nothing gets on all test parts, for each measure of bags' classes."""
        tested = self.dataset.required_labels()[np.concatenate([test for _, test in self.splits])]
        return bag_baselines(np.bincount(tested, minlength=len(self.dataset.class_names)))

    @cached_property
    def folds_checksum(self) -> str:
        return _digest(*(test.astype("<i8").tobytes() for _, test in self.splits))

    @cached_property
    def key(self) -> str:
        """Of all in the data that a result depends on, except the marks, which only some methods use."""
        known = (self.dataset.groups, self.dataset.truth, self.dataset.split)
        codes = (b"" if each is None else np.unique(each, return_inverse=True)[1].tobytes() for each in known)
        return _digest(self.checksum.encode(), self.folds_checksum.encode(), *codes)


def columns_of(named: Sequence[tuple[str, Opened]], protocol: Protocol) -> list[Column]:
    names = distinct([name or "Data" for name, _ in named])
    return [
        Column(data, name, protocol, source) for name, (_, (source, data)) in zip(names, named, strict=True)
    ]


@dataclass(eq=False)
class Cell:
    column: Column
    entry: Entry
    name: str  # of its row
    published: Estimate | None = None
    folds: list[FoldResult | None] = field(init=False)

    def __post_init__(self) -> None:
        self.folds = [None] * len(self.column.splits)

    @cached_property
    def key(self) -> str:
        """Cells with equal keys have equal results."""
        described = [self.column.key, self.entry.as_dict(self.column.protocol.random_state), versions()]
        marks = [self.column.marks_checksum] if self.n_marks else []
        return _digest(json.dumps(described + marks).encode())

    @property
    def n_marks(self) -> int:
        """The marks that its folds learn from, each from those of its own training bags."""
        return self.column.n_marks if self.column.marks and self.entry.learns_from_marks else 0

    def n_marks_in_fold(self, split: int) -> int:
        return self.column.dataset.count_marks_in([self.column.splits[split][0]]) if self.n_marks else 0

    @property
    def error(self) -> str | None:
        """One failed fold fails the cell: the mean of the others would flatter the method."""
        return self.column.error or next((fold.error for fold in self.folds if fold and fold.error), None)

    @property
    def trainer(self) -> Trainer:
        """The function that trains any of its folds, on one scale if they are scored together."""
        train = partial(self.entry.train, random_state=self.column.protocol.random_state)
        return partial(train_on_common_scale, train) if self.column.plan.pooled else train

    @property
    def n_done(self) -> int:
        return len(self.folds) - self.folds.count(None)

    @property
    def complete(self) -> bool:
        return self.n_done == len(self.folds) and not self.error

    def values(self, measure: str) -> list[float | None]:
        """One per split; None where it has not run or the measure is undefined."""
        return [fold.values.get(measure) if fold else None for fold in self.folds]

    def estimate(self, measure: str | None = None, spread: str = "folds") -> Estimate | None:
        """A measure's mean and spread over the folds finished so far; by default the target's usual one."""
        measure = measure or self.column.usual_measure
        if (value := pooled_value(self._pooled_scores(), measure)) is not None:
            return Estimate(value)
        values = self.values(measure)
        overall = None if self.error else Estimate.of(values)
        if overall is None or spread == "folds":
            return overall
        size = self.column.plan.per_repeat
        repeats = (Estimate.of(values[start : start + size]) for start in range(0, len(values), size))
        between = Estimate.of(repeat.mean for repeat in repeats if repeat)
        return Estimate(overall.mean, between.spread if between else None)

    def trivial_score(self, measure: str) -> float | None:
        """What the measure's baseline gets on the same bags; None if it has none, or nothing is measured."""
        if not FOLD_MEASURES[measure].baseline or self.estimate(measure) is None:
            return None
        if self.column.kind == "classes" and FOLD_MEASURES[measure].needs == "bag labels":
            return self.column.baselines[measure]
        estimate = self.estimate(baseline_key(measure))
        return estimate.mean if estimate else None

    def test_against(self, baseline: "Cell", measure: str | None = None) -> PairedTest | None:
        """None until both cells are complete."""
        if baseline is self or not (self.complete and baseline.complete):
            return None
        measure = measure or self.column.usual_measure
        if self.column.plan.pooled and measure in MEASURES and not MEASURES[measure].is_mean_over_bags:
            # A single part's value is not what the table shows.
            return self._test_squared_errors(baseline, measure) if measure in _OF_SQUARED_ERRORS else None
        return self._paired_test(self.values(measure), baseline.values(measure))

    def _paired_test(self, ours: Sequence[float | None], theirs: Sequence[float | None]) -> PairedTest | None:
        differences = [a - b for a, b in zip(ours, theirs, strict=True) if a is not None and b is not None]
        return corrected_t_test(np.array(differences), self.column.test_to_train) if differences[1:] else None

    def _test_squared_errors(self, baseline: "Cell", measure: str) -> PairedTest | None:
        """Each part's sum of squared errors, which add up to what the pooled measure rests on."""
        our_errors, their_errors = (
            [float(np.sum((fold.decision - fold.true_labels) ** 2)) for fold in cell.folds if fold]
            for cell in (self, baseline)
        )
        test = self._paired_test(our_errors, their_errors)
        ours, theirs = self.estimate(measure), baseline.estimate(measure)
        return PairedTest(ours.mean - theirs.mean, test.p_value) if test and ours and theirs else None

    def misclassified(self, split: int) -> np.ndarray:
        """The indices, in the whole data set, of the test bags that this split's model got wrong.

        A label set is wrong if any label is. For numbers they are all the test bags, the worst first.
        """
        fold, test = self.folds[split], self.column.splits[split][1]
        if fold is None or not fold.has_predictions:
            return test[:0]
        if self.column.kind == "numbers":
            return test[np.argsort(-np.abs(fold.labels - fold.true_labels), kind="stable")]
        return test[(fold.labels != fold.true_labels).reshape(len(test), -1).any(axis=1)]

    def roc(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The mean of the folds' curves, since scores from different models do not share a scale."""
        curves = [fold.roc for fold in self.folds if fold and fold.roc is not None]
        if self.column.kind != "numbers" and (pooled := self._pooled_scores()):
            curves = [
                curve
                for curve in [sampled_roc(pooled.labels, pooled.prediction.decision)]
                if curve is not None
            ]
        return (np.r_[0, ROC_GRID], np.r_[0, np.mean(curves, axis=0)]) if curves and not self.error else None

    def predictions(self) -> list[tuple[int, np.ndarray, Prediction]]:
        """Each finished split's number, its test bags, and what its model said of them."""
        return [
            (index, split[1], Prediction(fold.decision, chosen_labels=fold.labels, kind=fold.kind))
            for index, (fold, split) in enumerate(zip(self.folds, self.column.splits, strict=True))
            if fold and fold.has_predictions and not self.error
        ]

    def _pooled_scores(self) -> Scores | None:
        """Of all test parts together, where the plan asks for that."""
        if not self.column.plan.pooled or self.error:
            return None
        return pooled_scores(self.folds, len(self.column.dataset.class_names))


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
