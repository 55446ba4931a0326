"""Attention-based MIL as a scikit-learn classifier and regressor."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from mimn_engine.base import BagClassifier, BagEstimator, BagRegressor, estimator, learned
from mimn_engine.data.bags import Bags
from mimn_engine.neural.choices import choose_start, searched_bags
from mimn_engine.neural.layers import Layers
from mimn_engine.neural.pooling import outputs_of
from mimn_engine.neural.settings import (
    AttentionClassifierSettings,
    AttentionRegressorSettings,
    AttentionSettings,
)
from mimn_engine.neural.start import Detector, OnlyMarks, is_refuted
from mimn_engine.neural.targets import Targets
from mimn_engine.neural.training import schedule, train
from mimn_engine.numerics.decisions import bag_maxima
from mimn_engine.numerics.threads import blas_for
from mimn_engine.progress import stage
from mimn_engine.results import Prediction, Snapshot
from mimn_engine.schema import saved
from mimn_engine.teaching.opinion import Opinion

_FOLDS = 3
_FEWEST_FOR_RARE = 20  # instances in the median bag


@estimator
class _Network(AttentionSettings, BagEstimator):
    reads_in_chunks: ClassVar[bool] = True

    weights_: Layers = learned()

    def _steps(
        self,
        bags: Bags,
        labels: np.ndarray,
        detectors: list[Detector],
        opinion: Opinion | OnlyMarks | None = None,
    ) -> Iterator[Snapshot]:
        targets = Targets.of(labels)
        epochs, batch_size = schedule(targets, self)
        self.chosen_ = self.chosen_ | {"epochs": epochs, "batch_size": batch_size}
        return train(bags, targets, self, epochs, batch_size, detectors, opinion)

    def _outputs(self, embedded: Bags) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return outputs_of(self.weights_, self.pooling, embedded)

    def attend_instances(self, bags: Any) -> list[np.ndarray]:
        """Per bag, its instances' weights, which add up to 1.

        With more than two classes they are those for the predicted one; label sets have a column each.
        """
        embedded = self.embed(bags)
        found = self.infer(embedded)
        assert found.attention is not None
        is_label_sets = found.kind == "label sets"
        return embedded.split(found.attention.T if is_label_sets else found.attention_in(embedded.sizes))


@saved("method/attention", version=2)
@estimator
class AttentionClassifier(AttentionClassifierSettings, _Network, BagClassifier):
    """A small neural network that gives each instance a score s and a weight a; a bag's logit is Σ aᵢ sᵢ.

    An instance scores by its signed contribution aᵢ sᵢ, or under max pooling by sᵢ. In a positive bag it
    is labelled positive if sᵢ is at least half the logit; after marks or a start from rare instances, at
    least 0. The weights alone are no evidence, since they also go to what speaks against a class;
    `attend_instances` gives them.

    M. Ilse, J. Tomczak and M. Welling, Attention-based Deep Multiple Instance Learning, ICML 2018.
    """

    handles_many_classes: ClassVar[bool] = True
    handles_label_sets: ClassVar[bool] = True
    learns_from_marks: ClassVar[bool] = True

    summary_: str = learned()

    def _fit_steps(self, bags: Bags, labels: np.ndarray) -> Iterator[Snapshot]:
        self._note_start(*self._choose_start(bags, labels))
        return self._steps(bags, labels, self._detectors)

    def _teaching_steps(self, bags: Bags, labels: np.ndarray, marks: np.ndarray) -> Iterator[Snapshot]:
        """From the start again, since hidden units that serve a wrong concept may have lost the right one."""
        scores = self._painting_scores(bags, labels)
        if self._detectors and not is_refuted(scores, marks):
            return self._steps(bags, labels, self._detectors, OnlyMarks.of(bags, labels, marks))
        self._note_start([], "")
        return self._steps(bags, labels, [], Opinion(bags, labels, marks, scores))

    def _choose_start(self, bags: Bags, labels: np.ndarray) -> tuple[list[Detector], str]:
        if self.init == "random" or (self.init == "auto" and np.median(bags.sizes) < _FEWEST_FOR_RARE):
            return [], ""
        chosen = searched_bags(bags, labels, self.random_state)
        targets, folds = Targets.of(labels).subset(chosen), self._inner_folds(labels, _FOLDS, chosen)
        with stage(None, "Looking for rare instances"), blas_for(bags.instances.size):
            return choose_start(bags if len(chosen) == len(bags) else bags.view(chosen), targets, folds, self)

    def _note_start(self, detectors: list[Detector], reason: str) -> None:
        self._detectors, self.summary_ = detectors, reason
        self.chosen_ = {"init": "rare" if detectors else "random"}

    def _findings(self) -> str:
        return self.summary_

    def _infer(self, embedded: Bags) -> Prediction:
        return self.infer_under(embedded, None)

    def _infer_labels(self, embedded: Bags) -> list[Prediction]:
        by_label = (each.T[:, :, None] for each in self._outputs(embedded))
        return [self._prediction(embedded, None, *own) for own in zip(*by_label, strict=True)]

    def infer_under(self, embedded: Bags, verdicts: np.ndarray | None) -> Prediction:
        """With instance labels that agree with these bag labels, or else with its own."""
        return self._prediction(embedded, verdicts, *self._outputs(embedded))

    def _prediction(
        self,
        embedded: Bags,
        verdicts: np.ndarray | None,
        scores: np.ndarray,
        attention: np.ndarray,
        logits: np.ndarray,
    ) -> Prediction:
        painted = scores if self.pooling == "max" else attention * scores
        has_many = logits.shape[1] > 1
        decision = (logits if has_many else logits[:, 0]).astype(np.float64)
        verdicts = Prediction(decision).labels if verdicts is None else verdicts
        cells = np.arange(embedded.n_instances), embedded.spread(verdicts * has_many)
        # Unguided, an instance that gets no weight is free to score a little above 0, so a label asks more.
        is_guided = self.n_marks_ or self.chosen_.get("init") == "rare"
        cuts = np.minimum(np.maximum(logits, 0) / 2 * (not is_guided), bag_maxima(embedded, scores))
        labels = (scores >= embedded.spread(cuts))[cells] * embedded.spread(verdicts + has_many)
        by_class = tuple(painted.T.astype(np.float64, "C")) if has_many else None
        prediction = Prediction(decision, painted[cells].astype(np.float64), labels, class_scores=by_class)
        return replace(prediction, attention=attention.T, own_scores=scores.T)


@estimator
class AttentionRegressor(AttentionRegressorSettings, _Network, BagRegressor):
    """A small neural network that gives each instance a value v and a weight a; a bag's number is Σ aᵢ vᵢ.

    `score_instances` gives the values, and `attend_instances` the weights. The weights add up to 1, so a
    number that grows with the bag's size, as a sum does, suits the default regressor better.

    Attributes
    ----------
    weights_
        The network, whose scores are in standard deviations from the training bags' mean.
    """

    def _fit_steps(self, bags: Bags, numbers: np.ndarray) -> Iterator[Snapshot]:
        return self._steps(bags, self._standardised(numbers), [])

    def _infer(self, embedded: Bags) -> Prediction:
        scores, attention, sums = self._outputs(embedded)
        values = self._in_own_units(scores.T)
        return Prediction(self._in_own_units(sums[:, 0]), values[0], attention=attention.T, own_scores=values)
