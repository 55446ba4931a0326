"""Label sets, a label at a time: checking the matrix, and joining the labels' predictions."""

from dataclasses import replace
from typing import Any

import numpy as np

from mimn_engine.errors import MimnError
from mimn_engine.results import Prediction


def label_matrix(y: Any, n_bags: int) -> np.ndarray | None:
    """`y` as bags × labels of 0 and 1, or None if it has one label per bag."""
    try:
        matrix = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    except ValueError:
        return None
    if matrix.ndim != 2 or matrix.shape[1] < 2:
        return None
    if len(matrix) != n_bags or not np.isin(matrix, (0, 1)).all():
        raise MimnError(
            f"There are {n_bags:,} bags, so as many labels are needed, or a matrix of 0 and 1 with a row for "
            f"each bag; got an array of shape {matrix.shape}."
        )
    if (matrix == matrix[0]).all():
        raise MimnError("All bags have the same labels. Training needs a label that only some bags have.")
    return matrix.astype(np.int64)


def are_learnable(shares: np.ndarray) -> np.ndarray:
    """Per label, from its share of the training bags: whether some have it and some do not."""
    return (shares > 0) & (shares < 1)


def joined_labels(predictions: list[Prediction], shares: np.ndarray) -> Prediction:
    """From a two-class prediction for each learnable label. An instance takes the best label that claims it.

    A label that all training bags had, or none, is predicted likewise, and ranks first or last.
    """
    learnable = np.flatnonzero(are_learnable(shares))
    learned = np.column_stack([each.decision for each in predictions])
    decision = np.where(shares > 0, 1, -1) * (1 + np.abs(learned).max(axis=1, keepdims=True))
    decision[:, learnable] = learned
    chosen = (decision > 0).astype(np.int64)
    chosen[:, learnable] = np.column_stack([each.labels for each in predictions])

    def rows(field: str, otherwise: Any) -> Any:
        """Labels × the values of this field, or None if the predictions have none."""
        if getattr(predictions[0], field) is None:
            return None
        known = np.vstack([getattr(each, field) for each in predictions])
        table = np.full((len(shares), known.shape[1]), otherwise, known.dtype)
        table[learnable] = known
        return table

    chances, trivial = rows("probabilities", shares[:, None]), np.broadcast_to(shares, decision.shape)
    joined = Prediction(decision, chosen_labels=chosen, kind="label sets", trivial=trivial)
    joined = replace(joined, probabilities=None if chances is None else chances.T)
    if (scores := rows("instance_scores", -1)) is None:
        return joined
    claims, attention = rows("instance_labels", 0) > 0, predictions[0].attention
    return replace(
        joined,
        instance_scores=scores[learnable].max(axis=0),
        instance_labels=np.where(claims.any(axis=0), np.where(claims, scores, -np.inf).argmax(axis=0) + 1, 0),
        class_scores=tuple(scores),
        attention=rows("attention", attention),
        own_scores=rows("own_scores", -1),
    )
