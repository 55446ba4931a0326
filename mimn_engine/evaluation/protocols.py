"""How the bags are divided into training and test parts."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.splits import (
    Split,
    given_splits,
    most_folds,
    random_holdout,
    stratified_folds,
    untested_bags,
    with_copies_grouped,
)
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError
from mimn_engine.parameters import Choice, Integer, Real, check_settings, documented, parameters_of

_FEWEST_FOR_R2 = 10  # bags or groups in a test part; R² on fewer is often far below 0 for a good model


@dataclass(frozen=True, eq=False)
class Plan:
    """What a protocol comes to on one data set."""

    splits: list[Split]
    names: list[str]
    description: str
    per_repeat: int
    pooled: bool = False  # the test parts are too small to score one by one


@documented
@dataclass(frozen=True)
class Protocol:
    """`Protocol("kfold", folds=10, repeats=5)`, or the thesis's `Protocol("holdout", repeats=5)`."""

    kind: Annotated[
        str,
        Choice(
            "Protocol",
            "Automatic follows the data's own test set or folds, and is otherwise stratified k-fold, which "
            "tests every bag once per repeat, in fewer folds if there are too few groups. "
            "Holdout tests one random share per repeat, and groups one "
            "patient at a time. The data's own test bags are never trained on.",
            {
                "auto": "Automatic",
                "kfold": "Cross-validation",
                "holdout": "Random splits",
                "groups": "Leave one group out",
            },
            short_titles={"kfold": "k-fold"},
        ),
    ] = "auto"
    folds: Annotated[
        int,
        Integer("Folds", "How many parts the bags are cut into.", 2, 1000, when={"kind": ("auto", "kfold")}),
    ] = 10
    repeats: Annotated[
        int,
        Integer(
            "Repeats", "How many times, each with another shuffle.", 1, 100,
            when={"kind": ("auto", "kfold", "holdout")},
        ),
    ] = 1  # fmt: skip
    test_share: Annotated[
        float,
        Real(
            "Test share", "The share of bags that each split tests.", 0, 1,
            open_low=True, open_high=True, when={"kind": ("holdout",)},
        ),
    ] = 0.25  # fmt: skip
    random_state: Annotated[
        int,
        Integer(
            "Seed", "Decides the folds, and seeds each method that has no seed of its own.", 0, 2**31 - 1
        ),
    ] = 0

    def __post_init__(self) -> None:
        check_settings(parameters_of(Protocol), asdict(self), "Protocol")
        for name, value in asdict(self).items():  # NumPy's numbers cannot be written as JSON
            object.__setattr__(self, name, value.item() if hasattr(value, "item") else value)

    def __str__(self) -> str:
        if self.kind == "groups":
            return "leave-one-group-out"
        if self.kind != "holdout":
            return f"{f'{self.repeats} × ' if self.repeats > 1 else ''}{self.folds}-fold cross-validation"
        shares = f"{100 * (1 - self.test_share):.3g}/{100 * self.test_share:.3g}"
        return f"{self.repeats} random {shares} split{'s' if self.repeats > 1 else ''}"

    def plan(self, dataset: Dataset) -> Plan:
        """All repeats' splits in order. Asking for more repeats leaves the earlier ones as they were."""
        labels = dataset.required_labels()
        if self.kind == "auto" and (given := given_splits(dataset)):
            own = f"own {len(given)} folds" if len(given) > 1 else f"own {next(iter(given))}"
            plan = Plan(list(given.values()), list(given), f"the data's {own}", len(given))
            remedy = 'Mend its split, or read it with given_split="none".'
        else:
            plan = self._drawn(dataset)
            remedy = "Use cross-validation with fewer folds, or more bags."
        for train, test in plan.splits:
            n_classes = len(dataset.class_names) if dataset.target.is_classes else 0
            if len(test) == 0 or len(train) == 0 or len(np.unique(labels[train])) < n_classes:
                raise MimnError(
                    f"{dataset.name or 'The data'} has too few bags or groups for {plan.description}: "
                    f"a split would test nothing, or train without a class. {remedy}"
                )
        if dataset.target.is_numbers and len(plan.splits) > 1:
            units = np.arange(len(labels)) if dataset.groups is None else dataset.groups
            if min(len(np.unique(units[test])) for _, test in plan.splits) < _FEWEST_FOR_R2:
                return replace(plan, pooled=True)
        return plan

    def plan_of(self, splits: list[Split], where: str = "") -> Plan:
        """The plan that names these splits of cross-validation or of holdout."""
        if self.kind == "holdout":
            return Plan(splits, [f"split {k + 1}" for k in range(len(splits))], f"{self}{where}", 1)
        names = [
            f"repeat {repeat + 1}, " * (self.repeats > 1) + f"fold {fold + 1}"
            for repeat, fold in np.ndindex(self.repeats, self.folds)
        ]
        return Plan(splits, names, f"{self}{where}", self.folds)

    def _drawn(self, whole: Dataset) -> Plan:
        used = untested_bags(whole)
        where = "" if len(used) == len(whole.bags) else " of the training part"
        dataset = whole.subset(used) if where else whole
        labels, groups = dataset.required_labels(), with_copies_grouped(dataset).groups
        available = most_folds(labels, groups)[0]
        if self.kind == "auto" and dataset.groups is not None and 2 <= available < self.folds:
            return replace(self, folds=available)._drawn(whole)
        self._check_size(dataset, labels, groups)
        if self.kind == "groups":
            group_of = used if groups is None else groups
            firsts = np.sort(np.unique(group_of, return_index=True)[1])
            splits = [(used[group_of != group], used[group_of == group]) for group in group_of[firsts]]
            unit, names = ("bag", dataset.bag_ids) if dataset.groups is None else ("group", dataset.groups)
            titles = [f"{unit} {names[first]}" for first in firsts]
            return Plan(splits, titles, f"leave-one-{unit}-out{where}", len(splits), pooled=True)
        splits = []
        for repeat in range(self.repeats):
            rng = np.random.default_rng([self.random_state, repeat])
            if self.kind == "holdout":
                splits.append(random_holdout(labels, groups, self.test_share, rng))
            else:
                splits += stratified_folds(labels, self.folds, groups, rng)
        return self.plan_of([(used[train], used[test]) for train, test in splits], where)

    def _check_size(self, dataset: Dataset, labels: np.ndarray, groups: np.ndarray | None) -> None:
        name, is_classes = dataset.name or "The data", dataset.target.is_classes
        available, rarest = most_folds(labels, groups)
        if is_classes and not (sizes := np.bincount(labels, minlength=len(dataset.class_names))).all():
            available, rarest = 0, int(sizes.argmin())
        needed = self.folds if self.kind in ("auto", "kfold") else 2
        if available < needed:
            units = counted(available, "bag" if groups is None else "group")
            of_class, of_each, of_that = (
                (f" of class {dataset.class_names[rarest]!r}", " of each class", " of that class")
                if is_classes
                else ("", "", "")
            )
            note = "" if groups is None else " A group is a patient's bags, or copies of one bag."
            remedy = f"Use {available} folds or fewer." if available >= 2 else f"Add bags{of_that}."
            raise MimnError(
                f"{name} has {units}{of_class}, too few for {self}, "
                f"which needs {needed}{of_each}.{note} {remedy}"
            )
