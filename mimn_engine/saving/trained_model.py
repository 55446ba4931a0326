"""A fitted estimator with the names of its classes and features: what a model file holds."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.copies import name_signatures
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.provenance import check_recipe
from mimn_engine.data.summary import counted
from mimn_engine.data.target import NO_TARGET, Target
from mimn_engine.errors import MimnError
from mimn_engine.methods import find_method, method_of
from mimn_engine.numerics.scores import Scores, evaluate
from mimn_engine.parameters import VARIES, Real
from mimn_engine.progress import report
from mimn_engine.results import Beliefs, Prediction, Snapshot
from mimn_engine.saving.documents import read_document, write_document
from mimn_engine.saving.matching import match_features, match_reading
from mimn_engine.saving.target_matching import match_target
from mimn_engine.schema import saved

MODEL_SUFFIX = ".mimn"
_KIND = "model"


@saved("trained-model", version=3)
@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A fitted estimator with the names of its classes and features. `TrainedModel.of` makes one.

    Its methods take a `Dataset`, whose features are matched by name, or bare bags.
    """

    method: str
    estimator: Any  # a `BagEstimator`, whose module is slow to import
    target: Target  # what it predicts
    feature_names: tuple[str, ...] | None = None
    recipe: dict[str, Any] | None = None  # how its data was read, as in `Dataset`

    @classmethod
    def of(cls, estimator: Any, dataset: Dataset | None = None) -> "TrainedModel":
        """Wrap a fitted estimator. `dataset`, which it was fitted on, names the classes and features."""
        method = _method_of(estimator)
        if dataset is None:
            return cls(method, estimator, _target_of(estimator, method, NO_TARGET))
        match_features(dataset, None, estimator.n_features_in_)
        target = _target_of(estimator, method, dataset.target)
        return cls(method, estimator, target, dataset.feature_names, dataset.recipe)

    @property
    def class_names(self) -> tuple[str, ...]:
        """What `Prediction.labels` index. Of two classes, the second is the positive one."""
        return self.target.class_names

    def align(self, dataset: Dataset, classes: Mapping[str, str] | None = None) -> Dataset:
        """The data with the model's features and classes, in the model's order.

        Where the names leave a doubt, `classes` maps the data's class names to the model's.
        Whatever was renamed or left out is added to the data's notices.
        """
        return match_target(self.align_features(dataset), self.target, classes or {})

    def align_features(self, dataset: Dataset) -> Dataset:
        """All that predicting needs: the data's own labels stay as they are."""
        count = self.estimator.n_features_in_
        return match_features(
            match_reading(dataset, self.feature_names, count, self.recipe or {}), self.feature_names, count
        )

    def predict(self, data: Any) -> Prediction:
        """Bag decisions and, where the method has them, instance scores and labels."""
        return self.estimator.predict_all(self._bags(data))

    def predict_labels(self, data: Any) -> list[Any]:
        """For each bag, the name of its predicted class; or a tuple of its labels' names; or its number."""
        return self.target.named(self.predict(data).labels)

    def probabilities(self, data: Any) -> np.ndarray | None:
        """Bags × `class_names`, or None for a method that gives no probabilities."""
        if not hasattr(self.estimator, "predict_proba"):
            return None
        table = self.estimator.predict_proba(self._bags(data))
        return table[:, ::-1] if self.estimator.positive_index_ == 0 else table

    @property
    def threshold(self) -> Any:
        """The estimator's `threshold_` on `probabilities`, or None for a method that gives none."""
        has_probabilities = hasattr(self.estimator, "predict_proba")
        return getattr(self.estimator, "threshold_", None) if has_probabilities else None

    @property
    def n_marks(self) -> int:
        """The marked instances that it learned from."""
        return self.estimator.n_marks_

    def evaluate(self, dataset: Dataset, classes: Mapping[str, str] | None = None) -> Scores:
        """The measures on labelled bags. It warns if it was trained on any."""
        dataset.required_labels()
        aligned = self.align(dataset, classes)
        if text := self.leak_warning(self.trained_on(aligned), aligned.groups):
            warnings.warn(text, stacklevel=2)
        return self.scores(aligned)

    def scores(self, aligned: Dataset) -> Scores:
        """`evaluate` without its warning, for data in the model's own terms."""
        return evaluate(aligned, self.predict(aligned))

    def trained_on(self, data: Any) -> np.ndarray | None:
        """Per bag, whether it or an exact copy was a training bag. None if the model's file does not say."""
        return self.estimator.was_fitted_on(self._bags(data))

    def leak_warning(self, trained_on: np.ndarray | None, groups: np.ndarray | None) -> str:
        """Why the scores on some bags would flatter the model, from `trained_on` and their groups; or ""."""
        if trained_on is None:
            return ""
        reasons, known = [], self.estimator.group_signatures_
        if trained_on.any():
            some = "all" if trained_on.all() else f"{trained_on.sum():,}"
            reasons.append(
                f"The model was trained on {some} of these {len(trained_on):,} bags, or on exact copies, "
                "so its scores on them flatter it."
            )
        related = np.zeros_like(trained_on)
        if groups is not None and known is not None:  # format 2 kept the names as they were spelled
            related = np.isin(name_signatures(groups), known) | np.isin(name_signatures(groups, str), known)
        if count := int(np.count_nonzero(related & ~trained_on)):
            reasons.append(
                f"The model was trained on groups of the same names as those of {counted(count, 'new bag')}. "
                "If they are the same patients, its scores flatter it."
            )
        return " ".join(reasons)

    def check(self, name: str = "The model", snapshots: Sequence[Snapshot] = ()) -> None:
        """Try out a model from a file, so that damage shows now and not in the middle of someone's work."""
        try:
            with np.errstate(all="ignore"):
                self._try_out()
                for snapshot in snapshots:
                    report()
                    replace(self, estimator=self.estimator.at(snapshot))._try_out()
        except Exception as error:  # a file's attributes can be anything, and so can what they set off
            raise MimnError(
                f"{name} is damaged: it cannot predict ({error or type(error).__name__}). "
                "Restore it from a copy, or train it again."
            ) from error

    def _bags(self, data: Any) -> Any:
        return self.align_features(data).bags if isinstance(data, Dataset) else data

    def _try_out(self) -> None:
        estimator, target = self.estimator, self.target
        if _method_of(estimator) != self.method:
            raise ValueError("it names another method")
        chosen = estimator.automatic_values()
        for name, parameter in find_method(self.method).parameters.items():
            parameter.check(getattr(estimator, name))
            if isinstance(parameter, Real) and isinstance(chosen.get(name), str) and chosen[name] != VARIES:
                raise ValueError(f"its automatic {name} is no number")
        kept = slice(estimator.n_features_in_ if estimator.scaling_.polar else None)
        centre, factor = estimator.scaling_.centre[kept], estimator.scaling_.factor[kept]
        expected = _target_of(estimator, self.method, NO_TARGET)
        if target.kind != expected.kind:
            raise ValueError("it names another kind of target")
        for names, count in ((target.names, len(expected.names)), (self.feature_names, len(centre))):
            if names is not None and not (type(names) is tuple and list(map(type, names)) == [str] * count):
                raise ValueError("its names do not fit")
        check_recipe(self.recipe or {})
        if estimator.gap_values_ is not None and estimator.gap_values_.shape != centre.shape:
            raise ValueError("its values for gaps do not fit")
        spread = np.divide(1, factor, out=np.zeros(len(factor)), where=factor != 0)
        instances = centre + spread * np.random.default_rng(0).random((8, len(centre)))
        for sizes in ([1, 2, 5], [3, 5]):  # two counts, since a wrong array may fit one of them by chance
            bags = Bags.from_sizes(instances, sizes)
            decision = estimator.predict_all(bags).decision
            columns = (len(target.names),) if target.is_many_classes or target.is_label_sets else ()
            if decision.shape != (len(bags), *columns) or np.isnan(decision).any():
                raise ValueError("its decisions are not numbers")
        estimator.predict(bags), estimator.regions(), self.probabilities(bags)
        if target.is_classes:
            estimator.bag_threshold()
        if not isinstance(estimator.beliefs(), Beliefs | None):
            raise ValueError("its witnesses are no instances")
        if self.n_marks < 0:
            raise ValueError("its count of marks is negative")
        if not isinstance(estimator.stop_reason_, str):
            raise ValueError("it does not say why its fit stopped")


def save_model(model: Any, path: str | Path) -> None:
    """Save a `TrainedModel`, or a bare fitted estimator, as plain data."""
    write_document(path, _KIND, model if isinstance(model, TrainedModel) else TrainedModel.of(model))


def load_model(path: str | Path) -> TrainedModel:
    """Open a file from `save_model`. It is never a pickle, so opening it runs none of its author's code.

    Returns
    -------
    A `TrainedModel`, whose `estimator` is the fitted method.
    """
    model = read_document(path, _KIND)
    if not isinstance(model, TrainedModel):
        raise MimnError(f"{Path(path).name} is damaged: it holds no model. Restore it from a copy.")
    model.check(Path(path).name)
    return model


def _target_of(estimator: Any, method: str, of_data: Target) -> Target:
    """What the estimator predicts, under the data's names if those go with it."""
    if find_method(method).predicts_numbers:
        return of_data if of_data.is_numbers else Target.numbers()
    classes = estimator.classes_.tolist()[:: -1 if estimator.positive_index_ == 0 else 1]
    if estimator.label_shares_ is not None:
        is_named = of_data.is_label_sets and len(of_data.names) == len(classes)
        return of_data if is_named else Target.of_labels(np.empty((0, len(classes))))
    if of_data.is_classes and all(label in range(len(of_data.names)) for label in classes):
        classes = [of_data.names[int(label)] for label in classes]
    return Target.classes(classes)


def _method_of(estimator: Any) -> str:
    kind = type(estimator)
    if (method := method_of(kind)) is None:
        raise MimnError(
            f"A {kind.__name__} is not one of this package's methods. Pass a fitted estimator from "
            "make_method; after a search, its best_estimator_. For a class of your own, call register_method."
        )
    if not estimator.__sklearn_is_fitted__():
        raise MimnError(f"This {kind.__name__} is not fitted yet. Call fit first.")
    _ = method.estimator  # which gives the class its tag
    return method.name
