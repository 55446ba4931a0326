"""A comparison as a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.errors import MimnError
from mimn_engine.evaluation.cells import Cell
from mimn_engine.evaluation.folds import fold_values
from mimn_engine.evaluation.latex import as_latex
from mimn_engine.evaluation.markup import as_markdown, versions_in_words
from mimn_engine.evaluation.records import as_json, record_of
from mimn_engine.evaluation.table import ResultTable
from mimn_engine.evaluation.tuning import in_words
from mimn_engine.numerics.measures import FOLD_MEASURES, baseline_key, measures_for
from mimn_engine.outputs import write_text
from mimn_engine.predictions import HELD_OUT, bag_table

SUFFIXES = (".csv", ".md", ".tex", ".json")
MARKS_HEADING = "training_marks"


def check_suffix(path: str | Path, allowed: tuple[str, ...] = SUFFIXES) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in allowed:
        raise MimnError(
            f"The name {Path(path).name} does not say its format. End it in {', '.join(allowed)}."
        )
    return suffix


def export(table: ResultTable, path: str | Path) -> None:
    """The format follows the suffix. CSV has a row for each fold; `export_summary` has one for each cell."""
    suffix = check_suffix(path)
    if suffix == ".csv":
        versions = versions_in_words(table.comparison)
        return write_rows(
            path, [row for cell in table.comparison.cells for row in _fold_rows(cell, versions)]
        )
    if suffix == ".json":
        text = as_json(record_of(table.comparison))
    else:
        text = as_markdown(table) if suffix == ".md" else as_latex(table)
    write_text(path, text)


def export_summary(table: ResultTable, path: str | Path) -> None:
    write_rows(path, summary_rows(table))


def export_predictions(table: ResultTable, path: str | Path) -> None:
    """A row for each method and each bag that a fold tested, from the model that did not see it."""
    rows = [row for cell in table.comparison.cells for row in _prediction_rows(cell)]
    if not rows:
        raise MimnError("There are no predictions to write. Run the comparison first.")
    write_rows(path, rows)


def _prediction_rows(cell: Cell) -> Iterator[dict[str, Any]]:
    dataset, plan = cell.column.dataset, cell.column.plan
    for index, test, prediction in cell.predictions():
        about = {"data": cell.column.name, "method": cell.name, "repeat": index // plan.per_repeat + 1}
        columns = bag_table(dataset, prediction, dataset.class_names, of_bags=test)
        for values in zip(*(column.tolist() for column in columns.values()), strict=True):
            yield (
                about
                | {"fold": plan.names[index]}
                | marks_column(cell, index)
                | dict(zip(columns, values, strict=True))
                | {"part": HELD_OUT}
            )


def marks_column(cell: Cell, split: int | None = None) -> dict[str, int]:
    """How many marks a cell or one of its folds learns from. Data without marks has no such column."""
    if not cell.column.marks:
        return {}
    return {MARKS_HEADING: cell.n_marks if split is None else cell.n_marks_in_fold(split)}


def write_rows(path: str | Path, rows: list[dict[str, Any]]) -> None:
    from mimn_engine.data.writing import write_csv  # pandas is slow to import

    names = dict.fromkeys(name for row in rows for name in row)
    write_csv(path, {name: np.array([row.get(name) for row in rows], object) for name in names})


def summary_rows(table: ResultTable) -> list[dict[str, Any]]:
    """Every measure of every cell. A cell that is not complete has no figures."""
    rows, comparison, versions = [], table.comparison, versions_in_words(table.comparison)
    for cell in comparison.cells:
        baseline = None if table.baseline is None else comparison[table.baseline, cell.column.name]
        row: dict[str, Any] = {"data": cell.column.name, "method": cell.name, "folds_done": cell.n_done}
        for measure in measures_for(cell.column.kind, FOLD_MEASURES):
            estimate = cell.estimate(measure, table.spread) if cell.complete else None
            test = cell.test_against(baseline, measure) if baseline else None
            row[measure] = estimate and estimate.mean
            row[f"{measure}_sd_over_{table.spread}"] = estimate and estimate.spread
            row[f"{measure}_p"] = test and test.p_value
            if FOLD_MEASURES[measure].baseline:
                row[baseline_key(measure)] = estimate and cell.trivial_score(measure)
        if comparison.preset:
            row[f"published_{comparison.preset.measure}"] = cell.published and cell.published.mean
        row |= {"baseline": baseline and baseline.name, "error": cell.error, "settings": cell.entry.as_text()}
        row |= marks_column(cell)
        rows.append(row | _provenance(cell, versions) | {"folds_sha256": cell.column.folds_checksum})
    return rows


def _fold_rows(cell: Cell, versions: str) -> Iterator[dict[str, Any]]:
    for index, result in enumerate(cell.folds or [None]):
        repeat, fold = divmod(index, cell.column.plan.per_repeat)
        yield {
            "data": cell.column.name,
            "method": cell.name,
            "repeat": repeat + 1,
            "fold": fold + 1,
            **{name: result and result.values.get(name) for name in fold_values(cell.column.kind)},
            "error": result.error if result else cell.column.error or "not run",
            "method_name": cell.entry.method,
            "settings": result and in_words(result.settings),
            **marks_column(cell, index),
            **_provenance(cell, versions),
            "test_bags_from_0": " ".join(map(str, cell.column.splits[index][1])) if cell.folds else None,
        }


def _provenance(cell: Cell, versions: str) -> dict[str, Any]:
    return {
        "protocol": cell.column.plan.description,
        "seed": cell.column.protocol.random_state,
        "data_sha256": cell.column.checksum,
        "versions": versions,
    }
