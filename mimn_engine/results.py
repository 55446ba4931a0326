"""What estimators hand out. Free of scikit-learn, so that the window can name these before it loads."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mimn_engine.errors import MimnError
from mimn_engine.schema import saved

Kind = Literal["classes", "label sets", "numbers", "none"]  # of a target


@saved("snapshot", version=2)
@dataclass(frozen=True, eq=False)
class Snapshot:
    """One step of an optimizer. `model.at(snapshot)` is the model as it stood then."""

    iteration: int
    weights: Any  # small and never changed afterwards; only its estimator reads it
    data_loss: float  # the hinge term, or the method's own measure of misfit
    penalty: float = 0.0
    label_changes: int | None = None  # instance labels changed since the last step, where that is tracked
    stop_reason: str | None = None  # a short sentence, on the last snapshot only
    stage: str = ""  # what the fit is doing, if it has several stages

    @property
    def loss(self) -> float:
        return self.data_loss + self.penalty


@dataclass(frozen=True, eq=False)
class Prediction:
    """All that a model says about some bags. Instance arrays are flat, in the order of `Bags.instances`.

    Attributes
    ----------
    decision
        Two classes: one number per bag, above 0 for the positive class. More classes: bags × classes.
        Label sets: bags × labels, above 0 where the bag has the label. Numbers: each bag's number.
    instance_scores
        Above 0 where an instance looks positive. More classes: its score for its bag's class.
        Label sets: its highest score. Numbers: its value.
    instance_labels
        1 for a positive instance, else 0. More classes or label sets: 0 for background and k + 1 for the
        k-th. None for numbers.
    chosen_labels
        `labels`, from a classifier that does not choose by its scores alone.
    class_scores
        More classes or label sets: for each, every instance's score for it.
    probabilities
        More classes or label sets: shaped as `decision`, from a model that has them.
    attention, own_scores
        Where a bag's decision is Σ aᵢ sᵢ: the weights a and the scores s, in one row or one for each class.
    kind
        That of the target.
    trivial
        Shaped as `decision`, what the training labels alone say: their mean, or each label's share.
    """

    decision: np.ndarray
    instance_scores: np.ndarray | None = None
    instance_labels: np.ndarray | None = None
    chosen_labels: np.ndarray | None = None
    class_scores: tuple[np.ndarray, ...] | None = None
    probabilities: np.ndarray | None = None
    attention: np.ndarray | None = None
    own_scores: np.ndarray | None = None
    kind: Kind = "classes"
    trivial: np.ndarray | None = None

    @property
    def labels(self) -> np.ndarray:
        """What it predicts for each bag, in the form of `Dataset.labels`."""
        if self.kind == "numbers":
            return self.decision
        if self.chosen_labels is not None:
            return self.chosen_labels
        if self.decision.ndim == 1 or self.kind == "label sets":
            return (self.decision > 0).astype(np.int64)
        return self.decision.argmax(axis=1)

    def of_bags(self, chosen: np.ndarray) -> "Prediction":
        """What it says about these bags, without their instances."""
        probabilities, trivial = (
            None if values is None else values[chosen] for values in (self.probabilities, self.trivial)
        )
        return Prediction(
            self.decision[chosen],
            chosen_labels=self.labels[chosen],
            probabilities=probabilities,
            kind=self.kind,
            trivial=trivial,
        )

    def required_scores(self) -> np.ndarray:
        """The instances' scores, or for numbers their values."""
        if self.instance_scores is None:
            raise MimnError(
                "This method judges whole bags and says nothing about single instances. "
                "For those, use the default method."
            )
        return self.instance_scores

    def required_instances(self) -> tuple[np.ndarray, np.ndarray]:
        """The instances' scores and labels."""
        scores = self.required_scores()
        if self.instance_labels is None:
            raise MimnError(
                "This method gives instances no labels. For those, use a classifier such as 'mimn'."
            )
        return scores, self.instance_labels

    def attention_in(self, sizes: np.ndarray) -> np.ndarray:
        """Each instance's weight, in bags of these sizes; with more than two classes, for its bag's class."""
        assert self.attention is not None
        if len(self.attention) == 1:
            return self.attention[0]
        return self.attention[np.repeat(self.labels, sizes), np.arange(sizes.sum())]

    @property
    def ranking_scores(self) -> np.ndarray:
        """`decision`, in a form that compares across bags. A score for one class alone need not."""
        if self.probabilities is not None:
            return self.probabilities
        if self.kind != "classes":
            return self.decision
        if self.decision.ndim == 1 or np.allclose(totals := self.decision.sum(axis=1), totals[:1]):
            return self.decision  # shares of a vote compare as they are
        second, first = np.sort(self.decision, axis=1).T[-2:, :, None]
        return self.decision - np.where(self.decision == first, second, first)

    def margins(self, labels: np.ndarray) -> np.ndarray:
        """How far each bag's true class is ahead of its best rival; below 0 if it is misclassified."""
        if self.decision.ndim == 1:
            return np.where(labels == 1, self.decision, -self.decision)
        own = np.arange(self.decision.shape[1]) == labels[:, None]
        return self.decision[own] - np.where(own, -np.inf, self.decision).max(axis=1)

    def for_class(self, k: int) -> "Prediction":
        """One label, or one of more than two classes, as a prediction of two classes.

        For a class, a bag's decision is its lead over the best rival.
        """
        if self.kind == "label sets":
            lead, won = self.decision[:, k], self.labels[:, k]
        else:
            lead, won = self.margins(np.full(len(self.decision), k)), (self.labels == k).astype(np.int64)
        if self.class_scores is None or self.instance_labels is None:
            return Prediction(lead, chosen_labels=won)
        attention, own = (
            None if rows is None else rows[k : k + 1] for rows in (self.attention, self.own_scores)
        )
        labels = (self.instance_labels == k + 1).view(np.uint8)
        return Prediction(lead, self.class_scores[k], labels, won, attention=attention, own_scores=own)


@dataclass(frozen=True, eq=False)
class Region:
    """An axis-parallel region that a method has learned, in the units of the original features."""

    shape: Literal["box", "ellipse"]
    name: str
    centre: np.ndarray
    radii: np.ndarray  # infinite along a feature that the method ignores


@saved("beliefs")
@dataclass(frozen=True, eq=False)
class Beliefs:
    """The training instances that one step of a fit took for positive, such as its witnesses."""

    name: str  # of one of them, for a legend
    rows: np.ndarray  # among the training bags' instances; a sample where there are very many
    strengths: np.ndarray | None = None  # from 0 to 1, where the step was not sure

    def are_valid_for(self, n_instances: int) -> bool:
        """Whether these beliefs, as read from a file, can be of so many training instances."""
        rows, strengths = self.rows, np.zeros(self.rows.shape) if self.strengths is None else self.strengths
        if rows.ndim != 1 or rows.shape != strengths.shape or rows.dtype.kind + strengths.dtype.kind != "if":
            return False
        return bool(((rows >= 0) & (rows < n_instances) & (strengths >= 0) & (strengths <= 1)).all())
