"""Multiple instance Markov networks as a scikit-learn classifier."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from mimn_engine.base import NO_INSTANCE_DECIDES, BagClassifier, best_of_classes, estimator, learned
from mimn_engine.base.label_sets import are_learnable, joined_labels
from mimn_engine.data.bags import Bags
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError
from mimn_engine.markov.calibration import Calibration
from mimn_engine.markov.choices import choose
from mimn_engine.markov.explanation import BagExplanation, tying_score
from mimn_engine.markov.formula import (
    COMBINED_LINES,
    JOINT_LINES,
    RULES,
    TAUGHT_LINES,
    Rule,
    as_text,
    description,
)
from mimn_engine.markov.inference import Network
from mimn_engine.markov.label_sets import LabelNetworks, LabelSetFit
from mimn_engine.markov.landscape import Landscape, landscapes
from mimn_engine.markov.parts import Parts
from mimn_engine.markov.potentials import Potential
from mimn_engine.markov.problem import Problem, objective_of
from mimn_engine.markov.settings import MarkovSettings
from mimn_engine.markov.stages import Stages
from mimn_engine.markov.teaching import taught
from mimn_engine.numerics.feature_map import FeatureMap
from mimn_engine.numerics.threads import blas_for
from mimn_engine.results import Prediction, Snapshot
from mimn_engine.schema import saved
from mimn_engine.teaching.opinion import Opinion

_LABEL_FOLDS = 3


@saved("method/mimn", version=3)
@estimator
class MIMNClassifier(MarkovSettings, BagClassifier):
    """Scores each instance, and judges a bag by its best labelling under a cardinality potential.

    Every instance has a score and a hidden label. A bag's decision is the total of its best labelling as a
    positive bag, less that of its best as a negative one; the potential says how many positive instances
    each may hold. Training lowers a hinge loss on those decisions, so it needs bag labels alone, and
    `predict_instances` gives the hidden labels. `summary()` says what the fit chose, and why.

    Given label sets, it trains a network for each label. Under MIMN a joint one then paints, in which an
    instance has at most one label, and the probabilities compare across labels.

    >>> from mimn_engine import make_gaussian_bags
    >>> data = make_gaussian_bags(layout="simple")
    >>> MIMNClassifier().fit(data.bags, data.labels).score(data.bags, data.labels) > 0.95
    True

    B. Doubek, Implementation of Multiple Instance Classification using Markov Networks, CTU Prague, 2020.

    Attributes
    ----------
    kernel_, C_
        The kernel and the cost that the fit used.
    rule_
        Whether "one" instance makes a bag positive, "many" add up or "both" count; None unless it is MIMN.
    coef_, intercept_
        For a linear kernel, an instance's score in the features' own units.
    cardinality_weights_
        The count weights, as bag label × bin.
    threshold_
        The probability above which `predict` says positive.
    """

    reads_in_chunks: ClassVar[bool] = True
    handles_many_classes: ClassVar[bool] = True
    handles_label_sets: ClassVar[bool] = True
    learns_from_marks: ClassVar[bool] = True

    kernel_: str = learned()
    summary_: str = learned()
    potential_: Potential = learned()
    feature_map_: FeatureMap | None = learned()
    C_: float = learned()
    weights_: np.ndarray | LabelNetworks = learned()
    calibration_: Calibration = learned()
    rule_: Rule | None = learned()  # what was found to make a bag positive under MIMN
    follows_verdicts_: bool = learned()  # whether a bag's scores are shifted where its verdict overrules them

    def _fit_steps(self, bags: Bags, labels: np.ndarray) -> Iterator[Snapshot]:
        if self.potential == "gmimn" and not self.solver.learns_counts:
            raise MimnError(
                f"The {self.solver.title} cannot train GMIMN, because it learns no cardinality weights. "
                "Choose another optimizer, or the MIMN or RMIMN potential."
            )
        zero = -self.scaling_.centre * self.scaling_.factor
        settings = self._settings(self.kernel)
        if labels.ndim == 2:
            with blas_for(bags.instances.size):
                fit = LabelSetFit(bags, labels, self._inner_folds(labels, _LABEL_FOLDS), settings, zero)
            self._adopt(fit.problem, fit.summary)
            yield from fit.steps()
            return
        with blas_for(bags.instances.size):
            problem, summary = choose(bags, labels, self._groups, settings, zero, self._marks)
        self._adopt(problem, summary)
        # Marks may make it choose a curve, and then they change the fit from its first step.
        is_settled = self._marks is None if problem.feature_map else problem.network.has_few_bags
        self._can_resume = self.kernel != "auto" or is_settled
        stages = Stages(problem, calibrates=self.calibration != "none")
        for snapshot in stages.steps():
            if snapshot.stop_reason:
                self.rule_ = stages.rule
                if stages.new_decisions is not None:
                    are_balanced = self.class_weight == "balanced"
                    self.calibration_ = Calibration.fit(stages.new_decisions, labels, are_balanced)
            yield snapshot

    def _adopt(self, problem: Problem, summary: str) -> None:
        self.kernel_, self.feature_map_ = problem.settings.kernel, problem.feature_map
        self.potential_, self.C_, self.summary_ = problem.potential, problem.C, summary
        self.chosen_ = {name: getattr(problem.settings, name) for name in ("init", "max_iter")}
        self.chosen_["batch_size"] = self.batch_size_for(len(problem.bags))
        self.calibration_ = Calibration.unfitted(len(self.classes_))
        self.rule_, self.follows_verdicts_ = None, self.tries_both

    def _teaching_steps(self, bags: Bags, labels: np.ndarray, marks: np.ndarray) -> Iterator[Snapshot]:
        embedded = bags if self.feature_map_ is None else self.feature_map_.for_training(bags)
        with blas_for(bags.instances.size):
            scores = self._painting_scores(embedded, labels)
            weights = taught(self._parts, embedded, labels, Opinion(bags, labels, marks, scores), scores)
        last = Snapshot(0, weights, 0.0, stop_reason=f"Learned from {counted(self.n_marks_, 'mark')}.")
        hinge, penalty = self.at(last).objective(embedded, labels)
        yield replace(last, data_loss=hinge, penalty=penalty)

    def _painting_scores(self, embedded: Bags, labels: np.ndarray) -> np.ndarray:
        if self.follows_verdicts_ or self._parts.untaught:
            return self.infer_alone(embedded).required_instances()[0]
        return super()._painting_scores(embedded, labels)

    def _settings(self, kernel: str) -> MarkovSettings:
        given = {field.name: getattr(self, field.name) for field in fields(MarkovSettings)}
        return replace(MarkovSettings(**given), kernel=kernel)

    def _embed(self, bags: Bags) -> Bags:
        return bags if self.feature_map_ is None else self.feature_map_.apply(bags)

    def _infer(self, embedded: Bags) -> Prediction:
        return self.infer_under(embedded, None)

    def _infer_labels(
        self, embedded: Bags, verdicts: np.ndarray | None = None, alone: bool = False
    ) -> list[Prediction]:
        assert isinstance(self.weights_, LabelNetworks)
        return self.weights_.predictions(embedded, self.potential_, verdicts, alone)

    def infer_under(self, embedded: Bags, verdicts: np.ndarray | None) -> Prediction:
        """With instance labels that agree with these bag labels, or else with its own."""
        if (shares := self.label_shares_) is not None:
            verdicts = None if verdicts is None else verdicts[:, are_learnable(shares)]
            return joined_labels(self._infer_labels(embedded, verdicts), shares)
        return self._joined(
            self._parts.predictions(embedded, verdicts, self.follows_verdicts_), embedded, verdicts
        )

    def infer_alone(self, embedded: Bags) -> Prediction:
        if self.label_shares_ is not None:
            return joined_labels(self._infer_labels(embedded, alone=True), self.label_shares_)
        return self._joined(self._parts.predictions(embedded, None, False), embedded, None)

    def _joined(
        self, predictions: list[Prediction], embedded: Bags, verdicts: np.ndarray | None
    ) -> Prediction:
        if len(predictions) == 1:
            return predictions[0]
        joined = best_of_classes(predictions, embedded, verdicts)
        if self.calibration == "none":
            return joined
        return replace(joined, probabilities=self.calibration_.probabilities(joined.decision.T))

    @property
    def _parts(self) -> Parts:
        """The trained networks; for label sets, the labels' separate ones."""
        if isinstance(self.weights_, LabelNetworks):
            return Parts(self.weights_.separate, None, self.potential_)
        return Parts.of(self.weights_, self.potential_, len(self.classes_))

    @property
    def _rows(self) -> np.ndarray:
        """`weights_`, for what needs a model of classes."""
        if isinstance(self.weights_, LabelNetworks):
            raise MimnError("This needs a model of classes, not of label sets. Fit one label's column alone.")
        return self.weights_

    @available_if(lambda self: self.calibration != "none")
    def predict_proba(self, bags: Any) -> np.ndarray:
        """Bags × `classes_`, true to the classes' shares. `predict` compares it with `threshold_`."""
        if self.label_shares_ is not None:
            return self.predict_all(bags).ranking_scores
        decisions = np.atleast_2d(self.predict_all(bags).decision.T)
        probabilities = self.calibration_.probabilities(decisions)
        return probabilities[:, ::-1] if self.positive_index_ == 0 else probabilities

    @property
    def threshold_(self) -> Any:
        """The positive class's probability above which `predict` says positive.

        With more classes there is one for each, and a bag takes the highest probability / threshold.
        Label sets have one for each label.
        """
        if isinstance(self.weights_, LabelNetworks) and self.label_shares_ is not None:
            per_label, odds = np.full(len(self.classes_), 0.5), self.weights_.odds
            per_label[are_learnable(self.label_shares_)] = 0.5 if odds is None else odds.thresholds
            return per_label
        thresholds = self.calibration_.thresholds
        return float(thresholds[1]) if len(thresholds) == 2 else thresholds

    def infer_given(self, embedded: Bags, labels: np.ndarray) -> Prediction:
        """As `infer`, but with instance labels given the true bag labels (1 is positive), as in training."""
        return self.infer_under(embedded, np.asarray(labels))

    def objective(self, embedded: Bags, labels: np.ndarray) -> tuple[float, float]:
        """The hinge and penalty terms of J on bags from `embed`, with labels that are 1 for positive."""
        objective = objective_of(Network(embedded, self.potential_), labels, self, self.C_)
        penalty = float(objective.penalty(self._only_weights))
        return objective.hinge(self.infer_alone(embedded).decision), penalty

    def explain_bag(self, instances: np.ndarray, k: int | None = None) -> BagExplanation:
        """Why one bag (instances × original features) gets its label; of more classes, `k` or the rest."""
        if k is None or self.label_shares_ is not None:
            _ = self._only_weights  # which refuses more classes, and label sets
        elif len(self.classes_) == 2 or k not in range(len(self.classes_)):
            raise MimnError(f"k is an index into classes_, for more than two classes; {k!r} is not one here.")
        return self._parts.explain(self.embed([instances]), k or 0, self.follows_verdicts_)

    def loss_landscape(
        self, embedded: Bags, labels: np.ndarray, paths: Sequence[np.ndarray]
    ) -> Iterator[Landscape]:
        """J on bags of two features, ever finer, round the origin and some results of `path_of`."""
        objective = objective_of(Network(embedded, self.potential_), labels, self, self.C_)
        return landscapes(objective, self._only_weights, self.scaling_, np.vstack(paths))

    def path_of(self, snapshots: Sequence[Snapshot]) -> np.ndarray | None:
        """`coef_` at each step of a run on the same bags. None if its weights are of another kind."""
        if any(snapshot.weights.shape != self._rows.shape for snapshot in snapshots):
            return None
        return np.array([self.at(snapshot).coef_ for snapshot in snapshots])

    @property
    def has_two_networks(self) -> bool:
        """Whether the fit has gone on to a second network, and so has no one loss that it lowers."""
        if isinstance(self.weights_, LabelNetworks):
            return self.weights_.joint is not None
        return len(self.weights_) > len(self._parts.instance)

    def bag_threshold(self, k: int = 0) -> float | None:
        if self.follows_verdicts_ or self._parts.untaught or self.label_shares_ is not None:
            return None
        return tying_score(self.potential_, self._rows[k, -2 * self.potential_.n_bins :].reshape(2, -1))

    def description(self) -> str:
        if getattr(self, "label_shares_", None) is not None and self.potential == "mimn":
            return "Learns a score for each instance and label. An instance has one label, or none."
        return description(vars(self), getattr(self, "rule_", None) or self.foreseen_rule)

    def caveat(self) -> str:
        is_distribution = self.rule_ == "many" and self.has_two_networks and not self._parts.untaught
        return NO_INSTANCE_DECIDES if is_distribution else ""

    def formula(self) -> str:
        """The score, potential and loss as plain text."""
        return "\n".join(f"{title}:  {as_text(line)}" for title, line in self.formula_lines())

    def formula_lines(self) -> list[tuple[str, str]]:
        lines = self._settings(getattr(self, "kernel_", self.kernel)).formula_lines()
        if not hasattr(self, "weights_") or not self.has_two_networks:
            return lines
        if self.label_shares_ is not None:
            return lines + JOINT_LINES
        return lines + (TAUGHT_LINES if self._parts.untaught else COMBINED_LINES)

    def _findings(self) -> str:
        return (
            f"{self.summary_} {RULES[self.rule_]}".strip()
            if self.has_two_networks and self.rule_
            else self.summary_
        )

    def _values_used(self) -> dict[str, Any]:
        used = super()._values_used() | {"C": self.C_, "kernel": self.kernel_}
        landmarks = 0 if self.feature_map_ is None else len(self.feature_map_.landmarks)
        return used | {
            "cardinality": "both" if self.tries_both else self.count_treatment,
            "n_landmarks": landmarks,
        }

    def penalty_terms(self) -> tuple[float, float] | None:
        return (self.squared_norm_, self.C_) if self.label_shares_ is None else None

    @property
    def _only_weights(self) -> np.ndarray:
        rows = self._rows
        if len(self.classes_) > 2:
            raise MimnError(
                f"This needs a model of two classes, not {len(self.classes_)}. Choose a positive class."
            )
        return rows[0]

    def _per_class(self, values: np.ndarray) -> Any:
        return values[0] if len(values) == 1 else values

    @property
    def cardinality_weights_(self) -> np.ndarray:
        """Bag label (negative, positive) × bin. With more than two classes, one such table per class."""
        n_bins = self.potential_.n_bins
        return self._per_class(self._parts.instance[:, -2 * n_bins :].reshape(-1, 2, n_bins))

    @property
    def squared_norm_(self) -> float:
        """‖w‖², summed over the classes: it puts runs with different penalties on one objective."""
        return float(np.square(self._parts.instance[:, : -1 - 2 * self.potential_.n_bins]).sum())

    @property
    def coef_(self) -> np.ndarray:
        """An instance scores `x @ coef_ + intercept_` in its original units. More classes: a row each."""
        if self.label_shares_ is not None:
            raise AttributeError("A model of label sets has no coef_ and intercept_.")
        if self.feature_map_ is not None:
            raise AttributeError(
                f"Only kernel='linear' has coef_ and intercept_; this fit has {self.kernel_!r}."
            )
        return self._per_class(self._parts.instance[:, : self.n_features_in_] * self.scaling_.factor)

    @property
    def intercept_(self) -> Any:
        shift = self.coef_ @ self.scaling_.centre
        return self._per_class(self._parts.instance[:, self.n_features_in_]) - shift

    def with_boundary(self, coef: np.ndarray, intercept: float) -> Self:
        """A copy whose instances score `x @ coef + intercept`. Features constant in training stay ignored."""
        coef, weights = np.asarray(coef, dtype=np.float64), self._only_weights.copy()
        if self.feature_map_ is not None:
            raise MimnError("Only the linear kernel has a straight boundary to set.")
        if coef.shape != (self.n_features_in_,) or not np.isfinite(np.append(coef, [intercept])).all():
            raise MimnError(f"A boundary needs {self.n_features_in_} finite coefficients and an intercept.")
        factor = self.scaling_.factor
        weights[: len(coef)] = np.divide(coef, factor, out=np.zeros_like(coef), where=factor != 0)
        weights[len(coef)] = intercept + coef @ self.scaling_.centre
        model = copy.copy(self)
        model.weights_ = np.vstack([weights, np.zeros_like(self._rows[1:])])  # its instances alone decide
        model.stop_reason_ = "The boundary was set by hand."
        return model
