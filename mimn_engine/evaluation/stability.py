"""How sure a painting is: how each instance is painted by refits on other training bags."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone

from mimn_engine.data.bags import Bags, stacked
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.splits import random_holdout, with_copies_grouped
from mimn_engine.errors import MimnError
from mimn_engine.long_jobs import already_confirmed, confirm_if_long
from mimn_engine.progress import stage
from mimn_engine.results import Prediction

REFITS = 20
_LEFT_OUT = 0.25


def painted_shares(
    model: Any, training: Dataset, bags: Any, n_refits: int = REFITS, random_state: int = 0
) -> list[np.ndarray]:
    """For each instance of `bags`, the share of refits that paint it positive.

    Each refit has `model`'s settings, a seed of its own, and a random three quarters of the `training` bags,
    with their marks and with groups kept whole.
    With label sets or more than two classes, an instance painted as any of them counts.

    Returns
    -------
    One 1-D array for each bag, with a number from 0 to 1 for each of its instances.
    """
    bags = stacked(bags)
    refits = _refitted_predictions(model, training, bags, n_refits, random_state)
    return bags.split(sum(each.required_instances()[1] > 0 for each in refits) / n_refits)


def painting_stability(model: Any, training: Dataset, bags: Bags, random_state: int = 0) -> np.ndarray:
    """What the refits of `painted_shares` say about every instance, in the form that suits the target.

    Returns
    -------
    Classes: per instance, the share of refits that paint it positive.
    Label sets: (1 + labels) × instances, the shares that paint it as background and as each label.
    Numbers: per instance, the standard deviation of its value.
    """
    target = training.target
    if target.is_classes:
        return np.concatenate(painted_shares(model, training, bags, REFITS, random_state))
    refits = _refitted_predictions(model, training, bags, REFITS, random_state)
    if target.is_numbers:
        return np.array([each.instance_scores for each in refits]).std(axis=0)
    codes = np.arange(1 + len(target.names))[:, None]
    counts = np.zeros((len(codes), bags.n_instances), np.float32)
    for each in refits:
        counts += each.required_instances()[1] == codes
    return counts / REFITS


def _refitted_predictions(
    model: Any, training: Dataset, bags: Bags, n_refits: int, random_state: int
) -> Iterator[Prediction]:
    if n_refits < 1:
        raise MimnError(f"n_refits must be at least 1; got {n_refits!r}.")
    training = with_copies_grouped(training)
    labels = training.required_labels()
    seconds = model.seconds_to_fit(training.bags) + model.seconds_to_predict(bags, training.bags)
    confirm_if_long(f"Refitting {n_refits} times", n_refits * seconds)
    rng = np.random.default_rng(random_state)
    as_labelled = {} if training.target.is_numbers else {"positive_class": None}
    for done, seed in enumerate(rng.integers(2**30, size=n_refits).tolist()):
        with stage(done / n_refits, f"Refit {done + 1} of {n_refits}"), already_confirmed():
            # Drawn without replacement, since a bag's copy would spoil the folds inside a fit.
            part = training.subset(random_holdout(labels, training.groups, _LEFT_OUT, rng)[0])
            refit = clone(model).set_params(random_state=seed, **as_labelled)
            refit.fit(part.bags, part.labels, **refit.fit_arguments(part))
            prediction = refit.predict_all(bags)
        yield prediction
