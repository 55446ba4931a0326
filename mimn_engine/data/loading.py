"""The one way in for users' files: Python, the command line and the window all call `load`."""

import inspect
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ParamSpec, Protocol

import numpy as np

from mimn_engine.data.copies import copies_notice
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.options import LOAD_OPTIONS, LoadOptions, checked_options, table_paths
from mimn_engine.data.origins import ORIGINS
from mimn_engine.data.readers import archives
from mimn_engine.data.readers.cells import file_name_text
from mimn_engine.data.readers.finishing import finished
from mimn_engine.data.readers.formats import format_of
from mimn_engine.data.readers.reading import Reading, errors_named
from mimn_engine.data.wild_values import wild_notice
from mimn_engine.errors import MimnError
from mimn_engine.outputs import protect

# Each format's module and function. They are imported on use, as each brings a slow library of its own.
_READERS = {
    "arff": ("arff", "read_arff"),
    "delimited": ("delimited", "read_delimited"),
    "folder": ("folders.reader", "read_folder"),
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
    To name an `encoder` is to agree to its download.
    """
    dataset = read(path, Reading(checked_options(options), may_download=options.get("encoder") is not None))
    if _is_plain(options):  # a table in memory cannot be named in a file
        tables = {
            name: str(Path(table).expanduser().absolute()) for name, table in table_paths(options).items()
        }
        ORIGINS[dataset] = str(Path(path).expanduser().absolute()), options | tables
    return dataset


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    return isinstance(value, str | int | float | os.PathLike | None)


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
        options = reading.options
        dataset = finished(_read_any(path, reading), reading)
        notices = [
            *reading.notices,
            *filter(None, [copies_notice(dataset), wild_notice(dataset), reading.advice]),
        ]
    protect([path, *reading.second_tables], dataset.bags.instances, reading.members)
    name = path.name if path.is_dir() else Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name)).stem
    return replace(
        dataset,
        name=file_name_text(name),
        notices=tuple(dict.fromkeys(notices)),
        recipe=reading.recipe,
        _reread=_Origin(path, options, reading.model_features, reading.model_recipe),
    )


@dataclass(frozen=True)
class _Origin:
    """How a data set was read, so that it can be read again in a trained model's way."""

    path: Path
    options: LoadOptions
    features: frozenset[str]
    recipe: dict[str, Any] | None

    def __call__(self, dataset: Dataset, features: tuple[str, ...], recipe: dict[str, Any]) -> Dataset:
        """Bags that were changed since, or whose file was, stay as they are."""
        wanted = replace(self, features=frozenset(features), recipe=recipe)
        if (wanted.features, wanted.recipe) == (self.features, self.recipe):
            return dataset
        # The default may be another by now.
        as_read = replace(self, options=replace(self.options, encoder=(dataset.recipe or {}).get("encoder")))
        try:
            if as_read._bags_of(dataset).checksum() != dataset.checksum():
                return dataset
        except MimnError:
            return dataset
        found = wanted._bags_of(dataset)
        notices: tuple[str, ...] = (
            *dataset.notices,
            *found.notices,
            "The data was read again, in the way that the model's was.",
        )
        marks = dataset.marks if _has_same_instances(dataset, found) else None
        if dataset.n_marks and marks is None:
            notices += ("The marks are left out, since its instances are now others.",)
        return replace(found, notices=tuple(dict.fromkeys(notices)), marks=marks)

    def _bags_of(self, dataset: Dataset) -> Dataset:
        whole = read(self.path, Reading(self.options, model_features=self.features, model_recipe=self.recipe))
        if whole.bag_ids == dataset.bag_ids:
            return whole
        place = {name: at for at, name in enumerate(whole.bag_ids)}
        if not place.keys() >= set(dataset.bag_ids):
            raise MimnError(
                f"Read as the model's data was, {self.path.name} gives other bags. Name its bag column."
            )
        return whole.subset(np.array([place[name] for name in dataset.bag_ids]))


def _has_same_instances(first: Dataset, second: Dataset) -> bool:
    """Of two readings of one file."""
    ours, theirs = (np.empty(0) if each.pictures is None else each.pictures.boxes for each in (first, second))
    return np.array_equal(first.bags.offsets, second.bags.offsets) and np.array_equal(ours, theirs)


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
    if kind != "folder" and (reading.options.labels is not None or reading.options.has_table_of_groups):
        from mimn_engine.data.readers.second_tables.labels import joined_labels

        content = replace(content, **joined_labels(content.bag_ids, reading, []))
    return content


def _data_in(folder: Path, reading: Reading) -> Path:
    """An unpacked zip holds one data set, several to choose from, or one file for each bag."""
    from mimn_engine.data.readers.folders.reader import files_in, holds_bag_files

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
