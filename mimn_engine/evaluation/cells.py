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
from mimn_engine.evaluation.folds import FoldResult, Trainer
from mimn_engine.evaluation.protocols import Plan, Protocol
from mimn_engine.evaluation.recorded_marks import recorded_marks
from mimn_engine.evaluation.statistics import Estimate, PairedTest, corrected_t_test
from mimn_engine.evaluation.versions import versions
from mimn_engine.numerics.measures import FOLD_MEASURES, MEASURES, bag_baselines, baseline_key
from mimn_engine.numerics.roc import ROC_GRID, sampled_roc
from mimn_engine.numerics.scores import Scores, score
from mimn_engine.results import Prediction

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
        """By measure of bags, what a model that learns nothing gets on all test parts together."""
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
        """For any of its folds. Those that are scored together need one scale."""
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

    def estimate(self, measure: str = "accuracy", spread: str = "folds") -> Estimate | None:
        """From the folds finished so far."""
        if (pooled := self._pooled_scores()) and (value := getattr(pooled, measure, None)) is not None:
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
        if FOLD_MEASURES[measure].needs == "instance labels":
            estimate = Estimate.of(self.values(baseline_key(measure)))
            return estimate.mean if estimate else None
        return self.column.baselines[measure]

    def test_against(self, baseline: "Cell", measure: str = "accuracy") -> PairedTest | None:
        """None until both cells are complete."""
        if baseline is self or not (self.complete and baseline.complete):
            return None
        if self.column.plan.pooled and measure in MEASURES and measure != "accuracy":
            return None  # a single group's value is not what the table shows
        pairs = zip(self.values(measure), baseline.values(measure), strict=True)
        differences = np.array(
            [ours - theirs for ours, theirs in pairs if ours is not None and theirs is not None]
        )
        if len(differences) < 2:
            return None
        return corrected_t_test(differences, self.column.test_to_train)

    def misclassified(self, split: int) -> np.ndarray:
        """The indices, in the whole data set, of the test bags that this split's model got wrong."""
        fold, test = self.folds[split], self.column.splits[split][1]
        if fold is None or not fold.has_predictions:
            return test[:0]
        return test[fold.labels != self.column.dataset.required_labels()[test]]

    def roc(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The mean of the folds' curves, since scores from different models do not share a scale."""
        curves = [fold.roc for fold in self.folds if fold and fold.roc is not None]
        if pooled := self._pooled():
            curves = [curve for curve in [sampled_roc(pooled[0], pooled[1].decision)] if curve is not None]
        return (np.r_[0, ROC_GRID], np.r_[0, np.mean(curves, axis=0)]) if curves and not self.error else None

    def predictions(self) -> list[tuple[int, np.ndarray, Prediction]]:
        """For each finished split: its number, its test bags, and what its model said of them."""
        return [
            (index, self.column.splits[index][1], Prediction(fold.decision, chosen_labels=fold.labels))
            for index, fold in enumerate(self.folds)
            if fold and fold.has_predictions and not self.error
        ]

    def _pooled(self) -> tuple[np.ndarray, Prediction] | None:
        """The true labels and the predictions of all test parts together, where the plan asks for that."""
        if not (self.column.plan.pooled and (parts := self.predictions())):
            return None
        tested, decisions, chosen = (
            np.concatenate(each)
            for each in zip(*((test, p.decision, p.labels) for _, test, p in parts), strict=True)
        )
        # A fold keeps its scores in the form that ranks bags, which must not be converted again.
        pooled = Prediction(decisions, chosen_labels=chosen, probabilities=decisions)
        return self.column.dataset.required_labels()[tested], pooled

    def _pooled_scores(self) -> Scores | None:
        pooled = self._pooled()
        return pooled and score(*pooled, n_classes=len(self.column.dataset.class_names))


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
