"""One fit behind a progress bar, for `mimn run` and `mimn train`."""

import argparse
import textwrap
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from mimn_engine.cli.inputs import chosen_method, flag_of
from mimn_engine.cli.output import notice, progress_bar
from mimn_engine.cli.reports import marks_fields, target_fields
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError
from mimn_engine.methods import find_method, make_method
from mimn_engine.saving.trained_model import TrainedModel


@dataclass(frozen=True)
class Fit:
    model: TrainedModel
    seconds: float

    def as_dict(self) -> dict[str, Any]:
        estimator = self.model.estimator
        return {
            "method": self.model.method,
            "settings": self._settings(),
            **target_fields(self.model.target),
            "marks": self.model.n_marks,
            "fit_seconds": self.seconds,
            "iterations": estimator.n_iter_,
            "loss_curve": estimator.loss_curve_,
            "stop_reason": estimator.stop_reason_,
            "summary": estimator.summary() or None,
            "threshold": self.model.threshold,
        }

    def fields(self) -> list[tuple[str, str]]:
        estimator, method = self.model.estimator, find_method(self.model.method)
        shown = [
            f"{flag_of(name)[2:]} {'auto' if value is None else value}"
            for name, value in self._settings().items()
            if not method.parameters[name].advanced or value != method.defaults[name]
            if name != "random_state"
        ]
        effort = [f"{self.seconds:.2f} s"]
        if estimator.loss_curve_:
            effort += [counted(estimator.n_iter_, "iteration"), f"loss {estimator.loss_curve_[-1]:.4g}"]
        fields = [
            ("Method", method.title + (f" ({', '.join(shown)})" if shown else "")),
            ("Fit", f"{', '.join(effort)}\n{estimator.stop_reason_}"),
            *marks_fields(self.model.n_marks),
        ]
        if isinstance(threshold := self.model.threshold, float):
            fields.append(("Predicts", f"{self.model.class_names[1]} above a probability of {threshold:.2g}"))
        summary = estimator.summary()
        return fields + ([("Found", textwrap.fill(summary, 72))] if summary else [])

    def _settings(self) -> dict[str, Any]:
        """The settings that had an effect."""
        parameters = find_method(self.model.method).parameters
        values = {name: getattr(self.model.estimator, name) for name in parameters}
        return {name: value for name, value in values.items() if parameters[name].applies(values)}


def training_part(dataset: Dataset, train: np.ndarray) -> Dataset:
    if len(train) == len(dataset.bags):
        return dataset
    if not len(train):
        raise MimnError(
            f"The split of {dataset.name} leaves no bag to train on. Mend it, or pass --given-split none."
        )
    training = dataset.subset(train)
    if unused := dataset.n_marks - training.n_marks:
        notice(
            f"Not used, being outside the training bags: {unused:,} of {counted(dataset.n_marks, 'mark')}."
        )
    return training


def fit(args: argparse.Namespace, dataset: Dataset) -> Fit:
    labels = dataset.required_labels()
    method, settings = chosen_method(args, dataset)
    estimator = make_method(method, **settings)
    most_steps = getattr(estimator, "max_iter", None)
    start = time.perf_counter()
    with progress_bar(args, "Training") as show:
        for step in estimator.fit_steps(dataset.bags, labels, **estimator.fit_arguments(dataset)):
            fraction = step.iteration / most_steps if most_steps else None
            show(fraction, f"iteration {step.iteration}, loss {step.loss:.4g}")
    return Fit(TrainedModel.of(estimator, dataset), time.perf_counter() - start)
