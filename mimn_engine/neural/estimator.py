"""Attention-based MIL as a scikit-learn classifier and regressor."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from mimn_engine.base import BagClassifier, BagEstimator, BagRegressor, estimator, learned
from mimn_engine.data.bags import Bags
from mimn_engine.neural.layers import Layers, forward
from mimn_engine.neural.pooling import pool
from mimn_engine.neural.settings import AttentionRegressorSettings, AttentionSettings
from mimn_engine.neural.targets import Targets
from mimn_engine.neural.training import schedule, train
from mimn_engine.numerics.chunks import map_rows
from mimn_engine.numerics.decisions import bag_maxima
from mimn_engine.results import Prediction, Snapshot
from mimn_engine.schema import saved
from mimn_engine.teaching.opinion import Opinion


@estimator
class _Network(AttentionSettings, BagEstimator):
    reads_in_chunks: ClassVar[bool] = True

    weights_: Layers = learned()

    def _steps(self, bags: Bags, labels: np.ndarray, opinion: Opinion | None = None) -> Iterator[Snapshot]:
        targets = Targets.of(labels)
        epochs, batch_size = schedule(targets, self)
        self.chosen_ = {"epochs": epochs, "batch_size": batch_size}
        return train(bags, targets, self, epochs, batch_size, opinion)

    def _outputs(self, embedded: Bags) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The instances' scores and weights, and the bags' weighted sums, with a column for each output."""
        layers = self.weights_
        parts = layers.parts()

        def scores_and_bids(instances: np.ndarray) -> np.ndarray:
            return np.stack(forward(parts, layers.squashed(instances))[-2:], axis=1)

        scores, bids = map_rows(scores_and_bids, embedded.instances, 4 * layers.n_hidden).swapaxes(0, 1)
        return scores, *pool(self.pooling, embedded, scores, bids)

    def attend_instances(self, bags: Any) -> list[np.ndarray]:
        """Per bag, its instances' weights, which add up to 1.

        With more than two classes they are those for the predicted one; label sets have a column each.
        """
        embedded = self.embed(bags)
        found = self.infer(embedded)
        assert found.attention is not None
        is_label_sets = found.kind == "label sets"
        return embedded.split(found.attention.T if is_label_sets else found.attention_in(embedded.sizes))


@saved("method/attention")
@estimator
class AttentionClassifier(_Network, BagClassifier):
    """A small neural network that gives each instance a score s and a weight a; a bag's logit is Σ aᵢ sᵢ.

    An instance scores by its signed contribution aᵢ sᵢ, or under max pooling by sᵢ. In a positive bag it
    is labelled positive if sᵢ is at least half the logit. The weights alone are no evidence, since they also
    go to what speaks against a class; `attend_instances` gives them.

    M. Ilse, J. Tomczak and M. Welling, Attention-based Deep Multiple Instance Learning, ICML 2018.
    """

    handles_many_classes: ClassVar[bool] = True
    handles_label_sets: ClassVar[bool] = True
    learns_from_marks: ClassVar[bool] = True

    def _fit_steps(self, bags: Bags, labels: np.ndarray) -> Iterator[Snapshot]:
        return self._steps(bags, labels)

    def _teaching_steps(self, bags: Bags, labels: np.ndarray, marks: np.ndarray) -> Iterator[Snapshot]:
        """From the start again, since hidden units that serve a wrong concept may have lost the right one."""
        return self._steps(bags, labels, Opinion(bags, labels, marks, self._painting_scores(bags, labels)))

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
        # Untaught, an instance that gets no weight is free to score a little above 0, so a label asks more.
        cuts = np.minimum(np.maximum(logits, 0) / 2 * (not self.n_marks_), bag_maxima(embedded, scores))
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
        return self._steps(bags, self._standardised(numbers))

    def _infer(self, embedded: Bags) -> Prediction:
        scores, attention, sums = self._outputs(embedded)
        values = self._in_own_units(scores.T)
        return Prediction(self._in_own_units(sums[:, 0]), values[0], attention=attention.T, own_scores=values)
