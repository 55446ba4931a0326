"""A comparison as JSON data, from which the same run can be set up again."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from mimn_engine.data.options import table_paths
from mimn_engine.data.source import Source
from mimn_engine.evaluation.cells import Cell
from mimn_engine.evaluation.results import Results
from mimn_engine.evaluation.versions import versions

RECORD_KIND = "MIMN Explorer comparison"


def setup_of(comparison: Results) -> dict[str, Any]:
    seed = comparison.protocol.random_state
    return {
        "kind": RECORD_KIND,
        "versions": versions(),
        "protocol": asdict(comparison.protocol),
        "preset": comparison.preset and comparison.preset.name,
        "methods": [
            {"name": name} | entry.as_dict(seed)
            for entry, name in zip(comparison.entries, comparison.row_names, strict=True)
        ],
        "data": [
            {
                "name": column.name,
                "source": column.source and _portable(column.source),
                "sha256": column.checksum,
                "folds_sha256": column.folds_checksum,
            }
            for column in comparison.columns
        ],
    }


def record_of(comparison: Results) -> dict[str, Any]:
    """The set-up, each split's test bags (counted from 0) and every fold's result."""
    test_bags = {column.name: [test.tolist() for _, test in column.splits] for column in comparison.columns}
    return setup_of(comparison) | {"test_bags": test_bags, "results": list(map(_results, comparison.cells))}


def _results(cell: Cell) -> dict[str, Any]:
    folds = [fold and fold.values | {"settings": fold.settings} for fold in cell.folds]
    return {"data": cell.column.name, "method": cell.name, "error": cell.error, "folds": folds}


def _portable(source: Source) -> dict[str, Any]:
    """With paths that hold from any working folder."""
    if not source.is_path:
        return asdict(source)
    tables = {name: str(Path(path).absolute()) for name, path in table_paths(source.options).items()}
    return {"location": str(Path(source.location).absolute()), "options": source.options | tables}
