"""The measures of a prediction, each as a record of how to read it and when it applies."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mimn_engine.data.summary import decimals_for
from mimn_engine.results import Kind

_UNBALANCED = 2  # the largest class over the smallest
_NOT_NUMBERS: tuple[Kind, ...] = ("classes", "label sets")
_ALL: tuple[Kind, ...] = (*_NOT_NUMBERS, "numbers")


@dataclass(frozen=True)
class Measure:
    title: str
    baseline: str = ""  # the trivial answer that it is held against, if it has one
    needs: Literal["bag labels", "instance labels", "nothing"] = "bag labels"
    unit: Literal["%", "s", "target", ""] = "%"  # "target" is that of the predicted number
    higher_is_better: bool = True
    kinds: tuple[Kind, ...] = _NOT_NUMBERS  # the targets that it applies to
    is_mean_over_bags: bool = False  # so that it means as much on one bag as on many

    @property
    def factor(self) -> int:
        """What turns a value into its unit."""
        return 100 if self.unit == "%" else 1

    @property
    def sign(self) -> int:
        """What turns a value into one that is better the higher it is."""
        return 1 if self.higher_is_better else -1

    @property
    def heading(self) -> str:
        """The title with the unit, for an axis: "Accuracy, %"."""
        return f"{self.title}, {self.unit}" if self.unit in ("%", "s") else self.title

    @property
    def unit_note(self) -> str:
        """What follows the title in a sentence: " in %"."""
        return {"%": " in %", "s": " in seconds"}.get(self.unit, "")

    def plain_text(self, value: float, beside: float | None = None) -> str:
        """A value as text, with shares from 0 to 1. A tiny error gets the digits of the one `beside` it."""
        if self.unit == "target" and beside:
            return f"{value:.{self._decimals(max(value, beside / 10))}f}"
        return f"{value:.3f}" if self.unit == "%" else self.text(value)

    def text(self, value: float, spread: float | None = None) -> str:
        """A value and its spread as text, in the measure's unit, which is not named."""
        numbers = [value] if spread is None else [value, spread]
        return " ± ".join(f"{self.factor * number:z.{self._decimals(value)}f}" for number in numbers)

    def _decimals(self, value: float) -> int:
        if self.unit == "target":
            return decimals_for(value)
        return 1 if self.unit == "%" or abs(value) >= 10 else 2 if self.unit == "s" and value >= 1 else 3


_MEAN = "training mean"

# Of a prediction. Each is an attribute of `Scores`. For label sets, most are means over the labels.
MEASURES = {
    "ranking_average_precision": Measure(
        "Ranking average precision", "label frequency", kinds=("label sets",), is_mean_over_bags=True
    ),
    "accuracy": Measure("Accuracy", "majority", is_mean_over_bags=True),
    "balanced_accuracy": Measure("Balanced accuracy", "chance"),
    "sensitivity": Measure("Sensitivity"),
    "specificity": Measure("Specificity"),
    "auc": Measure("AUC", "chance"),
    "average_precision": Measure("Average precision", "chance"),
    "r2": Measure("R²", _MEAN, unit="", kinds=("numbers",)),
    "rmse": Measure("RMSE", _MEAN, unit="target", higher_is_better=False, kinds=("numbers",)),
    "mae": Measure(
        "MAE", _MEAN, unit="target", higher_is_better=False, kinds=("numbers",), is_mean_over_bags=True
    ),
    "spearman": Measure("Spearman's ρ", _MEAN, unit="", kinds=("numbers",)),
    "instance_f1": Measure("Instance F1", "copying", "instance labels"),
    "top_instance": Measure("Top instance right", "chance", "instance labels", kinds=_ALL),
    "auc_within_bags": Measure("AUC within bags", "chance", "instance labels", kinds=_ALL),
    "instance_spearman": Measure("Instance ρ", "copying", "instance labels", "", kinds=("numbers",)),
}
FOLD_MEASURES = MEASURES | {"fit_time": Measure("Fit time", "", "nothing", "s", False, _ALL)}


def measures_for(kind: Kind, among: dict[str, Measure] = MEASURES) -> dict[str, Measure]:
    """The measures that apply to a kind of target."""
    return {name: measure for name, measure in among.items() if kind in measure.kinds}


def baseline_key(name: str) -> str:
    return f"{name}_baseline"


def leading_measure(sizes: np.ndarray) -> str:
    """Accuracy, unless the classes' sizes are so unequal that it would reward never naming the rare one."""
    sizes = sizes[sizes > 0]
    return "balanced_accuracy" if sizes.max() >= _UNBALANCED * sizes.min() else "accuracy"


def leading_measure_for(kind: Kind, labels: np.ndarray) -> str:
    """The measure that is shown first for such labels."""
    if kind == "classes":
        return leading_measure(np.bincount(labels))
    return "r2" if kind == "numbers" else "ranking_average_precision"


def bag_baselines(sizes: np.ndarray) -> dict[str, float]:
    """By measure, what a model that learns nothing gets on classes of these sizes."""
    shares = sizes[sizes > 0] / sizes.sum()
    positive_share = sizes[1] / sizes.sum() if len(sizes) == 2 else shares.mean()
    return {
        "accuracy": float(shares.max()),
        "balanced_accuracy": 1 / len(shares),
        "auc": 0.5,
        "average_precision": float(positive_share),
    }
