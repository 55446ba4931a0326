"""Any scikit-learn estimator or pipeline whose samples are bags, as a row of a comparison."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.entries import Entry
from mimn_engine.methods import method_for, method_of
from mimn_engine.numerics.decisions import prediction_from
from mimn_engine.numerics.gaps import filled, filled_for_training
from mimn_engine.results import Kind, Prediction


@dataclass(frozen=True, kw_only=True)
class EstimatorEntry(Entry):
    """Each fold fits a clone, on a list of 2-D arrays and the data's `labels`."""

    estimator: Any

    kind = "estimator"
    refittable = False

    def __post_init__(self) -> None:
        """Check nothing, since the settings are the estimator's own business."""

    @property
    def catalogued(self) -> None:
        return None

    @property
    def learns_from_marks(self) -> bool:
        return _takes_marks(self.estimator)

    @property
    def title(self) -> str:
        return self.name or self.method

    def train(self, data: Dataset, random_state: int) -> tuple[Any, dict[str, Any]]:
        from sklearn.base import clone

        model = clone(self.estimator)
        seeds = {
            name: random_state
            for name, value in model.get_params().items()
            if value is None and name.split("__")[-1] == "random_state"
        }
        known: dict[str, Any] = {}
        if data.groups is not None and _takes_groups(model):
            known["groups"] = data.groups
        if data.n_marks and self.learns_from_marks:
            known["instance_labels"] = data.bags.split(np.array(data.marks))
        bags, gap_values, _ = filled_for_training(data.bags)
        model.set_params(**seeds).fit(_own_copies(bags), data.required_labels(), **known)
        return _Scored(model, gap_values, data.target.kind), seeds

    def as_dict(self, random_state: int) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "method": self.method,
            "settings": {"estimator": self.as_text()},
            "tune": None,
        }

    def as_text(self) -> str:
        return " ".join(repr(self.estimator).split())


@dataclass(frozen=True)
class _Scored:
    model: Any
    gap_values: np.ndarray
    kind: Kind

    def predict_all(self, bags: Bags) -> Prediction:
        bags = filled(bags, self.gap_values)
        if hasattr(self.model, "predict_all"):
            return self.model.predict_all(bags)
        predicted = np.asarray(self.model.predict(_own_copies(bags)))
        if self.kind == "numbers":
            return Prediction(predicted.astype(np.float64).reshape(len(bags)), kind=self.kind)
        labels = predicted.astype(np.int64)
        scorers = [name for name in ("decision_function", "predict_proba") if hasattr(self.model, name)]
        if self.kind == "label sets":
            by_label = getattr(self.model, scorers[0])(_own_copies(bags)) if scorers else labels
            return Prediction(_label_scores(by_label, self.model), chosen_labels=labels, kind=self.kind)
        scores = (
            np.asarray(getattr(self.model, scorers[0])(_own_copies(bags)), dtype=np.float64)
            if scorers
            else np.eye(len(self.model.classes_))[labels]
        )
        decision = prediction_from(scores.reshape(len(bags), -1)).decision
        many = decision.ndim == 2 and "predict_proba" in scorers
        chances = self.model.predict_proba(_own_copies(bags)) if many else None
        return Prediction(decision, chosen_labels=labels, probabilities=chances)


def _label_scores(scores: Any, model: Any) -> np.ndarray:
    """Bags × labels. Forests and neighbours give a table for each label, of the classes that they saw."""
    if isinstance(scores, list):
        scores = np.column_stack([table @ seen for table, seen in zip(scores, model.classes_, strict=True)])
    return np.asarray(scores, np.float64)


def _own_copies(bags: Bags) -> list[np.ndarray]:
    """A foreign transformer may work in place."""
    return bags.split(bags.instances.copy())


def _takes_groups(model: Any) -> bool:
    from sklearn.utils.metadata_routing import get_routing_for_object
    from sklearn.utils.validation import has_fit_parameter

    splitter = getattr(model, "cv", None)  # a search passes them on to it
    wanted = hasattr(splitter, "split") and get_routing_for_object(splitter).consumes("split", ["groups"])
    return bool(wanted) or has_fit_parameter(model, "groups")


def _takes_marks(model: Any) -> bool:
    """A pipeline does not, since its steps may drop or reorder instances."""
    from sklearn.utils.validation import has_fit_parameter

    if hasattr(model, "param_grid") or hasattr(model, "param_distributions"):
        return _takes_marks(model.estimator)  # a search gives each fit those of its own bags
    return getattr(model, "learns_from_marks", has_fit_parameter(model, "instance_labels"))


def as_entry(given: Any, target: Target | None = None) -> Entry:
    """The `Entry` for an entry, its text, or an estimator."""
    if isinstance(given, Entry):
        return given
    if isinstance(given, str):
        return Entry.parse(given, target)
    if isinstance(given, type) or not all(hasattr(given, name) for name in ("fit", "predict", "get_params")):
        raise MimnError(f"A method is a name, an Entry or a scikit-learn estimator; got {given!r}.")
    settings = given.get_params(deep=False)
    if settings.pop("positive_class", None) is not None:
        raise MimnError("In a comparison the data names the positive class. Give it to load instead.")
    if (method := method_of(type(given))) and set(settings) == set(method.parameters):
        if target is not None and method_for(target, method.name) is not method:
            raise MimnError(f"A {type(given).__name__} predicts classes, not numbers. Use make_regressor.")
        return Entry(method.name, {name: settings[name] for name in method.parameters})
    last = given.steps[-1][1] if hasattr(given, "steps") else given
    return EstimatorEntry(type(last).__name__, estimator=given)
