"""A published table's figures, and what follows from them for a comparison's cells."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from mimn_engine.evaluation.cells import Cell, Column
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.statistics import Estimate


@dataclass(frozen=True, eq=False)
class Publication:
    name: str
    citation: str
    figures: Mapping[tuple[str, str], Estimate]  # by row and data set
    _: KW_ONLY
    measure: str = "accuracy"
    # By column of generated data, the settings with which the experiment gives the method the true rule.
    true_rules: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    quoted: Sequence[str] = ()  # published rows that are shown but not run
    shares_distances: bool = False
    swept: str | None = None  # the parameter that the rows step through
    curve_of: Mapping[str, str] = field(default_factory=dict)  # by row of a sweep, the title of its curve

    def cell(self, column: Column, entry: Entry, row: str) -> Cell:
        if (row, column.name) in self.figures:
            entry = replace(entry, settings={**entry.settings, **self.true_rules.get(column.name, {})})
        return Cell(column, entry, row, self.figures.get((row, column.name)))
