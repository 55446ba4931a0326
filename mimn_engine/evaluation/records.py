"""A comparison as JSON data, from which it can be opened again, with its results or to be rerun."""

import json
from dataclasses import asdict
from typing import Any

from mimn_engine.evaluation.cells import Cell, Column
from mimn_engine.evaluation.folds import FoldResult
from mimn_engine.evaluation.results import Results

RECORD_KIND = "MIMN Explorer comparison"
RECORD_FORMAT = 2  # the first had no marks, and stated no format


def setup_of(comparison: Results) -> dict[str, Any]:
    seed = comparison.protocol.random_state
    return {
        "kind": RECORD_KIND,
        "format": RECORD_FORMAT,
        "versions": comparison.versions,
        "protocol": asdict(comparison.protocol),
        "preset": comparison.preset and comparison.preset.name,
        "methods": [
            {"name": name, "learns_from_marks": entry.learns_from_marks} | entry.as_dict(seed)
            for entry, name in zip(comparison.entries, comparison.row_names, strict=True)
        ],
        "data": [
            {
                "name": column.name,
                "source": column.source and asdict(column.source.absolute()),
                "sha256": column.checksum,
                "folds_sha256": column.folds_checksum,
                "marks": column.marks,
            }
            for column in comparison.columns
        ],
    }


def record_of(comparison: Results) -> dict[str, Any]:
    """The set-up, each split's test bags (counted from 0) and every fold's result."""
    columns = comparison.columns
    return setup_of(comparison) | {
        "test_bags": {column.name: [test.tolist() for _, test in column.splits] for column in columns},
        "plans": {column.name: _plan(column) for column in columns},
        "bags": {column.name: _bags(column) for column in columns},
        "results": list(map(_results, comparison.cells)),
    }


def as_json(record: dict[str, Any]) -> str:
    return json.dumps(record, default=str) + "\n"


def _plan(column: Column) -> dict[str, Any]:
    return {name: value for name, value in vars(column.plan).items() if name != "splits"}


def _bags(column: Column) -> dict[str, Any]:
    """Enough to read the results without the data."""
    dataset = column.dataset
    labels = None if dataset.labels is None else dataset.labels.tolist()
    target = {"target_kind": dataset.target.kind, "class_names": list(dataset.target.names)}
    return {"ids": list(dataset.bag_ids), "labels": labels} | target


def _results(cell: Cell) -> dict[str, Any]:
    folds = [fold and _fold(fold) for fold in cell.folds]
    return {
        "data": cell.column.name,
        "method": cell.name,
        "error": cell.error,
        "marks": cell.n_marks,
        "folds": folds,
    }


def _fold(fold: FoldResult) -> dict[str, Any]:
    predictions = {"decision": fold.decision.tolist(), "predicted": fold.labels.tolist()}
    return fold.values | {"settings": fold.settings} | predictions
