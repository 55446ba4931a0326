"""A row of a comparison: a method with its settings, tuned or not."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.splits import Split
from mimn_engine.data.target import Target
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.folds import fold_seconds
from mimn_engine.evaluation.search import USUAL_FOLDS, Search, parse_values, plain, shown
from mimn_engine.evaluation.tuning import Tuning, fit_method, in_words, seeded
from mimn_engine.methods import (
    Method,
    find_method,
    first_that_suits,
    method_for,
    methods_called,
    methods_for,
)
from mimn_engine.parameters import Choice, check_settings, parameters_of

# Quick, and one from each family: what is compared until the user chooses.
STARTING_METHODS = ("mimn", "miles", "set-kernel", "extra-trees")


def starting_methods(target: Target) -> list[str]:
    """`STARTING_METHODS` for this target, by their full names: its default, and those that can learn it."""
    others = (each.name for each in methods_for(target).values() if each.short_name in STARTING_METHODS)
    return list(dict.fromkeys([method_for(target).name, *others]) if target.is_numbers else STARTING_METHODS)


@dataclass(frozen=True)
class Entry:
    """`Entry("mimn", {"potential": "rmimn"}, tune=Search(["C", "rho"]))` is tuned in each training part."""

    method: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    tune: Search | None = None
    name: str = ""

    kind: ClassVar[str] = "Entry"  # its tag in exported runs
    # Whether the method and the settings of a fold are enough to fit its model again.
    refittable: ClassVar[bool] = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "settings", {name: plain(value) for name, value in self.settings.items()})
        object.__setattr__(self, "method", first_that_suits(methods_called(self.method), self._checked_name))

    def _checked_name(self, method: Method) -> str:
        check_settings(method.parameters, self.settings, self.method)
        if self.tune is not None:
            self.tune.grid(method.name, self.settings)
        return method.name

    def for_target(self, target: Target) -> "Entry":
        """For numbers, with the regressor of its method's name. A method that does not suit is an error."""
        if self.catalogued is None or (method := method_for(target, self.method)).name == self.method:
            return self
        return replace(self, method=method.name)

    @property
    def catalogued(self) -> Method | None:
        return find_method(self.method)

    @property
    def method_names(self) -> tuple[str, str]:
        """The full name of the entry's method, and its short one."""
        return self.method, self.catalogued.short_name if self.catalogued else self.method

    @property
    def resumable(self) -> bool:
        """Whether folds from an earlier run still hold. A user's own code may have changed unseen."""
        return self.catalogued is not None and self.catalogued.is_built_in

    @property
    def learns_from_marks(self) -> bool:
        """Otherwise it is trained without the marks that the data has."""
        return find_method(self.method).learns_from_marks

    @property
    def grid(self) -> dict[str, tuple[Any, ...]]:
        return {} if self.tune is None else self.tune.grid(self.method, self.settings)

    @property
    def title(self) -> str:
        """Its name, or else the method and what differs from its defaults."""
        if self.name:
            return self.name
        method, grid = find_method(self.method), self.grid
        declared, in_force = method.parameters, method.defaults | dict(self.settings)
        parts = [
            parameter.in_words(in_force[name])
            if isinstance(parameter, Choice) and not parameter.advanced
            else in_words(in_force, [name])
            for name, parameter in declared.items()
            if in_force[name] != parameter.default and parameter.applies(in_force) and name not in grid
        ]
        return ", ".join([method.title, *parts, *(["tuned"] if grid else [])])

    def train(self, data: Dataset, random_state: int) -> tuple[Any, dict[str, Any]]:
        """A `folds.Trainer`, once the seed is bound."""
        settings = find_method(self.method).defaults | seeded(self.settings, random_state)
        if self.tune is None:
            return fit_method(self.method, settings, data)
        try:
            tuning = Tuning(data, self.method, settings, self.tune, random_state)
        except MimnError as error:
            raise MimnError(f"Tuning inside the training part: {error}") from error
        return fit_method(self.method, tuning.run().best_settings, data)

    def seconds(self, bags: Bags, split: Split) -> float:
        """Roughly, for one fold with its tuning; see `Method.seconds`."""
        if (method := self.catalogued) is None:
            return 0.0
        seconds = fold_seconds(method, self.settings, bags, split)
        if self.tune is not None:
            count, train = self.tune.folds or USUAL_FOLDS, split[0]
            inner = np.delete(train, np.s_[::count]), train[::count]
            tried = len(range(count)[self.tune.chosen_folds(count)])
            seconds += tried * fold_seconds(method, self.settings, bags, inner, self.grid)
        return seconds

    def as_dict(self, random_state: int) -> dict[str, Any]:
        """Plain data with every default spelled out, so that it means the same in a later version."""
        settings = find_method(self.method).defaults | seeded(self.settings, random_state)
        search = None
        if self.tune is not None:
            search = {name: getattr(self.tune, name) for name in parameters_of(Search)}
            search["parameters"] = {name: list(values) for name, values in self.grid.items()}
        return {"kind": self.kind, "method": self.method, "settings": settings, "tune": search}

    def as_text(self) -> str:
        """The entry as the text that `parse` reads."""
        words = [f"{name}={shown(value)}" for name, value in self.settings.items() if name not in self.grid]
        words += [f"{name}={'/'.join(map(shown, values))}" for name, values in self.grid.items()]
        return f"{self.method}:{','.join(words)}" if words else self.method

    @classmethod
    def parse(cls, text: str, target: Target | None = None, **search: Any) -> "Entry":
        """Read `mimn`, `mimn:potential=rmimn,tune` or `mimn:C=0.1/1/10,rho=tune,name=Mine`.

        The `target` says whether a classifier or a regressor is meant, where both have that name.
        """
        name = text.partition(":")[0].strip()
        if target is not None:
            return cls._parse(method_for(target, name).name, text, search)
        return first_that_suits(methods_called(name), lambda method: cls._parse(method.name, text, search))

    @classmethod
    def _parse(cls, method: str, text: str, search: Mapping[str, Any]) -> "Entry":
        rest = text.partition(":")[2]
        settings: dict[str, Any] = {}
        wanted: dict[str, Any] = {}
        title, tune_all = "", False
        for word in filter(None, map(str.strip, rest.split(","))):
            name, equals, value = (part.strip() for part in word.partition("="))
            name = name.replace("-", "_")
            if word == "tune":
                tune_all = True
            elif not equals:
                raise MimnError(f"In {text!r}, {word!r} has no value. Write it as {word}=VALUE.")
            elif name == "name":
                title = value
            elif value == "tune":
                wanted[name] = None
            elif len(values := parse_values(method, name, value.split("/"))) > 1:
                wanted[name] = values
            else:
                settings[name] = values[0]
        _refuse_idle_settings(method, settings, wanted)
        if tune_all:
            usual = Search(**search).grid(method, settings)
            wanted = {name: None for name in usual if name not in settings} | wanted
        return cls(
            method, settings, tune=Search(wanted, **search) if wanted or tune_all else None, name=title
        )


def _refuse_idle_settings(method: str, settings: dict[str, Any], tuned: Mapping[str, Any]) -> None:
    found = find_method(method)
    for name in settings:
        for other, allowed in found.parameters[name].when.items():
            if other not in tuned and (found.defaults | settings)[other] not in allowed:
                raise MimnError(f"{name} has no effect unless {other} is {' or '.join(map(shown, allowed))}.")
