"""Predictions as tables, under the user's own ids."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mimn_engine.data.appearance import Columns
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.results import Prediction

TRAINING, HELD_OUT = "training", "held out"


def _parts(trained_on: np.ndarray) -> np.ndarray:
    """What a table says of each bag, from whether the model was trained on it."""
    return _text([HELD_OUT, TRAINING])[trained_on.astype(np.intp)]


def bag_table(
    dataset: Dataset,
    prediction: Prediction,
    class_names: Sequence[str],
    probabilities: np.ndarray | None = None,
    trained_on: np.ndarray | None = None,
    of_bags: np.ndarray | slice = np.s_[:],
    threshold: float | np.ndarray | None = None,
) -> Columns:
    """A row for each bag. `class_names` are the model's; true labels keep the data's own names.

    `trained_on` and `threshold` are the `TrainedModel`'s. `of_bags` are those predicted, if not all were.
    """
    table = {"bag": _text(dataset.bag_ids)[of_bags]}
    _check_length("bags", len(prediction.decision), len(table["bag"]))
    if dataset.groups is not None:
        table["group"] = dataset.groups[of_bags]
    target = Target(prediction.kind, tuple(class_names))
    table |= _label_column("predicted", target, prediction.labels)
    for title, values in (("score", prediction.decision), ("probability", probabilities)):
        if values is not None and target.is_two_classes:
            table[title] = values if values.ndim == 1 else values[:, 1]
        elif values is not None and not target.is_numbers:
            table |= {f"{title}_{name}": column for name, column in zip(class_names, values.T, strict=True)}
    if threshold is not None:
        titles = ["threshold"] if target.is_two_classes else [f"threshold_{name}" for name in class_names]
        for title, value in zip(titles, np.ravel(threshold), strict=True):
            table[title] = np.full(len(table["bag"]), value)
    if dataset.labels is not None:
        table |= _label_column("true", dataset.target, dataset.labels[of_bags])
    if trained_on is not None:
        table["part"] = _parts(trained_on)
    return table


def _label_column(whose: str, target: Target, labels: np.ndarray) -> Columns:
    if target.is_numbers:
        return {f"{whose}_value": labels}
    names = target.named(labels)
    return {f"{whose}_label": _text(list(map(";".join, names)) if target.is_label_sets else names)}


def instance_keys(dataset: Dataset) -> Columns:
    """The columns that name and place each instance. One that has no id is numbered from 1 within its bag."""
    bags, ids = dataset.bags, dataset.instance_ids
    table = {
        "bag": bags.spread(_text(dataset.bag_ids)),
        "instance": np.arange(1, bags.n_instances + 1) - bags.spread(bags.starts) if ids is None else ids,
    }
    if dataset.coordinates is not None:
        table["x"], table["y"] = dataset.coordinates.T
        if dataset.patch_sizes is not None:
            table["patch_size"] = bags.spread(dataset.patch_sizes)
    if dataset.appearance is not None:
        table |= dataset.appearance.columns(is_from_files="tiles" in (dataset.recipe or {}))
    return table


def instance_table(
    dataset: Dataset, prediction: Prediction, class_names: Sequence[str], trained_on: np.ndarray | None = None
) -> Columns:
    """A row for each instance."""
    scores, bags = prediction.required_scores(), dataset.bags
    _check_length("instances", len(scores), bags.n_instances)
    table, target = instance_keys(dataset), Target(prediction.kind, tuple(class_names))
    if target.is_numbers:
        table["predicted_value"] = scores
    else:
        labels = prediction.required_instances()[1].astype(np.int64)
        table["predicted_label"] = labels if target.is_two_classes else _instance_names(target, labels)
        table["score"] = scores
    if target.is_label_sets and prediction.class_scores:
        table |= {
            f"score_{name}": each for name, each in zip(class_names, prediction.class_scores, strict=True)
        }
    if dataset.truth is not None and dataset.target.is_label_sets:
        table["true_label"] = _instance_names(dataset.target, dataset.truth)
    elif (truth := dataset.truth_or_nan) is not None:
        table["true_value" if target.is_numbers else "true_label"] = truth
    if trained_on is not None:
        table["part"] = bags.spread(_parts(trained_on))
    return table


def _instance_names(target: Target, labels: np.ndarray) -> np.ndarray:
    """From 0 for background, k + 1 for the k-th name, and -1 for unknown."""
    return _text(["background", *target.names, ""])[labels]


def export_bag_predictions(
    path: str | Path,
    dataset: Dataset,
    prediction: Prediction,
    class_names: Sequence[str],
    probabilities: np.ndarray | None = None,
    trained_on: np.ndarray | None = None,
    threshold: float | np.ndarray | None = None,
) -> None:
    """Write `bag_table` as CSV."""
    _write(path, bag_table(dataset, prediction, class_names, probabilities, trained_on, threshold=threshold))


def export_instance_predictions(
    path: str | Path,
    dataset: Dataset,
    prediction: Prediction,
    class_names: Sequence[str],
    trained_on: np.ndarray | None = None,
) -> None:
    """Write `instance_table` as CSV."""
    _write(path, instance_table(dataset, prediction, class_names, trained_on))


def _write(path: str | Path, table: Columns) -> None:
    from mimn_engine.data.writing import write_csv  # pandas is slow to import

    write_csv(path, table)


def _text(names: Sequence[str]) -> np.ndarray:
    # As objects, a million repeats of a long id are a million pointers and not a million copies.
    return np.array(names, dtype=object)


def _check_length(what: str, predicted: int, present: int) -> None:
    if predicted != present:
        raise MimnError(f"The prediction is for {predicted:,} {what}, but the data has {present:,}.")
