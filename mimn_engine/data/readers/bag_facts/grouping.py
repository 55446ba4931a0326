"""Which bags belong together: as the user or a precedent says, else by a column's name, else by evidence."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mimn_engine.data.copies import signatures
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import NAMES, NONE
from mimn_engine.data.questions import listed, quoted, setting
from mimn_engine.data.readers.bag_facts.id_evidence import Evidence, Sets, bag_means
from mimn_engine.data.readers.bag_facts.name_parts import is_beginning, name_parts
from mimn_engine.data.readers.bag_facts.targets import strata_of
from mimn_engine.data.readers.column_names import hint_of
from mimn_engine.data.readers.facts import Fact, could_be_classes
from mimn_engine.data.readers.reading import Reading
from mimn_engine.errors import MimnError
from mimn_engine.progress import report

_MEASUREMENT_DISCOUNT = 0.85  # a patient's weight divides the bags almost as the patient's id does


def with_groups(dataset: Dataset, reading: Reading) -> Dataset:
    """The data with its groups. Columns that turn out to be ids get a role, and so stop being features."""
    found, search = reading.found, _Search(dataset, reading)
    is_wanted = not (isinstance(reading.options.groups, str) and reading.options.groups == NONE)
    asked = search.as_asked() if is_wanted else None
    name = asked or (search.guess() if is_wanted else None)
    reading.preview.offer("groups", (_option_for(key) for key in [*search.sets, name] if key))
    for other in sorted(search.features.intersection(search.open)):
        if other != name and search.only_names(other, within=name):
            found.roles[other] = "ignore"
            found.unused_columns.append(other)
    if name is None:
        return dataset
    fact = search.facts[name]
    if name in found.facts and not search.is_covariate(name):
        found.roles.setdefault(name, "group")
    if not asked and name not in search.named:
        is_taken = name in search.features and name in found.roles
        reading.note(
            f"The bags fall into {len(fact.sets[1]):,} groups by {fact.title} "
            f"({listed(map(quoted, fact.sets[1]), 2)}), which are taken as patients or the like, and never "
            f"split.{' The column is no feature.' if is_taken else ''} To undo that, give "
            f"{setting('groups', NONE)}."
        )
    found.recipe["grouped_by"], reading.preview.taken["groups"] = name, _option_for(name)
    return replace(dataset, groups=fact.groups(dataset.bag_ids))


class _Search:
    """The facts that could give the groups, and the evidence for each."""

    def __init__(self, dataset: Dataset, reading: Reading) -> None:
        self.dataset, self.reading = dataset, reading
        self.earlier = reading.asked.recipe.get("grouped_by", "")
        self.facts = reading.found.facts | name_parts(dataset.bag_ids, self.earlier)
        self.features = set(reading.found.feature_columns)
        self.classes = strata_of(dataset)
        # In the order of their names, so that the order of the columns settles no tie.
        self.open = sorted(name for name in self.facts if name not in reading.found.roles)
        sets = {name: Sets(self.facts[name], np.arange(len(dataset.bags))) for name in self.open}
        self.named = [name for name in sets if _is_named(name) and len(sets[name].sizes)]
        possible = [
            name for name in sets if sets[name].could_be_groups and not self.facts[name].are_fractions
        ]
        self.sets = {name: sets[name] for name in sorted({*possible, *self.named})}
        self._evidence: dict[str, Evidence] = {}

    def as_asked(self) -> str | None:
        """The fact that the user names, or that gave the precedent's groups."""
        found, wanted = self.reading.found, self.reading.options.groups
        if isinstance(wanted, str) and wanted == NAMES:
            if parts := [name for name in self.sets if self.facts[name].place == "names"]:
                return max(parts, key=self._merit)
            raise MimnError(
                f"The bags' names share no stems. Give a column or a table as {setting('groups')}."
            )
        if isinstance(wanted, str) and (name := found.fact_named(wanted)):
            return name
        return next(iter(found.having("group")), self.earlier if self.earlier in self.facts else None)

    def guess(self) -> str | None:
        """A column named for patients, else the likeliest id; then whatever gathers its sets in turn."""
        possible = [name for name, sets in self.sets.items() if sets.could_be_groups]
        enough = [name for name in possible if self.sets[name].suffice_for(self.classes)]
        if self.named:
            name = min(self.named, key=lambda name: len(self.sets[name].sizes))
        elif ids := [name for name in enough if self._is_plainly_id(name) or self.evidence(name).is_id]:
            name = max(ids, key=self._merit)
        else:
            self._note_too_few([name for name in possible if name not in enough])
            return None
        while coarser := [other for other in enough if self._gathers(other, name)]:
            name = max(coarser, key=self._merit)
        return name

    def evidence(self, name: str) -> Evidence:
        if name not in self._evidence:
            report()
            self._evidence[name] = self._weigh(name, self._distinct_bags)
        return self._evidence[name]

    def is_covariate(self, name: str) -> bool:
        """Whether a feature that gives the groups may also describe them, and so should stay."""
        if name not in self.features or name not in self.sets:
            return False
        evidence, fact = self.evidence(name), self.facts[name]
        if not evidence.sets.are_small or hint_of(name).kind == "covariate":
            return True
        # Of two columns of numbers that divide the bags alike, either may be the measurement.
        has_twin = any(
            np.array_equal(self.facts[other].sets[0], fact.sets[0]) for other in self.sets if other != name
        )
        return fact.are_numbers and (evidence.has_trend or (has_twin and not self._are_ids(name)))

    def only_names(self, name: str, within: str | None) -> bool:
        """Whether a fact is an id that never recurs outside one group or bag, and so can teach nothing."""
        fact, n_bags = self.facts[name], len(self.classes)
        if could_be_classes(len(fact.sets[1]), n_bags) or not self._are_ids(name):
            return False
        return len(fact.sets[1]) == n_bags or (within is not None and _lies_within(fact, self.facts[within]))

    def _are_ids(self, name: str) -> bool:
        """Whether the values are words, or numbers that merely count."""
        fact = self.facts[name]
        if not fact.are_numbers:
            return True
        are_serial = np.ptp(np.array(fact.class_names or ["0"], float)) < 1.25 * len(fact.class_names)
        return bool(are_serial) and not fact.are_fractions and hint_of(name).kind != "covariate"

    def _weigh(self, name: str, among: np.ndarray) -> Evidence:
        return Evidence(Sets(self.facts[name], among), lambda: self._means, self.classes, len(self.sets))

    def _is_plainly_id(self, name: str) -> bool:
        """Keeping bags together cannot flatter a score, so where no feature is lost, a sign is enough."""
        fact, sets = self.facts[name], self.sets[name]
        if fact.place == "folder" or name.casefold() == "group":
            return True
        if name in self.features or not sets.are_small:
            return False
        is_worded = is_beginning(name) if fact.place == "names" else not fact.are_numbers
        return hint_of(name).kind in ("id", "unit") or (is_worded and sets.are_too_small_to_judge)

    def _merit(self, name: str) -> tuple[float, bool, bool]:
        evidence, fact = self.evidence(name), self.facts[name]
        z = max(evidence.features.z, 0) + max(evidence.labels.z, 0)
        discount = 1 if self._are_ids(name) else _MEASUREMENT_DISCOUNT
        return round(z * discount, 6), fact.place != "names", is_beginning(name)

    def _gathers(self, name: str, finer: str) -> bool:
        """Whether the sets of one fact are to those of a finer one what patients are to their cases."""
        fine = self.facts[finer]
        if len(self.sets[name].sizes) >= len(fine.sets[1]) or not _lies_within(fine, self.facts[name]):
            return False
        evidence = self._weigh(name, among=np.unique(fine.sets[0], return_index=True)[1])
        return evidence.labels_follow and evidence.features.marks_ids(len(self.sets))

    def _note_too_few(self, names: list[str]) -> None:
        finer_than_classes = (name for name in names if len(self.sets[name].sizes) > self.classes.max() + 1)
        if name := max((name for name in finer_than_classes if self.evidence(name).is_id), default=None):
            self.reading.note(
                f"Bags that agree in {self.facts[name].title} are alike, as a patient's are, but "
                f"{len(self.sets[name].sizes)} groups are too few to test on. To keep them together all the "
                f"same, give {setting('groups', _option_for(name))}."
            )

    @cached_property
    def _distinct_bags(self) -> np.ndarray:
        """Exact copies are alike in everything, and are kept together anyway."""
        return np.unique(signatures(self.dataset.bags), return_index=True)[1]

    @cached_property
    def _means(self) -> np.ndarray:
        columns = self.reading.found.feature_columns
        return bag_means(self.dataset.bags, [at for at, name in enumerate(columns) if name not in self.facts])


def _is_named(name: str) -> bool:
    """Whether a column is named for patients. A plain "group" may be the arm of a study."""
    return hint_of(name).kind == "group" and name.casefold() != "group"


def _option_for(name: str) -> str:
    return NAMES if name.startswith(f"{NAMES}:") else name


def _lies_within(fine: Fact, coarse: Fact) -> bool:
    """Whether bags that share a value of one fact also share the other's."""
    (inner, _), (outer, names) = fine.sets, coarse.sets
    known = (inner >= 0) & (outer >= 0)
    return len(np.unique(inner[known] * len(names) + outer[known])) == len(np.unique(inner[known]))
