"""One measure of a comparison, laid out once for the window, the terminal and every export."""

import textwrap
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mimn_engine.data.names import one_line
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.cells import SPREADS, Cell
from mimn_engine.evaluation.ranks import FEWEST, Ranking
from mimn_engine.evaluation.results import Results
from mimn_engine.evaluation.statistics import SIGNIFICANCE, Curve, Estimate, PairedTest, merit
from mimn_engine.methods import find_method
from mimn_engine.numerics.measures import FOLD_MEASURES

MARKS = {1: "▲", -1: "▼", 0: ""}
MEAN, COUNTS, MEAN_RANK = "Mean", "▲/=/▼", "Mean rank"  # the headings after the data sets
_GAP, _TERMINAL_WIDTH = "   ", 120
_TRIVIAL_ANSWERS = {
    "majority": "Always naming the largest class",
    "chance": "Guessing",
    "copying": "Copying each bag's predicted label to its instances",
    "training mean": "Predicting the training bags' mean",
    "label frequency": "Ranking the labels by their frequency in training",
}


@dataclass(frozen=True)
class Field:
    """What one place in the table shows."""

    text: str = ""
    estimate: Estimate | None = None  # only once every fold is in
    test: PairedTest | None = None
    best: bool = False
    published: str = ""
    cell: Cell | None = None
    mean_text: str = ""  # how `text` starts where there is an estimate; the rest is its spread

    @property
    def mark(self) -> str:
        return MARKS[self.test.verdict] if self.test else ""

    def around(self, text: str) -> str:
        """The text, then the mark and the published figure."""
        return " ".join(filter(None, [text, self.mark, self.published and f"({self.published})"]))


class ResultTable:
    """Methods down, data sets across; then the mean, the significant differences and the mean rank."""

    def __init__(
        self,
        comparison: Results,
        measure: str | None = None,
        baseline: int | str | None = 0,
        spread: str = "folds",
    ) -> None:
        self.comparison, self.spread, preset = comparison, spread, comparison.preset
        measures = comparison.measures
        usual = preset.measure if preset and preset.measure in measures else comparison.leading_measure
        self.measure = measure or usual
        for name, value, allowed in (("measure", self.measure, measures), ("spread", spread, SPREADS)):
            if value not in allowed:
                raise MimnError(f"{name} must be one of {', '.join(allowed)}; got {value!r}.")
        self._record = FOLD_MEASURES[self.measure]
        self.baseline = None if baseline is None else comparison.row_of(baseline)
        self._preset = preset if preset and preset.measure == self.measure else None
        self.header = [column.name for column in comparison.columns]
        self.row_names = list(comparison.row_names)
        self.rows = [[self._field(cell, at) for at, cell in enumerate(row)] for row in comparison.rows]
        self._add_quoted_rows()
        if len(comparison.columns) > 1:
            self._add_summaries()
        self._mark_best()
        self.ranking = self._ranking()
        if not comparison.obstacle_to_ranks:
            self._add_ranks()

    def _number(self, estimate: Estimate) -> str:
        return self._record.text(estimate.mean, estimate.spread)

    def _field(self, cell: Cell, column: int) -> Field:
        published = cell.published.percent() if cell.published and self._preset else ""
        complete, estimate = cell.complete, cell.estimate(self.measure, self.spread)
        if cell.error or not complete:
            so_far = f"{self._mean_text(estimate)} " if estimate else ""
            text = "failed" if cell.error else f"{so_far}({cell.n_done}/{len(cell.folds)})"
            return Field(text, published=published, cell=cell)
        test = None
        if self.baseline is not None:
            test = cell.test_against(self.comparison.rows[self.baseline][column], self.measure)
        return Field(
            self._number(estimate) if estimate else "–",
            estimate,
            test,
            False,
            published,
            cell,
            self._mean_text(estimate),
        )

    def _mean_text(self, estimate: Estimate | None) -> str:
        return self._number(Estimate(estimate.mean)) if estimate else ""

    def _add_quoted_rows(self) -> None:
        """Rows of the published table that no method here repeats."""
        for name in self._preset.quoted if self._preset else ():
            figures = [self._published(name, column) for column in self.header]
            if any(figures):
                self.row_names.append(name)
                self.rows.append([Field(published=figure.percent() if figure else "") for figure in figures])

    def _published(self, row: str, column: str) -> Estimate | None:
        return self._preset.figures.get((row, column)) if self._preset else None

    def _add_summaries(self) -> None:
        tested = any(field.test for row in self.rows for field in row)
        has_mean = self._record.unit != "target"  # each data set's number has a unit of its own
        for index, (name, row) in enumerate(zip(self.row_names, self.rows, strict=True)):
            verdicts = [field.test.verdict for field in row if field.test]
            if has_mean:
                row.append(self._mean_field(name, row))
            if tested:
                counts = "/".join(str(verdicts.count(verdict)) for verdict in (1, 0, -1)) if verdicts else ""
                row.append(Field("baseline" if index == self.baseline else counts))
        self.header += [MEAN] * has_mean + [COUNTS] * tested

    def _mean_field(self, name: str, row: list[Field]) -> Field:
        ours = _mean([field.estimate for field in row])
        theirs = _mean([self._published(name, column.name) for column in self.comparison.columns])
        published = theirs.percent() if theirs else ""
        return Field(self._mean_text(ours), ours, published=published, mean_text=self._mean_text(ours))

    def _mark_best(self) -> None:
        for at in range(len(self.header)):
            merits = {
                index: merit(self._record, estimate)
                for index, row in enumerate(self.rows)
                if (estimate := row[at].estimate)
            }
            top = [index for index, each in merits.items() if each == max(merits.values())]
            for index in top if len(top) < len(merits) else ():
                self.rows[index][at] = replace(self.rows[index][at], best=True)

    def _ranking(self) -> Ranking | None:
        """Of the rows that have a figure on every data set on which any row has one."""
        if self.comparison.obstacle_to_ranks or not self.comparison.finished:
            return None
        fields = [row[: len(self.comparison.columns)] for row in self.rows[: len(self.comparison.rows)]]
        merits = np.array([[merit(self._record, field.estimate) for field in row] for row in fields])
        merits = merits[:, np.isfinite(merits).any(axis=0)]
        is_whole = np.isfinite(merits).all(axis=1)
        if min(merits[is_whole].shape) < FEWEST:
            return None
        return Ranking.of([self.row_names[row] for row in np.flatnonzero(is_whole)], merits[is_whole].T)

    @property
    def why_no_ranking(self) -> str:
        if not self.comparison.finished:
            return self.comparison.obstacle_to_ranks or "The ranks follow once every fold has run."
        return (
            self.comparison.obstacle_to_ranks
            or f"Ranks need {FEWEST} methods that all have this measure on {FEWEST} data sets."
        )

    def _add_ranks(self) -> None:
        ranks = dict(zip(self.ranking.names, self.ranking.mean_ranks, strict=True)) if self.ranking else {}
        self.header.append(MEAN_RANK)
        for name, row in zip(self.row_names, self.rows, strict=True):
            if (rank := ranks.get(name)) is None:
                row.append(Field())
            else:
                is_best = rank == min(ranks.values()) and rank < max(ranks.values())
                row.append(Field(f"{rank:.2f}", Estimate(rank), best=bool(is_best), mean_text=f"{rank:.2f}"))

    @cached_property
    def caption(self) -> str:
        comparison, fields = self.comparison, [field for row in self.rows for field in row]
        text = (
            f"{self._record.title}{self._record.unit_note} under {comparison.description}{self._averaging()}."
        )
        if self._record.unit == "target":
            text += " Lower is better."
        is_of_classes = self._record.needs != "nothing" and "classes" in self._record.kinds
        if is_of_classes and any(column.kind == "label sets" for column in comparison.columns):
            text += " For label sets it is the mean over the labels."
        if comparison.has_marks:
            text += f" {comparison.marks_note}"
        text += self._trivial_scores()
        if self.baseline is not None and any(field.test for field in fields):
            text += (
                f" ▲ and ▼: above and below {self.row_names[self.baseline]} "
                f"(corrected resampled t-test, p < {SIGNIFICANCE})."
            )
        if self.ranking:
            text += f" {self.ranking.verdict}"
        if self._preset and any(field.published for field in fields):
            text += f" In brackets: {self._preset.citation.rstrip('.')}."
        if self.measure == "fit_time" and self.comparison.preset and self.comparison.preset.shares_distances:
            text += " Rows with one dissimilarity share its matrices, so the first of them bears the cost."
        return text

    def _averaging(self) -> str:
        """How the folds became one figure, as the end of a sentence."""
        columns, is_holdout = self.comparison.columns, self.comparison.protocol.kind == "holdout"
        averaged = f"mean ± {'standard deviation over splits' if is_holdout else SPREADS[self.spread]}"
        pooled = [column.name for column in columns if column.plan.pooled]
        if not pooled or self._record.needs != "bag labels":
            return "" if all(len(column.splits) == 1 for column in columns) else f": {averaged}"
        where = "" if len(pooled) == len(columns) else f" on {', '.join(pooled)}, and elsewhere {averaged}"
        return f", of all held-out bags together{where}"

    def _trivial_scores(self) -> str:
        """A sentence on what a model that learns nothing gets. For copying, that is the first row's."""
        figures = {}
        for cell in self.comparison.cells:
            if cell.column.name not in figures and (value := cell.trivial_score(self.measure)) is not None:
                whose = f" (from {cell.name})" if self._record.baseline == "copying" else ""
                figures[cell.column.name] = self._record.text(value).replace("-", "−") + whose
        if not figures:
            return ""
        is_alike = len(set(figures.values())) == 1
        listed = (
            [*figures.values()][:1] if is_alike else [f"{text} on {name}" for name, text in figures.items()]
        )
        return f" {_TRIVIAL_ANSWERS[self._record.baseline]} gets {', '.join(listed)}."

    @property
    def failures(self) -> list[str]:
        reasons = (
            cell.column.error or f"{cell.name} on {cell.column.name}: {cell.error}"
            for cell in self.comparison.cells
            if cell.error
        )
        return list(dict.fromkeys(reasons))

    def curves(self, column: int) -> list[Curve]:
        """The curves of a preset that sweeps one parameter: one for each setting of the others."""
        preset = self.comparison.preset
        if preset is None or (name := preset.swept) is None:
            return []
        series: dict[str, list[Cell]] = {}
        for cell in (row[column] for row in self.comparison.rows if row[column].name in preset.curve_of):
            series.setdefault(preset.curve_of[cell.name], []).append(cell)
        return [
            Curve(
                find_method(cells[0].entry.method).parameters[name],
                [cell.entry.settings[name] for cell in cells],
                [cell.estimate(self.measure, self.spread) for cell in cells],
                title,
            )
            for title, cells in series.items()
        ]

    def __repr__(self) -> str:
        lines = [["", *map(one_line, self.header)]]
        for name, row in zip(self.row_names, self.rows, strict=True):
            lines.append([one_line(name), *(field.around(field.text) for field in row)])
        names, *columns = (
            [text.ljust(max(map(len, column))) for text in column] for column in zip(*lines, strict=True)
        )
        blocks = [names]  # a table that is wider than a terminal goes on below
        for column in columns:
            if blocks[-1] is not names and len(blocks[-1][0] + _GAP + column[0]) > _TERMINAL_WIDTH:
                blocks.append(names)
            blocks[-1] = [line + _GAP + text for line, text in zip(blocks[-1], column, strict=True)]
        body = [line.rstrip() for block in blocks for line in [*block, ""]]
        notes = [self.caption, *(f"Failed: {one_line(reason)}" for reason in self.failures)]
        return "\n".join([*body, *(textwrap.fill(note, 100) for note in notes)])


def _mean(estimates: list[Estimate | None]) -> Estimate | None:
    """None unless every data set has a figure, so that all rows' means cover the same sets."""
    known = [estimate.mean for estimate in estimates if estimate]
    return Estimate(sum(known) / len(known)) if len(known) == len(estimates) else None
