"""One fit on one training part, scored on its test part: the unit of work of tuning and comparisons."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.splits import Split
from mimn_engine.errors import MimnError
from mimn_engine.methods import Method, Settings
from mimn_engine.numerics.durations import outline
from mimn_engine.numerics.measures import FOLD_MEASURES, MEASURES, baseline_key, measures_for
from mimn_engine.numerics.roc import sampled_roc
from mimn_engine.numerics.scores import Scores, evaluate, score
from mimn_engine.results import Kind, Prediction


def fold_values(kind: Kind) -> list[str]:
    """What a fold records for a kind of target: its measures, and then their baselines."""
    measures = measures_for(kind, FOLD_MEASURES)
    return [*measures, *(baseline_key(name) for name, each in measures.items() if each.baseline)]


@dataclass(frozen=True, eq=False)
class FoldResult:
    settings: dict[str, Any] = field(default_factory=dict)  # as fitted, with the seed and any tuned values
    values: dict[str, float | None] = field(default_factory=dict)  # by the names in `fold_values`
    # For the test bags: the scores that rank them, the predicted labels, and the true ones.
    decision: np.ndarray = field(default_factory=lambda: np.empty(0))
    labels: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    true_labels: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    kind: Kind = "classes"
    trivial: np.ndarray | None = None  # as in `Prediction`
    roc: np.ndarray | None = None
    error: str | None = None
    versions: dict[str, str] | None = None  # of the libraries, if it was read from a recorded run
    # The test instances' scores and labels. No file keeps them, as they are many.
    instances: tuple[np.ndarray, np.ndarray | None] | None = None

    @property
    def has_predictions(self) -> bool:
        """A failed fold has none, nor has one from a run that was exported without them."""
        return len(self.decision) > 0

    def with_predictions(self, dataset: Dataset, split: Split, decision: Any, labels: Any) -> "FoldResult":
        """This result with its test bags' predictions. Raises `ValueError` if they do not fit those bags."""
        target, true = dataset.target, dataset.required_labels()[split[1]]
        decision, labels = np.array(decision, np.float64), target.checked_labels(np.array(labels), len(true))
        if len(decision) != len(true) or (not target.is_classes and decision.shape != true.shape):
            raise ValueError("its predictions do not fit its bags")
        return replace(
            self,
            decision=decision,
            labels=labels,
            true_labels=true,
            kind=target.kind,
            trivial=_trivial(dataset, split),
            roc=None if target.is_numbers else sampled_roc(true, decision),
        )


def _trivial(dataset: Dataset, split: Split) -> np.ndarray | None:
    if dataset.target.is_classes:
        return None
    mean = dataset.required_labels()[split[0]].mean(axis=0)
    return np.broadcast_to(mean, (len(split[1]), *mean.shape))


def pooled_scores(folds: Iterable[FoldResult | None], n_classes: int = 2) -> Scores | None:
    """Of the test bags of all finished folds together, for folds that are too small to score one by one."""
    if not (done := [fold for fold in folds if fold and fold.has_predictions]):
        return None
    decision, labels, true, trivial = (
        None if getattr(done[0], name) is None else np.concatenate([getattr(fold, name) for fold in done])
        for name in ("decision", "labels", "true_labels", "trivial")
    )
    assert decision is not None and true is not None
    # A fold keeps its scores in the form that ranks bags, which must not be converted again.
    pooled = Prediction(
        decision, chosen_labels=labels, probabilities=decision, kind=done[0].kind, trivial=trivial
    )
    return score(true, pooled, n_classes=n_classes)


def pooled_value(scores: Scores | None, name: str) -> float | None:
    """A measure or a baseline by its name in `fold_values`; None if it cannot be had from pooled bags."""
    measure = name.removesuffix(baseline_key(""))
    if scores is None or measure not in MEASURES:
        return None
    return getattr(scores, name) if measure == name else scores.baseline(measure)


# Takes the training bags alone; returns a model with `predict_all`, and the settings that it was fitted with.
Trainer = Callable[[Dataset], tuple[Any, dict[str, Any]]]


def fold_seconds(
    method: Method, settings: Settings, bags: Bags, split: Split, grid: Mapping[str, Sequence[Any]] = {}
) -> float:
    """A fold's estimated seconds. Values of a `grid` that cost the same are taken to share their matrices."""
    training, tested = (outline(bags, part) for part in split)
    variants: list[Settings] = [
        {**settings, name: value} for name, values in grid.items() for value in values
    ]
    distinct = {method.seconds(each, training, tested) for each in variants or [settings]}
    return sum(distinct)


def run_fold(dataset: Dataset, split: Split, train: Trainer) -> FoldResult:
    """A failure becomes the result's `error`, so that the other folds and methods go on."""
    try:
        training, test = dataset.subset(split[0]), dataset.subset(split[1])
        start = time.perf_counter()
        model, settings = train(training)
        seconds = time.perf_counter() - start
        prediction: Prediction = model.predict_all(test.bags)
        if np.isnan(prediction.decision).any():
            raise MimnError("The model's decisions are NaN. Try another scaling or other settings.")
        scores = evaluate(test, replace(prediction, trivial=_trivial(dataset, split)))
        measured = scores.values() | {"fit_time": seconds}
        values = {name: measured[name] for name in fold_values(dataset.target.kind)}
        result = FoldResult(settings, values, instances=_compact_instances(prediction))
        return result.with_predictions(dataset, split, prediction.ranking_scores, prediction.labels)
    except Exception as error:
        return FoldResult(
            error=str(error) if isinstance(error, MimnError) else f"{type(error).__name__}: {error}"
        )


def _compact_instances(prediction: Prediction) -> tuple[np.ndarray, np.ndarray | None] | None:
    scores, labels = prediction.instance_scores, prediction.instance_labels
    if scores is not None and prediction.kind == "numbers":
        return scores, None
    return None if scores is None or labels is None else (scores.astype(np.float32), labels.astype(np.int16))
