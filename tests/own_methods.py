"""A user's own methods, and a run that was exported while they were there."""

from typing import Annotated

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from mimn_engine import compare, register_method
from mimn_engine.base import BagClassifier, estimator, learned
from mimn_engine.methods import METHODS
from mimn_engine.parameters import Real
from mimn_engine.results import Prediction


@estimator
class CutWithoutShift(BagClassifier):
    """Cuts the bags' greatest first feature at its mean."""

    cut_: float = learned()

    def _fit(self, bags, labels):
        self.cut_ = float(greatest(bags)[:, 0].mean())

    def _infer(self, embedded):
        return Prediction(greatest(embedded)[:, 0] - self.cut_)


@estimator
class Cut(CutWithoutShift):
    """The same with a setting."""

    shift: Annotated[float, Real("Shift", "Added to each score.", -1, 1)] = 0.0

    def _infer(self, embedded):
        return Prediction(super()._infer(embedded).decision + self.shift)


def greatest(bags):
    return np.array([bag.max(axis=0) for bag in bags])


def export_own_run(folder):
    """Writes run.json and its tables, forgets the method, and gives the table as text."""
    register_method("cut", Cut)
    try:
        methods = {
            "Own": "cut:shift=0.25",
            "Tuned": "cut:shift=0/0.5",
            "Pipeline": make_pipeline(FunctionTransformer(greatest), LogisticRegression()),
            "LDA": "mean-lda",
        }
        result = compare("gaussian", methods, folds=3)
        for suffix in (".json", ".md", ".tex", ".csv"):
            result.export(folder / f"run{suffix}")
        return repr(result)
    finally:
        del METHODS["cut"]
