"""Which settings a tuning run tries, and how it judges them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.errors import MimnError
from mimn_engine.methods import find_method
from mimn_engine.numerics.measures import MEASURES, leading_measure_for
from mimn_engine.parameters import Choice, Integer, check_settings, documented, parameters_of
from mimn_engine.results import Kind

MAX_CANDIDATES = 10_000
USUAL_FOLDS = 5
_JUDGES = (
    "accuracy", "balanced_accuracy", "auc", "ranking_average_precision", "rmse", "mae", "r2", "spearman",
)  # fmt: skip

# Names, or each name with its values (None for the usual ones). None is every parameter that has a grid.
Wanted = Sequence[str] | Mapping[str, Sequence[Any] | None] | None


@documented
@dataclass(frozen=True)
class Search:
    """`Search()`, `Search(["C", "rho"])` or `Search({"C": [0.1, 1, 10]}, strategy="grid")`."""

    parameters: Wanted = None
    strategy: Annotated[
        str,
        Choice(
            "Search",
            "One at a time keeps each parameter's best value and goes on to the next, as the thesis does.",
            {"sequential": "One at a time", "grid": "Full grid"},
        ),
    ] = "sequential"
    values: Annotated[
        str,
        Choice(
            "Values",
            "Each parameter's usual values, or those of the thesis's Table 9 for the Markov network.",
            {"usual": "Usual", "thesis": "Thesis, Table 9"},
        ),
    ] = "usual"
    measure: Annotated[
        str,
        Choice(
            "Judge by",
            "Automatic is accuracy, or balanced accuracy where one class has twice the bags of another; for "
            "numbers RMSE, and for label sets ranking average precision.",
            {"auto": "Automatic"} | {name: MEASURES[name].title for name in _JUDGES},
        ),
    ] = "auto"
    folds: Annotated[
        int | None,
        Integer(
            "Folds", "The folds that judge each setting. Auto is the data's own validation part or folds, or "
            f"else {USUAL_FOLDS}.", 2, 1000, automatic=True,
        ),
    ] = None  # fmt: skip
    only_fold: Annotated[
        int | None,
        Integer(
            "Only fold", "Run just this fold, for a quick look. Auto runs them all.", 1, 1000, automatic=True
        ),
    ] = None

    def __post_init__(self) -> None:
        declared = parameters_of(Search)
        check_settings(declared, {name: getattr(self, name) for name in declared}, "Search")
        if self.folds is not None:
            self.chosen_folds(self.folds)

    def chosen_folds(self, count: int) -> slice:
        if self.only_fold is None:
            return slice(count)
        if self.only_fold > count:
            raise MimnError(f"There is no fold {self.only_fold} among {count}. Choose 1 to {count}.")
        return slice(self.only_fold - 1, self.only_fold)

    def measure_for(self, dataset: Dataset) -> str:
        kind, labels = dataset.target.kind, dataset.required_labels()
        if self.measure == "auto":
            return "rmse" if dataset.target.is_numbers else leading_measure_for(kind, labels)
        if self.measure not in (judges := judges_for(kind)):
            raise MimnError(f"{self.measure} is no measure of {kind}. Judge by one of: {', '.join(judges)}.")
        return self.measure

    def grid(self, method: str, settings: Mapping[str, Any]) -> dict[str, tuple[Any, ...]]:
        """The checked values of each parameter, in the order of tuning."""
        declared = find_method(method).parameters
        in_force = find_method(method).defaults | dict(settings)
        if self.values == "thesis" and not find_method(method).published_grid:
            raise MimnError(
                f"The thesis's values are for the Markov network, not {method}. Use the usual ones."
            )
        wanted = usual_names(method, settings, self.values) if self.parameters is None else self.parameters
        grid: dict[str, tuple[Any, ...]] = {}
        for name in [wanted] if isinstance(wanted, str) else wanted:
            given = wanted[name] if isinstance(wanted, Mapping) else None
            if name not in declared:
                raise MimnError(f"{method} has no setting {name!r}. Its settings are: {', '.join(declared)}.")
            # An earlier parameter of the search may be the one that brings this one into play.
            for other, allowed in declared[name].when.items():
                if not set(grid.get(other, [in_force[other]])) & set(allowed):
                    needed = " or ".join(map(str, allowed))
                    raise MimnError(
                        f"{name} has no effect unless {other} is {needed}, so it cannot be tuned."
                    )
            values = values_of(method, name, self.values) if given is None else np.array(given, object).flat
            grid[name] = tuple(dict.fromkeys(plain(value) for value in values))
            if not grid[name]:
                raise MimnError(f"There are no values to try for {name}. List some.")
            for value in grid[name]:
                declared[name].check(value)
        if not grid and self.parameters is None:
            raise MimnError(
                f"There is nothing to tune in {method} with these settings. Name a setting to try."
            )
        if (count := self.count(grid)) > MAX_CANDIDATES:
            raise MimnError(
                f"That search has {count:,} combinations; the limit is {MAX_CANDIDATES:,}. "
                "Try fewer values, or one parameter at a time."
            )
        return grid

    def count(self, grid: Mapping[str, Sequence[Any]]) -> int:
        """The most settings that the search can try."""
        sizes = [len(values) for values in grid.values()]
        return math.prod(sizes) if self.strategy == "grid" else max(1, sum(sizes))


def judges_for(kind: Kind) -> list[str]:
    """The measures that can judge a search on this kind of target."""
    return [name for name in _JUDGES if kind in MEASURES[name].kinds]


def values_of(method: str, name: str, values: str = "usual") -> tuple[Any, ...]:
    """What is tried for a parameter unless the user lists its values."""
    parameter = find_method(method).parameters[name]
    thesis = find_method(method).published_grid.get(name, ())
    choices = tuple(parameter.titles) if isinstance(parameter, Choice) else ()
    return (thesis if values == "thesis" else ()) or parameter.grid or thesis or choices


def tunable_names(method: str, settings: Mapping[str, Any]) -> list[str]:
    """The parameters that have values to try and apply here; the thesis's come first, in its order."""
    declared, in_force = find_method(method).parameters, find_method(method).defaults | dict(settings)
    names = [*find_method(method).published_grid, *(name for name in declared if declared[name].grid)]
    return [name for name in dict.fromkeys(names) if declared[name].applies(in_force)]


def usual_names(method: str, settings: Mapping[str, Any], values: str = "usual") -> list[str]:
    """What is tuned unless the user names the parameters."""
    declared, names = find_method(method).parameters, tunable_names(method, settings)
    published = find_method(method).published_grid
    return [name for name in names if (name in published if values == "thesis" else declared[name].grid)]


def parse_values(method: str, name: str, words: Sequence[str]) -> tuple[Any, ...]:
    """The values that some typed words stand for."""
    declared = find_method(method).parameters
    if name not in declared:
        raise MimnError(f"{method} has no setting {name!r}. Its settings are: {', '.join(declared)}.")
    return tuple(declared[name].parse(word.strip()) for word in words)


def plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def shown(value: Any) -> str:
    """A setting's value as a person would type it."""
    if isinstance(value, float):
        return f"{value:g}" if float(f"{value:g}") == value else repr(value)
    return "auto" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
