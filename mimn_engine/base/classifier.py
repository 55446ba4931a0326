"""What classifiers share: their labels, one class against the rest, and the public methods."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, clone

from mimn_engine.base.label_sets import are_learnable, joined_labels, label_matrix
from mimn_engine.base.marks import LearnsFromMarks
from mimn_engine.base.shared import one_per_bag
from mimn_engine.data.bags import Bags
from mimn_engine.data.classes import expected_positive
from mimn_engine.data.marks import NEEDS_TWO_CLASSES
from mimn_engine.errors import MimnError
from mimn_engine.progress import stage
from mimn_engine.results import Prediction, Snapshot
from mimn_engine.schema import Fields, declared_fields, saved
from mimn_engine.settings import MethodSettings

NO_INSTANCE_DECIDES = (
    "This looks like a distribution problem: the whole bag tells, and no one instance decides. "
    "Painted instances are only typical of positive bags."
)


@dataclass(repr=False, eq=False, kw_only=True)
class _ClassifierSettings(MethodSettings):
    positive_class: Any = None


@saved("classifier", version=5)
class BagClassifier(_ClassifierSettings, ClassifierMixin, LearnsFromMarks):
    """A scikit-learn classifier whose samples are bags.

    A method implements `_fit` (or `_fit_steps`, if it has steps to show) and `_infer`. Both see scaled bags,
    and labels that are 1 for the positive class and 0 for the other. Given a matrix of bags × labels,
    a copy of the method is fitted for each label, unless it `handles_label_sets`.

    Attributes
    ----------
    classes_
        The sorted classes; for label sets, the numbers of the matrix's columns.
    positive_index_
        The positive class's place in `classes_`, if there are two classes.
    per_class_
        The two-class models that it consists of, if it was fitted a class or a label at a time.
    label_shares_
        For label sets, the share of training bags with each label. One that all or none had has no model.
    """

    # False: more than two classes are handled here, each against the rest. True: `_fit` gets 0 … k − 1.
    handles_many_classes: ClassVar[bool] = False
    # True: `_fit` gets the matrix's columns that vary, be it only one, and the method has `_infer_labels`.
    handles_label_sets: ClassVar[bool] = False

    classes_: np.ndarray
    positive_index_: int | None
    per_class_: list[Self] | None
    label_shares_: np.ndarray | None

    @classmethod
    def fields_to_save(cls, declared: Fields, values: Fields) -> Fields:
        """One against the rest, the method's own state is in `per_class_`."""
        if values.get("per_class_"):
            shared = declared_fields(BagClassifier)
            return {name: hint for name, hint in declared.items() if name in shared or name[-1] != "_"}
        return super().fields_to_save(declared, values)

    def bag_threshold(self, k: int = 0) -> float | None:
        """The score that a typical bag's instances must all pass to make it positive, for drawing.

        With more classes it is that of class `k` against the rest. None where there is no such score.
        """
        return None

    def _encode_targets(self, y: Any, n_bags: int) -> tuple[np.ndarray, Fields]:
        if (labels := label_matrix(y, n_bags)) is None:
            classes, labels, positive = _encode_labels(y, n_bags, self.positive_class)
        elif self.positive_class is None:
            classes, positive = np.arange(labels.shape[1]), None
        else:
            raise MimnError("positive_class needs two classes, not label sets. Pass one column of y.")
        shares = labels.mean(axis=0) if labels.ndim == 2 else None
        return labels, {
            "classes_": classes, "positive_index_": positive, "per_class_": None, "label_shares_": shares,
        }  # fmt: skip

    def _two_class_labels(self, y: Any, n_bags: int) -> np.ndarray:
        if self.positive_index_ is None:
            raise MimnError(NEEDS_TWO_CLASSES)
        return _encode_labels(y, n_bags, self.classes_.tolist()[self.positive_index_])[1]

    def _all_steps(self, bags: Bags, labels: np.ndarray) -> Iterator[Snapshot]:
        if self.label_shares_ is not None:
            labels = labels[:, are_learnable(self.label_shares_)]
        if labels.ndim == 2 and not self.handles_label_sets:
            self.per_class_ = self._fit_each(bags, labels.T, "Label")
        elif labels.ndim == 1 and len(self.classes_) > 2 and not self.handles_many_classes:
            self.per_class_ = self._fit_each(bags, labels == np.arange(len(self.classes_))[:, None], "Class")
        else:
            yield from super()._all_steps(bags, labels)
        if self.per_class_:
            self._can_resume, self.is_fitted_ = self.learns_from_marks, True

    def _fit_each(self, bags: Bags, memberships: np.ndarray, noun: str) -> list[Self]:
        """A two-class model for each row of `memberships`, which has a column for each bag."""
        models = []
        for k, members in enumerate(memberships):
            with stage(k / len(memberships), f"{noun} {k + 1} of {len(memberships)}"):
                models.append(clone(self).set_params(scaling="none").fit(bags, members > 0, self._groups))
        return models

    def _separate_models(self) -> list[Self]:
        return self.per_class_ or []

    @property
    def _separate_classes(self) -> np.ndarray:
        """Those of `classes_` for which `per_class_` has a model."""
        shares = self.label_shares_
        return self.classes_ if shares is None else self.classes_[are_learnable(shares)]

    def _infer_labels(self, embedded: Bags) -> list[Prediction]:
        """A two-class prediction for each label that it was fitted on."""
        return [model.predict_all(embedded) for model in self._separate_models()]

    def infer(self, embedded: Bags) -> Prediction:
        if self.label_shares_ is not None:
            return joined_labels(self._infer_labels(embedded), self.label_shares_)
        if self.per_class_:
            return best_of_classes([model.predict_all(embedded) for model in self.per_class_], embedded)
        return super().infer(embedded)

    def decision_function(self, bags: Any) -> np.ndarray:
        """Above 0 for `classes_[1]`, as in scikit-learn; with more classes or labels, a column each."""
        decision = self.predict_all(bags).decision
        return -decision if self.positive_index_ == 0 else decision

    def predict(self, bags: Any) -> np.ndarray:
        """One label per bag, in the values given to `fit`; for label sets, bags × labels of 0 and 1."""
        labels = self.predict_all(bags).labels
        if self.label_shares_ is not None:
            return labels
        return self.classes_[1 - labels if self.positive_index_ == 0 else labels]

    def predict_instances(self, bags: Any) -> list[np.ndarray]:
        """Per bag, 1 for each positive instance and 0 for the others, given the predicted bag label.

        With more than two classes, or label sets, 0 is background and k + 1 stands for `classes_[k]`.
        """
        return self._per_bag(bags, "instance_labels")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def best_of_classes(
    predictions: list[Prediction], bags: Bags, verdicts: np.ndarray | None = None
) -> Prediction:
    """Join one-against-the-rest predictions: a bag's instances are labelled by its verdict or best class."""
    decision = np.column_stack([prediction.decision for prediction in predictions])
    if predictions[0].instance_scores is None:
        return Prediction(decision)
    winner = bags.spread(decision.argmax(axis=1) if verdicts is None else verdicts)
    scores, labels = np.empty(bags.n_instances), np.zeros(bags.n_instances, dtype=np.int64)
    class_scores = []
    for k, prediction in enumerate(predictions):
        assert prediction.instance_scores is not None and prediction.instance_labels is not None
        rows = winner == k
        scores[rows] = prediction.instance_scores[rows]
        labels[rows] = np.where(prediction.instance_labels[rows], k + 1, 0)
        class_scores.append(prediction.instance_scores)
    return Prediction(decision, scores, labels, class_scores=tuple(class_scores))


def _encode_labels(y: Any, n_bags: int, positive_class: Any) -> tuple[np.ndarray, np.ndarray, int | None]:
    """The sorted classes, the labels as methods see them, and the positive class's index if there are two."""
    try:
        y = np.asarray(y)
        classes, labels = np.unique(y.ravel(), return_inverse=True)
    except (TypeError, ValueError) as error:
        raise MimnError("Bag labels must be all numbers or all text, with none missing.") from error
    y = one_per_bag(y, n_bags)
    if len(classes) == 1:
        raise MimnError(f"All bags have the label {classes.tolist()[0]!r}: one class. Training needs two.")
    if len(classes) > 2:
        if y.dtype.kind == "f" and (classes != np.round(classes)).any():
            raise MimnError("The labels are continuous numbers, not classes. Use make_regressor.")
        if positive_class is not None:
            raise MimnError(
                f"positive_class needs two classes, not {len(classes)}. Pass y == positive_class."
            )
        return classes, labels, None
    if positive_class is not None and positive_class not in classes.tolist():
        raise MimnError(f"positive_class must be one of {classes.tolist()}; got {positive_class!r}.")
    positive = (
        expected_positive(classes.tolist(), np.bincount(labels).tolist())
        if positive_class is None
        else classes.tolist().index(positive_class)
    )
    return classes, (labels == positive).astype(np.int64), positive
