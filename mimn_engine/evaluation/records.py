"""A comparison as JSON data, from which the same run can be set up again."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mimn_engine.data.source import Source
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.cells import Cell, Column
from mimn_engine.evaluation.comparison import Comparison
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.presets import find_preset
from mimn_engine.evaluation.presets.oracle import InstanceOracle
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.evaluation.search import Search
from mimn_engine.evaluation.versions import versions

_KIND = "MIMN Explorer comparison"
_ENTRY_KINDS = {kind.__name__: kind for kind in (Entry, InstanceOracle)}


def setup_of(comparison: Comparison) -> dict[str, Any]:
    seed = comparison.protocol.random_state
    return {
        "kind": _KIND,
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


def record_of(comparison: Comparison) -> dict[str, Any]:
    """The set-up, each split's test bags (counted from 0) and every fold's result."""
    test_bags = {column.name: [test.tolist() for _, test in column.splits] for column in comparison.columns}
    return setup_of(comparison) | {"test_bags": test_bags, "results": list(map(_results, comparison.cells))}


def _results(cell: Cell) -> dict[str, Any]:
    folds = [fold and fold.values | {"settings": fold.settings} for fold in cell.folds]
    return {"data": cell.column.name, "method": cell.name, "error": cell.error, "folds": folds}


def _portable(source: Source) -> dict[str, Any]:
    """With paths that hold from any working folder."""
    if source.is_generated:
        return asdict(source)
    labels = source.options.get("labels")
    tables = {"labels": str(Path(labels).absolute())} if isinstance(labels, str | os.PathLike) else {}
    return {"location": str(Path(source.location).absolute()), "options": source.options | tables}


def read_setup(path: str | Path) -> tuple[Comparison, list[str]]:
    """The recorded comparison, not yet run, and notices of what may make its figures differ."""
    try:
        record = json.loads(Path(path).read_bytes())
        if record["kind"] != _KIND:
            raise ValueError("it is of another kind")
        protocol = Protocol(**record["protocol"])
        entries = [
            _ENTRY_KINDS[entry["kind"]](
                entry["method"],
                entry["settings"],
                tune=entry["tune"] and Search(**entry["tune"]),
                name=str(entry["name"]),
            )
            for entry in record["methods"]
        ]
        columns = [_column(data, protocol, Path(path).parent) for data in record["data"]]
        changed = [name for name, version in record["versions"].items() if versions().get(name) != version]
        comparison = Comparison(columns, entries, record["preset"] and find_preset(record["preset"]))
    except MimnError:
        raise
    except OSError as error:
        raise MimnError(f"Could not read {path}: {error.strerror or error}.") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise MimnError(
            f"{Path(path).name} is damaged, or not a comparison that was exported as JSON."
        ) from error
    notice = f"The run was recorded with another version of {', '.join(changed)}, so figures may differ."
    return comparison, [notice] if changed else []


def _column(data: dict[str, Any], protocol: Protocol, folder: Path) -> Column:
    name = str(data["name"])
    if data["source"] is None:
        raise MimnError(
            f"{name} came from no file or generator, so it cannot be opened again. Save it first."
        )
    source = Source(**data["source"])
    if not (source.is_generated or Path(source.location).exists()):
        beside = folder / Path(source.location).name
        if not beside.exists():
            raise MimnError(f"{source.location} is gone. Put it back, or put it in {folder}.")
        source = Source(str(beside), source.options)
    column = Column(source.open(), name, protocol, source)
    if column.checksum != data["sha256"]:
        raise MimnError(
            f"{name} has changed since the run was recorded: its checksum differs. Restore the file."
        )
    if column.folds_checksum != data["folds_sha256"]:
        raise MimnError(f"{name} no longer gives the recorded folds. Use the recorded versions and groups.")
    return column
