"""What the user has chosen to compare, and what the tab hands to Explore. No Qt."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mimn_engine.data.benchmarks.catalogue import Benchmark
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.source import Opened, Source, open_data
from mimn_engine.data.target import Target
from mimn_engine.evaluation.absent import AbsentData
from mimn_engine.evaluation.cells import Cell, Column, columns_of
from mimn_engine.evaluation.comparison import Comparison
from mimn_engine.evaluation.entries import Entry, starting_methods
from mimn_engine.evaluation.presets import find_preset
from mimn_engine.evaluation.presets.preset import Preset
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.evaluation.results import common_target
from mimn_engine.evaluation.separate_test import WithTestSet
from mimn_engine.methods import methods_for


@dataclass(frozen=True, eq=False)
class Setup:
    data: tuple[tuple[str, Opened], ...] = ()  # each with the name of its column
    entries: tuple[Entry, ...] = ()
    protocol: Protocol = field(default_factory=Protocol)
    preset: Preset | None = None
    recorded: tuple[Column, ...] = ()  # of a reopened run, whose folds hold until the protocol is changed
    set_aside: tuple[Entry, ...] = ()  # classifiers while the data has numbers, or the other way round

    @classmethod
    def of(cls, comparison: Comparison) -> "Setup":
        data = tuple((column.name, (column.source, column.dataset)) for column in comparison.columns)
        return cls(
            data,
            tuple(comparison.entries),
            comparison.protocol,
            find_preset(comparison.preset.name) if comparison.preset else None,
            tuple(comparison.columns),
        )

    @classmethod
    def of_preset(cls, preset: Preset, files: Iterable[Opened]) -> "Setup":
        """With its generated data or, if it needs files, with those among `files` that it knows."""
        data = [(name, open_data(source)) for name, source in preset.generated.items()]
        known = {name: opened for each in files for name, opened in preset.recognise(*each).items()}
        data = data or [(name, known[name]) for name in preset.sets if name in known]
        return cls(tuple(data), tuple(preset.entries), preset.protocol, preset)

    def with_data(self, opened: Opened) -> "Setup":
        """Data that is there already is not added twice, but takes these marks."""
        source, dataset = opened
        dataset.required_labels()
        named = self.preset.recognise(source, dataset) if self.preset else {dataset.name or "Data": opened}
        present = {each.checksum() for name, (_, each) in self.data if name in named}
        data = [
            *((name, _with_marks_of(named.get(name, old), old)) for name, old in self.data),
            *(pair for pair in named.items() if not present or pair[1][1].checksum() not in present),
        ]
        if preset := self.preset:
            data.sort(key=lambda pair: preset.place_of(pair[0]))
        return replace(self, data=tuple(data))

    @property
    def target(self) -> Target:
        """The one that decides which methods can be added: that of its first data set."""
        return self.data[0][1][1].target if self.data else Target.classes()

    def with_suitable_entries(self) -> "Setup":
        """Methods that cannot learn its data wait for data that they can, and those that waited return."""
        target = common_target(dataset for _, (_, dataset) in self.data)
        every = (*self.entries, *self.set_aside)
        unsuited = tuple(each for each in every if each.catalogued and each.method not in methods_for(target))
        if not self.data or unsuited == self.set_aside:
            return self
        suited = [each for each in every if each not in unsuited] or map(Entry, starting_methods(target))
        return replace(self, entries=tuple(suited), set_aside=unsuited)

    def has_other_marks_on(self, dataset: Dataset) -> bool:
        """Whether it holds these very bags, but not with these marks."""
        return any(each.bags is dataset.bags and _marks_differ(each, dataset) for _, (_, each) in self.data)

    @property
    def missing_sets(self) -> list[str]:
        names = [name for name, _ in self.data]
        return [name for name in self.preset.sets if name not in names] if self.preset else []

    @property
    def downloads(self) -> list[Benchmark]:
        """The benchmarks that hold missing sets."""
        return self.preset.benchmarks([name for name, _ in self.data]) if self.preset else []

    def comparison(self) -> Comparison | None:
        if not (self.data and self.entries):
            return None
        recorded = {(each.name, each.dataset, each.protocol): each for each in self.recorded}
        columns = [
            recorded.get((each.name, each.dataset, each.protocol), each)
            for each in columns_of(self.data, self.protocol)
        ]
        return Comparison(columns, self.entries, self.preset)


def _marks_differ(first: Dataset, second: Dataset) -> bool:
    if first.marks is None or second.marks is None:
        return first.n_marks != second.n_marks
    return not np.array_equal(first.marks, second.marks)


def _with_marks_of(new: Opened, old: Opened) -> Opened:
    is_remarked = _marks_differ(new[1], old[1]) and new[1].checksum() == old[1].checksum()
    return new if is_remarked else old


@dataclass(frozen=True, eq=False)
class FoldCase:
    """One fold of one cell. The indices are of bags in `dataset`."""

    source: Source | None
    dataset: Dataset
    method: str
    settings: dict[str, Any]  # all of them, as fitted in this fold, with the seed and any tuned values
    train: np.ndarray
    test: np.ndarray
    misclassified: np.ndarray
    title: str

    @classmethod
    def of(cls, cell: Cell, split: int) -> "FoldCase | None":
        column, fold = cell.column, cell.folds[split]
        if fold is None or fold.error or not cell.entry.refittable or isinstance(column.dataset, AbsentData):
            return None
        return cls(
            None if isinstance(column.source, WithTestSet) else column.source,  # Explore opens one file
            column.dataset,
            cell.entry.method,
            dict(fold.settings),
            *column.splits[split],
            cell.misclassified(split),
            f"{cell.name} on {column.name}, {column.plan.names[split]}",
        )
