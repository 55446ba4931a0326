"""Which of the files in a folder or a zip hold the bags."""

import os
import re
from collections import Counter
from pathlib import Path

from mimn_engine.data.classes import natural_order
from mimn_engine.data.readers.column_names import hint_of
from mimn_engine.data.readers.formats import AS_TORCH, unread_kind
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.slide_formats import slides_among
from mimn_engine.errors import MimnError
from mimn_engine.progress import report

# In order of preference: a slide folder often holds thumbnails and tables too.
SUFFIXES = {
    "cells": (".h5ad",),
    "arrays": (".h5", ".hdf5", ".hdf", ".npy", ".npz"),
    "pickles": (".pt", ".pth"),
    "pictures": (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    "tables": (".csv", ".tsv"),
    "texts": (".txt", ".dat"),
}
_DOCUMENTS = (".names", ".md", ".info", ".pdf", ".xml", ".html")
_MOST_FILES = 500_000
_MANY_FILES = 10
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


def of_kind(files: list[Path], kind: str) -> list[Path]:
    return [file for file in files if file.suffix.lower() in SUFFIXES[kind]]


def bag_files(files: list[Path]) -> tuple[str, list[Path]]:
    """The kind of file that most likely holds the bags, and those files."""
    found = {kind: of_kind(_without_documents(files), kind) for kind in SUFFIXES}
    most = max(map(len, found.values()))
    for kind in ("pictures", "pickles"):
        if len(found[kind]) == 1 < most:
            del found[kind]  # a figure or a model among the bags
    if len(found["tables"]) < len(found["texts"]):
        found["tables"] = []  # they describe the text files
    kind = next(kind for kind, members in found.items() if len(members) >= min(most / 4, _MANY_FILES))
    if kind == "pickles":
        converted = {file.stem for file in found[kind]}
        if not found["arrays"] and not any(file.stem in converted for file in found["tables"]) and most:
            raise MimnError(f"Each slide is {AS_TORCH}")
        kind = "arrays" if found["arrays"] else "tables"
    # A few tables or pictures among more files of a kind that is not read only describe those.
    unread, members = _unread_files(files), found[kind]
    are_beside = kind != "arrays" and {file.stem for file in members}.isdisjoint(file.stem for file in unread)
    if len(unread) > max(1, len(members)) and (are_beside or not members):
        raise MimnError(unread_kind(f"Its {len(unread):,} files are {unread[0].suffix.lower()}"))
    if not members:
        raise MimnError(
            "It holds no slides (.h5, .npy, .npz or .csv), pictures, texts or cells. Open another folder."
        )
    if kind == "texts" and _are_documents(members):
        return "documents", [file for file in members if not is_named_for_labels(file)]
    return kind, _without_second_tables(members) if kind in ("tables", "texts") else members


def is_named_for_labels(file: Path) -> bool:
    return re.fullmatch(r"(\w+[-_ ])?labels", file.stem.casefold()) is not None


def _are_documents(files: list[Path]) -> bool:
    from mimn_engine.data.readers.sentences import is_document

    sample = files[:: 1 + len(files) // _MANY_FILES]
    return 2 * sum(map(is_document, sample)) > len(sample)


def are_the_bags(slides: list[Path], files: list[Path]) -> bool:
    """Whether slide files are, and not features that were extracted from them, or pictures beside a few."""
    stems, others = {slide.stem for slide in slides}, list(set(files) - set(slides))
    features = of_kind(others, "arrays") + of_kind(others, "pickles")
    features += [table for table in of_kind(others, "tables") if table.stem in stems]
    pictures = [picture for picture in of_kind(others, "pictures") if picture.stem not in stems]
    has_features = len(features) >= min(len(slides) / 4, _MANY_FILES)
    return not has_features and len(slides) >= min(len(pictures) / 4, _MANY_FILES)


def _without_documents(files: list[Path]) -> list[Path]:
    return [
        file
        for file in files
        if file.suffix.lower() not in _DOCUMENTS
        and file.stem.casefold() not in ("readme", "license", "index")
    ]


def _unread_files(files: list[Path]) -> list[Path]:
    """Those of the commonest suffix that never holds a folder's bags."""
    known = {"", *(suffix for suffixes in SUFFIXES.values() for suffix in suffixes)}
    counts = Counter(file.suffix.lower() for file in _without_documents(files))
    suffix = max(sorted(counts.keys() - known), key=counts.__getitem__, default=None)
    return [file for file in files if file.suffix.lower() == suffix]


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
        if not is_named_for_labels(path)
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


def data_in_zip(folder: Path, reading: Reading) -> tuple[Path, Reading]:
    """An unpacked zip holds one data set, several to choose from, or one file for each bag."""
    files = {file.relative_to(folder).as_posix(): file for file in files_in(folder)}
    likely = _without_documents(list(files.values()))
    if reading.options.sheet not in files and len(likely) == 1:
        return likely[0], reading  # `sheet` may then name a sheet of the workbook inside
    has_labels = reading.options.labels is not None or any("label" in file.name.casefold() for file in likely)
    counts = Counter(file.suffix.lower() for file in likely)
    # Tables may as well be several data sets, unless they are many or come with labels.
    are_bags = max(counts.values(), default=0) > (2 if has_labels else _MANY_FILES) or any(
        counts[suffix] > 1 for kind in ("cells", "arrays", "pickles", "pictures") for suffix in SUFFIXES[kind]
    )
    if reading.options.sheet is None and (are_bags or slides_among(likely)):
        return folder, reading
    names = [file.relative_to(folder).as_posix() for file in likely]
    return files[reading.choose_sheet(list(files), names, "file in the zip")], reading.with_options(
        sheet=None
    )
