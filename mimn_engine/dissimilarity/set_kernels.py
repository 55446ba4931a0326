"""Models on set kernels: MI-Kernel (Gärtner et al. 2002) and mi-Graph (Zhou, Sun and Li 2009)."""

from typing import Annotated, ClassVar

import numpy as np

from mimn_engine.base import BagClassifier, BagEstimator, BagRegressor, estimator, learned
from mimn_engine.data.bags import Bags
from mimn_engine.numerics.bag_kernels import (
    clique_weights,
    kernel_seconds,
    kernel_sums,
    normalised,
    own_kernel_sums,
)
from mimn_engine.numerics.decisions import prediction_from
from mimn_engine.numerics.durations import in_batches
from mimn_engine.numerics.kernel_ridge import fit_ridge, ridge_seconds, tuned_ridge
from mimn_engine.numerics.kernel_svm import fit_svm_per_class
from mimn_engine.numerics.matrix_cache import reused
from mimn_engine.numerics.pairwise import check_pair_count
from mimn_engine.numerics.sampling import evenly
from mimn_engine.parameters import Real
from mimn_engine.results import Prediction
from mimn_engine.settings import Cost

Sharpness = Annotated[
    float,
    Real(
        "Sharpness", "The RBF's γ times the instances' total variance: larger makes similarity more local.",
        1e-6, 1e6, log=True, grid=(0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0), slider=(0.1, 100),
    ),
]  # fmt: skip
Penalty = Annotated[
    float | None,
    Real(
        "Penalty", "More gives smoother predictions. Auto takes what predicts best inside the training bags.",
        1e-4, 1e6, log=True, automatic=True, grid=(0.01, 0.1, 1.0, 10.0), slider=(0.001, 100),
    ),
]  # fmt: skip

_FOLDS = 10


@estimator
class _SetKernel(BagEstimator):
    """A linear model on the summed RBF similarities of two bags' instances, normalised to a cosine."""

    sharpness: Sharpness = 2.0

    gamma_: float = learned()
    support_: Bags = learned()
    support_weights_: np.ndarray | None = learned()
    coefficients_: np.ndarray = learned()
    biases_: np.ndarray = learned()
    own_sums_: np.ndarray = learned()

    def seconds_to_fit(self, bags: Bags) -> float:
        check_pair_count(len(bags), len(bags))
        return kernel_seconds(bags, None)

    def seconds_to_predict(self, bags: Bags, training: Bags | None = None) -> float:
        return kernel_seconds(bags, training or self.support_)

    def _instance_weights(self, bags: Bags) -> np.ndarray | None:
        return None

    def _fit(self, bags: Bags, labels: np.ndarray) -> None:
        sample = evenly(bags.instances, 2000)
        self.gamma_ = self.sharpness / (float(sample.var(axis=0, dtype=np.float64).sum()) or 1.0)
        weights = self._instance_weights(bags)
        # Once centred and on the kernel's scale, float32 is far more precise than the SVM's tolerance.
        compact = np.subtract(bags.instances, sample.mean(axis=0), out=np.empty(bags.instances.shape, "f4"))
        compact *= self.gamma_**0.5
        sums = self._sums(bags.with_instances(compact), None, 1.0, weights, weights)
        own = sums.diagonal()
        coefficients, self.biases_ = self._solve(normalised(sums, own, own), bags, labels)
        used = np.flatnonzero(coefficients.any(axis=1)) if coefficients.any() else np.arange(1)
        self.support_, self.coefficients_, self.own_sums_ = bags[used], coefficients[used], own[used]
        self.support_weights_ = None if weights is None else weights[bags.rows_of(used)]

    def _solve(self, kernel: np.ndarray, bags: Bags, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The training bags' coefficients and the biases, with a column for each output."""
        raise NotImplementedError

    def _outputs(self, embedded: Bags) -> np.ndarray:
        return in_batches(self._scores, embedded, len(self.support_), self.seconds_to_predict(embedded))

    def _scores(self, embedded: Bags) -> np.ndarray:
        weights = self._instance_weights(embedded)
        sums = self._sums(embedded, self.support_, self.gamma_, weights, self.support_weights_)
        kernel = normalised(sums, own_kernel_sums(embedded, [self.gamma_], weights)[0], self.own_sums_)
        return kernel @ self.coefficients_ + self.biases_

    def _sums(
        self,
        bags: Bags,
        others: Bags | None,
        gamma: float,
        weights: np.ndarray | None,
        their_weights: np.ndarray | None,
    ) -> np.ndarray:
        both = None if weights is None or their_weights is None else (weights, their_weights)
        return reused(
            (type(self).__name__, gamma), bags, others, lambda: kernel_sums(bags, others, [gamma], both)[0]
        )


@estimator
class SetKernelClassifier(_SetKernel, BagClassifier):
    """A class-balanced SVM on the summed RBF similarities of two bags' instances, normalised to a cosine."""

    handles_many_classes: ClassVar[bool] = True
    handles_label_sets: ClassVar[bool] = True

    C: Cost = 10.0

    def _solve(self, kernel: np.ndarray, bags: Bags, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return fit_svm_per_class(kernel, labels, self.C)

    def _infer(self, embedded: Bags) -> Prediction:
        return prediction_from(self._outputs(embedded))

    def _infer_labels(self, embedded: Bags) -> list[Prediction]:
        return list(map(Prediction, self._outputs(embedded).T))


@estimator
class SetKernelRegressor(_SetKernel, BagRegressor):
    """Ridge regression on the summed RBF similarities of two bags' instances, normalised to a cosine."""

    penalty: Penalty = None

    def seconds_to_fit(self, bags: Bags) -> float:
        return super().seconds_to_fit(bags) + ridge_seconds(len(bags), is_tuned=self.penalty is None)

    def _solve(self, kernel: np.ndarray, bags: Bags, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        targets = self._standardised(numbers)[:, None]
        if self.penalty is None:
            folds = self._inner_folds(numbers, _FOLDS)
            self.chosen_["penalty"], ridge, _ = tuned_ridge(kernel, targets, folds)
        else:
            ridge, _ = fit_ridge(kernel, targets, self.penalty, [])
        return ridge.coefficients, ridge.biases

    def _infer(self, embedded: Bags) -> Prediction:
        return Prediction(self._in_own_units(self._outputs(embedded)[:, 0]))


@estimator
class MiGraphClassifier(SetKernelClassifier):
    """The set kernel in which a bag's similar instances share one instance's weight."""

    def _instance_weights(self, bags: Bags) -> np.ndarray:
        return clique_weights(bags)
