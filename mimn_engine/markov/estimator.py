"""Multiple instance Markov networks as a scikit-learn classifier."""

import copy
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from mimn_engine.base import BagClassifier, best_of_classes, estimator, learned
from mimn_engine.data.bags import Bags
from mimn_engine.errors import MimnError
from mimn_engine.markov.calibration import Calibration, unseen_decisions
from mimn_engine.markov.explanation import BagExplanation, explain
from mimn_engine.markov.feature_map import FeatureMap
from mimn_engine.markov.inference import Network
from mimn_engine.markov.objective import Objective, automatic_cost
from mimn_engine.markov.potentials import SIZE_POWERS, Potential
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.markov.training import train
from mimn_engine.numerics.class_weights import class_weights
from mimn_engine.results import Prediction, Snapshot


@estimator
class MIMNClassifier(MarkovSettings, BagClassifier):
    """Scores each instance, and judges a bag by its best labelling under a cardinality potential.

    Every instance has a score and a hidden label. A bag's decision is the total of its best labelling as a
    positive bag, less that of its best as a negative one; the potential says how many positive instances
    each may hold. Training lowers a hinge loss on those decisions, so it needs bag labels alone, and
    `predict_instances` gives the hidden labels.

    >>> from mimn_engine import make_gaussian_bags
    >>> data = make_gaussian_bags(layout="simple")
    >>> MIMNClassifier().fit(data.bags, data.labels).score(data.bags, data.labels) > 0.95
    True

    B. Doubek, Implementation of Multiple Instance Classification using Markov Networks, CTU Prague, 2020.
    """

    handles_many_classes: ClassVar[bool] = True

    potential_: Potential = learned()
    feature_map_: FeatureMap | None = learned()
    C_: float = learned()
    weights_: np.ndarray = learned()
    calibration_: Calibration = learned()

    def _fit_steps(self, bags: Bags, labels: np.ndarray) -> Iterator[Snapshot]:
        if self.potential == "gmimn" and not self.solver.learns_counts:
            raise MimnError(
                f"The {self.solver.title} cannot train GMIMN, because it learns no cardinality weights. "
                "Choose another optimizer, or the MIMN or RMIMN potential."
            )
        typical_size = float(np.exp(np.log(bags.sizes).mean()))
        self.potential_ = Potential(
            self.potential, float(self.rho), int(self.kappa), SIZE_POWERS[self.normalize], typical_size
        )
        zero = -self.scaling_.centre * self.scaling_.factor
        self.feature_map_ = None if self.kernel == "linear" else FeatureMap.fit(bags, self, zero)
        network = Network(self._embed(bags), self.potential_)
        self.C_ = float(self.C or automatic_cost(network, self.norm))
        n_classes = len(self.classes_)
        targets = [labels] if n_classes == 2 else [(labels == k).astype(np.int64) for k in range(n_classes)]
        objectives = [self._objective(network, target) for target in targets]
        self.calibration_ = Calibration.unfitted(labels, self.class_weight)
        for snapshot in train(objectives, self):
            if snapshot.stop_reason and self.calibration != "none":
                decisions = unseen_decisions(objectives, snapshot.weights, labels, self._groups, self)
                self.calibration_ = self.calibration_.fitted(decisions, labels)
            yield snapshot

    def _objective(self, network: Network, labels: np.ndarray) -> Objective:
        costs = class_weights(labels, self.class_weight)
        return Objective(network, labels, costs, self.C_, self.norm, self.count_treatment)

    def _embed(self, bags: Bags) -> Bags:
        return bags if self.feature_map_ is None else self.feature_map_.apply(bags)

    def _infer(self, embedded: Bags) -> Prediction:
        network = Network(embedded, self.potential_)
        predictions = [network.infer(weights).prediction() for weights in self.weights_]
        return predictions[0] if len(predictions) == 1 else best_of_classes(predictions, embedded)

    @available_if(lambda self: self.calibration != "none")
    def predict_proba(self, bags: Any) -> np.ndarray:
        """Bags × `classes_`. Where class weights favour a rare class, `predict` can name it below 0.5."""
        decisions = np.atleast_2d(self.predict_all(bags).decision.T)
        probabilities = self.calibration_.probabilities(decisions)
        return probabilities[:, ::-1] if self.positive_index_ == 0 else probabilities

    def infer_given(self, embedded: Bags, labels: np.ndarray) -> Prediction:
        """As `infer`, but with instance labels given the true bag labels (1 is positive), as in training."""
        return Network(embedded, self.potential_).infer(self._only_weights).prediction(np.asarray(labels))

    def objective(self, embedded: Bags, labels: np.ndarray) -> tuple[float, float]:
        """The hinge and penalty terms of J on bags from `embed`, with labels that are 1 for positive."""
        objective = self._objective(Network(embedded, self.potential_), np.asarray(labels, dtype=np.int64))
        point = objective.at(self._only_weights)
        return point.hinge, point.penalty

    def explain_bag(self, instances: np.ndarray) -> BagExplanation:
        """Why one bag (instances × original features) gets its label."""
        scores = Network(self.embed([instances]), self.potential_).scores(self._only_weights)
        return explain(scores, self.potential_, self.cardinality_weights_)

    def formula(self) -> str:
        """The score, potential and loss as plain text."""
        return "\n".join(f"{title}:  {line}" for title, line in self.formula_lines())

    def penalty_terms(self) -> tuple[float, float]:
        return self.squared_norm_, self.C_

    @property
    def _only_weights(self) -> np.ndarray:
        if len(self.weights_) > 1:
            raise MimnError(
                f"This needs a model of two classes, not {len(self.classes_)}. Choose a positive class."
            )
        return self.weights_[0]

    def _per_class(self, values: np.ndarray) -> Any:
        return values[0] if len(values) == 1 else values

    @property
    def cardinality_weights_(self) -> np.ndarray:
        """Bag label (negative, positive) × bin. With more than two classes, one such table per class."""
        n_bins = self.potential_.n_bins
        return self._per_class(self.weights_[:, -2 * n_bins :].reshape(-1, 2, n_bins))

    @property
    def squared_norm_(self) -> float:
        """‖w‖², summed over the classes: it puts runs with different penalties on one objective."""
        return float(np.square(self.weights_[:, : -1 - 2 * self.potential_.n_bins]).sum())

    @property
    def coef_(self) -> np.ndarray:
        """An instance scores `x @ coef_ + intercept_` in its original units. More classes: a row each."""
        if self.feature_map_ is not None:
            raise AttributeError("Only the linear kernel has coef_ and intercept_.")
        return self._per_class(self.weights_[:, : self.n_features_in_] * self.scaling_.factor)

    @property
    def intercept_(self) -> Any:
        shift = self.coef_ @ self.scaling_.centre
        return self._per_class(self.weights_[:, self.n_features_in_]) - shift

    def with_boundary(self, coef: np.ndarray, intercept: float) -> Self:
        """A copy whose instances score `x @ coef + intercept`. Features constant in training stay ignored."""
        coef, weights = np.asarray(coef, dtype=np.float64), self._only_weights.copy()
        if self.feature_map_ is not None:
            raise MimnError("Only the linear kernel has a straight boundary to set.")
        if coef.shape != (self.n_features_in_,) or not np.isfinite(np.append(coef, intercept)).all():
            raise MimnError(f"A boundary needs {self.n_features_in_} finite coefficients and an intercept.")
        factor = self.scaling_.factor
        weights[: len(coef)] = np.divide(coef, factor, out=np.zeros_like(coef), where=factor != 0)
        weights[len(coef)] = intercept + coef @ self.scaling_.centre
        model = copy.copy(self)
        model.weights_, model.stop_reason_ = weights[None], "The boundary was set by hand."
        return model
