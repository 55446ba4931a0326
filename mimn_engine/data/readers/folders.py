"""A folder of slides or pictures: which files are bags, and where their labels come from."""

import os
import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.data.classes import leaning, natural_order
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import distinct
from mimn_engine.data.questions import NeedsChoice, listed, quoted, setting
from mimn_engine.data.readers.cells import file_name_text
from mimn_engine.data.readers.formats import AS_TORCH
from mimn_engine.data.readers.label_table import LabelTable
from mimn_engine.data.readers.reading import Reading
from mimn_engine.errors import MimnError
from mimn_engine.progress import report

# In order of preference: a slide folder often holds thumbnails and tables too.
_SUFFIXES = {
    "hdf5": (".h5", ".hdf5", ".hdf"),
    "numpy": (".npy", ".npz"),
    "pictures": (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    "tables": (".csv", ".tsv"),
}
_LABEL_TABLES = (".csv", ".tsv", ".xlsx")
_CLAM_LOG = "process_list_autogen.csv"  # names the slides, but has no labels
_SPLITS = frozenset("train training test testing val valid validation".split())
_MOST_FILES = 500_000
_MOST_TABLES_TRIED = 10
_LARGEST_LABEL_TABLE = 50e6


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


def bag_files(files: list[Path]) -> tuple[str, list[Path]]:
    """The kind of file that most likely holds the bags, and those files."""
    found = {
        kind: [file for file in files if file.suffix.lower() in ends] for kind, ends in _SUFFIXES.items()
    }
    most = max(map(len, found.values()))
    if not most:
        if any(file.suffix.lower() in (".pt", ".pth") for file in files):
            raise MimnError(f"Each slide is {AS_TORCH}")
        raise MimnError("It holds no slides (.h5, .npy, .npz or .csv) and no pictures. Open another folder.")
    if len(found["pictures"]) == 1 < most:
        del found["pictures"]  # a figure among tables
    enough = min(most / 4, _MOST_TABLES_TRIED)
    return next((kind, members) for kind, members in found.items() if len(members) >= enough)


def read_folder(folder: Path, reading: Reading) -> Dataset:
    files = files_in(folder)
    kind, members = bag_files(files)
    source = reading.options.labels
    if isinstance(source, str | Path):
        members = [file for file in members if file.resolve() != Path(source).expanduser().resolve()]
    elif kind == "tables":
        members = _alike(members)
    if kind == "pictures":
        from mimn_engine.data.readers.pictures import PictureFiles  # each needs libraries of its own

        bags: Any = PictureFiles(members, reading)
    else:
        from mimn_engine.data.readers.slides import SlideFiles

        bags = SlideFiles(members, reading)
    ids = _bag_ids(folder, bags.files)
    table = (
        LabelTable(source, reading)
        if source is not None
        else _table_among(set(files) - set(members), ids, reading)
    )
    kept, fields = table.join(ids) if table else _labels_by_folder(folder, bags.files, kind, reading)
    return replace(bags.read(kept), bag_ids=[ids[index] for index in kept], **fields)


def _alike(tables: list[Path]) -> list[Path]:
    """Slides have equally many columns, which sets the label table apart."""
    widths = {}
    for path in tables:
        report()
        with path.open("rb") as file:
            line = file.readline(1 << 20)
        widths[path] = max(line.count(mark) for mark in b",;\t")
    slides = [
        path for path in tables if not re.fullmatch(r"(\w+[-_ ])?labels", path.stem.casefold())
    ] or tables
    counts = Counter(widths[path] for path in slides)
    usual = max(counts, key=lambda width: (counts[width], width))
    names = [path.stem.encode(errors="replace") for path in slides]
    return [path for path in slides if widths[path] == usual or not _mentions(path, names)]


def _mentions(path: Path, names: list[bytes]) -> bool:
    with path.open("rb") as file:
        top = file.read(1 << 16)
    return any(name in top for name in names)


def _bag_ids(folder: Path, files: list[Path]) -> list[str]:
    """The files' stems, or their paths where stems repeat."""
    stems = [file.stem for file in files]
    if len(set(stems)) < len(stems):
        stems = [file.relative_to(folder).with_suffix("").as_posix() for file in files]
    return distinct(map(file_name_text, stems))


def _table_among(files: set[Path], ids: list[str], reading: Reading) -> LabelTable | None:
    """The one table in the folder that names the bags."""
    tables = [file for file in files if file.suffix.lower() in _LABEL_TABLES and file.name != _CLAM_LOG]
    tables.sort(key=lambda file: ("label" not in file.name.casefold(), len(file.parts), file))
    found: dict[Path, LabelTable] = {}
    for path in tables[:_MOST_TABLES_TRIED]:
        is_named = "label" in path.name.casefold()
        if path.stat().st_size > _LARGEST_LABEL_TABLE or (
            found and not is_named and "label" in next(iter(found)).name.casefold()
        ):
            continue
        try:
            table = LabelTable(path, reading)
        except MimnError:
            if is_named:
                raise
            continue
        if is_named or (table.matches(ids)[1] >= 0).any():
            found[path] = table
    if len(found) > 1:
        raise NeedsChoice(
            f"More than one table names the bags: {listed(quoted(path.name) for path in found)}.",
            f"Give the one with the labels as {setting('labels')}.",
            {f"Labels are in {quoted(path.name)}": {"labels": str(path)} for path in found},
        )
    for path, table in found.items():
        reading.notices.append(f"The labels come from {path.name}.")
        return table
    return None


def _labels_by_folder(
    folder: Path, files: list[Path], kind: str, reading: Reading
) -> tuple[np.ndarray, dict[str, Any]]:
    """Each subfolder is a class, apart from those that hold everything or only split it for testing."""
    paths = [
        [part for part in file.relative_to(folder).parts[:-1] if part.casefold() not in _SPLITS]
        for file in files
    ]
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*filter(None, paths), strict=False))))
    if shared and all(
        len(path) <= shared for path in paths
    ):  # one subfolder: a class only if it sounds like one
        shared -= kind == "pictures" and leaning(next(filter(None, paths))[shared - 1].casefold(), "") != 0
    classes = [file_name_text(path[shared]) if len(path) > shared else "" for path in paths]
    kept = np.flatnonzero(np.array(classes) != "")
    if not len(kept):
        reading.notices.append(
            "No table of labels or subfolders for classes were found, so the bags have no labels."
        )
        return np.arange(len(files)), {}
    if loose := [file.name for file, name in zip(files, classes, strict=True) if not name]:
        reading.notices.append(f"Left out, in no class's subfolder: {listed(map(quoted, loose))}.")
    names, labels = np.unique(np.array(classes)[kept], return_inverse=True)
    return kept, {"labels": labels, "class_names": tuple(names.tolist())}


def holds_bag_files(files: list[Path], reading: Reading) -> bool:
    """Whether these are slides or pictures, rather than several data sets. Tables need labels to say so."""
    suffixes = Counter(file.suffix.lower() for file in files)
    if any(suffixes[end] > 1 for kind in ("hdf5", "numpy", "pictures") for end in _SUFFIXES[kind]):
        return True
    has_labels = reading.options.labels is not None or any("label" in file.name.casefold() for file in files)
    return suffixes[".csv"] + suffixes[".tsv"] > (2 if has_labels else _MOST_TABLES_TRIED)
