"""How the bags are divided into training and test parts."""

from dataclasses import asdict, dataclass
from typing import Annotated

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.splits import Split, holdout_split, most_folds, stratified_folds
from mimn_engine.errors import MimnError
from mimn_engine.parameters import Choice, Integer, Real, check_settings, documented, parameters_of


@documented
@dataclass(frozen=True)
class Protocol:
    """`Protocol("kfold", folds=10, repeats=5)`, or the thesis's `Protocol("holdout", repeats=5)`."""

    kind: Annotated[
        str,
        Choice(
            "Protocol",
            "Stratified k-fold tests every bag once per repeat; holdout tests one random share per repeat.",
            {"kfold": "Cross-validation", "holdout": "Random splits"},
        ),
    ] = "kfold"
    folds: Annotated[
        int, Integer("Folds", "How many parts the bags are cut into.", 2, 1000, when={"kind": ("kfold",)})
    ] = 10
    repeats: Annotated[int, Integer("Repeats", "How many times, each with another shuffle.", 1, 100)] = 1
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
        if self.kind == "kfold":
            return f"{f'{self.repeats} × ' if self.repeats > 1 else ''}{self.folds}-fold cross-validation"
        shares = f"{100 * (1 - self.test_share):.3g}/{100 * self.test_share:.3g}"
        return f"{self.repeats} random {shares} split{'s' if self.repeats > 1 else ''}"

    @property
    def splits_per_repeat(self) -> int:
        return self.folds if self.kind == "kfold" else 1

    @property
    def n_splits(self) -> int:
        return self.repeats * self.splits_per_repeat

    def name_of(self, split: int) -> str:
        repeat, fold = divmod(split, self.splits_per_repeat)
        if self.kind == "holdout":
            return f"split {repeat + 1}"
        return f"repeat {repeat + 1}, fold {fold + 1}" if self.repeats > 1 else f"fold {fold + 1}"

    def splits(self, dataset: Dataset) -> list[Split]:
        """All repeats' splits in order. Asking for more repeats leaves the earlier ones as they were."""
        labels = dataset.required_labels()
        self._check_size(dataset, labels)
        splits: list[Split] = []
        for repeat in range(self.repeats):
            rng = np.random.default_rng([self.random_state, repeat])
            if self.kind == "kfold":
                splits += stratified_folds(labels, self.folds, dataset.groups, rng)
            else:
                splits.append(holdout_split(dataset, self.test_share, rng))
        for train, test in splits:
            if len(test) == 0 or len(np.unique(labels[train])) < len(dataset.class_names):
                raise MimnError(
                    f"{dataset.name or 'The data'} has too few bags or groups for {self}: a split would test "
                    "nothing, or train without a class. Use cross-validation with fewer folds, or more bags."
                )
        return splits

    def _check_size(self, dataset: Dataset, labels: np.ndarray) -> None:
        name, sizes = dataset.name or "The data", np.bincount(labels, minlength=len(dataset.class_names))
        available, rarest = most_folds(labels, dataset.groups) if sizes.all() else (0, int(sizes.argmin()))
        needed = self.folds if self.kind == "kfold" else 2
        if available < needed:
            unit = ("bag" if dataset.groups is None else "group") + ("" if available == 1 else "s")
            note = "" if dataset.groups is None else " A group is a patient's bags, or copies of one bag."
            remedy = f"Use {available} folds or fewer." if available >= 2 else "Add bags of that class."
            raise MimnError(
                f"{name} has {available} {unit} of class {dataset.class_names[rarest]!r}, too few for "
                f"{self}, which needs {needed} of each class.{note} {remedy}"
            )
