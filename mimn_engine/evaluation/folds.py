"""One fit on one training part, scored on its test part: the unit of work of tuning and comparisons."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.splits import Split
from mimn_engine.errors import MimnError
from mimn_engine.methods import Method, Settings
from mimn_engine.numerics.durations import outline
from mimn_engine.numerics.measures import FOLD_MEASURES, baseline_key, measures_for
from mimn_engine.numerics.roc import sampled_roc
from mimn_engine.numerics.scores import evaluate
from mimn_engine.results import Kind, Prediction


def fold_values(kind: Kind) -> list[str]:
    """What a fold records for a kind of target: its measures, and then their baselines."""
    measures = measures_for(kind, FOLD_MEASURES)
    return [*measures, *(baseline_key(name) for name, each in measures.items() if each.baseline)]


@dataclass(frozen=True, eq=False)
class FoldResult:
    settings: dict[str, Any] = field(default_factory=dict)  # as fitted, with the seed and any tuned values
    values: dict[str, float | None] = field(default_factory=dict)  # by the names in `fold_values`
    decision: np.ndarray = field(default_factory=lambda: np.empty(0))  # for the test bags
    roc: np.ndarray | None = None
    error: str | None = None
    chosen_labels: np.ndarray | None = None  # as in `Prediction`
    versions: dict[str, str] | None = None  # of the libraries, if it was read from a recorded run
    # The test instances' scores and labels. No file keeps them, as they are many.
    instances: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def has_predictions(self) -> bool:
        """A failed fold has none, nor has one from a run that was exported without them."""
        return len(self.decision) > 0

    @property
    def labels(self) -> np.ndarray:
        return Prediction(self.decision, chosen_labels=self.chosen_labels).labels


# Takes the training bags alone; returns a model with `predict_all`, and the settings that it was fitted with.
Trainer = Callable[[Dataset], tuple[Any, dict[str, Any]]]


def fold_seconds(
    method: Method, settings: Settings, bags: Bags, split: Split, grid: Mapping[str, Sequence[Any]] = {}
) -> float:
    """As `Method.seconds`. The values of a `grid` that cost the same are taken to share their matrices."""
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
        measured = evaluate(test, prediction).values() | {"fit_time": seconds}
        values = {name: measured[name] for name in fold_values(dataset.target.kind)}
    except Exception as error:
        return FoldResult(
            error=str(error) if isinstance(error, MimnError) else f"{type(error).__name__}: {error}"
        )
    decision = prediction.ranking_scores.astype(np.float64)
    roc = sampled_roc(test.required_labels(), decision)
    instances = None
    if prediction.instance_scores is not None and prediction.instance_labels is not None:
        instances = prediction.instance_scores.astype(np.float32), prediction.instance_labels.astype(np.int16)
    # The likeliest class need not be the one that a balanced decision takes.
    is_plain = np.array_equal(Prediction(decision).labels, prediction.labels)
    chosen = prediction.chosen_labels if is_plain else prediction.labels
    return FoldResult(settings, values, decision, roc, None, chosen, instances=instances)
