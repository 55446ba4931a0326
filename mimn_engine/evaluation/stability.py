"""How sure a painting is: how often each instance is painted positive by refits on other training bags."""

from typing import Any

import numpy as np
from sklearn.base import clone

from mimn_engine.data.bags import stacked
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.splits import random_holdout, with_copies_grouped
from mimn_engine.errors import MimnError
from mimn_engine.numerics.durations import foretell, foretold
from mimn_engine.progress import stage

REFITS = 20
_LEFT_OUT = 0.25


def painted_shares(
    model: Any, training: Dataset, bags: Any, n_refits: int = REFITS, random_state: int = 0
) -> list[np.ndarray]:
    """For each instance of `bags`, the share of refits that paint it positive.

    Each refit has `model`'s settings, a seed of its own, and a random three quarters of the `training` bags,
    with their marks and with groups kept whole.
    With more than two classes, an instance painted as any class counts.

    Returns one array per bag, of numbers from 0 to 1.
    """
    if n_refits < 1:
        raise MimnError(f"n_refits must be at least 1; got {n_refits!r}.")
    training, bags = with_copies_grouped(training), stacked(bags)
    labels, counts = training.required_labels(), np.zeros(bags.n_instances)
    seconds = model.seconds_to_fit(training.bags) + model.seconds_to_predict(bags, training.bags)
    foretell(f"Refitting {n_refits} times", n_refits * seconds)
    rng = np.random.default_rng(random_state)
    for done, seed in enumerate(rng.integers(2**30, size=n_refits).tolist()):
        with stage(done / n_refits, f"Refit {done + 1} of {n_refits}"), foretold():
            # Drawn without replacement, since a bag's copy would spoil the folds inside a fit.
            part = training.subset(random_holdout(labels, training.groups, _LEFT_OUT, rng)[0])
            refit = clone(model).set_params(random_state=seed, positive_class=None)
            refit.fit(part.bags, part.labels, **refit.fit_arguments(part))
            counts += refit.predict_all(bags).required_instances()[1] > 0
    return bags.split(counts / n_refits)
