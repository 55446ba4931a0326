"""A comparison that was exported as JSON, opened with its results or set up to run again."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.provenance import READ_AS_BEFORE
from mimn_engine.data.source import Source
from mimn_engine.data.splits import Split, split_around
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.absent import AbsentData, AbsentEntry
from mimn_engine.evaluation.cells import Cell, Column
from mimn_engine.evaluation.comparison import Comparison
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.estimator_entry import EstimatorEntry
from mimn_engine.evaluation.folds import FoldResult, fold_values
from mimn_engine.evaluation.presets import find_preset
from mimn_engine.evaluation.presets.oracle import InstanceOracle
from mimn_engine.evaluation.protocols import Plan, Protocol
from mimn_engine.evaluation.recorded_marks import with_recorded_marks
from mimn_engine.evaluation.records import RECORD_FORMAT, RECORD_KIND
from mimn_engine.evaluation.search import Search
from mimn_engine.evaluation.separate_test import WithTestSet
from mimn_engine.evaluation.versions import versions
from mimn_engine.methods import all_methods

_ENTRY_KINDS = {entry.kind: entry for entry in (Entry, InstanceOracle)}

Reopened = tuple[Comparison, list[str]]  # with notices


def load_comparison(path: str | Path) -> Comparison:
    """A comparison that was exported as JSON, with its results.

    They open even if the data has gone, or the code of a method is not here.

    Returns
    -------
    The `Comparison`, as `compare` gave it.
    """
    return read_results(path)[0]


def read_results(path: str | Path) -> Reopened:
    return RecordedRun.read(path).with_results()


def read_setup(path: str | Path) -> Reopened:
    """The recorded comparison, not yet run, and notices of what may make its figures differ."""
    return RecordedRun.read(path).to_rerun()


@dataclass(frozen=True)
class RecordedRun:
    text: str | bytes
    path: Path  # of the file that holds it
    saved_in: str = ""  # the folder that the file was in, if known
    embedded: Mapping[str, Dataset] = field(default_factory=dict)  # by name, data that has no source

    @classmethod
    def read(cls, path: str | Path) -> "RecordedRun":
        try:
            return cls(Path(path).read_bytes(), Path(path))
        except OSError as error:
            raise MimnError(f"Could not read {path}: {error.strerror or error}.") from error

    def to_rerun(self) -> Reopened:
        with self._record() as record:
            comparison, notices = self._set_up(record)
            changed = [
                name for name, version in record["versions"].items() if versions().get(name) != version
            ]
        if obstacles := _obstacles(comparison):
            raise MimnError(obstacles[0])
        if changed:
            notices.append(
                f"The run was recorded with another version of {', '.join(changed)}, so figures may differ."
            )
        return comparison, notices

    def with_results(self) -> Reopened:
        with self._record() as record:
            comparison, notices = self._set_up(record)
            used = {str(name): str(version) for name, version in record["versions"].items()}
            for cell, results in zip(comparison.cells, record["results"], strict=True):
                cell.folds = [
                    fold and _fold(cell, split, fold, results["error"], used)
                    for fold, split in zip(results["folds"], cell.column.splits, strict=True)
                ]
        as_recorded = [f"{reason} Its results are as recorded." for reason in _obstacles(comparison)]
        return comparison, as_recorded + notices

    @contextmanager
    def _record(self) -> Iterator[dict[str, Any]]:
        """Errors inside the block are reported as damage."""
        try:
            record = json.loads(self.text)
            if record["kind"] != RECORD_KIND:
                raise ValueError("it is of another kind")
            if record.get("format", 1) > RECORD_FORMAT:
                raise MimnError(f"{self.path.name} was saved by a newer MIMN Explorer. Upgrade to open it.")
            yield record if "format" in record else _with_no_marks(record)
        except MimnError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise MimnError(
                f"{self.path.name} is damaged, or not a comparison that was exported as JSON."
            ) from error

    def _set_up(self, record: dict[str, Any]) -> Reopened:
        protocol, columns, notices = Protocol(**record["protocol"]), [], []
        entries = list(map(_entry, record["methods"]))
        for data in record["data"]:
            name, source = str(data["name"]), data["source"] and self._located(_source(data["source"]))
            try:
                dataset = self._dataset(name, source, data["sha256"])
            except MimnError as error:
                if "test_bags" not in record:
                    raise
                dataset = AbsentData.of(name, _bags(record, name), data["sha256"], data["marks"], str(error))
            else:
                dataset = with_recorded_marks(dataset, data["marks"])
            if READ_AS_BEFORE in dataset.notices:
                notices.append(f"{name}: {READ_AS_BEFORE}")
            is_absent = isinstance(dataset, AbsentData)
            column = None if is_absent else Column(dataset, name, protocol, source)
            if column is None or column.folds_checksum != data["folds_sha256"]:
                column = Column(dataset, name, protocol, source, _plan(record, name, protocol, dataset))
                if not is_absent:
                    notices.append(
                        f"{name} would now be split otherwise, as by its groups. The recorded folds are "
                        "kept, and may flatter: remove the data set and add it again for new ones."
                    )
            columns.append(column)
        return Comparison(columns, entries, record["preset"] and find_preset(record["preset"])), notices

    def _located(self, source: Source) -> Source:
        def beside(path: str) -> str:
            near = self.path.absolute().with_name(Path(path).name)
            return str(near) if near.exists() and not Path(path).exists() else path

        if self.saved_in:
            source = source.followed(self.saved_in, self.path.resolve().parent)
        return source.with_paths(beside)

    def _dataset(self, name: str, source: Source | None, checksum: str) -> Dataset:
        if name in self.embedded:
            return self.embedded[name]
        if source is None:
            raise MimnError(
                f"{name} came from no file or generator, so it cannot be opened again. Save it first."
            )
        if source.is_path and not Path(source.location).exists():
            raise MimnError(
                f"{source.location} is gone. Put it back, or put it in {self.path.absolute().parent}."
            )
        if dataset := source.open_saved(checksum):
            return dataset
        raise MimnError(
            f"{name} has changed since the run was recorded: its checksum differs. Restore the file."
        )


def _with_no_marks(record: dict[str, Any]) -> dict[str, Any]:
    """A record of the first format, in today's."""
    return record | {
        "data": [data | {"marks": []} for data in record["data"]],
        "methods": [row | {"learns_from_marks": False} for row in record["methods"]],
    }


def _obstacles(comparison: Comparison) -> list[str]:
    """Why some of its rows or columns cannot be run again."""
    parts = (*comparison.entries, *(column.dataset for column in comparison.columns))
    return [part.reason for part in parts if isinstance(part, AbsentEntry | AbsentData)]


def _entry(row: dict[str, Any]) -> Entry:
    name, method, settings = str(row["name"]), str(row["method"]), dict(row["settings"])
    search = row["tune"] and Search(**row["tune"])
    if row["kind"] == EstimatorEntry.kind:
        problem = "is an estimator made in Python, which a file cannot hold. To rerun it, run its script."
    elif method not in all_methods() and row["kind"] in _ENTRY_KINDS:
        problem = (
            f"needs the method {method!r}, which is not known here. To rerun it, call register_method "
            "first if it is your own; otherwise upgrade MIMN Explorer."
        )
    else:
        try:
            return _ENTRY_KINDS[row["kind"]](method, settings, tune=search, name=name)
        except MimnError as error:
            problem = f"was run with another version of the method {method!r}, so it cannot be rerun: {error}"
    recorded = {key: row[key] for key in ("kind", "method", "settings", "tune")}
    entry = AbsentEntry(
        method, settings, tune=search, name=name, recorded=recorded, reason=f"The row {name} {problem}",
        took_marks=bool(row["learns_from_marks"]),
    )  # fmt: skip
    entry.as_text()  # a damaged row must fail now, and not when a table is drawn
    return entry


def _source(fields: dict[str, Any]) -> Source:
    if "test" in fields:
        return WithTestSet(fields["location"], fields["options"], test=_source(fields["test"]))
    return Source(**fields)


def _bags(record: dict[str, Any], name: str) -> dict[str, Any]:
    if "bags" in record:
        return record["bags"][name]
    count = 1 + max((max(test) for test in record["test_bags"][name]), default=0)
    return {"ids": range(1, count + 1), "labels": None, "class_names": ("negative", "positive")}


def _plan(record: dict[str, Any], name: str, protocol: Protocol, dataset: Dataset) -> Plan:
    if "test_bags" not in record:
        raise MimnError(f"{name} no longer gives the recorded folds. Use the recorded versions and groups.")
    every = np.arange(len(dataset.bags))
    splits = [(np.delete(every, test), every[test]) for test in record["test_bags"][name]]
    if "plans" not in record:
        return protocol.plan_of(splits)
    return Plan([split_around(dataset, test) for _, test in splits], **record["plans"][name])


def _fold(
    cell: Cell, split: Split, fold: dict[str, Any], error: str | None, used: dict[str, str]
) -> FoldResult:
    if "fit_time" not in fold:
        return FoldResult(error=str(error))
    names = fold_values(cell.column.kind)
    values = {name: None if fold.get(name) is None else float(fold[name]) for name in names}
    result = FoldResult(dict(fold["settings"]), values, versions=used)
    if not fold.get("decision"):
        return result
    try:
        return result.with_predictions(cell.column.dataset, split, fold["decision"], fold["predicted"])
    except MimnError as cause:
        raise ValueError("its predictions do not fit its bags") from cause
