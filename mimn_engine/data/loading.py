"""The one way in for users' files: Python, the command line and the window all call `load`."""

import inspect
import os
import re
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ParamSpec, Protocol

import numpy as np

from mimn_engine.data.bags import as_bags
from mimn_engine.data.classes import arrange_classes, natural_order
from mimn_engine.data.copies import copies_notice
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import LOAD_OPTIONS, LoadOptions, checked_options
from mimn_engine.data.questions import quoted
from mimn_engine.data.readers import archives
from mimn_engine.data.readers.cells import file_name_text
from mimn_engine.data.readers.formats import format_of
from mimn_engine.data.readers.reading import Reading, errors_named
from mimn_engine.errors import MimnError

# Each format's module and function. They are imported on use, as each brings a slow library of its own.
_READERS = {
    "arff": ("arff", "read_arff"),
    "delimited": ("delimited", "read_delimited"),
    "folder": ("folders", "read_folder"),
    "hdf5": ("hdf5", "read_hdf5"),
    "matlab": ("matlab", "read_matlab"),
    "npy": ("numpy_files", "read_npy"),
    "npz": ("numpy_files", "read_npz"),
    "picture": ("pictures", "read_picture"),
    "svmlight": ("svmlight", "read_svmlight"),
    "workbook": ("workbook", "read_workbook"),
}
_DEEPEST_PACKING = 2
_NOT_DATA = (".names", ".md", ".info", ".pdf", ".xml", ".html")

P = ParamSpec("P")


class _Loader(Protocol[P]):
    def __call__(self, path: str | Path, *args: P.args, **options: P.kwargs) -> Dataset: ...


def _with_options(declared: Callable[P, LoadOptions]) -> Callable[[Callable[..., Dataset]], _Loader[P]]:
    """Show the declared options as a function's own, to type checkers and to `help`."""

    def decorate(function: Any) -> _Loader[P]:
        signature = inspect.signature(function)
        options = inspect.signature(declared).parameters.values()
        function.__signature__ = signature.replace(
            parameters=[signature.parameters["path"], *(o.replace(annotation=o.empty) for o in options)]
        )
        lines = [f"{option.name}\n    {option.help}" for option in LOAD_OPTIONS]
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "\nOptions\n-------", *lines])
        return function

    return decorate


@_with_options(LoadOptions)
def load(path: str | Path, **options: Any) -> Dataset:
    """Read a file or a folder of bags. The format is told by content.

    An option that is None is worked out from the file. A column is a name, or a position counted from 1.
    Where two readings are plausible, `NeedsChoice` names the option that decides.
    """
    return read(path, Reading(checked_options(options)))


def read(path: str | Path, reading: Reading) -> Dataset:
    """`load`, for callers who also want what `reading` gathers on the way."""
    if not isinstance(path, str | os.PathLike) or not str(path) or "\0" in str(path):
        raise MimnError(f"load needs the path of a file or folder; got {path!r:.60}.")
    path = Path(os.path.normpath(Path(path).expanduser().absolute()))
    # Damaged numbers may overflow on the way; the values are checked at the end.
    with errors_named(file_name_text(path.name)), np.errstate(all="ignore"):
        if not path.exists():
            raise MimnError(f"There is no such file or folder in {path.parent}. Check the path.")
        if not (path.is_dir() or path.is_file()):
            raise MimnError("It is a pipe or a device. Save the data to a file first.")
        dataset = _with_classes(_read_any(path, reading), reading)
        _check_values(dataset)
        if "roles" not in reading.applicable and (reading.options.roles or reading.options.bag_column):
            reading.notices.append(
                "This format has no columns, so the roles given for columns were not used."
            )
        notices = [*reading.notices, *filter(None, [copies_notice(dataset)])]
    name = path.name if path.is_dir() else Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name)).stem
    return replace(dataset, name=file_name_text(name), notices=tuple(dict.fromkeys(notices)))


def _read_any(path: Path, reading: Reading, depth: int = 0) -> Dataset:
    kind = "folder" if path.is_dir() else format_of(path)
    if kind not in _READERS:
        if depth == _DEEPEST_PACKING:
            raise MimnError("It is packed several times over. Unpack it first.")
        with TemporaryDirectory() as scratch:
            if kind == "zip":
                inside = _data_in(archives.unpack_zip(path, Path(scratch)), reading)
            else:
                inside = archives.unpack_stream(path, kind, Path(scratch))
            return _read_any(inside, reading, depth + 1)
    module, function = _READERS[kind]
    content = getattr(import_module(f"mimn_engine.data.readers.{module}"), function)(path, reading)
    if not isinstance(content, Dataset):
        from mimn_engine.data.readers.tables.assembly import dataset_from_table

        content = dataset_from_table(content, reading)
    if reading.options.labels is not None and kind != "folder":
        from mimn_engine.data.readers.label_table import LabelTable

        content = LabelTable(reading.options.labels, reading).applied_to(content)
    return content


def _data_in(folder: Path, reading: Reading) -> Path:
    """An unpacked zip holds one data set, several to choose from, or one file for each bag."""
    from mimn_engine.data.readers.folders import files_in, holds_bag_files

    files = {file.relative_to(folder).as_posix(): file for file in files_in(folder)}
    likely = [
        name
        for name, file in files.items()
        if file.suffix.lower() not in _NOT_DATA and file.stem.casefold() not in ("readme", "license", "index")
    ]
    if reading.options.sheet not in files and len(likely) == 1:
        return files[likely[0]]  # `sheet` may then name a sheet of the workbook inside
    if reading.options.sheet is None and holds_bag_files([files[name] for name in likely], reading):
        return folder
    chosen = files[reading.choose_sheet(list(files), likely, "file in the zip")]
    reading.options = replace(reading.options, sheet=None)
    return chosen


def _with_classes(dataset: Dataset, reading: Reading) -> Dataset:
    if dataset.labels is None:
        return dataset
    reading.classes = sorted((dataset.class_names[at] for at in np.unique(dataset.labels)), key=natural_order)
    positive = reading.options.positive_class
    if positive is None and reading.stated_positive is not None and len(dataset.class_names) <= 2:
        if dataset.class_names[1:] == (reading.stated_positive,):
            return dataset
        positive = reading.stated_positive
    labels, class_names = arrange_classes(dataset.labels, dataset.class_names, positive)
    return replace(dataset, labels=labels, class_names=class_names)


def _check_values(dataset: Dataset) -> None:
    """As every estimator will, but naming the place by the user's own bag id, and counting from 1."""
    try:
        as_bags(dataset.bags)
    except MimnError:
        bags = dataset.bags
        if not bags.instances.size or not bags.sizes.all():
            raise
        row, feature = divmod(int(np.abs(bags.instances).argmax()), bags.n_features)
        bag, value = bags.bag_of(row), bags.instances[row, feature]
        place = f"Bag {quoted(dataset.bag_ids[bag])}, row {row - bags.starts[bag] + 1}, column {feature + 1}"
        if np.isfinite(value):
            fault = f"{value:.3g}, too large to compute with. Rescale that feature"
        else:
            fault = (
                f"{'NaN' if np.isnan(value) else 'infinite'}. Fill in or remove missing and infinite values"
            )
        raise MimnError(f"{place} is {fault}.") from None
