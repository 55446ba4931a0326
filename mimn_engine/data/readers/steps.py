"""The steps from a path to a data set, in their order."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from mimn_engine.data.appearance import Tissue
from mimn_engine.data.copies import copies_notice
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import FEATURE_ROLES
from mimn_engine.data.readers import archives
from mimn_engine.data.readers.bag_facts.columns import (
    add_facts_of_single_rows,
    add_feature_facts,
    give_roles,
    record_roles,
    without_other_roles,
)
from mimn_engine.data.readers.bag_facts.giveaways import leave_out_giveaways
from mimn_engine.data.readers.bag_facts.given_split import find_split, note_straddling_groups
from mimn_engine.data.readers.bag_facts.grouping import with_groups
from mimn_engine.data.readers.bag_facts.merging import merged
from mimn_engine.data.readers.bag_facts.targets import with_target
from mimn_engine.data.readers.formats import format_of
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.slide_formats import is_whole_slide
from mimn_engine.data.readers.values import checked_values
from mimn_engine.data.wild_values import wild_notice
from mimn_engine.errors import MimnError

# Each format's module and function. They are imported on use, as each brings a slow library of its own.
_READERS = {
    "arff": ("arff", "read_arff"),
    "delimited": ("delimited", "read_delimited"),
    "document": ("sentences", "read_document"),
    "folder": ("folders.reader", "read_folder"),
    "h5ad": ("single_cell.reader", "read_h5ad"),
    "hdf5": ("hdf5", "read_hdf5"),
    "matlab": ("matlab", "read_matlab"),
    "npy": ("numpy_files", "read_npy"),
    "npz": ("numpy_files", "read_npz"),
    "picture": ("pictures", "read_picture"),
    "svmlight": ("svmlight", "read_svmlight"),
    "whole slide": ("whole_slides.reader", "read_whole_slide"),
    "workbook": ("workbook", "read_workbook"),
}
_DEEPEST_PACKING = 2


def read_dataset(path: Path, reading: Reading) -> Dataset:
    """A reader gives unlabelled bags, and leaves all else that it knows of them as facts, the labels too.

    Each later step gives some facts a role, and only those without one are open to the next.
    """
    dataset = _bags_and_facts(path, reading)
    give_roles(dataset, reading)
    dataset = merged(dataset, reading)
    dataset = with_target(dataset, reading)
    add_facts_of_single_rows(dataset, reading)
    dataset = replace(dataset, split=find_split(reading))
    dataset = with_groups(dataset, reading)
    note_straddling_groups(dataset, reading)
    leave_out_giveaways(dataset, reading)
    dataset = without_other_roles(dataset, reading)
    dataset = _with_covariates(dataset, reading)
    record_roles(reading)
    dataset = checked_values(dataset, reading)
    dataset = _with_slide_files(dataset, reading)
    notices = [*reading.found.notices, copies_notice(dataset), wild_notice(dataset), reading.found.advice]
    return replace(dataset, notices=tuple(dict.fromkeys(filter(None, notices))))


def _bags_and_facts(path: Path, reading: Reading, depth: int = 0) -> Dataset:
    is_slide = not path.is_dir() and is_whole_slide(path, tiffs_too=reading.options.tiles is None)
    kind = "folder" if path.is_dir() else "whole slide" if is_slide else format_of(path)
    if kind not in _READERS:
        if depth == _DEEPEST_PACKING:
            raise MimnError("It is packed several times over. Unpack it first.")
        with TemporaryDirectory() as scratch:
            if kind != "zip":
                return _bags_and_facts(archives.unpack_stream(path, kind, Path(scratch)), reading, depth + 1)
            from mimn_engine.data.readers.folders.listing import data_in_zip

            return _bags_and_facts(*data_in_zip(archives.unpack_zip(path, Path(scratch)), reading), depth + 1)
    if kind == "delimited" and path.suffix.lower() == ".txt" and reading.options.separator is None:
        from mimn_engine.data.readers.sentences import is_document

        kind = "document" if is_document(path) else kind
    module, function = _READERS[kind]
    content = getattr(import_module(f"mimn_engine.data.readers.{module}"), function)(path, reading)
    if not isinstance(content, Dataset):
        from mimn_engine.data.readers.tables.assembly import dataset_from_table

        content = dataset_from_table(content, reading)
    add_feature_facts(content, reading)
    # A folder has joined its tables already, so that it need not read the bags that they leave unlabelled.
    if kind != "folder" and (reading.options.labels is not None or reading.options.has_table_of_groups):
        from mimn_engine.data.readers.second_tables.labels import join_tables

        join_tables(content.bag_ids, reading, [])
    return content


def _with_slide_files(dataset: Dataset, reading: Reading) -> Dataset:
    """Those of the folder that is named, or else those that lie among the features."""
    if isinstance(tissue := dataset.appearance, Tissue):
        if all(Path(file).exists() for file in tissue.files):
            return dataset
        reading.note("The slides are packed, so their tissue cannot be shown. Unpack them.")
        return replace(dataset, appearance=replace(tissue, files=()))
    if dataset.coordinates is not None:
        reading.preview.offer("slides")
    if (folder := reading.options.slides or reading.found.slide_folder) is None:
        return dataset
    from mimn_engine.data.readers.whole_slides.matching import with_tissue

    try:
        dataset, notices = with_tissue(dataset, folder)
    except MimnError as error:
        if reading.options.slides:
            raise
        notices = [f"The slide files among the features are not shown. {error}"]
    reading.found.notices += notices
    return dataset


def _with_covariates(dataset: Dataset, reading: Reading) -> Dataset:
    found = reading.found
    if not (names := [name for name in found.having(*FEATURE_ROLES) if name not in found.feature_columns]):
        return dataset
    from mimn_engine.data.readers.tables.features import with_covariates  # pandas is slow to import

    return with_covariates(dataset, names, reading)
