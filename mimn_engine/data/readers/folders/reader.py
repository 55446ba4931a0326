"""A folder with a file for each bag, and where their labels come from."""

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import HEAT_MAP, distinct
from mimn_engine.data.options import table_paths
from mimn_engine.data.questions import listed
from mimn_engine.data.readers.bag_facts.targets import labelled_bags
from mimn_engine.data.readers.cells import file_name_text
from mimn_engine.data.readers.folders.levels import one_version, read_levels, take_labels_from_folders
from mimn_engine.data.readers.folders.listing import (
    are_the_bags,
    bag_files,
    files_in,
    is_named_for_labels,
    of_kind,
)
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.second_tables.label_table import LabelTable
from mimn_engine.data.readers.second_tables.labels import join_tables, take_lone_number
from mimn_engine.data.readers.slide_formats import slides_among, without_parts_of_slides
from mimn_engine.errors import MimnError

# The readers of all kinds of file but those of a slide's features, imported on use.
_RAW_KINDS = {
    "pictures": "pictures:PictureFiles",
    "whole slides": "whole_slides.reader:WholeSlideFiles",
    "documents": "sentences:TextFiles",
    "cells": "single_cell.reader:CellFiles",
}
_LABEL_TABLES = (".csv", ".tsv", ".xlsx")
_CLAM_LOG = "process_list_autogen.csv"  # names the slides, but has no labels
_MOST_TABLES_TRIED = 64
_LARGEST_LABEL_TABLE = 50e6


def read_folder(folder: Path, reading: Reading) -> Dataset:
    given = {Path(path).expanduser().resolve() for path in table_paths(vars(reading.options)).values()}
    names = {path.name for path in given}
    files = [file for file in files_in(folder) if not (file.name in names and file.resolve() in given)]
    if maps := {file for file in files if file.name.endswith(f"{HEAT_MAP}.png")}:
        reading.note(f"Heat maps are not taken for bags: {listed(sorted(m.name for m in maps), 3)}.")
    kind, members = _kind_and_members(folder, [file for file in files if file not in maps], reading)
    reading.found.files += members + of_kind(files, "pickles")
    bags = _files_of_bags(kind, folder, members, files, reading)
    ids = _bag_ids(folder, bags.files)
    levels = read_levels(folder, bags.files, reading)
    tables = _tables_among(files, members, reading)
    is_labelled = (
        join_tables(ids, reading, tables + (bags.own_tables(ids) if kind == "cells" else []))
        or (kind not in _RAW_KINDS and bags.take_own_labels())
        or take_labels_from_folders(levels, kind in _RAW_KINDS, reading)
        or take_lone_number(reading)
    )
    if not is_labelled:
        reading.note("No table of labels or subfolders for classes were found, so the bags have no labels.")
    # Unlabelled slides are never loaded, unless they may be joined with labelled ones.
    may_be_joined = (
        reading.options.bag_column is not None or "bag" in reading.asked.recipe.get("columns", {}).values()
    )
    kept = np.arange(len(ids)) if may_be_joined else labelled_bags(ids, reading)
    return replace(bags.read(kept), bag_ids=[ids[index] for index in kept])


def _files_of_bags(kind: str, folder: Path, members: list[Path], files: list[Path], reading: Reading) -> Any:
    """The reader of this kind, with the `files` that are bags and a way to `read` some of them."""
    if kind not in _RAW_KINDS:
        from mimn_engine.data.readers.folders.slides import SlideFiles

        return SlideFiles(folder, members, of_kind(files, "pickles"), reading)
    reader = resolve_name(f"mimn_engine.data.readers.{_RAW_KINDS[kind]}")
    return reader(one_version(folder, dict.fromkeys(members), reading), reading)


def _bag_ids(folder: Path, files: list[Path]) -> list[str]:
    """The files' stems, or their paths where stems repeat."""
    stems = [file.stem for file in files]
    if len(set(stems)) < len(stems):
        stems = [file.relative_to(folder).with_suffix("").as_posix() for file in files]
    return distinct(map(file_name_text, stems))


def _kind_and_members(folder: Path, files: list[Path], reading: Reading) -> tuple[str, list[Path]]:
    """The kind of a folder's bags, and their files.

    To give `tiles` is to ask for pictures, if there are any.
    """
    files = without_parts_of_slides(files)
    if reading.options.tiles is not None and of_kind(files, "pictures"):
        return bag_files(files)
    if are_the_bags(slides := slides_among(files), files):
        return "whole slides", slides
    apart = set(slides)
    kind, members = bag_files([file for file in files if file not in apart])
    if slides and kind == "pictures":
        reading.note(f"Whole slides among the pictures are left out: {listed(s.name for s in slides)}.")
    elif slides:
        reading.found.slide_folder = folder
    return kind, members


def _tables_among(files: list[Path], members: list[Path], reading: Reading) -> list[LabelTable]:
    """The tables that may describe the bags. Predictions are never among them, whatever they are called."""
    stems = {file.stem for file in members}
    paths = [
        file
        for file in files
        if file.suffix.lower() in _LABEL_TABLES
        or (file.suffix.lower() == ".txt" and is_named_for_labels(file))
        if file.name != _CLAM_LOG and file.stem not in stems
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
        reading.note(f"Predictions are not taken for labels: {listed(predictions)}.")
    return [table for table in tables if not table.holds_predictions]
