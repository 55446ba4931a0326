"""A folder of slides or pictures: which files are bags, and where their labels come from."""

import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.data.classes import natural_order
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import HEAT_MAP, distinct
from mimn_engine.data.options import table_paths
from mimn_engine.data.questions import listed
from mimn_engine.data.readers.cells import file_name_text
from mimn_engine.data.readers.column_names import hint_of
from mimn_engine.data.readers.folders.levels import labels_by_folder, one_version, read_levels
from mimn_engine.data.readers.formats import AS_TORCH
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.second_tables.label_table import LabelTable
from mimn_engine.data.readers.second_tables.labels import joined_labels
from mimn_engine.errors import MimnError
from mimn_engine.progress import report

# In order of preference: a slide folder often holds thumbnails and tables too.
_SUFFIXES = {
    "arrays": (".h5", ".hdf5", ".hdf", ".npy", ".npz"),
    "pickles": (".pt", ".pth"),
    "pictures": (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    "tables": (".csv", ".tsv"),
}
_LABEL_TABLES = (".csv", ".tsv", ".xlsx")
_CLAM_LOG = "process_list_autogen.csv"  # names the slides, but has no labels
_MOST_FILES = 500_000
_MANY_FILES = 10
_MOST_TABLES_TRIED = 64
_LARGEST_LABEL_TABLE = 50e6
_TOP_BYTES = 2048
_CELL_OR_STEM = re.compile(r"(?<![\w.-])[\w-]++(?!\.\d)")


def files_in(folder: Path) -> list[Path]:
    """All files below the folder in natural order, without hidden ones and Excel's lock files."""
    found: list[Path] = []
    visited: set[Path] = set(folder.resolve().parents)  # links may lead in circles
    for parent, folders, names in os.walk(folder, followlinks=True):
        report(None, "Listing the files")
        if (here := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(here)
        folders[:] = _visible(folders)
        found += filter(Path.is_file, (Path(parent, name) for name in _visible(names)))
        if len(found) > _MOST_FILES:
            raise MimnError(
                f"It holds more than {_MOST_FILES:,} files. Open the folder that has only the bags."
            )
    return found


def _visible(names: list[str]) -> list[str]:
    return sorted((name for name in names if not name.startswith((".", "~$"))), key=natural_order)


def _of_kind(files: list[Path], kind: str) -> list[Path]:
    return [file for file in files if file.suffix.lower() in _SUFFIXES[kind]]


def _bag_files(files: list[Path]) -> tuple[str, list[Path]]:
    """The kind of file that most likely holds the bags, and those files."""
    found = {kind: _of_kind(files, kind) for kind in _SUFFIXES}
    most = max(map(len, found.values()))
    if not most:
        raise MimnError("It holds no slides (.h5, .npy, .npz or .csv) and no pictures. Open another folder.")
    for kind in ("pictures", "pickles"):
        if len(found[kind]) == 1 < most:
            del found[kind]  # a figure or a model among the bags
    enough = min(most / 4, _MANY_FILES)
    kind = next(kind for kind, members in found.items() if len(members) >= enough)
    if kind != "pickles":
        return kind, found[kind]
    converted = {file.stem for file in found[kind]}
    if not found["arrays"] and not any(file.stem in converted for file in found["tables"]):
        raise MimnError(f"Each slide is {AS_TORCH}")
    kind = "arrays" if found["arrays"] else "tables"
    return kind, found[kind]


def read_folder(folder: Path, reading: Reading) -> Dataset:
    given = {Path(path).expanduser().resolve() for path in table_paths(vars(reading.options)).values()}
    names = {path.name for path in given}
    files = [file for file in files_in(folder) if not (file.name in names and file.resolve() in given)]
    if maps := {file for file in files if file.name.endswith(f"{HEAT_MAP}.png")}:
        reading.notices.append(
            f"Heat maps are not taken for bags: {listed(sorted(m.name for m in maps), 3)}."
        )
    kind, members = _bag_files([file for file in files if file not in maps])
    members = _without_second_tables(members) if kind == "tables" else members
    reading.members += members + _of_kind(files, "pickles")
    if kind == "pictures":
        from mimn_engine.data.readers.pictures import PictureFiles  # each needs libraries of its own

        bags: Any = PictureFiles(one_version(folder, dict.fromkeys(members), reading), reading)
    else:
        from mimn_engine.data.readers.folders.slides import SlideFiles

        bags = SlideFiles(folder, members, _of_kind(files, "pickles"), reading)
    ids = _bag_ids(folder, bags.files)
    levels = read_levels(folder, bags.files, reading)
    fields = (
        joined_labels(ids, reading, _tables_among(files, members, reading))
        or (kind != "pictures" and bags.own_labels())
        or labels_by_folder(levels, kind == "pictures", reading)
    )
    kept = np.arange(len(ids))
    lacking = fields.get("labels", kept) < 0
    is_needed = reading.options.unlabelled == "keep" or reading.options.bag_column is not None
    if 0 < lacking.sum() < len(ids) and not is_needed:  # so that they are never loaded
        kept = reading.leave_out(lacking, ids)
        fields["labels"] = fields["labels"][kept]
    return replace(bags.read(kept), bag_ids=[ids[index] for index in kept], **fields)


def _without_second_tables(tables: list[Path]) -> list[Path]:
    """Tables of labels or predictions name the slides, and seldom have as many columns."""
    widths, words = {}, {}
    for path in tables:
        report()
        with path.open("rb") as file:
            line = file.readline(1 << 20)
            top = (line[:_TOP_BYTES] + file.read(_TOP_BYTES)).decode(errors="ignore").replace("\0", "")
        widths[path] = max(line.count(mark) for mark in b",;\t")
        words[path] = set(_CELL_OR_STEM.findall(top))
    slides = [
        path
        for path in tables
        if not re.fullmatch(r"(\w+[-_ ])?labels", path.stem.casefold())
        and not any(hint_of(word).kind == "prediction" for word in words[path] if "pred" in word)
    ] or tables
    counts = Counter(widths[path] for path in slides)
    usual = max(counts, key=lambda width: (counts[width], width))
    stems = {word for path in slides for word in _CELL_OR_STEM.findall(path.stem)[:1]}
    stems |= {re.sub(r"[-_](feat(ure)?s|embeddings?)$", "", stem) for stem in stems}

    def names_slides(path: Path) -> bool:
        named = words[path] & stems - {path.stem}
        return (
            bool(named)
            if widths[path] != usual
            else sum(not name.lstrip("-").isdecimal() for name in named) > 1
        )

    return [path for path in slides if not names_slides(path)] or slides


def _bag_ids(folder: Path, files: list[Path]) -> list[str]:
    """The files' stems, or their paths where stems repeat."""
    stems = [file.stem for file in files]
    if len(set(stems)) < len(stems):
        stems = [file.relative_to(folder).with_suffix("").as_posix() for file in files]
    return distinct(map(file_name_text, stems))


def _tables_among(files: list[Path], members: list[Path], reading: Reading) -> list[LabelTable]:
    """Those that may describe the bags. Predictions are never among them, whatever they are called."""
    stems = {file.stem for file in members}
    paths = [
        file
        for file in files
        if file.suffix.lower() in _LABEL_TABLES and file.name != _CLAM_LOG and file.stem not in stems
    ]
    paths.sort(key=lambda file: ("label" not in file.name.casefold(), len(file.parts)))
    tables = []
    for path in paths[:_MOST_TABLES_TRIED]:
        try:
            if path.stat().st_size <= _LARGEST_LABEL_TABLE:
                tables.append(LabelTable(path, reading))
        except MimnError:
            if "label" in path.name.casefold() and reading.options.labels is None:
                raise
    if predictions := [table.name for table in tables if table.holds_predictions]:
        reading.notices.append(f"Predictions are not taken for labels: {listed(predictions)}.")
    return [table for table in tables if not table.holds_predictions]


def holds_bag_files(files: list[Path], reading: Reading) -> bool:
    """Whether these are slides or pictures, rather than several data sets. Tables need labels to say so."""
    suffixes = Counter(file.suffix.lower() for file in files)
    if any(suffixes[end] > 1 for kind in ("arrays", "pickles", "pictures") for end in _SUFFIXES[kind]):
        return True
    has_labels = reading.options.labels is not None or any("label" in file.name.casefold() for file in files)
    return suffixes[".csv"] + suffixes[".tsv"] > (2 if has_labels else _MANY_FILES)
