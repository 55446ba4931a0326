"""Bag labels from a second table, joined by the bags' names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import LoadOptions
from mimn_engine.data.questions import NeedsChoice, listed, quoted, setting
from mimn_engine.data.readers.delimited import read_delimited
from mimn_engine.data.readers.formats import format_of
from mimn_engine.data.readers.reading import Reading, errors_named
from mimn_engine.data.readers.tables import evidence
from mimn_engine.data.readers.tables.assembly import bag_groups, bag_labels
from mimn_engine.data.readers.tables.column_names import hint_of
from mimn_engine.data.readers.tables.label_search import LABEL_HINTS, one_label
from mimn_engine.data.readers.tables.table import Column, Piece, RawTable
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError

_SUFFIX = re.compile(r"(\.(ome|tiff?|svs|ndpi|mrxs|scn|vms|czi|bif|dcm|h5|hdf5|pt|np[yz]|csv|png|jpe?g))+$")


class LabelTable:
    """Read before the bags, so that a mistake in it shows at once and unlabelled slides are never loaded."""

    def __init__(self, source: Any, reading: Reading) -> None:
        self.reading = reading
        self.name = Path(source).name if isinstance(source, str | Path) else "the label table"
        with errors_named(self.name):
            self.table = _read(source, reading.options.encoding)

    def matches(self, bag_ids: list[str]) -> tuple[Column, np.ndarray]:
        """The column that names most of the bags, and for each bag its code there, or -1."""
        found = [(column, _codes(bag_ids, column.spellings)) for column in self.table.columns]

        def merit(pair: tuple[Column, np.ndarray]) -> tuple:
            kind, count = hint_of(pair[0].name).kind, int((pair[1] >= 0).sum())
            # Numbered bags also match a column that merely counts the rows.
            return (
                count > 0 and kind in ("bag", "unit"),
                count > 0 and kind not in LABEL_HINTS,
                count > 0 and (kind != "index" or not self.table.names),
                count,
            )

        return max(found, key=merit)

    def join(self, bag_ids: list[str]) -> tuple[np.ndarray, dict[str, Any]]:
        """The indices of the bags that have a label, and the data set's fields for those."""
        key, codes = self.matches(bag_ids)
        if (codes < 0).all():
            raise MimnError(
                f"No name in {self.name} matches a bag. The bags are {listed(map(quoted, bag_ids), 3)}; the "
                f"table starts with {listed(map(quoted, key.spellings), 3)}. Use the same names in both."
            )
        with errors_named(self.name):
            label = self._label_column(key)
            group = next((col for col in self._others(key) if _is_group(col) and col is not label), None)
            try:
                labels, names = bag_labels(label, key, may_lack=True)
                groups = None if group is None else bag_groups(group, key)
            except NeedsChoice as question:  # its advice is about roles, which only the bags' own table has
                raise NeedsChoice(question.problem) from None
        kept = np.flatnonzero((codes >= 0) & (labels[codes] >= 0))
        if not len(kept):
            raise MimnError(f"{self.name} names the bags but gives none a label. Fill in the labels.")
        if left_out := [bag_ids[index] for index in np.setdiff1d(np.arange(len(bag_ids)), kept)]:
            self._notice(f"Left out, with no label in {self.name}", left_out, "bag")
        if absent := [key.spellings[code] for code in np.setdiff1d(np.arange(key.n_values), codes)]:
            self._notice(f"In {self.name} but not among the bags", absent, "name")
        fields = {"labels": labels[codes[kept]], "class_names": tuple(names)}
        return kept, fields if groups is None else fields | {"groups": groups[codes[kept]]}

    def applied_to(self, dataset: Dataset) -> Dataset:
        names = dataset.bag_ids
        if dataset.groups is not None and self._lists_groups(names):
            names = dataset.groups.tolist()
        kept, fields = self.join(names)
        return replace(dataset if len(kept) == len(dataset.bags) else dataset.subset(kept), **fields)

    def _lists_groups(self, bag_ids: list[str]) -> bool:
        """Whether its rows are patients, whose numbers may by chance be those of bags too."""
        key, codes = self.matches(bag_ids)
        names_bags = (codes >= 0).any() and (
            key.name.casefold() == self.reading.bag_column.casefold()
            or not (_is_group(key) or hint_of(key.name).kind in (*LABEL_HINTS, "index"))
        )
        return not names_bags and any(map(_is_group, self.table.columns))

    def _notice(self, what: str, names: list[str], noun: str) -> None:
        self.reading.notices.append(
            f"{what}: {counted(len(names), noun)} ({listed(map(quoted, names), 20)})."
        )

    def _others(self, key: Column) -> list[Column]:
        return [column for column in self.table.columns if column is not key and not column.is_empty]

    def _label_column(self, key: Column) -> Column:
        others = self._others(key)
        self.reading.label_columns = [column.key for column in others]
        if (wanted := self.reading.options.label_column) is not None:
            return self.table.find(wanted)[0]
        for kind in (*LABEL_HINTS, "y"):
            if named := [column for column in others if hint_of(column.name).kind == kind]:
                return one_label(named)
        unnamed = [
            col for col in others if not self.table.names or hint_of(col.name).kind in ("", "numbered")
        ]
        candidates = [col for col in unnamed if 0 < evidence.class_count(col) < max(3, key.n_values)]
        if not (
            candidates := candidates or [col for col in others if len(others) == 1 and not _is_group(col)]
        ):
            raise NeedsChoice(
                "No column holds labels.", f"Add one, or name it with {setting('label_column')}."
            )
        return one_label(candidates)


def _is_group(column: Column) -> bool:
    hint = hint_of(column.name)
    return hint.kind == "group" and (hint.is_sure or column.name.casefold() != "group" or column.n_values > 2)


def _read(source: Any, encoding: str | None) -> RawTable:
    if isinstance(source, Mapping | pd.Series):
        source = pd.Series(source).rename("label").rename_axis("bag").reset_index()
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    if not isinstance(source, str | Path):
        raise MimnError("labels must be a table's path, a DataFrame, or a dict from bag ids to labels.")
    path, reading = Path(source).expanduser(), Reading(LoadOptions(encoding=encoding))
    if (kind := format_of(path)) == "workbook":
        from mimn_engine.data.readers.workbook import read_workbook  # openpyxl is slow to import

        return read_workbook(path, reading, keep_spelling=True)
    if kind != "delimited":
        raise MimnError("A table of labels must be a .csv or .xlsx file. Save it as one.")
    return read_delimited(path, reading, keep_spelling=True)


def _from_frame(frame: pd.DataFrame) -> RawTable:
    if not isinstance(frame.index, pd.RangeIndex) or frame.shape[1] == 1:
        frame = frame.reset_index(allow_duplicates=True)
    if frame.empty:
        raise MimnError("It has no rows.")
    cells = frame.astype(object).where(frame.notna(), "").map(_cell_text).to_numpy(object)
    words = {at: pd.factorize(column) for at, column in enumerate(cells.T)}
    piece = Piece(np.empty((len(frame), 0)), np.arange(1, len(frame) + 1), words)
    return RawTable([piece], [str(name) for name in frame.columns])


def _cell_text(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _codes(bag_ids: list[str], names: list[str]) -> np.ndarray:
    """Match exactly; then, where that is unambiguous, whatever the folder, suffix, case or leading zeros."""
    exact = {name: code for code, name in enumerate(names)}
    codes = np.array([exact.get(name, -1) for name in bag_ids])
    for simplified in (_file_stem, _bare_name):
        if not len(unmatched := np.flatnonzero(codes < 0)):
            break
        free = np.setdiff1d(np.arange(len(names)), codes)
        theirs = _unambiguous({code: simplified(names[code]) for code in free.tolist()})
        for name, index in _unambiguous({at: simplified(bag_ids[at]) for at in unmatched.tolist()}).items():
            codes[index] = theirs.get(name, -1)
    return codes


def _unambiguous(names: dict[int, str]) -> dict[str, int]:
    counts = Counter(names.values())
    return {name: index for index, name in names.items() if counts[name] == 1}


def _file_stem(name: str) -> str:
    return _SUFFIX.sub("", unicodedata.normalize("NFC", name).casefold().replace("\\", "/"))


def _bare_name(name: str) -> str:
    stem = re.sub(r"[-_.](feat(ure)?s|embeddings?)$", "", _file_stem(name).rpartition("/")[2])
    return stem.lstrip("0") if stem.isdecimal() else stem or name
