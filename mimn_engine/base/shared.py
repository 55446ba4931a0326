"""What classifiers and regressors share: input checks, scaling, and a fit in steps."""

import copy
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from mimn_engine.data.bags import Bags, singletons, stacked
from mimn_engine.data.copies import name_signatures, signatures
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.marks import check_marks, flat_marks
from mimn_engine.data.matrices import is_beyond_memory
from mimn_engine.data.memory import too_large
from mimn_engine.data.splits import Split, most_folds, stratified_folds, with_copies_grouped
from mimn_engine.errors import MimnError
from mimn_engine.long_jobs import confirm_if_long
from mimn_engine.numerics.gaps import filled, filled_for_training
from mimn_engine.numerics.scaled_view import scaled_view
from mimn_engine.numerics.scaling import Scaling
from mimn_engine.parameters import VARIES, parameters_of
from mimn_engine.progress import report
from mimn_engine.results import Beliefs, Prediction, Region, Snapshot
from mimn_engine.schema import Fields
from mimn_engine.settings import MethodSettings

_FEWEST_TO_LEARN = 6  # bags, in an inner fold
_METHODS_IN_CHUNKS = (
    "Use fewer bags, or a method that reads them in chunks: "
    "the default one, attention, auto, or one on bag summaries."
)


class UntrainedError(MimnError, NotFittedError):
    """A model was asked to predict before it was fitted."""


class BagEstimator(MethodSettings, BaseEstimator):
    """A scikit-learn estimator whose samples are bags.

    A method implements `_fit` (or `_fit_steps`, if it has steps to show) and `_infer`, which see scaled bags.
    Learned state ends in `_` and is plain data (see `schema`), so that a saved model does not depend on
    another library's version.
    """

    # Whether it has `_teaching_steps`.
    learns_from_marks: ClassVar[bool] = False
    # Whether its `bags.instances` may be a `LazyMatrix`, of which it only takes rows and products.
    reads_in_chunks: ClassVar[bool] = False

    n_features_in_: int
    n_marks_: int  # the marked instances that it learned from
    gap_values_: np.ndarray | None  # what stands in for each feature where it is missing
    training_signatures_: np.ndarray | None  # by which it knows the bags that it was fitted on
    group_signatures_: np.ndarray | None  # and their groups, if those had names
    scaling_: Scaling
    chosen_: dict[str, str | float | None]  # what the fit took for settings that may be automatic
    loss_curve_: list[float]
    n_iter_: int
    stop_reason_: str
    is_fitted_: bool

    @classmethod
    def fields_to_save(cls, declared: Fields, values: Fields) -> Fields:
        """The declared fields, and any learned state that a method of the user's own has not declared."""
        learned = [name for name in values if name.endswith("_") and not name.startswith("_")]
        return dict.fromkeys((name for name in learned if not hasattr(cls, name)), Any) | declared

    def _encode_targets(self, y: Any, n_bags: int) -> tuple[np.ndarray, Fields]:
        """`y` checked and as `_fit` sees it, and the learned attributes that describe it."""
        raise NotImplementedError

    def _fit(self, bags: Bags, labels: np.ndarray) -> None:
        raise NotImplementedError

    def _fit_steps(self, bags: Bags, labels: np.ndarray) -> Iterator[Snapshot]:
        """Set up all else that `_infer` needs, then yield snapshots; the last is the finished model."""
        self._fit(bags, labels)
        yield from ()

    def _all_steps(self, bags: Bags, labels: np.ndarray) -> Iterator[Snapshot]:
        """The whole fit on scaled bags, with each step recorded in the model."""
        return self._recorded(self._fit_steps(bags, labels))

    def _seeks_nearness(self) -> bool:
        """Whether an instance scores by how near it is to some point (see `scaling.Polar`)."""
        return False

    def _scaling_kind(self) -> str:
        return self.scaling

    def _scaled(self, bags: Bags) -> Bags:
        return scaled_view(bags, self.scaling_) if self.reads_in_chunks else self.scaling_.apply(bags)

    def _readable(self, bags: Any) -> Bags:
        """Users' bags in a form that this method can work on, or its refusal of them."""
        bags = stacked(bags)
        if self.reads_in_chunks:
            return bags
        if is_beyond_memory(bags.instances):
            raise too_large("This method", bags.instances.nbytes, _METHODS_IN_CHUNKS)
        return bags.in_memory()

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

    def summary(self) -> str:
        """What the fit chose for itself, and what automatic scaling did, in a few sentences."""
        scaled = self.scaling_.describe() if self._scaling_kind() == "auto" else ""
        return f"{self._own_findings()} {scaled}".strip()

    def remarks(self) -> str:
        """`summary`, without a word on a scaling that did nothing special."""
        return self._own_findings() if self.scaling_.is_routine else self.summary()

    def _own_findings(self) -> str:
        return "" if self._separate_models() else self._findings()

    def _findings(self) -> str:
        """The method's own part of `summary`."""
        return ""

    def caveat(self) -> str:
        """What the viewer of its painted instances must know, if anything."""
        return ""

    def automatic_values(self) -> dict[str, Any]:
        """What the fit took for each setting that was left automatic; `VARIES` where the classes differ."""
        used = [model._values_used() for model in self._separate_models() or [self]]
        values = {
            name: value if all(each.get(name) == value for each in used) else VARIES
            for name, value in used[0].items()
        } | {"scaling": self.scaling_.kind}
        return {
            name: values[name]
            for name, parameter in parameters_of(type(self)).items()
            if name in values and parameter.is_automatic(getattr(self, name))
        }

    def _separate_models(self) -> list[Self]:
        """The models that it consists of, if it was fitted a class or a label at a time."""
        return []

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
        """The data's groups, and its marks if this method learns from them, as keywords of `fit`."""
        marks = {"instance_labels": data.instance_marks} if self.learns_from_marks and data.n_marks else {}
        return {"groups": data.groups} | marks

    def fit_steps(
        self, bags: Any, y: Any, groups: Any = None, instance_labels: Any = None
    ) -> Iterator[Snapshot]:
        """Fit one snapshot at a time. A method without steps yields nothing."""
        for name, parameter in parameters_of(type(self)).items():
            parameter.check(getattr(self, name))
        bags, gap_values, fences = filled_for_training(
            self._readable(bags), seeks_wild=self.scaling != "none"
        )
        labels, about_labels = self._encode_targets(y, len(bags))
        self._groups = None if groups is None else np.asarray(groups)
        if self._groups is not None and (self._groups.shape != (len(bags),) or None in self._groups.tolist()):
            raise MimnError(f"groups needs one value for each of the {len(bags):,} bags.")
        self._marks = self._checked_marks(instance_labels, bags, labels)
        confirm_if_long(f"Training on {len(bags):,} bags", self.seconds_to_fit(bags))
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self.__dict__.update(about_labels)
        self.n_features_in_, self.gap_values_ = bags.n_features, gap_values
        self.training_signatures_ = signatures(bags)
        is_named = self._groups is not None and self._groups.dtype.kind in "UO"
        self.group_signatures_ = np.unique(name_signatures(np.asarray(groups))) if is_named else None
        self.scaling_ = Scaling.within(fences, bags, self._scaling_kind(), self._seeks_nearness())
        self.n_marks_, self.chosen_, self.loss_curve_ = 0, {}, []
        self.n_iter_, self.stop_reason_ = 0, "Fitted in one step."
        bags = self._scaled(bags)
        yield from self._all_steps(bags, labels)

    def _inner_folds(self, labels: np.ndarray, n_folds: int, chosen: np.ndarray | None = None) -> list[Split]:
        """Folds of the training bags, or of some chosen ones, that keep groups and copies whole.

        There are none if one would leave too few bags, or only equal labels.
        """
        assert self.training_signatures_ is not None
        places = slice(None) if chosen is None else chosen
        labels, groups = labels[places], None if self._groups is None else self._groups[places]
        stand_ins = singletons(self.training_signatures_[places, None].astype(np.float64))
        groups = with_copies_grouped(Dataset(stand_ins, None, [], groups=groups)).groups
        n_folds = min(n_folds, most_folds(labels, groups)[0])
        if n_folds < 2:
            return []
        folds = [
            fold for fold in stratified_folds(labels, n_folds, groups, self.random_state) if len(fold[1])
        ]
        can_learn = (
            len(seen) >= _FEWEST_TO_LEARN and np.ptp(labels[seen], axis=0).any() for seen, _ in folds
        )
        return folds if all(can_learn) else []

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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "is_fitted_")

    def at(self, snapshot: Snapshot) -> Self:
        """A copy of the model as it stood at one of its snapshots."""
        model = copy.copy(self)
        model.weights_, model.n_iter_ = snapshot.weights, snapshot.iteration
        model.stop_reason_ = snapshot.stop_reason or "Stopped before the end."
        return model

    def embed(self, bags: Any) -> Bags:
        """Check, scale and map bags, once for any number of `infer` calls at any snapshot."""
        bags = self._checked_and_scaled(bags)
        return bags if self._separate_models() else self._embed(bags)

    def _checked_and_scaled(self, bags: Any) -> Bags:
        if not self.__sklearn_is_fitted__():
            raise UntrainedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        bags = filled(self._readable(bags), self.gap_values_)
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
        confirm_if_long(f"Predicting {len(embedded):,} bags", self.seconds_to_predict(embedded))
        return self._infer(embedded)

    def infer_alone(self, embedded: Bags) -> Prediction:
        """`infer`, with scores that depend on each instance's own features and not on its bag's verdict."""
        return self.infer(embedded)

    def predict_all(self, bags: Any) -> Prediction:
        """Bag decisions, instance scores and instance labels in one pass.

        Returns
        -------
        A `Prediction`. Its `decision` has a value or a row for each bag, and its instance arrays a value
        for each instance of all the bags in turn.
        """
        return self.infer(self.embed(bags))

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


def one_per_bag(y: np.ndarray, n_bags: int) -> np.ndarray:
    """`y`, or its only column, checked to hold a label for each bag."""
    y = y[:, 0] if y.shape == (n_bags, 1) else y
    if y.shape != (n_bags,):
        given = f"{len(y):,}" if y.ndim == 1 else "none" if y.ndim == 0 else f"an array of shape {y.shape}"
        raise MimnError(f"There are {n_bags:,} bags, so as many labels are needed; got {given}.")
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise MimnError(f"The label of bag {np.isfinite(y).argmin()} is NaN or infinite. Label every bag.")
    return y
