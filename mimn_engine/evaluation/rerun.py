"""A comparison that was exported as JSON, set up again."""

import json
from pathlib import Path
from typing import Any

from mimn_engine.data.source import Source
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.cells import Column
from mimn_engine.evaluation.comparison import Comparison
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.estimator_entry import EstimatorEntry
from mimn_engine.evaluation.presets import find_preset
from mimn_engine.evaluation.presets.oracle import InstanceOracle
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.evaluation.records import RECORD_KIND
from mimn_engine.evaluation.search import Search
from mimn_engine.evaluation.versions import versions

_ENTRY_KINDS = {entry.kind: entry for entry in (Entry, InstanceOracle)}


def read_setup(path: str | Path) -> tuple[Comparison, list[str]]:
    """The recorded comparison, not yet run, and notices of what may make its figures differ."""
    try:
        record = json.loads(Path(path).read_bytes())
        if record["kind"] != RECORD_KIND:
            raise ValueError("it is of another kind")
        for entry in record["methods"]:
            if entry["kind"] == EstimatorEntry.kind:
                raise MimnError(
                    f"The row {entry['name']} is an estimator made in Python, which a file cannot hold. "
                    "Run its script again."
                )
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
    if source.is_path and not Path(source.location).exists():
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
