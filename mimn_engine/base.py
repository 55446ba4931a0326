"""What all estimators share: input checks, labels, scaling, one-against-the-rest and the public methods."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, ClassVar, Literal, Self, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError

from mimn_engine.data.bags import Bags, stacked
from mimn_engine.data.classes import expected_positive
from mimn_engine.data.copies import name_signatures, signatures
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.marks import NEEDS_TWO_CLASSES, check_marks, count_marks, flat_marks
from mimn_engine.errors import MimnError
from mimn_engine.numerics.decisions import standing_out_cut
from mimn_engine.numerics.durations import foretell
from mimn_engine.numerics.gaps import filled, filled_for_training
from mimn_engine.numerics.scaling import Scaling
from mimn_engine.parameters import VARIES, documented, parameters_of
from mimn_engine.progress import report
from mimn_engine.results import Beliefs, Prediction, Region, Snapshot
from mimn_engine.schema import Fields, declared_fields, saved
from mimn_engine.settings import MethodSettings
from mimn_engine.teaching.opinion import Opinion
from mimn_engine.teaching.questions import questions

T = TypeVar("T", bound=type)

NO_INSTANCE_DECIDES = (
    "This looks like a distribution problem: the whole bag tells, and no one instance decides. "
    "Painted instances are only typical of positive bags."
)
_POSITIVE_CLASS = """\
positive_class : one of two labels, or None; default None
    The label whose bags hold positive instances. None takes the one that `load` would."""


class UntrainedError(MimnError, NotFittedError):
    """A model was asked to predict before it was fitted."""


def learned(*, init: Literal[False] = False) -> Any:
    """Declare what a fit sets, as in `centre_: np.ndarray = learned()`. Files are checked against it."""
    return field(init=init)


@dataclass_transform(eq_default=False, field_specifiers=(learned,))
def estimator(cls: T) -> T:
    """Turn a class's settings into a constructor that only stores them, and list them in its docstring."""
    cls.__doc__ = cls.__doc__ or "A classifier of bags."  # or dataclass would write one
    documented(dataclass(repr=False, eq=False)(cls))
    cls.__doc__ += f"\n{_POSITIVE_CLASS}"
    return cls


@saved("classifier", version=4)
class BagClassifier(MethodSettings, ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier whose samples are bags.

    A method implements `_fit` (or `_fit_steps`, if it has steps to show) and `_infer`. Both see scaled bags,
    and labels that are 1 for the positive class and 0 for the other. Learned state ends in `_` and is
    plain data (see `schema`), so that a saved model does not depend on another library's version.
    """

    # False: more than two classes are handled here, each against the rest. True: `_fit` gets 0 … k − 1.
    handles_many_classes: ClassVar[bool] = False
    # Whether it has `_teaching_steps`.
    learns_from_marks: ClassVar[bool] = False

    classes_: np.ndarray
    positive_index_: int | None
    n_features_in_: int
    n_marks_: int  # the marked instances that it learned from
    gap_values_: np.ndarray | None  # what stands in for each feature where it is missing
    training_signatures_: np.ndarray | None  # by which it knows the bags that it was fitted on
    group_signatures_: np.ndarray | None  # and their groups, if those had names
    scaling_: Scaling
    per_class_: list[Self] | None
    chosen_: dict[str, str | float | None]  # what the fit took for settings that may be automatic
    loss_curve_: list[float]
    n_iter_: int
    stop_reason_: str
    is_fitted_: bool

    @classmethod
    def fields_to_save(cls, declared: Fields, values: Fields) -> Fields:
        """One against the rest, the method's own state is in `per_class_`. Undeclared state is trusted."""
        if values.get("per_class_"):
            shared = declared_fields(BagClassifier)
            return {name: hint for name, hint in declared.items() if name in shared or name[-1] != "_"}
        undeclared = [name for name in values if name[0] != "_" == name[-1] and not hasattr(cls, name)]
        return dict.fromkeys(undeclared, Any) | declared

    def _fit(self, bags: Bags, labels: np.ndarray) -> None:
        raise NotImplementedError

    def _fit_steps(self, bags: Bags, labels: np.ndarray) -> Iterator[Snapshot]:
        """Set up all else that `_infer` needs, then yield snapshots; the last is the finished model."""
        self._fit(bags, labels)
        yield from ()

    def _teaching_steps(self, bags: Bags, labels: np.ndarray, marks: np.ndarray) -> Iterator[Snapshot]:
        """Go on from the finished `_fit_steps`, with a mark or -1 for each instance."""
        raise NotImplementedError

    def _painting_scores(self, embedded: Bags, labels: np.ndarray) -> np.ndarray:
        """The instances' own scores, moved to be above 0 where they stand out from the negative bags."""
        found = self.infer_alone(embedded)
        scores = found.required_instances()[0] if found.own_scores is None else found.own_scores[0]
        return scores - standing_out_cut(embedded, scores, labels)

    def _seeks_nearness(self) -> bool:
        """Whether an instance scores by how near it is to some point (see `scaling.Polar`)."""
        return False

    def _scaling_kind(self) -> str:
        return self.scaling

    def _scaled(self, bags: Bags) -> Bags:
        return self.scaling_.apply(bags)

    def _embed(self, bags: Bags) -> Bags:
        """The part of prediction that is the same for every snapshot, such as a kernel's feature map."""
        return bags

    def _infer(self, embedded: Bags) -> Prediction:
        raise NotImplementedError

    def regions(self) -> list[Region]:
        """The boxes or concepts that the method has learned, for drawing."""
        return []

    def beliefs(self) -> Beliefs | None:
        """The training instances that this step of the fit took for positive, for drawing."""
        return None

    def bag_threshold(self, k: int = 0) -> float | None:
        """The score that a typical bag's instances must all pass to make it positive, for drawing.

        With more classes it is that of class `k` against the rest. None where there is no such score.
        """
        return None

    def summary(self) -> str:
        """What the fit chose for itself, and what automatic scaling did, in a few sentences."""
        scaled = self.scaling_.describe() if self._scaling_kind() == "auto" else ""
        return f"{self._findings()} {scaled}".strip()

    def remarks(self) -> str:
        """`summary`, without a word on a scaling that did nothing special."""
        return self._findings() if self.scaling_.is_routine else self.summary()

    def _findings(self) -> str:
        """The method's own part of `summary`."""
        return ""

    def caveat(self) -> str:
        """What the viewer of its painted instances must know, if anything."""
        return ""

    def automatic_values(self) -> dict[str, Any]:
        """What the fit took for each setting that was left automatic; `VARIES` where the classes differ."""
        used = [model._values_used() for model in self.per_class_ or [self]]
        values = {
            name: value if all(each.get(name) == value for each in used) else VARIES
            for name, value in used[0].items()
        } | {"scaling": self.scaling_.kind}
        return {
            name: values[name]
            for name, parameter in parameters_of(type(self)).items()
            if name in values and parameter.is_automatic(getattr(self, name))
        }

    def _values_used(self) -> dict[str, Any]:
        return self.chosen_

    def penalty_terms(self) -> tuple[float, float] | None:
        """‖w‖² and C, with which runs under different penalties can be put on one objective."""
        return None

    def fit(self, bags: Any, y: Any, groups: Any = None, instance_labels: Any = None) -> Self:
        """Learn from a sequence of 2-D arrays (instances × features) and one label per bag.

        A method that cross-validates inside its fit keeps the bags of each group (patient) together.
        `instance_labels` are marks: for each bag an array of 1, 0, or -1 for no mark.
        """
        for _ in self.fit_steps(bags, y, groups, instance_labels):
            pass
        return self

    def fit_arguments(self, data: Dataset) -> dict[str, Any]:
        """For `fit` and `fit_steps`: the data's groups, and its marks if this method learns from marks."""
        marks = {"instance_labels": data.instance_marks} if self.learns_from_marks and data.n_marks else {}
        return {"groups": data.groups} | marks

    def fit_steps(
        self, bags: Any, y: Any, groups: Any = None, instance_labels: Any = None
    ) -> Iterator[Snapshot]:
        """Fit one snapshot at a time. A method without steps yields nothing."""
        for name, parameter in parameters_of(type(self)).items():
            parameter.check(getattr(self, name))
        bags, gap_values, fences = filled_for_training(bags, seeks_wild=self.scaling != "none")
        classes, labels, positive = _encode_labels(y, len(bags), self.positive_class)
        self._groups = None if groups is None else np.asarray(groups)
        if self._groups is not None and (self._groups.shape != labels.shape or None in self._groups.tolist()):
            raise MimnError(f"groups needs one value for each of the {len(bags):,} bags.")
        self._marks = marks = self._checked_marks(instance_labels, bags, labels)
        self._can_resume = self.learns_from_marks
        self._before_marks: Self | None = None
        foretell(f"Training on {len(bags):,} bags", self.seconds_to_fit(bags))
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self.classes_, self.positive_index_, self.n_features_in_ = classes, positive, bags.n_features
        self.gap_values_, self.training_signatures_ = gap_values, signatures(bags)
        is_named = self._groups is not None and self._groups.dtype.kind in "UO"
        self.group_signatures_ = np.unique(name_signatures(np.asarray(groups))) if is_named else None
        self.scaling_ = Scaling.within(fences, bags, self._scaling_kind(), self._seeks_nearness())
        self.per_class_, self.n_marks_ = None, 0
        self.chosen_, self.loss_curve_ = {}, []
        self.n_iter_, self.stop_reason_ = 0, "Fitted in one step."
        bags = self._scaled(bags)
        if len(classes) > 2 and not self.handles_many_classes:
            self.per_class_ = [self._fit_against_rest(bags, labels, k) for k in range(len(classes))]
            self.is_fitted_ = True
            return
        for snapshot in self._recorded(self._fit_steps(bags, labels)):
            yield snapshot if marks is None else replace(snapshot, stop_reason=None)
        if marks is not None:
            yield from self._taught_steps(bags, labels, marks)

    @property
    def untaught(self) -> Self | None:
        """The model before any marks, if `teach_steps` can go on from it and end as a new fit would."""
        if not getattr(self, "_can_resume", False):
            return None
        return self._before_marks if self.n_marks_ else self

    def teach_steps(self, bags: Any, y: Any, instance_labels: Any) -> Iterator[Snapshot]:
        """The steps that marks add to a fit without them on the same bags, if it is its own `untaught`."""
        self._require_marks_ability()
        scaled, labels, marks = self._training_again(bags, y, instance_labels)
        if self.untaught is not self:
            raise MimnError("This fit cannot go on with marks. Fit it again with instance_labels.")
        return iter(()) if marks is None else self._taught_steps(scaled, labels, marks)

    def _taught_steps(self, bags: Bags, labels: np.ndarray, marks: np.ndarray) -> Iterator[Snapshot]:
        self._before_marks, self.loss_curve_ = copy.copy(self), list(self.loss_curve_)
        self.n_marks_, first = count_marks(marks), self.n_iter_ + 1
        return self._recorded(
            replace(
                step,
                iteration=first + step.iteration,
                stage="Learning from the marks." * (not step.stop_reason),
            )
            for step in self._teaching_steps(bags, labels, marks)
        )

    def _recorded(self, snapshots: Iterator[Snapshot]) -> Iterator[Snapshot]:
        for snapshot in snapshots:
            self.weights_, self.n_iter_ = snapshot.weights, snapshot.iteration
            self.loss_curve_.append(snapshot.loss)
            self.stop_reason_ = snapshot.stop_reason or "Stopped before the end."
            self.is_fitted_ = True
            report()
            yield snapshot
        self.is_fitted_ = True

    def _checked_marks(self, instance_labels: Any, bags: Bags, labels: np.ndarray) -> np.ndarray | None:
        if (marks := flat_marks(instance_labels, bags)) is not None:
            self._require_marks_ability()
            check_marks(marks, bags, labels)
        return marks

    def _require_marks_ability(self) -> None:
        if not self.learns_from_marks:
            raise MimnError(
                f"{type(self).__name__} cannot learn from marked instances. Use a method such as 'mimn'."
            )

    def suggest_instances(
        self, bags: Any, y: Any, n: int = 10, instance_labels: Any = None
    ) -> list[tuple[int, int]]:
        """Up to `n` (bag, instance) pairs of these training bags that are worth marking next, best first.

        They are unmarked instances of positive bags, since a negative bag's label answers for all of its own.
        """
        self._require_marks_ability()
        if not isinstance(n, int | np.integer) or n < 0:
            raise MimnError(f"n is how many instances to suggest; got {n!r}.")
        scaled, labels, marks = self._training_again(bags, y, instance_labels)
        opinion = Opinion(scaled, labels, marks, self._painting_scores(self._embed(scaled), labels))
        found = ((scaled.bag_of(row), row) for row in islice(questions(opinion), n))
        return [(bag, row - int(scaled.starts[bag])) for bag, row in found]

    def _training_again(
        self, bags: Any, y: Any, instance_labels: Any
    ) -> tuple[Bags, np.ndarray, np.ndarray | None]:
        """The scaled bags, their labels and their marks, as the fit saw them."""
        scaled = self._checked_and_scaled(bags)
        if self.positive_index_ is None:
            raise MimnError(NEEDS_TWO_CLASSES)
        labels = _encode_labels(y, len(scaled), self.classes_.tolist()[self.positive_index_])[1]
        return scaled, labels, self._checked_marks(instance_labels, scaled, labels)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "is_fitted_")

    def _fit_against_rest(self, bags: Bags, labels: np.ndarray, k: int) -> Self:
        report(k / len(self.classes_), f"Class {k + 1} of {len(self.classes_)}")
        return clone(self).set_params(scaling="none").fit(bags, labels == k, self._groups)

    def at(self, snapshot: Snapshot) -> Self:
        """A copy of the model as it stood at one of its snapshots."""
        model = copy.copy(self)
        model.weights_, model.n_iter_ = snapshot.weights, snapshot.iteration
        model.stop_reason_ = snapshot.stop_reason or "Stopped before the end."
        return model

    def embed(self, bags: Any) -> Bags:
        """Check, scale and map bags, once for any number of `infer` calls at any snapshot."""
        bags = self._checked_and_scaled(bags)
        return bags if self.per_class_ else self._embed(bags)

    def _checked_and_scaled(self, bags: Any) -> Bags:
        if not self.__sklearn_is_fitted__():
            raise UntrainedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        bags = filled(bags, self.gap_values_)
        if bags.n_features != self.n_features_in_:
            raise MimnError(
                f"These bags have {bags.n_features} features, but the model was trained on "
                f"{self.n_features_in_}. Give it the same features in the same order."
            )
        return self._scaled(bags)

    def was_fitted_on(self, bags: Any) -> np.ndarray | None:
        """Per bag, whether it or an exact copy was a training bag. None for a model from format 1."""
        known = self.training_signatures_
        return None if known is None else np.isin(signatures(filled(bags, self.gap_values_)), known)

    def infer(self, embedded: Bags) -> Prediction:
        """Everything that the model says about bags from `embed`."""
        if self.per_class_:
            return best_of_classes([model.predict_all(embedded) for model in self.per_class_], embedded)
        foretell(f"Predicting {len(embedded):,} bags", self.seconds_to_predict(embedded))
        return self._infer(embedded)

    def infer_alone(self, embedded: Bags) -> Prediction:
        """`infer`, with scores that depend on each instance's own features and not on its bag's verdict."""
        return self.infer(embedded)

    def predict_all(self, bags: Any) -> Prediction:
        """Bag decisions, instance scores and instance labels in one pass."""
        return self.infer(self.embed(bags))

    def decision_function(self, bags: Any) -> np.ndarray:
        """Above 0 for `classes_[1]`, as in scikit-learn; with more classes, one column per class."""
        decision = self.predict_all(bags).decision
        return -decision if self.positive_index_ == 0 else decision

    def predict(self, bags: Any) -> np.ndarray:
        """One label per bag, in the values given to `fit`."""
        labels = self.predict_all(bags).labels
        return self.classes_[1 - labels if self.positive_index_ == 0 else labels]

    def predict_instances(self, bags: Any) -> list[np.ndarray]:
        """Per bag, 1 for each positive instance and 0 for the others, given the predicted bag label.

        With more than two classes, 0 is background and k + 1 stands for `classes_[k]`.
        """
        return self._per_bag(bags, "instance_labels")

    def score_instances(self, bags: Any) -> list[np.ndarray]:
        """Per bag, a score for each instance: the higher, the more it looks positive."""
        return self._per_bag(bags, "instance_scores")

    def _per_bag(self, bags: Any, field: str) -> list[np.ndarray]:
        bags = stacked(bags)
        values = getattr(self.predict_all(bags), field)
        if values is None:
            raise MimnError(
                f"{type(self).__name__} judges whole bags and says nothing about single instances. "
                "For instance labels use a method such as 'mimn'."
            )
        return bags.split(values)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.input_tags.allow_nan = True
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
        y = y[:, 0] if y.shape == (n_bags, 1) else y
        classes, labels = np.unique(y, return_inverse=True)
    except (TypeError, ValueError) as error:
        raise MimnError("Bag labels must be all numbers or all text, with none missing.") from error
    if y.shape != (n_bags,):
        given = f"{len(y):,}" if y.ndim == 1 else "none" if y.ndim == 0 else f"an array of shape {y.shape}"
        raise MimnError(f"There are {n_bags:,} bags, so as many labels are needed; got {given}.")
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise MimnError(f"The label of bag {np.isfinite(y).argmin()} is NaN or infinite. Label every bag.")
    if len(classes) == 1:
        raise MimnError(f"All bags have the label {classes.tolist()[0]!r}: one class. Training needs two.")
    if len(classes) > 2:
        if y.dtype.kind == "f" and (classes != np.round(classes)).any():
            raise MimnError("The labels are continuous numbers. Bag labels must name classes.")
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
